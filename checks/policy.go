package checks

import (
	"cmp"
	"slices"
	"time"

	"github.com/dibs/dibs/checks/internal/rules"
	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/render"
	"github.com/dibs/dibs/render/config"
)

const off = "off"

// Exception is an allow entry.
type Exception struct {
	Repo  string       `json:"repo"`
	Allow config.Allow `json:"allow"`
	// Matches counts the findings that the entry accepts, or would if it had not expired.
	Matches int `json:"matches"`
}

// policy applies the "rules" and "allow" of configurations to findings.
type policy struct {
	repos []*render.Repository
	// own is the repository under check, and target its configuration before the change. Both are nil in a survey.
	own    *render.Repository
	target *config.Config
	now    time.Time
}

func newPolicy(world *render.World, own *render.Repository, target *config.Config, now time.Time) *policy {
	return &policy{world.Repos(), own, target, now}
}

// severityUnder returns a finding's severity under a configuration, or off.
func severityUnder(settings *config.Config, f *rules.Finding) report.Severity {
	rule, _ := rules.Named(f.Rule)
	return rules.Lower(cmp.Or(report.Severity(settings.Rules[f.Rule]), rule.Severity), f.Cap)
}

// weigh sets each finding's severity, which may be off. In a survey, the strictest claimant decides.
func (p *policy) weigh(findings []*rules.Finding) []*rules.Finding {
	for _, f := range findings {
		f.Status, f.Severity = report.New, off
		for _, repo := range p.repos {
			if repo == p.own || p.own == nil && f.Involves(repo.Name) {
				if severity := severityUnder(repo.Config, f); rules.Rank(severity) > rules.Rank(f.Severity) {
					f.Severity = severity
				}
			}
		}
	}
	return findings
}

// silence drops the findings that are allowed or switched off. One that the change itself silences stays, as a notice.
func (p *policy) silence(findings []*rules.Finding, result *Result) []*rules.Finding {
	var exceptions []Exception
	for _, repo := range p.repos {
		for _, allow := range repo.Config.Allow {
			exceptions = append(exceptions, Exception{Repo: repo.Name, Allow: allow})
		}
	}
	kept := slices.DeleteFunc(slices.Clone(findings), func(f *rules.Finding) bool {
		allowed, byChange := p.allowance(f, exceptions)
		if f.Status == report.Fixed {
			return allowed != nil || f.Severity == off
		}
		if allowed != nil && !byChange {
			result.data.Allowed++
			return true
		}
		if p.target != nil && f.Silenced == "" && rules.Rank(f.Severity) < rules.Rank(severityUnder(p.target, f)) {
			f.Silenced = "setting the rule to `" + cmp.Or(p.own.Config.Rules[f.Rule], string(f.Severity)) + "`"
			if f.Severity == off {
				f.Severity = report.Notice
			}
		}
		if allowed != nil && f.Severity != off {
			f.Severity, f.Silenced = report.Notice, "an `allow` entry: "+allowed.Allow.Reason
		}
		return f.Severity == off
	})
	result.data.Exceptions = slices.DeleteFunc(exceptions, func(e Exception) bool { return p.own != nil && e.Repo != p.own.Name && e.Matches == 0 })
	return kept
}

// allowance returns an entry that accepts a finding, and whether only the change under check has one.
// An entry counts where its repository is a claimant.
func (p *policy) allowance(f *rules.Finding, exceptions []Exception) (allowed *Exception, byChange bool) {
	byChange = p.target != nil && !p.acceptsUnder(p.target, f)
	for i := range exceptions {
		e := &exceptions[i]
		if !e.Allow.Matches(f.Rule, f.Subject) || !f.Involves(e.Repo) {
			continue
		}
		if e.Matches++; e.Allow.Expired(p.now) {
			f.Expired = e.Allow.Until
			continue
		}
		allowed, byChange = e, byChange && e.Repo == p.own.Name
	}
	if allowed != nil {
		f.Expired = ""
	}
	return allowed, byChange
}

// accepts reports whether the repository under check allows a finding.
func (p *policy) accepts(f *rules.Finding) bool { return p.acceptsUnder(p.own.Config, f) }

func (p *policy) acceptsUnder(settings *config.Config, f *rules.Finding) bool {
	return slices.ContainsFunc(settings.Allow, func(allow config.Allow) bool { return allow.Matches(f.Rule, f.Subject) && !allow.Expired(p.now) })
}
