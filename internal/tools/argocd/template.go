package argocd

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/gosimple/slug"
	"sigs.k8s.io/yaml"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
)

// templater fills in the templates of one ApplicationSet.
type templater struct {
	goTemplate bool
	// lenient is set for an outline: a template that fails stays as it is written, and live generators get a stand-in.
	lenient bool
	// base holds the functions and options of every Go template.
	base   *template.Template
	parsed map[string]*template.Template
}

func newTemplater(spec map[string]any) (*templater, error) {
	if !manifest.True(spec, "goTemplate") {
		return &templater{}, nil
	}
	options := manifest.Scalars(spec, "goTemplateOptions")
	for _, option := range options {
		if !slices.Contains([]string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}, option) {
			return nil, fmt.Errorf("goTemplateOptions has the unknown option %q", option)
		}
	}
	base := template.New("").Funcs(functions()).Option(options...)
	return &templater{goTemplate: true, base: base, parsed: map[string]*template.Template{}}, nil
}

// fields fills in every key and string of a map. Without parameters it changes nothing.
func (t *templater) fields(fields map[string]any, set params) (map[string]any, error) {
	if set == nil {
		return fields, nil
	}
	filled := make(map[string]any, len(fields))
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		name, err := t.text(key, set)
		if err != nil {
			return nil, err
		}
		filled[name], err = t.value(fields[key], set)
		if err != nil {
			return nil, err
		}
	}
	return filled, nil
}

func (t *templater) value(value any, set params) (_ any, err error) {
	switch value := value.(type) {
	case string:
		return t.text(value, set)
	case map[string]any:
		return t.fields(value, set)
	case []any:
		filled := make([]any, len(value))
		for i, item := range value {
			filled[i], err = t.value(item, set)
			if err != nil {
				return nil, err
			}
		}
		return filled, nil
	}
	return value, nil
}

func (t *templater) text(text string, set params) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	if !t.goTemplate {
		return replaceTags(text, set), nil
	}
	if t.parsed[text] == nil {
		parsed, err := t.base.New("template").Parse(text)
		if err != nil {
			return "", err
		}
		t.parsed[text] = parsed
	}
	var filled strings.Builder
	err := t.parsed[text].Execute(&filled, set)
	if err != nil && t.lenient {
		return text, nil
	}
	return filled.String(), err
}

var flatTag = lazy.Regexp(`(?s)\{\{.*?\}\}`)

// replaceTags fills in each {{name}} that is a parameter, and leaves the others.
func replaceTags(text string, set params) string {
	return flatTag().ReplaceAllStringFunc(text, func(tag string) string {
		if value, known := set[strings.TrimSpace(tag[2:len(tag)-2])].(string); known {
			return value
		}
		return tag
	})
}

func functions() template.FuncMap {
	funcs := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(funcs, name)
	}
	// What differs from run to run is not known.
	for _, name := range []string{
		"now", "ago", "date", "dateInZone", "dateModify", "date_in_zone", "date_modify", "htmlDate", "htmlDateInZone", "unixEpoch",
		"randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randBytes", "randInt", "shuffle", "uuidv4",
	} {
		funcs[name] = func(...any) string { return "${" + name + "}" }
	}
	funcs["keys"] = func(dicts ...map[string]any) (keys []string) {
		for _, dict := range dicts {
			keys = append(keys, slices.Sorted(maps.Keys(dict))...)
		}
		return keys
	}
	funcs["normalize"], funcs["slugify"] = normalize, slugify
	funcs["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	funcs["fromYaml"], funcs["fromYamlArray"] = fromYAML[map[string]any], fromYAML[[]any]
	return funcs
}

func fromYAML[T any](text string) (value T, _ error) {
	if yaml.Unmarshal([]byte(text), &value) != nil { // the parser's message may quote a value
		return value, fmt.Errorf("the text is not YAML of type %T", value)
	}
	return value, nil
}

var notInName = lazy.Regexp(`[^a-z0-9.]`)

// normalize makes a DNS subdomain name of any text.
func normalize(name string) string {
	const longest = 253
	name = notInName().ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(name[:min(len(name), longest)], "-.")
}

// slugify takes an optional length, an optional switch for cutting between words, and the text.
func slugify(args ...any) string {
	text := ""
	// The library takes options only through these variables. A worker runs one job at a time.
	slug.MaxLength, slug.EnableSmartTruncate = 50, true
	for _, arg := range args {
		switch arg := arg.(type) {
		case int:
			slug.MaxLength = arg
		case bool:
			slug.EnableSmartTruncate = arg
		case string:
			text = arg
		}
	}
	return slug.Make(normalize(text))
}
