// Package kustomize builds kustomizations with kustomize's own generators, transformers and filters.
//
// The walk over kustomizations is ours, not krusty's. That one downloads and runs git whatever file system it is
// given, stops at the first repeated id, and tells neither an object's line nor which patches met on it.
//
// For speed, the common cases of patches, namespaces and selectors are done here too. Odd shapes go to the library, and
// quick_test.go holds the two to the same result.
package kustomize

import (
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// build is the state of one Render. A base that is reused must leave each field as building it would: see base.go.
type build struct {
	fs      *vfs.FS
	job     Job
	deps    *provider.DepProvider
	factory *resmap.Factory

	out      tool.Output
	failures []failure
	// partial is set once a part is left out because it is not at hand.
	partial      bool
	loaded       int64
	customSchema bool
	// failedSteps also counts those that lacked a part, and so are not among the failures.
	failedSteps int
	// chartsRendered matters since a chart may give other objects in another overlay.
	chartsRendered int
	// chartsMayDiffer is set once a chart is not known to give the same to a deployer, which tells it what the cluster serves.
	chartsMayDiffer bool

	twins     []twins
	contests  []*contest
	conflicts []conflict
	budget    budget
}

// Render builds a kustomization. A broken one yields one render error, and the objects whose ids are still sure.
func Render(fs *vfs.FS, job Job) tool.Output {
	deps := provider.NewDepProvider()
	b := &build{fs: fs, job: job, deps: deps, factory: resmap.NewFactory(deps.GetResourceFactory())}
	b.budget = newBudget(fs.Limits())
	defer b.holdSchema()()
	closeMemo(fs.Frugal())

	objects := &set{}
	if root := b.root(objects); root != nil {
		b.accumulate(root, objects)
		b.finish(objects, root.at())
	}
	b.report()
	slices.Sort(b.out.Includes)
	b.out.Includes = slices.Compact(b.out.Includes)
	b.out.SameForDeployers = !b.chartsMayDiffer && !slices.ContainsFunc(b.out.Docs, tool.HasUnknownID)
	return b.out
}

// root opens the job's kustomization, with the job's options laid over it. It returns nil if that fails.
func (b *build) root(objects *set) *folder {
	root := newFolder(b.fs, path.Clean(b.job.Dir), nil)
	root.hidden, root.lenient = b.job.Hidden, b.job.Lenient
	if b.job.Docs != nil {
		for _, doc := range b.absorbNotes(*b.job.Docs, model.Location{}) {
			objects.list = append(objects.list, fromDoc(doc))
		}
	}
	switch {
	case b.job.Docs != nil && b.job.DocsAs == "":
	case b.job.Resources != nil:
		root.spec.Resources = b.job.Resources
	case !b.attempt(model.Location{}, func() error { return b.load(root, model.Location{}) }):
		return nil
	}
	root.override("namespace", &root.spec.Namespace, b.job.Namespace)
	root.override("namePrefix", &root.spec.NamePrefix, b.job.NamePrefix)
	root.override("nameSuffix", &root.spec.NameSuffix, b.job.NameSuffix)
	root.addedComponents = b.job.Components
	for _, entry := range b.job.Patches {
		var patch types.Patch
		if b.attempt(model.Location{}, func() error { return manifest.Convert(entry, &patch) }) {
			root.addedPatches = append(root.addedPatches, patch)
		}
	}
	return root
}

// absorbNotes takes over all of another engine's output but the objects that kustomize can work on, which it returns.
func (b *build) absorbNotes(other tool.Output, at model.Location) (named []manifest.Doc) {
	b.out.Includes = append(b.out.Includes, other.Includes...)
	b.out.Skipped = append(b.out.Skipped, other.Skipped...)
	for _, note := range other.Notes {
		note.At = manifest.Places(append(slices.Clone(note.At), at)...)
		if note.Kind == model.RenderError {
			b.failures = append(b.failures, failure{note: note})
			continue
		}
		b.partial = b.partial || note.Kind == model.Unrendered
		b.out.Notes = append(b.out.Notes, note)
	}
	for _, doc := range other.Docs {
		if manifest.ID(doc.Body).Name == "" {
			b.out.Docs = append(b.out.Docs, doc)
		} else {
			named = append(named, doc)
		}
	}
	return named
}

// finish does what kustomize does once, after the root's own transformers, and writes the objects out.
func (b *build) finish(objects *set, root model.Location) {
	for _, o := range objects.list {
		b.attempt(o.at, func() error { return o.hideSecrets(o.addHash(b.factory.RF().Hasher())) })
	}
	b.fixReferences(objects, root)
	b.resolveVars(objects)
	objects.list = slices.DeleteFunc(objects.list, func(o *object) bool {
		local, marked := o.res.GetAnnotations(konfig.IgnoredByKustomizeAnnotation)[konfig.IgnoredByKustomizeAnnotation]
		return marked && local != "false"
	})
	b.attempt(root, func() error { return b.settleTwins(objects) })

	built := b.write(objects)
	for _, found := range b.conflicts {
		if body, kept := built[found.object]; kept {
			// One shifted index upsets several fields.
			note := found.note(body)
			last := len(b.out.Notes) - 1
			if last < 0 || b.out.Notes[last].Object != note.Object || b.out.Notes[last].Reason != note.Reason {
				b.out.Notes = append(b.out.Notes, note)
			}
		}
	}
}

// write adds the objects to the output, and returns their bodies.
func (b *build) write(objects *set) map[*object]map[string]any {
	docs := map[*object]manifest.Doc{}
	for _, o := range objects.list {
		whole := b.attempt(o.at, func() (err error) {
			docs[o], err = o.doc()
			return err
		})
		if !whole {
			docs[o] = o.idOnly()
		}
	}
	_, broken := b.blamed()
	built := map[*object]map[string]any{}
	for _, o := range objects.list {
		doc, sure := docs[o], b.loaded <= b.fs.Limits().Objects.Max
		if broken && sure {
			doc, sure = o.sureClaim(doc)
		}
		if sure {
			b.out.Docs = append(b.out.Docs, doc)
			built[o] = doc.Body
		}
	}
	return built
}

// Job builds a kustomization.
type Job struct {
	Dir string `json:"dir"`

	// Resources, if not nil, are the entries of a kustomization that is made up in Dir, in place of any that is there.
	// They are relative to Dir.
	Resources []string `json:"resources"`
	// Namespace, NamePrefix and NameSuffix replace the root kustomization's own, unless empty.
	Namespace  string `json:"namespace,omitempty"`
	NamePrefix string `json:"namePrefix,omitempty"`
	NameSuffix string `json:"nameSuffix,omitempty"`
	// Patches and Components are appended to the root's. Patches are entries of a kustomization's "patches".
	Patches    []map[string]any `json:"patches,omitempty"`
	Components []string         `json:"components,omitempty"`

	// Lenient reads Dir's own kustomization as Flux does: unknown fields are dropped, and it may be empty.
	Lenient bool `json:"lenient,omitempty"`
	// ServedAPIs gives the charts of helmCharts what a live cluster serves, as Argo CD does.
	ServedAPIs bool `json:"servedAPIs,omitempty"`

	// Hidden tells of files that the build must not see. Only a caller inside the worker can set it.
	Hidden func(path string) bool `json:"-"`
	// Docs are objects from an earlier render to build on, in place of Dir's kustomization. They keep their locations.
	Docs *tool.Output `json:"-"`
	// DocsAs, if set, adds Docs to Dir's kustomization instead, as if that listed a file of this name. It may do so.
	DocsAs string `json:"-"`

	// mayBeShared is set for a render that a deployer may take by a shortcut. Only then is it worth asking its charts.
	mayBeShared bool
}

// JobName implements tool.Job.
func (Job) JobName() string { return "kustomize" }
