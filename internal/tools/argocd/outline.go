package argocd

import (
	"path"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// A generator that needs live data gives no Applications. Its outline still tells which folders it would deploy.

// target is where a generator that cannot be expanded would deploy from.
type target struct {
	Remote vfs.Remote `json:"remote"`
	// Glob has * for each folder name that Git does not give.
	Glob string `json:"glob"`
}

// readsOnly reports whether all that the generators read is in repositories that pass the test.
func readsOnly(generators []map[string]any, test func(vfs.Remote) bool) bool {
	return seq.All(generators, func(spec map[string]any) bool {
		kind := kindOf(spec)
		options := manifest.Map(spec, kind)
		return (kind != "git" || test(generatorRemote(options))) && readsOnly(manifest.Maps(options, "generators"), test)
	})
}

// outline runs a generator with one blank parameter set for each part that needs live data, to see which folders it names.
func (job generation) outline(own *vfs.FS, strict *templater, spec map[string]any) []target {
	lenient := *strict
	lenient.lenient = true
	g := &generator{own: own, templater: &lenient}
	sets, _ := g.generate(spec, nil) // the notice on the set covers any failure
	template := job.template(spec)
	var targets []target
	for _, set := range sets {
		app, _ := lenient.fields(template, set)
		if patched, err := job.patched(&lenient, app, set); err == nil {
			app = patched
		}
		for _, source := range sources(manifest.Map(app, "spec")) {
			found := target{remote(source), folderGlob(manifest.String(source, "path"))}
			if unresolved(found.Remote.Ref) {
				found.Remote.Ref = ""
			}
			if found.Glob != "" && manifest.True(source, "directory", "recurse") {
				found.Glob += "/**"
			}
			targets = append(targets, found)
		}
	}
	return seq.Filter(seq.Distinct(targets), func(found target) bool { return found.Glob != "" })
}

var placeholder = lazy.Regexp(`\{\{.*?\}\}`)

// folderGlob turns a path that may hold placeholders into a glob. It is empty if no name in the path is known.
func folderGlob(dir string) string {
	segments := strings.Split(tool.Inside(placeholder().ReplaceAllLiteralString(dir, "*")), "/")
	known := false
	for i, segment := range segments {
		if unresolved(segment) || strings.ContainsAny(segment, `*?[{\`) {
			segments[i] = "*"
		} else if segment != "." {
			known = true
		}
	}
	if !known {
		return ""
	}
	return path.Join(segments...)
}
