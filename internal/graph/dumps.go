package graph

import (
	"slices"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/render/config"
)

// A dump is a file of objects that were read from a cluster, as by "kubectl get -o yaml". It shows what ran once, and not
// what is meant to run. All that follows is about the dumps in guessed folders: one that a declared owner applies is a
// manifest like any other.

const dumpRemedy = "If the dump is applied, list it under `deploys` in .dibs.yaml. Otherwise add it to `ignore`"

// isInDump reports whether the declaring object lies in a dump of a guessed folder.
func (d *declaration) isInDump() bool {
	return d.holder.Guessed && d.holder.isLoose() && d.input.Traits.Has(model.Dumped)
}

// idleDumps returns the declarations in the dumps that no declared owner applies, and that no generator may.
func (g *graph) idleDumps() []*declaration {
	dumped := seq.Filter(g.declarations, (*declaration).isInDump)
	if len(dumped) == 0 {
		return nil
	}
	applied, expected := g.appliedFiles(), g.expected()
	return seq.Without(dumped, func(d *declaration) bool {
		file := d.input.At.Path
		return applied.has(file) || slices.ContainsFunc(expected, func(glob string) bool { return config.MatchPath(glob, file) })
	})
}

func (g *graph) appliedFiles() coverage {
	return coverageOf(g.nodes, func(string) bool { return true })
}

// setBackupsAside takes from the seeds each dump that repeats a deployer's object which someone wrote. The written one is
// what counts, and the dump would only add a stale copy of all that it leads to. It reports whether it found any.
func (g *graph) setBackupsAside() (found bool) {
	for _, d := range g.idleDumps() {
		seed, file, nearby := d.holder, d.input.At.Path, lookup{graph: g, declaration: d}
		isOriginal := func(other listed) bool {
			return other.object.ID == d.input.ID && !other.object.Traits.Has(model.Dumped) && nearby.nearness(other.holder) != elsewhere
		}
		if seed.keeps(d.input.At) && slices.ContainsFunc(g.catalog[d.input.ID.In("")], isOriginal) {
			seed.backups, seed.covered, found = append(seed.backups, file), append(seed.covered, file), true
		}
	}
	return found
}

// markDumps tells of the backups, and marks the owners that only the other dumps declare. What those owners declare in
// turn is written in Git, and stands by itself.
func (g *graph) markDumps() {
	for _, seed := range g.seeds {
		if len(seed.backups) == 0 {
			continue
		}
		for _, file := range seq.Without(seed.backups, g.appliedFiles().has) {
			g.notes = append(g.notes, model.Note{
				Kind: model.Unrendered, File: file, At: []model.Location{g.builder.at(file, 1)}, Remedy: dumpRemedy,
				Reason: file + " is taken for a backup: it is a dump of live objects, nothing applies it, " +
					"and Git defines some of them elsewhere",
			})
		}
	}
	for _, d := range g.idleDumps() {
		for _, n := range d.owners {
			n.FromDump = !n.bootstraps || !g.isStartedByWritten(n.Path)
		}
	}
}

// isStartedByWritten reports whether an object outside the dumps starts a cluster from a folder. All that do so share one owner.
func (g *graph) isStartedByWritten(dir string) bool {
	return slices.ContainsFunc(g.declarations, func(d *declaration) bool {
		return !d.isInDump() && slices.ContainsFunc(d.owners, func(n *node) bool { return n.bootstraps && n.Path == dir })
	})
}
