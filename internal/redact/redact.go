// Package redact hides what may be secret in source text. It works on lines, as the text need not parse.
//
// A value is shown only where there is a reason to think it harmless: in a manifest that has nothing to do with
// Secrets, or as an object's identity. Elsewhere the key stays and the value goes.
package redact

import (
	"cmp"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/login"
)

// Hidden stands in for a value.
const Hidden = "<hidden>"

// maxJudged bounds the text that is judged of one document. The patterns take about a second for a mebibyte, and no worker's
// deadline holds here.
const maxJudged = 128 << 10

const secretWords = `secret|passw|passphrase|pwd|token|credential|private|` +
	`(api|access|license|signing|encryption|ssh|tls)[-_.]?key|\bauth\b|\bdsn\b`

var (
	separator = lazy.Regexp(`^---(\s|$)`)
	// keyed splits a line into indentation with dashes, key, colon and value.
	keyed      = lazy.Regexp(`^([ \t]*(?:-[ \t]+)*)("[\w./-]+"|'[\w./-]+'|[\w./-]+)(\+?[ \t]*:+(?:[ \t]+|$))(.*)$`)
	tightKeyed = lazy.Regexp(`^([ \t]*)("[\w./-]+")(:)(.*)$`)
	margin     = lazy.Regexp(`^[ \t]*(?:-[ \t]+)*`)
	assignment = lazy.Regexp(`^([ \t]*(?:-[ \t]+)?["']?(?:export )?[A-Za-z_][\w.-]*[ \t]*=)[^=]`)
	structure  = lazy.Regexp(`^([\s{}\[\](),;]*|[|>][-+0-9]*|---|\.\.\.)$`)
	comment    = lazy.Regexp(`[ \t]+(#|//|/\*).*$`)

	manifestKey = lazy.Regexp(`^[\s{-]*["']?(apiVersion|kind)["']?\s*:`)
	secretKind  = lazy.Regexp(`(?i)\bkind["']?\s*:?\s*([&!]\S+\s+)*["']?(\w*secret(list)?\b|\{\{|\$|\*|#|[|>]|$)`)
	secretData  = lazy.Regexp(`(?i)stringData|["' ]/data\b|PRIVATE KEY`)
	secretWord  = lazy.Regexp(`(?i)` + secretWords)
	reference   = lazy.Regexp(`(From|Refs?)$`)
	// payload matches the keys under which a secret may sit in any manifest.
	payload = lazy.Regexp(`(?i)^(\w*data|literals|envs?|args|command|value|values(Inline|Object)?|` +
		`substitute|vars|set|parameters|params|default|headers|sops)$|` + secretWords)
	inlinePayload = lazy.Regexp(`(?i)\b((string|binary)?data|literals|substitute|vars|set|args)["']?\+?\s*:|` +
		`\bvalue\w*["']?:\s*[^\s\[]|(` + secretWords + `)\w*["']?\s*[:= ]`)
	dataKey = lazy.Regexp(`\b(data|stringData|binaryData)["']?\+?\s*:`)

	identityValue = lazy.Regexp(`^(["']?([\w./:@-]|\$\{?[\w:=-]+\}?|\$\([^)]*\)|\{\{[^}]*\}\})+["']?|` +
		`\{(\s*["']?name(space)?["']?:\s*["']?[\w.:-]+["']?\s*,?)+\s*\}),?\s*$`)
)

// File is a text whose lines are judged when they are first asked for. It is not safe for concurrent use.
type File struct {
	lines []string
	// documents is empty for a file of no known format, which may be a generator's input.
	documents []document
	// isOpen reports whether a document's values are harmless by default.
	isOpen func(lines []string) bool
}

// document is a part of a file that is judged by itself, from its first line on.
type document struct {
	// start and end are indexes in the file's lines.
	start, end int
	open       bool
	// shown holds the lines that were judged so far, size their bytes, and above their structure.
	shown []string
	size  int
	above outline
	// whole holds the indexes of the identities whose comments are harmless too, although shown leaves them out.
	whole []int
}

// NewFile prepares the lines of the file called name.
func NewFile(name string, lines []string) *File {
	file := &File{lines: lines}
	base := strings.ToLower(path.Base(name))
	switch ext := path.Ext(base); {
	case ext == ".jsonnet", ext == ".libsonnet", ext == ".tpl":
		// A value can travel from anywhere in a program to a Secret.
		file.documents = []document{{end: len(lines)}}
		file.isOpen = func(program []string) bool {
			return !secretWord().MatchString(name) &&
				!slices.ContainsFunc(program, secretWord().MatchString) && !slices.ContainsFunc(program, secretData().MatchString)
		}
	case ext == ".yaml", ext == ".yml", ext == ".json", base == "kustomization":
		// Only a manifest or a file of known settings can be open.
		settings := []string{"kustomization", ".dibs", "dibs", "chartfile", "jsonnetfile", "jsonnetfile.lock"}
		isSettings := slices.Contains(settings, strings.TrimSuffix(base, ext))
		file.documents = documentsOf(lines)
		file.isOpen = func(doc []string) bool {
			return (isSettings || slices.ContainsFunc(doc, manifestKey().MatchString)) && !holdsSecret(doc)
		}
	}
	return file
}

func documentsOf(lines []string) []document {
	var documents []document
	for i, line := range lines {
		if i == 0 || strings.HasPrefix(line, "---") && separator().MatchString(line) {
			documents = append(documents, document{start: i})
		}
		documents[len(documents)-1].end = i + 1
	}
	return documents
}

// Lines returns the lines numbered from to to, counting from 1, with whatever may be secret hidden.
func (f *File) Lines(from, to int) []string {
	var shown []string
	for i := max(from, 1) - 1; i < min(to, len(f.lines)); i++ {
		shown = append(shown, f.line(i))
	}
	return shown
}

// Told returns a line without its comment, if its whole value is one of some values that the reader is shown anyway. It
// refuses passwords and a Secret's data, since the fact that one equals a name is itself a secret.
func (f *File) Told(number int, values []string) (line string, isTold bool) {
	if len(f.documents) == 0 || len(f.lines[number-1]) > maxJudged {
		return "", false
	}
	doc, field := f.documentOf(number-1), split(f.lines[number-1])
	value := strings.Trim(field.bare(), `"',`)
	mayBeSecret := secretWord().MatchString(field.key) && !strings.HasSuffix(strings.ToLower(field.key), "name")
	if value == "" || !slices.Contains(values, value) || mayBeSecret || holdsSecret(f.lines[doc.start:doc.end]) {
		return "", false
	}
	return field.prefix + field.bare(), true
}

func (f *File) documentOf(i int) *document {
	return &f.documents[sort.Search(len(f.documents), func(n int) bool { return f.documents[n].end > i })]
}

// IsHarmless reports whether all of a line, counted from 1, may be shown.
func (f *File) IsHarmless(number int) bool {
	i := number - 1
	if f.line(i) == f.lines[i] {
		return true
	}
	return len(f.documents) > 0 && slices.Contains(f.documentOf(i).whole, i-f.documentOf(i).start)
}

func (f *File) line(i int) string {
	if len(f.documents) == 0 {
		return hideLine(f.lines[i])
	}
	doc := f.documentOf(i)
	lines := f.lines[doc.start:doc.end]
	if doc.shown == nil {
		doc.open = len(strings.Join(lines, "\n")) < maxJudged && f.isOpen(lines)
	}
	for len(doc.shown) <= i-doc.start {
		doc.shown = append(doc.shown, doc.judge(lines[len(doc.shown)]))
	}
	return doc.shown[i-doc.start]
}

func hideLine(line string) string {
	if len(line) > maxJudged {
		return Hidden
	}
	if structure().MatchString(line) {
		return line
	}
	if match := assignment().FindStringSubmatch(line); match != nil {
		return match[1] + Hidden
	}
	return margin().FindString(line) + Hidden
}

// holdsSecret reports whether a document is, holds or patches a Secret, or may. Referring to one does not count.
func holdsSecret(doc []string) bool {
	var above outline
	outlined := 0
	for i, line := range doc {
		// The patterns and the outline are slow, and few lines need them.
		lower := strings.ToLower(line)
		if (strings.Contains(lower, "data") || strings.Contains(lower, "private")) && secretData().MatchString(line) {
			return true
		}
		if !strings.Contains(lower, "kind") || !secretKind().MatchString(line) {
			continue
		}
		var parents []field
		for ; outlined <= i; outlined++ {
			parents, _ = above.add(doc[outlined])
		}
		if !reference().MatchString(innermost(parents).key) {
			return true
		}
	}
	return false
}

// judge returns what may be shown of the document's next line.
func (d *document) judge(line string) string {
	d.size += len(line) + 1
	if d.size > maxJudged {
		return Hidden
	}
	parents, f := d.above.add(line)
	harmless := d.open && !slices.ContainsFunc(parents, field.isPayload)
	switch {
	case structure().MatchString(line):
		return line
	case !harmless && slices.ContainsFunc(parents, field.isText):
		return line[:len(line)-len(strings.TrimLeft(line, " \t"))] + Hidden
	case f.isIdentity(parents, d.open):
		if harmless && f.looksHarmless() && login.HideAll(line, Hidden) == line {
			d.whole = append(d.whole, len(d.shown))
		}
		return f.prefix + login.HideAll(f.bare(), Hidden)
	case harmless && f.looksHarmless(), isResource(parents, f):
		return login.HideAll(line, Hidden)
	case f.key == "":
		return hideLine(line)
	case structure().MatchString(f.bare()):
		return strings.TrimRight(f.prefix+f.bare(), " \t")
	}
	return f.prefix + Hidden
}

func (f field) looksHarmless() bool {
	return !f.payload && !inlinePayload().MatchString(f.value) &&
		(f.key != "" || !strings.Contains(f.prefix, "-") || !assignment().MatchString(f.value))
}

// isResource reports whether a line is a path in a kustomization's list of inputs.
func isResource(parents []field, f field) bool {
	return len(parents) == 1 && f.key == "" && identityValue().MatchString(f.value) &&
		slices.Contains([]string{"resources", "bases", "components"}, parents[0].key)
}

// Without takes values out of a message, the longest first, so that no part of one is left.
// Very short ones stay, or common letters would be hidden in every message.
func Without(message string, values []string) string {
	const shortest = 4
	values = slices.DeleteFunc(slices.Clone(values), func(v string) bool { return len(v) < shortest || !strings.Contains(message, v) })
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for _, value := range values {
		message = strings.ReplaceAll(message, value, "…")
	}
	return message
}
