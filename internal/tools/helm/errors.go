package helm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/redact"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/words"
)

// maxCause bounds the characters that a message quotes of an error.
const maxCause = 400

// fault is an error with its place and what could cure it.
type fault struct {
	error
	at []model.Location
	// syntax is set if no values and no dependency could cure it.
	syntax bool
	// values is set if other values could, and cluster if a cluster's answers could.
	values, cluster bool
	// unparsed is the template that does not parse, if that is the cause.
	unparsed *template
}

func (f *fault) Unwrap() error { return f.error }

// note decides whether an error is the chart's fault.
func (r *release) note(err error) model.Note {
	failed, isFault := errors.AsType[*fault](err)
	if !isFault {
		return tool.Failure(err)
	}
	note := tool.Failure(err, failed.at...)
	switch {
	case failed.syntax || note.Kind == model.Unrendered || isPastLimit(err):
	case len(r.loader.gaps) > 0:
		note.Kind, note.Remedy = model.Unrendered, r.loader.gaps[0].Remedy
	case failed.cluster:
		note.Kind, note.Remedy = model.Unrendered, "The template queries the cluster, which dibs never does; make it render without one"
	case failed.values && r.job.Lacks != nil:
		note.Kind, note.Remedy = model.Unrendered, r.job.Lacks.Remedy
		note.Reason = r.job.Lacks.Reason + ", and without them the chart fails: " + note.Reason
	case failed.values && r.job.Guessed:
		note.Kind, note.Remedy = model.Unrendered, "Name the chart and its values under deploys in .dibs.yaml"
	}
	return note
}

// brokenAt returns a fault that no values and no dependency could cure.
func brokenAt(at model.Location, format string, args ...any) *fault {
	return &fault{error: fmt.Errorf(format, args...), at: manifest.Places(at), syntax: true}
}

// refusal stands in for Helm's fail and required, whose errors lose the trace of includes.
type refusal struct{ message *string }

func (r *refusal) fail(message string) (string, error) {
	r.message = &message
	return "", errors.New("refused")
}

func (r *refusal) required(message string, value any) (any, error) {
	if value == nil || value == "" {
		return r.fail(message)
	}
	return value, nil
}

var (
	framePattern       = lazy.Regexp(`(?m)(?:^(?:parse error at \(|template: )?|: template: )([^\s"(][^\n"]*?):(\d+)(?::\d+|\))`)
	actionPattern      = lazy.Regexp(`(?s)executing "[^"]*" at <(.*?)>:\s`)
	noTemplatePattern  = lazy.Regexp(`no template ("[^"\n]*")|template ("[^"\n]*") not defined`)
	quotedPattern      = lazy.Regexp("\"(?:[^\"\\\\]|\\\\.)*\"?|`[^`]*`?|'[^']*'")
	stringTokenPattern = lazy.Regexp("\"[\\\\`].*\"(?:\\.\\.\\.)?")
	yamlLinePattern    = lazy.Regexp(` yaml: (?:line (\d+): )?(.*)`)
)

// templateFault explains an error of Helm's engine, which comes only as text.
func (r *release) templateFault(err error, refused *string, values map[string]any) error {
	text := err.Error()
	failed := &fault{values: true}
	var where string
	var outermost *template
	for _, frame := range framePattern().FindAllStringSubmatch(text, -1) {
		t := r.templates[frame[1]]
		if t == nil {
			continue
		}
		line, _ := strconv.Atoi(frame[2])
		where, outermost = cmp.Or(where, fmt.Sprintf("%s:%d", t.name(), line)), cmp.Or(outermost, t)
		if len(failed.at) < maxAlso {
			failed.at = manifest.Places(append(failed.at, t.at(line))...)
		}
		failed.cluster = failed.cluster || asksCluster(t.file.Data, line)
	}
	var cause string
	switch undefined := noTemplatePattern().FindStringSubmatch(text); {
	case strings.HasPrefix(text, "parse error "):
		_, cause, _ = strings.Cut(text, "): ")
		// A token in doubled quotes is a string of the template's.
		cause, failed.syntax = stringTokenPattern().ReplaceAllString(cause, "a string"), true
		failed.unparsed = outermost
	case strings.Contains(text, "rendering template has a nested reference name"):
		// Missing values can make a template fail, but cannot cause endless recursion.
		cause, failed.syntax = "stopped by a recursion of include or tpl that does not end", true
	case refused != nil:
		cause = *refused
		if !r.spells(cause) {
			cause = hideValues(cause, values)
		}
	case undefined != nil:
		name := cmp.Or(undefined[1], undefined[2])
		// If the chart spells the name out, no values can fix the error.
		failed.values, failed.cluster = !r.spells(name), false
		cause = "no template is named " + name
		if failed.values {
			cause = hideValues(cause, values)
		}
	default:
		cause = hideValues(lastCause(text), values)
	}
	failed.error = fmt.Errorf("%s: %s", cmp.Or(where, "the chart"), words.OneLine(cause, maxCause))
	return failed
}

// name tells the file apart from its namesakes in other charts of the release.
func (t *template) name() string {
	if t.source.folder.editable() {
		return t.at(1).Path
	}
	return t.source.chart.Name() + "/" + t.file.Name
}

// lastCause returns the innermost action of a trace with what went wrong there, less any quoted text.
func lastCause(trace string) string {
	if all := actionPattern().FindAllStringSubmatchIndex(trace, -1); all != nil {
		last := all[len(all)-1]
		trace = "at <" + trace[last[2]:last[3]] + ">: " + strings.TrimSpace(trace[last[1]:])
	}
	first, _, _ := strings.Cut(trace, "\n")
	return quotedPattern().ReplaceAllString(first, `"…"`)
}

// asksCluster reports whether the lines that lead up to a failure look something up in the cluster.
func asksCluster(template []byte, line int) bool {
	const reach = 8
	lines := bytes.Split(template, []byte("\n"))
	line = min(line, len(lines))
	near := bytes.Join(lines[max(line-reach, 0):line], nil)
	return bytes.Contains(near, []byte("lookup ")) || bytes.Contains(near, []byte(".Capabilities.APIVersions"))
}

// spells reports whether some template holds the text as it is, so that it comes from no value.
func (r *release) spells(text string) bool {
	quoted := strconv.Quote(text)
	for _, t := range r.templates {
		if bytes.Contains(t.file.Data, []byte(text)) || bytes.Contains(t.file.Data, []byte(quoted)) {
			return true
		}
	}
	return false
}

// hideValues takes the chart's values out of a message, as any of them may be a secret.
func hideValues(message string, values map[string]any) string {
	var lines []string
	walkValues(values, nil, func(_ []string, value any) {
		for line := range strings.Lines(scalar(value)) {
			lines = append(lines, strings.TrimSpace(line))
		}
	})
	return redact.Without(message, lines)
}

// valuesFault explains values that do not fit the chart's dependencies. Helm's text goes on to quote them.
func (r *release) valuesFault(err error) error {
	cause, _, _ := strings.Cut(err.Error(), ": ")
	at := manifest.Places(r.root.folder.at(chartFile, 1))
	return &fault{error: fmt.Errorf("the values do not fit the chart's dependencies: %s", cause), at: at}
}

// yamlFault explains a file that Helm cannot load.
func yamlFault(name string, err error, at func(int) model.Location) error {
	line, cause := 1, err.Error()
	if match := yamlLinePattern().FindStringSubmatch(cause); match != nil {
		line, _ = strconv.Atoi(cmp.Or(match[1], "1"))
		// What follows a colon or stands in quotes is the file's content.
		cause, _, _ = strings.Cut(quotedPattern().ReplaceAllStringFunc(match[2], hideWord), ": ")
	}
	return brokenAt(at(line), "%s: %s", name, words.OneLine(cause, maxCause))
}

// hideWord keeps quoted punctuation, which YAML errors name, and hides all else.
func hideWord(quoted string) string {
	if len(quoted) <= len("':'") {
		return quoted
	}
	return `"…"`
}

// syntaxFault returns nil for valid YAML. Helm counts lines within a document, and names no remedy.
func syntaxFault(name string, text []byte, at func(int) model.Location) error {
	if _, err := manifest.Text(text); err != nil {
		return brokenAt(at(1), "%s: %w", name, err)
	}
	if _, failure := manifest.Documents(text); failure != nil {
		return brokenAt(at(failure.Line), "%s: %s", name, failure.Cause)
	}
	return nil
}

// outputFault explains output that is not YAML. It points at the template's line that is most like the faulty one.
func outputFault(t *template, output string, err *manifest.SyntaxError) error {
	line := sourceLine(string(t.file.Data), output, err.Line)
	return &fault{
		error:  fmt.Errorf("%s does not render to valid YAML: %s", t.name(), err.Cause),
		at:     manifest.Places(t.at(line)),
		values: t.hasActions(),
		syntax: err.Limit,
	}
}

func isPastLimit(err error) bool {
	_, is := errors.AsType[*limits.Error](err)
	return is
}
