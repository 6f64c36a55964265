package argocd

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	placement "github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

// A cluster generator starts with one stand-in. Where a merge, a selector or a path would treat some of its clusters
// differently, that name or label is noted, and the whole generator runs again with the stand-in split by it. So all
// the other generators work on plain parameters, however they are nested.

const (
	// maxSelections bounds the splits by label, as each label can double them.
	maxSelections = 256
	// maxRounds bounds the runs of one generator, as a name may be made from the one that was noted before.
	maxRounds = 8
	// standInParam holds, in a parameter set, the number of its stand-in.
	standInParam = "dibsStandIn"
)

// splitter makes the stand-ins of one top-level generator.
type splitter struct {
	// read is the metadata that the templates use.
	read []metadataKey
	// named and tests are what tells clusters apart. They last from one run to the next.
	named []cluster
	tests []model.Requirement
	// made holds the stand-ins of this run, and open says what each made-up value is in the place of.
	made []standIn
	open map[string]metadataKey
}

func errTooManyKinds() error {
	return tool.Unavailable(clustersRemedy, "it distinguishes too many kinds of cluster, and Git does not describe the clusters")
}

// noted counts the names and tests noted so far. If it has grown, another run would give different stand-ins.
func (s *splitter) noted() int { return len(s.named) + len(s.tests) }

// noteCluster sets apart the cluster that has a name or an address, unless that is made up.
func (s *splitter) noteCluster(name, server string) {
	if name == inClusterName || isInCluster(server) {
		name, server = cmp.Or(name, inClusterName), cmp.Or(server, inClusterServer)
	}
	isSame := func(c cluster) bool { return name != "" && c.Name == name || server != "" && c.Server == server }
	if name+server != "" && !s.isOpen(name+server) && !slices.ContainsFunc(s.named, isSame) {
		s.named = append(s.named, cluster{Name: name, Server: server})
	}
}

// noteTest sets apart the clusters that meet a requirement, unless its values are made up.
func (s *splitter) noteTest(test model.Requirement) {
	isSame := func(r model.Requirement) bool {
		return placement.DescribeRequirement(r) == placement.DescribeRequirement(test)
	}
	if test.Key != secretTypeLabel && !slices.ContainsFunc(test.Values, s.isOpen) && !slices.ContainsFunc(s.tests, isSame) {
		s.tests = append(s.tests, test)
	}
}

// noteValue sets apart the clusters that have a value as their name, their address or a label.
func (s *splitter) noteValue(key metadataKey, value string) {
	switch key.kind {
	case nameKind:
		s.noteCluster(value, "")
	case serverKind:
		s.noteCluster("", value)
	case labelKind:
		s.noteTest(model.Requirement{Key: key.name, Values: []string{value}})
	}
}

// madeUpForm matches eachCluster, and what madeUpValue returns.
var madeUpForm = lazy.Regexp(eachCluster + `|(?:cluster|label|annotation)-[0-9a-f]{6}`)

// openIn returns the metadata that the made-up values in a text stand for.
func (s *splitter) openIn(text string) (keys []metadataKey) {
	for _, value := range madeUpForm().FindAllString(text, -1) {
		if key, isMadeUp := s.open[value]; isMadeUp {
			keys = append(keys, key)
		}
	}
	return keys
}

// isOpen reports whether a text needs something that Git does not give.
func (s *splitter) isOpen(text string) bool { return unresolved(text) || s.openIn(text) != nil }

// standInOf returns the stand-in that a parameter set is for, or nil.
func (s *splitter) standInOf(set params) *standIn {
	i, err := strconv.Atoi(manifest.String(set, standInParam))
	if err != nil || i < 0 || i >= len(s.made) {
		return nil
	}
	return &s.made[i]
}

// register returns the parameters of a stand-in, before they are shaped.
func (s *splitter) register(part standIn) params {
	c := part.asCluster(s.read)
	if part.name == "" {
		s.open[c.Name] = metadataKey{kind: nameKind}
	}
	if !part.isNamed() {
		s.open[c.Server] = metadataKey{kind: serverKind}
	}
	for _, key := range s.read {
		s.open[key.madeUp()] = key
	}
	set := c.params()
	set[standInParam] = strconv.Itoa(len(s.made))
	s.made = append(s.made, part)
	return set
}

// split divides a stand-in by all that is noted.
func (s *splitter) split(whole standIn) (parts []standIn, _ error) {
	for _, r := range whole.selector {
		if key := (metadataKey{labelKind, r.Key}); !r.Not && len(r.Values) > 1 && slices.Contains(s.read, key) {
			for _, value := range r.Values {
				s.noteValue(key, value)
			}
		}
	}
	selections := [][]model.Requirement{whole.requirements}
	for _, test := range s.tests {
		selections = divide(selections, test)
		if len(selections) > maxSelections {
			return nil, errTooManyKinds()
		}
	}
	named := seq.Without(s.named, func(c cluster) bool { return seq.Overlap(namesAndURLs([]cluster{c}), whole.except) })
	except := slices.Compact(slices.Sorted(slices.Values(slices.Concat(whole.except, namesAndURLs(named)))))
	for _, selection := range selections {
		for _, c := range named {
			parts = append(parts, standIn{
				name: c.Name, server: c.Server, selector: whole.selector, requirements: selection,
				madeUp: madeUpValue("cluster", c.Server),
			})
		}
		parts = append(parts, standIn{
			selector: whole.selector, requirements: selection, except: except, madeUp: s.nameFor(whole.selector, selection),
		})
	}
	return parts, nil
}

// divide splits each selection into the clusters that pass a test and those that fail it, where both can exist.
func divide(selections [][]model.Requirement, test model.Requirement) (parts [][]model.Requirement) {
	for _, selection := range selections {
		for _, outcome := range []model.Requirement{test, opposite(test)} {
			if part, possible := placement.Narrow(selection, outcome); possible {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

func opposite(r model.Requirement) model.Requirement {
	r.Not = !r.Not
	return r
}

// nameFor makes up a name from the tests that a selection passes. A selection that passes none keeps the default name,
// so that its Applications keep theirs when a list gains an element.
func (s *splitter) nameFor(selector, selection []model.Requirement) string {
	passed, _ := placement.Narrow(selector, seq.Filter(s.tests, func(test model.Requirement) bool {
		_, canFail := placement.Narrow(selection, opposite(test))
		return !canFail
	})...)
	if len(passed) == 0 {
		return eachCluster
	}
	return madeUpValue("cluster", placement.Describe(passed))
}

// openAt returns the metadata that a parameter stands for in the stand-ins among some sets, if Git does not give it.
func (s *splitter) openAt(sets []params, param string) (keys []metadataKey) {
	for _, set := range sets {
		if s.standInOf(set) == nil {
			continue
		}
		if key, isMadeUp := s.open[manifest.String(flatten(set), param)]; isMadeUp {
			keys = append(keys, key)
		}
		for _, kind := range []string{labelKind, annotationKind} {
			if name, found := strings.CutPrefix(param, "metadata."+kind+"s."); found {
				keys = append(keys, metadataKey{kind, name})
			}
		}
	}
	return seq.Distinct(keys)
}

// noteSelector notes what a generator's own selector asks of the stand-ins among its parameter sets.
func (s *splitter) noteSelector(selector map[string]any, sets []params) error {
	if len(s.made) == 0 {
		return nil
	}
	requirements, err := requirementsOf(selector)
	for _, r := range requirements {
		for _, key := range s.openAt(sets, r.Key) {
			if key.kind == annotationKind {
				return tool.Unavailable(secretRemedy, "its selector reads %s of clusters that Git does not describe", key)
			}
			if key.kind == labelKind && r.Values == nil {
				s.noteTest(model.Requirement{Key: key.name})
			}
			for _, value := range r.Values {
				s.noteValue(key, value)
			}
		}
	}
	return err
}

// noteMerge notes how one generator of a merge tells apart the clusters that another has stand-ins for.
func (s *splitter) noteMerge(sets, others []params, mergeKeys []string) error {
	for _, param := range mergeKeys {
		for _, key := range s.openAt(sets, param) {
			if key.kind == annotationKind {
				return tool.Unavailable(secretRemedy, "it merges on %s of clusters that Git does not describe", key)
			}
			for _, other := range others {
				s.noteElement(key, param, other)
			}
		}
	}
	return nil
}

// noteElement notes the clusters that one parameter set of a merge is for, by its value for a merge key.
func (s *splitter) noteElement(key metadataKey, param string, element params) {
	flat := flatten(element)
	value, given := flat[param].(string)
	if on := s.standInOf(element); on != nil {
		for _, r := range on.selector {
			s.noteTest(r)
		}
	}
	switch {
	case !given || s.isOpen(value):
	case key.kind == nameKind && s.standInOf(element) == nil:
		s.noteCluster(value, manifest.String(flat, "server"))
	case key.kind == serverKind && s.standInOf(element) == nil:
		s.noteCluster(manifest.String(flat, "name"), value)
	case key.kind == labelKind:
		s.noteValue(key, value)
	}
}

// agree reports whether two parameter sets can be for one cluster.
func (s *splitter) agree(a, b params) bool {
	if s.standInOf(a) == nil || s.standInOf(b) == nil {
		return true
	}
	_, possible := placement.Narrow(s.standInOf(a).requirements, s.standInOf(b).requirements...)
	return possible
}
