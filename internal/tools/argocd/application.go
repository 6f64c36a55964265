package argocd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// application renders an Application's sources as the repo server does.
type application struct {
	// Name, Instance and Project are empty if the render cannot depend on them.
	// Instance is the name by which Argo CD tracks the objects.
	Name     string `json:"name,omitempty"`
	Instance string `json:"instance,omitempty"`
	Project  string `json:"project,omitempty"`
	// Namespace is the destination's. LacksNamespace is set instead if that needs a value which is not in Git.
	Namespace      string           `json:"namespace,omitempty"`
	LacksNamespace bool             `json:"lacksNamespace,omitempty"`
	Sources        []map[string]any `json:"sources"`
	// NoDelete is set by the sync option Delete=false, which holds for each object that has no such option of its own.
	NoDelete bool `json:"noDelete,omitempty"`
	// GuessedValues is set if the sources may lack values that only the installer of a chart knows.
	GuessedValues bool `json:"guessedValues,omitempty"`
	// Lacks names the cluster metadata that was missing when the Application was generated.
	Lacks string `json:"lacks,omitempty"`

	// isPlainKustomization is set if the one source is a kustomization that nothing here changes.
	isPlainKustomization bool
}

// JobName implements tool.Job.
func (application) JobName() string { return "argocd-application" }

// complete fails unless Git says what the Application renders.
func (a application) complete() error {
	if len(a.Sources) == 0 {
		return tool.Unavailable("Set spec.source or spec.sources", "Application %s names no source in Git", a.Name)
	}
	// If there are other sources to render, the job reports an incomplete one itself.
	if len(a.Sources) == 1 {
		return a.checkLocation(a.Sources[0])
	}
	return nil
}

// checkLocation fails unless Git says where a source's files are. A folder of a repository can do without its revision.
func (a application) checkLocation(source map[string]any) error {
	if manifest.String(source, "repoURL") == "" {
		return tool.Unavailable("Set its repoURL", "a source of Application %s has no repoURL in Git", a.Name)
	}
	for _, key := range []string{"repoURL", "path", "chart", "targetRevision"} {
		if unresolved(manifest.String(source, key)) && (key != "targetRevision" || remote(source).Kind != vfs.Git) {
			return tool.Unavailable(deploysRemedy, "%s of Application %s needs a value that is not in Git", key, a.Name)
		}
	}
	return nil
}

// isOnlyRef reports whether a source renders nothing, and is there for the values files of others.
func (a application) isOnlyRef(source map[string]any) bool {
	return manifest.String(source, "path")+manifest.String(source, "chart") == "" && (len(a.Sources) > 1 || source["ref"] != nil)
}

const overridesPrefix = ".argocd-source"

// overrideFiles returns the names of the files that change how a folder is rendered, weakest first.
func (a application) overrideFiles() []string {
	suffixes := []string{""}
	if a.Name != "" {
		suffixes = slices.Compact([]string{"", "-" + a.Name, "-" + a.Instance})
	}
	return seq.Map(suffixes, func(suffix string) string { return overridesPrefix + suffix + ".yaml" })
}

func (a application) run(own *vfs.FS) tool.Output {
	var out tool.Output
	var starts []int
	for _, fields := range a.Sources {
		if err := a.checkLocation(fields); err != nil {
			out.Add(tool.Failed(err))
			continue
		}
		if a.isOnlyRef(fields) {
			continue
		}
		rendered := (&source{app: a, own: own, fields: fields}).render()
		starts = append(starts, len(out.Docs))
		out.Add(rendered)
	}
	for i := 1; i < len(starts); i++ {
		a.override(out.Docs[starts[i-1]:starts[i]], out.Docs[starts[i]:])
	}
	for i, doc := range out.Docs {
		options := manifest.String(doc.Body, "metadata", "annotations", syncOptions)
		if a.NoDelete && !strings.Contains(options, "Delete=") {
			out.Docs[i].Traits |= model.Outlives
		}
	}
	if a.LacksNamespace {
		tool.Excuse(&out, "it fails without its destination namespace", deploysRemedy)
	}
	if a.Lacks != "" {
		tool.Excuse(&out, "it fails without "+a.Lacks+" of its cluster", metadataRemedy)
	}
	tool.DropUnknown(&out, "Keep the revision and other run-time values out of the name")
	return out
}

// override marks the objects of one source that a later source replaces, which is Argo CD's way to patch a chart.
// Two copies in the one source are a mistake all the same.
func (a application) override(earlier, later []manifest.Doc) {
	id := func(doc manifest.Doc) model.ID {
		id := manifest.ID(doc.Body)
		if id.Namespace == model.UnknownNamespace || manifest.ClusterScoped(id.Group, id.Kind) {
			id.Namespace = a.Namespace
		}
		return id
	}
	replaced, copies := seq.Set(seq.Map(later, id)), map[model.ID]int{}
	for _, doc := range earlier {
		if !marks().Read(doc.Body).Has(model.Yields) {
			copies[id(doc)]++
		}
	}
	for i, doc := range earlier {
		if replaced[id(doc)] && copies[id(doc)] == 1 {
			earlier[i].Traits |= model.Yields
		}
	}
}

// remote says where the files of a source are.
func remote(source map[string]any) vfs.Remote {
	url, revision := manifest.String(source, "repoURL"), manifest.Scalar(source, "targetRevision")
	if chart := manifest.String(source, "chart"); chart != "" {
		if !strings.Contains(url, "://") {
			url = "oci://" + url
		}
		return vfs.Remote{Kind: vfs.Chart, URL: url, Name: chart, Ref: cmp.Or(revision, "*")}
	}
	found := vfs.Remote{Kind: vfs.Git, URL: url}
	if strings.HasPrefix(url, "oci://") {
		found.Kind = vfs.Artifact
	}
	if isRange(revision) {
		found.Range = revision
	} else if revision != "HEAD" {
		found.Ref = strings.TrimPrefix(revision, "refs/heads/")
	}
	return found
}

func isRange(revision string) bool {
	if !strings.ContainsAny(revision, "*^~<>=| ") && !strings.HasSuffix(revision, ".x") {
		return false
	}
	_, err := semver.NewConstraint(revision)
	return err == nil
}
