package manifest

import (
	"bytes"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Field is a top-level field of a YAML document, read apart from the others.
type Field struct {
	// Name is the word that Text starts with, if any.
	Name string
	Text []byte
	Line int
	// Value is nil if Text does not parse as one field.
	Value *yaml.Node
}

var (
	fieldStart   = regexp.MustCompile(`^["']?(\w+)["']?(\s|:|$)`)
	namespaceKey = regexp.MustCompile(`(?m)^\s*namespace\b`)
)

// Fields reads the first document in text field by field, so that one which is broken does not hide the others.
// The text starts on the given line of its file.
func Fields(text []byte, line int) []Field {
	for first := range parts(text) {
		first.line += line - 1
		return first.fields()
	}
	return nil
}

func (p part) fields() []Field {
	var fields []Field
	start, end, number := 0, 0, p.line
	for line := range bytes.Lines(p.text) {
		if end == 0 || fieldStart.Match(line) {
			fields = append(fields, Field{Line: number})
			start = end
		}
		end, number = end+len(line), number+1
		fields[len(fields)-1].Text = p.text[start:end]
	}
	for i := range fields {
		fields[i].parse()
	}
	return fields
}

func (f *Field) parse() {
	match := fieldStart.FindSubmatch(bytes.TrimLeft(f.Text, " \t"))
	if match == nil {
		return
	}
	f.Name = string(match[1])
	root, err := decodeYAML(f.Text)
	if err == nil && root != nil && root.Kind == yaml.MappingNode && len(root.Content) == 2 {
		renumber(root, part{f.Text, f.Line}.fileLines())
		f.Value = root.Content[1]
	}
}

// With returns a map that holds only this field, with another value.
func (f Field) With(value *yaml.Node) *yaml.Node {
	key := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: f.Name, Line: f.Line}
	return &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Line: f.Line, Content: []*yaml.Node{key, value}}
}

// salvage keeps the id of an object whose document is broken in another place.
func (p *parser) salvage(fields []Field) {
	head := &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}
	strayNamespace := false
	for i, f := range fields {
		switch {
		case f.Name != "apiVersion" && f.Name != "kind" && f.Name != "metadata":
			// A line that has lost its indentation ends the metadata early.
			afterMetadata := i > 0 && fields[i-1].Name == "metadata" && f.Name != "spec" && f.Name != "data"
			strayNamespace = strayNamespace || afterMetadata && namespaceKey.Match(f.Text)
		case f.Value == nil || Line(head, f.Name) > 0:
			return
		default:
			head.Line = fields[0].Line
			head.Content = append(head.Content, f.With(f.Value).Content...)
		}
	}
	body, err := p.value(head, 0)
	if err != nil || !isNamedObject(body) || strayNamespace && Get(body, "metadata", "namespace") == nil {
		return
	}
	p.Remains = append(p.Remains, Doc{Body: Map(body), At: p.at(nameLine(head)), Source: head, Incomplete: true})
}

// FieldsOf returns the fields of a map that parses.
func FieldsOf(node *yaml.Node) (fields []Field) {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(node.Content, 2) {
		fields = append(fields, Field{Name: pair[0].Value, Line: pair[0].Line, Value: pair[1]})
	}
	return fields
}
