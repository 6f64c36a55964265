package check

import (
	"slices"
	"strings"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/rules"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/world"
	"github.com/dibs/dibs/render/config"
)

// idleEntries returns a notice for each allow entry of the repository's own file that matches nothing. It must be given
// all findings, of whatever folder. A change has those too: see [diff.Diff.Find].
func (r *run) idleEntries(findings []*finding.Finding) (notices []*finding.Finding) {
	own := r.policy.own
	written := seq.Filter(own.Config.Allow, func(entry config.Allow) bool { return entry.Line != 0 })
	for _, entry := range written {
		matched := seq.Filter(findings, func(f *finding.Finding) bool {
			return !f.Outranked && r.policy.isAbout(entry, f) && f.Involves(own.Name)
		})
		if slices.ContainsFunc(matched, func(f *finding.Finding) bool { return f.Status != report.Fixed }) {
			continue
		}
		isFixed, isExpired := len(matched) > 0, entry.Expired(r.options.Now)
		if !isFixed && !isExpired && r.mayMatchUnseen(entry) {
			continue
		}
		notice := rules.IdleEntry(own.Name, entry, isFixed, isExpired)
		notice.Status, notice.Severity = report.New, severityUnder(own.Config, notice)
		if r.diff != nil && !isFixed && slices.ContainsFunc(r.diff.Target.Allow, entry.SelectsAs) {
			notice.Status = report.Existing
		}
		if notice.Severity != off && r.concerns(notice) {
			notices = append(notices, notice)
		}
	}
	return seq.DistinctBy(notices, (*finding.Finding).Fingerprint)
}

// mayMatchUnseen reports whether an entry may be for a finding that this check cannot have: one in an owner that did not
// render, one with a repository that was not read, or one that only another change brings.
func (r *run) mayMatchUnseen(entry config.Allow) bool {
	var rule rules.Rule
	if place := rules.Place(entry.Rule); place >= 0 {
		rule = rules.All()[place]
	}
	own, peers := r.world.Repos()[0], r.world.Repos()[1:]
	switch {
	case rule.Gap:
		return false
	case isPartlyRead(own):
		return true
	case len(peers) == 0, slices.ContainsFunc(peers, isPartlyRead), rule.RunOnChange != nil:
		return r.mayClaim(entry)
	}
	return false
}

func isPartlyRead(repo *world.Repository) bool {
	return repo.Problem != "" || repo.ConfigError != nil ||
		slices.ContainsFunc(repo.Owners, func(o *model.Owner) bool { return !o.Rendered() })
}

// mayClaim reports whether the repository is involved in a claim on an entry's subject. If it is not, the entry can
// never apply.
func (r *run) mayClaim(entry config.Allow) bool {
	isOurs := func(claim model.Claim) bool { return finding.NewClaim(claim).Involves(r.repo) }
	// This look-up spares most checks the decoding of every owner.
	if slices.ContainsFunc(r.world.Claims(model.Digest(entry.Subject)), isOurs) {
		return true
	}
	for _, o := range r.world.Focus() {
		for claim := range o.Claims() {
			isNamed := entry.Matches(entry.Rule, claim.Subject.String(), rules.TitlesOfClaim(claim)...)
			if (isNamed || fitsWithANamespace(claim.Subject, entry)) && isOurs(claim) {
				return true
			}
		}
	}
	return false
}

// fitsWithANamespace reports whether an entry names a subject in the namespace that an unseen deployer may give it.
func fitsWithANamespace(subject model.Subject, entry config.Allow) bool {
	if subject.ID.Namespace != model.UnknownNamespace {
		return false
	}
	return slices.ContainsFunc([]string{subject.String(), subject.Title()}, func(spelled string) bool {
		anywhere := config.Allow{Subject: strings.Replace(config.ExactSubject(spelled), model.UnknownNamespace+"/", "*/", 1)}
		return anywhere.Matches("", entry.Subject)
	})
}
