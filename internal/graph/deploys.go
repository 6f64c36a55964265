package graph

import (
	"cmp"
	"errors"
	"path"
	"slices"

	"github.com/dibs/dibs/internal/discover"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/render/config"
)

// listing is a deploys entry with its words filled in, and what lies at its path. A pattern gives one for each match.
type listing struct {
	Entry  config.Deploy
	Folder entryFolder
	// At is the entry's line. For one of the organisation's, it is the file that makes it apply to this repository.
	At model.Location
	// Unlisted is the name that the entry gives its cluster, if the organisation lists no such one.
	Unlisted string
	// Matched is set if a pattern gave it. Position is that of its entry in the configuration.
	Matched  bool
	Position int
}

// entryFolder is what lies at the path of a deploys entry. If nothing does, it has only Notes.
type entryFolder struct {
	Kind model.Tool
	// UnitFile makes the folder a unit. Without one, Files lists its manifests.
	UnitFile string
	Files    []string
	Notes    []model.Note
}

// declaredByEntries returns the owners of the deploys entries.
func (g *graph) declaredByEntries() (seeds []*node) {
	for _, l := range g.survey.Listings {
		entry, folder := l.Entry, l.Folder
		if holdsEntryFile(g.survey.Found, entry.Path) { // The entry only names the cluster.
			continue
		}
		part := path.Join(entry.Namespace, entry.Release)
		on := model.Cluster{Name: cmp.Or(entry.Cluster, g.config.ClusterFor(entry.Path))}
		owner := model.Owner{
			ID:   model.OwnerID{Scheme: model.DeployScheme, Name: entry.Path, Part: part, Where: cmp.Or(entry.Cluster, l.Unlisted)},
			Tool: cmp.Or(folder.Kind, looseKind()), Path: entry.Path, At: l.At,
			Cluster: on, KeyCluster: on, Namespace: entry.Namespace, Notes: folder.Notes,
		}
		var render tool.Job
		if folder.Kind != "" {
			render = tools.Of(folder.Kind).Adopt(&owner, folder.Files, entry)
		}
		seeds = append(seeds, g.newSeed(owner, render))
	}
	return seeds
}

// holdsEntryFile reports whether a folder has a file that declares the folder's owners.
func holdsEntryFile(found discover.Result, dir string) bool {
	return slices.ContainsFunc(found.EntryPoints, func(point tool.EntryPoint) bool {
		return path.Dir(point.File) == dir && tools.Kind(point.Kind).EntryFile != ""
	})
}

// listedPaths returns the paths of the deploys entries that apply to the repository.
func (g *graph) listedPaths() []string {
	return seq.Map(g.survey.Listings, func(l listing) string { return l.Entry.Path })
}

// listedValues returns the values files of the deploys entries. They are no manifests, even if their chart fails.
func (g *graph) listedValues() map[string]bool {
	return seq.Set(slices.Concat(seq.Map(g.survey.Listings, func(l listing) []string { return l.Entry.Values })...))
}

// withUnlisted keeps the repository's default cluster from the matches that were meant for another.
func withUnlisted(settings *config.Config, listings []listing) *config.Config {
	extended := *settings
	for _, l := range listings {
		if l.Unlisted != "" {
			extended.Unlisted = append(slices.Clip(extended.Unlisted), vfs.Glob(l.Entry.Path))
		}
	}
	return &extended
}

// clustersOf returns the names that some listings give to clusters.
func clustersOf(listings []listing) []string {
	names := seq.Map(listings, func(l listing) string { return l.Entry.Cluster })
	return seq.Without(seq.Distinct(names), func(name string) bool { return name == "" })
}

func (b *Builder) entryFolder(entry config.Deploy) entryFolder {
	files, err := b.Files.ReadDir(entry.Path)
	if _, unavailable := errors.AsType[*vfs.UnavailableError](err); unavailable {
		return entryFolder{Notes: tool.Failed(err).Notes}
	}
	switch b.Files.Stat(entry.Path) {
	case vfs.Missing:
		return entryFolder{Notes: []model.Note{{
			Kind: model.RenderError, Reason: entry.Path + " does not exist", Remedy: "Correct or remove the `deploys` entry",
		}}}
	case vfs.File:
		return entryFolder{Kind: looseKind(), Files: []string{entry.Path}}
	}
	if unit := b.unitAt(entry); unit.Kind != "" {
		return unit
	}
	// The folder is read as "kubectl apply -f" does: without its subfolders.
	folder := entryFolder{Kind: looseKind()}
	for _, file := range files {
		if manifest.HasExtension(file.Name) && file.Kind != vfs.Dir && file.Name != config.FileName {
			folder.Files = append(folder.Files, path.Join(entry.Path, file.Name))
		}
	}
	return folder
}

// unitAt returns the unit that an entry's folder is, if any. If it is several, a release's name picks the chart.
func (b *Builder) unitAt(entry config.Deploy) (unit entryFolder) {
	isThere := func(name string) bool { return b.Files.Stat(path.Join(entry.Path, name)) == vfs.File }
	for _, layout := range tools.Layouts() {
		isNamed := entry.Release != "" && tools.Kind(layout.Kind).Release
		if unit.Kind != "" && !isNamed {
			continue
		}
		if name, found := seq.Find(layout.UnitFiles, isThere); found {
			unit = entryFolder{Kind: layout.Kind, UnitFile: path.Join(entry.Path, name)}
		}
	}
	return unit
}
