package kustomize

import (
	"cmp"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/dibs/dibs/internal/seq"
)

// selected returns the objects that a selector picks, as a ResMap's Select does. That one compiles five patterns for
// each patch, although most are plain words.
func (s *set) selected(target types.Selector) (found []*object, _ error) {
	fields, err := idTestsOf(target.ResId)
	if err != nil {
		return nil, err
	}
	for _, o := range s.list {
		if !fields.kind(o.res.GetKind()) || !fields.match(o.res.OrgId(), o.res.CurId()) {
			continue
		}
		matches, err := o.res.MatchesLabelSelector(target.LabelSelector)
		if matches {
			matches, err = o.res.MatchesAnnotationSelector(target.AnnotationSelector)
		}
		if err != nil {
			return nil, err
		}
		if matches {
			found = append(found, o)
		}
	}
	return found, nil
}

// idTests holds a test for each part of an id.
type idTests struct{ group, version, kind, name, namespace func(string) bool }

func idTestsOf(patterns resid.ResId) (tests idTests, failure error) {
	testOf := func(pattern string) func(string) bool {
		test, err := matcherOf(pattern)
		failure = cmp.Or(failure, err)
		return test
	}
	tests.group, tests.version, tests.kind = testOf(patterns.Group), testOf(patterns.Version), testOf(patterns.Kind)
	tests.name, tests.namespace = testOf(patterns.Name), testOf(patterns.Namespace)
	return tests, failure
}

// match tests all but the kind. An object is also found by the name and the namespace that it had first.
func (t idTests) match(original, now resid.ResId) bool {
	hasName := t.name(original.Name) || t.name(now.Name)
	hasNamespace := t.namespace(original.EffectiveNamespace()) || t.namespace(now.EffectiveNamespace())
	return t.group(now.Group) && t.version(now.Version) && hasName && hasNamespace
}

type patternKey string

// matcherOf returns the test for one field of a selector. An empty one matches all.
func matcherOf(pattern string) (func(string) bool, error) {
	if regexp.QuoteMeta(pattern) == pattern {
		return func(text string) bool { return pattern == "" || text == pattern }, nil
	}
	compiled, err := remembered(patternKey(pattern), func() (*regexp.Regexp, int, error) {
		compiled, err := regexp.Compile("^(?:" + pattern + ")$")
		return compiled, len(pattern), err
	})
	if err != nil {
		return nil, err
	}
	return compiled.MatchString, nil
}

// maySelect is selected for a step that is broken. A selector that is missing or invalid may mean any object.
func (s *set) maySelect(target *types.Selector) []*object {
	var found []*object
	err := guarded(func() (err error) {
		found, err = s.selected(*cmp.Or(target, &types.Selector{}))
		return err
	})
	if err != nil {
		return s.list
	}
	return found
}

// matching returns the objects that have, or once had, an id with this name that matches.
func (s *set) matching(name string, matches func(resid.ResId) bool) []*object {
	isMeant := func(id resid.ResId) bool { return id.Name == name && matches(id) }
	return seq.Filter(s.list, func(o *object) bool { return o.mayHaveHad(name) && slices.ContainsFunc(o.ids(), isMeant) })
}
