package helm

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// pack returns a chart archive.
func pack(t testing.TB, tree files) string {
	t.Helper()
	var packed strings.Builder
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		headerErr := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(tree[name]))})
		if _, err := archive.Write([]byte(tree[name])); err != nil || headerErr != nil {
			t.Fatal(err, headerErr)
		}
	}
	if err := errors.Join(archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

// repository serves charts by "name version", and lists what it is asked for.
func repository(asked *[]string, charts map[string]files) vfs.Options {
	return vfs.Options{Resolve: func(_ context.Context, remote vfs.Remote) (vfs.Mount, error) {
		key := remote.Name + " " + remote.Ref
		if *asked = append(*asked, key); charts[key] == nil || remote.Kind != vfs.Chart {
			return vfs.Mount{}, &vfs.UnavailableError{Reason: "the host is down", Remedy: "Try again"}
		}
		return vfs.Mount{Tree: vfs.Memory(charts[key])}, nil
	}}
}

func published(name, version, values string) files {
	return files{
		"Chart.yaml": "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n", "values.yaml": values,
		"templates/cm.yaml": configMap("{{ .Chart.Name }}-{{ .Chart.Version }}{{ .Values.suffix }}"),
	}
}

const from = ", repository: 'https://charts.example.com'}"

func TestOnlyEnabledDependenciesAreDownloaded(t *testing.T) {
	var asked []string
	output := clean(t, web(files{
		"web/Chart.yaml": chartYAML("web", "dependencies:",
			"- {name: db, version: 1.x"+from,
			"- {name: db, version: 2.x, alias: next"+from,
			"- {name: spare, version: 1.0.0, condition: spare.enabled"+from,
			"- {name: tagged, version: 1.0.0, tags: [extra]"+from,
			"- {name: shy, version: 1.0.0, condition: shy.enabled"+from,
			"- {name: bold, version: 1.0.0, condition: bold.enabled, tags: [extra]"+from),
		"web/Chart.lock":  "dependencies:\n- {name: db, version: 1.2.0" + from + "\n",
		"web/values.yaml": "spare: {enabled: false}\ntags: {extra: false}\ndb:\n  suffix: -main\n",
	}), Job{}, repository(&asked, map[string]files{
		"db 1.2.0": published("db", "1.2.0", ""), "db 2.x": published("db", "2.5.0", ""),
		"shy 1.0.0": published("shy", "1.0.0", "enabled: false"), "bold 1.0.0": published("bold", "1.0.0", "enabled: true"),
	}))
	expect(t, output, nameAt, "db-1.2.0-main web/Chart.yaml:5", "next-2.5.0 web/Chart.yaml:6", "bold-1.0.0 web/Chart.yaml:10")
	if want := []string{"db 1.2.0", "db 2.x", "shy 1.0.0", "bold 1.0.0"}; !slices.Equal(asked, want) {
		t.Errorf("asked for %q", asked)
	}
}

func TestFileDependenciesHaveTheirOwn(t *testing.T) {
	output := clean(t, web(files{
		"web/Chart.yaml":            chartYAML("web", "dependencies: [{name: db, version: 0.9.0, alias: store, repository: 'file://../db'}]"),
		"db/Chart.yaml":             chartYAML("db", "dependencies: [{name: common, repository: 'file://../lib/common/'}]"),
		"db/templates/cm.yaml":      configMap(`{{ include "name" . }}`),
		"lib/common/Chart.yaml":     chartYAML("common", "type: library"),
		"lib/common/templates/_n.t": `{{ define "name" }}{{ .Chart.Name }}-x{{ end }}`,
	}), Job{})
	expect(t, output, nameAt, "store-x db/templates/cm.yaml:4")
}

func TestMissingDependencyLeavesTheRest(t *testing.T) {
	for repository, reason := range map[string]string{
		"https://charts.example.com": "offline", "oci://charts.example.com/acme": "offline", "@acme": "alias",
		"file://../gone": "not a chart in this repository", "file:///web": "not a chart in this repository", "": "names no repository",
	} {
		output := render(t, web(files{
			"web/Chart.yaml":          chartYAML("web", "dependencies:", "- {name: common, version: 1.0.0, repository: '"+repository+"'}"),
			"web/templates/a.yaml":    configMap(`{{ include "own" . }}`),
			"web/templates/b.yaml":    `{{ define "own" }}alone{{ end }}` + configMap(`{{ include "common.name" . }}`),
			"web/templates/c.yaml":    configMap("{{ .Values.common.auth.user }}"),
			"web/templates/NOTES.txt": `{{ template "notes" . }}`,
			"web/templates/_h.tpl":    `{{ define "notes" }}{{ template "common.notes" . }}{{ end }}`,
		}), Job{})
		expectNote(t, output, model.Unrendered, "web/Chart.yaml:5", reason)
		expectNote(t, output, model.Unrendered, "web/Chart.yaml:5", "3 of the chart's templates")
		expect(t, output, name, "alone")
	}
}

func TestEveryMissingDependencyIsNamed(t *testing.T) {
	output := render(t, web(files{"web/Chart.yaml": chartYAML("web", "dependencies:",
		"- {name: db, version: 1.0.0"+from, "- {name: queue, version: 1.0.0"+from, "- {name: db, version: 1.0.0, alias: spare"+from)}), Job{})
	expectNote(t, output, model.Unrendered, "web/Chart.yaml:5", "db (as well as queue, spare)")
}

func TestMissingDependencyExcusesNoSyntaxError(t *testing.T) {
	notes := render(t, web(files{
		"web/Chart.yaml":       chartYAML("web", "dependencies: [{name: db, version: 1.0.0"+from+"]"),
		"web/templates/a.yaml": "{{ if }}",
	}), Job{}).Notes
	if len(notes) != 2 || notes[0].Kind != model.RenderError || notes[1].Kind != model.Unrendered {
		t.Errorf("%+v", notes)
	}
}

func TestChartMayBeAnArchive(t *testing.T) {
	archive := pack(t, files{"a/Chart.yaml": chartYAML("a"), "a/templates/cm.yaml": configMap("packed")})
	expect(t, clean(t, files{"a.tgz": archive}, Job{Dir: "a.tgz"}), nameAt, "packed a.tgz:1")
}

// linked is a tree in which some entries are symlinks or submodules.
type linked struct {
	vfs.Tree
	kinds map[string]vfs.Kind
}

func (l linked) Dir(ctx context.Context, dir string) ([]vfs.Entry, error) {
	entries, err := l.Tree.Dir(ctx, dir)
	entries = slices.Clone(entries)
	for i, entry := range entries {
		if kind, ok := l.kinds[dir+"/"+entry.Name]; ok {
			entries[i].Kind = kind
		}
	}
	return entries, err
}

func TestLinksAndWhatGitDoesNotHold(t *testing.T) {
	const pointer = "version https://git-lfs.github.com/spec/v1\n"
	run := func(name, content string, kind vfs.Kind) tool.Output {
		tree := web(files{name: content, "web/icon.png": pointer, "web/templates/cm.yaml": configMap("own"), "shared/cm.yaml": configMap("shared")})
		return Render(vfs.New(t.Context(), linked{vfs.Memory(tree), map[string]vfs.Kind{name: kind}}, vfs.Options{}), Job{Dir: "web"})
	}
	expect(t, run("web/templates/more", "../../shared", vfs.Symlink), nameAt, "own web/templates/cm.yaml:4", "shared shared/cm.yaml:4")
	expectNote(t, run("web/templates/loop", ".", vfs.Symlink), model.RenderError, "", "DIBS_MAX_DEPTH")
	for _, c := range []struct {
		name, content, reason string
		kind                  vfs.Kind
	}{
		{"web/charts/db", "", "submodule", vfs.Submodule},
		{"web/charts/db.tgz", pointer, "LFS", vfs.File},
		{"web/templates/out.yaml", "../../../x", "out of the repository", vfs.Symlink},
		{"web/templates/gone.yaml", "generated.yaml", "not in Git", vfs.Symlink},
	} {
		output := run(c.name, c.content, c.kind)
		expectNote(t, output, model.Unrendered, c.name+":1", c.reason)
		expect(t, output, name, "own")
	}
}
