package rules

import (
	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/render/inventory"
)

var duplicateKey = Rule{
	Name:     "duplicate-key",
	Severity: report.Warning,
	Summary:  "A manifest has a map key twice, mostly because a `---` was lost.",
	Find:     func(p *Pass) { p.reportNotes(inventory.DuplicateKey, "", "") },
	Describe: func(f *Finding, r Reader) Text { return describeNotes(f, r, "In "+code(r.Subject(f))+", ") },
}
