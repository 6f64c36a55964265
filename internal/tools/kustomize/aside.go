package kustomize

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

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
	n := narrowing{places: placesOf(object)}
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
	// places counts where each node lies. One that lies in two may be patched in either, so it stays whole.
	places map[*yaml.Node]int
	maps   []narrowedMap
}

type narrowedMap struct {
	node *yaml.Node
	// content is what it had, and aside holds the keys of the fields that wait.
	content, aside []*yaml.Node
}

// standIn is the key that holds the place of the fields that wait. If a patch replaces the map, it goes, and so do they.
const standIn = "\x00aside"

// narrow sets aside, in a map and below it, what none of its counterparts in the patch names.
func (n *narrowing) narrow(node *yaml.Node, counterparts []*yaml.Node) {
	if n.places[node] > 1 || !isOrdinaryMap(node) || !seq.All(counterparts, isOrdinaryMap) {
		return
	}
	var staying, aside []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0].Value, pair[1]
		patches := fieldsOf(counterparts, key)
		if patches == nil && !mergeTable().steers[key] && n.comesThrough(key, value) {
			aside = append(aside, pair[0])
			continue
		}
		staying = append(staying, pair...)
		n.narrow(value, patches)
		if _, mayMerge := mergeTable().lists[key]; mayMerge && value.Kind == yaml.SequenceNode && n.places[value] == 1 {
			items := slices.Concat(seq.Map(patches, func(list *yaml.Node) []*yaml.Node { return list.Content })...)
			for _, item := range value.Content {
				n.narrow(item, items)
			}
		}
	}
	if len(aside) > 0 {
		n.maps = append(n.maps, narrowedMap{node, node.Content, aside})
		node.Content = append(staying, nodeOf(standIn), nodeOf(true))
	}
}

func fieldsOf(maps []*yaml.Node, key string) (values []*yaml.Node) {
	for _, node := range maps {
		if value := field(node, key); value != nil {
			values = append(values, value)
		}
	}
	return values
}

// isOrdinaryMap reports whether a node is a map whose keys are distinct words.
func isOrdinaryMap(node *yaml.Node) bool {
	if node == nil || node.Kind != yaml.MappingNode || node.Tag == kyaml.NodeTagNull {
		return false
	}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind != yaml.ScalarNode || key.Value == "" || key.Value == standIn || field(node, key.Value) != node.Content[i+1] {
			return false
		}
	}
	return true
}

// comesThrough reports whether a merge surely leaves a field as it is, if the patch does not name it.
func (n *narrowing) comesThrough(key string, value *yaml.Node) bool {
	if n.places[value] > 1 || value.Tag == kyaml.NodeTagNull {
		return false
	}
	if value.Kind == yaml.ScalarNode {
		return value.Style != 0 || !kyaml.IsYNodeString(value) || !needsQuotes(value.Value)
	}
	if value.Kind == yaml.SequenceNode {
		itemKey, mayMerge := mergeTable().lists[key]
		return !mayMerge || itemKey != "" && haveDistinctKeys(value.Content, itemKey) &&
			seq.All(value.Content, func(item *yaml.Node) bool { return n.comesThrough("", item) })
	}
	if !isOrdinaryMap(value) {
		return false
	}
	for pair := range slices.Chunk(value.Content, 2) {
		if !n.comesThrough(pair[0].Value, pair[1]) {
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
		if field(m.node, standIn) == nil {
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
		m.node.Content = append(content, merged[2:]...) // The stand-in is next.
	}
}

// mergeFacts is what the built-in schema says of fields by their name alone, whatever object they are in.
type mergeFacts struct {
	// lists holds the lists that may merge, each with the one key of its items, or "" if there is not just one.
	lists map[string]string
	// steers holds the fields that a merge reads to find a schema or an item, or that kustomize sets after it.
	steers map[string]bool
}

var mergeTable = sync.OnceValue(func() mergeFacts {
	var table struct {
		Definitions map[string]struct {
			Properties map[string]struct {
				Strategy string   `json:"x-kubernetes-patch-strategy"`
				Keys     []string `json:"x-kubernetes-list-map-keys"`
			}
		}
	}
	if err := json.Unmarshal(mergeKeysTable, &table); err != nil {
		panic(err)
	}
	facts := mergeFacts{map[string]string{}, seq.Set([]string{"apiVersion", "kind", "metadata", "name", "namespace"})}
	for _, definition := range table.Definitions {
		for name, property := range definition.Properties {
			if property.Strategy == "" {
				continue
			}
			for _, key := range property.Keys {
				facts.steers[key] = true
			}
			known, isKnown := facts.lists[name]
			if facts.lists[name] = ""; len(property.Keys) == 1 && (!isKnown || known == property.Keys[0]) {
				facts.lists[name] = property.Keys[0]
			}
		}
	}
	return facts
})
