package helm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
)

type brokenChart struct {
	title string
	files files
	// curable is set if other values could make it render.
	curable    bool
	at, reason string
}

func broken() []brokenChart {
	const cm = "web/templates/cm.yaml"
	return []brokenChart{
		{"open if", files{cm: configMap("a", "{{ if .Values.x }}")}, false, cm + ":6", "unexpected EOF"},
		{"unknown function", files{cm: configMap("{{ shout 1 }}")}, false, cm + ":4", `"shout" not defined`},
		{"unknown definition", files{cm: configMap(`{{ include "web.name" . }}`)}, false, cm + ":4", `no template is named "web.name"`},
		{"required", files{cm: configMap(`{{ required "set host" .Values.host }}`)}, true, cm + ":4", "set host"},
		{"nil pointer", files{cm: configMap("{{ .Values.a.b }}")}, true, cm + ":4", "<.Values.a.b>: nil pointer"},
		{"notes refuse", files{"web/templates/NOTES.txt": "\n{{ fail \"pick a mode\" }}"}, true, "web/templates/NOTES.txt:2", "pick a mode"},
		{"endless include", files{cm: "{{ define \"a\" }}{{ include \"a\" . }}{{ end }}\n{{ include \"a\" . }}"}, false, cm + ":2", "recursion"},
		{"bad output", files{cm: "{{/* a\nb */ -}}\n" + configMap("a", "data:", "  a: {{ 1 }}", "   b: 2")}, true, cm + ":9", "not render to valid YAML"},
		{"bad fixed output", files{cm: configMap("a", "data:", "  a: 1", "   b: 2")}, false, cm + ":7", "not render to valid YAML"},
		{"bad values", files{"web/values.yaml": "a: 1\n---\nb: 1\n c: 2\n"}, false, "web/values.yaml:4", "values.yaml"},
		{"values in a list", files{"web/values.yaml": "- a\n"}, false, "web/values.yaml:1", "must be a map"},
		{"pasted values", files{"web/values.yaml": "# a\nb:\u00a0c\n"}, false, "web/values.yaml:2", "U+00A0"},
		{"bad Chart.yaml", files{"web/Chart.yaml": "name: web\nversion: 1\n bad: 1\n"}, false, "web/Chart.yaml:3", "Chart.yaml"},
		{"pasted Chart.yaml", files{"web/Chart.yaml": "apiVersion: v2\nname:\u00a0web\nversion: 1\n"}, false, "web/Chart.yaml:2", "U+00A0"},
		{"no version", files{"web/Chart.yaml": "apiVersion: v2\nname: web\n"}, false, "web/Chart.yaml:1", "version is required"},
		{"library", files{"web/Chart.yaml": chartYAML("web", "type: library")}, false, "web/Chart.yaml:4", "library chart"},
		{"bad ignore rule", files{"web/.helmignore": "a\n**/b\n"}, false, "web/.helmignore:2", "double-star"},
		{"bad archive", files{"web/charts/db.tgz": "text"}, false, "web/charts/db.tgz:1", "not a gzipped"},
		{"no chart in charts", files{"web/charts/db/values.yaml": ""}, false, "web/Chart.yaml:1", "no web/charts/db/Chart.yaml"},
		{"aliased subchart", files{
			"web/Chart.yaml":                  chartYAML("web", "dependencies: [{name: db, version: 1.0.0, alias: store}]"),
			"web/charts/x/Chart.yaml":         chartYAML("db"),
			"web/charts/x/templates/a b.yaml": "\n{{ end }}",
		}, false, "web/charts/x/templates/a b.yaml:2", "web/charts/x/templates/a b.yaml:2"},
	}
}

func TestFailuresAreLocatedAndJudged(t *testing.T) {
	for _, c := range broken() {
		t.Run(c.title, func(t *testing.T) {
			expectNote(t, render(t, web(c.files), Job{}), model.RenderError, c.at, c.reason)
			guessed := model.RenderError
			if c.curable {
				guessed = model.Unrendered
			}
			expectNote(t, render(t, web(c.files), Job{Guessed: true}), guessed, c.at, c.reason)
		})
	}
}

func TestFailureInADefinitionNamesBothFiles(t *testing.T) {
	output := render(t, web(files{
		"web/templates/_h.tpl":  "{{ define \"host\" }}\n{{ required \"set host\" .Values.host }}{{ end }}",
		"web/templates/cm.yaml": configMap(`{{ include "host" . }}`),
	}), Job{})
	if got := fmt.Sprint(output.Notes[0].At); got != "[web/templates/cm.yaml:4 web/templates/_h.tpl:2]" {
		t.Error(got)
	}
}

func TestTemplateThatNeedsAClusterIsNotBroken(t *testing.T) {
	for _, text := range []string{
		"{{ $s := lookup \"v1\" \"Secret\" \"a\" \"b\" }}\n{{ $s.data.password }}",
		"{{ if not (.Capabilities.APIVersions.Has \"example.com/v1\") }}\n{{ fail \"install the operator\" }}{{ end }}",
	} {
		expectNote(t, render(t, web(files{"web/templates/a.yaml": text}), Job{}), model.Unrendered, "web/templates/a.yaml:2", "")
	}
}

func TestErrorsQuoteNoSecret(t *testing.T) {
	const secret = "hunter2"
	values := Values{Text: "password: " + secret + "\ntemplate: '" + secret + " {{ end }}'\nlate: '{{ fail .Values.password }}'\n"}
	jobs := []Values{
		{Text: "a: *" + secret}, {Text: "a: !!int " + secret}, {Text: secret}, {Text: "? [" + secret + "]\n: 1"}, {Text: "? {a: " + secret + "}\n: 1"},
		{Set: secret}, {SetString: "a[x]=" + secret}, {Map: map[string]any{"db": secret}},
	}
	check := func(template string, values Values) {
		tree := web(files{"web/templates/a.yaml": template, "web/charts/db/Chart.yaml": chartYAML("db")})
		notes := render(t, tree, Job{Values: []Values{values}}).Notes
		if len(notes) != 1 || strings.Contains(fmt.Sprint(notes), secret) {
			t.Errorf("%s %v: %+v", template, values, notes)
		}
	}
	for _, given := range jobs {
		check("", given)
	}
	for _, template := range []string{
		`{{ fail (printf "bad password %s" .Values.password) }}`, `{{ tpl .Values.template . }}`, `{{ tpl .Values.late . }}`,
		`{{ range .Values.password }}{{ end }}`, `{{ mustToDate "2006" .Values.password }}`, `{{ mustFromJson "` + secret + `" }}`,
		`{{ include .Values.password . }}`, `a: *{{ .Values.password }}`, `a: !!int {{ .Values.password }}`, `{{ "` + secret + `" "x" | }}`,
		`{{ if "` + secret + `" }}{{ end "` + secret + `" }}`,
	} {
		check(template, values)
	}
}

func TestLimits(t *testing.T) {
	small := limits.Default()
	small.ArchiveSize.Max, small.Objects.Max, small.FileSize.Max = 1, 3, 1
	part := func(name string) string {
		return pack(t, files{"a/Chart.yaml": chartYAML(name), "a/blob": strings.Repeat("0", 600<<10)})
	}
	for want, tree := range map[string]files{
		"DIBS_MAX_ARCHIVE_MB": {"web/charts/a.tgz": part("a"), "web/charts/b.tgz": part("b")},
		"DIBS_MAX_OBJECTS":    {"web/templates/a.yaml": "{{ range until 4 }}\n---\n" + configMap("a{{ . }}") + "{{ end }}"},
		"DIBS_MAX_FILE_MB":    {"web/templates/a.yaml": strings.Repeat("#", 2<<20)},
		"DIBS_MAX_NESTING":    {"web/templates/a.yaml": configMap("a", `data: {{ repeat 300 "[" }}{{ repeat 300 "]" }}`)},
		"DIBS_MAX_DEPTH":      {"web/Chart.yaml": chartYAML("web", "dependencies: [{name: web, version: 1.0.0, repository: 'file://.'}]")},
	} {
		notes := render(t, web(tree), Job{Guessed: true}, vfs.Options{Limits: small}).Notes
		if len(notes) != 1 || notes[0].Kind != model.RenderError || !strings.Contains(notes[0].Reason, want) {
			t.Errorf("%s: %+v", want, notes)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add(configMap(`{{ include "a" . }}-x # y`)+`{{ define "a" }}{{ $n := .Values.a }}{{ $n }}{{ end }}`, "a: b\n")
	f.Add("{{ if .Values.a }}\nkind: A\nmetadata: {name: {{ .Values.a }}}\napiVersion: v1\n{{ end }}---x", "a: true\n---\n")
	f.Fuzz(func(t *testing.T, template, values string) {
		if strings.Contains(template, "until") || strings.Contains(template, "range") || strings.Contains(template, "tpl") {
			t.Skip("only the worker bounds these")
		}
		for _, doc := range render(t, web(files{"web/templates/a.yaml": template, "web/values.yaml": values}), Job{}).Docs {
			if doc.At.Path != "web/templates/a.yaml" || doc.At.Line < 1 || doc.At.Line > 1+strings.Count(template, "\n")+strings.Count(template, "\r") {
				t.Errorf("at %s", doc.At)
			}
		}
	})
}

func FuzzArchive(f *testing.F) {
	f.Add(pack(f, files{"a/Chart.yaml": chartYAML("a"), "a/templates/cm.yaml": configMap("a")}))
	f.Add(pack(f, files{"a/../../Chart.yaml": ""}))
	f.Fuzz(func(t *testing.T, archive string) {
		for _, note := range render(t, web(files{"web/charts/a.tgz": archive}), Job{}).Notes {
			if note.Reason == "" {
				t.Error("a note has no reason")
			}
		}
	})
}
