package kustomize

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // The only public way to kustomize's transformers.
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// The quick ways to patch, select and transform must give what the libraries give, down to the order of keys and the style of scalars.

func spelledOut(node *yaml.Node) string {
	if node == nil {
		return "nothing"
	}
	text := fmt.Sprintf("%s %d %q(", node.ShortTag(), node.Style, node.Value)
	for _, child := range node.Content {
		text += spelledOut(child)
	}
	return text + ")"
}

func outcome(res *resource.Resource, step func() error) string {
	if err := guarded(step); err != nil {
		return "failed: " + scrub(err.Error())
	}
	return spelledOut(res.YNode())
}

func checkNarrowMerge(t *testing.T, seed uint64) (wasNarrowed bool) {
	o := newOddities(seed)
	kind := o.pick("Pod", "Pod", "Service", "Bee")
	objectText, object := o.withOddSpec(kind, false)
	patchText, patch := o.withOddSpec(kind, true)
	whole := object()
	want := outcome(whole, func() error { return whole.ApplySmPatch(copyOf(patch())) })
	for range 2 { // The second may come from the memo.
		narrow := object()
		if got := outcome(narrow, func() error { return mergeOnce(narrow, copyOf(patch())) }); got != want {
			t.Fatalf("seed %d:\n%s\n---\n%s\n\ngot  %s\nwant %s", seed, objectText, patchText, got, want)
		}
	}
	tree := object().YNode()
	n := narrowing{uses: useCounts(tree)}
	n.narrow(tree, []*yaml.Node{patch().YNode()})
	return len(n.maps) > 1 && !strings.HasPrefix(want, "failed") // The first is the root's, for its anchors.
}

func TestANarrowMergeGivesWhatAWholeOneDoes(t *testing.T) {
	defer (&build{}).holdSchema()()
	const seeds = 2000
	narrowed := 0
	for seed := range uint64(seeds) {
		if checkNarrowMerge(t, seed) {
			narrowed++
		}
	}
	if narrowed < seeds/4 {
		t.Errorf("only %d of %d merges set anything aside", narrowed, seeds)
	}
}

func FuzzNarrowMerge(f *testing.F) {
	f.Add(uint64(1))
	f.Fuzz(func(t *testing.T, seed uint64) {
		defer (&build{}).holdSchema()()
		checkNarrowMerge(t, seed)
	})
}

// withoutLooks takes from a tree the styles that no later step tells apart. Only a value's quotes matter.
func withoutLooks(node *yaml.Node, isValue bool) *yaml.Node {
	if isQuoted := node.Style&quotedStyles != 0; isValue && isQuoted {
		node.Style = yaml.DoubleQuotedStyle
	} else {
		node.Style = 0
	}
	for i, child := range node.Content {
		withoutLooks(child, !isKeyAt(node, i))
	}
	return node
}

func checkEdits(t *testing.T, seed uint64) (wereMade bool) {
	o := newOddities(seed)
	objectText, _ := o.withOddSpec("Pod", false)
	// Between braces, kustomize writes a missing value as "", where dibs keeps the null. No claim tells the two apart.
	object := reader(strings.ReplaceAll(objectText, ":  ,", ": null ,"))
	var operations []operation
	for range 1 + o.IntN(3) {
		op := o.pick("add", "add", "add", "replace", "replace", "remove", "remove", "test")
		value := o.pick(`1`, `"1"`, `"yes"`, `1e21`, `1000000`, `null`, `"a\nb"`, `{"z": [1.5, {}], "a": null}`, `[]`, ``)
		path := "/spec" + o.pointer(field(object().YNode(), "spec"))
		operations = append(operations, operation{Op: op, Path: path, Value: json.RawMessage(value)})
	}
	text, _ := json.Marshal(operations)
	decoded, _ := jsonpatch.DecodePatch(text)
	slow, quick := object(), object()
	node := edited(quick.YNode(), editsOf(decoded))
	if spelledOut(quick.YNode()) != spelledOut(slow.YNode()) {
		t.Fatalf("seed %d: the edits changed the original", seed)
	}
	if node == nil {
		return false
	}
	if err := errors.Join(applyAsText(slow, text), replaceContent(quick, node)); err != nil {
		t.Fatalf("seed %d:\n%s\n---\n%s\n\n%v", seed, objectText, text, err)
	}
	if got, want := spelledOut(withoutLooks(quick.YNode(), true)), spelledOut(withoutLooks(slow.YNode(), true)); got != want {
		t.Fatalf("seed %d:\n%s\n---\n%s\n\ngot  %s\nwant %s", seed, objectText, text, got, want)
	}
	return true
}

func TestEditsGiveWhatTheLibraryDoes(t *testing.T) {
	const seeds = 3000
	made := 0
	for seed := range uint64(seeds) {
		if checkEdits(t, seed) {
			made++
		}
	}
	if made < seeds/10 || made == seeds {
		t.Errorf("%d of %d patches were edits, but both outcomes should be common", made, seeds)
	}
}

func FuzzEdits(f *testing.F) {
	f.Add(uint64(1))
	f.Fuzz(func(t *testing.T, seed uint64) { checkEdits(t, seed) })
}

func FuzzSurelyText(f *testing.F) {
	for _, text := range []string{"web", "No", "a: b", "a:", "a #b", "quay.io/a:1@sha256:0", "/a b", "NaN", "a, [b]", "NULL", "{", "`"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spelt, err := spell(text)
		if isSurelyText(text) && (err != nil || spelledOut(spelt) != spelledOut(nodeOf(text)) || kyaml.IsValueNonString(text)) {
			t.Errorf("%q is not surely text: YAML makes %s of it (%v)", text, spelledOut(spelt), err)
		}
	})
}

// compareWithLibrary patches a Deployment in both ways.
func compareWithLibrary(b *testing.B, library, ours func(*resource.Resource) error) {
	defer (&build{}).holdSchema()()
	sidecars := ""
	for i := range 3 {
		sidecars += fmt.Sprintf("      - {name: sidecar%d, image: 'sidecar:1', env: [{name: A, value: a}, {name: B, value: b}], "+
			"resources: {limits: {cpu: 100m, memory: 1Gi}}, livenessProbe: {httpGet: {path: /, port: 80}}}\n", i)
	}
	web := resourceOf(kyaml.MustParse(deployment("web", "a") + sidecars).YNode())
	for name, apply := range map[string]func(*resource.Resource) error{"library": library, "ours": ours} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := apply(copyOf(web)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkMergePatch(b *testing.B) {
	patch := resourceOf(kyaml.MustParse("spec: {template: {spec: {containers: [{name: web, args: [d]}]}}}").YNode())
	compareWithLibrary(b,
		func(res *resource.Resource) error { return res.ApplySmPatch(copyOf(patch)) },
		func(res *resource.Resource) error { return mergeNarrowly(res, copyOf(patch)) })
}

func BenchmarkJSONPatch(b *testing.B) {
	list, err := readOperations(&source{text: []byte("- {op: add, path: /spec/template/spec/containers/0/args/-, value: d}")})
	if err != nil {
		b.Fatal(err)
	}
	compareWithLibrary(b,
		func(res *resource.Resource) error { return applyAsText(res, list.text) },
		func(res *resource.Resource) error { return replaceContent(res, edited(res.YNode(), list.edits)) })
}

func BenchmarkFallbackJSONPatch(b *testing.B) {
	operations := []byte(`[{"op": "copy", "from": "/metadata/name", "path": "/spec/serviceName"}]`)
	compareWithLibrary(b,
		func(res *resource.Resource) error { return applyAsText(res, operations) },
		func(res *resource.Resource) error { return applyJSON(res, operations) })
}

// wantSameAsLibrary runs two steps on many objects.
func wantSameAsLibrary(t *testing.T, steps func(o oddities) (library, ours func(*resource.Resource) error)) {
	defer (&build{}).holdSchema()()
	for seed := range uint64(2000) {
		o := newOddities(seed)
		text, object := o.withOddMetadata()
		library, ours := steps(o)
		slow, quick := object(), object()
		got, want := outcome(quick, func() error { return ours(quick) }), outcome(slow, func() error { return library(slow) })
		if got != want {
			t.Fatalf("seed %d: %s\n\ngot  %s\nwant %s", seed, text, got, want)
		}
	}
}

func namespaceSteps(name string) (library, ours func(*resource.Resource) error) {
	plugin := &builtins.NamespaceTransformerPlugin{FieldSpecs: defaultSpecs().Namespace}
	plugin.Namespace = name
	own := namespaceTransformer{Namespace: name, FsSlice: plugin.FieldSpecs}
	return func(res *resource.Resource) error { return plugin.Transform(single(res)) },
		func(res *resource.Resource) error { return own.Transform(single(res)) }
}

func TestANamespaceIsSetAsTheLibraryDoes(t *testing.T) {
	wantSameAsLibrary(t, func(o oddities) (library, ours func(*resource.Resource) error) {
		return namespaceSteps(o.pick("shop", "123", "yes"))
	})
	web := reader(deployment("web", "a"))()
	if !(namespaceTransformer{Namespace: "shop", FsSlice: defaultSpecs().Namespace}).moveDirectly(web) {
		t.Error("a plain Deployment was left to the library")
	}
}

func TestAnnotationsAreSetAsTheLibraryDoes(t *testing.T) {
	wantSameAsLibrary(t, func(o oddities) (library, ours func(*resource.Resource) error) {
		texts := map[string]string{}
		for range o.IntN(4) {
			texts[o.pick("a", "b", "z/y", "1", "")] = o.pick("a", "", "1", "yes", "null", "{a: b}", "two\nlines", "100m", "\xff")
		}
		return func(res *resource.Resource) error { return res.SetAnnotations(texts) },
			func(res *resource.Resource) error { return setAnnotations(res, texts) }
	})
}

func TestOnlyWhatHoldsNoImageIsPassedOver(t *testing.T) {
	passedOver := 0
	wantSameAsLibrary(t, func(oddities) (library, ours func(*resource.Resource) error) {
		plugin := &builtins.ImageTagTransformerPlugin{ImageTag: types.Image{Name: "web", NewTag: "2"}, FieldSpecs: defaultSpecs().Images}
		library = func(res *resource.Resource) error { return plugin.Transform(single(res)) }
		return library, func(res *resource.Resource) error {
			if mayHoldImages(res.YNode(), plugin.FieldSpecs) {
				return library(res)
			}
			passedOver++
			return nil
		}
	})
	if passedOver < 100 {
		t.Errorf("only %d objects were passed over", passedOver)
	}
}

func TestASelectorPicksWhatTheLibraryDoes(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(2000) {
		o := newOddities(seed)
		text, read := o.withOddMetadata()
		if strings.Contains(text, "annotations: [a]") { // The library crashes on that here, and a build only later.
			continue
		}
		rarely := func(choices ...string) string { return o.pick("", "", o.pick(choices...)) }
		target := types.Selector{LabelSelector: rarely("tier=a", "tier in (a, b)", "=("), AnnotationSelector: rarely("!a", "b")}
		target.Group, target.Version, target.Kind = rarely("apps", "example.com", ".*"), rarely("v1", "v"), rarely("Pod", "Pod|Bee")
		target.Name, target.Namespace = rarely("web", "we", "old", "w.*", "("), rarely("shop", "default", "x")
		want, wantErr := single(read()).Select(target)
		got, err := (&set{list: []*object{{res: read()}}}).selected(target)
		if len(got) != len(want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("%s picks %d of %s (%v), want %d (%v)", &target, len(got), text, err, len(want), wantErr)
		}
		outcomes[fmt.Sprint(len(got), err != nil)]++
	}
	if len(outcomes) != 3 {
		t.Errorf("want picks, misses and errors, but got %v", outcomes)
	}
}

func BenchmarkNamespace(b *testing.B) {
	library, ours := namespaceSteps("shop")
	compareWithLibrary(b, library, ours)
}

func BenchmarkSelector(b *testing.B) {
	target := types.Selector{ResId: resid.ResId{Gvk: resid.Gvk{Group: "apps", Version: "v1", Kind: "Deployment"}, Name: "web"}}
	compareWithLibrary(b,
		func(res *resource.Resource) error { _, err := single(res).Select(target); return err },
		func(res *resource.Resource) error {
			_, err := (&set{list: []*object{{res: res}}}).selected(target)
			return err
		})
}

func BenchmarkImageSearch(b *testing.B) {
	defer (&build{}).holdSchema()()
	plugin := &builtins.ImageTagTransformerPlugin{ImageTag: types.Image{Name: "web", NewTag: "2"}, FieldSpecs: defaultSpecs().Images}
	service := reader("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}")()
	b.Run("library", func(b *testing.B) {
		for b.Loop() {
			if err := plugin.Transform(single(service)); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("ours", func(b *testing.B) {
		for b.Loop() {
			if mayHoldImages(service.YNode(), plugin.FieldSpecs) {
				b.Fatal("a Service was not passed over")
			}
		}
	})
}

func BenchmarkAnnotations(b *testing.B) {
	texts := map[string]string{"example.com/team": "shop", "example.com/wave": "1", "example.com/prune": "false"}
	compareWithLibrary(b,
		func(res *resource.Resource) error { return res.SetAnnotations(texts) },
		func(res *resource.Resource) error { return setAnnotations(res, texts) })
}
