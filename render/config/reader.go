package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/words"
)

// Error is a mistake in a configuration file.
type Error struct {
	File  string
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause) }

// reader takes typed values from nodes, and keeps the first mistake. A key with no value counts as absent.
type reader struct {
	file string
	err  *Error
	// salvaging is set to read around mistakes. See [Salvage].
	salvaging bool
}

func (r *reader) fail(line int, format string, args ...any) {
	if r.err == nil {
		r.err = &Error{File: r.file, Line: line, Cause: fmt.Sprintf(format, args...)}
	}
}

// root returns the file's one document, or nil.
func (r *reader) root(content []byte) *yaml.Node {
	text, err := manifest.Text(content)
	if err != nil {
		r.fail(1, "%v", err)
		return nil
	}
	documents, syntax := manifest.Documents(text)
	if syntax == nil && len(documents) > 0 {
		// Past this, aliases are known to be finite and merge keys to name maps.
		_, err := manifest.Value(documents[0], limits.Default())
		errors.As(err, &syntax)
	}
	switch {
	case syntax != nil && syntax.Limit:
		r.fail(syntax.Line, "the file nests too deeply, or its aliases expand to too much")
	case syntax != nil:
		r.fail(syntax.Line, "%s", syntax.Cause)
	case len(documents) > 1:
		r.fail(documents[1].Line, `a second document starts here; remove the "---" above it`)
	case len(documents) == 1:
		return documents[0]
	}
	return nil
}

// present follows an alias, and returns nil for null.
func present(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node == nil || node.ShortTag() == "!!null" {
		return nil
	}
	return node
}

// entry is one key of a map.
type entry struct {
	key   string
	line  int
	value *yaml.Node
}

// entries returns a map's keys in the file's order, those that it merges in first.
func (r *reader) entries(node *yaml.Node, what string) []entry {
	if node = present(node); node == nil {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		r.fail(node.Line, `%s must be a map of "key: value" lines`, what)
		return nil
	}
	var own, merged []entry
	lines := map[string]int{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if key.ShortTag() == "!!merge" {
			merged = append(merged, r.merged(value, what)...)
			continue
		}
		name := r.required(key, key.Line, "a key of "+what)
		if first, repeated := lines[name]; repeated {
			r.fail(key.Line, "%q is set twice, first on line %d", name, first)
		}
		lines[name] = key.Line
		own = append(own, entry{name, key.Line, value})
	}
	merged = slices.DeleteFunc(merged, func(e entry) bool {
		_, overridden := lines[e.key]
		lines[e.key] = e.line
		return overridden
	})
	return append(merged, own...)
}

func (r *reader) merged(node *yaml.Node, what string) []entry {
	if node = present(node); node == nil || node.Kind != yaml.SequenceNode {
		return r.entries(node, what)
	}
	var all []entry
	for _, item := range node.Content {
		all = append(all, r.entries(item, what)...)
	}
	return all
}

// fields returns a map's values by key, and refuses keys that are not known.
func (r *reader) fields(node *yaml.Node, what string, known []string) map[string]*yaml.Node {
	fields := map[string]*yaml.Node{}
	for _, e := range r.entries(node, what) {
		if r.salvaging {
			e.key = intendedKey(e.key, known)
		} else {
			r.oneOf(e.key, e.line, "key of "+what, known)
		}
		fields[e.key] = present(e.value)
	}
	return fields
}

// each reads the items of a list.
func each[T any](r *reader, list *yaml.Node, what string, read func(*yaml.Node) T) (all []T) {
	if list = present(list); list == nil {
		return nil
	}
	if list.Kind != yaml.SequenceNode {
		r.fail(list.Line, `%s must be a list: put it in [ ], or start each item with "- "`, what)
		return nil
	}
	for _, item := range list.Content {
		if r.salvaging {
			r.err = nil
		}
		if value := read(item); r.err == nil {
			all = append(all, value)
		}
	}
	return all
}

// text returns any scalar as it is spelled, so that 1.10 and off need no quotes.
func (r *reader) text(node *yaml.Node, what string) string {
	if node = present(node); node == nil {
		return ""
	}
	if node.Kind != yaml.ScalarNode {
		r.fail(node.Line, "%s must be a single value, not a list or a map", what)
	} else if !strings.HasPrefix(node.ShortTag(), "!!") {
		r.fail(node.Line, "%s starts with !, which YAML reads as a tag; put it in quotes", what)
	}
	return node.Value
}

// optional returns a value without the spaces around it.
func (r *reader) optional(node *yaml.Node, what string) string {
	return strings.TrimSpace(r.text(node, what))
}

func (r *reader) required(node *yaml.Node, line int, what string) string {
	text := r.optional(node, what)
	if text == "" {
		r.fail(line, "%s is missing", what)
	}
	return text
}

// choice returns one of the known words, or "" if node is nil.
func (r *reader) choice(node *yaml.Node, what string, known []string) string {
	if node = present(node); node == nil {
		return ""
	}
	word := r.optional(node, "the "+what)
	if node.ShortTag() == "!!bool" { // YAML also spells it False or FALSE.
		word = strings.ToLower(word)
	}
	r.oneOf(word, node.Line, what, known)
	return word
}

func (r *reader) oneOf(word string, line int, what string, known []string) {
	if r.err == nil && !slices.Contains(known, word) {
		r.fail(line, "%q is not a %s; %s", word, what, suggest(word, known))
	}
}

// suggest names the known word that was probably meant, or else all of them.
func suggest(word string, known []string) string {
	word = strings.ToLower(word)
	best, least := "", max(2, len(word)/3)+1
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		edits := words.Slips(word, lower)
		if len(word) > 3 && (strings.HasPrefix(lower, word) || strings.HasPrefix(word, lower)) {
			edits = min(edits, 2)
		}
		if edits < least && edits < len(word) {
			best, least = candidate, edits
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(known, ", ")
}

func (r *reader) textMap(node *yaml.Node, what string) map[string]string {
	var texts map[string]string
	for _, e := range r.entries(node, what) {
		texts = with(texts, e.key, r.text(e.value, "a value in "+what))
	}
	return texts
}

// with sets a key in a map that may be nil.
func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}
