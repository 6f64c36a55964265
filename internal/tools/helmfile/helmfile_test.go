package helmfile

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

const (
	web       = "- {name: web, namespace: shop, chart: ./chart}\n"
	twoStages = "environments:\n  dev: {values: [{zone: a}]}\n  prod: {values: [{zone: b}]}\n---\n"
)

// states maps a name to a repository whose state file is h.yaml or h.gotmpl, and to what describe makes of it.
type states map[string]struct {
	files files
	want  []string
}

func (all states) check(t *testing.T) {
	for name, test := range all {
		t.Run(name, func(t *testing.T) {
			repo, top := test.files.withChart(), "h.yaml"
			if repo[top] == "" {
				top = "h.gotmpl"
			}
			wantLines(t, repo.describe(t, repo.declare(t, top)), test.want...)
		})
	}
}

func TestLinesAndVersions(t *testing.T) {
	states{
		"lines after templating": {files{"h.gotmpl": `{{/* one
two */}}
values: [{}]
---
releases:
{{- if false }}
- name: never
{{- end }}
{{- range list "a" "b" }}
- chart: ./chart
  labels: {{ dict "x" "1" "y" "2" | toYaml | nindent 4 }}
  name: {{ . }}
{{- end }}
` + web}, []string{"a@ h.gotmpl:12 a-own", "b@ h.gotmpl:12 b-own", "shop/web@ h.gotmpl:14 web-own"}},
		"version 0 uses the values of its own part": {files{"h.yaml": `environments:
  default: {values: [{zone: a}]}
releases:
- name: web
  namespace: {{ .Values.zone }}
  chart: ./chart
  values: ["{{` + "`{{ .Release.Name }}`" + `}}.yaml"]`, "web.yaml": "a: x"}, []string{"a/web@ h.yaml:4 web-own web-x"}},
		"version 1 leaves a plain file's actions to the chart": {
			files{"h.yaml": "releases:\n- {name: web, chart: ./chart, values: [{text: '{{ .CommonLabels.alert }}'}]}"},
			[]string{"web@ h.yaml:2 web-own"},
		},
		"a mark and CRLF": {
			files{"h.gotmpl": "\uFEFF" + strings.ReplaceAll(twoStages+"releases:\n"+web, "\n", "\r\n")},
			[]string{"shop/web@dev h.gotmpl:6 web-own", "shop/web@prod h.gotmpl:6 web-own"},
		},
		"Helm stops at the end of the first map": {
			files{"h.yaml": "releases:\n- {name: web, chart: ./chart, values: [v.yaml]}", "v.yaml": " a: x\nb: y\n"},
			[]string{"web@ h.yaml:2 web-own web-x"},
		},
	}.check(t)
}

func TestEnvironments(t *testing.T) {
	states{
		"the implicit default wants values": {
			files{"h.gotmpl": twoStages + "releases:\n- {name: web, namespace: {{ .Values.zone }}, chart: ./chart}"},
			[]string{"a/web@dev h.gotmpl:6 web-own", "b/web@prod h.gotmpl:6 web-own"},
		},
		"what only the implicit default has": {
			files{"h.yaml": twoStages + "helmfiles: [sub.yaml]", "sub.yaml": "releases:\n" + web},
			[]string{"shop/web@default sub.yaml:2 web-own"},
		},
		"only a nested file has environments": {
			files{"h.yaml": "helmfiles: [sub.yaml]", "sub.yaml": twoStages + "releases:\n" + web},
			[]string{"shop/web@dev sub.yaml:6 web-own", "shop/web@prod sub.yaml:6 web-own"},
		},
		"any environment that has a file": {files{
			"h.gotmpl": "environments:\n  {{ .Environment.Name }}:\n" +
				"    values: [envs/common.yaml, 'envs/{{ .Environment.Name }}.yaml']\n---\nreleases:\n" + web,
			"envs/common.yaml": "", "envs/east.yaml": "",
		}, []string{"shop/web@east h.gotmpl:6 web-own"}},
	}.check(t)
}

func TestUnknownValues(t *testing.T) {
	release := func(fields string) string { return "releases:\n- {name: web, chart: ./chart, " + fields + " }\n" }
	withValues := func(text string) files {
		return files{"h.yaml": release("values: [v.gotmpl]"), "v.gotmpl": text}
	}
	states{
		"a namespace": {
			files{"h.gotmpl": release(`namespace: {{ env "NS" | default "guess" }}`)},
			[]string{"${NS}/web@ h.gotmpl:2 web-own", "notice h.gotmpl:2"},
		},
		"a comparison": {files{"h.gotmpl": release(`installed: {{ ne (requiredEnv "A") "x" }}`)}, []string{"notice h.gotmpl:2"}},
		"a branch": {
			files{"h.gotmpl": "releases:\n" + web + `{{ if eq (exec "id" (list)) "x" }}` + "\n- {name: db, chart: ./chart}\n{{ end }}"},
			[]string{"shop/web@ h.gotmpl:2 web-own", "notice h.gotmpl:4"},
		},
		"one release in both branches": {
			files{"h.gotmpl": "releases:\n{{ if env \"A\" }}\n" + web + "{{ else }}\n" + web + "{{ end }}"},
			[]string{"shop/web@ h.gotmpl:3 web-own"},
		},
		"a refusal that a variable ends": {
			files{"h.gotmpl": `{{ if not (env "A") }}{{ fail "set A" }}{{ end }}` + "\nreleases:\n" + web},
			[]string{"shop/web@ h.gotmpl:3 web-own"},
		},
		"a branch in the values": {
			withValues("a: x\n{{ if env \"A\" }}b: y{{ else }}c: z{{ end }}"), []string{"web@ h.yaml:2 web-own web-x", "notice h.yaml:2"},
		},
		"a field of a command's output": {
			withValues(`a: {{ (exec "cat" (list) | fromYaml).name }}`),
			[]string{"web@ h.yaml:2 web-own", "notice chart/templates/maps.yaml:6"},
		},
		"lines from a command": {
			withValues("a: x\n{{ exec \"cat\" (list) }}\nb: z\n"), []string{"web@ h.yaml:2 web-own web-x web-z", "notice v.gotmpl:2"},
		},
		"a reference": {
			files{"h.yaml": release("values: [{a: 'ref+vault://kv/app#name'}]")},
			[]string{"web@ h.yaml:2 web-own", "notice chart/templates/maps.yaml:6"},
		},
		"secrets": {files{
			"h.gotmpl": "environments: {default: {secrets: [s.yaml]}}\n---\n" + release("namespace: {{ .Values.db.zone }}"),
			"s.yaml":   "db: {zone: 'ENC[AES256_GCM,data:x]'}\nsops: {}",
		}, []string{"${secret_db_zone}/web@ h.gotmpl:4 web-own", "notice h.gotmpl:4"}},
		"secrets that are not in Git": {files{"h.yaml": release("secrets: [s.yaml]")}, []string{"web@ h.yaml:2", "notice h.yaml:2"}},
		"a post-renderer":             {files{"h.yaml": release("postRenderer: ./edit")}, []string{"web@ h.yaml:2", "notice h.yaml:2"}},
		"a file that is only templated": {
			files{"h.yaml": "helmDefaults: {args: [--include-crds]}\nreleases:\n" + web}, []string{"notice h.yaml:1"},
		},
	}.check(t)
}

func TestFaultsCostNoOtherRelease(t *testing.T) {
	const kept = "shop/web@ h.gotmpl:2 web-own"
	after := func(text string) files { return files{"h.gotmpl": "releases:\n" + web + text} }
	states{
		"broken YAML":          {after("- name: [db\n"), []string{kept, "error h.gotmpl:3"}},
		"a misspelt field":     {after("helmDefault: {}"), []string{kept, "error h.gotmpl:3"}},
		"a wrong type":         {after("bases: 3"), []string{kept, "error h.gotmpl:3"}},
		"a missing value":      {after("# {{ .Values.none.here }}"), []string{kept, "error h.gotmpl:3"}},
		"a missing base":       {after("bases: [none.yaml]"), []string{kept, "error h.gotmpl:3"}},
		"a missing template":   {after("- {name: db, inherit: [{template: none}]}"), []string{kept, "error h.gotmpl:3"}},
		"a file within itself": {after("helmfiles: [h.gotmpl]"), []string{kept, "error h.gotmpl:3"}},
		"a missing chart":      {after("- {name: db, chart: ./none}"), []string{kept, "db@ h.gotmpl:3", "error h.gotmpl:3"}},
		"missing values": {
			after("- name: db\n  chart: ./chart\n  values: [none.yaml]"), []string{kept, "db@ h.gotmpl:3", "error h.gotmpl:5"},
		},
		"an unknown function": {after("\n{{ nothing }}"), []string{"error h.gotmpl:4"}},
		"an endless include":  {after(`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`), []string{"error h.gotmpl:3"}},
	}.check(t)
}

func TestDefinitions(t *testing.T) {
	definitions := func(declared tool.Declared) []string {
		return seq.Map(declared.Deployments, func(d tool.Deployment) string { return d.Definition })
	}
	repo := files{"helmfile.yaml": "bases: [base.yaml]\n---\nreleases:\n" + web + web, "base.yaml": twoStages}.withChart()
	own := definitions(repo.declare(t, "helmfile.yaml"))
	if len(seq.Distinct(own)) != 4 {
		t.Fatalf("two entries in two environments have the definitions %q", own)
	}
	run := repo.run(t, Command{Dir: ".", Environment: "prod", Namespace: "other", Context: "live"})
	wantLines(t, definitions(run), own[2:]...)
	wantLines(t, run.Parts, "base.yaml")
	wantLines(t, definitions(repo.run(t, Command{Environment: "${STAGE}"})), own...)
}

func TestVariablesFillUnknownValues(t *testing.T) {
	repo := files{
		"helmfile.yaml.gotmpl": `releases: [{name: {{ env "A" }}, chart: ./chart, values: [v.gotmpl]}]`,
		"v.gotmpl":             `a: {{ requiredEnv "B" }}`,
	}.withChart()
	got := repo.run(t, Command{Env: map[string]string{"A": "web", "B": "x"}})
	wantLines(t, repo.describe(t, got), "web@ helmfile.yaml.gotmpl:1 web-own web-x")
}

func TestJobsHoldNoSecretsAndNoLines(t *testing.T) {
	repo := files{"h.gotmpl": `environments: {default: {secrets: [s.yaml], values: [{adminPassword: hunter2}]}}
---
repositories: [{name: own, url: "https://me:hunter2@charts.example.com"}]
releases:
- name: web
  chart: own/web
  secrets: [s.yaml]
  set: [{name: db.password, value: hunter2}]
  values: [v.gotmpl, {a: {{ .Values.word }}, b: {{ (readFile "secret.yaml" | fromYaml).stringData.word }} }]
`, "s.yaml": "word: hunter2", "v.gotmpl": "",
		"secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {word: hunter2}"}
	stored := func(value any) string {
		text, _ := json.Marshal(value)
		return string(text)
	}
	listed := stored(repo.output(t.Context(), listJob{Command: Command{File: "h.gotmpl", Environment: anyEnvironment}}).Data)
	if strings.Contains(listed, "hunter2") || !strings.Contains(listed, "charts.example.com") {
		t.Errorf("the listing is %s", listed)
	}
	before := stored(repo.declare(t, "h.gotmpl").Deployments[0].Job)
	repo["h.gotmpl"] = "# A comment\n" + repo["h.gotmpl"]
	if after := stored(repo.declare(t, "h.gotmpl").Deployments[0].Job); after != before {
		t.Errorf("a comment turns the job %s into %s", before, after)
	}
}

func TestRemoteCharts(t *testing.T) {
	const repositories = "repositories: [{name: web, url: 'https://example.com/c'}, {name: reg, url: example.com/c, oci: true}]\n"
	for fields, want := range map[string]vfs.Remote{
		"chart: web/db":                                      {Kind: vfs.Chart, URL: "https://example.com/c", Name: "db", Ref: "*"},
		"chart: reg/team/db, version: 1.10":                  {Kind: vfs.Chart, URL: "oci://example.com/c/team/db", Ref: "1.10"},
		"chart: 'oci://example.com:5000/db:2.0.0'":           {Kind: vfs.Chart, URL: "oci://example.com:5000/db", Ref: "2.0.0"},
		"chart: 'git::https://example.com/a/b.git@db?ref=x'": {Kind: vfs.Git, URL: "https://example.com/a/b.git", Ref: "x"},
	} {
		d := files{"h.yaml": repositories + "releases: [{name: a, " + fields + "}]"}.declare(t, "h.yaml").Deployments[0]
		if got := d.Job.(renderJob).Chart.Remote; got != want || d.Owner.Chart != "db" {
			t.Errorf("%s gives %+v and the chart %q", fields, got, d.Owner.Chart)
		}
	}
}

func TestWhichFilesAreHelmfiles(t *testing.T) {
	for text, want := range map[string]bool{
		"releases:\n" + web: true, "helmfiles: [a.yaml]": true, "{{ if true }}\nreleases:\n- chart: {{ .Values.c }}\n{{ end }}": true,
		"releases:\n- version: 1\n# chart: none": false, "project: shop\nreleases:\n" + web: false, "helmDefaults: {}": false,
	} {
		if got := isStateFile(tool.File{Name: "any.yaml", Text: []byte(text)}); got != want {
			t.Errorf("%q gives %v", text, got)
		}
	}
	if got := (files{"helmfile.yaml": "version: 3\ntasks: {}"}).declare(t, "helmfile.yaml"); len(got.Deployments) > 0 {
		t.Errorf("a task file declares %v", got.Deployments)
	}
}

func FuzzStateFile(f *testing.F) {
	for _, test := range oracleCases() {
		for _, text := range test.files {
			f.Add(text)
		}
	}
	f.Add(`{{ range $k, $v := env "A" }}{{ end }}{{ with $a := or .Values.a (exec "a") }}{{ $a.b | tpl "{{ . }}" }}{{ end }}`)
	unbounded := regexp.MustCompile(`until|repeat|seq|indent|derivePassword|range +\d|%\d{4}`)
	f.Fuzz(func(t *testing.T, text string) {
		if unbounded.MatchString(text) {
			return // Only a worker's limits bound these.
		}
		for _, name := range []string{"h.yaml", "h.gotmpl"} {
			repo := files{name: text}.withChart()
			for _, d := range repo.declare(t, name).Deployments {
				if d.Job != nil && (d.Owner.At.Line < 1 || d.Owner.At.Line > 1+strings.Count(text, "\n")+strings.Count(text, "\r")) {
					t.Errorf("a release is at %v", d.Owner.At)
				}
			}
		}
	})
}

func TestPastedValuesNameTheCharacter(t *testing.T) {
	if p := parseValues("# a\nb:\u00a0c\n"); p.err == nil || p.err.Line != 2 || !strings.Contains(p.err.Cause, "U+00A0") {
		t.Errorf("the error is %v", p.err)
	}
}
