package helmfile

import (
	"errors"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/tool"
)

var (
	// The braces of an unknown value would end a flow collection, so other brackets stand in while a text is parsed.
	bracedVariable = lazy.Regexp(`\$\{(\w+)\}`)
	maskedVariable = lazy.Regexp(`\$⟦(\w+)⟧`)
	// loneVariable matches a line that a command would fill with YAML.
	loneVariable = lazy.Regexp(`(?m)^[ \t]*(?:\$\{\w+\}[ \t]*)+$`)
)

// parsed is the documents of a text that may hold unknown values.
type parsed struct {
	documents []*yaml.Node
	// err is set if the text is broken. documents then holds the fields and entries that are not.
	err *manifest.SyntaxError
	// lost is the first unknown value that stands for whole lines, and lostLine is where.
	lost     string
	lostLine int
}

func mask(text string) []byte { return []byte(bracedVariable().ReplaceAllString(text, "$$⟦$1⟧")) }

// parseValues reads a file of values. Helm and Helmfile stop at the end of its first map, and never see what follows.
func parseValues(text string) parsed {
	p := parseYAML(text)
	var first yaml.Node
	if p.err != nil && yaml.Unmarshal(mask(text), &first) == nil && len(first.Content) > 0 {
		walk(&first, normalise)
		return parsed{documents: first.Content}
	}
	if p.err == nil && len(p.documents) > 0 && p.documents[0].ShortTag() == "!!str" {
		p.err = manifest.Slip([]byte(text), 1, math.MaxInt)
		if p.err != nil {
			p.documents = nil
		}
	}
	return p
}

func parseYAML(text string) (p parsed) {
	p.documents, p.err = manifest.Documents(mask(text))
	isScalar := func(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode }
	if lone := loneVariable().FindStringIndex(text); lone != nil && (p.err != nil || slices.ContainsFunc(p.documents, isScalar)) {
		p.lost, p.lostLine = text[lone[0]:lone[1]], 1+strings.Count(text[:lone[0]], "\n")
		text = loneVariable().ReplaceAllString(text, "")
		p.documents, p.err = manifest.Documents(mask(text))
	}
	if p.err != nil && len(p.documents) == 0 {
		for _, field := range manifest.Fields(mask(text), 1) {
			if value, _ := field.Readable(); value != nil {
				p.documents = append(p.documents, field.With(value))
			}
		}
	}
	for _, document := range p.documents {
		walk(document, normalise)
	}
	return p
}

// walk visits each node once, as it follows no alias.
func walk(node *yaml.Node, visit func(*yaml.Node)) {
	for _, child := range node.Content {
		walk(child, visit)
	}
	visit(node)
}

// normalise makes a node decode as it does in the most lenient version of Helmfile, and into what JSON can hold.
func normalise(node *yaml.Node) {
	if strings.Contains(node.Value, "⟦") {
		node.Value = maskedVariable().ReplaceAllString(node.Value, "$${$1}")
	}
	if node.Tag == "!!timestamp" {
		node.Tag = "!!str"
	}
	if node.Kind != yaml.MappingNode {
		return
	}
	var pairs []*yaml.Node
	position := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if key.Kind == yaml.ScalarNode && key.Tag != "!!merge" {
			key.Tag = "!!str"
		}
		switch i, isRepeat := position[key.Value]; {
		case !isRepeat || key.Kind != yaml.ScalarNode:
			position[key.Value], pairs = len(pairs)+1, append(pairs, key, value)
		case key.Tag == "!!merge":
			pairs[i] = &yaml.Node{Kind: yaml.SequenceNode, Content: slices.Concat(itemsOf(value), itemsOf(pairs[i]))}
		default:
			pairs[i] = value
		}
	}
	node.Content = pairs
}

// itemsOf returns the items of a list, or else the node itself.
func itemsOf(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

// values returns the first document as a map.
func (p parsed) values() (map[string]any, error) {
	values := map[string]any{}
	if len(p.documents) > 0 && p.documents[0].Decode(&values) != nil {
		return map[string]any{}, errors.New("values must be a map")
	}
	return values, nil
}

func fromYAML(text string) (any, error) {
	p := parseYAML(text)
	switch {
	case p.lost != "":
		return derived(p.lost, text), nil
	case p.err != nil:
		return nil, p.err
	case len(p.documents) == 0:
		return map[string]any{}, nil
	}
	var value any
	err := p.documents[0].Decode(&value)
	if text, isText := value.(string); isText && tool.Unknown(text) {
		return derived(text, "fromYaml"), nil
	}
	return value, err
}

func toYAML(value any) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(value), encoder.Close())
	return text.String(), err
}

// asText is toYAML for a value that was decoded from YAML, and so cannot fail.
func asText(value any) string {
	text, _ := toYAML(value)
	return text
}

// hasMapAsKey reports whether a node holds what YAML makes of an action, as in "name: {{ .Values.name }}".
func hasMapAsKey(document *yaml.Node) (found bool) {
	walk(document, func(node *yaml.Node) {
		found = found || node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode
	})
	return found
}
