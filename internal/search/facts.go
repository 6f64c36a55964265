package search

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/dibs/dibs/render"
	"github.com/dibs/dibs/render/config"
	"github.com/dibs/dibs/render/inventory"
)

// Claim is what a search needs to know of an owner's claim.
type Claim struct {
	Subject string
	Cluster inventory.Cluster
	// Proposed is set if an open pull request makes it.
	Proposed bool
	// OwnerID is set if the subject is an owner's id, which is found only by all of it, or of its folder.
	OwnerID bool
}

// Claims yields all that an owner can be found by.
func Claims(o *inventory.Owner) iter.Seq2[Claim, inventory.Claim] {
	return func(yield func(Claim, inventory.Claim) bool) {
		for subject, source := range o.Claims() {
			claim := Claim{Subject: subject, Cluster: o.Cluster}
			if source.Object == nil {
				claim.Cluster = o.KeyCluster
			} else if source.Object.Traits.Has(inventory.RuntimeName) {
				continue
			}
			if !yield(claim, source) {
				return
			}
		}
		if !slices.Contains(o.Keys, o.ID) {
			yield(Claim{Subject: o.ID, Cluster: o.Cluster, OwnerID: true}, inventory.Claim{Owner: o})
		}
	}
}

// Gaps returns the notes which mean that a repository may have claims that dibs did not see.
// Those about a file that no owner reads have an owner with no ID.
func Gaps(repo *render.Repository) []inventory.Remark {
	var gaps []inventory.Remark
	add := func(o *inventory.Owner, notes ...inventory.Note) {
		for _, note := range notes {
			if note.Blinds() {
				gaps = append(gaps, inventory.Remark{Owner: o, Note: note})
			}
		}
	}
	nobody := &inventory.Owner{Repo: repo.Name}
	if bad := repo.ConfigError; bad != nil {
		add(nobody, inventory.Note{
			Kind: inventory.RenderError, File: bad.File, Reason: bad.Cause, Remedy: "Correct that file",
			At: []inventory.Location{{Repo: repo.Name, Path: bad.File, Line: bad.Line}},
		})
	}
	for _, o := range repo.Owners {
		add(o, o.Notes...)
	}
	for _, remark := range repo.Remarks {
		add(remark.Owner, remark.Note)
	}
	add(nobody, repo.Notes...)
	return gaps
}

// Kinds returns the custom kinds that are defined or used, under the name of the repository whose file does so.
func Kinds(world *render.World) map[string][]inventory.Kind {
	type use struct{ repo, group, kind string }
	kinds, seen := map[string][]inventory.Kind{}, map[use]bool{}
	for _, repo := range world.Repos() {
		defined := world.DefinedKinds(repo.Name)
		for _, o := range repo.Owners {
			for i := range o.Objects {
				id, file := o.Objects[i].ID, o.Objects[i].At.Repo
				if kind, found := defined[id.Name]; found && id.Kind == "CustomResourceDefinition" {
					kinds[file] = append(kinds[file], kind)
				}
				if key := (use{file, id.Group, id.Kind}); !seen[key] {
					seen[key] = true
					if !isBuiltIn(id.Group) {
						kinds[file] = append(kinds[file], inventory.Kind{Group: id.Group, Kind: id.Kind})
					}
				}
			}
		}
	}
	return kinds
}

// Aliases returns the names and aliases of a configuration's clusters, as [PickCluster] takes them.
func Aliases(world *render.World, settings *config.Config) []inventory.Cluster {
	var known []inventory.Cluster
	add := func(name, alias string) {
		// Another repository may have the name itself for an alias.
		known = append(known, inventory.Cluster{Name: world.Cluster(inventory.Cluster{Name: name}).Name, Declared: alias})
	}
	if settings.Cluster != "" {
		add(settings.Cluster, settings.Cluster)
	}
	for name, cluster := range settings.Clusters {
		add(name, name)
		for _, alias := range cluster.Aliases {
			add(name, alias)
		}
	}
	slices.SortFunc(known, func(a, b inventory.Cluster) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Declared, b.Declared))
	})
	return slices.Compact(known)
}

// Clusters returns the clusters on which an owner's objects and keys lie, as far as they are known.
func Clusters(o *inventory.Owner) []inventory.Cluster {
	return slices.DeleteFunc([]inventory.Cluster{o.Cluster, o.KeyCluster}, func(c inventory.Cluster) bool {
		return c.Name+c.Declared == ""
	})
}
