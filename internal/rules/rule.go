// Package rules decides what is wrong in a world of owners, and puts it into words. It does no input or output.
//
// A rule is a value in a file of its own, with a page in help/ and a line in [All]. It gets a [Pass] to read from and
// to report to, and shares nothing with other rules. Its findings are facts, which it words later, for one [Reader].
package rules

import (
	"embed"
	"slices"
	"sync"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/finding"
)

//go:embed help/*.md
var pages embed.FS

// Rule is one thing that can go wrong.
type Rule struct {
	Name     string
	Severity report.Severity
	// Summary says what is wrong, and Subject what a finding's subject is. The manual prints both.
	Summary, Subject string
	// Collision is set when a finding is a fight between claimants.
	Collision bool
	// Gap is set when a finding without a Form tells of something that dibs did not see.
	Gap bool

	// Run reports what is wrong in one world. In a change, it is run on each side, and only on some contests.
	// So what it finds in a contest must depend only on the claims there, and on their owners.
	Run func(*Pass)
	// RunOnChange reports what a change does wrong. Its pass has the Change.
	RunOnChange func(*Pass)

	// Describe puts a finding into words. It names a repository's things only through the reader.
	Describe func(*finding.Finding, Reader) Text
	// KnownSubject is needed if the subject is not what the claims are on. It returns as much as the reader may know, or "".
	KnownSubject func(*finding.Finding, Reader) string
	// Title is needed if a subject would mean nothing in a headline.
	Title func(*finding.Finding) string

	// Fix proposes a change to the repository under check that should end a finding. It counts once it has been tried.
	// separateObjects is a short example.
	Fix func(*finding.Finding, Workbench) Proposal
}

// Text is a finding in words.
type Text struct {
	Message, Help string
	// Who is the start of Message that names the claimants of a clash. The rest makes sense without it.
	Who string
}

// All returns the rules, most important first.
var All = sync.OnceValue(func() []Rule {
	return []Rule{
		tankaEnvHash(),
		duplicateOwner(),
		duplicateObject(),
		stampCollision(),
		hncOverwrite(),
		duplicateTarget(),
		renderError(),
		ownerChange(),
		pendingClaim(),
		duplicateRoute(),
		patchConflict(),
		stampInterpolation(),
		duplicateKey(),
		unrendered(),
	}
})

// Place returns a rule's place in All, or -1.
func Place(name string) int {
	return slices.IndexFunc(All(), func(rule Rule) bool { return rule.Name == name })
}

// Of returns the rule of a finding.
func Of(f *finding.Finding) Rule { return All()[Place(f.Rule)] }

// IsGap reports whether a finding tells of something that dibs did not see.
func IsGap(f *finding.Finding) bool { return Of(f).Gap && f.Form == "" }

// Infos describes every rule, most important first.
func Infos() (infos []report.Rule) {
	for _, rule := range All() {
		page, _ := pages.ReadFile("help/" + rule.Name + ".md") // A test holds that each has one.
		infos = append(infos, report.Rule{
			Name: rule.Name, Severity: rule.Severity, Summary: rule.Summary, Help: string(page),
			URL: "https://github.com/dibs/dibs/blob/main/internal/rules/help/" + rule.Name + ".md",
		})
	}
	return infos
}
