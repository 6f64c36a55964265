package kustomize

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/dibs/dibs/internal/manifest"
)

// isSurelyText reports whether every version of YAML reads a text as a string, and writes it without quotes.
func isSurelyText(text string) bool {
	if text == "" || text[0] != '/' && !unicode.IsLetter(rune(text[0])) {
		return false
	}
	for i := range len(text) {
		endsWord := i == len(text)-1 || text[i+1] == ' '
		if char := text[i]; char < ' ' || char > '~' || char == '#' || endsWord && (char == ':' || char == ' ') {
			return false
		}
	}
	if len(text) > len("false") {
		return true
	}
	switch strings.ToLower(text) {
	case "y", "n", "yes", "no", "on", "off", "true", "false", "null":
		return false
	}
	return true
}

// spellingKey holds a string or a number.
type spellingKey struct{ value any }

// respell gives a scalar the style and the spelling that it has after a trip through JSON and then through YAML text.
// They matter: a later patch that puts a number in a quoted field yields a string.
func respell(node *yaml.Node) error {
	if node.Tag == kyaml.NodeTagString && isSurelyText(node.Value) {
		*node = yaml.Node{Kind: yaml.ScalarNode, Tag: node.Tag, Value: node.Value}
		return nil
	}
	value, err := scalarOf(node)
	if err != nil {
		return err
	}
	// JSON numbers are read as floats, which YAML writes as 1e+06 from here on.
	const firstWithExponent = 1_000_000
	if number, isWhole := value.(int64); isWhole && 0 <= number && number < firstWithExponent {
		*node = *nodeOf(number)
		return nil
	}
	if text, isText := value.(string); isText && strings.Contains(text, "\n") && utf8.ValidString(text) {
		*node = yaml.Node{Kind: yaml.ScalarNode, Tag: kyaml.NodeTagString, Value: text, Style: yaml.DoubleQuotedStyle}
		return nil
	}
	spelt, err := remembered(spellingKey{value}, func() (*yaml.Node, int, error) {
		spelt, err := spell(value)
		return spelt, memoSize(spelt), err
	})
	if err != nil {
		return err
	}
	*node = *spelt
	return nil
}

// spell makes that trip with one value.
func spell(value any) (*yaml.Node, error) {
	var read any
	if err := manifest.Convert(value, &read); err != nil {
		return nil, err
	}
	var list yaml.Node
	if err := list.Encode([]any{read}); err != nil {
		return nil, err
	}
	return list.Content[0], nil
}

type quotesKey string

// needsQuotes reports whether YAML 1.1 reads a bare text as something else than a string.
func needsQuotes(text string) bool {
	if isSurelyText(text) {
		return false
	}
	needs, known := recall[bool](quotesKey(text))
	if !known {
		needs = kyaml.IsValueNonString(text)
		remember(quotesKey(text), needs, len(text)/bytesPerMemoNode)
	}
	return needs
}
