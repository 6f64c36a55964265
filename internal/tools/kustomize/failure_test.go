package kustomize

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

const secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\nstringData:\n  password: hunter2\n"

// brokenTrees have the kustomization "K" and the file "F", beside a.yaml and secret.yaml.
var brokenTrees = []struct{ kustomization, file, want string }{
	{"resources:\n- a.yaml\n- gone.yaml", "", "K:3: app/gone.yaml does not exist"},
	{"resources: [.]", "", "K:1: the kustomization in app includes itself"},
	{"resources: [..]", "", "K:1: app includes ., a folder above it, which kustomize refuses as a cycle"},
	{"resources: [../bare]", "", "K:1: bare has no kustomization.yaml"},
	{"resources: [../part]", "", "K:1: part is a Component, so it belongs under components"},
	{"components: [a.yaml]", "", "K:1: app/a.yaml is a file, but a folder is needed here"},
	{"", "", "K:1: K is empty"},
	{"namespace: a\nresorces: []", "", `K:2: K: kustomize knows no field "resorces" here`},
	{"namespace: a\nresources: a.yaml", "", "K:2: K: resources cannot be of type string"},
	{"namespace: a\nkind: Other", "", "K:2: K: kind should be Kustomization or Component"},
	{"resources: [f.yaml]", configMap("x") + "--- {}\n", "F:5 K:1: F: kustomize allows only a comment after ---"},
	{"resources: [f.yaml]", configMap("x") + "---\npassword: hunter2\n", "F:6 K:1: F: a document has no kind"},
	{"resources: [f.yaml]", "kind: Job\nmetadata: {generateName: a}", "F:2 K:1: F: a Job has no metadata.name"},
	{"resources: [f.yaml]", configMap("x") + "data:\n  a: b\n  a: c\n", `F:7 F:4: ConfigMap x: the key "a" is repeated in one map`},
	{"resources: [f.yaml]", configMap("x") + "data:\n  80: b\n", `F:6 F:4: ConfigMap x: the key "80" is not a string, so it needs quotes`},
	{"resources: [a.yaml]\npatches:\n- path: f.yaml", configMap("b"), "F:4 K:3: F is for ConfigMap b (v1), but there is no such object"},
	{"resources: [a.yaml]\npatches:\n- path: f.yaml", "- {op: remove, path: /a}", "K:3: F is a JSON patch, so its entry needs a target"},
	{
		"resources: [a.yaml]\npatches:\n- {path: f.yaml, target: {name: a}}", "- {op: remove, path: /data}",
		"F:1 K:3: F does not apply to ConfigMap a: error in remove for path: '/data': Unable to remove nonexistent key: data: missing value",
	},
	{"resources: [a.yaml]\nreplicas: [{name: b, count: 1}]", "", "K:2: replicas names b, but no workload is called that"},
	{"configMapGenerator: [{name: b, behavior: merge}]", "", "K:1: there is no ConfigMap b to merge"},
	{"patchesStrategicMerge: [f.yaml]", "# none", "K:1: the strategic merge patches are all empty"},
	{"crds: [f.yaml]", "{}}", "F:1 K:1: F: a file under crds must hold OpenAPI definitions by type name"},
	{"secretGenerator: [{name: b, envs: [gone.env]}]", "", "K:1: app/gone.env does not exist"},
	{"secretGenerator: [{name: b, literals: [a=hunter2, hunter2]}]", "", "K:1: literal 2 of Secret b is not of the form key=value"},
	{"transformers: [f.yaml]", "{apiVersion: builtin, kind: Other, metadata: {name: a}}", "F:1: kustomize has no built-in transformer Other"},
	{"vars: [{name: A, objref: {kind: Pod, name: a}}]", "", "K:1: var A needs one Pod a, but there are 0"},
}

func treeOf(kustomization, file string) files {
	return files{
		"app/kustomization.yaml": kustomization, "app/f.yaml": file, "app/a.yaml": configMap("a"), "app/secret.yaml": secret,
		"bare/a.yaml": "", "part/kustomization.yaml": "{kind: Component, namespace: a}",
	}
}

func TestErrorsNameTheLineToEdit(t *testing.T) {
	short := strings.NewReplacer("app/kustomization.yaml", "K", "app/f.yaml", "F")
	for _, c := range brokenTrees {
		t.Run(c.want, func(t *testing.T) {
			got := listing(tool.Output{Notes: renderApp(treeOf(c.kustomization, c.file)).Notes})
			expect(t, []string{short.Replace(strings.Join(got, "\n"))}, "render-error "+c.want)
		})
	}
}

func TestSyntaxErrorHasTheFilesOwnLine(t *testing.T) {
	out := renderApp(treeOf("resources: [f.yaml]", configMap("x")+"---\n"+configMap("y")+"data: a: b\n"))
	const want = "render-error app/f.yaml:10 app/kustomization.yaml:1: app/f.yaml: mapping values"
	got := listing(tool.Output{Notes: out.Notes})
	if len(got) != 1 || !strings.HasPrefix(got[0], want) {
		t.Errorf("got %q", got)
	}
}

func TestKustomizeRefusesTheBrokenTreesToo(t *testing.T) {
	needs(t, "kustomize")
	for _, c := range brokenTrees {
		if _, err := realBuild(t, t.TempDir(), treeOf(c.kustomization, c.file)); err == nil {
			t.Errorf("kustomize builds the tree that gives %q", c.want)
		}
	}
}

func TestErrorsHoldNoSecretValues(t *testing.T) {
	const patched = "resources: [secret.yaml]\npatches: [{path: f.yaml, target: {name: s}}]"
	const replaced = "resources: [secret.yaml, a.yaml]\nreplacements:\n- source: {name: s, fieldPath: stringData.password%s}\n  targets: [{select: {name: %s}, fieldPaths: [%s]}]"
	for _, c := range [][2]string{
		{"secretGenerator: [{name: b, envs: [f.yaml]}]", "a=hunter2\xff"},
		{"secretGenerator: [{name: b, literals: [a=hunter2, a=hunter2]}]", ""},
		{"secretGenerator: [{name: b, literals: [{a: hunter2}]}]", ""},
		{"secretGenerator: [{name: b, literals: [{{hunter2}}]}]", ""},
		{"secretGenerator: [{name: b, literals: [!!int hunter2]}]", ""},
		{"secretGenerator: [{name: b, literals: [{~: hunter2}]}]", ""},
		{"generators: [f.yaml]", "{apiVersion: builtin, kind: SecretGenerator, metadata: {name: a}, literals: a=hunter2}"},
		{"resources: [f.yaml]", secret + "  other: *hunter2\n"},
		{"resources: [f.yaml]", secret + "  other: !!int hunter2\n"},
		{"resources: [f.yaml]", secret + "  other: {{hunter2}}\n"},
		{"resources: [f.yaml]\nsecretGenerator: [{name: s, behavior: merge}]", secret + "data: [hunter2]\n"},
		{patched, "- {op: test, path: /stringData/password, value: hunter22}"},
		{patched, "- {op: hunt, path: /stringData/password, value: hunter2}"},
		{patched, "- {op: add, value: hunter2}"},
		{patched, "- {op: replace, path: '', value: hunter2}"},
		{patched, "{kind: Secret, metadata: {name: s}, stringData: [hunter2]}"},
		{fmt.Sprintf(replaced, ", options: {delimiter: x, index: 3}", "a", "kind"), ""},
		{fmt.Sprintf(replaced, "", "s", "stringData.password.deeper"), ""},
	} {
		out := renderApp(treeOf(c[0], c[1]))
		if len(out.Notes) != 1 || strings.Contains(out.Notes[0].Reason, "hunter") || strings.Contains(out.Notes[0].Reason, "\n") {
			t.Errorf("%q gives %q", c, listing(out))
		}
	}
}

func TestLimits(t *testing.T) {
	bomb := configMap("x") + "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	doubling := files{"app/kustomization.yaml": "resources: [../d0]", "d60/kustomization.yaml": "configMapGenerator: [{name: a}]"}
	empty := files{"app/kustomization.yaml": "resources: [../d0]", "d60/kustomization.yaml": "namespace: a"}
	for i := range 60 {
		name, text := fmt.Sprintf("d%d/kustomization.yaml", i), fmt.Sprintf("resources: [../d%d, ../d%d]", i+1, i+1)
		doubling[name], empty[name] = text, text
	}
	small := limits.Default()
	small.Objects.Max, small.Documents.Max = 50, 5
	for i, c := range []struct {
		tree files
		want string
	}{
		{treeOf("resources: [f.yaml]", bomb), "DIBS_MAX_ALIAS_NODES"},
		{treeOf("patches: [{path: f.yaml}]", bomb), "DIBS_MAX_ALIAS_NODES"},
		{treeOf(fmt.Sprintf("patches: [{patch: %q}]", bomb), ""), "DIBS_MAX_ALIAS_NODES"},
		{treeOf(bomb, ""), "DIBS_MAX_ALIAS_NODES"},
		{treeOf("resources: [f.yaml]", configMap("x")+"a: &a [*a]"), "an alias refers to the value that holds it"},
		{treeOf("resources: [f.yaml]", strings.Repeat("[", 300)+strings.Repeat("]", 300)), "DIBS_MAX_NESTING"},
		{treeOf("resources: [f.yaml]", strings.Repeat(configMap("x")+"---\n", 6)), "DIBS_MAX_DOCUMENTS"},
		{doubling, "DIBS_MAX_OBJECTS"},
		{empty, "DIBS_MAX_OBJECTS"},
	} {
		out := renderJob(c.tree, Job{Dir: "app"}, vfs.Options{Limits: small})
		if len(out.Notes) != 1 || out.Notes[0].Kind != model.RenderError || !strings.Contains(out.Notes[0].Reason, c.want) {
			t.Errorf("case %d gives %q", i, listing(out))
		}
	}
}

func FuzzRender(f *testing.F) {
	for _, c := range brokenTrees {
		f.Add(c.kustomization, c.file)
	}
	f.Add("resources: [f.yaml]\nnamespace: a\ncommonLabels: {a: b}\npatches: [{path: f.yaml}, {path: f.yaml}]", deployment("a", "a"))
	f.Fuzz(func(t *testing.T, kustomization, file string) {
		out := renderApp(treeOf(kustomization, file))
		for _, note := range out.Notes {
			if note.Reason == "" || note.Kind == model.RenderError && len(out.Notes) > 1 {
				t.Errorf("got %q", listing(out))
			}
		}
		if again := renderApp(treeOf(kustomization, file)); !reflect.DeepEqual(listing(again), listing(out)) {
			t.Errorf("got %q, then %q", listing(out), listing(again))
		}
	})
}
