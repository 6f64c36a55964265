package flux

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helm"
	"github.com/dibs/dibs/internal/tools/kustomize"
)

// release renders a HelmRelease as helm-controller does.
type release struct {
	Source source `json:"source"`
	// Dir is the chart's folder in the source. It is empty if the source is the chart.
	Dir string `json:"dir,omitempty"`
	// ValuesFiles start at the source's root, and replace the chart's values.yaml.
	ValuesFiles   []string           `json:"valuesFiles,omitempty"`
	OptionalFiles bool               `json:"optionalFiles,omitempty"`
	Helm          helm.Job           `json:"helm"`
	PostRenderers [][]map[string]any `json:"postRenderers,omitempty"`
	// Annotations are added to all that is post-rendered.
	Annotations map[string]any `json:"annotations,omitempty"`
	// Hidden tells of optional values that are there, but encrypted.
	Hidden string `json:"hidden,omitempty"`
	// Gaps tells of the fields that need a value that is not in Git.
	Gaps []model.Note `json:"gaps,omitempty"`
}

// JobName implements tool.Job.
func (release) JobName() string { return "flux-release" }

func (r release) run(own *vfs.FS) tool.Output {
	tree, err := r.Source.open(own)
	if err != nil {
		return r.Source.failed(err)
	}
	out := r.render(tree)
	addGaps(&out, r.Source, r.Gaps)
	return out
}

func (r release) render(tree artifact) tool.Output {
	job, err := r.helm(tree)
	if err != nil {
		return tool.Failed(err)
	}
	out := r.postRender(tree.FS, helm.RenderWithUnknowns(tree.FS, job, varsRemedy))
	tool.DropUnknown(&out, varsRemedy)
	tellsOfHidden := func(note model.Note) bool { return strings.HasPrefix(note.Reason, r.Hidden) }
	if r.Hidden != "" && !slices.ContainsFunc(out.Notes, tellsOfHidden) {
		out.Notes = append(out.Notes, tool.Failure(tool.Unavailable(valuesRemedy, "%s, so it is rendered without them", r.Hidden)))
	}
	return out
}

func (r release) helm(tree artifact) (helm.Job, error) {
	job := r.Helm
	job.Dir = r.Dir
	if r.Dir == "" {
		job.Dir = tool.PackedChart(tree.FS)
	}
	switch kind := tree.Stat(job.Dir); {
	case kind == vfs.File && strings.HasSuffix(job.Dir, ".tgz"):
		return job, tool.Unavailable("Commit the chart unpacked, or publish it in a chart repository",
			"the chart %s is an archive in Git", job.Dir)
	case kind != vfs.Dir:
		return job, r.Source.missing(tree, job.Dir)
	}
	var files []helm.Values
	for _, file := range r.ValuesFiles {
		file = path.Join(r.Source.Top, tool.Inside(file))
		if tree.Stat(file) == vfs.File {
			files = append(files, helm.Values{File: file})
		} else if !r.OptionalFiles {
			files = append(files, missingValues(fmt.Errorf("the source has no values file %s", file)))
		}
	}
	job.Values, job.ReplaceDefaults = slices.Concat(files, job.Values), len(files) > 0
	return job, nil
}

// postRender patches and annotates what the templates gave. The files in crds/ do not pass through a post-renderer.
func (r release) postRender(tree *vfs.FS, rendered tool.Output) tool.Output {
	out := tool.Output{Notes: rendered.Notes, Skipped: rendered.Skipped}
	var streams [2][]manifest.Doc
	for _, doc := range rendered.Docs {
		stream, postRendered := r.Helm.PostRender.Stream(doc.Body)
		if postRendered && !doc.Traits.Has(model.ChartCRD) {
			streams[stream] = append(streams[stream], doc)
		} else {
			out.Docs = append(out.Docs, doc)
		}
	}
	for _, docs := range streams {
		patched := r.patch(tree, docs)
		if slices.ContainsFunc(rendered.Notes, model.Note.IsGap) {
			tool.Excuse(&patched, "a post-renderer fails on what could be rendered of the chart",
				"First fix the cause that keeps the rest of the chart from rendering")
		}
		out.Notes = append(out.Notes, patched.Notes...)
		for _, doc := range patched.Docs {
			if len(r.Annotations) > 0 {
				doc.Body = manifest.Overlay(doc.Body, map[string]any{"metadata": map[string]any{"annotations": r.Annotations}})
			}
			out.Docs = append(out.Docs, doc)
		}
	}
	return out
}

func (r release) patch(tree *vfs.FS, docs []manifest.Doc) tool.Output {
	out := tool.Output{Docs: docs}
	for _, patches := range r.PostRenderers {
		if len(out.Docs) > 0 {
			out = kustomize.Render(tree, kustomize.Job{Dir: ".", Docs: new(out), Patches: patches})
		}
	}
	return out
}
