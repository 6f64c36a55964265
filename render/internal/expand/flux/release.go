package flux

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dibs/dibs/render/internal/engine"
	"github.com/dibs/dibs/render/internal/expand"
	"github.com/dibs/dibs/render/internal/manifest"
	"github.com/dibs/dibs/render/internal/vfs"
	"github.com/dibs/dibs/render/inventory"
)

// release renders a HelmRelease as helm-controller does.
type release struct {
	Source source `json:"source"`
	// Dir is the chart's folder in the source. It is empty if the source is the chart.
	Dir string `json:"dir,omitempty"`
	// ValuesFiles start at the source's root, and replace the chart's values.yaml.
	ValuesFiles   []string           `json:"valuesFiles,omitempty"`
	OptionalFiles bool               `json:"optionalFiles,omitempty"`
	Helm          engine.Helm        `json:"helm"`
	PostRenderers [][]map[string]any `json:"postRenderers,omitempty"`
	// Annotations are added to all that is post-rendered.
	Annotations map[string]any `json:"annotations,omitempty"`
	// Hidden tells of optional values that are there, but encrypted.
	Hidden string `json:"hidden,omitempty"`
}

// JobName implements engine.Job.
func (release) JobName() string { return "flux-release" }

func (r release) run(own *vfs.FS, engines engine.Set) engine.Output {
	tree, err := r.Source.open(own)
	if err != nil {
		return engine.Failed(err)
	}
	job, err := r.helm(tree)
	if err != nil {
		return engine.Failed(err)
	}
	out := r.postRender(tree.FS, engines, expand.RenderChart(tree.FS, engines, job, varsRemedy))
	expand.DropUnknown(&out, varsRemedy)
	if r.Hidden != "" && !slices.ContainsFunc(out.Notes, func(note inventory.Note) bool { return strings.HasPrefix(note.Reason, r.Hidden) }) {
		out.Notes = append(out.Notes, engine.Failure(expand.Unavailable(valuesRemedy, "%s, so it is rendered without them", r.Hidden)))
	}
	return out
}

func (r release) helm(tree artifact) (engine.Helm, error) {
	job := r.Helm
	if job.Dir = r.Dir; r.Dir == "" {
		job.Dir = expand.PackedChart(tree.FS)
	}
	switch kind := tree.Stat(job.Dir); {
	case kind == vfs.File && strings.HasSuffix(job.Dir, ".tgz"):
		return job, expand.Unavailable("Commit the chart unpacked, or publish it in a chart repository", "the chart %s is an archive in Git", job.Dir)
	case kind != vfs.Dir:
		return job, r.Source.missing(tree, job.Dir)
	}
	var files []engine.Values
	for _, file := range r.ValuesFiles {
		if file = expand.Inside(file); tree.Stat(file) == vfs.File {
			files = append(files, engine.Values{File: file})
		} else if !r.OptionalFiles {
			return job, fmt.Errorf("the source has no values file %s", file)
		}
	}
	job.Values, job.ReplaceDefaults = slices.Concat(files, job.Values), len(files) > 0
	return job, nil
}

// postRender patches and annotates what the templates gave. The files in crds/ do not pass through a post-renderer.
func (r release) postRender(tree *vfs.FS, engines engine.Set, rendered engine.Output) engine.Output {
	out := engine.Output{Notes: rendered.Notes, Skipped: rendered.Skipped}
	var streams [2][]manifest.Doc
	for _, doc := range rendered.Docs {
		stream, postRendered := r.Helm.PostRender.Stream(doc.Body)
		if postRendered && !doc.Traits.Has(inventory.ChartCRD) {
			streams[stream] = append(streams[stream], doc)
		} else {
			out.Docs = append(out.Docs, doc)
		}
	}
	for _, docs := range streams {
		patched := r.patch(tree, engines, docs)
		if slices.ContainsFunc(rendered.Notes, inventory.Note.Blinds) {
			expand.Excuse(&patched, "a post-renderer fails on what could be rendered of the chart",
				"Mend what keeps the rest from rendering")
		}
		out.Notes = append(out.Notes, patched.Notes...)
		for _, doc := range patched.Docs {
			if len(r.Annotations) > 0 {
				doc.Body = expand.Overlay(doc.Body, map[string]any{"metadata": map[string]any{"annotations": r.Annotations}})
			}
			out.Docs = append(out.Docs, doc)
		}
	}
	return out
}

func (r release) patch(tree *vfs.FS, engines engine.Set, docs []manifest.Doc) engine.Output {
	out := engine.Output{Docs: docs}
	for _, patches := range r.PostRenderers {
		if len(out.Docs) > 0 {
			out = engines.Kustomize(tree, engine.Kustomize{Dir: ".", Docs: new(out), Patches: patches})
		}
	}
	return out
}
