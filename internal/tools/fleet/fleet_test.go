package fleet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
)

type texts = map[string]string

func treeOf(t *testing.T, content texts) *vfs.FS {
	return vfs.New(t.Context(), vfs.Memory(content), vfs.Options{})
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n"
}

func TestDerivedNames(t *testing.T) {
	long := strings.Repeat("a", 46)
	for text, want := range map[string]string{
		"shop/apps/web":     "shop-apps-web",
		"shop/Web":          "shop-web-47077ff5",
		"shop/v1.2":         "shop-v1-2-04f43446",
		long + "b/cdefg":    long + "b-cdefg",
		long + "b/cdefghij": long + "b-b3bd7",
		long + "/cdefghij":  long + "-cee6b",
	} {
		if got := derivedName(text); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestTheBundlesInAPath(t *testing.T) {
	tree := treeOf(t, texts{
		"apps/web/fleet.yaml": "", "apps/web/db/fleet.yml": "", "apps/web/cm.yaml": "", "apps/README.md": "",
		"mixed/loose/cm.yaml": "", "mixed/own/fleet.yaml": "",
	})
	for pattern, want := range map[string]string{
		"apps": "apps/web apps/web/db", "/mixed/": "mixed mixed/own", "*/[lo]*": "mixed/loose mixed/own", "gone": "",
	} {
		found, errs := scan{Spec: gitRepoSpec{Paths: []string{pattern}}}.folders(tree)
		if got := strings.Join(seq.Map(found, func(f folder) string { return f.Dir }), " "); got != want || errs != nil {
			t.Errorf("%s gives %q and %v, want %q", pattern, got, errs, want)
		}
	}
}

func planOf(t *testing.T, workspaceName, text string) []release {
	s := readSettings(treeOf(t, texts{"fleet.yaml": text}), "fleet.yaml")
	planned, _ := s.plan(install{Bundle: "web"}, workspace{Name: workspaceName}, s.OverrideTargets)
	return planned
}

func placementOf(r release) model.Placement {
	return model.Placement{Cluster: r.Cluster, Selection: r.Selection}
}

func TestOutcomes(t *testing.T) {
	const (
		all  = "overrideTargets: [clusterSelector: {}]\n"
		oak  = "overrideTargets: [clusterName: oak]\n"
		dev  = "{name: dev, clusterSelector: {matchLabels: {env: dev}}}"
		both = "{name: both, clusterSelector: {matchLabels: {gpu: a, zone: b}}}"
	)
	for name, test := range map[string]struct{ workspace, text, want string }{
		"the default group":     {"w", "", "@the clusters with the label of cluster group default"},
		"the local cluster":     {localWorkspace, "targetCustomizations: [{clusterName: oak}, {name: b, clusterName: local}]", "b@"},
		"the first match wins":  {"w", all + "targetCustomizations: [{name: any, clusterSelector: {}}, " + dev + "]", "any@all clusters"},
		"no criteria, no match": {"w", all + "targetCustomizations: [name: none]", "@all clusters"},
		"a name in a selector": {
			"w", "overrideTargets: [clusterSelector: {matchExpressions: [{key: " + displayNameLabel +
				", operator: In, values: [oak, elm]}]}]\ntargetCustomizations: [{clusterName: oak}]", "target000@oak, @elm",
		},
		"may match":         {"w", oak + "targetCustomizations: [" + both + "," + dev + "]", "both@oak, dev@oak, @oak"},
		"not deployed":      {"w", oak + "targetCustomizations: [{clusterName: oak, doNotDeploy: true}]", ""},
		"targets that meet": {"w", "overrideTargets: [" + dev + ", clusterName: oak]", "@the clusters with env=dev, @oak"},
		"all matches": {
			"w", oak + "targetCustomizationMode: AllMatches\ntargetCustomizations: [" + dev + "," + both + "]",
			"dev+both@oak, dev@oak, both@oak, @oak",
		},
	} {
		planned := planOf(t, test.workspace, test.text)
		got := strings.Join(seq.Map(planned, func(r release) string { return r.Part + "@" + r.Cluster.Declared }), ", ")
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
		wantApart(t, planned)
	}
}

func wantApart(t *testing.T, planned []release) {
	t.Helper()
	for i, a := range planned {
		for _, b := range planned[:i] {
			if cluster.Relate(placementOf(a), placementOf(b)) != cluster.Different {
				t.Errorf("%+v and %+v may share a cluster", a.Selection, b.Selection)
			}
		}
	}
}

// rendered lists the ids and then the notes of the bundle in the folder b, with its first customisation.
func rendered(t *testing.T, content texts) string {
	inFolder := texts{}
	for name, text := range content {
		inFolder[strings.TrimPrefix("b/"+name, "b/../")] = text
	}
	out := install{Folder: folder{Dir: "b", Options: "b/fleet.yaml"}, Bundle: "web", Chosen: []int{0}}.run(treeOf(t, inFolder))
	lines := seq.Map(out.Docs, func(doc manifest.Doc) string { return strings.Replace(manifest.ID(doc.Body).String(), "/?", "", 1) })
	slices.Sort(lines)
	for _, note := range out.Notes {
		lines = append(lines, fmt.Sprint(note.Kind, note.At[:min(len(note.At), 1)]))
	}
	return strings.Join(lines, " ")
}

func TestRendering(t *testing.T) {
	chart := func(options string, more ...string) texts {
		content := texts{
			"fleet.yaml": options, "c/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "c/values.yaml": "name: own",
			"c/templates/cm.yaml": configMap("'{{ .Release.Name }}-{{ .Values.name }}'"),
		}
		for pair := range slices.Chunk(more, 2) {
			content[pair[0]] = pair[1]
		}
		return content
	}
	for name, test := range map[string]struct {
		content texts
		want    string
	}{
		"plain files": {texts{
			"fleet.yaml": "", "sub/a.json": configMap("a"), ".hidden/b.yaml": configMap("b"), "overlays/x/c.yaml": configMap("c"),
			"nested/fleet.yaml": "", "nested/d.yaml": configMap("d"), "templates/e.yaml": configMap("'{{ .Release.Name }}'"),
		}, "ConfigMap/a ConfigMap/web"},
		"ignored files": {texts{
			"fleet.yaml": "", ".fleetignore": "# old\r\n*.old.yaml \r\ndrafts/*\r\nsub/b.yaml", "sub/a.old.yaml": configMap("a"),
			"sub/b.yaml": configMap("b"), "drafts/c.yaml": configMap("c"),
		}, "ConfigMap/b"},
		"overlays": {texts{
			"fleet.yaml": "yaml: {overlays: [one]}\ntargetCustomizations: [yaml: {overlays: [two]}]",
			"a.yaml":     configMap("a"), "overlays/one/a.yaml": configMap("replaced"),
			"overlays/two/a_patch.yaml": "metadata: {namespace: two}",
			"b.yaml":                    configMap("b"),
			"overlays/two/b_patch.yaml": "[{op: replace, path: /metadata/name, value: patched}]",
			"overlays/two/c_patch.yaml": "{}",
		}, "ConfigMap/patched ConfigMap/two/replaced render-error[b/overlays/two/c_patch.yaml:1]"},
		"a forced namespace": {texts{
			"fleet.yaml": "namespace: held", "a.yaml": configMap("a, namespace: other"),
			"b.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: b}}",
		}, "ConfigMap/held/a Namespace/b render-error[b/b.yaml:1]"},
		"a base outside the bundle": {texts{
			"fleet.yaml": "", "kustomization.yaml": "resources: [../base]",
			"../base/kustomization.yaml": "resources: [a.yaml]", "../base/a.yaml": configMap("a"),
		}, "render-error[b/kustomization.yaml:1]"},
		"a broken file": {texts{
			"fleet.yaml": "namespace: held\nhelm: [", "a.yaml": configMap("a"),
		}, "ConfigMap/held/a render-error[b/fleet.yaml:2]"},
		"a mistyped file": {texts{
			"fleet.yaml": "\nyaml: {overlays: one}", "a.yaml": configMap("a"),
		}, "ConfigMap/a render-error[b/fleet.yaml:2]"},

		"files win over values": {
			chart("helm: {chart: c, values: {name: a}, valuesFiles: [v.yaml]}", "v.yaml", "name: b"), "ConfigMap/web-b",
		},
		"a customisation wins": {
			chart("helm: {chart: c, valuesFiles: [v.yaml]}\ntargetCustomizations: [helm: {releaseName: r, values: {name: c}}]",
				"v.yaml", "name: b"),
			"ConfigMap/r-c",
		},
		"a missing values file": {chart("helm: {chart: c, valuesFiles: [v.yaml]}"), "render-error[b/fleet.yaml:1]"},
		"a missing chart":       {chart("helm: {chart: d}"), "render-error[b/fleet.yaml:1]"},
		"a remote chart":        {chart("helm: {chart: c, repo: 'https://charts.example.com'}"), "unrendered[b/fleet.yaml:1]"},
		"a cluster's value":     {chart("helm: {chart: c, values: {name: '${ .ClusterName }'}}"), "unrendered[b/c/templates/cm.yaml:3]"},
		"a quoted text":         {chart("helm: {chart: c, templateValues: {name: '${ \"a\" }'}}"), "ConfigMap/web-a"},
		"a shell variable":      {chart("helm: {chart: c, values: {name: '${NAME}'}}"), "render-error[b/fleet.yaml:1]"},
		"values on the cluster": {chart("helm: {chart: c, valuesFrom: [secretKeyRef: {name: s}]}"), "unrendered[b/fleet.yaml:1]"},
		"an ignored template": {
			chart("helm: {chart: c}", "c/templates/b.yaml", configMap("b"), ".fleetignore", "b.yaml"), "ConfigMap/web-own",
		},
		"kustomize over a chart": {
			chart("helm: {chart: c}\nkustomize: {dir: k}",
				"k/kustomization.yaml", "{namePrefix: k-, resources: [fleet-manifests.yaml, a.yaml]}", "k/a.yaml", configMap("a")),
			"ConfigMap/k-a ConfigMap/k-web-own",
		},
	} {
		if got := rendered(t, test.content); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestWhereAChartIsPublished(t *testing.T) {
	for chart, want := range map[string]string{
		"oci://example.com:5000/charts/web":                 "chart oci://example.com:5000/charts/web * ",
		"oci://example.com/web:1.2.0":                       "chart oci://example.com/web 1.2.0 ",
		"https://example.com/web.tgz":                       "chart https://example.com/web.tgz  ",
		"git::https://example.com/a/b.git//web?ref=v1":      "git https://example.com/a/b.git v1 web",
		"git@example.com:a/b//web":                          "git git@example.com:a/b  web",
		"github.com/acme/charts/stable/web?ref=main&depth=": "git https://github.com/acme/charts main stable/web",
	} {
		remote, dir, err := remoteChart(helmOptions{Chart: chart})
		if got := fmt.Sprintf("%s %s %s %s", remote.Kind, remote.URL, remote.Ref, dir); got != want || err != nil {
			t.Errorf("%s gives %q and %v, want %q", chart, got, err, want)
		}
	}
}

func FuzzOptions(f *testing.F) {
	f.Add("overrideTargets: [clusterName: a, clusterSelector: {}]\ntargetCustomizations: [clusterSelector: {matchLabels: {a: b, c: d}}]",
		"*.yaml")
	f.Add("helm: {chart: 'github.com/a/b//c', values: {a: '${ if .A }b${ end }'}, templateValues: {b: '${ `c` }'}}", "a/*")
	label := regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,51}[a-z0-9])?$`)
	f.Fuzz(func(t *testing.T, text, other string) {
		wantApart(t, planOf(t, "w", text))
		rendered(t, texts{"fleet.yaml": text, ".fleetignore": other, "a.yaml": configMap("a"), "overlays/a/a_patch.yaml": other})
		_, _ = expand(other)
		gitChart(other)
		if name := derivedName(other); !label.MatchString(name) {
			t.Errorf("%q is no name for a release", name)
		}
	})
}

func TestOptionsInAnotherEncodingAreStillFleets(t *testing.T) {
	out := guess{File: "web/fleet.yaml", Repo: "shop"}.run(treeOf(t, texts{"web/fleet.yaml": "h\x00e\x00l\x00m\x00:\x00"}))
	if found := out.Data.(guessed); found.IsOther || len(found.Releases)+len(out.Notes) == 0 {
		t.Errorf("the file is passed over: %+v", out)
	}
}
