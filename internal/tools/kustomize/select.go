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
	var tests [5]func(string) bool
	for i, pattern := range []string{target.Group, target.Version, target.Kind, target.Name, target.Namespace} {
		var err error
		if tests[i], err = matcherOf(pattern); err != nil {
			return nil, err
		}
	}
	group, version, kind, name, namespace := tests[0], tests[1], tests[2], tests[3], tests[4]
	for _, o := range s.list {
		if !kind(o.res.GetKind()) {
			continue
		}
		original, now := o.res.OrgId(), o.res.CurId()
		if !group(now.Group) || !version(now.Version) || !name(original.Name) && !name(now.Name) ||
			!namespace(original.EffectiveNamespace()) && !namespace(now.EffectiveNamespace()) {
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

type patternKey string

// matcherOf returns the test for one field of a selector. An empty one matches all.
func matcherOf(pattern string) (func(string) bool, error) {
	if regexp.QuoteMeta(pattern) == pattern {
		return func(text string) bool { return pattern == "" || text == pattern }, nil
	}
	compiled, known := recall[*regexp.Regexp](patternKey(pattern))
	if !known {
		var err error
		if compiled, err = regexp.Compile("^(?:" + pattern + ")$"); err != nil {
			return nil, err
		}
		remember(patternKey(pattern), compiled, len(pattern))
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
