package kustomize

import (
	"crypto/sha256"
	"encoding/binary"
	"strconv"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

func resourceOf(node *yaml.Node) *resource.Resource {
	return &resource.Resource{RNode: *kyaml.NewRNode(node)}
}

// copyOf is DeepCopy with two allocations in all. The copy shares the keys of maps, as nothing changes a key in place.
func copyOf(res *resource.Resource) *resource.Resource { return resourceOf(copyTree(res.YNode())) }

func copyTree(root *yaml.Node) *yaml.Node {
	values, keys := countNodes(root)
	c := treeCopier{make([]yaml.Node, values), make([]*yaml.Node, values+keys)}
	return c.copy(root)
}

// treeCopier holds the nodes and the links that are not used yet.
type treeCopier struct {
	nodes []yaml.Node
	links []*yaml.Node
}

func (c *treeCopier) copy(node *yaml.Node) *yaml.Node {
	if node == nil {
		return nil
	}
	copied, count := &c.nodes[0], len(node.Content)
	*copied, c.nodes = *node, c.nodes[1:]
	if node.Content != nil {
		copied.Content, c.links = c.links[:count:count], c.links[count:]
	}
	for i, child := range node.Content {
		if !isKeyAt(node, i) {
			child = c.copy(child)
		}
		copied.Content[i] = child
	}
	return copied
}

func isKeyAt(node *yaml.Node, i int) bool { return node.Kind == yaml.MappingNode && i%2 == 0 }

func countNodes(node *yaml.Node) (values, keys int) {
	values = 1
	for i := 0; node != nil && i < len(node.Content); i++ {
		if isKeyAt(node, i) {
			keys++
			continue
		}
		moreValues, moreKeys := countNodes(node.Content[i])
		values, keys = values+moreValues, keys+moreKeys
	}
	return values, keys
}

// useCounts counts the places in which each value of some trees lies. kustomize puts one node for a common label in
// several maps, so a change to it changes all of them. In a copy it would not.
func useCounts(trees ...*yaml.Node) map[*yaml.Node]int {
	size := 0
	for _, tree := range trees {
		values, _ := countNodes(tree)
		size += values
	}
	places := make(map[*yaml.Node]int, size)
	var count func(node *yaml.Node)
	count = func(node *yaml.Node) {
		places[node]++
		if node == nil || places[node] > 1 {
			return
		}
		for i, child := range node.Content {
			if !isKeyAt(node, i) {
				count(child)
			}
		}
	}
	for _, tree := range trees {
		count(tree)
	}
	return places
}

// sharesNodes reports whether a value lies in two places, or an alias stands for one.
func sharesNodes(trees ...*yaml.Node) bool {
	for node, places := range useCounts(trees...) {
		if node == nil || places > 1 || node.Alias != nil {
			return true
		}
	}
	return false
}

// digestOf sums up a tree, with its lines and comments.
func digestOf(root *yaml.Node) digest { return sha256.Sum256(appendTree(nil, root)) }

func appendTree(text []byte, node *yaml.Node) []byte {
	if node == nil {
		return append(text, 0)
	}
	text = append(text, byte(node.Kind), byte(node.Style))
	text = binary.AppendVarint(binary.AppendVarint(text, int64(node.Line)), int64(node.Column))
	for _, part := range []string{node.Tag, node.Value, node.HeadComment, node.LineComment, node.FootComment} {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	text = binary.AppendUvarint(text, uint64(len(node.Content)))
	for _, child := range node.Content {
		text = appendTree(text, child)
	}
	return text
}

// child returns a map's value or a list's item, or nil.
func child(node *yaml.Node, key string) *yaml.Node {
	if node != nil && node.Kind == yaml.SequenceNode {
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(node.Content) {
			return node.Content[i]
		}
	}
	return field(node, key)
}

func fieldsOf(maps []*yaml.Node, key string) (values []*yaml.Node) {
	for _, node := range maps {
		if value := field(node, key); value != nil {
			values = append(values, value)
		}
	}
	return values
}

// isOrdinaryMap reports whether a node is a map whose keys are distinct scalars, none of them empty.
func isOrdinaryMap(node *yaml.Node) bool {
	if node == nil || node.Kind != yaml.MappingNode || node.Tag == kyaml.NodeTagNull {
		return false
	}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind != yaml.ScalarNode || key.Value == "" || field(node, key.Value) != node.Content[i+1] {
			return false
		}
	}
	return true
}
