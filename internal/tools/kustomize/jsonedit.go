package kustomize

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/dibs/dibs/internal/seq"
)

// The JSON patch library works on text, so each patch costs a trip of the whole object through JSON. Most patches only add,
// replace or remove at a path that is there. This file does those on the nodes, and leaves all else to the library,
// with every error. BenchmarkJSONPatch compares the two.

// edit is an add, a replace or a remove of a JSON patch. The value is nil for "remove".
type edit struct {
	op    string
	keys  []string
	value *yaml.Node
}

// editsOf returns nil unless each operation is an edit.
func editsOf(operations jsonpatch.Patch) (edits []edit) {
	for _, operation := range operations {
		pointer, err := operation.Path()
		if err != nil || !strings.HasPrefix(pointer, "/") {
			return nil
		}
		e := edit{op: operation.Kind(), keys: pointerKeys(pointer)}
		switch e.op {
		case "remove":
		case "add", "replace":
			value, err := operation.ValueInterface()
			e.value = nodeOf(value)
			if err != nil || !rewriteAsAfterJSON(e.value) {
				return nil
			}
		default:
			return nil
		}
		edits = append(edits, e)
	}
	return edits
}

// edited returns a copy of an object with the edits made, or nil if the library must judge.
func edited(root *yaml.Node, edits []edit) *yaml.Node {
	if root == nil || edits == nil {
		return nil
	}
	root = copyTree(root)
	if !rewriteAsAfterJSON(root) {
		return nil
	}
	for _, e := range edits {
		parent, last := root, len(e.keys)-1
		for _, key := range e.keys[:last] {
			parent = child(parent, key)
		}
		if !e.applyTo(parent, e.keys[last]) {
			return nil
		}
	}
	return root
}

func (e edit) applyTo(parent *yaml.Node, key string) (done bool) {
	switch {
	case parent == nil:
		return false
	case parent.Kind == yaml.MappingNode:
		return e.editMap(parent, key)
	}
	return parent.Kind == yaml.SequenceNode && e.editList(parent, key)
}

// editMap keeps the keys sorted. To the library, "replace" adds a key that is missing.
func (e edit) editMap(node *yaml.Node, key string) (done bool) {
	at := 0
	for at < len(node.Content) && node.Content[at].Value < key {
		at += 2
	}
	exists := at < len(node.Content) && node.Content[at].Value == key
	if exists {
		node.Content = slices.Delete(node.Content, at, at+2)
	}
	if e.op == "remove" {
		return exists
	}
	node.Content = slices.Insert(node.Content, at, nodeOf(key), copyTree(e.value))
	return true
}

func (e edit) editList(node *yaml.Node, key string) (done bool) {
	at, err := strconv.Atoi(key)
	if key == "-" {
		at, err = len(node.Content), nil
	}
	switch {
	case err != nil, at < 0, at > len(node.Content), at == len(node.Content) && e.op != "add":
		return false
	case e.op == "add":
		node.Content = slices.Insert(node.Content, at, copyTree(e.value))
	case e.op == "replace":
		node.Content[at] = copyTree(e.value)
	default:
		node.Content = slices.Delete(node.Content, at, at+1)
	}
	return true
}

// rewriteAsAfterJSON sorts a tree's keys, spells its scalars anew and drops its comments, as a trip through JSON does.
// It gives up on what JSON cannot hold as it is, such as a merge key or a repeated one.
func rewriteAsAfterJSON(node *yaml.Node) (done bool) {
	switch node.Kind {
	case yaml.ScalarNode:
		return respell(node) == nil
	case yaml.SequenceNode:
		*node = yaml.Node{Kind: yaml.SequenceNode, Tag: kyaml.NodeTagSeq, Content: node.Content}
		return seq.All(node.Content, rewriteAsAfterJSON)
	case yaml.MappingNode:
		*node = yaml.Node{Kind: yaml.MappingNode, Tag: kyaml.NodeTagMap, Content: node.Content}
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0]
			isText := key.Kind == yaml.ScalarNode && key.ShortTag() == kyaml.NodeTagString && utf8.ValidString(key.Value)
			if !isText || !rewriteAsAfterJSON(pair[1]) {
				return false
			}
			if key.Style != 0 || key.Tag == "" || key.HeadComment != "" || key.LineComment != "" {
				pair[0] = nodeOf(key.Value)
			}
		}
		return sortFields(node.Content)
	}
	return false
}

// sortFields sorts a map's content by key, and reports whether the keys are distinct.
func sortFields(content []*yaml.Node) (distinct bool) {
	ascends := func() bool {
		for i := 2; i < len(content); i += 2 {
			if content[i-2].Value >= content[i].Value {
				return false
			}
		}
		return true
	}
	if ascends() {
		return true
	}
	byKey := func(a, b []*yaml.Node) int { return strings.Compare(a[0].Value, b[0].Value) }
	copy(content, slices.Concat(slices.SortedFunc(slices.Chunk(content, 2), byKey)...))
	return ascends()
}
