package rules

import (
	"cmp"
	"strings"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/render/config"
)

func unrendered() Rule {
	return Rule{
		Name:     "unrendered",
		Severity: report.Notice,
		Summary:  "dibs could not look at something, so it may hold collisions that are not reported.",
		Subject:  "owner, file or object id",
		Gap:      true,
		Run:      findUnrendered,
		Describe: describeUnrendered,
	}
}

const (
	formPeerConfig finding.Form = "peer-config"
	formIdleEntry  finding.Form = "idle-entry"
)

func findUnrendered(p *Pass) {
	p.Report(p.Notes(model.Unrendered)...)
	for _, repo := range p.World.Repos() {
		if bad := repo.ConfigError; bad != nil {
			f := noteFinding(&model.Owner{Repo: repo.Name}, model.Note{
				File: bad.File, Reason: bad.Cause, Remedy: "Correct that file, so that its clusters are known again",
				At: []model.Location{{Repo: repo.Name, Path: bad.File, Line: max(bad.Line, 1)}},
			})
			f.Form, f.Cap, f.AffectsAll = formPeerConfig, report.Notice, true
			p.Report(f)
		}
	}
}

// IdleEntry returns the notice on an allow entry that matches nothing. isFixed says that it matched something before
// the change.
func IdleEntry(repo string, entry config.Allow, isFixed, isExpired bool) *finding.Finding {
	note := model.Note{
		File: config.FileName, At: []model.Location{{Repo: repo, Path: config.FileName, Line: entry.Line}},
		Reason: "matches no finding of this check",
		Remedy: "Correct or remove the entry. Keep it if it is for a repository that was not compared, or for a change to come",
	}
	switch {
	case isExpired:
		note.Reason, note.Remedy = "has expired, and "+note.Reason, "Remove the entry"
	case isFixed:
		note.Reason = "matches only what this change fixes"
		note.Remedy = "Remove the entry, unless it is also for a repository that was not compared"
	}
	note.Reason = "The `allow` entry for " + code(entry.Subject) + " " + note.Reason
	f, rule := noteFinding(&model.Owner{Repo: repo}, note), unrendered()
	f.Rule, f.Default, f.Form, f.Cap = rule.Name, rule.Severity, formIdleEntry, report.Notice
	f.Scope = strings.Join([]string{repo, entry.Subject, entry.Rule, entry.Cluster, entry.Owner}, " ")
	return &f
}

// IsIdleEntry reports whether a finding is from [IdleEntry]. No other entry can accept it.
func IsIdleEntry(f *finding.Finding) bool { return f.Form == formIdleEntry }

func describeUnrendered(f *finding.Finding, r Reader) Text {
	if IsIdleEntry(f) {
		return describeNotes(f, r, "")
	}
	if f.Form == formPeerConfig {
		return describeNotes(f, r, "The configuration "+r.noted(f)+" has an error, so only part of it is used: ")
	}
	text := describeNotes(f, r, capital(r.noted(f))+" is not fully checked: ")
	text.Help = cmp.Or(text.Help, "Commit what it needs. If it is not meant to be deployed, add it to `ignore` in `.dibs.yaml`.")
	return text
}
