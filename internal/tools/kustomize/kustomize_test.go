package kustomize

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

func TestObjectsKnowTheLinesThatShapeThem(t *testing.T) {
	out := renderApp(archive(`
-- base/kustomization.yaml --
resources:
- maps.yaml
namePrefix: base-
configMapGenerator:
- envs: [env]
  name: made
-- base/env --
A=1
-- base/maps.yaml --
` + configMap("one") + "---\n# second\n" + configMap("two") + `---
{apiVersion: v1, kind: List, items: [
  {apiVersion: v1, kind: Namespace, metadata: {name: space}}]}
-- part/kustomization.yaml --
kind: Component
nameSuffix: -x
-- app/kustomization.yaml --
namespace: shop
bases:
- ../base
components:
- ../part
patches:
- {path: rename.yaml, target: {name: two}}
- {target: {name: one}, patch: '[{"op": "add", "path": "/data", "value": {}}]'}
configMapGenerator:
- {name: made, behavior: merge}
-- app/rename.yaml --
- {op: replace, path: /metadata/name, value: renamed}
`))
	var got []string
	for _, doc := range out.Docs {
		got = append(got, fmt.Sprint(doc.Body["kind"], " ", doc.At, " < ", strings.ReplaceAll(joined(doc.Also), "/kustomization.yaml", "")))
	}
	expect(t, got,
		"ConfigMap base/maps.yaml:4 < app:1 app:5 part:2 app:3 base:3 base:2",
		"ConfigMap base/maps.yaml:10 < app:1 app:7 app/rename.yaml:1 app:5 part:2 app:3 base:3 base:2",
		"Namespace base/maps.yaml:13 < app:1 app:3 base:2",
		"ConfigMap base/kustomization.yaml:6 < app:1 app:5 part:2 app:10 app:3 base:3 base/env:1",
	)
	expect(t, out.Includes, "app", "base", "part")
	if name := field(field(out.Docs[1].Source, "metadata"), "name"); name.Value != "two" || name.Line != 10 {
		t.Errorf("the source has the name %q on line %d", name.Value, name.Line)
	}
}

func TestOneIDTwiceGivesTwoObjects(t *testing.T) {
	const rest = "ConfigMap/?/rest app/rest.yaml:4"
	tree := files{
		"app/a.yaml": configMap("x"), "app/b.yaml": configMap("x"), "app/rest.yaml": configMap("rest"),
		"app/both.yaml":  configMap("x") + "---\n" + configMap("x"),
		"app/other.yaml": configMap("x") + "  namespace: other\n", "app/default.yaml": configMap("x") + "  namespace: default\n",
		"app/patch.yaml": configMap("x") + "data: {a: b}\n",
	}
	for kustomization, want := range map[string][]string{
		"resources: [a.yaml, b.yaml, rest.yaml]\npatches: [{path: patch.yaml}]": {"ConfigMap/?/x app/a.yaml:4", "ConfigMap/?/x app/b.yaml:4", rest},
		"resources: [both.yaml, rest.yaml]":                                     {"ConfigMap/?/x app/both.yaml:4", "ConfigMap/?/x app/both.yaml:9", rest},
		"resources: [a.yaml, other.yaml]\nnamespace: ns":                        {"ConfigMap/ns/x app/a.yaml:4", "ConfigMap/ns/x app/other.yaml:4"},
		"resources: [a.yaml, default.yaml]":                                     {"ConfigMap/default/x app/a.yaml:4", "ConfigMap/default/x app/default.yaml:4"},
		"resources: [a.yaml]\nconfigMapGenerator: [{name: x, options: {disableNameSuffixHash: true}}]": {
			"ConfigMap/?/x app/a.yaml:4", "ConfigMap/?/x app/kustomization.yaml:2",
		},
		// The hash would hide what kustomize refuses.
		"resources: [a.yaml]\nconfigMapGenerator: [{name: x}]": {
			"ConfigMap/?/x app/a.yaml:4", "ConfigMap/?/x-6ct58987ht app/kustomization.yaml:2",
			"render-error app/kustomization.yaml:2 app/kustomization.yaml:1: kustomize refuses this object, because the one at app/a.yaml:4 has the same kind and name",
		},
	} {
		tree["app/kustomization.yaml"] = kustomization
		expect(t, listing(renderApp(tree)), want...)
	}
}

func TestDeployerOptions(t *testing.T) {
	tree := files{
		"app/kustomization.yaml": "resources: [a.yaml]\nnamespace: own\nnamePrefix: own-\nnameSuffix: -own\n",
		"app/a.yaml":             configMap("a"), "app/b.yaml": configMap("b"),
		"part/kustomization.yaml": "kind: Component\nresources: [c.yaml]\n", "part/c.yaml": configMap("c"),
	}
	rename := []map[string]any{{"target": map[string]any{"name": "a"}, "patch": "- {op: replace, path: /metadata/name, value: z}"}}
	run := func(job Job) tool.Output {
		job.Dir = "app"
		return renderJob(tree, job, vfs.Options{})
	}

	out := run(Job{Namespace: "n", NamePrefix: "p-", NameSuffix: "-s", Patches: rename, Components: []string{"../part"}})
	expect(t, listing(out), "ConfigMap/n/p-z-s app/a.yaml:4", "ConfigMap/n/p-c-s part/c.yaml:4")
	expect(t, []string{joined(out.Docs[0].Also)}, "app/kustomization.yaml:1")

	expect(t, listing(run(Job{Resources: []string{"b.yaml"}})), "ConfigMap/?/b app/b.yaml:4")
	expect(t, listing(run(Job{Resources: []string{}})))
	expect(t, listing(run(Job{Hidden: func(name string) bool { return name == "app/a.yaml" }})),
		"render-error app/kustomization.yaml:1: app/a.yaml does not exist")

	earlier := run(Job{Resources: []string{"a.yaml"}})
	earlier.Docs[0].Traits, earlier.Docs[0].Also = model.Hook, []model.Location{{Path: "x", Line: 1}, {Path: "y", Line: 2}}
	out = run(Job{Docs: &earlier, Patches: rename})
	expect(t, listing(out), "ConfigMap/?/z app/a.yaml:4")
	if doc := out.Docs[0]; doc.Traits != model.Hook || joined(doc.Also) != "x:1 y:2" || manifest.ID(earlier.Docs[0].Body).Name != "a" {
		t.Errorf("got %+v from %+v", doc, earlier.Docs[0])
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := fixture(t, "overlay.txt")
	want := renderApp(clean)
	for name, save := range map[string]func(string) string{
		"CRLF": func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":  func(text string) string { return "\ufeff" + text },
		"UTF-16": func(text string) string {
			var saved []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
				saved = append(saved, byte(unit), byte(unit>>8))
			}
			return string(saved)
		},
	} {
		tree := maps.Clone(clean)
		for file, text := range clean {
			if namesManifest(file) {
				tree[file] = save(text)
			}
		}
		if got := renderApp(tree); len(got.Docs) == 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q", name, listing(got))
		}
	}
}

func TestGeneratorFilesAreHashedAsTheyAre(t *testing.T) {
	out := renderApp(files{"app/kustomization.yaml": "configMapGenerator: [{name: a, files: [f]}]", "app/f": "a\r\n"})
	expect(t, []string{manifest.String(out.Docs[0].Body, "data", "f")}, "a\r\n")
}

func TestSchemaDoesNotOutliveItsBuild(t *testing.T) {
	ordinary, custom := fixture(t, "overlay.txt"), fixture(t, "openapi.txt")
	want := renderApp(ordinary)
	cells := func() int { return len(manifest.List(renderApp(custom).Docs[0].Body, "cells")) }
	if n := cells(); n != 2 {
		t.Errorf("with the schema, the list has %d items", n)
	}
	broken := maps.Clone(custom)
	broken["app/schema.json"] = `{"definitions": 1}`
	expect(t, listing(renderApp(broken)),
		"Bee.example.com/?/bee app/bee.yaml:1", "render-error app/kustomization.yaml:1: the file under openapi is not an OpenAPI v2 schema")
	if got := renderApp(ordinary); !reflect.DeepEqual(got, want) {
		t.Error("a later build changed")
	}
	custom["app/kustomization.yaml"] = strings.Replace(custom["app/kustomization.yaml"], "openapi", "#", 1)
	if n := cells(); n != 1 {
		t.Errorf("without the schema, the list has %d items", n)
	}
}

func BenchmarkOverlay(b *testing.B) {
	tree := fixture(b, "overlay.txt")
	for b.Loop() {
		renderApp(tree)
	}
}

// The time for each object should not grow with their number.
func BenchmarkManyObjects(b *testing.B) {
	for _, apps := range []int{100, 1000} {
		var text strings.Builder
		for i := range apps {
			name := fmt.Sprint("app", i)
			text.WriteString(configMap(name) + "---\n" + deployment(name, name) + "---\n")
		}
		tree := files{"app/kustomization.yaml": "{namespace: shop, namePrefix: p-, resources: [all.yaml]}", "app/all.yaml": text.String()}
		b.Run(fmt.Sprint(2*apps), func(b *testing.B) {
			for b.Loop() {
				renderApp(tree)
			}
		})
	}
}
