package index

import (
	"maps"
	"slices"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/render/config"
)

// A typo does not remove objects from a cluster, so it must not remove claims from an index. This file restores, from
// the last index, what a repository no longer renders. None of it is cached, as it depends on the repository's history.

// fault identifies a fault in one file, whichever line it is on.
type fault struct {
	File  string      `json:"file"`
	Fault model.Fault `json:"fault"`
}

func faultOf(note model.Note) fault { return fault{note.At[0].Path, note.Fault()} }

// WithLastGood returns the index with the claims, and the whole owners, that only a fault hides.
func (ix *Index) WithLastGood(last *Index) *Index {
	before, entries := last.byID(), ix.Copies()
	// This comes first, as an owner that has got its objects back no longer looks empty.
	vanished := ix.vanishedSince(last)
	kept := slices.Clone(vanished)
	for i := range entries {
		old := before[entries[i].Owner.ID.String()]
		if old != nil && entries[i].keepHidden(old) {
			kept = append(kept, entries[i])
		}
	}
	if len(kept) == 0 {
		return ix
	}
	keptFiles, all := filesOf(kept), vanished
	for _, entry := range entries {
		o, old := &entry.Owner, before[entry.Owner.ID.String()]
		if !o.Stale && (old == nil || old.Owner.Size == 0) {
			giveWay(o, kept, keptFiles)
		}
		if old != nil || o.Size+len(o.Keys)+len(o.Notes) > 0 {
			all = append(all, entry)
		}
	}
	// What the kept claims mean to others stays too: the scope of their kinds, and whose files they come from.
	header := ix.Header
	header.Amended, header.KeptDefinitions = true, last.Definitions()
	for repo, paths := range last.Covers {
		header.Cover(seq.Map(paths, func(path string) model.Location { return model.Location{Repo: repo, Path: path} }))
	}
	return New(header, all)
}

// knownFaults returns the faults that the owner already had when its claims were seen. Those cannot hide any of the claims.
func (e *Entry) knownFaults() []fault {
	if e.Owner.Stale {
		return e.KnownFaults
	}
	return seq.Map(seq.Filter(e.Owner.Notes, model.Note.IsGap), faultOf)
}

// mayHide reports whether a note may be the reason that an owner lacks the objects which a file used to define.
func mayHide(o *model.Owner, note model.Note, file string) bool {
	if tools.Kind(o.Tool).Loose && note.File != "" {
		return note.IsGap() && note.File == file
	}
	// A notice about part of an owner can last forever. If it hid claims, objects that are really deleted would never
	// leave the index.
	return note.Kind == model.RenderError || note.IsGap() && o.Size == 0
}

// keepHidden restores the owner's earlier claims that its new faults hide, and reports whether there were any.
func (e *Entry) keepHidden(former *Entry) bool {
	o, old, known := &e.Owner, &former.Owner, former.knownFaults()
	newFaults := seq.Filter(o.Notes, func(note model.Note) bool { return note.IsGap() && !slices.Contains(known, faultOf(note)) })
	if len(newFaults) == 0 && !e.Unreachable {
		return false
	}
	hides := func(file string) bool {
		return e.Unreachable || slices.ContainsFunc(newFaults, func(note model.Note) bool { return mayHide(o, note, file) })
	}
	objects, anyHidden := withHidden(o.Objects(), old.Objects(), hides)
	lacksKeys := len(o.Keys) == 0 && len(old.Keys) > 0 && hides(old.At.Path)
	if !anyHidden && !lacksKeys {
		return false
	}
	if lacksKeys {
		o.Keys, o.KeyCluster, o.Prunes = old.Keys, old.KeyCluster, old.Prunes
	}
	if o.Cluster.Declared == "" && old.Cluster.Declared != "" { // the broken file may be what declared it
		o.Cluster = old.Cluster
	}
	contents := *o.Contents()
	contents.Objects, contents.Digests = objects, map[string]string{}
	contents.Reads = slices.Compact(slices.Sorted(slices.Values(slices.Concat(contents.Reads, old.Contents().Reads))))
	maps.Copy(contents.Digests, old.Contents().Digests)
	maps.Copy(contents.Digests, o.Contents().Digests)
	o.SetContents(contents)
	o.Stale, e.KnownFaults = true, known
	return true
}

// withHidden returns an owner's objects plus the former ones that are hidden. A former object also replaces an
// Incomplete one with the same id.
func withHidden(objects, former []model.Object, hides func(file string) bool) (all []model.Object, anyHidden bool) {
	restorable := map[model.ID]bool{}
	for _, object := range former {
		restorable[object.ID] = !object.Traits.Has(model.Incomplete) && hides(object.At.Path)
	}
	has := map[model.ID]bool{}
	for _, object := range objects {
		if !object.Traits.Has(model.Incomplete) || !restorable[object.ID] {
			all, has[object.ID] = append(all, object), true
		}
	}
	for _, object := range former {
		if !has[object.ID] && hides(object.At.Path) {
			all, anyHidden = append(all, object), true
		}
	}
	return all, anyHidden
}

// vanishedSince returns the owners of the last index that are gone only because a fault hides what declares them.
func (ix *Index) vanishedSince(last *Index) (vanished []Entry) {
	before, now := last.byID(), ix.byID()
	for found := true; found; { // an owner that is kept may have declared others
		found = false
		for _, old := range last.Entries {
			id, holderID := old.Owner.ID.String(), old.Owner.Holder.String()
			if now[id] != nil {
				continue
			}
			known, holder := old.KnownFaults, now[holderID]
			if !old.Vanished {
				known = last.faultsAround(&old.Owner, before[holderID])
			}
			isNew := func(f fault) bool { return !slices.Contains(known, f) }
			if holder != nil && (holder.Vanished || holder.Unreachable) || slices.ContainsFunc(ix.faultsAround(&old.Owner, holder), isNew) {
				now[id], found = old.asVanished(known), true
				vanished = append(vanished, *now[id])
			}
		}
	}
	return vanished
}

// faultsAround returns the faults that could hide an owner: in the file that declares it, and of its holder, if any.
func (ix *Index) faultsAround(o *model.Owner, holder *Entry) (faults []fault) {
	for _, other := range ix.Entries {
		for _, note := range other.Owner.Notes {
			inItsFile := note.At[0].File() == o.At.File() && o.At.Path != config.FileName
			if note.IsGap() && inItsFile || other == holder && mayHide(&holder.Owner, note, o.At.Path) {
				faults = append(faults, faultOf(note))
			}
		}
	}
	return faults
}

func (e Entry) asVanished(known []fault) *Entry {
	e.Owner.Stale, e.Vanished, e.KnownFaults = true, true, known
	e.Owner.Notes = []model.Note{{
		Kind: model.Unrendered, At: []model.Location{e.Owner.At},
		Reason: "the owner that declares it no longer renders, so its last good claims are used", Remedy: "Correct that first",
	}}
	return &e
}

// giveWay empties an owner that exists only because of a fault, so that it does not collide with the restored one. The
// base of a broken overlay looks like an owner itself, and a declaration gets another id when its entry folder is no
// longer known.
func giveWay(o *model.Owner, kept []Entry, keptFiles map[string]bool) {
	isKept := func(other Entry) bool {
		return other.Vanished && !o.Guessed && other.Owner.Tool == o.Tool && other.Owner.At.Path == o.At.Path && sameKeys(&other.Owner, o)
	}
	switch {
	case slices.ContainsFunc(kept, isKept):
		o.Keys = nil
		o.SetObjects(nil)
	case uncover(o, func(file string) bool { return keptFiles[file] }):
		o.Notes = nil
		o.SetObjects(nil)
	}
}

// filesOf returns the files of their own repository that some owners are rendered from.
func filesOf(entries []Entry) map[string]bool {
	files := map[string]bool{}
	for _, entry := range entries {
		contents := entry.Owner.Contents()
		for _, path := range contents.Reads {
			files[path] = true
		}
		for _, object := range contents.Objects {
			files[object.At.Path] = files[object.At.Path] || object.At.Repo == entry.Owner.Repo
		}
	}
	return files
}
