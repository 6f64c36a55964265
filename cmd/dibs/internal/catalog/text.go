package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/search"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/words"
)

const (
	// maxColumn keeps one very long name from pushing every line's second column off the screen.
	maxColumn         = 60
	maxUnrenderedText = 10
)

// page builds text for a terminal. Every string that it is given may come from a repository.
type page struct {
	strings.Builder
	color bool
}

func (p *page) heading(title, detail string) {
	title = report.Printable(title)
	if p.color {
		title = "\x1b[1m" + title + "\x1b[0m"
	}
	p.WriteString(strings.TrimRight(title+"  "+report.Printable(detail), " ") + "\n")
}

// lines writes text, with its later lines indented further.
func (p *page) lines(indent, text string) {
	for i, line := range strings.Split(strings.TrimSpace(text), "\n") {
		if i == 1 {
			indent += "  "
		}
		p.WriteString(strings.TrimRight(indent+report.Printable(line), " ") + "\n")
	}
}

// entry is a line of two columns, and the chain below it.
type entry struct {
	left, right string
	chain       []string
}

func (p *page) columns(entries []entry) {
	width := 0
	for _, e := range entries {
		width = max(width, min(len(e.left), maxColumn))
	}
	for _, e := range entries {
		p.lines("  ", fmt.Sprintf("%-*s  %s", width, report.Printable(e.left), report.Printable(e.right)))
		if len(e.chain) > 0 {
			p.lines("    ", "via "+strings.Join(e.chain, " > "))
		}
	}
}

func (p *page) notes(notes []Note) {
	for _, note := range notes {
		label := string(note.Kind)
		if note.Path != "" {
			label += " at " + note.String()
		}
		p.lines("  ", label+": "+note.Reason)
		if note.Remedy != "" {
			p.lines("    ", "fix: "+note.Remedy)
		}
	}
}

// String returns "path:line", after the repository if it is set.
func (p Place) String() string {
	text := p.Path
	if p.Repo != "" {
		text = p.Repo + ":" + text
	}
	if p.Line > 0 {
		text += ":" + strconv.Itoa(p.Line)
	}
	return text
}

// Text returns the inventory for people.
func (i Inventory) Text(color bool) string {
	p := &page{color: color}
	objects, incomplete := 0, 0
	for _, owner := range i.Owners {
		p.owner(owner)
		objects += len(owner.Objects)
		if slices.ContainsFunc(owner.Notes, Note.hidesObjects) {
			incomplete++
		}
	}
	if len(i.Notes) > 0 {
		p.heading("Files and settings", "")
		p.notes(i.Notes)
		p.WriteByte('\n')
	}
	if len(i.Skipped) > 0 {
		p.heading("Skipped folders", "dibs does not treat these as owners")
		p.columns(seq.Map(i.Skipped, func(skip model.Skip) entry { return entry{left: skip.Path, right: skip.Reason} }))
		p.WriteByte('\n')
	}
	summary := i.Repo + ": " + words.Plural(len(i.Owners), "owner") + ", " + words.Plural(objects, "object")
	if i.Objects > 0 && i.Objects == objects {
		summary += fmt.Sprintf(", %d%% guarded", words.Percent(i.Guarded, i.Objects))
	}
	if incomplete > 0 {
		summary += "; " + words.Plural(incomplete, "owner") + " not rendered in full"
	}
	p.heading(summary, "")
	return p.String()
}

func (p *page) owner(owner Owner) {
	facts := []string{string(owner.Tool), owner.whereabouts()}
	if owner.Guessed {
		facts[0] += " (guessed)"
	}
	if len(owner.Keys) > 0 {
		facts = append(facts, "key "+strings.Join(owner.Keys, " or "))
	} else if owner.Key != "" && owner.Key != owner.ID {
		facts = append(facts, "key "+owner.Key)
	}
	if !owner.Guessed && owner.Declared.Path != "" {
		facts = append(facts, "declared at "+owner.Declared.String())
	}
	p.heading(owner.ID, strings.Join(facts, ", "))
	p.columns(seq.Map(owner.Objects, func(o Object) entry { return entry{o.ID, o.String(), o.Chain} }))
	p.notes(owner.Notes)
	p.WriteByte('\n')
}

func (o Owner) whereabouts() string {
	switch {
	case len(o.Placements) > 0:
	case o.Unreached:
		return "unreached"
	default:
		return "cluster unknown"
	}
	return strings.Join(seq.Map(o.Placements, func(p Placement) string {
		text := "cluster " + p.Cluster
		if p.Root != "" && p.Root != p.Cluster {
			text += " from " + p.Root
		}
		if p.Evidence.Path != "" {
			text += " (" + p.Evidence.String() + ")"
		}
		return text
	}), ", ")
}

// Text returns the answer for people.
func (a Answer) Text(color bool) string {
	p := &page{color: color}
	var entries []entry
	for i, match := range a.Matches {
		where := match.At.String() + ", cluster " + cmp.Or(strings.Join(match.Roots, " and "), match.Cluster, "unknown")
		if match.Pull != 0 {
			where += ", in open pull request #" + strconv.Itoa(match.Pull)
		}
		if match.Maybe {
			where += " (maybe)"
		}
		if match.Archived {
			where += ", archived"
		}
		entries = append(entries, entry{cmp.Or(match.Repo, audience.PrivateRepo) + " " + match.Owner, where, match.Chain})
		if i+1 == len(a.Matches) || a.Matches[i+1].Subject != match.Subject {
			p.heading(match.Subject, "")
			p.columns(entries)
			entries = nil
		}
	}
	p.verdict(a)
	if a.More {
		p.lines("", "There are more matches; narrow the query.")
	}
	p.unrendered(a.Unrendered)
	if a.Unlisted > 0 {
		p.lines("  ", fmt.Sprintf("and %d more that the server did not list; its dashboard has them by repository", a.Unlisted))
	}
	return p.String()
}

// verdict says that a name is free, or may be taken. If dibs is unsure and has no matches, the command fails instead.
func (p *page) verdict(a Answer) {
	switch {
	case a.Verdict == search.Free:
		p.heading(fmt.Sprintf("Nothing owns %q in the %s searched.", a.Query, words.Plural(a.Repos, "repository")), "")
		if len(a.Similar) > 0 {
			p.lines("", "Similar: "+strings.Join(a.Similar, ", "))
		}
		if a.Meaning != "" {
			p.lines("", "dibs looked for "+a.Meaning+".")
		}
	case a.Verdict == search.Unsure && len(a.Matches) > 0:
		p.lines("", fmt.Sprintf("%q may be taken: %s.", a.Query,
			cmp.Or(a.Doubt, "it matches these claims only approximately, or their cluster, namespace or full name is not known")))
	}
}

func (p *page) unrendered(list []gap) {
	if len(list) == 0 {
		return
	}
	p.WriteString("\nAn owner may be among these, which could not be rendered in full:\n")
	for _, u := range list[:min(len(list), maxUnrenderedText)] {
		reason, _, _ := strings.Cut(u.Reason, "\n")
		p.lines("  ", strings.TrimSpace(u.Repo+" "+u.Subject)+": "+reason)
	}
	if more := len(list) - maxUnrenderedText; more > 0 {
		p.lines("  ", fmt.Sprintf("and %d more; --format json lists all", more))
	}
}
