package helm

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/dibs/dibs/render/internal/engine"
	"github.com/dibs/dibs/render/internal/manifest"
	"github.com/dibs/dibs/render/internal/vfs"
	"github.com/dibs/dibs/render/inventory"
)

type files = map[string]string

func chartYAML(name string, more ...string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" + strings.Join(more, "\n") + "\n"
}

// configMap has its name on line 4.
func configMap(name string, more ...string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n" + strings.Join(more, "\n") + "\n"
}

// web returns a chart in the folder "web", with more files.
func web(more files) files {
	all := files{"web/Chart.yaml": chartYAML("web")}
	maps.Copy(all, more)
	return all
}

func render(t testing.TB, tree files, job engine.Helm, options ...vfs.Options) engine.Output {
	t.Helper()
	if job.Dir == "" {
		job.Dir = "web"
	}
	return Render(vfs.New(t.Context(), vfs.Memory(tree), append(options, vfs.Options{})[0]), job)
}

// clean renders a chart that must give no note.
func clean(t testing.TB, tree files, job engine.Helm, options ...vfs.Options) engine.Output {
	t.Helper()
	output := render(t, tree, job, options...)
	if len(output.Notes) > 0 {
		t.Fatalf("notes: %+v", output.Notes)
	}
	return output
}

func expect(t testing.TB, output engine.Output, describe func(manifest.Doc) string, want ...string) {
	t.Helper()
	var got []string
	for _, doc := range output.Docs {
		got = append(got, describe(doc))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func name(doc manifest.Doc) string { return manifest.ID(doc.Body).Name }

func nameAt(doc manifest.Doc) string { return name(doc) + " " + doc.At.String() }

func nameAlso(doc manifest.Doc) string { return fmt.Sprint(name(doc), " ", doc.Also) }

func expectNote(t testing.TB, output engine.Output, kind inventory.NoteKind, at, reason string) {
	t.Helper()
	if len(output.Notes) != 1 {
		t.Fatalf("want one note, got %+v", output.Notes)
	}
	note, first := output.Notes[0], ""
	if len(note.At) > 0 {
		first = note.At[0].String()
	}
	if note.Kind != kind || first != at || !strings.Contains(note.Reason, reason) {
		t.Errorf("got %+v, want %s at %q saying %q", note, kind, at, reason)
	}
}

func TestAliasesAreLocatedInTheirFolder(t *testing.T) {
	output := clean(t, web(files{
		"web/Chart.yaml": chartYAML("web", "dependencies:",
			"- {name: cache, version: 1.0.0, alias: baskets}", "- {name: cache, version: 1.0.0, alias: pages}"),
		"web/charts/store/Chart.yaml":        chartYAML("cache"),
		"web/charts/store/templates/cm.yaml": configMap("{{ .Release.Name }}-{{ .Chart.Name }}"),
		"web/charts/store/crds/crd.yaml":     configMap("once"),
	}), engine.Helm{})
	expect(t, output, nameAt, "once web/charts/store/crds/crd.yaml:4",
		"web-baskets web/charts/store/templates/cm.yaml:4", "web-pages web/charts/store/templates/cm.yaml:4")
}
