package starter

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/world"
	"github.com/dibs/dibs/render/config"
)

// infer returns what some repositories point to, with a doubt on all that Git does not show. Nothing is active yet.
func infer(repos []*world.Repository, list lister) ([]*candidate, []*convention) {
	repos = seq.Filter(repos, func(repo *world.Repository) bool { return repo.Config != nil && repo.Index != nil })
	clusters := slices.Concat(configuredClusters(repos), declaredClusters(repos))
	clusters = join(clusters, func(a, b *candidate) bool {
		if a.isConfigured() && b.isConfigured() {
			return a.name == b.name
		}
		return a.relates(b, cluster.Same)
	})
	clusters = joinNamesakes(clusters)
	clusters = followDeployers(clusters, repos)
	conventions := findConventions(repos, clusters, list)
	clusters = addFolders(clusters, repos, conventions)
	doubtUnproven(clusters)
	slices.SortStableFunc(clusters, func(a, b *candidate) int { return cmp.Compare(a.name, b.name) })
	return clusters, conventions
}

// applied returns the owners that are in Git, and not those that a controller will make.
func applied(repo *world.Repository) []*model.Owner {
	return repo.Owners[:len(repo.Owners)-len(repo.Predicted)]
}

// configuredClusters returns the clusters that configuration files name, whether or not an owner goes there.
func configuredClusters(repos []*world.Repository) (clusters []*candidate) {
	names := cluster.NewNames(seq.Map(repos, func(repo *world.Repository) *config.Config { return repo.Config }))
	for _, repo := range repos {
		written := slices.Concat([]string{repo.Config.Cluster}, slices.Sorted(maps.Keys(repo.Config.Clusters)), repo.Index.Clusters)
		for _, name := range seq.Without(seq.Distinct(written), func(name string) bool { return name == "" }) {
			known := names.Apply(model.Cluster{Name: name})
			c := &candidate{
				name: known.Name, configured: []string{name}, placements: []model.Placement{{Repo: repo.Name, Cluster: known}},
				evidence: []clue{{repo.Name, "Its configuration names " + name + "."}},
			}
			for _, alias := range repo.Config.Clusters[name].Aliases {
				if strings.Contains(alias, "://") && !cluster.IsLocalURL(alias) {
					known.Kind, known.Declared = model.APIServer, cluster.NormalURL(alias)
					c.placements = append(c.placements, model.Placement{Repo: repo.Name, Cluster: known})
				}
			}
			clusters = append(clusters, c)
		}
	}
	return clusters
}

// declaredClusters returns one cluster for each way in which a repository's owners are sent somewhere.
func declaredClusters(repos []*world.Repository) (clusters []*candidate) {
	for _, repo := range repos {
		for _, owners := range seq.Groups(applied(repo), func(o *model.Owner) model.Cluster { return o.Cluster }) {
			on := owners[0].Cluster
			c := declaredCluster(repo.Name, on)
			if on.Name != "" {
				c = &candidate{name: on.Name, configured: []string{on.Name}}
			}
			if c == nil {
				continue
			}
			for _, o := range owners {
				for _, p := range o.Placements() {
					c.placements = append(c.placements, model.Placement{Repo: p.Repo, Cluster: p.Cluster, Root: p.Root})
				}
			}
			c.owners, c.placements = owners, seq.Distinct(c.placements)
			clusters = append(clusters, c)
		}
	}
	return clusters
}

// join makes one cluster of each two that pass a test, until no two do.
func join(clusters []*candidate, areOne func(a, b *candidate) bool) (joined []*candidate) {
	for _, c := range clusters {
		for {
			i := slices.IndexFunc(joined, func(earlier *candidate) bool { return areOne(earlier, c) })
			if i < 0 {
				break
			}
			joined[i].absorb(c)
			c = joined[i]
			joined = slices.Delete(joined, i, i+1)
		}
		joined = append(joined, c)
	}
	return joined
}

// joinNamesakes joins the clusters that have one name, unless that is an environment's or they are apart.
func joinNamesakes(clusters []*candidate) []*candidate {
	isRoot := func(c *candidate) bool {
		return seq.All(c.placements, func(p model.Placement) bool { return p.Kind == model.EntryFolder })
	}
	return join(clusters, func(a, b *candidate) bool {
		areOne := a.name == b.name && !isEnvironment(a.name) && (a.naming.doubt == "" || b.naming.doubt == "") && !a.isApartFrom(b)
		// Flux's layout names a folder under clusters/ for its cluster, so there two equal names are more than a guess.
		a.byName = a.byName || areOne && (!isRoot(a) || !isRoot(b))
		return areOne
	})
}

// followDeployers gives a repository's folder the cluster to which a peer deploys it. If the repository has a name of
// its own for that folder, and for no folder that goes elsewhere, the two are one cluster.
func followDeployers(clusters []*candidate, repos []*world.Repository) []*candidate {
	byName := map[string]*world.Repository{}
	for _, repo := range repos {
		byName[repo.Name] = repo
	}
	meant := map[string][]*candidate{}
	for _, c := range clusters {
		for _, o := range c.owners {
			source := byName[sourceOf(o, byName[o.Repo])]
			if source == nil {
				continue
			}
			name := cmp.Or(source.Config.ClusterFor(o.Path), source.Config.DefaultFor(o.Path))
			if name != "" {
				meant[name] = seq.Distinct(append(meant[name], c))
			} else if !takesOthers(below(o.Path), source, c) {
				c.folders = seq.Distinct(append(c.folders, folder{repo: source.Name, glob: below(o.Path)}))
				c.evidence = seq.Distinct(append(c.evidence, clue{source.Name, "Another repository deploys its folders there."}))
			}
		}
	}
	means := func(a, b *candidate) bool {
		return slices.ContainsFunc(a.configured, func(name string) bool { return slices.Equal(meant[name], []*candidate{b}) })
	}
	return join(clusters, func(a, b *candidate) bool {
		if means(b, a) {
			a, b = b, a
		}
		areOne := means(a, b) && !a.isApartFrom(b)
		if areOne && isEnvironment(a.name) && b.naming.doubt == "" { // The deployer knows the cluster's own name.
			a.name = b.name
		}
		return areOne
	})
}

// sourceOf returns the other repository whose folder an owner renders, or "". It decodes only an owner that may have one.
func sourceOf(o *model.Owner, repo *world.Repository) string {
	if repo == nil || o.Size == 0 {
		return ""
	}
	for peer, files := range repo.Index.Covers {
		if slices.ContainsFunc(files, func(file string) bool { return vfs.Holds(o.Path, file) }) &&
			seq.All(o.Objects(), func(object model.Object) bool { return object.At.Repo == peer }) {
			return peer
		}
	}
	return ""
}

// takesOthers reports whether a glob would bring to a cluster an owner that Git sends elsewhere, or may.
func takesOthers(glob string, repo *world.Repository, c *candidate) bool {
	return slices.ContainsFunc(applied(repo), func(o *model.Owner) bool {
		return o.IsPlaced() && config.MatchPath(glob, o.Path) && !startsIn(glob, o) && !slices.Contains(c.owners, o)
	})
}

// startsIn reports whether only roots tell an owner's cluster, and a glob matches them all.
func startsIn(glob string, o *model.Owner) bool {
	return !o.Cluster.IsNamedOrDeclared() && len(o.Origins) > 0 &&
		seq.All(o.Origins, func(origin model.Origin) bool {
			return origin.Root.Label != "" && config.MatchPath(glob, origin.Root.Label)
		})
}

// doubtUnproven doubts each name that would join two clusters, or part two that may be one. Larger clusters go first.
func doubtUnproven(clusters []*candidate) {
	slices.SortStableFunc(clusters, func(a, b *candidate) int { return cmp.Compare(len(b.owners), len(a.owners)) })
	named := seq.Filter(clusters, (*candidate).isConfigured)
	for _, c := range seq.Without(clusters, (*candidate).isConfigured) {
		words := append([]string{c.name}, c.aliases...)
		isTaken := slices.ContainsFunc(clusters, func(other *candidate) bool {
			return other != c && seq.Overlap(other.spellings(), words)
		})
		rival, mayBeOne := seq.Find(named, func(other *candidate) bool { return !c.isApartFrom(other) })
		switch {
		case c.naming.doubt != "":
		case isTaken:
			c.naming.doubt = doubtTaken
		case c.relates(c, cluster.Different):
			c.naming.doubt = "Two deployers on different clusters both use this name. Use it only if they mean the same cluster."
		case mayBeOne:
			c.naming.doubt = "This may be the same cluster as " + rival.name + ". If it is, add it to that entry."
		default:
			named = append(named, c)
		}
	}
	taken := seq.Set(seq.Map(named, func(c *candidate) string { return c.name }))
	for _, c := range seq.Without(clusters, func(c *candidate) bool { return slices.Contains(named, c) }) {
		if c.naming.doubt == doubtEnvironment {
			c.name = "NAME-OF-" + c.name
		}
		for n, stem := 2, c.name; taken[c.name]; n++ {
			c.name = stem + "-" + strconv.Itoa(n)
		}
		taken[c.name] = true
	}
}
