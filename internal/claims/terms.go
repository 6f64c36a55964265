package claims

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// This file holds what several kinds need to write their terms and to compare them.

func nonEmpty(values []string) []string {
	return seq.Without(values, func(value string) bool { return value == "" })
}

// termOf returns a term with those of some values that are not empty.
func termOf(key string, values ...string) model.Requirement {
	return model.Is(key, nonEmpty(values)...)
}

// termsOf returns a term for each key that has values, in the order of the keys.
func termsOf(values map[string][]string) (terms []model.Requirement) {
	for key, listed := range values {
		listed = nonEmpty(listed)
		if len(listed) > 0 {
			terms = append(terms, model.Is(key, listed...))
		}
	}
	slices.SortFunc(terms, func(a, b model.Requirement) int { return strings.Compare(a.Key, b.Key) })
	return terms
}

// agreeOn reports whether two claims have the same values for a term, or both lack it.
func agreeOn(key string, a, b Claimant) bool { return slices.Equal(a.Term(key), b.Term(key)) }

// mayOverlap reports whether two lists have a value in common. An empty list stands for all values.
func mayOverlap(a, b []string) bool { return len(a) == 0 || len(b) == 0 || seq.Overlap(a, b) }

// meetIf returns how two claims overlap that meet only on a condition.
func meetIf(condition bool) Overlap {
	if condition {
		return Certain
	}
	return Apart
}

// digestOf stands for a value that is only compared, and that must not be stored. JSON puts the keys of maps in order.
func digestOf(value any) string {
	const digits = 16
	text, _ := json.Marshal(value)
	return strings.TrimPrefix(model.Digest(string(text)), "sha256:")[:digits]
}

// splitList returns the items of a list with commas.
func splitList(text string) []string {
	return nonEmpty(seq.Map(strings.Split(text, ","), strings.TrimSpace))
}

// earlierTerm lists the names that an object claims before the one at hand, in the order of the alphabet.
const earlierTerm = "earlier"

// onEach returns a target on each of some names. Each target lists the names before it, so that meetEarlier can give
// one finding for two objects that share several.
func onEach(names []string, terms []model.Requirement) (targets []model.Target) {
	const remembered = 8 // so that the cost stays linear
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for i, name := range names {
		target := targetOn(name)
		target.Terms = slices.Concat(terms, termsOf(map[string][]string{earlierTerm: names[:min(i, remembered)]}))
		targets = append(targets, target)
	}
	return targets
}

// meetEarlier reports whether the objects of two claims also share a name that comes before this one.
func meetEarlier(a, b Claimant) bool {
	// Two owners may fill in one placeholder differently.
	return seq.Overlap(seq.Without(a.Term(earlierTerm), manifest.HasPlaceholder), b.Term(earlierTerm))
}
