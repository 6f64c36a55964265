package check_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/check"
)

// everyKindOfFile claims one ConfigMap four times, and only if each of its files is read right.
func everyKindOfFile(dir string) files {
	return files{
		".dibs.yaml": prod + "deploys:\n  - path: " + dir + "/chart\n    namespace: shop\n    values:\n      - " + dir + "/chart/prod.yaml\n",

		dir + "/plain/a.json": "{\n\"apiVersion\": \"v1\",\n\"kind\": \"ConfigMap\",\n\"metadata\": {\"name\": \"a-b\", \"namespace\": \"shop\"}\n}\n",

		dir + "/overlay/kustomization.yaml": "resources:\n  - cm.yaml\npatches:\n  - path: patch.yaml\n    target:\n      name: second\n",
		dir + "/overlay/cm.yaml":            configMap("first", "second"),
		dir + "/overlay/patch.yaml":         "- op: replace\n  path: /metadata/name\n  value: a-b\n",

		dir + "/chart/Chart.yaml":         "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		dir + "/chart/values.yaml":        "one: a\ntwo: x\n",
		dir + "/chart/prod.yaml":          "two: b\n",
		dir + "/chart/.helmignore":        "templates/old.yaml\n",
		dir + "/chart/templates/old.yaml": configMap("first"),
		dir + "/chart/templates/cm.yaml":  configMap("{{ .Values.one }}-{{ .Values.two }}"),

		dir + "/tk/jsonnetfile.json": "{\n\"dependencies\": [{\"source\": {\"local\": {\"directory\": \"pkg\"}}}]\n}\n",
		dir + "/tk/pkg/cm.libsonnet": "function(name)\n{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: name } }\n",
		dir + "/tk/env/spec.json":    "{\n\"spec\": {\"namespace\": \"shop\"}\n}\n",
		dir + "/tk/env/main.jsonnet": "local cm = import 'pkg/cm.libsonnet';\ncm('a-b')\n",
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	wide := func(order binary.AppendByteOrder) func(string) string {
		return func(text string) string {
			var encoded []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))) {
				encoded = order.AppendUint16(encoded, unit)
			}
			return string(encoded)
		}
	}
	const dir = "café 店 (2)"
	places := func(save func(string) string) (all []string) {
		saved := everyKindOfFile(dir)
		for name, text := range saved {
			saved[name] = save(text)
		}
		got := scenario{main: saved}.report(t)
		want(t, got, "new error duplicate-object ConfigMap/shop/a-b")
		for _, at := range got.Findings[0].Locations {
			if !at.Cause {
				all = append(all, fmt.Sprintf("%s %s:%d", at.Owner, at.Path, at.Line))
			}
		}
		return all
	}
	clean := places(func(text string) string { return text })
	if len(clean) != 4 {
		t.Fatalf("the claimants are %q", clean)
	}
	for name, save := range map[string]func(string) string{
		"CRLF":              strings.NewReplacer("\n", "\r\n").Replace,
		"CR":                strings.NewReplacer("\n", "\r").Replace,
		"a byte order mark": func(text string) string { return "\ufeff" + text },
		"UTF-16LE":          wide(binary.LittleEndian),
		"UTF-16BE":          wide(binary.BigEndian),
		"trailing spaces":   strings.NewReplacer("\n", "  \n").Replace,
		"no last line end":  strings.TrimSpace,
	} {
		if got := places(save); fmt.Sprint(got) != fmt.Sprint(clean) {
			t.Errorf("with %s the claimants are %q, want %q", name, got, clean)
		}
	}
}

func TestTankaFilesThatAreSavedWrongly(t *testing.T) {
	const spec = "k/tk/env/spec.json"
	for says, change := range map[string]files{
		"must be exactly spec.json":    {spec: deleted, "k/tk/env/Spec.JSON": "{}"},
		"must be exactly main.jsonnet": {"k/tk/env/main.jsonnet": deleted, "k/tk/env/Main.jsonnet": "{}"},
		"U+00A0":                       {spec: "{\n\u00a0\"spec\": {}}"},
	} {
		all := everyKindOfFile("k").with(change)
		wantText(t, scenario{main: all}.report(t).Text(report.TextOptions{}), says)
	}
}

func TestExtensionsInCapitals(t *testing.T) {
	bundle := files{"web/fleet.YAML": "namespace: shop\n", "web/a.yaml": configMap("a")}
	wantText(t, scenario{main: bundle}.report(t).Text(report.TextOptions{}), "must be exactly fleet.yaml")

	const release = "- {name: web, namespace: shop, chart: ./chart}\n"
	state := chart("chart", configMap("a")).with(files{"helmfile.YAML": "releases:\n" + release, "web/a.yaml": configMap("a", "b")})
	wantText(t, asJSON(scenario{main: state}.report(t)), "helmfile:helmfile.YAML#shop/web")
}

func TestAFolderFromWhichNothingIsAppliedIsNotCovered(t *testing.T) {
	for under, reason := range map[string]string{"docs/k8s": `a folder named "docs"`, "web": "", "parts": ""} {
		got := scenario{
			main:   files{"docs/k8s/a.yaml": configMap("a", "a"), "web/kustomization.yaml": "resources: [../parts/b.yaml]", "parts/b.yaml": configMap("b")},
			adjust: func(options *check.Options) { options.Under = under },
		}.report(t)
		if gaps := got.Coverage.Gaps; (len(gaps) == 0) != (reason == "") || !strings.Contains(asJSON(gaps), strings.ReplaceAll(reason, `"`, `\"`)) {
			t.Errorf("under %s the gaps are %s", under, asJSON(gaps))
		}
	}
}

func TestAThousandClaimantsAreOneReadableFinding(t *testing.T) {
	crowd := files{".dibs.yaml": prod}
	for i := range 50 {
		crowd[fmt.Sprintf("team-%d/a.yaml", i)] = strings.Repeat(configMap("a")+"---\n", 20)
	}
	got := scenario{main: crowd}.report(t)
	if want(t, got, "new error duplicate-object ConfigMap/shop/a"); len(got.Findings[0].Locations) != 1000 {
		t.Errorf("JSON lists %d claimants", len(got.Findings[0].Locations))
	}
	got.Rules = nil // A rule's page is long, whatever the finding.
	for format, text := range map[string]string{
		"text": got.Text(report.TextOptions{}), "markdown": got.Markdown(report.MarkdownOptions{}), "github": got.GitHub(),
		"sarif": string(must(got.SARIF(report.SARIFOptions{}))), "annotations": asJSON(got.Annotations()),
	} {
		if len(text) > 12_000 || !strings.Contains(text, " more") {
			t.Errorf("%s takes %d bytes, or does not say that it leaves claimants out:\n%.3000s", format, len(text), text)
		}
	}
}

func TestAnEnvFileInAnotherEncodingShowsNoValue(t *testing.T) {
	got := scenario{main: files{"k/kustomization.yaml": "secretGenerator: [{name: s, envs: [a.env]}]", "k/a.env": "PW=hunter\xe9\n"}}.report(t)
	want(t, got, "new error render-error kustomize:k")
	wantText(t, got.Findings[0].Message, "k/a.env is not UTF-8")
	wantNoText(t, asJSON(got), "hunter", "104 117 110")
}

func TestClusterNamesThatDifferInCaseAreStillCompared(t *testing.T) {
	got := scenario{
		main:  files{".dibs.yaml": "cluster: Prod", "web/a.yaml": configMap("a", "b")},
		peers: map[string]files{"billing": {".dibs.yaml": prod, "ledger/a.yaml": configMap("a", "c", "d")}},
	}.report(t)
	want(t, got, "new warning duplicate-object ConfigMap/shop/a")
}

func TestALargeFileFailsTheCheckOnlyIfItIsAManifest(t *testing.T) {
	t.Setenv("DIBS_MAX_FILE_MB", "1")
	large := files{
		"data/rows.yaml": strings.Repeat("- {a: 1}\n", 150_000),
		"web/a.json":     `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}` + strings.Repeat("\n", 1<<20),
	}
	for _, s := range []scenario{{main: large}, {pr: large}} {
		s.renderer, _ = countingRenderer(t, t.TempDir())
		want(t, s.report(t), "new error render-error web/a.json", "new notice unrendered data/rows.yaml")
	}
}
