package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/words"
)

const (
	// maxExamples is how many gaps of one cause are named, and maxTouched how many if the change touches them.
	maxExamples = 3
	maxTouched  = 20
)

// explainedGap is a gap with the finding that tells of it, if there is one, so that it is shown only once.
type explainedGap struct {
	Gap
	notice Finding
	// failed is set if a new error tells of the gap, and isNew if any new finding does.
	failed, isNew bool
}

// why returns the reason, without the name that stands before it already.
func (g explainedGap) why() string {
	lead, endsInReason := strings.CutSuffix(g.notice.Message, g.Reason+".")
	if endsInReason && strings.Count(lead, ": ") == 1 && strings.HasSuffix(lead, ": ") {
		return g.Reason + "."
	}
	return cmp.Or(g.notice.Message, g.Reason)
}

func (g explainedGap) remedy() string { return cmp.Or(g.notice.Help, g.Remedy) }

// isOld reports whether a gap is one that the target has too, and that the change has no part in.
func (r *Report) isOld(g explainedGap) bool { return r.Compared && g.Noted && !g.Touched && !g.isNew }

// gapGroup is the gaps that have one cause.
type gapGroup []explainedGap

// groupGaps puts first those that the change touches, and then the largest groups.
func groupGaps(gaps []explainedGap) (groups []gapGroup) {
	type key struct {
		cause   string
		touched bool
	}
	for _, group := range seq.Groups(gaps, func(g explainedGap) key { return key{words.Cause(g.why(), g.remedy()), g.Touched} }) {
		groups = append(groups, group)
	}
	touched := seq.Filter(groups, func(group gapGroup) bool { return group[0].Touched })
	others := seq.Without(groups, func(group gapGroup) bool { return group[0].Touched })
	slices.SortStableFunc(others, func(a, b gapGroup) int { return len(b) - len(a) })
	return append(touched, others...)
}

// examples returns the gaps to name, and the number left out.
func (g gapGroup) examples() (named []explainedGap, more int) {
	most := maxExamples
	if g[0].Touched {
		most = maxTouched
	}
	named = g[:min(len(g), most)]
	return named, len(g) - len(named)
}

func (r *Report) gapName(g Gap) string {
	name := cmp.Or(g.Title, g.Subject)
	switch {
	case g.Repo == "" && name == "":
		return hiddenRepo
	case g.Repo == "" || g.Repo == r.Repo:
		return cmp.Or(name, g.Repo)
	}
	return strings.TrimSpace(g.Repo + " " + name)
}

// oldGapsSentence counts the gaps that are not listed.
func oldGapsSentence(count int) string {
	return "Not covered, here and on the target: " + words.Plural(count, "gap") + ", which `dibs check` without `--base` lists."
}
