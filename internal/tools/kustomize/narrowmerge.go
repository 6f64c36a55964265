package kustomize

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/dibs/dibs/internal/seq"
)

// A strategic merge visits every field of an object, and slowly, even where the patch says nothing. So the fields that would
// come through unchanged wait aside while kustomize merges the rest. BenchmarkMergePatch shows the gain.
//
// Not all that a patch leaves alone is unchanged: the merge drops nulls and a list's repeated items, and puts quotes
// around "yes". Such fields stay in the object.

type mergedKey struct{ object, patch digest }

// mergeOnce is mergeNarrowly that remembers its result. The overlays of many clusters often patch a base alike.
func mergeOnce(res, patch *resource.Resource) error {
	if sharesNodes(res.YNode()) {
		return mergeNarrowly(res, patch)
	}
	key := mergedKey{digestOf(res.YNode()), digestOf(patch.YNode())}
	if merged, known := recall[*yaml.Node](key); known {
		res.SetYNode(copyTree(merged))
		return nil
	}
	err := mergeNarrowly(res, patch)
	if err == nil && !sharesNodes(res.YNode()) {
		remember(key, copyTree(res.YNode()), memoSize(res.YNode()))
	}
	return err
}

// mergeNarrowly gives what res.ApplySmPatch does under the built-in schema.
func mergeNarrowly(res, patch *resource.Resource) error {
	object, document := res.YNode(), patch.YNode()
	// A patch that may rename has kustomize write annotations, and a comment can bring its own schema.
	if patch.NameChangeAllowed() || patch.KindChangeAllowed() || hasBraceInComment(object) || hasBraceInComment(document) {
		return res.ApplySmPatch(patch)
	}
	n := narrowing{uses: useCounts(object)}
	n.narrow(object, []*yaml.Node{document})
	defer n.putBack()
	return res.ApplySmPatch(patch)
}

func hasBraceInComment(node *yaml.Node) bool {
	return node != nil && (strings.Contains(node.HeadComment, "{") || strings.Contains(node.LineComment, "{") ||
		slices.ContainsFunc(node.Content, hasBraceInComment))
}

// narrowing is what is set aside of one object.
type narrowing struct {
	// uses counts where each node lies. One that lies in two places may be patched in either, so it stays whole.
	uses map[*yaml.Node]int
	maps []narrowedMap
}

type narrowedMap struct {
	node *yaml.Node
	// content is what it had, and aside holds the keys of the fields that wait.
	content, aside []*yaml.Node
}

// placeholderKey holds the place of the fields that wait. If a patch replaces the map, it goes, and so do they.
const placeholderKey = "\x00aside"

// narrow sets aside, in a map and below it, what none of its counterparts in the patch names.
func (n *narrowing) narrow(node *yaml.Node, counterparts []*yaml.Node) {
	if n.uses[node] > 1 || !isOrdinaryMap(node) || field(node, placeholderKey) != nil || !seq.All(counterparts, isOrdinaryMap) {
		return
	}
	var staying, aside []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0].Value, pair[1]
		patches := fieldsOf(counterparts, key)
		if patches == nil && !builtInMerges().readByMerge[key] && n.survivesMerge(key, value) {
			aside = append(aside, pair[0])
			continue
		}
		staying = append(staying, pair...)
		n.narrow(value, patches)
		if _, mayMerge := builtInMerges().itemKeys[key]; mayMerge && value.Kind == yaml.SequenceNode && n.uses[value] == 1 {
			items := slices.Concat(seq.Map(patches, func(list *yaml.Node) []*yaml.Node { return list.Content })...)
			for _, item := range value.Content {
				n.narrow(item, items)
			}
		}
	}
	if len(aside) > 0 {
		n.maps = append(n.maps, narrowedMap{node, node.Content, aside})
		node.Content = slices.Concat(staying, []*yaml.Node{nodeOf(placeholderKey), nodeOf(true)})
	}
}

// survivesMerge reports whether a merge surely leaves a field as it is, if the patch does not name it.
func (n *narrowing) survivesMerge(key string, value *yaml.Node) bool {
	if n.uses[value] > 1 || value.Tag == kyaml.NodeTagNull {
		return false
	}
	if value.Kind == yaml.ScalarNode {
		return value.Style != 0 || !kyaml.IsYNodeString(value) || !needsQuotes(value.Value)
	}
	if value.Kind == yaml.SequenceNode {
		itemKey, mayMerge := builtInMerges().itemKeys[key]
		return !mayMerge || itemKey != "" && haveDistinctKeys(value.Content, itemKey) &&
			seq.All(value.Content, func(item *yaml.Node) bool { return n.survivesMerge("", item) })
	}
	if !isOrdinaryMap(value) {
		return false
	}
	for pair := range slices.Chunk(value.Content, 2) {
		if !n.survivesMerge(pair[0].Value, pair[1]) {
			return false
		}
	}
	return true
}

func haveDistinctKeys(items []*yaml.Node, key string) bool {
	names := seq.Map(fieldsOf(items, key), func(name *yaml.Node) string { return name.Value })
	return !slices.Contains(names, "") && len(seq.Set(names)) == len(items)
}

// putBack returns the fields to their places. Those that the merge has added come last, as they would have.
func (n *narrowing) putBack() {
	for _, m := range n.maps {
		if field(m.node, placeholderKey) == nil {
			continue
		}
		content, merged := make([]*yaml.Node, 0, len(m.content)), m.node.Content
		for pair := range slices.Chunk(m.content, 2) {
			switch {
			case len(m.aside) > 0 && m.aside[0] == pair[0]:
				content, m.aside = append(content, pair...), m.aside[1:]
			case merged[0] == pair[0]:
				content, merged = append(content, merged[:2]...), merged[2:]
			}
		}
		m.node.Content = slices.Concat(content, merged[2:]) // The placeholder is next.
	}
}
