package scrub

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// minValue is the shortest value that is taken out. A shorter one would be found all over.
const minValue = 4

// substitutions maps values to the expressions that Flux replaced with them. Whether one came from a Secret or from a
// ConfigMap can no longer be told.
type substitutions map[string]string

// spot is a subject, and a line that has a part in it.
type spot struct {
	subject string
	at      location
}

var (
	// expression matches a field or a list item with variables: its key, and the text before, of and after them.
	expression = regexp.MustCompile(`(?:(\w+)["']?:[ \t]*\[?|-[ \t]+|,[ \t]*)["']?` +
		`([\w.*-]*)(\$\{[^}\n]*\}(?:[\w.-]*\$\{[^}\n]*\})*)([\w.-]*)`)
	// These match the keys that can set each part of a subject.
	nameKey      = regexp.MustCompile(`^(name|secretName|releaseName|nameOverride|fullnameOverride)$`)
	namespaceKey = regexp.MustCompile(`^(namespace|targetNamespace)$`)
	hostKey      = regexp.MustCompile(`(?i)host|domain|^$`)

	subjectPrefix = regexp.MustCompile(`^[a-zA-Z]+:`)
)

func (s *Scrubber) valuesAt(where spot, files Files) substitutions {
	if found, known := s.substituted[where]; known || where.at.Path == "" {
		return found
	}
	for _, file := range files(where.at.Repo, where.at.Path) {
		if s.substituted[where] == nil {
			s.substituted[where] = substitutions{}
		}
		maps.Copy(s.substituted[where], substitutedIn(where.subject, documentAt(file, where.at.Line)))
	}
	return s.substituted[where]
}

// documentAt returns the YAML document that has a line.
func documentAt(file string, line int) string {
	for document := range strings.SplitSeq(file, "\n---") {
		line -= strings.Count(document, "\n")
		if line <= 1 {
			return document
		}
		line--
	}
	return ""
}

// substitutedIn finds the parts of a subject that a source does not spell out, but has an expression for.
func substitutedIn(subject, source string) substitutions {
	found := substitutions{}
	for key, part := range partsOf(subject) {
		if indexWord(source, part) >= 0 {
			continue
		}
		for _, match := range expression.FindAllStringSubmatch(source, -1) {
			// A prefix or a suffix may have been added since.
			_, rest, starts := strings.Cut(part, match[2])
			end := strings.LastIndex(rest, match[4])
			if key.MatchString(match[1]) && starts && end >= minValue && !strings.Contains(rest[:end], "${") {
				found[rest[:end]] = match[3]
			}
		}
	}
	return found
}

// partsOf returns a subject's host, or its name and namespace, each under the keys that can set it.
func partsOf(subject string) map[*regexp.Regexp]string {
	prefix := subjectPrefix.FindString(subject)
	subject, _, _ = strings.Cut(subject[len(prefix):], "@") // an owner's id ends in its cluster
	parts := strings.Split(subject, "/")
	last := len(parts) - 1
	switch {
	case prefix == "route:":
		return map[*regexp.Regexp]string{hostKey: parts[0]}
	case last > 1 || last == 1 && prefix != "":
		return map[*regexp.Regexp]string{namespaceKey: parts[last-1], nameKey: parts[last]}
	}
	return map[*regexp.Regexp]string{nameKey: parts[last]}
}

// undo puts the expressions back in place of their values, the longest first.
func (s substitutions) undo(text string) string {
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	for _, value := range slices.SortedFunc(maps.Keys(s), longestFirst) {
		var done string
		for i := indexWord(text, value); i >= 0; i = indexWord(text, value) {
			done, text = done+text[:i]+s[value], text[i+len(value):]
		}
		text = done + text
	}
	return text
}

// indexWord is strings.Index, less the matches that have a letter or a digit next to them.
func indexWord(text, word string) int {
	joins := func(i int) bool {
		return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	for i := 0; i+len(word) <= len(text); i++ {
		if strings.HasPrefix(text[i:], word) && !joins(i-1) && !joins(i+len(word)) {
			return i
		}
	}
	return -1
}
