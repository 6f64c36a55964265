package plain

import (
	"bytes"
	"slices"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
)

// alwaysParsed is the size up to which parsing costs too little to risk a wrong guess from the text.
const alwaysParsed = 256 << 10

// keySet holds those of a manifest's keys that a text has at the top of a document, in any letter case.
type keySet uint8

const (
	apiVersionKey keySet = 1 << iota
	kindKey
	metadataKey
)

func (s keySet) has(keys keySet) bool { return s&keys == keys }

func mayHoldObjects(text []byte) bool {
	return mentionsAPIVersion(text) && (len(text) <= alwaysParsed || topLevelKeys(text).has(apiVersionKey|kindKey))
}

// startsAsData judges a file that is too large to read by its start. Blank lines and comments do not count as data.
func startsAsData(start []byte) bool {
	text, _ := manifest.Text(start)
	for line := range bytes.Lines(text) {
		if content := bytes.TrimLeft(line, " \t\n-.{"); len(content) > 0 && content[0] != '#' {
			return topLevelKeys(text)&apiVersionKey == 0
		}
	}
	return false
}

func mentionsAPIVersion(text []byte) bool {
	spellings := []string{"piVersion", "piversion", "PIVersion", "PIVERSION"}
	return slices.ContainsFunc(spellings, func(spelling string) bool { return bytes.Contains(text, []byte(spelling)) })
}

// topLevelKeys needs no valid syntax. It looks at the lines that are indented like their document's first, and into the
// outermost braces.
func topLevelKeys(text []byte) keySet {
	var found keySet
	var flow flowScanner
	margin := -1
	for line := range bytes.Lines(text) {
		if rest, isMarker := bytes.CutPrefix(line, []byte("---")); isMarker {
			line, margin, flow = rest, -1, flowScanner{}
		}
		content := bytes.TrimLeft(line, " \t\n"+falseSpaces)
		if len(content) == 0 || content[0] == '#' || margin < 0 && isPreamble(content) {
			continue
		}
		indent := len(line) - len(content)
		if margin < 0 {
			margin = indent
			flow.active = content[0] == '[' || content[0] == '{' && !bytes.HasPrefix(content, []byte("{{"))
		}
		if flow.active {
			found |= flow.scan(content)
		}
		if indent == 0 && (!flow.active || content[0] != '"') || indent == margin && !flow.active {
			found |= keyAt(content)
		}
	}
	return found
}

// falseSpaces are what text from a web page may have in place of a space, or between letters.
const falseSpaces = "\u00a0\u200b\u202f\u2060\u3000"

// isPreamble tells a line that breaks a file, but says nothing of what the file is.
func isPreamble(line []byte) bool {
	return bytes.HasPrefix(line, []byte("```")) || bytes.HasPrefix(line, []byte("//")) ||
		bytes.HasPrefix(line, []byte("/*")) || line[0] == '*'
}

// keyAt tells which key, quoted or not, the text starts with.
func keyAt(text []byte) keySet {
	const longest = len(`"apiVersion"   :`)
	name, _, isKey := bytes.Cut(text[:min(len(text), longest)], []byte(":"))
	name = bytes.Trim(name, "\"' \t"+falseSpaces)
	switch {
	case !isKey:
	case bytes.EqualFold(name, []byte("apiVersion")):
		return apiVersionKey
	case bytes.EqualFold(name, []byte("kind")):
		return kindKey
	case bytes.EqualFold(name, []byte("metadata")):
		return metadataKey
	}
	return 0
}

// flowScanner follows the brackets of JSON, or of YAML in that form, from line to line.
type flowScanner struct {
	active, expectsKey bool
	depth              int
}

func (s *flowScanner) scan(line []byte) keySet {
	var found keySet
	quoted := false
	s.expectsKey = s.expectsKey || s.depth == 1 // The comma may be what is missing.
	for i := 0; i < len(line); i++ {
		char := line[i]
		if quoted {
			quoted = char != '"'
			if char == '\\' {
				i++
			}
			continue
		}
		if s.expectsKey && s.depth == 1 {
			found |= keyAt(line[i:])
		}
		switch char {
		case '"':
			quoted = true
		case '{':
			s.depth++
		case '[':
			s.depth += 2 // Nothing in a list is at the top.
		case '}':
			s.depth--
		case ']':
			s.depth -= 2
		}
		s.expectsKey = char == '{' || char == ',' || s.expectsKey && (char == ' ' || char == '\t')
	}
	return found
}

var apiVersionLine = lazy.Regexp(`(?m)^apiVersion: +["']?([a-z][\w./-]*)["']?(?: +#.*| *)$|^apiVersion:`)

// forCluster is false if each apiVersion that the text spells out is that of some tool's configuration.
func forCluster(text []byte) bool {
	matches := apiVersionLine().FindAllSubmatch(text, -1)
	for _, match := range matches {
		version := string(match[1])
		if version == "" || manifest.Deployable(map[string]any{"apiVersion": version}) {
			return true
		}
	}
	return len(matches) == 0
}
