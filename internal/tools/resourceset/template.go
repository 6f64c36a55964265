package resourceset

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/gosimple/slug"
	"sigs.k8s.io/yaml"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

// setTemplate is one item of a set's resources as YAML, or its resourcesTemplate.
type setTemplate struct {
	Text string         `json:"text"`
	Step int            `json:"step,omitempty"`
	At   model.Location `json:"at"`
	// IsResource is set for an item of resources, which must be an object.
	IsResource bool `json:"isResource,omitempty"`
	// IsBlock is set if the lines of Text follow At in the file. Otherwise At stands for them all.
	IsBlock bool `json:"isBlock,omitempty"`
}

// at returns the place of a line of the text, counting from 1.
func (t setTemplate) at(line int) model.Location {
	at := t.At
	if t.IsBlock {
		at.Line += line
	}
	return at
}

// program is a template that is ready to run.
type program struct {
	source setTemplate
	lines  []string
	parsed *template.Template
	limits limits.Limits
	// values and watch are those of the run in hand.
	values map[string]any
	watch  watch
}

func compile(source setTemplate, funcs template.FuncMap, l limits.Limits) (*program, error) {
	p := &program{source: source, lines: strings.Split(source.Text, "\n"), limits: l}
	p.parsed = template.New("set").Delims("<<", ">>").Option("missingkey=error").Funcs(funcs).Funcs(p.watch.funcs())
	p.parsed.Funcs(template.FuncMap{"inputs": func() map[string]any { return p.values }})
	if _, err := p.parsed.Parse(withLineMarks(p.lines)); err != nil {
		return nil, p.fault(err)
	}
	for _, defined := range p.parsed.Templates() {
		addWatch(defined.Root)
	}
	return p, nil
}

// functions returns sprig's, of which the operator has most, and the operator's own.
func functions() template.FuncMap {
	funcs, repeatable := sprig.TxtFuncMap(), sprig.HermeticTxtFuncMap()
	for name := range funcs {
		if repeatable[name] == nil || slices.Contains([]string{"ago", "randInt", "shuffle"}, name) {
			funcs[name] = func(...any) string { return unknown(name) }
		}
	}
	funcs["keys"] = func(dicts ...map[string]any) (keys []string) {
		for _, dict := range dicts {
			keys = append(keys, slices.Sorted(maps.Keys(dict))...)
		}
		return keys
	}
	toYAML := func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	funcs["toYaml"], funcs["mustToYaml"], funcs["slugify"] = toYAML, toYAML, slugify
	return funcs
}

// slugify makes a label's value of any text.
func slugify(text string) string {
	// The library takes options only through these variables. A worker runs one job at a time.
	slug.MaxLength, slug.EnableSmartTruncate = 63, true
	return slug.Make(text)
}

// objects returns the objects that one input surely gives, and whether it may give more.
func (p *program) objects(given input) (docs []manifest.Doc, isPartial bool, err error) {
	docs, err = p.run(given, true)
	if err != nil || !p.watch.guessed {
		return docs, p.watch.skipped, err
	}
	skipped := p.watch.skipped
	others, err := p.run(given, false)
	if err != nil {
		return nil, false, err
	}
	var sure []manifest.Doc
	for i, other := range seq.Pair(docs, others, func(doc manifest.Doc) any { return manifest.ID(doc.Body) }) {
		if other != nil {
			docs[i].Body = manifest.Map(agreed(docs[i].Body, other.Body))
			sure = append(sure, docs[i])
		}
	}
	return sure, skipped || p.watch.skipped || len(sure) < max(len(docs), len(others)), nil
}

// run executes the template once. assume is the outcome of any condition on an unknown value.
func (p *program) run(given input, assume bool) (docs []manifest.Doc, err error) {
	// A template can change its values, so each run gets a deep copy.
	p.values = manifest.Map(manifest.Rewrite(given.Values, func(leaf any) any { return leaf }))
	p.watch = watch{assume: assume}
	var text strings.Builder
	if err := p.parsed.Execute(&text, nil); err != nil {
		return nil, p.fault(err)
	}
	parsed := manifest.Parse([]byte(text.String()), func(int) model.Location { return p.source.At }, p.limits)
	for _, doc := range parsed.Docs {
		doc.Body = manifest.Map(manifest.Rewrite(doc.Body, unprinted))
		docs = append(docs, p.located(doc, given))
	}
	switch {
	case parsed.Err == nil && p.source.IsResource && len(parsed.Others) > 0:
		return docs, tool.ErrorAt(p.source.At, "the resource lacks an apiVersion or a kind")
	case parsed.Err == nil:
		return docs, nil
	}
	p.watch.met = p.watch.met || tool.Unknown(text.String())
	if p.watch.guessed {
		docs = nil
	}
	return docs, tool.ErrorAt(p.source.At, "with its inputs put in, the template is not a valid YAML: %s", parsed.Err.Cause)
}

var (
	errorLine   = lazy.Regexp(`^template: set:(\d+)(?::\d+)?: `)
	missingKey  = lazy.Regexp(`map has no entry for key "(\w+)"$`)
	failedCall  = lazy.Regexp(`error calling (\w+):`)
	unknownFunc = lazy.Regexp(`function "\w+" not defined`)
)

// fault puts an error of the template engine in words that quote no value.
func (p *program) fault(err error) error {
	message, line := err.Error(), 0
	if match := errorLine().FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
	}
	at := p.source.at(line)
	if match := failedCall().FindStringSubmatch(message); match != nil {
		return tool.ErrorAt(at, "the template fails in the function %s", match[1])
	}
	if match := missingKey().FindStringSubmatch(message); match != nil {
		return tool.ErrorAt(at, "the template reads %q, which an input lacks; for an optional one, use get and default", match[1])
	}
	if _, wasRunning := errors.AsType[template.ExecError](err); wasRunning {
		return tool.ErrorAt(at, "the template uses a value in a way that does not fit its type")
	}
	if strings.Contains(message, "U+00A0") {
		return tool.ErrorAt(at, "the template does not parse: U+00A0 looks like a space, but is text; type the line again")
	}
	return tool.ErrorAt(at, "the template does not parse: %s", cmp.Or(unknownFunc().FindString(message), "check each << >> and its end"))
}
