package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/render/config"
)

// inheritCluster completes the clusters of a declared owner from that of its holder, where its deployer runs.
func (g *graph) inheritCluster(n *node) {
	home := n.holder.Cluster
	if n.KeyCluster.Declared != "" {
		home = model.Cluster{Name: home.Name, Declared: n.KeyCluster.Declared, Kind: n.KeyCluster.Kind}
	}
	home.Hub, n.PlacedAt = n.KeyCluster.Hub, cmp.Or(n.PlacedAt, n.At)
	switch {
	case n.Cluster.Declared == "" && home.Declared == n.holder.Cluster.Declared && home.Declared != "":
		n.Cluster, n.Selection, n.PlacedAt = home, cmp.Or(n.Selection, n.holder.Selection), n.holder.PlacedAt
	case n.Cluster.Declared == "":
		n.Cluster = home
	case n.Cluster.Kind == model.KubeConfig:
		n.Cluster.Via = home.String()
	}
	// A glob says where a folder goes. But if it names the deployer's own cluster, that says nothing of an owner which
	// the deployer sends elsewhere.
	name := cluster.NameByGlob(g.config, n.Path, n.Cluster)
	if name != "" && (name != home.Name || n.Cluster == home) {
		n.Cluster.Name = name
	}
	n.KeyCluster = home
	if n.keyFollows {
		n.KeyCluster = n.Cluster
	}
}

// adoptEntryFolders puts a guessed owner on the cluster of the innermost entry folder that it lies in.
func adoptEntryFolders(nodes []*node) {
	onEntry := seq.Filter(nodes, func(n *node) bool { return n.KeyCluster.Kind == model.EntryFolder && n.KeyCluster.Declared != "." })
	folders := seq.Distinct(seq.Map(onEntry, func(n *node) string { return n.KeyCluster.Declared }))
	slices.SortFunc(folders, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	for _, n := range nodes {
		for _, folder := range folders {
			if n.Guessed && vfs.Holds(folder, n.Path) {
				n.Cluster.Declared, n.Cluster.Kind = folder, model.EntryFolder
			}
		}
	}
}

// nameClusters gives the owners' clusters their names, and each destination name the URL that Git has for it.
func (g *graph) nameClusters(owners []*node) {
	servers := registeredServers(owners)
	for _, n := range owners {
		for _, c := range []*model.Cluster{&n.Cluster, &n.KeyCluster} {
			// Two installations may each have a cluster of one name.
			if found := servers[c.Declared]; c.Kind == model.DestinationName && len(found) == 1 && isServer(found[0]) {
				c.Server = found[0]
			}
		}
	}
	onlyDeclares := func(n *node) bool { return tools.Kind(n.Tool).OnlyDeclares }
	cluster.NameAll(g.config, ownersOf(seq.Without(owners, onlyDeclares)))
	cluster.NameAll(g.config, ownersOf(owners))
	for _, n := range owners {
		n.FromDump = n.FromDump && n.Cluster.Name == "" // To name the cluster is to say that the owner is in use.
		if n.keyFollows || len(n.Keys) == 0 {
			n.KeyCluster = n.Cluster
		}
		if line := g.builder.Own.ClusterLine(n.Cluster.Name); line > 0 && n.ID.Scheme != model.DeployScheme {
			n.PlacedAt = g.builder.at(config.FileName, line)
		} else if n.holder == nil && !n.Guessed && n.Cluster.IsNamedOrDeclared() {
			n.PlacedAt = cmp.Or(n.PlacedAt, n.At)
		}
	}
}

// registeredServers returns the addresses that the owners' objects give for each destination name.
func registeredServers(owners []*node) map[string][]string {
	servers := map[string][]string{}
	for _, t := range tools.Deployers() {
		if t.Deployer.Registers == nil {
			continue
		}
		for _, n := range owners {
			for _, object := range n.Objects() {
				body, _ := object.BodyFor(t.Name)
				name, server := t.Deployer.Registers(body.Fields)
				if name != "" && !slices.Contains(servers[name], cluster.NormalURL(server)) {
					servers[name] = append(servers[name], cluster.NormalURL(server))
				}
			}
		}
	}
	return servers
}

// isServer reports whether an address is known, and means one cluster to all who use it.
func isServer(address string) bool {
	return address != cluster.NormalURL("") && !tool.Unknown(strings.ToUpper(address)) && !cluster.IsLocalURL(address)
}

// identify gives each owner an id of its own, and then names holders and roots by theirs.
func identify(owners []*node) {
	for _, n := range owners {
		if n.holder != nil {
			n.ID.Where = cmp.Or(n.holder.Cluster.Declared, n.KeyCluster.Declared)
		}
	}
	taken := model.TakenIDs{}
	for _, n := range slices.SortedStableFunc(slices.Values(owners), func(a, b *node) int { return a.At.Compare(b.At) }) {
		n.ID = taken.Take(n.ID)
	}
	for _, n := range owners {
		if n.holder != nil {
			n.Holder = n.holder.ID
		}
		n.Seeds = seq.Map(n.seeds, func(root *node) model.OwnerID { return root.ID })
	}
}

// mostClusters returns the most clusters that globs give to the folder of an owner, or to one of its files.
func (g *graph) mostClusters(owners []*node) (most int) {
	if len(g.config.Clusters) < 2 {
		return 0
	}
	for _, n := range owners {
		most = max(most, len(g.config.ClustersFor(n.Path)), len(g.config.ClustersFor(n.At.Path)))
		if n.Guessed {
			for _, file := range n.outline.Holds {
				most = max(most, len(g.config.ClustersFor(file.Path)))
			}
		}
	}
	return most
}

// onOtherClusters returns those of the found owners that are not known yet, with their cluster's name in their ids.
func onOtherClusters(found, known []*node) (added []*node) {
	if len(known) == 0 {
		return found
	}
	type placed struct {
		id                  model.OwnerID
		at                  model.Location
		cluster, keyCluster model.Cluster
	}
	placeOf := func(n *node) placed {
		id := n.ID.Unnumbered()
		id.Copy = ""
		return placed{id, n.At, n.Cluster, n.KeyCluster}
	}
	knownIDs, taken := map[placed]model.OwnerID{}, model.TakenIDs{}
	for _, n := range known {
		knownIDs[placeOf(n)], taken[n.ID] = n.ID, true
	}
	ids := map[model.OwnerID]model.OwnerID{}
	for _, n := range found {
		id, isKnown := knownIDs[placeOf(n)]
		if !isKnown {
			id = n.ID
			id.Copy = n.Cluster.String()
			id, added = taken.Take(id), append(added, n)
		}
		ids[n.ID] = id
	}
	for _, n := range added {
		n.Rename(ids)
	}
	return added
}
