package fleet

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helm"
	"github.com/dibs/dibs/internal/tools/kustomize"
)

// install renders a bundle with some of its customisations, as Fleet's agent does.
type install struct {
	// Remote is zero for a folder of the repository itself.
	Remote vfs.Remote `json:"remote,omitzero"`
	Folder folder     `json:"folder,omitzero"`
	// Inline is the spec of a HelmOp, which has no folder.
	Inline map[string]any `json:"inline,omitempty"`
	Bundle string         `json:"bundle"`
	// Chosen holds the indexes of the customisations that apply.
	Chosen []int `json:"chosen,omitempty"`
	// Namespace is the GitRepo's targetNamespace.
	Namespace string `json:"namespace,omitempty"`
	// Guessed is set if no GitRepo leads to the bundle.
	Guessed bool `json:"guessed,omitempty"`
}

// JobName implements tool.Job.
func (install) JobName() string { return "fleet-install" }

func (job install) options(s *settings) options {
	merged := s.merged(job.Chosen)
	merged.Namespace = cmp.Or(scalar(job.Namespace), merged.Namespace)
	return merged
}

func (job install) releaseName(merged options) string {
	return cmp.Or(string(merged.Helm.ReleaseName), derivedName(job.Bundle))
}

// rendering is the state of one install.
type rendering struct {
	job      install
	settings *settings
	options  options
	files    *files
}

func (job install) run(tree *vfs.FS) tool.Output {
	if job.Remote.URL != "" {
		var err error
		tree, err = tree.Remote(job.Remote, model.Location{})
		if err != nil {
			return tool.Failed(err)
		}
	}
	r := &rendering{job: job, settings: readSettings(tree, job.Folder.Options), files: &files{tree: tree}}
	if job.Folder.Dir == "" {
		r.settings.decode(job.Inline)
	} else {
		r.files = listFiles(tree, tree.Target(job.Folder.Dir))
	}
	r.options = job.options(r.settings)

	out := r.objects()
	tool.DropUnknown(&out, valuesRemedy)
	r.postRender(&out)
	if r.settings.fault != nil { // Any other failure may be caused by that.
		out.Notes = tool.Failed(r.settings.fault).Notes
	}
	return out
}

func (r *rendering) at(keys ...string) model.Location {
	at, _ := r.settings.decidedAt(r.job.Chosen, keys...)
	return at
}

// objects renders a chart, a kustomization, or the one over the other. With neither, the files are the manifests.
func (r *rendering) objects() tool.Output {
	out, isChart := r.chart()
	switch {
	case r.files.has(path.Join(r.options.Kustomize.Dir, kustomizationFile)):
		return r.kustomized(out, isChart)
	case r.options.Kustomize.Dir != "" && !isChart:
		out.Add(tool.Failed(tool.Unavailable("Correct kustomize.dir, and name the file exactly "+kustomizationFile,
			"the bundle has no %s, so Fleet applies its files as they are", path.Join(r.options.Kustomize.Dir, kustomizationFile)),
			manifest.Places(r.at("kustomize", "dir"))...))
	}
	if !isChart {
		out.Add(r.manifests())
	}
	return out
}

// kustomized builds the kustomization, with a chart's output as its first resource. It sees only the bundle's files.
func (r *rendering) kustomized(chart tool.Output, isChart bool) tool.Output {
	ignored := seq.Set(seq.Map(r.files.ignored, r.files.path))
	job := kustomize.Job{
		Dir:    r.files.path(r.options.Kustomize.Dir),
		Hidden: func(name string) bool { return ignored[name] || !vfs.Holds(r.files.dir, name) },
	}
	isCRD := func(doc manifest.Doc) bool { return doc.Traits.Has(model.ChartCRD) }
	if isChart {
		job.Docs, job.DocsAs, job.Lenient = &tool.Output{Docs: seq.Without(chart.Docs, isCRD)}, "fleet-manifests.yaml", true
	}
	built := kustomize.Render(r.files.tree, job)
	if isChart && slices.ContainsFunc(chart.Notes, model.Note.IsGap) {
		built.Notes = seq.Without(built.Notes, model.Note.IsError) // A patch may only miss what could not be rendered.
	}
	chart.Docs = seq.Filter(chart.Docs, isCRD)
	chart.Add(built)
	return chart
}

// postRender does what Fleet does to each object, but for those in a chart's crds folder.
func (r *rendering) postRender(out *tool.Output) {
	namespace := string(r.options.Namespace)
	var refused []manifest.Doc
	for i, doc := range out.Docs {
		id, metadata := manifest.ID(doc.Body), map[string]any{}
		if id.Kind == "CustomResourceDefinition" && !r.options.DeleteCRDResources {
			metadata["annotations"] = map[string]any{helm.PolicyAnnotation: "keep"}
		}
		switch {
		case doc.Traits.Has(model.ChartCRD):
			continue
		case namespace == "":
		case !manifest.ClusterScoped(id.Group, id.Kind):
			metadata["namespace"] = namespace
		case manifest.Get(doc.Body, "metadata", "annotations", helm.HookAnnotation) == nil:
			refused = append(refused, doc)
		}
		if len(metadata) > 0 {
			out.Docs[i].Body = manifest.Overlay(doc.Body, map[string]any{"metadata": metadata})
		}
	}
	if refused != nil {
		id := manifest.ID(refused[0].Body).In("")
		err := fmt.Errorf("%s has no namespace, and Fleet refuses that in a bundle that is restricted to the namespace %s", id, namespace)
		note := tool.Failure(err, manifest.Places(refused[0].At, r.at("namespace"))...)
		note.Remedy = "Set defaultNamespace in the place of namespace, or of the GitRepo's targetNamespace"
		out.Notes = append(out.Notes, note)
	}
}
