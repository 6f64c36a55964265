package argocd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/login"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/kustomize"
)

// source is one source of an Application, while it is rendered.
type source struct {
	app    application
	fields map[string]any
	// own is the repository being indexed, and tree the source's, in which dir is rendered.
	own, tree *vfs.FS
	dir       string
	// gaps tells what the render has to do without. lacksValues is set if that may include values of a chart.
	gaps        []error
	lacksValues bool
}

// render renders as much of the source as it can. After a gap, a failure may be caused by the gap, so it is not an error.
func (s *source) render() tool.Output {
	out, err := s.build()
	if err != nil {
		out = tool.Failed(err)
	}
	marks().Add(out.Docs, nil, manifest.Map(s.fields, "kustomize", "commonAnnotations"))
	gaps := seq.Map(s.gaps, func(gap error) model.Note { return tool.Failure(gap) })
	switch {
	case slices.ContainsFunc(gaps, model.Note.IsError):
		out.Notes = seq.Without(out.Notes, model.Note.IsGap) // They may only follow from that.
	case gaps != nil:
		tool.Excuse(&out, "it does not render without the inputs that dibs could not read", gaps[0].Remedy)
	}
	out.Notes = append(seq.DistinctBy(gaps, model.Note.Fault), out.Notes...)
	return out
}

func (s *source) build() (tool.Output, error) {
	if err := s.open(); err != nil {
		return tool.Output{}, err
	}
	for _, file := range s.app.overrideFiles() {
		if err := s.mergeOverrides(path.Join(s.dir, file)); err != nil {
			return tool.Output{}, err
		}
	}
	return s.runTool()
}

// checkOut returns the tree of this source or another. If Git does not give the revision, it falls back to the default
// branch, but only for a repository that is being checked.
func (s *source) checkOut(fields map[string]any) (*vfs.FS, error) {
	where := remote(fields)
	if !unresolved(manifest.String(fields, "targetRevision")) {
		return s.own.Remote(where, model.Location{})
	}
	gap := tool.Unavailable(deploysRemedy, "its targetRevision needs a value that is not in Git")
	where.Ref, where.Range = "", ""
	tree, err := s.own.Remote(where, model.Location{})
	if err != nil || !tree.Editable() {
		return nil, gap
	}
	s.gaps = append(s.gaps, fmt.Errorf("%w, so dibs read the default branch", gap))
	return tree, nil
}

// open finds the source's folder.
func (s *source) open() (err error) {
	where := remote(s.fields)
	s.tree, err = s.checkOut(s.fields)
	if err != nil {
		return err
	}
	s.dir = tool.Inside(manifest.String(s.fields, "path"))
	if where.Kind == vfs.Chart || where.Kind == vfs.Artifact && s.dir == "." {
		s.dir = tool.PackedChart(s.tree)
	}
	if s.tree.Stat(s.dir) != vfs.Dir {
		return s.missing("folder", manifest.String(s.fields, "path"))
	}
	return nil
}

// blankPart matches a path into which a template put nothing, such as "values-.yaml" or "envs//web".
var blankPart = lazy.Regexp(`//|(^|[-_./])\.ya?ml$|[-_](/|$)|(^|/)-`)

// missing returns the error for a path that the source does not have.
func (s *source) missing(what, name string) error {
	name = login.Strip(name)
	if s.app.GuessedValues && blankPart().MatchString(name) {
		return tool.Unavailable(guessedRemedy, "the name of the %s %s lacks a value that its chart leaves empty", what, name)
	}
	return fmt.Errorf("the %s %s does not exist", what, name)
}

// mergeOverrides applies a file that changes how the folder is rendered.
func (s *source) mergeOverrides(file string) error {
	text, err := readText(s.tree, file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var overrides map[string]any
	if yaml.Unmarshal(text, &overrides) != nil { // the parser's message may quote a value
		return fmt.Errorf("%s is not a YAML map", file)
	}
	s.fields = manifest.Overlay(s.fields, manifest.Pick(overrides, "helm", "kustomize", "directory", "plugin"))
	return nil
}

func readText(tree *vfs.FS, file string) ([]byte, error) {
	content, err := tree.ReadFile(file)
	if err != nil {
		return nil, err
	}
	text, err := manifest.Text(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return text, nil
}

// fieldsIn returns the map that a YAML file holds, or nil if it cannot be read as one.
func fieldsIn(tree *vfs.FS, file string) (fields map[string]any) {
	text, err := readText(tree, file)
	if err != nil || yaml.Unmarshal(text, &fields) != nil {
		return nil
	}
	return fields
}

// runTool renders with the tool that the source names, else with the one that its folder calls for.
func (s *source) runTool() (tool.Output, error) {
	if plugin := manifest.Map(s.fields, "plugin"); plugin != nil {
		return s.withoutPlugin(cmp.Or(manifest.String(plugin, "name"), "that Argo CD discovers"))
	}
	named := seq.Without([]string{"helm", "kustomize", "directory"}, func(key string) bool { return isZero(s.fields[key]) })
	name := strings.Join(named, " and ")
	switch {
	case len(named) > 1:
		return tool.Output{}, fmt.Errorf("a source may have only one tool's options, but this one has %s", name)
	case name == "kustomize", name == "" && tool.KustomizationIn(s.tree, s.dir) != "":
		return s.kustomize(), nil
	case name == "helm", name == "" && s.isChart(s.dir):
		return s.helm(), nil
	}
	return s.directory()
}

// withoutPlugin renders a plugin's folder as it stands. Most plugins wrap kustomize or Helm, or fill in plain files.
func (s *source) withoutPlugin(name string) (tool.Output, error) {
	s.lackValues(tool.Unavailable("Commit the plugin's output, or list the folder under deploys in .dibs.yaml",
		"%s is rendered by the plugin %s, which dibs cannot run", s.dir, name))
	switch {
	case tool.KustomizationIn(s.tree, s.dir) != "":
		return s.kustomize(), nil
	case s.isChart(s.dir):
		return s.helm(), nil
	}
	// Jsonnet files need the plugin's arguments, so leave them out. The plugin may read any file, so none counts as skipped.
	s.fields = manifest.Overlay(s.fields, map[string]any{"directory": map[string]any{"exclude": "*.jsonnet"}})
	out, err := s.directory()
	out.Skipped = nil
	return out, err
}

// lackValues notes a gap that may have held values for a chart.
func (s *source) lackValues(gap error) { s.gaps, s.lacksValues = append(s.gaps, gap), true }

// isZero reports whether a block of options sets nothing, so that Argo CD drops it.
func isZero(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return seq.All(slices.Collect(maps.Values(value)), isZero)
	case []any:
		return len(value) == 0
	}
	return value == nil || value == "" || value == false
}

func (s *source) kustomize() tool.Output {
	options := manifest.Map(s.fields, "kustomize")
	job := kustomize.Job{
		Dir: s.dir, Namespace: manifest.String(options, "namespace"), Patches: manifest.Maps(options, "patches"),
		NamePrefix: manifest.String(options, "namePrefix"), NameSuffix: manifest.String(options, "nameSuffix"),
		ServedAPIs: true,
	}
	job.Components = seq.Without(manifest.Scalars(options, "components"), func(component string) bool {
		return manifest.True(options, "ignoreMissingComponents") && s.tree.Stat(path.Join(s.dir, component)) == vfs.Missing
	})
	return kustomize.Render(s.tree, job)
}

// env expands Argo CD's build environment. What is known only at run time stays a variable.
func (s *source) env(text string) string {
	known := map[string]string{
		"$":                                 "$",
		"ARGOCD_APP_NAME":                   s.app.Instance,
		"ARGOCD_APP_NAMESPACE":              s.app.Namespace,
		"ARGOCD_APP_PROJECT_NAME":           s.app.Project,
		"ARGOCD_APP_SOURCE_PATH":            manifest.String(s.fields, "path"),
		"ARGOCD_APP_SOURCE_REPO_URL":        manifest.String(s.fields, "repoURL"),
		"ARGOCD_APP_SOURCE_TARGET_REVISION": manifest.Scalar(s.fields, "targetRevision"),
	}
	return os.Expand(text, func(name string) string {
		isLacking := name == "ARGOCD_APP_NAMESPACE" && s.app.LacksNamespace
		if isLacking || strings.HasPrefix(name, "ARGOCD_APP_REVISION") || strings.HasPrefix(name, "KUBE_") {
			return "${" + name + "}"
		}
		return known[name]
	})
}
