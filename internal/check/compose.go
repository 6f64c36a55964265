package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/rules"
)

// Reader is who a report is for. The zero Reader sees everything.
type Reader struct {
	// Sees reports whether a repository may be named. Private is as it was at the time of the check.
	// The repository under check is always named.
	Sees func(repo string, private bool) bool
}

// Public returns the reader of a public repository's check: anyone.
func Public() Reader {
	return Reader{Sees: func(_ string, private bool) bool { return !private }}
}

// Report puts the result into words. No name, path or line of a repository that the reader may not see is in it.
func (r *Result) Report(reader Reader) *report.Report {
	data := &r.data
	who := audience.Reader{Repo: data.Repo, Sees: func(repo string) bool {
		private, known := data.Private[repo]
		return reader.Sees == nil || repo == data.Repo || reader.Sees(repo, private || !known)
	}}
	composed := &report.Report{
		Version: report.Version, Repo: data.Repo, Compared: data.Compared, Observe: data.Observe,
		Findings: []report.Finding{}, Changes: []report.Change{}, Coverage: data.composeCoverage(who),
	}
	used := map[string]bool{}
	for _, f := range data.Findings {
		composed.Findings, used[f.Rule] = append(composed.Findings, f.compose(who)), true
	}
	composed.Rules = slices.DeleteFunc(rules.Infos(), func(rule report.Rule) bool { return !used[rule.Name] })
	for _, c := range data.Changes {
		if entry, shown := c.compose(who); shown {
			composed.Changes = append(composed.Changes, entry)
		}
	}
	return composed
}

func (f placed) compose(who audience.Reader) report.Finding {
	text := rules.Word(f.Finding, who)
	if f.Archived {
		text.Message += " The other repository is archived, but what it applied may still run."
		text.Help += " If that is gone, set `register: false` for the archived repository in the organisation's `dibs.yaml`."
	}
	if len(f.Sites) > 0 && f.Sites[0].IsCopy {
		text.Help = copyAdvice(f.Sites[0]) + " If not: " + text.Help
	}
	if f.Silenced != "" {
		text.Message += " This change quiets the finding by " + strings.TrimSuffix(f.Silenced, ".") + "."
	}
	if f.Expired != "" {
		text.Message += " An `allow` entry accepted this until " + f.Expired + "."
	}
	composed := report.Finding{
		Rule: f.Rule, Severity: f.Severity, Status: f.Status, Fingerprint: f.Fingerprint(),
		Subject: text.Subject, Cluster: text.Cluster, Title: text.Title, Message: text.Message, Help: text.Help, Who: text.Who,
		Collision: rules.Of(f.Finding).Collision && f.Claims[0].Note == nil, Gap: rules.IsGap(f.Finding),
		Silenced: f.Silenced, SilencedFrom: f.SilencedFrom, Locations: []report.Location{},
	}
	f.Fix.addTo(&composed, who)
	var hidden []report.Location
	for _, s := range f.Sites {
		at, claim := s.Location, text.Claims[s.Claim]
		if !who.Sees(at.Repo) {
			if !at.Cause {
				hidden = append(hidden, report.Location{Hidden: true})
			}
			continue
		}
		if who.Knows(claim.OwnerSources()) {
			at.Owner, at.Pull, at.Link = claim.Owner.String(), claim.Pull, claim.Link
			at.Claimant = claimantOf(claim)
		}
		if who.Knows(claim.Sources()) && !at.Cause {
			at.Chain = model.Strings(claim.Chain)
		}
		composed.Locations = append(composed.Locations, at)
	}
	// Hidden ones come last, as their position in a sorted list would hint at their names.
	composed.Locations = append(composed.Locations, hidden...)
	return composed
}

func claimantOf(claim finding.Claim) report.Claimant {
	claimant := report.Claimant{
		Repo: claim.Repo, Tool: string(claim.Tool), Name: rules.OwnerName(claim), Objects: claim.Size, Prunes: claim.Prunes,
	}
	if claim.Object.Kind != "" {
		claimant.Object = claim.Object.String()
	}
	return claimant
}

// compose shows a claim only to a reader who may see its owner, its file and its causes, since each can affect its name.
func (c change) compose(who audience.Reader) (entry report.Change, shown bool) {
	entry = c.Change
	entry.OwnerName, entry.FromName = c.OwnerWords, c.FromWords
	if c.FromRepo != "" && !who.Sees(c.FromRepo) {
		entry.From, entry.FromName = audience.PrivateOwner, audience.PrivateOwner
	}
	if c.PathRepo != who.Repo {
		entry.Path, entry.Line = "", 0
	}
	return entry, who.Knows(c.sources())
}

func (d *resultData) composeCoverage(who audience.Reader) report.Coverage {
	coverage := d.Coverage
	coverage.Allowed, coverage.Gaps = d.Allowed, []report.Gap{}
	coverage.Skipped, coverage.Conflicts = append([]report.Skip{}, coverage.Skipped...), append([]string{}, coverage.Conflicts...)
	for _, g := range d.Gaps {
		entry := g.Gap
		if g.Claim != nil {
			entry.Noted, entry.Remedy = true, g.Claim.Note.Remedy
			if g.Subject == g.Claim.Owner.String() {
				entry.Title = g.Claim.Owner.Title()
			}
		}
		if g.Claim != nil && !who.Knows(g.Claim.Sources()) {
			entry.Reason, entry.Remedy = audience.PrivateDetails, ""
		}
		if !who.Sees(g.Repo) || g.Claim != nil && !who.Knows(g.Claim.OwnerSources()) {
			entry = report.Gap{Reason: "it could not be checked in full", Touched: g.Touched, Noted: entry.Noted}
		}
		coverage.Gaps = append(coverage.Gaps, entry)
	}
	slices.SortStableFunc(coverage.Gaps, func(a, b report.Gap) int {
		return cmp.Or(trueFirst(a.Touched, b.Touched), trueFirst(a.Repo == d.Repo, b.Repo == d.Repo),
			trueFirst(a.Repo != "", b.Repo != ""))
	})
	return coverage
}

// trueFirst compares two conditions, for a sort that puts first what meets one.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
