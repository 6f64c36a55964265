package kustomize

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/dibs/dibs/internal/manifest"
)

const quotedStyles = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle

// keyError is a map key that kustomize cannot write out.
type keyError struct {
	key     *yaml.Node
	problem string
	// secret is set if the key may be a secret value that has slipped out of its place.
	secret bool
}

func (e *keyError) Error() string {
	if e.secret {
		return "a key " + e.problem
	}
	return fmt.Sprintf("the key %q %s", e.key.Value, e.problem)
}

// lineIn returns the key's line if it comes from this document, and not from a patch.
func (e *keyError) lineIn(node *yaml.Node) int {
	if node == nil {
		return 0
	}
	if node.Line == e.key.Line && node.Column == e.key.Column && node.Value == e.key.Value {
		return node.Line
	}
	for _, child := range node.Content {
		if line := e.lineIn(child); line > 0 {
			return line
		}
	}
	return 0
}

// bodyOf returns what kustomize would print for a resource, without the way through YAML and JSON text.
func bodyOf(res *resource.Resource) (map[string]any, error) {
	annotations := res.GetAnnotations()
	for _, key := range resource.BuildAnnotations {
		delete(annotations, key)
	}
	delete(annotations, "config.kubernetes.io/origin")
	delete(annotations, "alpha.config.kubernetes.io/transformations")
	// kustomize writes annotations afresh, so all become strings and an empty map goes.
	body, err := mapOf(res.YNode(), field(field(res.YNode(), "metadata"), "annotations"), true)
	if metadata := manifest.Map(body, "metadata"); metadata != nil && len(annotations) > 0 {
		written := make(map[string]any, len(annotations))
		for key, text := range annotations {
			written[key] = text
		}
		metadata["annotations"] = written
	}
	return body, err
}

// valueOf converts a node, less the map entry whose value is omit.
func valueOf(node, omit *yaml.Node) (any, error) {
	switch node.Kind {
	case yaml.MappingNode:
		return mapOf(node, omit, false)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if items[i], err = valueOf(item, omit); err != nil {
				return nil, err
			}
		}
		return items, nil
	default:
		return scalarOf(node)
	}
}

// mapOf takes any scalar for a key only at the top of an object, as kustomize does.
func mapOf(node, omit *yaml.Node, top bool) (map[string]any, error) {
	fields := make(map[string]any, len(node.Content)/2)
	var merged *yaml.Node
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if value == omit {
			continue
		}
		if key.Tag == kyaml.MergeTag && merged == nil {
			merged = value
			continue
		}
		if key.Kind != yaml.ScalarNode || !top && key.ShortTag() != kyaml.NodeTagString && key.Style&quotedStyles == 0 {
			return nil, &keyError{key: key, problem: "is not a string, so it needs quotes"}
		}
		if _, repeated := fields[key.Value]; repeated {
			return nil, &keyError{key: key, problem: "is repeated in one map"}
		}
		var err error
		if fields[key.Value], err = valueOf(value, omit); err != nil {
			return nil, err
		}
	}
	return fields, mergeInto(fields, merged, top)
}

// mergeInto adds the fields that a merge key brings and a map lacks. In a list of maps, the first wins.
// kustomize expands only the first link of a chain of merge keys when it reads, and the rest when it writes.
func mergeInto(fields map[string]any, merged *yaml.Node, top bool) error {
	if merged == nil {
		return nil
	}
	sources := []*yaml.Node{merged}
	if merged.Kind == yaml.SequenceNode {
		sources = merged.Content
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return errors.New("a merge key (<<) needs a map or a list of maps")
		}
		brought, err := mapOf(source, nil, top)
		if err != nil {
			return err
		}
		for key, value := range brought {
			if _, own := fields[key]; !own {
				fields[key] = value
			}
		}
	}
	return nil
}

func scalarOf(node *yaml.Node) (any, error) {
	if node.Kind == yaml.ScalarNode && node.ShortTag() == kyaml.NodeTagString {
		return node.Value, nil
	}
	if node.Style == 0 {
		number, err := strconv.ParseInt(node.Value, 10, 64)
		if err == nil && node.Tag == kyaml.NodeTagInt && strconv.FormatInt(number, 10) == node.Value {
			return number, nil
		}
		if node.Tag == kyaml.NodeTagBool && (node.Value == "true" || node.Value == "false") {
			return node.Value == "true", nil
		}
	}
	// Transformers leave tags and styles that disagree. Only writing such a value out tells what it is.
	var written []any
	text, err := yaml.Marshal([]*yaml.Node{node})
	if err == nil {
		err = yaml.Unmarshal(text, &written)
	}
	if err == nil {
		text, err = json.Marshal(written[0])
	}
	var value any
	if err != nil || json.Unmarshal(text, &value) != nil {
		return nil, errors.New("a value does not fit its type, or is a number that JSON cannot hold")
	}
	if number, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return number, nil
	}
	return value, nil
}

// nodeOf is the reverse of valueOf.
func nodeOf(value any) *yaml.Node {
	scalar := func(tag, text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: text} }
	switch value := value.(type) {
	case map[string]any:
		node := &yaml.Node{Kind: yaml.MappingNode, Tag: kyaml.NodeTagMap}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			node.Content = append(node.Content, nodeOf(key), nodeOf(value[key]))
		}
		return node
	case []any:
		node := &yaml.Node{Kind: yaml.SequenceNode, Tag: kyaml.NodeTagSeq}
		for _, item := range value {
			node.Content = append(node.Content, nodeOf(item))
		}
		return node
	case string:
		return scalar(kyaml.NodeTagString, value)
	case bool:
		return scalar(kyaml.NodeTagBool, strconv.FormatBool(value))
	case nil:
		return scalar(kyaml.NodeTagNull, "null")
	case float64:
		if value != math.Trunc(value) || math.Abs(value) >= math.MaxInt64 {
			return scalar(kyaml.NodeTagFloat, strconv.FormatFloat(value, 'g', -1, 64))
		}
		return nodeOf(int64(value))
	default:
		return scalar(kyaml.NodeTagInt, fmt.Sprint(value))
	}
}
