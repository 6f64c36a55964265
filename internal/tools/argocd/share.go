package argocd

import (
	"bytes"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/kustomize"
)

// Equal jobs are rendered once. One folder often goes to many clusters, under another Application's name for each,
// so a job keeps that name only if the render can depend on it.

var (
	nameVariable    = lazy.Regexp(`ARGOCD_APP_NAME\b`)
	projectVariable = lazy.Regexp(`ARGOCD_APP_PROJECT_NAME\b`)
)

// shared returns the job without what its render cannot depend on.
func (a application) shared(ctx context.Context, runner tool.Runner) (application, error) {
	uses := func(variable *regexp.Regexp) bool {
		return slices.ContainsFunc(a.Sources, func(source map[string]any) bool {
			return manifest.AnyText(source, variable.MatchString)
		})
	}
	needsName, needsProject := uses(nameVariable()), uses(projectVariable())
	for _, source := range a.Sources {
		if a.checkLocation(source) != nil {
			return a, nil //nolint:nilerr // Rendering reports it, in a note that names the Application.
		}
		if a.isOnlyRef(source) {
			continue
		}
		var folder folderFacts
		_, err := runner.Run(ctx, inspection{manifest.Pick(source, "repoURL", "targetRevision", "path", "chart")}, &folder)
		if err != nil || !folder.Known || slices.ContainsFunc(a.overrideFiles(), folder.hasOverrides) {
			return a, err
		}
		a.isPlainKustomization = folder.IsKustomization && len(a.Sources) == 1 && a.setsNoOptions(source)
		needsName = needsName || folder.IsChart && manifest.String(source, "helm", "releaseName") == ""
	}
	if !needsName {
		a.Name, a.Instance = "", ""
	}
	if !needsProject {
		a.Project = ""
	}
	return a, nil
}

// setsNoOptions reports whether nothing in the Application bears on what a kustomization of a Git source gives.
func (a application) setsNoOptions(source map[string]any) bool {
	hasOptions := source["plugin"] != nil || !isZero(manifest.Pick(source, "helm", "kustomize", "directory")) ||
		len(manifest.Map(source, "kustomize", "commonAnnotations")) > 0 // Even an empty value can be a mark.
	return !hasOptions && !a.NoDelete && !a.LacksNamespace && a.Lacks == "" &&
		remote(source).Kind == vfs.Git && !unresolved(manifest.String(source, "targetRevision"))
}

// Shortcut implements tool.WithShortcut. A kustomization with no options renders as its folder's guessed owner does.
func (a application) Shortcut() (tool.Shortcut, bool) {
	if !a.isPlainKustomization {
		return tool.Shortcut{}, false
	}
	source := a.Sources[0]
	return tool.Shortcut{Source: remote(source), Via: kustomize.Job{Dir: tool.Inside(manifest.String(source, "path"))}}, true
}

// inspection asks what in a source's folder may tell one Application from another. Its Data is a folderFacts.
type inspection struct {
	Source map[string]any `json:"source"`
}

type folderFacts struct {
	// Known is false if the folder is not at hand, or if its overrides for all Applications may bring in a name.
	Known   bool `json:"known,omitempty"`
	IsChart bool `json:"isChart,omitempty"`
	// IsKustomization is set if the folder has one, and no overrides for all Applications.
	IsKustomization bool `json:"isKustomization,omitempty"`
	// Overrides lists the files that are each for one Application.
	Overrides []string `json:"overrides,omitempty"`
}

func (f folderFacts) hasOverrides(file string) bool { return slices.Contains(f.Overrides, file) }

// JobName implements tool.Job.
func (inspection) JobName() string { return "argocd-inspect" }

func (job inspection) run(own *vfs.FS) tool.Output {
	s := &source{own: own, fields: job.Source}
	if s.open() != nil {
		return tool.Output{} // The render tells why.
	}
	entries, err := s.tree.ReadDir(s.dir)
	facts := folderFacts{Known: err == nil, IsChart: s.isChart(s.dir), IsKustomization: tool.KustomizationIn(s.tree, s.dir) != ""}
	for _, entry := range entries {
		switch {
		case entry.Name == overridesPrefix+".yaml":
			text, _ := readText(s.tree, path.Join(s.dir, entry.Name))
			facts.IsKustomization = false
			facts.Known = !bytes.Contains(text, []byte("ARGOCD_APP_")) && !bytes.Contains(text, []byte("releaseName"))
		case strings.HasPrefix(entry.Name, overridesPrefix):
			facts.Overrides = append(facts.Overrides, entry.Name)
		}
	}
	return tool.Output{Data: facts}
}
