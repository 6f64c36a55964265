package graph

import (
	"path"
	"slices"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
)

// handOverToDeployers finds the seeds that a pipeline applies only to start a cluster, and has them yield to the deployer
// that takes over: those that install the deployer, and those whose release it then manages.
func (g *graph) handOverToDeployers() {
	pipelined := seq.Filter(g.seeds, func(seed *node) bool {
		return seed.entryPoint != "" && !seed.Guessed && tools.Kind(seed.Tool).EntryFile == ""
	})
	installers := seq.Filter(pipelined, func(seed *node) bool { return g.usesDeployerOf(g.chartOf(seed)) || seed.isAppliedAgain() })
	var handedOver []*node
	for _, seed := range pipelined {
		heir, hasHeir := g.heirOf(seed)
		if hasHeir && (slices.ContainsFunc(installers, seed.runsWith) || g.borrowsFrom(seed, heir)) {
			seed.yields, seed.Keys = true, nil
			handedOver = append(handedOver, seed)
		}
	}
	for _, seed := range installers {
		seed.yields, seed.Keys = true, nil
	}
	g.excuseBootstrapFaults(pipelined, handedOver)
}

// heirOf returns the owner with which a deployer manages a seed's release.
func (g *graph) heirOf(seed *node) (*node, bool) {
	return seq.Find(g.nodes, func(n *node) bool { return n.HasController() && seq.Overlap(n.Keys, seed.Keys) })
}

// chartOf returns the chart that a seed installs. If the seed does not spell it out, it is that of the same release
// under the deployer.
func (g *graph) chartOf(seed *node) string {
	if !tool.Unknown(seed.Chart) {
		return seed.Chart
	}
	if heir, hasHeir := g.heirOf(seed); hasHeir {
		return heir.Chart
	}
	return seed.Chart
}

// excuseBootstrapFaults has a failing seed yield if another in or below its folder was handed over. What starts a cluster
// is run once, by hand, and often rots afterwards. Its faults then break nothing.
func (g *graph) excuseBootstrapFaults(pipelined, handedOver []*node) {
	for _, seed := range pipelined {
		holds := func(other *node) bool { return vfs.Holds(path.Dir(seed.entryPoint), other.entryPoint) }
		fails := slices.ContainsFunc(seed.outline.Notes, func(note model.Note) bool { return note.Kind == model.RenderError })
		if fails && seed.isByHand && g.config.ClusterFor(seed.entryPoint) == "" && slices.ContainsFunc(handedOver, holds) {
			seed.yields = true
		}
	}
}

// borrowsFrom reports whether a seed reads a file from the folder that declares its heir, to install the same values.
func (g *graph) borrowsFrom(seed, heir *node) bool {
	g.builder.comparedReads = true
	dir := path.Dir(heir.At.Path)
	return !vfs.Holds(dir, seed.entryPoint) && slices.ContainsFunc(seed.outline.Reads, func(file model.Location) bool {
		return file.Repo == "" && path.Dir(file.Path) == dir
	})
}

// runsWith reports whether two seeds are declared by entry points in one folder.
func (n *node) runsWith(other *node) bool {
	return path.Dir(n.entryPoint) == path.Dir(other.entryPoint)
}

// usesDeployerOf reports whether a chart installs a deployer that has owners in the repository.
func (g *graph) usesDeployerOf(chart string) bool {
	t, found := seq.Find(tools.Deployers(), func(t tool.Tool) bool { return slices.Contains(t.Deployer.Charts, path.Base(chart)) })
	return found && slices.ContainsFunc(g.nodes, func(n *node) bool { return n.HasController() && tools.Of(n.Tool).Name == t.Name })
}

// isAppliedAgain reports whether an owner that a seed leads to applies a file with the seed's objects.
func (n *node) isAppliedAgain() bool {
	covered := coverageOf(n.reach(), func(string) bool { return true })
	return slices.ContainsFunc(n.outline.Holds, func(file model.Location) bool { return covered.has(file.Path) })
}
