package lint

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/dibs/dibs/"

// goList returns the lines that go list prints in a format.
func goList(t *testing.T, format string, args ...string) []string {
	t.Helper()
	// The test cache does not see what another program reads. It does see the folders that the test lists itself.
	if err := filepath.WalkDir(projectRoot, func(string, fs.DirEntry, error) error { return nil }); err != nil {
		t.Fatal(err)
	}
	output, err := exec.Command("go", append([]string{"list", "-f", format}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

// imports maps each of the project's packages to what its source imports.
func imports(t *testing.T) map[string][]string {
	graph := map[string][]string{}
	for _, line := range goList(t, `{{.ImportPath}} {{join .Imports " "}}`, module+"...") {
		fields := strings.Fields(strings.ReplaceAll(line, module, ""))
		graph[fields[0]] = fields[1:]
	}
	return graph
}

// layers lists the packages from the bottom up. One may import only from lower lines, and from its own folder.
// A name stands for a folder of internal, or else of the repository, with all that is below it.
const layers = `
	hugepage lazy
	expression limits login pack pair pattern secret seq words
	model
	audience manifest redact source/vfs
	claims job/cache render/config checks/report
	fix
	cluster source tool
	foreign tools
	discover finding
	allowlist job
	graph index
	indexer lookalike
	predict
	world
	clash search render
	diff
	rules
	check
	starter
	checks
	app
	cmd dev`

// layerOf returns the folder that places a package and its line in layers, or "" for a package that has none.
func layerOf(pkg string) (folder string, layer int) {
	for i, line := range strings.Split(layers, "\n") {
		for name := range strings.FieldsSeq(line) {
			if strings.HasPrefix(strings.TrimPrefix(pkg, "internal/")+"/", name+"/") && len(name) > len(folder) {
				folder, layer = name, i
			}
		}
	}
	return folder, layer
}

func TestImportsRunOneWay(t *testing.T) {
	graph := imports(t)
	for pkg, imported := range graph {
		folder, layer := layerOf(pkg)
		if folder == "" {
			t.Errorf("%s is in no layer", pkg)
			continue
		}
		for _, other := range imported {
			_, isOurs := graph[other]
			otherFolder, otherLayer := layerOf(other)
			if isOurs && otherFolder != folder && otherLayer >= layer {
				t.Errorf("%s imports %s", pkg, other)
			}
		}
	}
}

func TestEachHeavyLibraryHasOneImporter(t *testing.T) {
	graph := imports(t)
	for library, want := range map[string]int{
		"sigs.k8s.io/kustomize/": 1, "helm.sh/helm/v4/": 1, "helm.sh/helm/v4/pkg/action": 0, "github.com/google/go-jsonnet": 1,
		"carvel.dev/ytt/": 1, "cel.dev/cel-go/": 1, "github.com/go-git/go-git/": 1,
		"github.com/google/go-github/": 2, // the client, and the fake that it is tested against
		"github.com/riverqueue/":       1, "modernc.org/sqlite": 1, "oras.land/": 1,
	} {
		var importers []string
		for pkg, imported := range graph {
			if slices.ContainsFunc(imported, func(other string) bool { return strings.HasPrefix(other, library) }) {
				importers = append(importers, pkg)
			}
		}
		if len(importers) != want {
			t.Errorf("%s is imported by %q", library, importers)
		}
	}
}
