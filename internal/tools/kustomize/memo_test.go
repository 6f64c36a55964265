package kustomize

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
)

func forgetAll() {
	memo.Lock()
	defer memo.Unlock()
	memo.recent, memo.older, memo.nodes, memo.closed = nil, nil, 0, false
}

// account returns all that a build gives and reads.
func account(t *testing.T, tree files, dir string, bounds limits.Limits) []string {
	var reads []string
	record := func(read vfs.Read) { reads = append(reads, fmt.Sprint(read)) }
	out := renderJob(tree, Job{Dir: dir}, vfs.Options{Limits: bounds, Record: record})
	slices.Sort(reads)
	bodies := seq.Map(out.Docs, func(doc manifest.Doc) map[string]any { return doc.Body })
	lines := seq.Map(out.Docs, func(doc manifest.Doc) string {
		return fmt.Sprint(doc.Also, doc.Traits, manifest.Lines(doc.Source, doc.Body))
	})
	return slices.Concat(listing(out), sortedJSON(t, bodies), lines, out.Includes, reads)
}

// wantSameWhenRemembered builds each folder alone, and then all in turn until each has met a full memo.
func wantSameWhenRemembered(t *testing.T, tree files, bounds limits.Limits, dirs ...string) {
	t.Helper()
	alone := map[string][]string{}
	for _, dir := range dirs {
		forgetAll()
		alone[dir] = account(t, tree, dir, bounds)
	}
	forgetAll()
	for _, dir := range dirs {
		for range 3 {
			expect(t, account(t, tree, dir, bounds), alone[dir]...)
		}
	}
}

func keptBases() (dirs []string) {
	for key, entry := range memo.recent {
		if base, _ := entry.value.(*builtBase); base != nil {
			dirs = append(dirs, key.(baseKey).dir)
		}
	}
	slices.Sort(dirs)
	return dirs
}

func TestTheMemoChangesNoRandomBuild(t *testing.T) {
	kept := 0
	for seed := range uint64(40) {
		o := overlays{rand.New(rand.NewPCG(seed, 1)), files{}}
		o.write("app", 2, false)
		o.tree["other/kustomization.yaml"] = "resources: [../app]\nnamePrefix: other-\ncommonLabels: {app: other}\n"
		wantSameWhenRemembered(t, o.tree, limits.Default(), "other", "app")
		kept += len(keptBases())
	}
	if kept < 10 {
		t.Errorf("only %d bases were kept, so the test shows little", kept)
	}
}

func TestABaseIsReusedOnlyWhereItGivesTheSame(t *testing.T) {
	tight := limits.Default()
	tight.Objects.Max = 4
	const prefixed = "resources: [../base]\nnamePrefix: b-\ncommonLabels: {app: b}\n"
	for name, test := range map[string]struct {
		tree   files
		bounds limits.Limits
		kept   []string
	}{
		"a plain base":           {kept: []string{"base"}},
		"a file that is missing": {tree: files{"base/kustomization.yaml": "resources: [own.yaml, gone.yaml]"}},
		"a remote part":          {tree: files{"base/kustomization.yaml": "resources: [own.yaml, 'https://example.com/a/b?ref=v1']"}},
		"one id twice":           {tree: files{"base/own.yaml": configMap("web") + "---\n" + configMap("web")}},
		"a label that lies in two fields as one node": {tree: files{
			"base/kustomization.yaml": "resources: [own.yaml]\ncommonLabels: {app: a}",
			"base/own.yaml":           "{apiVersion: v1, kind: Service, metadata: {name: web}}",
		}},
		"an alias": {kept: []string{"base"}, tree: files{
			"base/own.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: web, labels: &all {a: b}}, data: *all}",
		}},
		"a var": {tree: files{
			"base/kustomization.yaml": "resources: [own.yaml]\nvars: [{name: N, objref: {apiVersion: v1, kind: ConfigMap, name: web}}]",
		}},
		"a chart that takes the overlay's namespace": {tree: files{
			"b/kustomization.yaml": "resources: [../base]\nnamespace: shop", "base/kustomization.yaml": "helmCharts: [{name: web}]",
			"base/charts/web/Chart.yaml":         "{apiVersion: v2, name: web, version: 1.0.0}",
			"base/charts/web/templates/own.yaml": configMap("in-{{ .Release.Namespace }}"),
		}},
		"an overlay that takes it past the limit": {bounds: tight, kept: []string{"base"}, tree: files{
			"b/kustomization.yaml": "resources: [own.yaml, ../base]", "b/own.yaml": strings.Repeat("---\n"+configMap("b"), 3),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			tree := files{
				"a/kustomization.yaml": "resources: [../base]", "b/kustomization.yaml": prefixed,
				"base/kustomization.yaml": "resources: [own.yaml]", "base/own.yaml": configMap("web"),
			}
			for name, content := range test.tree {
				tree[name] = content
			}
			wantSameWhenRemembered(t, tree, test.bounds, "a", "b")
			expect(t, keptBases(), test.kept...)
		})
	}
}

func TestAKeptBaseStillClosesACycle(t *testing.T) {
	tree := files{
		"a/kustomization.yaml": "resources: [../base]", "parts/b/kustomization.yaml": "resources: [../../base]",
		"base/kustomization.yaml": "resources: [../parts]", "parts/kustomization.yaml": "resources: [own.yaml]",
		"parts/own.yaml": configMap("web"),
	}
	wantSameWhenRemembered(t, tree, limits.Default(), "a", "parts/b")
	if got := listing(renderJob(tree, Job{Dir: "parts/b"}, vfs.Options{})); !strings.Contains(fmt.Sprint(got), "cycle") {
		t.Errorf("got %q", got)
	}
}

func TestTheMemoForgetsWhatIsNotUsed(t *testing.T) {
	forgetAll()
	remember("idle", 1, 1)
	remember("used", 2, 1)
	for i := range 8 {
		remember(i, i, memoNodes/3)
		if value, _ := recall[int]("used"); value != 2 {
			t.Fatalf("after %d other values, one that is in use is %d", i+1, value)
		}
	}
	if _, found := recall[int]("idle"); found {
		t.Error("a value that was never used is still there")
	}
}

func TestAFrugalBuildKeepsNothing(t *testing.T) {
	tree := files{"app/kustomization.yaml": "resources: [own.yaml]", "app/own.yaml": configMap("web")}
	for _, frugal := range []bool{true, false} {
		forgetAll()
		renderJob(tree, Job{Dir: "app"}, vfs.Options{Frugal: frugal})
		if keepsNothing := len(memo.recent) == 0; keepsNothing != frugal {
			t.Errorf("with Frugal %v, the memo has %d entries", frugal, len(memo.recent))
		}
	}
}
