package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dibs/dibs/internal/lazy"
)

const byteOrderMark = "\ufeff"

// startBytes is how much of a file's start must be free of zero bytes. A later one is left to the parser, which gives its line.
const startBytes = 16

// ErrEncoding is the only error of Text.
var ErrEncoding = errors.New("the file starts with zero bytes, as UTF-32 or UTF-16 without a byte order mark does; save it as UTF-8")

// Text returns content as UTF-8 with LF line ends and no byte order marks. Lines keep their numbers.
// As kubectl does, it reads UTF-8, and UTF-16 that has a mark; bytes that are neither become U+FFFD.
// Content that is clean already is returned itself.
func Text(content []byte) ([]byte, error) {
	content = bytes.TrimPrefix(content, []byte(byteOrderMark)) // After this mark, BOMOverride would let bad bytes through.
	if !utf8.Valid(content) {
		// These decoders replace what they cannot read, and never fail.
		content, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	}
	if bytes.IndexByte(content[:min(len(content), startBytes)], 0) >= 0 {
		return nil, ErrEncoding
	}
	if bytes.IndexByte(content, '\r') < 0 && !bytes.Contains(content, []byte(byteOrderMark)) {
		return content, nil
	}
	if bytes.IndexByte(content, '\n') < 0 {
		content = bytes.ReplaceAll(content, []byte("\r"), []byte("\n"))
	}
	return cleanLines(content), nil
}

// cleanLines drops the mark from every line's start, because joining files leaves one behind each "---".
func cleanLines(content []byte) []byte {
	clean := make([]byte, 0, len(content))
	for line := range bytes.Lines(content) {
		line, ended := bytes.CutSuffix(line, []byte("\n"))
		clean = append(clean, bytes.TrimRight(bytes.TrimLeft(line, byteOrderMark), "\r")...)
		if ended {
			clean = append(clean, '\n')
		}
	}
	return clean
}

// HasExtension reports whether a file's name ends as that of YAML or JSON does, in any letter case.
func HasExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

// CommentCause is the Cause of a comment in the manner of JavaScript.
const CommentCause = "neither JSON nor YAML has such comments; remove it"

const falseSpace = `[\x{a0}\x{2000}-\x{200d}\x{202f}\x{2060}\x{3000}]`

var (
	// misplacedSpace matches one in the indentation, after a list's dash, or on either side of a key's colon.
	misplacedSpace = lazy.Regexp(`^[ \t-]*(?:"?[\w./-]+"?:?)?(` + falseSpace + `)`)
	control        = lazy.Regexp(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]`)
)

// slip names what a web page, a chat or an editor has left in a line, or returns "". A parser's message does not.
func slip(line []byte) string {
	if match := misplacedSpace().FindSubmatch(line); match != nil {
		char, _ := utf8.DecodeRune(match[1])
		return fmt.Sprintf("the character %U looks like a space or like nothing, but is text; type the line again", char)
	}
	switch {
	case bytes.HasPrefix(line, []byte("```")):
		return "a Markdown code fence is left in the file; remove it"
	case bytes.HasPrefix(line, []byte("//")), bytes.HasPrefix(line, []byte("/*")):
		return CommentCause
	case bytes.HasPrefix(line, []byte("<<<<<<< ")):
		return "a merge conflict's markers are left in the file; resolve it"
	case control().Match(line):
		return fmt.Sprintf("the control character %U is not allowed; remove it", control().Find(line)[0])
	}
	return ""
}

// Slip finds the first line from first to last that holds a character or a marker which does not belong in YAML or JSON.
// Any of them may be meant inside a string, so it only explains a failure that is known already.
func Slip(text []byte, first, last int) *SyntaxError {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if number < first || number > last {
			continue
		}
		if cause := slip(line); cause != "" {
			return &SyntaxError{Line: number, Cause: cause}
		}
	}
	return nil
}

// blameSlip prefers a slip to the parser's words. The parser stumbles on its line, on the next, or,
// if it starts the document, anywhere.
func (p part) blameSlip(failure *SyntaxError) *SyntaxError {
	if failure == nil {
		return nil
	}
	line := failure.Line - p.line + 1
	found := cmp.Or(Slip(p.text, 1, 1), Slip(p.text, line-1, line))
	if found == nil {
		return failure
	}
	found.Line += p.line - 1
	return found
}
