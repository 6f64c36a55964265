package graph

import (
	"cmp"
	"context"
	"slices"

	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tools"
)

// withVariants replaces each rendered guess that has a values file for each cluster with one seed for each file.
func (g *graph) withVariants(ctx context.Context, guessed []*node) ([]*node, error) {
	variants := make([][]*node, len(guessed))
	err := job.Each(ctx, g.builder.Runner.Workers, guessed, func(ctx context.Context, i int, seed *node) (err error) {
		variants[i], err = g.variantsOf(ctx, seed)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := g.renderAll(ctx, slices.Concat(variants...)); err != nil {
		return nil, err
	}
	var seeds []*node
	for i, seed := range guessed {
		// Files that change no declaration are for something else, such as the charts that those deploy.
		declaresOthers := func(variant *node) bool { return len(variant.declarations) > 0 && !variant.declaresAlike(seed) }
		if slices.ContainsFunc(variants[i], declaresOthers) {
			seeds = append(seeds, variants[i]...)
		} else {
			seeds = append(seeds, seed)
		}
	}
	return seeds, nil
}

func (g *graph) variantsOf(ctx context.Context, seed *node) (seeds []*node, err error) {
	for _, t := range tools.All() {
		if t.Deployer == nil || t.Deployer.Variants == nil {
			continue
		}
		variants, err := t.Deployer.Variants(ctx, g.builder, &seed.Owner)
		if err != nil {
			return nil, err
		}
		for _, variant := range variants {
			owner := seed.Owner
			owner.ID.Copy, owner.Cluster.Name = variant.Name, g.config.ClusterFor(variant.File)
			if _, isConfigured := g.config.Clusters[variant.Name]; isConfigured && owner.Cluster.Name == "" {
				owner.Cluster.Name = variant.Name
			}
			n := g.newSeed(owner, variant.Job)
			n.variantAt = g.builder.at(variant.File, 1)
			if !g.config.Ignores(variant.File) {
				seeds = append(seeds, n)
			}
		}
	}
	return g.onePerCluster(seeds), nil
}

// onePerCluster thins out the variants that the configuration sends to one cluster, which can only have one of them.
// That is the one of its name. If there is none, nothing tells which, and it returns no variants.
func (g *graph) onePerCluster(variants []*node) (kept []*node) {
	clusterOf := func(n *node) string { return cmp.Or(n.Cluster.Name, g.config.Cluster) }
	for _, group := range seq.Groups(variants, clusterOf) {
		namesake, found := seq.Find(group, func(n *node) bool { return n.ID.Copy == clusterOf(n) })
		switch {
		case len(group) == 1 || clusterOf(group[0]) == "":
			kept = append(kept, group...)
		case found:
			kept = append(kept, namesake)
		default:
			return nil
		}
	}
	return kept
}

func (n *node) declaresAlike(other *node) bool {
	return slices.EqualFunc(n.declarations, other.declarations, func(a, b *declaration) bool {
		return a.input.ID == b.input.ID && digestOf(a.input.Body) == digestOf(b.input.Body)
	})
}

// isVariantBeside reports whether two seeds are one chart with the values of two clusters.
func (n *node) isVariantBeside(other *node) bool {
	return n.variantAt.Path != "" && other.variantAt.Path != "" && n.Path == other.Path
}
