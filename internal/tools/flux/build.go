package flux

import (
	"io/fs"
	"path"
	"slices"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/kustomize"
	"github.com/dibs/dibs/render/config"
)

// build renders a Kustomization as kustomize-controller does.
type build struct {
	Source             source           `json:"source"`
	Dir                string           `json:"dir"`
	Namespace          string           `json:"namespace,omitempty"`
	NamePrefix         string           `json:"namePrefix,omitempty"`
	NameSuffix         string           `json:"nameSuffix,omitempty"`
	Patches            []map[string]any `json:"patches,omitempty"`
	Components         []string         `json:"components,omitempty"`
	OptionalComponents bool             `json:"optionalComponents,omitempty"`
	// Common holds the labels and annotations that every object gets.
	Common    map[string]any `json:"common,omitempty"`
	Variables *variables     `json:"variables,omitempty"`
	// Gaps tells of the fields that are left out, as they need a value that is not in Git.
	Gaps []model.Note `json:"gaps,omitempty"`
}

// JobName implements tool.Job.
func (build) JobName() string { return "flux-build" }

func (b build) run(own *vfs.FS) tool.Output {
	tree, err := b.Source.open(own)
	if err != nil {
		return b.Source.failed(err)
	}
	if tree.Stat(b.Dir) != vfs.Dir {
		return b.Source.failed(b.Source.missing(tree, b.Dir))
	}
	out := b.kustomize(tree)
	if b.Variables != nil {
		b.Variables.substitute(&out, own.Limits())
	}
	tool.DropUnknown(&out, "Set it in the Kustomization's postBuild; "+
		"if it comes from a ConfigMap or Secret that Git cannot show, give it under clusters.NAME.vars in .dibs.yaml")
	addGaps(&out, b.Source, b.Gaps)
	marks().Add(out.Docs, manifest.Map(b.Common, "labels"), manifest.Map(b.Common, "annotations"))
	if b.Source.composed() {
		for i, dir := range out.Includes {
			if file := tool.KustomizationIn(tree.FS, dir); file != "" {
				out.Includes[i] = path.Dir(tree.At(file, 1).Path)
			}
		}
	}
	return out
}

func (b build) kustomize(tree artifact) tool.Output {
	job := kustomize.Job{
		Dir: b.Dir, Namespace: b.Namespace, NamePrefix: b.NamePrefix, NameSuffix: b.NameSuffix,
		Patches: b.Patches, Hidden: tree.hidden, Lenient: true,
	}
	job.Components = seq.Without(b.Components, func(component string) bool {
		return b.OptionalComponents && tree.Stat(path.Join(b.Dir, component)) == vfs.Missing
	})
	var out tool.Output
	if !tree.hasKustomization(b.Dir) {
		var err error
		job.Resources, err = tree.scan(b.Dir, &out)
		if err != nil {
			return tool.Failed(err)
		}
		if len(job.Resources) == 0 && len(job.Components) == 0 {
			return out
		}
	}
	out.Add(kustomize.Render(tree.FS, job))
	return out
}

func (a artifact) hasKustomization(dir string) bool {
	file := tool.KustomizationIn(a.FS, dir)
	return file != "" && !a.hidden(file)
}

// scan lists the resources of the kustomization that Flux generates for dir. It adds what is left out to out.
func (a artifact) scan(dir string, out *tool.Output) ([]string, error) {
	resources := []string{}
	err := a.Walk(dir, func(name string, kind vfs.Kind) error {
		ext := path.Ext(name)
		isYAML := ext == ".yaml" || ext == ".yml"
		switch {
		case kind == vfs.Dir && a.hasKustomization(name):
			resources = append(resources, "./"+below(dir, name))
			return fs.SkipDir
		case kind == vfs.Submodule && !a.hidden(name):
			out.Notes = append(out.Notes, tool.Failure(tool.Unavailable("Check that repository as a peer, or vendor the files",
				"%s is a Git submodule, whose files dibs does not read", name)))
		case kind != vfs.File: // artifacts hold no symlinks
		case name == config.FileName && !a.hidden(name):
			out.Notes = append(out.Notes, model.Note{
				Kind: model.RenderError, At: []model.Location{a.At(name, 1)},
				Reason: "Flux applies every YAML file of this repository, and fails on " + name + ", which is not a manifest",
				Remedy: "Add /" + name + " to .sourceignore; once that file exists, also list /.github/ and other CI files in it",
			})
		case isYAML && !a.hidden(name):
			resources = append(resources, "./"+below(dir, name))
		case (isYAML || ext == ".json") && a.Editable():
			out.Skipped = append(out.Skipped, a.At(name, 1))
		}
		return nil
	})
	return resources, err
}

// selfCheck answers whether a build applies the Kustomization Name that File of this repository defines.
type selfCheck struct {
	Build build  `json:"build"`
	File  string `json:"file"`
	Name  string `json:"name"`
}

// JobName implements tool.Job.
func (selfCheck) JobName() string { return "flux-self-check" }

func (c selfCheck) run(own *vfs.FS) tool.Output {
	tree, err := c.Build.Source.open(own)
	if err != nil || !c.Build.Source.composed() && tree.At(c.File, 1) != own.At(c.File, 1) {
		return tool.Output{Data: false}
	}
	if !c.Build.Source.composed() && path.Dir(c.File) == c.Build.Dir && !tree.hasKustomization(c.Build.Dir) {
		return tool.Output{Data: !tree.hidden(c.File)}
	}
	out := c.Build.kustomize(tree)
	broken := len(out.Docs) == 0 || slices.ContainsFunc(out.Notes, model.Note.IsError)
	if broken && c.Name == bootstrapName { // a build that breaks must not change the cluster
		return tool.Output{Data: true}
	}
	return tool.Output{Data: slices.ContainsFunc(out.Docs, func(doc manifest.Doc) bool {
		id := manifest.ID(doc.Body)
		return doc.At.Path == c.File && id.Group == kustomizeGroup && id.Name == c.Name
	})}
}
