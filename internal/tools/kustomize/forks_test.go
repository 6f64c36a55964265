package kustomize

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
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

// oddities writes objects and patches over a few keys, with all that a merge or a trip through JSON may change.
type oddities struct{ overlays }

func newOddities(seed uint64) oddities {
	return oddities{overlays{Rand: rand.New(rand.NewPCG(seed, 0))}}
}

func (o oddities) scalar() string {
	if o.IntN(2) == 0 {
		return o.pick("a", "b", "web")
	}
	return o.pick("1", "'1'", "80", "0x10", "1000000", "1.5", "1e3", "yes", "'yes'", "true", "null", "~", "", "''", "100m", "--v=2",
		`"two\nlines"`, "2024-01-02", "'a: b'", "TCP", "9007199254740993", "!!str 1", "*shared", "*word")
}

func (o oddities) key() string {
	return o.pick("a", "b", "c", "name", "name", "value", "port", "containerPort", "protocol", "type", "a/b", "kind")
}

func (o oddities) list(item func() string) string {
	items := make([]string, o.IntN(4))
	for i := range items {
		items[i] = item()
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (o oddities) fields(depth int, isPatch bool) string {
	var fields []string
	for range o.IntN(5) {
		key, value := o.key(), o.scalar()
		switch o.IntN(4 + 4*min(depth, 1)) {
		case 4:
			key, value = o.pick("a", "b", "metadata"), o.fields(depth-1, isPatch)
		case 5, 6:
			key = o.pick("containers", "containers", "env", "ports", "volumes", "args")
			value = o.list(func() string {
				return strings.Replace(o.fields(depth-1, isPatch), "{", "{"+o.pick("name: a,", "name: b,", "name: c,", "name: d,", ""), 1)
			})
		case 7:
			key, value = o.pick("finalizers", "args"), o.list(func() string { return o.pick("a", "b", "1", "yes") })
		}
		isRepeated := strings.Contains(" "+strings.Join(fields, " "), " "+key+": ") || key == "name"
		if !isRepeated || o.IntN(20) == 0 {
			fields = append(fields, key+": "+value+" ,")
		}
	}
	if isPatch && o.IntN(10) == 0 {
		fields = append(fields, "$patch: "+o.pick("replace", "delete", "merge"))
	}
	return "{" + strings.Join(fields, " ") + "}"
}

func (o oddities) resource(kind string, isPatch bool) (string, func() *resource.Resource) {
	text := fmt.Sprintf("apiVersion: v1\nkind: %s\nanchors: [&shared {a: b, c: d}, &word web]\nmetadata: {name: web, labels: %s}\nspec: %s%s",
		kind, o.fields(0, isPatch), o.fields(3, isPatch), o.pick("", "", "", " # words", ` # {"$ref": "#/definitions/core.v1.PodSpec"}`))
	return text, reader(text)
}

// reader returns a function that reads an object anew each time, with the nodes that its aliases share.
func reader(text string) func() *resource.Resource {
	return func() *resource.Resource {
		node := kyaml.MustParse(text)
		if err := node.DeAnchor(); err != nil {
			panic(err)
		}
		return resourceOf(node.YNode())
	}
}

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

func checkNarrowMerge(t *testing.T, seed uint64) (merged bool) {
	o := newOddities(seed)
	kind := o.pick("Pod", "Pod", "Service", "Bee")
	objectText, object := o.resource(kind, false)
	patchText, patch := o.resource(kind, true)
	whole := object()
	want := outcome(whole, func() error { return whole.ApplySmPatch(copyOf(patch())) })
	for range 2 { // The second may come from the memo.
		narrow := object()
		if got := outcome(narrow, func() error { return mergeOnce(narrow, copyOf(patch())) }); got != want {
			t.Fatalf("seed %d:\n%s\n---\n%s\n\ngot  %s\nwant %s", seed, objectText, patchText, got, want)
		}
	}
	return !strings.HasPrefix(want, "failed")
}

func TestANarrowMergeGivesWhatAWholeOneDoes(t *testing.T) {
	defer (&build{}).holdSchema()()
	const seeds = 2000
	merged := 0
	for seed := range uint64(seeds) {
		if checkNarrowMerge(t, seed) {
			merged++
		}
	}
	if merged < seeds/2 || merged == seeds {
		t.Errorf("%d of %d patches merge, but both outcomes should be common", merged, seeds)
	}
}

func FuzzNarrowMerge(f *testing.F) {
	f.Add(uint64(1))
	f.Fuzz(func(t *testing.T, seed uint64) {
		defer (&build{}).holdSchema()()
		checkNarrowMerge(t, seed)
	})
}

// pointer mostly leads to something in a tree.
func (o oddities) pointer(node *yaml.Node) string {
	if len(node.Content) == 0 || o.IntN(6) == 0 {
		return o.pick("", "", "/new", "/-", "/0", "/1", "/-1", "/9", "/a~1b", "/new/a")
	}
	i := o.IntN(len(node.Content))
	if node.Kind == yaml.SequenceNode {
		return fmt.Sprint("/", i, o.pointer(node.Content[i]))
	}
	return "/" + strings.ReplaceAll(node.Content[i&^1].Value, "/", "~1") + o.pointer(node.Content[i|1])
}

func checkEdits(t *testing.T, seed uint64) (wereMade bool) {
	o := newOddities(seed)
	objectText, object := o.resource("Pod", false)
	var operations []operation
	for range 1 + o.IntN(3) {
		operations = append(operations, operation{
			Op: o.pick("add", "add", "add", "replace", "replace", "remove", "remove", "test"), Path: "/spec" + o.pointer(field(object().YNode(), "spec")),
			Value: json.RawMessage(o.pick(`1`, `"1"`, `"yes"`, `1e21`, `1000000`, `null`, `"a\nb"`, `{"z": [1.5, {}], "a": null}`, `[]`, ``)),
		})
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
	want := outcome(slow, func() error { return applyJSON(slow, text) })
	if got := outcome(quick, func() error { return replaceContent(quick, node) }); got != want {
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
		func(res *resource.Resource) error { return applyJSON(res, list.text) },
		func(res *resource.Resource) error { return replaceContent(res, edited(res.YNode(), list.edits)) })
}

// object writes one whose metadata, subjects and images come in every shape.
func (o oddities) object() (string, func() *resource.Resource) {
	kind := o.pick("v1, kind: Pod", "v1, kind: Namespace", "v1, kind: Node", "apps/v1, kind: Deployment", "example.com/v1, kind: Bee",
		"rbac.authorization.k8s.io/v1, kind: RoleBinding", "apiregistration.k8s.io/v1, kind: APIService", "v1, kind: ''")
	const past = "internal.config.kubernetes.io/previous"
	annotations := o.pick("", "", "annotations: ,", "annotations: {},", "annotations: [a],", "annotations: "+o.fields(0, false)+",",
		"annotations: {internal.config.kubernetes.io/helm-generated: 'true'},",
		"annotations: {"+past+"Names: old, "+past+"Namespaces: 'x', "+past+"Kinds: Pod},")
	namespace := o.pick("", "", "namespace: "+o.scalar()+",", "namespace: shop,", "namespace: {a: b},")
	pod := o.pick(o.fields(2, false), o.scalar(), "{containers: [{image: web}]}", "{volumes: [{image: {reference: web}}]}", "{volumes: }")
	text := fmt.Sprintf("{anchors: [&shared {a: b}, &word web], apiVersion: %s, metadata: {%s name: %s, %s labels: {tier: %s}}, "+
		"subjects: [{name: default}], spec: %s }", kind, annotations, o.pick("web", "web", "db", "''"), namespace, o.pick("a", "b"),
		o.pick(pod, "{template: {spec: "+pod+" }}", "{template: "+pod+" }"))
	return text, reader(text)
}

// wantSameAsLibrary runs two steps on many objects.
func wantSameAsLibrary(t *testing.T, steps func(o oddities) (library, ours func(*resource.Resource) error)) {
	defer (&build{}).holdSchema()()
	for seed := range uint64(2000) {
		o := newOddities(seed)
		text, object := o.object()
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
	wantSameAsLibrary(t, func(o oddities) (library, ours func(*resource.Resource) error) {
		rarely := func(choices ...string) string { return o.pick("", "", o.pick(choices...)) }
		target := types.Selector{LabelSelector: rarely("tier=a", "tier in (a, b)", "=("), AnnotationSelector: rarely("!a", "b")}
		target.Group, target.Version, target.Kind = rarely("apps", "example.com", ".*"), rarely("v1", "v"), rarely("Pod", "Pod|Bee")
		target.Name, target.Namespace = rarely("web", "we", "old", "w.*", "d[a-c]"), rarely("shop", "default", "x")
		library = func(res *resource.Resource) error {
			found, err := single(res).Select(target)
			return fmt.Errorf("%d picked, %w", len(found), err)
		}
		return library, func(res *resource.Resource) error {
			res.OrgId() // On broken annotations, the library crashes here, and a build only later.
			found, err := (&set{list: []*object{{res: res}}}).selected(target)
			return fmt.Errorf("%d picked, %w", len(found), err)
		}
	})
}

func BenchmarkNamespace(b *testing.B) {
	library, ours := namespaceSteps("shop")
	compareWithLibrary(b, library, ours)
}

func TestAnInvalidPatternIsAnError(t *testing.T) {
	if _, err := (&set{}).selected(types.Selector{ResId: resid.ResId{Name: "("}}); err == nil {
		t.Error("a name of ( was taken")
	}
}
