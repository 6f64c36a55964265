package index

import (
	"path"
	"slices"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tools"
)

// fileSet is sorted paths.
type fileSet []string

func (s fileSet) has(path string) bool {
	_, found := slices.BinarySearch(s, path)
	return found
}

// coversOf returns, by repository, the files that the owners of other repositories deploy or leave out on purpose.
func coversOf(indexes []*Index) map[string]fileSet {
	byName, covers := map[string]*Index{}, map[string]fileSet{}
	for _, ix := range indexes {
		byName[ix.Repo] = ix
	}
	for _, ix := range indexes {
		for repo := range ix.Covers {
			if other := byName[repo]; other != nil {
				covers[repo] = append(covers[repo], ix.takesFrom(other)...)
			}
		}
	}
	for _, files := range covers {
		slices.Sort(files)
	}
	return covers
}

// coversIn returns the files of another repository that this one's owners deploy or leave out on purpose.
func (ix *Index) coversIn(other *Index) fileSet {
	files := ix.Covers[other.Repo]
	if len(ix.Excludes) == 0 {
		return files
	}
	inUse := other.entryFilesExcludedBy(ix)
	return seq.Without(files, func(file string) bool { return slices.Contains(inUse, file) })
}

// entryFilesExcludedBy returns the files of this repository that a peer's deployer only excludes, although they declare
// an owner that is in use. An exclude says only that this deployer does not apply a file.
func (ix *Index) entryFilesExcludedBy(peer *Index) (files []string) {
	excluded, entries := seq.Set(seq.Map(peer.Excludes, model.Location.File)), ix.byID()
	for _, entry := range ix.Entries {
		o, holder := &entry.Owner, entries[entry.Owner.Holder.String()]
		if holder == nil || !holder.Owner.Guessed || !excluded[o.At.File()] || tools.Kind(o.Tool).Release {
			continue
		}
		seed := &holder.Owner
		replaced := len(o.Keys) > 0 && slices.ContainsFunc(peer.Entries, func(other *Entry) bool { return sameKeys(&other.Owner, o) })
		deploysMore := slices.ContainsFunc(o.Objects(), func(object model.Object) bool {
			covered := fileSet(peer.Covers[object.At.Repo]).has(object.At.Path)
			return !vfs.Holds(seed.Path, object.At.Path) && (!covered || excluded[object.At.File()])
		})
		if replaced || !deploysMore && o.Rendered() {
			continue
		}
		files = append(files, o.At.Path)
		if !tools.Kind(seed.Tool).Loose {
			files = append(files, seed.At.Path)
		}
	}
	return files
}

func sameKeys(a, b *model.Owner) bool { return slices.Equal(a.Keys, b.Keys) }

// byID maps the printed ids to their entries. An index of format 1 may have split an id into other parts.
func (ix *Index) byID() map[string]*Entry {
	entries := make(map[string]*Entry, len(ix.Entries))
	for _, entry := range ix.Entries {
		entries[entry.Owner.ID.String()] = entry
	}
	return entries
}

// uncover removes from a guessed owner the files that other owners deploy, and reports whether nothing is left of it.
func uncover(o *model.Owner, covered func(path string) bool) (gone bool) {
	switch {
	case !o.Guessed:
		return false
	case !tools.Kind(o.Tool).Loose:
		return covered(o.At.Path)
	}
	had := o.Size + len(o.Notes)
	o.Drop(func(at model.Location) bool { return at.Repo == o.Repo && covered(at.Path) })
	return had > 0 && o.Size+len(o.Notes) == 0
}

// dropCovered takes out the guessed owners that another repository deploys, and those found through them.
func (v *View) dropCovered(covers fileSet) {
	folders, gone := seq.Set(seq.Map(covers, path.Dir)), map[model.OwnerID]bool{}
	for _, o := range v.rows {
		if folders[o.Path] && uncover(o, covers.has) {
			gone[o.ID] = true
			v.Skipped = append(v.Skipped, model.Skip{Path: o.Path, Reason: "deployed from another repository"})
		}
	}
	for _, o := range v.rows {
		o.Unreached = o.Unreached || o.Guessed && !o.Expected && o.Origins == nil && o.Cluster.Declared == ""
	}
	goesToo := func(o *model.Owner) bool {
		rootless := len(o.Seeds) > 0 && seq.All(o.Seeds, func(root model.OwnerID) bool { return gone[root] })
		return rootless || o.At.Repo == o.Repo && covers.has(o.At.Path) || len(o.Seeds) == 1 && gone[o.Holder]
	}
	for known := -1; known != len(gone); {
		known = len(gone)
		for _, o := range v.rows {
			if !o.Holder.IsZero() && goesToo(o) {
				gone[o.ID] = true
			}
		}
	}
	for row, o := range v.rows {
		if gone[o.ID] {
			v.rows[row] = nil
		}
	}
	isFollowedLink := func(note model.Note) bool { return covers.has(note.File + "/") }
	v.Notes = seq.Without(v.Notes, isFollowedLink)
	// A note on a tool that dibs does not render goes if the other repository's owners read all its Jsonnet.
	isRead := func(at model.Location) bool { return covers.has(at.Path) && path.Ext(at.Path) == ".jsonnet" }
	v.Notes = seq.Without(v.Notes, func(note model.Note) bool { return note.Inputs != nil && seq.All(note.At, isRead) })
}
