package rules

import (
	"strings"

	"github.com/dibs/dibs/render/inventory"
)

// Relation tells whether two clusters are one.
type Relation int

// The relations.
const (
	Unsure Relation = iota
	Same
	Different
)

// Place is a cluster as one repository speaks of it.
type Place struct {
	Repo string
	inventory.Cluster
}

func sameIf(equal bool) Relation {
	if equal {
		return Same
	}
	return Different
}

// Relate tells whether two places are one cluster.
func Relate(a, b Place) Relation {
	switch {
	case a.Name != b.Name && strings.EqualFold(a.Name, b.Name):
		// Prod beside prod is more likely a slip than a second cluster, in which nothing would ever collide.
		return Unsure
	case a.Name != "" && b.Name != "":
		return sameIf(a.Name == b.Name)
	case a.IsURL() && b.IsURL():
		return sameIf(a.Declared == b.Declared)
	case a.IsURL() && b.Server != "":
		return sameIf(a.Declared == b.Server)
	case a.Server != "" && b.IsURL():
		return sameIf(a.Server == b.Declared)
	case a.isNamedByTool() && b.isNamedByTool() && a.Declared == b.Declared:
		return Same
	case a.Repo != b.Repo:
		return Unsure
	}
	return relateWithinRepo(a.Cluster, b.Cluster)
}

func (p Place) isNamedByTool() bool {
	return p.Kind == inventory.Context || p.Kind == inventory.DestinationName
}

func relateWithinRepo(a, b inventory.Cluster) Relation {
	if b.Kind == inventory.KubeConfig || b.Hub && a.Kind != inventory.KubeConfig {
		a, b = b, a
	}
	switch {
	case a.Kind == inventory.KubeConfig && b.Kind == inventory.KubeConfig:
		if a.Declared == b.Declared && a.Via != b.Via {
			return Unsure
		}
		return sameIf(a.Declared == b.Declared)
	case a.Kind == inventory.KubeConfig && (a.Via == b.Name || a.Via == b.Declared):
		return Different
	case a.Kind == b.Kind && (a.Kind == inventory.EntryFolder || a.Kind == inventory.DestinationName):
		return sameIf(a.Declared == b.Declared)
	case isBareHub(a) && isBareHub(b):
		return Same
	case a.Hub && !b.Hub && b.IsDestination():
		return Different
	}
	return Unsure
}

// isBareHub reports whether all that is known is "wherever this Argo CD runs".
func isBareHub(c inventory.Cluster) bool { return c == inventory.Cluster{Hub: true} }
