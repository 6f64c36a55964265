package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/diff"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/rules"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/world"
	"github.com/dibs/dibs/render/config"
)

const off = "off"

// Exception is an allow entry.
type Exception struct {
	Repo  string       `json:"repo"`
	Allow config.Allow `json:"allow"`
	// Matches counts the findings that the entry accepts, or would if it had not expired.
	Matches int `json:"matches"`
	// Accepts holds the fingerprints of the standing findings that it does accept. It is not stored.
	Accepts []string `json:"-"`
}

// policy applies the "rules" and "allow" of configurations to findings.
type policy struct {
	world *world.World
	// own is the repository under check, and target its configuration before the change. Both are nil in a survey.
	own    *world.Repository
	target *config.Config
	now    time.Time
	// silencedFrom holds the severity of each finding that the change would bring, if it did not quiet it.
	silencedFrom map[*finding.Finding]report.Severity
	retired      map[string]bool
}

func newPolicy(w *world.World, own *world.Repository, target *config.Config, now time.Time) *policy {
	p := &policy{world: w, own: own, target: target, now: now}
	p.silencedFrom, p.retired = map[*finding.Finding]report.Severity{}, map[string]bool{}
	for _, repo := range w.Repos() {
		p.retired[repo.Name] = repo.Retired && repo != own
	}
	return p
}

// severityUnder returns a finding's severity under a configuration, or off.
func severityUnder(settings *config.Config, f *finding.Finding) report.Severity {
	return finding.Lower(cmp.Or(report.Severity(settings.Rules[f.Rule]), f.Default), f.Cap)
}

// weigh sets each finding's severity, which may be off. In a survey, the strictest live claimant decides.
func (p *policy) weigh(findings []*finding.Finding) []*finding.Finding {
	for _, f := range findings {
		f.Status, f.Severity = report.New, off
		if p.restsOnArchive(f) || p.awaitsPromotion(f) {
			f.Cap = finding.Lower(f.Cap, report.Warning)
		}
		for _, repo := range p.world.Repos() {
			if repo == p.own || p.own == nil && !repo.Retired && f.Involves(repo.Name) {
				if severity := severityUnder(repo.Config, f); finding.Rank(severity) > finding.Rank(f.Severity) {
					f.Severity = severity
				}
			}
		}
	}
	return findings
}

// restsOnArchive reports whether a finding is a collision only with what an archived repository applied.
// Git cannot tell whether that still runs.
func (p *policy) restsOnArchive(f *finding.Finding) bool {
	live := f.Where(func(claim finding.Claim) bool { return !p.retired[claim.Repo] })
	return len(live) < min(2, len(f.Claims))
}

// awaitsPromotion reports whether a finding rests on a promotion, and on more than the tree that would be promoted.
// The rest may change first, and the pull request that promotes is checked too.
func (p *policy) awaitsPromotion(f *finding.Finding) bool {
	promoted, found := seq.Find(f.Claims, finding.Claim.IsPromoted)
	if !found {
		return false
	}
	repo := promoted.At.Repo
	if p.own != nil {
		repo = p.own.Name
	}
	return f.Any(func(claim finding.Claim) bool {
		return claim.At.Repo != repo || claim.Pull != 0 || claim.Traits.Has(model.Outgoing|model.OnOtherBranch)
	})
}

// compare returns the findings on both sides of a change, each with its severity and status.
func (p *policy) compare(change *diff.Diff) []*finding.Finding {
	before, after := change.Find(rules.Run)
	return change.Compare(p.weigh(before), p.weigh(after))
}

// quiet notes how the change lowers a finding, and the status and severity that it would otherwise have.
func (p *policy) quiet(f *finding.Finding, how string, status report.Status, severity report.Severity) {
	f.Silenced = how
	known, noted := p.silencedFrom[f]
	if status == report.New && (!noted || finding.Rank(severity) > finding.Rank(known)) {
		p.silencedFrom[f] = severity
	}
}

// explain adds to a finding why it has less than its rule's severity.
func (p *policy) explain(f placed) placed {
	f.SilencedFrom, f.Archived = p.silencedFrom[f.Finding], p.restsOnArchive(f.Finding) && len(f.Claims) > 1
	return f
}

// silence drops the findings that are allowed or switched off. One that the change itself silences stays, as a notice.
func (p *policy) silence(findings []*finding.Finding, result *resultData) []*finding.Finding {
	var exceptions []Exception
	for _, repo := range p.world.Repos() {
		for _, allow := range repo.Config.Allow {
			exceptions = append(exceptions, Exception{Repo: repo.Name, Allow: allow})
		}
	}
	kept := seq.Without(findings, func(f *finding.Finding) bool {
		allowed, byChange := p.allowance(f, exceptions)
		if f.Status == report.Fixed {
			return allowed != nil || f.Severity == off
		}
		if allowed != nil && !byChange {
			result.Allowed++
			return true
		}
		if p.target != nil && finding.Rank(f.Severity) < finding.Rank(severityUnder(p.target, f)) {
			how := "setting the rule to `" + cmp.Or(p.own.Config.Rules[f.Rule], string(f.Severity)) + "`"
			p.quiet(f, how, f.Status, severityUnder(p.target, f))
			if f.Severity == off {
				f.Severity = report.Notice
			}
		}
		if allowed != nil && f.Severity != off {
			p.quiet(f, "an `allow` entry: "+allowed.Allow.Reason, f.Status, severityUnder(p.target, f))
			f.Severity = report.Notice
		}
		return f.Severity == off
	})
	result.Exceptions = seq.Filter(exceptions, func(e Exception) bool {
		return p.own == nil || e.Repo == p.own.Name || e.Matches > 0
	})
	return kept
}

// allowance returns an entry that accepts a finding, and whether only the change under check has one.
// An entry counts where its repository is a claimant.
func (p *policy) allowance(f *finding.Finding, exceptions []Exception) (allowed *Exception, byChange bool) {
	byChange = p.target != nil && !p.acceptsUnder(p.target, f)
	for i := range exceptions {
		e := &exceptions[i]
		if !p.isAbout(e.Allow, f) || !f.Involves(e.Repo) {
			continue
		}
		e.Matches++
		if e.Allow.Expired(p.now) {
			f.Expired = e.Allow.Until
			continue
		}
		if f.Status != report.Fixed {
			e.Accepts = append(e.Accepts, f.Fingerprint())
		}
		allowed, byChange = e, byChange && e.Repo == p.own.Name
	}
	if allowed != nil {
		f.Expired = ""
	}
	return allowed, byChange
}

// accepts reports whether the repository under check allows a finding.
func (p *policy) accepts(f *finding.Finding) bool { return p.acceptsUnder(p.own.Config, f) }

func (p *policy) acceptsUnder(settings *config.Config, f *finding.Finding) bool {
	return slices.ContainsFunc(settings.Allow, func(allow config.Allow) bool { return p.isAbout(allow, f) && !allow.Expired(p.now) })
}

// isAbout reports whether an entry is about a finding. The entry may give any name of the finding's cluster.
func (p *policy) isAbout(allow config.Allow, f *finding.Finding) bool {
	named := p.world.Cluster(model.Cluster{Name: allow.Cluster}).Name
	onCluster := allow.Cluster == "" || named == f.Cluster.String() || allow.Cluster == f.Cluster.Declared ||
		allow.Cluster == config.UnknownCluster && f.Cluster.String() == ""
	ofOwner := allow.Owner == "" || f.Any(func(claim finding.Claim) bool { return claim.Owner.String() == allow.Owner })
	return onCluster && ofOwner && allow.Matches(f.Rule, f.Subject.String(), rules.Titles(f)...)
}
