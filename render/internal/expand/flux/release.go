package flux

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dibs/dibs/render/internal/engine"
	"github.com/dibs/dibs/render/internal/expand"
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
	out := expand.RenderChart(tree.FS, engines, job, varsRemedy)
	for _, patches := range r.PostRenderers {
		out = postRender(tree.FS, engines, out, patches)
	}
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

// postRender patches what the templates gave. The files in crds/ do not pass through a post-renderer.
func postRender(tree *vfs.FS, engines engine.Set, rendered engine.Output, patches []map[string]any) engine.Output {
	var templated engine.Output
	out := engine.Output{Notes: rendered.Notes, Skipped: rendered.Skipped}
	for _, doc := range rendered.Docs {
		if doc.Traits.Has(inventory.ChartCRD) {
			out.Docs = append(out.Docs, doc)
		} else {
			templated.Docs = append(templated.Docs, doc)
		}
	}
	if len(templated.Docs) > 0 {
		patched := engines.Kustomize(tree, engine.Kustomize{Dir: ".", Docs: &templated, Patches: patches})
		patched.Includes = nil
		out.Add(patched)
	}
	return out
}
