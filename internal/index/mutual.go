package index

import (
	"cmp"
	"slices"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
)

// Two repositories may deploy each other's folders, and then both indexes hold the same owners. If each gave way to the
// other, nobody would have them. So an owner that is taken over takes nothing over itself.

// takesFrom returns the files of another repository whose owners give way to this one's.
func (ix *Index) takesFrom(other *Index) fileSet {
	if len(other.Covers[ix.Repo]) == 0 {
		return ix.coversIn(other)
	}
	ours, theirs := ix.coversAfter(other, other.coversIn(ix)), other.coversAfter(ix, ix.coversIn(other))
	// The repository that still covers more files takes over. In a cycle neither covers any, and the order of names decides.
	if cmp.Or(len(ours)-len(theirs), cmp.Compare(other.Repo, ix.Repo)) > 0 {
		return ix.coversAfter(other, theirs)
	}
	return ours
}

// coversAfter returns what the index still covers in another repository once some of its own files are taken over.
func (ix *Index) coversAfter(other *Index, taken fileSet) fileSet {
	view := newView(ix, "", Surroundings{covers: map[string]fileSet{ix.Repo: taken}})
	isTheirs := func(object model.Object) bool { return object.At.Repo == other.Repo }
	var folders []string
	files, lostAny := map[string]bool{}, false
	for row, entry := range ix.Entries {
		objects := seq.Filter(entry.Owner.Objects(), isTheirs)
		switch {
		case len(objects) == 0:
		case view.rows[row] == nil:
			lostAny = true
		default:
			folders = append(folders, entry.Owner.Path)
			for _, object := range objects {
				files[object.At.Path] = true
			}
		}
	}
	return seq.Filter(ix.coversIn(other), func(file string) bool {
		return !lostAny || files[file] || slices.ContainsFunc(folders, func(dir string) bool { return vfs.Holds(dir, file) })
	})
}
