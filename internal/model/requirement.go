package model

import (
	"slices"

	"github.com/dibs/dibs/internal/seq"
)

// Requirement is one term of a label selector: the label must exist, and have one of the Values if there are any. Not
// negates it.
type Requirement struct {
	Key    string   `json:"key"`
	Values []string `json:"values,omitempty"`
	Not    bool     `json:"not,omitzero"`
}

// Is returns the requirement that a label has one of some values.
func Is(key string, values ...string) Requirement { return Requirement{Key: key, Values: values} }

// Opposite returns the requirement that holds wherever this one does not.
func (r Requirement) Opposite() Requirement {
	r.Not = !r.Not
	return r
}

// HoldsFor reports whether some labels meet the requirement.
func (r Requirement) HoldsFor(labels map[string]string) bool {
	value, isSet := labels[r.Key]
	return r.Not != (isSet && (r.Values == nil || slices.Contains(r.Values, value)))
}

// FollowsFrom reports whether the requirement holds wherever another does.
func (r Requirement) FollowsFrom(known Requirement) bool {
	// An empty list of values matches every value.
	within := func(some, all []string) bool {
		return all == nil || some != nil && seq.All(some, func(value string) bool { return slices.Contains(all, value) })
	}
	switch {
	case r.Key != known.Key, known.Not && !r.Not:
		return false
	case known.Not:
		return within(r.Values, known.Values)
	case r.Not:
		return r.Values != nil && known.Values != nil && !seq.Overlap(r.Values, known.Values)
	}
	return within(known.Values, r.Values)
}

// Implies reports whether labels that meet one set of requirements always meet another set too.
func Implies(narrow, wide []Requirement) bool {
	return seq.All(wide, func(wanted Requirement) bool { return slices.ContainsFunc(narrow, wanted.FollowsFrom) })
}

// Contradict reports whether nothing can meet both of two sets of requirements.
func Contradict(a, b []Requirement) bool {
	return slices.ContainsFunc(a, func(r Requirement) bool { return slices.ContainsFunc(b, r.Opposite().FollowsFrom) })
}
