package graph

import (
	"maps"
	"slices"

	"github.com/dibs/dibs/internal/discover"
	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tools"
)

// outline is all that the graph may know of what an owner renders. Most edits leave it as it was.
type outline struct {
	Follows string
	// Objects holds those that deployers read or may look up.
	Objects []model.Object
	// Notes have only a kind, an object and a file.
	Notes []model.Note
	// Holds lists the files with objects. Reads and Skipped are as in the result.
	// A guessed unit has none of the three, as it goes or stays whole, and covers nothing.
	Holds, Reads, Skipped []model.Location
}

func outlineOf(o *model.Owner, result *job.Result) (seen outline) {
	if result != nil {
		seen.Follows = result.Follows
	}
	for _, object := range o.Objects() {
		switch {
		case slices.ContainsFunc(object.Bodies, tools.IsDeployers):
			seen.Objects = append(seen.Objects, model.Object{ID: object.ID, At: object.At, Traits: object.Traits, Bodies: object.Bodies})
		case holdsData(object.ID):
			seen.Objects = append(seen.Objects, model.Object{ID: object.ID, At: object.At.File()})
		}
	}
	for _, note := range o.Notes {
		seen.Notes = append(seen.Notes, model.Note{Kind: note.Kind, Object: note.Object, At: []model.Location{note.At[0].File()}})
	}
	if !o.Guessed || tools.Kind(o.Tool).Loose {
		seen.Holds = filesOf(o.Objects())
	}
	if result != nil && (!o.Guessed || tools.Of(o.Tool).DeclareFile != nil) {
		seen.Reads, seen.Skipped = result.Files, result.Skipped
	}
	return seen
}

// outlineKey is equal for two nodes whose outlines are, whatever their task renders.
func (n *node) outlineKey() any {
	return [...]any{n.task.Key(), n.Tool, n.Path, n.At, n.Namespace, n.Guessed, n.yields, len(n.Notes)}
}

// Asked is what a plan has asked about the outlines. The rest of them can change, and the plan still holds.
type Asked struct {
	// IDs lists the objects that deployers looked up, without their namespaces.
	IDs []model.ID `json:"ids,omitempty"`
	// Files lists, sorted, those that could make an owner, declare one, or belong to another tool.
	Files []string `json:"files,omitempty"`
	// AllFiles is set if owners were compared by all that they read.
	AllFiles bool `json:"allFiles,omitzero"`
}

func (b *Builder) asked() Asked {
	files := seq.Map(b.filled, func(n *node) string { return n.At.Path })
	for _, s := range b.surveys {
		files = append(files, s.Found.Foreign...)
		files = append(files, seq.Map(s.Found.Units, func(unit discover.Unit) string { return unit.File })...)
		for _, folder := range s.Found.Folders {
			files = append(files, folder.Files...)
		}
	}
	slices.Sort(files)
	return Asked{IDs: slices.Collect(maps.Keys(b.lookedUp)), Files: slices.Compact(files), AllFiles: b.comparedReads}
}

func (a Asked) about(file model.Location) bool {
	_, listed := slices.BinarySearch(a.Files, file.Path)
	return listed || a.AllFiles
}

// digest sums up an outline, less the ConfigMaps, the Secrets and the files that nobody asked about.
func (o outline) digest(asked Asked) string {
	o.Objects = seq.Without(o.Objects, func(object model.Object) bool {
		return holdsData(object.ID) && object.Bodies == nil && !slices.Contains(asked.IDs, object.ID.In(""))
	})
	isOwn := func(file model.Location) bool { return file.Repo == "" }
	readsOwn := slices.ContainsFunc(o.Reads, isOwn)
	o.Holds = seq.Filter(o.Holds, asked.about)
	o.Reads = seq.Filter(o.Reads, func(file model.Location) bool { return !isOwn(file) || asked.about(file) })
	return digestOf(o, readsOwn)
}

func holdsData(id model.ID) bool {
	return id.Group == "" && (id.Kind == "ConfigMap" || id.Kind == "Secret")
}

// filesOf returns the files that some objects lie in, each once.
func filesOf(objects []model.Object) []model.Location {
	return seq.Distinct(seq.Map(objects, func(object model.Object) model.Location { return object.At.File() }))
}
