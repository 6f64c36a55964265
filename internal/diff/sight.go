package diff

import (
	"slices"

	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/internal/world"
)

// A claim that dibs can no longer see has not been removed. This file tells the two apart, so that breaking a render
// never counts as fixing a finding.

// becomes reports whether the change keeps or renames one location's file as another's.
func (d *Diff) becomes(old, now model.Location) bool {
	return old.Repo == now.Repo && (old.Path == now.Path || old.Repo == d.Repo && d.mergedPath(old.Path) == now.Path)
}

// lostSightOf reports whether dibs can no longer see what an owner of the target claimed at a line.
// If the owner is gone, it asks the same of the line that declared it.
func (d *Diff) lostSightOf(old *model.Owner, at model.Location) bool {
	for seen := map[*model.Owner]bool{}; old != nil && !seen[old]; {
		if now := d.Now(old); now != nil {
			return d.newlyHides(now, old, at)
		}
		seen[old], at, old = true, old.At, d.Before.Owner(old.Repo, old.Holder)
	}
	return false
}

// newlyHides reports whether now has more notes that hide the line at than old has, which may be nil.
func (d *Diff) newlyHides(now, old *model.Owner, at model.Location) bool {
	if now.Rendered() {
		return false
	}
	type key struct {
		file, at string
		fault    model.Fault
	}
	known := map[key]int{}
	if old != nil {
		for _, note := range old.Notes {
			at := note.At[0]
			if at.Repo == d.Repo {
				at.Path = d.mergedPath(at.Path)
			}
			known[key{note.File, at.Path, note.Fault()}]++
		}
	}
	for _, note := range now.Notes {
		k := key{note.File, note.At[0].Path, note.Fault()}
		known[k]--
		hidesAll := !tools.Kind(now.Tool).Loose || note.File == ""
		if note.IsGap() && known[k] < 0 && (hidesAll || d.becomes(at, model.Location{Repo: now.Repo, Path: note.File})) {
			return true
		}
	}
	return false
}

// mayLiveOn reports whether a claim that the merge result lacks may lie unseen in its owner, or in one that took its place.
func (d *Diff) mayLiveOn(claim finding.Claim) bool {
	old := claim.Source.Owner
	if d.lostSightOf(old, claim.At) || d.Now(old) == nil && d.isObscured(old) {
		return true
	}
	isKey := claim.Source.IsKey() && claim.Note == nil
	return d.Now(old) == nil && slices.ContainsFunc(d.New, func(now *model.Owner) bool {
		return now.Repo == old.Repo && !now.Rendered() && (!isKey || len(now.Keys) == 0) &&
			d.newlyHides(now, d.Was(now), claim.At) && (now.Path == old.Path || d.takesOver(now, claim))
	})
}

// takesOver reports whether an owner has the file of a claim, or of that claim's owner, wherever it has moved.
func (d *Diff) takesOver(now *model.Owner, claim finding.Claim) bool {
	return now.Guessed && d.becomes(claim.OwnerAt, now.At) ||
		slices.ContainsFunc(now.Notes, func(note model.Note) bool { return d.becomes(claim.At, note.At[0]) })
}

// isObscured reports whether the file that declared an owner now has a new gap, or an owner whose key is unknown.
func (d *Diff) isObscured(old *model.Owner) bool {
	if !old.IsPipelined() {
		return false
	}
	gapsIn := func(w *world.World) int {
		return len(seq.Filter(w.Repo(old.Repo).Notes, func(note model.Note) bool { return note.IsGap() && d.becomes(old.At, note.At[0]) }))
	}
	return gapsIn(d.After) > gapsIn(d.Before) || slices.ContainsFunc(d.New, func(now *model.Owner) bool {
		return now.ValuesFrom != "" && d.Was(now) == nil && d.becomes(old.At, now.At)
	})
}
