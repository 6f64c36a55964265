package graph

import (
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/render/config"
)

// markUnreached finds the owners that look out of use: a dormant seed, and, where deployers account for the
// repository, any guessed seed that is no root. What only such seeds declare is out of use with them.
func (g *graph) markUnreached() {
	accounted := slices.ContainsFunc(g.nodes, func(n *node) bool {
		return n.startsChain() && !n.seed().Dormant && !n.FromDump &&
			slices.ContainsFunc(n.applies(), func(at model.Location) bool { return at.Repo == "" })
	})
	// bootstrapped holds the kinds of owner with which a cluster starts from this repository.
	bootstrapped := seq.Set(seq.Map(seq.Filter(g.nodes, (*node).isOnEntryFolder), func(n *node) model.Tool { return n.Tool }))
	expected := g.expected()
	for _, seed := range g.seeds {
		seed.Expected = seed.Guessed && slices.ContainsFunc(expected, func(glob string) bool { return config.MatchPath(glob, seed.Path) })
		isLeftOver := seed.Dormant || accounted && seed.Cluster.Declared == "" && !seed.isRoot(bootstrapped)
		seed.Unreached = seed.Guessed && !seed.Expected && isLeftOver
	}
	for _, n := range g.nodes {
		if n.holder != nil {
			n.Unreached = seq.All(n.seeds, func(seed *node) bool { return seed.Unreached })
		}
	}
}

// startsChain reports whether an object declares the owner, to apply a folder. A Helm release does not count.
func (n *node) startsChain() bool { return n.holder != nil && !tools.Kind(n.Tool).Release }

func (n *node) isOnEntryFolder() bool {
	return n.startsChain() && n.KeyCluster.Kind == model.EntryFolder && !n.KeyCluster.Hub
}

// isRoot reports whether someone may apply a seed by hand, to start deployers. Beside a bootstrapped cluster, nobody
// applies a single application that way.
func (n *node) isRoot(bootstrapped map[model.Tool]bool) bool {
	starts := func(top *node) bool {
		isSingle := !top.isOnEntryFolder() && !slices.ContainsFunc(top.reach(), (*node).startsChain)
		return top.startsChain() && (!isSingle || !bootstrapped[top.Tool])
	}
	return slices.ContainsFunc(n.declarations, func(d *declaration) bool {
		return len(d.told.notes) > 0 || slices.ContainsFunc(d.owners, starts)
	})
}

// dropFollowedLinks takes back what discovery said of the symlinks to folders that an owner follows.
func (g *graph) dropFollowedLinks(owners []*node) {
	followed := map[string]bool{}
	for _, n := range owners {
		for _, at := range n.outline.Skipped {
			link, isLink := strings.CutSuffix(at.Path, "/")
			if isLink && at.Repo == "" {
				followed[link] = true
			}
		}
	}
	g.notes = slices.DeleteFunc(g.notes, func(note model.Note) bool { return followed[note.File] })
	g.skipped = slices.DeleteFunc(g.skipped, func(skip model.Skip) bool { return followed[skip.Path] })
}
