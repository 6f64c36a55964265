package kustomize

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

func resourceOf(node *yaml.Node) *resource.Resource {
	return &resource.Resource{RNode: *kyaml.NewRNode(node)}
}

// copyOf is DeepCopy with two allocations in all, instead of one or two for each node.
func copyOf(res *resource.Resource) *resource.Resource { return resourceOf(copyTree(res.YNode())) }

func copyTree(root *yaml.Node) *yaml.Node {
	count := countNodes(root)
	c := treeCopier{make([]yaml.Node, count), make([]*yaml.Node, count)}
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
		copied.Content[i] = c.copy(child)
	}
	return copied
}

func countNodes(node *yaml.Node) int {
	count := 1
	if node != nil {
		for _, child := range node.Content {
			count += countNodes(child)
		}
	}
	return count
}

// sharesNodes reports whether a node lies in two places, as the value of a common label does. A change then shows in both,
// which it would not in a copy.
func sharesNodes(trees []*yaml.Node, seen map[*yaml.Node]bool) bool {
	return slices.ContainsFunc(trees, func(node *yaml.Node) bool {
		if node == nil || seen[node] || node.Alias != nil {
			return true
		}
		seen[node] = true
		return sharesNodes(node.Content, seen)
	})
}

// digestOf sums up a tree, but for its lines and comments.
func digestOf(root *yaml.Node) digest { return sha256.Sum256(appendTree(nil, root)) }

func appendTree(text []byte, node *yaml.Node) []byte {
	if node == nil {
		return append(text, 0)
	}
	text = append(text, byte(node.Kind), byte(node.Style))
	for _, part := range []string{node.Tag, node.Value} {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	text = binary.AppendUvarint(text, uint64(len(node.Content)))
	for _, child := range node.Content {
		text = appendTree(text, child)
	}
	return text
}
