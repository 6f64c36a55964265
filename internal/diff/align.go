package diff

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/index"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/render/config"
)

// align returns the target's index with its owners' ids and clusters changed to those in the merge result, where the
// difference is not one that a check should report. Usually it returns the index unchanged.
func align(target, merged *index.Index) *index.Index {
	placedAlike := func(a, b *index.Entry) bool {
		old, now := &a.Owner, &b.Owner
		return a == b || old.ID == now.ID && old.Cluster == now.Cluster && old.KeyCluster == now.KeyCluster &&
			old.Path == now.Path && old.At.Path == now.At.Path && old.Holder == now.Holder &&
			slices.Equal(old.Keys, now.Keys) && slices.Equal(old.Seeds, now.Seeds)
	}
	if slices.EqualFunc(target.Entries, merged.Entries, placedAlike) {
		return target
	}
	entries := target.Copies()
	ids := renumbering(entries, merged.Copies())
	for i := range entries {
		entries[i].Owner.Rename(ids)
	}
	entries = borrowClusters(entries, merged, slices.Contains(merged.Config.PlacingEdits(target.Config), "deploys"))
	if slices.EqualFunc(target.Entries, entries, func(a *index.Entry, b index.Entry) bool { return placedAlike(a, &b) }) {
		return target
	}
	return index.New(target.Header, entries)
}

// renumbering returns the ids that the target's owners have in the merge result. Namesakes, such as one release in
// several overlays, are numbered by position, which shifts when one comes or goes.
func renumbering(target, merged []index.Entry) map[model.OwnerID]model.OwnerID {
	hasNamesakes, taken := map[model.OwnerID]bool{}, model.TakenIDs{}
	for _, entry := range slices.Concat(target, merged) {
		if id := entry.Owner.ID; id.Number > 0 {
			hasNamesakes[id.Unnumbered()] = true
		}
	}
	for _, entry := range merged {
		taken[entry.Owner.ID] = true
	}
	namesakes := func(entries []index.Entry) []likeness {
		return seq.Map(seq.Filter(entries, func(e index.Entry) bool { return hasNamesakes[e.Owner.ID.Unnumbered()] }), likenessOf)
	}
	old := namesakes(target)
	partners := seq.Pair(old, namesakes(merged),
		func(l likeness) any {
			return [...]any{l.name, l.roots, l.cluster, l.keys, l.path, l.file, l.holder, l.revision}
		},
		func(l likeness) any { return [...]any{l.name, l.roots, l.cluster, l.keys, l.path, l.file} },
		func(l likeness) any { return [...]any{l.name, l.roots, l.keys, l.path} },
		func(l likeness) any { return [...]any{l.name, l.roots, l.cluster} },
		func(l likeness) any { return [...]any{l.name, l.cluster, l.keys, l.path} },
		func(l likeness) any { return [...]any{l.name, l.roots} })
	ids := map[model.OwnerID]model.OwnerID{}
	for i, l := range old {
		if partners[i] != nil {
			ids[l.id] = partners[i].id
		} else { // It is gone, and gets an id that the merge result does not use.
			ids[l.id] = taken.Take(l.name)
		}
	}
	return ids
}

// likeness is what namesakes are told apart by.
type likeness struct {
	id, name, holder                  model.OwnerID
	cluster                           model.Cluster
	roots, keys, path, file, revision string
}

func likenessOf(entry index.Entry) likeness {
	o := &entry.Owner
	return likeness{
		id: o.ID, name: o.ID.Unnumbered(), holder: o.Holder.Unnumbered(), cluster: o.Cluster,
		roots: fmt.Sprint(o.Seeds), keys: fmt.Sprint(o.Keys), path: o.Path, file: o.At.Path, revision: o.Revision,
	}
}

// lenders finds the owners of the merge result from which one of the target may take its clusters.
type lenders struct {
	config *config.Config
	byID   map[model.OwnerID][]*model.Owner
	// byPath has one owner for each cluster that a folder goes to.
	byPath map[string][]*model.Owner
	// names holds the name of each declared cluster.
	names map[string]string
}

// borrowClusters gives the target's owners the merge result's clusters where their own are unknown, so that naming a
// cluster turns no old finding new.
func borrowClusters(target []index.Entry, merged *index.Index, editsDeploys bool) (borrowed []index.Entry) {
	l := lenders{merged.Config, map[model.OwnerID][]*model.Owner{}, map[string][]*model.Owner{}, map[string]string{}}
	for _, entry := range merged.Entries {
		// A deploys entry that the change did not edit says nothing new about the target. If it matches a folder only
		// after the change, the folder was not deployed before.
		o := &entry.Owner
		l.add(o)
		if o.ID.Scheme != model.DeployScheme || editsDeploys && o.At.Path == config.FileName {
			l.addFolder(o)
		}
	}
	for _, entry := range target {
		// A folder that turns out to go to several clusters was on each of them.
		for i, lender := range l.of(&entry.Owner) {
			changed := entry
			o := &changed.Owner
			o.Cluster, o.KeyCluster = l.borrow(o.Cluster, lender.Cluster), l.borrow(o.KeyCluster, lender.KeyCluster)
			if i > 0 {
				o.ID.Copy, o.Notes = lender.Cluster.String(), nil
			}
			borrowed = append(borrowed, changed)
		}
	}
	return borrowed
}

func (l lenders) add(o *model.Owner) {
	l.byID[o.ID] = append(l.byID[o.ID], o)
	if first := o.ID; first.Copy != "" {
		first.Copy = ""
		l.byID[first] = append(l.byID[first], o)
	}
	for _, c := range []model.Cluster{o.Cluster, o.KeyCluster} {
		l.names[c.Declared] = cmp.Or(l.names[c.Declared], c.Name)
	}
}

func (l lenders) addFolder(o *model.Owner) {
	dir := o.Path
	if o.ID.Scheme == model.DeployScheme && o.Size > 0 && o.Objects()[0].At.Path == dir {
		dir = path.Dir(dir) // The entry names a file.
	}
	if !slices.ContainsFunc(l.byPath[dir], func(known *model.Owner) bool { return known.Cluster == o.Cluster }) {
		l.byPath[dir] = append(l.byPath[dir], o)
	}
}

func (l lenders) of(o *model.Owner) []*model.Owner {
	byID, byPath := l.byID[o.ID], l.byPath[o.Path]
	switch {
	case byID != nil && o.Cluster.Name == "":
		return byID
	case byID != nil:
		return byID[:1]
	case byPath == nil:
		named := model.Cluster{Name: cmp.Or(l.config.ClusterFor(o.Path), l.config.DefaultFor(o.Path))}
		return []*model.Owner{{Cluster: named, KeyCluster: named}}
	case o.Guessed && o.Cluster == model.Cluster{}:
		return byPath
	}
	return byPath[:1]
}

func (l lenders) borrow(own, lent model.Cluster) model.Cluster {
	switch {
	case own.Name != "":
	case own.Declared != "":
		own.Name = cmp.Or(l.names[own.Declared], cluster.ConfiguredName(l.config, own))
	default:
		lent.Hub = lent.Hub || own.Hub && lent.Declared == ""
		return lent
	}
	return own
}
