package discover

import (
	"context"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/cartographer"
	"github.com/dibs/dibs/internal/tools/flux"
	"github.com/dibs/dibs/internal/tools/helm"
	"github.com/dibs/dibs/internal/tools/kustomize"
	"github.com/dibs/dibs/internal/tools/tanka"
)

type files = map[string]string

// tree takes "-> target" for a symlink and "submodule" for one. A blob's id spells its content.
type tree struct{ vfs.Listing }

func (tree) ID() string { return "" }

func (tree) Blob(_ context.Context, id string, _ int64) ([]byte, error) {
	return hex.DecodeString(id[1:])
}

func blobID(content string) string { return "=" + hex.EncodeToString([]byte(content)) }

func open(content files, record func(vfs.Read)) *vfs.FS {
	var entries []vfs.Entry
	for name, text := range content {
		entry := vfs.Entry{Name: name, Kind: vfs.File, Blob: blobID(text)}
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			entry.Kind, entry.Blob = vfs.Symlink, blobID(target)
		} else if text == "submodule" {
			entry.Kind = vfs.Submodule
		}
		entries = append(entries, entry)
	}
	return vfs.New(context.Background(), tree{vfs.NewListing(entries)}, vfs.Options{Record: record})
}

func layouts() []tool.Layout {
	return []tool.Layout{kustomize.Layout(), helm.Layout(), tanka.Layout(), flux.Layout(), cartographer.Layout()}
}

// scanner stands in for a worker. It adds each job's files to asked, if that is not nil.
func scanner(content files, asked *[][]string) func([]string) (map[string][]tool.Fact, error) {
	return func(names []string) (map[string][]tool.Fact, error) {
		if asked != nil {
			*asked = append(*asked, names)
		}
		return Scan(open(content, nil), ScanJob{Files: names}, layouts()).Data.(map[string][]tool.Fact), nil
	}
}

func run(content files, options Options, record func(vfs.Read)) Result {
	options.Layouts = layouts()
	result, err := Run(open(content, record), options, NewFacts(nil, scanner(content, nil)))
	if err != nil {
		panic(err)
	}
	return result
}

func outline(result Result) string {
	var all []string
	for _, unit := range result.Units {
		all = append(all, map[model.Tool]string{kustomize.Kind: "root:", helm.Kind: "chart:"}[unit.Kind]+unit.Dir)
	}
	for _, folder := range result.Folders {
		all = append(all, folder.Files...)
	}
	for _, entry := range result.EntryPoints {
		all = append(all, "tanka:"+path.Dir(entry.File)+"@"+entry.Root)
	}
	for _, note := range result.Notes {
		all = append(all, "note:"+note.File)
	}
	return strings.Join(all, " ")
}

const k = "/kustomization.yaml"

func TestOwners(t *testing.T) {
	for _, c := range []struct {
		name    string
		files   files
		options Options
		want    string
	}{
		{name: "plain files", want: "a.JSON b/.c.yml b/d.Yaml",
			files: files{"a.JSON": "", "b/.c.yml": "", "b/d.Yaml": "", "b/e.yaml.bak": "", ".dibs.yaml": ""}},
		{name: "parts of an overlay", want: "root:prod shared/free.yaml", files: files{
			"prod" + k: "Resources: [../app/, https://example.com/x, ../../out]\ncomponents: [../part]\npatches: [{path: ../shared/p.yaml}]\n" +
				"configMapGenerator: [{files: [key=../shared/c.json]}]\nreplacements: [{path: ../shared/r.yaml}]",
			"app/Kustomization": "resources: [../shared/o.yaml]", "part" + k: "kind: Component", "spare" + k: "kind: Component",
			"prod/spare.yaml": "", "prod/old/spare.yaml": "",
			"shared/p.yaml": "", "shared/c.json": "", "shared/r.yaml": "", "shared/o.yaml": "", "shared/free.yaml": ""}},
		{name: "root below a root", want: "root:a root:a/b", files: files{"a" + k: "", "a/b" + k: ""}},
		{name: "inclusion by an example or an ignored folder", want: "root:app", options: Options{Ignore: []string{"draft"}},
			files: files{"examples" + k: "resources: [../app]", "draft" + k: "resources: [../app]", "app" + k: ""}},
		{name: "inclusion through an example", want: "root:prod",
			files: files{"prod" + k: "resources: [../examples]", "examples" + k: "resources: [../app]", "app" + k: ""}},
		{name: "inclusion by a base", files: files{"base" + k: "resources: [../app]", "app" + k: "", "x/bases/a.yaml": ""}},
		{name: "cycles", want: "root:b root:self", files: files{
			"a" + k: "", "b" + k: "resources: [../c]", "c" + k: "resources: [../b, ../a]", "self" + k: "resources: [.]"}},
		{name: "cycle through a base", want: "root:prod", files: files{"base" + k: "resources: [../prod]", "prod" + k: "resources: [../base]"}},
		{name: "broken overlay", want: "root:other root:prod",
			files: files{"prod" + k: "resources:\n- ../app\n# - ../other\n  bad: [", "app" + k: "", "other" + k: ""}},
		{name: "UTF-16 overlay", want: "root:prod",
			files: files{"prod" + k: "\xff\xfe" + strings.Join(strings.Split("resources: [../app]\r\n", ""), "\x00") + "\x00", "app" + k: ""}},
		{name: "Flux's Kustomization", want: "a/b.yaml a/kustomization.yaml",
			files: files{"a" + k: "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization", "a/b.yaml": ""}},
		{name: "charts", want: "chart:broken chart:shop", files: files{
			"shop/Chart.yaml": "dependencies: [{repository: 'file://../db'}]", "shop/charts/sub/Chart.yaml": "", "shop/ci/a.yaml": "", "shop/k" + k: "",
			"db/Chart.yaml": "", "db/requirements.yaml": "dependencies: [{repository: 'file://../old'}]", "old/Chart.yaml": "",
			"lib/Chart.yaml": "type: library", "broken/Chart.yaml": "a: b: c"}},
		{name: "charts of a kustomization", want: "root:a root:b chart:a/charts/unused", files: files{
			"a" + k: "helmCharts: [{name: x}, {name: z, version: 1.0.0}]", "a/charts/x/Chart.yaml": "", "a/charts/z-1.0.0/z/Chart.yaml": "",
			"a/charts/unused/Chart.yaml": "", "b" + k: "helmGlobals: {chartHome: ../lib}\nhelmCharts: [{name: x}]", "lib/x/Chart.yaml": ""}},
		{name: "folder names", want: "components/a.yaml envs/docs/a.yaml overlays/test/a.yaml x/eu-prod/a.yaml x/test/a.yaml", files: files{
			".github/a.yaml": "", "Docs/a.yaml": "", "test/a.yaml": "", "z/node_modules/a.yaml": "", "z/templates/a.yaml": "",
			"components/a.yaml": "", "envs/docs/a.yaml": "", "overlays/test/a.yaml": "", "x/eu-prod/a.yaml": "", "x/test/a.yaml": ""}},
		{name: "Cartographer's templates", want: "templates/a.yaml templates/b/c.yaml",
			files: files{"templates/a.yaml": "", "templates/b/c.yaml": "apiVersion: carto.run/v1alpha1"}},
		{name: "cluster paths", want: "base/a.yaml examples/live/a.yaml vendor/a.yaml",
			options: Options{ClusterPaths: []string{"examples/live/**", "{base,vendor}/**", "**"}},
			files: files{"examples/live/a.yaml": "", "examples/live/test/a.yaml": "", "examples/other/a.yaml": "", "base/a.yaml": "",
				"vendor/a.yaml": "", "docs/a.yaml": ""}},
		{name: "ignore", want: "a/b.yaml", options: Options{Ignore: []string{"**/*.example.yaml", "envs/**", "c/kustomization.yaml"}},
			files: files{"a/b.yaml": "", "a/b.example.yaml": "", "jsonnetfile.json": "", "envs/x/main.jsonnet": "", "c" + k: "", "c/p.yaml": ""}},
		{name: "Tanka", want: "a/env/x.yaml tanka:a/.hidden@a tanka:a/env@a tanka:a/test/base@a tanka:b/c/env@b", files: files{
			"a/jsonnetfile.json": "", "a/jsonnetfile.lock.json": "", "a/env/main.jsonnet": "", "a/env/spec.json": "", "a/env/x.yaml": "",
			"a/.hidden/main.jsonnet": "", "a/test/base/main.jsonnet": "", "a/vendor/x/main.jsonnet": "",
			"a/chartfile.yaml": "directory: pulled", "a/pulled/x/Chart.yaml": "",
			"b/tkrc.yaml": "", "b/c/jsonnetfile.json": "", "b/c/env/main.jsonnet": "", "lone/main.jsonnet": ""}},
		{name: "links", want: "a/link.yaml a/real.yaml note:folder note:loop note:module note:out.yaml", options: Options{Ignore: []string{"ignored"}}, files: files{
			"a/real.yaml": "", "a/link.yaml": "-> real.yaml", "folder": "-> a", "out.yaml": "-> ../x.yaml", "loop": "-> loop", "module": "submodule",
			"logo.png": "-> /x.png", "docs/theme": "submodule", "third_party": "submodule", "ignored": "submodule"}},
		{name: "inclusion through a link", want: "root:prod", files: files{"prod" + k: "resources: [app]", "prod/app": "-> ../app", "app" + k: ""}},
		{name: "misnamed files", want: ".dibs.yml b/chart.yaml note:.dibs.yml note:a/Kustomization.yaml note:b/chart.yaml", files: files{
			".dibs.yml": "", "a/Kustomization.yaml": "resources: []", "a/patch.yaml": "", "b/chart.yaml": "", "b/templates/a.yaml": ""}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := outline(run(c.files, c.options, nil)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestSkippedFoldersHaveReasonsAndManifestsAreNotRead(t *testing.T) {
	var read []string
	result := run(files{
		"prod" + k: "resources: [../app, ../parts/a.yaml]", "prod/old/a.yaml": "", "app" + k: "", "parts/a.yaml": "", "plain/a.yaml": "",
		"base/a.yaml": "", "docs" + k: "", "src/main.go": "", "web/Chart.yaml": "", "web/templates/a.yaml": "", "draft/a.yaml": "",
	}, Options{Ignore: []string{"draft/**"}}, func(r vfs.Read) {
		if r.Op == vfs.OpRead {
			read = append(read, r.Path)
		}
	})
	var got strings.Builder
	for _, skip := range result.Skipped {
		fmt.Fprintf(&got, "%s: %s\n", skip.Path, skip.Reason)
	}
	want := `app: prod/kustomization.yaml includes it
base: a folder named "base" is assumed to be only for others to include
docs: a folder named "docs" is assumed not to be deployed
draft: it matches ignore in the configuration
parts: prod/kustomization.yaml refers to its files
prod/old: it is below prod/kustomization.yaml, and no kustomization lists a.yaml
web/templates: it is inside the chart web
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
	if want := []string{"app" + k, "prod" + k, "web/Chart.yaml"}; !slices.Equal(read, want) {
		t.Errorf("read %v, want %v", read, want)
	}
}

func TestRootsReachEveryKustomizationButNotEachOther(t *testing.T) {
	const count = 6
	rapid.Check(t, func(t *rapid.T) {
		edges := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, count-1), 0, 2), count, count).Draw(t, "edges")
		content := files{}
		for from, targets := range edges {
			text := "resources:\n"
			for _, to := range targets {
				text += fmt.Sprintf("- ../%d\n", to)
			}
			content[fmt.Sprint(from)+k] = text
		}
		roots := run(content, Options{}, nil).Units
		reachedBy := map[int]int{}
		for _, root := range roots {
			queue := []int{int(root.Dir[0] - '0')}
			for i := 0; i < len(queue); i++ {
				reachedBy[queue[i]]++
				for _, to := range edges[queue[i]] {
					if !slices.Contains(queue, to) {
						queue = append(queue, to)
					}
				}
			}
		}
		if len(reachedBy) != count || slices.ContainsFunc(roots, func(root Unit) bool { return reachedBy[int(root.Dir[0]-'0')] > 1 }) {
			t.Fatalf("the roots %v reach %v", roots, reachedBy)
		}
	})
}

func FuzzDiscover(f *testing.F) {
	f.Add("resources: [../b, .]\nhelmCharts: [{name: ../../c}]", "dependencies: [{repository: 'file://.'}]")
	f.Add("patches:\n- path: ../b/x.yaml\n bad", "type: [library")
	f.Fuzz(func(t *testing.T, kustomization, chart string) {
		content := files{"a" + k: " " + kustomization, "b" + k: "", "c/Chart.yaml": " " + chart, "link": "-> b"}
		result := run(content, Options{}, nil)
		if listed := len(result.Units) + len(result.Folders) + len(result.Skipped); listed != len(content) {
			t.Errorf("a folder is lost or listed twice: %+v", result)
		}
	})
}

func TestJsonnetWithoutAnEnvironmentIsListedAsSkipped(t *testing.T) {
	result := run(files{
		"a/jsonnetfile.json": "", "a/env/prod.jsonnet": "", "b/jsonnetfile.json": "", "b/env/main.jsonnet": "", "b/lib/x.jsonnet": "", "c/x.jsonnet": "",
	}, Options{}, nil)
	if len(result.Skipped) != 1 || result.Skipped[0].Path != "a/env" {
		t.Errorf("skipped %v, want only a/env", result.Skipped)
	}
}

func TestAPathThatIsNoUTF8IsNoOwner(t *testing.T) {
	out := run(files{"caf\xe9" + k: "", "caf\xe9.png": ""}, Options{}, nil)
	if len(out.Units) > 0 || len(out.Notes) != 1 || !strings.Contains(out.Notes[0].Reason, "not valid UTF-8") {
		t.Errorf("got %+v", out)
	}
}
