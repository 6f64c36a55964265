package config

import (
	"maps"
	"slices"
)

// PlacingEdits returns the keys in which c differs from an older configuration. It compares only the keys that decide
// who claims what, and on which cluster.
func (c *Config) PlacingEdits(old *Config) []string {
	var keys []string
	if c.Cluster != old.Cluster {
		keys = append(keys, "cluster")
	}
	if !maps.EqualFunc(c.Clusters, old.Clusters, sameCluster) || !slices.Equal(c.Unlisted, old.Unlisted) {
		keys = append(keys, "clusters")
	}
	if !slices.EqualFunc(c.Deploys, old.Deploys, sameDeploy) {
		keys = append(keys, "deploys")
	}
	if !slices.Equal(c.Ignore, old.Ignore) {
		keys = append(keys, "ignore")
	}
	return keys
}

func sameCluster(a, b Cluster) bool {
	return slices.Equal(a.Paths, b.Paths) && slices.Equal(a.Aliases, b.Aliases) &&
		maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Vars, b.Vars)
}

func sameDeploy(a, b Deploy) bool {
	return a.Path == b.Path && a.Release == b.Release && a.Namespace == b.Namespace && a.Cluster == b.Cluster &&
		slices.Equal(a.Values, b.Values)
}

// Ignores reports whether an ignore glob matches a path.
func (c *Config) Ignores(path string) bool {
	return slices.ContainsFunc(c.Ignore, func(glob string) bool { return MatchPath(glob, path) })
}
