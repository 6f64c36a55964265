package flux

import (
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// clusterFolder returns the folder directly under "clusters" that is or holds dir, or "".
func clusterFolder(dir string) string {
	segments := strings.Split(dir, "/")
	if i := slices.Index(segments, "clusters"); i >= 0 && i+1 < len(segments) {
		return path.Join(segments[:i+2]...)
	}
	return ""
}

func entryFolder(dir string) model.Cluster {
	if dir == "" {
		return model.Cluster{}
	}
	return model.Cluster{Kind: model.EntryFolder, Declared: dir}
}

// PresumedCluster returns the entry folder of a guessed owner that lies below "clusters" and has no other.
func PresumedCluster(o *model.Owner) model.Cluster {
	if !o.Guessed || o.Cluster.Declared != "" {
		return model.Cluster{}
	}
	return entryFolder(clusterFolder(o.Path))
}

// ClusterOf returns the cluster that Flux's layout of folders puts an owner on.
func ClusterOf(o *model.Owner) model.Cluster {
	presumed := PresumedCluster(o)
	if presumed.Declared == "" {
		return o.Cluster
	}
	presumed.Name = o.Cluster.Name
	return presumed
}

// splitClusterFolders finds layouts such as clusters/REGION/NAME, and puts the seeds there on their own clusters.
func splitClusterFolders(seeds []*model.Owner) {
	folderOf := func(seed *model.Owner) string { return PresumedCluster(seed).Declared }
	declaring := seq.Filter(seeds, func(seed *model.Owner) bool {
		return folderOf(seed) != "" && slices.ContainsFunc(seed.Objects(), declaresOwner)
	})
	for _, group := range seq.Groups(declaring, folderOf) {
		splitFolder(folderOf(group[0]), group)
	}
}

func declaresOwner(object model.Object) bool {
	kind := object.ID.GroupKind()
	return kind == "Kustomization."+kustomizeGroup || kind == "HelmRelease."+helmGroup || kind == "ResourceSet."+operatorGroup
}

// splitFolder makes a cluster of each subfolder, if they declare the same owners, which one cluster could not hold.
func splitFolder(folder string, seeds []*model.Owner) {
	subfolder := func(seed *model.Owner) string { return subfolderOf(folder, seed) }
	startsCluster := func(seed *model.Owner) bool { return seed.Path == folder || subfolder(seed) == bootstrapName }
	if slices.ContainsFunc(seeds, startsCluster) || !repeatOwners(folder, seeds) {
		return
	}
	for _, group := range seq.Groups(seeds, subfolder) {
		inner := folder + "/" + subfolder(group[0])
		for _, seed := range group {
			seed.Cluster.Declared, seed.Cluster.Kind = inner, model.EntryFolder
		}
		splitFolder(inner, group)
	}
}

func subfolderOf(folder string, seed *model.Owner) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(seed.Path, folder+"/"), "/")
	return name
}

// repeatOwners reports whether the subfolders of a folder declare the same owners on purpose. A single repeat in two
// files is more likely a mistake, and stays a collision, unless both subfolders name an environment.
func repeatOwners(folder string, seeds []*model.Owner) bool {
	type place struct{ subfolder, file string }
	firsts, repeated := map[model.ID]place{}, map[model.ID]bool{}
	for _, seed := range seeds {
		subfolder := subfolderOf(folder, seed)
		for _, object := range seed.Objects() {
			first, seen := firsts[object.ID]
			switch {
			case !declaresOwner(object), seen && first.subfolder == subfolder:
			case !seen:
				firsts[object.ID] = place{subfolder, object.At.Path}
			case first.file == object.At.Path, cluster.NamesEnvironment(first.subfolder) && cluster.NamesEnvironment(subfolder):
				return true
			case object.ID.Kind != "HelmRelease":
				repeated[object.ID] = true
			}
		}
	}
	return len(repeated) > 1
}
