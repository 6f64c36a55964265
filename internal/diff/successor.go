package diff

import (
	"cmp"
	"maps"
	"path"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/lookalike"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tools"
)

// Successor returns the owner that takes an old one's place: itself, the new one that it was renamed to, or nil.
func (d *Diff) Successor(old *model.Owner) *model.Owner {
	if now := d.Now(old); now != nil || d.lostSightOf(old, old.At) {
		return now
	}
	isNew := func(now *model.Owner) bool { return now.Repo == old.Repo && now.Tool == old.Tool && d.Was(now) == nil }
	mayFollow := func(now *model.Owner) bool {
		return isNew(now) && now.Cluster.String() == d.After.Cluster(old.Cluster).String() && !d.NeverMeet(old, now)
	}
	for _, shift := range d.Shifts {
		movesObject := shift.Kind == report.Moved && shift.From.IsObject() && shift.To.IsObject()
		if movesObject && shift.From.Owner == old && mayFollow(shift.To.Owner) {
			return shift.To.Owner
		}
	}

	// A new release name renames the objects too, so none is seen to move.
	entryFile := tools.Kind(old.Tool).EntryFile
	candidates := seq.Filter(d.New, func(now *model.Owner) bool { return mayFollow(now) && deploysTheSame(old, now) })
	namedAlike := seq.Filter(candidates, func(now *model.Owner) bool {
		return entryFile == "" && path.Base(now.ID.Name) == path.Base(old.ID.Name)
	})
	inItsFile := seq.Filter(candidates, func(now *model.Owner) bool { return d.becomes(old.At, now.At) })
	switch {
	case len(namedAlike) == 1:
		return namedAlike[0]
	case len(inItsFile) == 1:
		return inItsFile[0]
	case entryFile == "":
		return nil
	}
	// Its folder may have moved. Git's rename detection decides, since the objects may be unknown, or be named after
	// the folder.
	entryOf := func(o *model.Owner) model.Location {
		return model.Location{Repo: o.Repo, Path: path.Join(o.Path, entryFile)}
	}
	before := old.PlacementsOn(d.After.Cluster(old.Cluster))
	return cmp.Or(seq.Filter(d.New, func(now *model.Owner) bool {
		return isNew(now) && now.Path != old.Path && now.ID.Part == old.ID.Part && d.becomes(entryOf(old), entryOf(now)) &&
			cluster.RelateAll(before, now.Placements()) != cluster.Different
	})...)
}

func deploysTheSame(old, now *model.Owner) bool {
	switch {
	case !old.HasController():
		return old.Path == now.Path
	case tools.Kind(old.Tool).Release:
		return old.Chart == now.Chart
	}
	// Such an owner keeps its objects when it is renamed, unless the objects are named after it.
	return old.Path == now.Path && old.Namespace == now.Namespace && maps.Equal(namespacesOf(old), namespacesOf(now))
}

func namespacesOf(o *model.Owner) map[string]bool {
	return seq.Set(seq.Map(o.Objects(), func(object model.Object) string { return object.ID.Namespace }))
}

// NeverMeet reports whether an old owner and a new one are on clusters without names, and plainly on different ones.
func (d *Diff) NeverMeet(old, now *model.Owner) bool {
	if now.Cluster.IsNamedOrDeclared() || seq.Overlap(old.Seeds, now.Seeds) {
		return false
	}
	relation := cluster.RelateAll(old.Placements(), now.Placements())
	return relation == cluster.Different || relation == cluster.Unsure && d.After.Judge.Resemble(old, now) == lookalike.Alternatives
}
