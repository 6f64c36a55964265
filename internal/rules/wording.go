package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/words"
)

// maxNamed is how many of a list a sentence names.
const maxNamed = 4

func code(text string) string { return "`" + strings.ReplaceAll(text, "`", "'") + "`" }

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// list joins some of the items as a sentence does.
func list(items []string) string {
	if len(items) > maxNamed+1 {
		items = append(items[:maxNamed:maxNamed], fmt.Sprintf("%d more", len(items)-maxNamed))
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// sentences joins the parts that are not empty, each with a final stop.
func sentences(parts ...string) string {
	var done []string
	for _, part := range parts {
		part = strings.TrimSpace(part)
		if part != "" {
			done = append(done, strings.TrimSuffix(part, ".")+".")
		}
	}
	return strings.Join(done, " ")
}

// describeNotes joins the words that came with a finding's notes, as far as the reader may have them.
func describeNotes(f *finding.Finding, r Reader, lead string) Text {
	var reasons, remedies []string
	for _, claim := range f.Claims {
		reason, remedy := strings.TrimSuffix(claim.Note.Reason, "."), claim.Note.Remedy
		if !r.Knows(claim.Sources()) {
			reason, remedy = audience.PrivateDetails, ""
		}
		reasons = append(reasons, reason)
		// If one remedy is a prefix of another, keep only the longer.
		if !slices.ContainsFunc(remedies, func(known string) bool { return strings.HasPrefix(known, remedy) }) {
			remedies = append(slices.DeleteFunc(remedies, func(known string) bool { return strings.HasPrefix(remedy, known) }), remedy)
		}
	}
	reasons = seq.Distinct(reasons)
	if len(reasons) > maxNamed+1 {
		reasons = append(reasons[:maxNamed], "and "+words.Plural(len(reasons)-maxNamed, "more problem"))
	}
	return Text{
		Message: sentences(lead + strings.Join(reasons, "; ")),
		Help:    sentences(remedies[:min(len(remedies), maxNamed)]...),
	}
}

// noted names the owner or the file that a finding's notes are about.
func (r Reader) noted(f *finding.Finding) string {
	switch claim := f.Claims[0]; {
	case f.IsAbout(claim):
		return r.owner(claim)
	case claim.Repo != r.Repo && r.Sees(claim.Repo):
		return code(f.Subject.String()) + " of " + code(claim.Repo)
	}
	return code(r.Subject(f))
}
