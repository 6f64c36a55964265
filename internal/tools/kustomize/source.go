package kustomize

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// source is YAML text that is read as kustomize reads it, but with the file's lines and within the limits.
type source struct {
	name   string
	text   []byte
	at     func(line int) model.Location
	limits limits.Limits
	// editable is set if at gives the text's own lines.
	editable bool
	// expanded counts the nodes that aliases stand for.
	expanded int64
	// anchored is set once an alias or a merge key was read.
	anchored bool
	// broken counts the documents that cannot be read, and remains holds the ids of their objects.
	broken  int
	remains []*object
}

func newSource(tree *vfs.FS, name string, content []byte) (*source, error) {
	text, err := manifest.Text(content)
	if err != nil {
		return nil, tool.ErrorAt(tree.At(name, 1), "%s: %w", name, err)
	}
	return &source{name: name, text: text, at: tree.Lines(name), limits: tree.Limits(), editable: tree.Editable()}, nil
}

// inline is the text of a kustomization's entry, all of which counts as that entry's line.
func (f *folder) inline(what, text string, at model.Location) *source {
	return &source{name: what, text: []byte(text), limits: f.fs.Limits(), at: func(int) model.Location { return at }}
}

func (s *source) errorAt(line int, err error) error {
	return tool.ErrorAt(s.at(line), "%s: %w", s.name, err)
}

// first returns the first document, which is all that kustomize reads of most files. It is an empty map if there is none.
func (s *source) first() (*yaml.Node, error) {
	node, err := s.decode(s.text, 0)
	if err == nil && node == nil {
		node = &yaml.Node{Kind: yaml.MappingNode, Line: 1}
	}
	return node, err
}

type documentsKey struct {
	text               digest
	nesting, documents int64
}

// documents returns all that can be read, beside the first error. Other builds share them, unless the text is anchored.
func (s *source) documents() ([]*yaml.Node, error) {
	key := documentsKey{sha256.Sum256(s.text), s.limits.Nesting.Max, s.limits.Documents.Max}
	nodes, known := recall[[]*yaml.Node](key)
	if known {
		return nodes, nil
	}
	nodes, err := s.parseDocuments()
	if err == nil && !s.anchored {
		remember(key, nodes, memoSize(nodes...))
	}
	return nodes, err
}

// parseDocuments cuts the text at each "---" line and reads the first document of each piece.
func (s *source) parseDocuments() ([]*yaml.Node, error) {
	var nodes []*yaml.Node
	var failure error
	for rest, offset := s.text, 0; len(rest) > 0; {
		piece, separator, after := cutDocument(rest)
		node, err := s.decode(piece, offset)
		if _, pastLimit := errors.AsType[*limits.Error](err); pastLimit {
			return nodes, cmp.Or(failure, err)
		}
		if err != nil {
			failure = cmp.Or(failure, err)
			s.salvage(piece, offset)
		}
		offset += bytes.Count(piece, []byte("\n")) + 1
		separator = bytes.TrimSpace(separator)
		if len(separator) > 0 && separator[0] != '#' {
			failure = cmp.Or(failure, s.errorAt(offset, errors.New("kustomize allows only a comment after ---")))
		}
		line := offset
		if node != nil {
			nodes, line = append(nodes, node), node.Line
		}
		if int64(len(nodes)+s.broken) > s.limits.Documents.Max {
			return nil, cmp.Or(failure, s.errorAt(line, s.limits.Documents.Exceeded()))
		}
		rest = after
	}
	return nodes, failure
}

func (s *source) salvage(piece []byte, offset int) {
	s.broken++
	parsed := manifest.Parse(piece, func(line int) model.Location { return s.at(offset + line) }, s.limits)
	for _, doc := range parsed.Remains {
		doc.Source = nil // Its lines are the piece's.
		s.remains = append(s.remains, fromDoc(doc))
	}
}

// cutDocument splits text around its next separator line, and returns what follows the dashes on that line.
func cutDocument(text []byte) (before, separator, after []byte) {
	if start := bytes.Index(text, []byte("\n---")); start >= 0 {
		if separator, after, whole := bytes.Cut(text[start+len("\n---"):], []byte("\n")); whole {
			return text[:start+1], separator, after
		}
	}
	return text, nil, nil
}

var syntaxLine = lazy.Regexp(`^yaml: line (\d+): (.*)`)

func (s *source) decode(text []byte, offset int) (*yaml.Node, error) {
	var document yaml.Node
	err := yaml.NewDecoder(bytes.NewReader(text)).Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, s.syntaxError(err, text, offset)
	}
	node := document.Content[0]
	if node.Tag == kyaml.NodeTagNull {
		return nil, nil
	}
	if _, err := s.measure(node, offset, 1, map[*yaml.Node]int64{}); err != nil {
		return nil, err
	}
	return node, nil
}

func (s *source) syntaxError(err error, text []byte, offset int) error {
	// The manifest reader knows which of the parser's lines are off by one.
	if better := manifest.Parse(text, s.at, s.limits).Err; better != nil {
		return s.errorAt(offset+better.Line, errors.New(better.Cause))
	}
	// Only the scanner's and the parser's messages have a line, and those quote nothing.
	match := syntaxLine().FindStringSubmatch(err.Error())
	if match == nil {
		return s.errorAt(offset+1, withhold(err))
	}
	line, _ := strconv.Atoi(match[1])
	return s.errorAt(offset+line, errors.New(match[2]))
}

// measure moves a node to the file's lines and returns its size with aliases expanded, which kustomize does not bound.
func (s *source) measure(node *yaml.Node, offset int, depth int64, anchors map[*yaml.Node]int64) (int64, error) {
	node.Line += offset
	if depth > s.limits.Nesting.Max {
		return 0, s.errorAt(node.Line, s.limits.Nesting.Exceeded())
	}
	s.anchored = s.anchored || node.Kind == yaml.AliasNode || node.Value == "<<"
	if node.Kind == yaml.AliasNode {
		size, complete := anchors[node.Alias]
		if !complete {
			return 0, s.errorAt(node.Line, errors.New("an alias refers to the value that holds it"))
		}
		s.expanded += size
		if s.expanded > s.limits.AliasNodes.Max {
			return 0, s.errorAt(node.Line, s.limits.AliasNodes.Exceeded())
		}
		return size, nil
	}
	size := int64(1)
	for _, child := range node.Content {
		part, err := s.measure(child, offset, depth+1, anchors)
		if err != nil {
			return 0, err
		}
		size += part
	}
	if node.Anchor != "" {
		anchors[node] = size
	}
	return size, nil
}

// objects reads the text as resources, with Lists unpacked. It returns all that can be read, beside the first error.
func (s *source) objects() ([]*object, error) {
	nodes, err := s.documents()
	objects, invalid := s.objectsOf(nodes)
	return objects, cmp.Or(err, invalid)
}

func (s *source) objectsOf(nodes []*yaml.Node) (objects []*object, failure error) {
	for _, node := range nodes {
		tree := kyaml.NewRNode(node)
		if s.anchored {
			if err := tree.DeAnchor(); err != nil {
				failure = cmp.Or(failure, s.errorAt(node.Line, err))
				continue
			}
		}
		more, err := s.unpack(tree)
		objects, failure = append(objects, more...), cmp.Or(failure, err)
	}
	for _, o := range objects {
		// kustomize changes what it is given. Where merge keys tie its nodes together, it needs those very nodes.
		original := o.res.YNode()
		if s.anchored {
			original = copyTree(original)
		} else {
			o.res = copyOf(o.res)
		}
		if s.editable {
			o.source = original
		}
	}
	return objects, failure
}

func (s *source) unpack(tree *kyaml.RNode) (objects []*object, failure error) {
	if tree.IsNilOrEmpty() {
		return nil, nil
	}
	node := tree.YNode()
	if node.Kind != yaml.MappingNode || tree.GetKind() == "" {
		return nil, s.errorAt(node.Line, errors.New("a document has no kind"))
	}
	isList := strings.HasSuffix(tree.GetKind(), "List")
	if items := field(node, "items"); isList && items != nil {
		if items.Kind != yaml.SequenceNode && items.Tag != kyaml.NodeTagNull {
			return nil, s.errorAt(items.Line, errors.New("items is not a list"))
		}
		for _, item := range items.Content {
			more, err := s.unpack(kyaml.NewRNode(item))
			objects, failure = append(objects, more...), cmp.Or(failure, err)
		}
		return objects, failure
	}
	_, line := manifest.Descend(node, "metadata", "name")
	if !isList && tree.GetName() == "" {
		return nil, s.errorAt(line, fmt.Errorf("a %s has no metadata.name", tree.GetKind()))
	}
	return []*object{{res: resourceOf(node), at: s.at(line)}}, nil
}

// field returns the value of a map's key, or nil.
func field(node *yaml.Node, key string) *yaml.Node {
	for i := 0; node != nil && node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return nil
}
