package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/words"
)

// MarkdownOptions says where a Markdown report will be shown.
type MarkdownOptions struct {
	// Limit is the greatest size in bytes. Zero means none.
	Limit int
	// Link returns the address of a line, or "". It may be nil. In the repository under check it is asked for
	// the head commit's lines.
	Link func(repo, path string, line int) string
	// DetailsURL is the address of the whole report, if it has one.
	DetailsURL string
	// Heading starts the report with its title, which a check run shows by itself.
	Heading bool
}

const (
	maxMessageBytes = 3000
	// maxUnfolded is the length up to which a list starts out open.
	maxUnfolded = 10
)

// Markdown returns the report in GitHub's Markdown. If it does not fit the limit, it says what it left out.
func (r *Report) Markdown(options MarkdownOptions) string {
	m, o := markdownWriter{r, options}, r.outline()
	d := document{head: m.head(o), foot: m.foot(o), cutNote: m.cutNote()}
	d.add(section{items: seq.Map(o.problems, m.mistake)})
	d.add(section{
		open:  "### Merge conflicts\n\nThese files do not merge with the target. They were read as this change has them.\n\n",
		items: seq.Map(r.Coverage.Conflicts, func(path string) string { return "- " + code(path) + "\n" }),
	})
	d.add(folded("Not covered", strconv.Itoa(size(o.gaps)), r.CountUnchecked() > 0, seq.Map(o.gaps, m.gaps)))
	d.add(folded("Fixed by this change", strconv.Itoa(size(o.fixed)), len(o.fixed) <= maxUnfolded, seq.Map(o.fixed, m.brief)))
	d.add(m.changes())
	silenced := slices.ContainsFunc(o.notices, func(notice Mistake) bool { return notice[0].Silenced != "" })
	d.add(folded("Notices", strconv.Itoa(size(o.notices)), silenced, seq.Map(o.notices, m.mistake)))
	d.add(folded("Already on the target", strconv.Itoa(size(o.existing)), false, seq.Map(changedFirst(o.existing), m.brief)))
	return d.fit(options.Limit)
}

type markdownWriter struct {
	*Report
	MarkdownOptions
}

// folded returns a section that the reader can open and close.
func folded(title, detail string, open bool, items []string) section {
	tag := "<details>"
	if open {
		tag = "<details open>"
	}
	return section{
		open:  fmt.Sprintf("%s\n<summary><b>%s</b> (%s)</summary>\n\n", tag, title, detail),
		close: "</details>\n\n",
		items: items,
	}
}

func (m markdownWriter) head(o outline) string {
	head := ""
	if m.Heading {
		head = "## dibs: " + prose(words.Clip(m.Title(), maxCodeBytes)) + "\n\n"
	}
	if len(o.tally) > 0 {
		head += "**" + strings.Join(o.tally, " · ") + "**\n\n"
	} else {
		head += "**No findings.**\n\n"
	}
	if m.Observe && len(o.problems) > 0 {
		head += "> This repository is in observe mode: findings are reported, and fail nothing.\n\n"
	}
	return head
}

func (m markdownWriter) foot(o outline) string {
	sentences := m.Coverage.sentences()
	if o.oldGaps > 0 {
		sentences = append(sentences, oldGapsSentence(o.oldGaps))
	}
	foot := prose(strings.Join(sentences, " "))
	if m.DetailsURL != "" {
		foot += " " + link("Full report", m.DetailsURL)
	}
	return "<sub>" + foot + "</sub>\n"
}

func (m markdownWriter) cutNote() string {
	if m.DetailsURL != "" {
		return "\n**This summary was cut to fit.** The " + link("full report", m.DetailsURL) + " has the rest.\n"
	}
	return "\n**This summary was cut to fit.** `dibs check` prints the rest.\n"
}

func icon(f Finding) string {
	switch {
	case f.Status == Fixed:
		return "✅"
	case f.Severity == Error:
		return "❌"
	case f.Severity == Warning:
		return "⚠️"
	}
	return "ℹ️"
}

func (m markdownWriter) mistake(mistake Mistake) string {
	f, level := mistake[0], "###"
	if f.Severity == Notice {
		level = "####"
	}
	text := fmt.Sprintf("%s %s %s\n\n%s · %s", level, icon(f), prose(words.Clip(mistake.heading(), maxCodeBytes)),
		f.Severity, link(code(f.Rule), m.rule(f.Rule).URL))
	if f.Cluster != "" {
		text += " · cluster " + code(f.Cluster)
	}
	if place := m.firstPlace(f); place != "" {
		text += " ·" + place
	}
	if f.Fingerprint != "" {
		text += " · " + code(f.shortFingerprint())
	}
	text += "\n\n" + paragraphs("", f.Message) + m.locations(f) + m.alike(mistake) + paragraphs("**Silenced:** ", f.Silenced)
	for _, fix := range mistake.fixes() {
		text += paragraphs("**Fix:** ", fix)
	}
	return text + diffBlock(mistake.diff())
}

func (m markdownWriter) alike(mistake Mistake) string {
	if len(mistake) == 1 {
		return ""
	}
	named, more := mistake.alike()
	text := mistake.alikeLead() + ":\n\n"
	for _, f := range named {
		if m.firstPlace(f) == m.firstPlace(mistake[0]) {
			f.Locations = nil
		}
		text += m.brief(Mistake{f})
	}
	if more > 0 {
		text += fmt.Sprintf("- _and %d more_\n", more)
	}
	return text + "\n"
}

// diffBlock shows a fix that was tried. One that is too long to read is only mentioned.
func diffBlock(diff string) string {
	switch {
	case diff == "":
		return ""
	case len(diff) > maxMessageBytes:
		return "`dibs fix` applies a fix that was tried, and `dibs fix --diff` shows it.\n\n"
	}
	body := strings.Join(seq.Map(strings.Split(strings.TrimSuffix(diff, "\n"), "\n"), printableDiffLine), "\n")
	fence := fenceFor(body, 3)
	return "`dibs fix` applies this fix, which dibs has tried:\n\n" + fence + "diff\n" + body + "\n" + fence + "\n\n"
}

func printableDiffLine(line string) string { return Printable(strings.TrimSuffix(line, "\r")) }

func (m markdownWriter) locations(f Finding) string {
	shown, more := f.shownLocations()
	if len(shown) == 0 {
		return ""
	}
	who := "Owner"
	if f.Collision {
		who = "Claimant"
	}
	table := row("Repository", who, "Where") + row("---", "---", "---")
	for _, at := range shown {
		table += m.location(f, at)
	}
	if more > 0 {
		table += row(fmt.Sprintf("_and %d more_", more), "", "")
	}
	return table + "\n"
}

func (m markdownWriter) location(f Finding, at Location) string {
	if at.Hidden {
		return row("_"+hiddenRepo+"_", "", "")
	}
	repo, owner, where := code(cmp.Or(at.Repo, m.Repo)), prose(words.Clip(at.ownerName(), maxCodeBytes)), m.where(at)
	if at.Pull > 0 {
		repo += ", " + link(fmt.Sprintf("pull request %d", at.Pull), at.Link)
	}
	switch {
	case at.Cause && f.isStandIn(at):
		owner = "_see also_"
	case at.Cause:
		owner = "_cause_"
	}
	if len(at.Chain) > 0 {
		owner += "<br>via " + strings.Join(seq.Map(at.Chain[:min(len(at.Chain), maxLocations)], code), " → ")
	}
	if at.Changed {
		where += " **(changed)**"
	}
	return row(repo, owner, where)
}

// where returns a location's path and line, linked if the commit that Link knows of has it.
func (m markdownWriter) where(at Location) string {
	path, line := at.Path, at.Line
	if m.isOwn(at) {
		path, line = at.inHead()
	}
	label := code(pathAndLine(path, line))
	if m.Link == nil || path == "" || at.Pull > 0 || m.isOwn(at) && m.Compared && at.HeadPath == "" {
		return label
	}
	return link(label, m.Link(cmp.Or(at.Repo, m.Repo), path, line))
}

// firstPlace returns " at " and the finding's first location, or "".
func (m markdownWriter) firstPlace(f Finding) string {
	if len(f.Locations) == 0 || f.Locations[0].Path == "" {
		return ""
	}
	at := f.Locations[0]
	if m.isOwn(at) {
		return " at " + m.where(at)
	}
	return " at " + m.where(at) + " of " + code(at.Repo)
}

func (m markdownWriter) brief(mistake Mistake) string {
	f := mistake[0]
	text := "- " + icon(f) + " " + prose(words.Clip(mistake.heading(), maxCodeBytes))
	if f.Cluster != "" {
		text += " on " + code(f.Cluster)
	}
	return text + m.firstPlace(f) + " (" + link(code(f.Rule), m.rule(f.Rule).URL) + ")\n"
}

func (m markdownWriter) gaps(group gapGroup) string {
	named, more := group.examples()
	lines := seq.Map(named, m.gap)
	if more > 0 {
		lines = append(lines, fmt.Sprintf("_and %d more with this cause_", more))
	}
	if remedy := group[0].remedy(); remedy != "" {
		lines = append(lines, "**Fix:** "+oneLine(remedy))
	}
	return "- " + strings.Join(lines, "<br>") + "\n"
}

func (m markdownWriter) gap(gap explainedGap) string {
	name := code(m.gapName(gap.Gap))
	if gap.Repo == "" && gap.Subject == "" {
		name = "_" + hiddenRepo + "_"
	}
	text := name + m.firstPlace(gap.notice)
	if gap.Touched {
		text += " **(touched by this change)**"
	}
	return text + ": " + oneLine(gap.why())
}

func (m markdownWriter) changes() section {
	s := folded("Ownership changes", changeCounts(m.Changes), len(m.Changes) <= maxUnfolded, seq.Map(m.Changes, func(c Change) string {
		movement := prose(words.Clip(strings.Join(c.movement(), " → "), 2*maxCodeBytes))
		if c.Kind == ClusterChanged {
			return row(c.Kind.verb(), "_all_", code(c.Subject), movement)
		}
		return row(c.Kind.verb(), code(c.Subject), movement, cmp.Or(code(c.Cluster), "_unknown_"))
	}))
	s.header = row("Change", "Claim", "Owner", "Cluster") + row("---", "---", "---", "---")
	return s
}
