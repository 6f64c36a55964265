package graph

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/render/config"
)

// coverage maps a file of the repository to a declared owner that renders it, or else skips it on purpose.
type coverage map[string]*node

// coverageOf leaves out the skips of files that count as deployed all the same. isDeployed may be nil.
func coverageOf(nodes []*node, isDeployed func(file string) bool) coverage {
	covered := coverage{}
	for _, n := range nodes {
		for _, file := range n.applies() {
			if file.Repo == "" && covered[file.Path] == nil {
				covered[file.Path] = n
			}
		}
	}
	for _, n := range nodes {
		for _, file := range n.skips() {
			if file.Repo == "" && covered[file.Path] == nil && (isDeployed == nil || !isDeployed(file.Path)) {
				covered[file.Path] = n
			}
		}
	}
	return covered
}

// addGuessed adds the files of those of some owners that are guessed, although an entry point says what they are made of.
func (c coverage) addGuessed(nodes []*node) {
	for _, n := range nodes {
		for _, file := range slices.Concat(n.outline.Reads, n.outline.Skipped) {
			if n.Guessed && file.Repo == "" && c[file.Path] == nil {
				c[file.Path] = n
			}
		}
	}
}

func (c coverage) has(file string) bool { return c[file] != nil }

// filesAmong returns those files of a guessed owner that pass a test, and whether that is all of them.
// A unit has the one file that makes it a unit.
func (n *node) filesAmong(test func(file string) bool) (files []string, all bool) {
	own := []model.Location{n.At}
	if n.isLoose() {
		own = slices.Concat(n.outline.Holds, seq.Map(n.outline.Notes, func(note model.Note) model.Location { return note.At[0] }))
	}
	for _, file := range own {
		if n.Guessed && test(file.Path) {
			files = append(files, file.Path)
		}
	}
	return files, len(files) > 0 && len(files) == len(own)
}

// deployersLieIn reports whether the declaring objects of a guessed owner lie in files that pass a test.
func (n *node) deployersLieIn(test func(file string) bool) bool {
	if !n.isLoose() {
		return n.Guessed && test(n.At.Path)
	}
	passes := func(d *declaration) bool { return n.keeps(d.input.At) && test(d.input.At.Path) }
	return n.Guessed && slices.ContainsFunc(n.declarations, passes)
}

// reviseSeeds makes the next change to the seeds that a graph with nothing else to do calls for, and reports whether
// there was one. That ends: a seed can only lose files, gets a cluster once, and the survey is repeated once.
func (g *graph) reviseSeeds(ctx context.Context) (revised bool, err error) {
	if g.setBackupsAside() {
		return true, nil
	}
	if g.entryFiles == nil {
		g.entryFiles = g.excludedEntryFiles()
	}
	if g.supersedeSeeds() || g.moveSeeds() {
		return true, nil
	}
	// A folder such as "base" is skipped for its name, unless a generator turns out to deploy it.
	lifted := seq.Filter(g.expected(), g.survey.Found.Lifts)
	if len(lifted) == 0 || g.survey.Lifted != nil {
		return false, nil
	}
	return true, g.plant(ctx, lifted)
}

// expected returns the sorted globs of the folders that generators which cannot be expanded would deploy.
func (g *graph) expected() (globs []string) {
	for _, n := range g.nodes {
		globs = append(globs, n.links.expects...)
	}
	slices.Sort(globs)
	return slices.Compact(globs)
}

// isDeployed returns a test for the files that count as deployed although some deployer excludes them.
// An exclude says only that this deployer does not apply a file. Another may.
func (g *graph) isDeployed() func(file string) bool {
	expected := g.expected()
	return func(file string) bool {
		return g.entryFiles[file] || slices.ContainsFunc(expected, func(glob string) bool { return config.MatchPath(glob, file) })
	}
}

// supersedeSeeds takes from seeds the files that the owners found through a standing seed deploy.
// It reports whether any seed has lost more files.
func (g *graph) supersedeSeeds() (changed bool) {
	standing, covered := g.standingSeeds()
	for _, seed := range g.seeds {
		if seed.superseded || slices.Contains(standing, seed) {
			continue
		}
		files, all := seed.filesAmong(func(file string) bool { return covered[file] || slices.Contains(seed.covered, file) })
		if len(files) > len(seed.covered) {
			seed.covered, seed.superseded, changed = files, all, true
		}
	}
	return changed
}

// standingSeeds returns the seeds that deploy something and that no other deploys, with the files that they cover.
// Of seeds that cover each other, as an app of apps and its bootstrap folder may, an entry stands, or else the first.
func (g *graph) standingSeeds() (standing []*node, covered map[string]bool) {
	deployers := seq.Filter(g.seeds, func(seed *node) bool { return len(seed.links.declares)+len(seed.links.excludes) > 0 })
	deployers = slices.Concat(seq.Filter(deployers, (*node).isEntry), seq.Without(deployers, (*node).isEntry))
	covers, position, isDeployed := map[*node]coverage{}, map[*node]int{}, g.isDeployed()
	for i, seed := range deployers {
		covers[seed], position[seed] = coverageOf(append(seed.reach(), seed), isDeployed), i
	}
	supersedes := func(a, b *node) bool { return a != b && !a.isVariantBeside(b) && b.deployersLieIn(covers[a].has) }
	standing = seq.Without(deployers, func(seed *node) bool {
		return slices.ContainsFunc(deployers, func(other *node) bool {
			return supersedes(other, seed) && (position[other] < position[seed] || !supersedes(seed, other))
		})
	})
	if len(standing) == 0 && len(deployers) > 0 { // They cover each other in a ring.
		standing = deployers[:1]
	}
	covered = map[string]bool{}
	for _, seed := range standing {
		for file := range covers[seed] {
			covered[file] = true
		}
	}
	return standing, covered
}

// isEntry reports whether a seed leads to the first owner on its cluster, and is what that one applies.
func (n *node) isEntry() bool {
	return n.deployersLieIn(coverageOf(seq.Filter(n.reach(), func(reached *node) bool { return reached.bootstraps }), nil).has)
}

// applier returns the owner that a seed leads to and that applies the seed in turn, as when a deployer manages itself.
func (n *node) applier() *node {
	applier, _ := seq.Find(n.reach(), func(reached *node) bool { return n.deployersLieIn(coverageOf([]*node{reached}, nil).has) })
	return applier
}

// moveSeeds puts each seed without a cluster on the destination that it is applied to, and reports whether any moved.
// What the seed declares is then found once, and not once for an unknown cluster and again for that one.
func (g *graph) moveSeeds() (moved bool) {
	for _, seed := range g.seeds {
		if !seed.Guessed || seed.Cluster.Declared != "" {
			continue
		}
		if applier := seed.applier(); applier != nil && applier.Cluster.IsDestination() {
			seed.Cluster.Declared, seed.Cluster.Kind, moved = applier.Cluster.Declared, applier.Cluster.Kind, true
			for _, d := range seed.declarations {
				d.done = false
			}
		}
	}
	return moved
}

// withoutCovered returns the owners that last. A seed may have given way to an owner that later changed, so the last
// word on each is that of the final coverage.
func (g *graph) withoutCovered() []*node {
	covered := coverageOf(g.nodes, g.isDeployed())
	owners := seq.Filter(g.nodes, func(n *node) bool { return n.holder != nil })
	for _, seed := range g.seeds {
		files, all := seed.filesAmong(func(file string) bool { return covered.has(file) || slices.Contains(seed.backups, file) })
		if !all {
			seed.covered, owners = files, append(owners, seed)
			continue
		}
		files = seq.Filter(files, covered.has)
		if len(files) == 0 {
			continue // It holds only backups.
		}
		by := covered[files[0]]
		if slices.Contains(by.applies(), model.Location{Path: files[0]}) {
			g.skipAsPartOf(by, seed.Path)
		} else {
			g.skipped = append(g.skipped, model.Skip{Path: seed.Path, Reason: by.ID.String() + " leaves it out on purpose"})
		}
		seed.handOver(cmp.Or(seed.applier(), by))
	}
	return owners
}

// handOver makes another owner the root of all that was found through a seed which is no owner after all.
func (n *node) handOver(heir *node) {
	for _, reached := range n.reach() {
		for i, root := range reached.seeds {
			if root == n {
				reached.seeds[i] = heir
			}
		}
	}
}

// excludedEntryFiles returns the files of the excluded seeds that deploy something of their own, as the entry point of
// a second cluster does. Files that hold only retired definitions are left out.
func (g *graph) excludedEntryFiles() map[string]bool {
	skipped := map[string]bool{}
	for _, n := range g.nodes {
		for _, file := range n.skips() {
			skipped[file.Path] = skipped[file.Path] || file.Repo == ""
		}
	}
	var excluded, live []*node
	for _, seed := range g.seeds {
		if seed.deployersLieIn(func(file string) bool { return skipped[file] }) {
			excluded = append(excluded, seed)
		} else {
			live = append(live, seed.reach()...)
		}
	}
	files := map[string]bool{}
	for _, seed := range excluded {
		g.builder.comparedReads = true
		for _, file := range seed.filesInUse(live) {
			files[file] = true
		}
	}
	return files
}

// filesInUse returns nothing unless one of an excluded seed's declarations is in use. What lies beside that one is
// kept with it, as it may be its source or its variables.
func (n *node) filesInUse(live []*node) (files []string) {
	// inUse has an entry for each file that declares something.
	inUse := map[string]bool{}
	for _, declared := range n.links.declares {
		inUse[declared.At.Path] = inUse[declared.At.Path] || !declared.isRetired(n, live)
	}
	for _, note := range n.links.notes {
		if note.Kind == model.Unrendered {
			inUse[note.At[0].Path] = true // dibs cannot tell what it deploys.
		}
	}
	switch {
	case !slices.Contains(slices.Collect(maps.Values(inUse)), true):
		return nil
	case !n.isLoose():
		return []string{n.At.Path}
	}
	for _, file := range n.outline.Holds {
		if used, declares := inUse[file.Path]; used || !declares {
			files = append(files, file.Path)
		}
	}
	return files
}

// isRetired reports whether an owner that an excluded seed declares looks switched off or replaced: it is a single
// release, a live owner has its key, or it applies only files that lie with the seed or that live owners apply already.
func (n *node) isRetired(seed *node, live []*node) bool {
	if tools.Kind(n.Tool).Release {
		return true
	}
	files := n.applies()
	if slices.Contains(files, model.Location{Path: n.At.Path}) {
		return false // It applies itself, as only a root does.
	}
	applied := map[model.Location]bool{}
	for _, other := range live {
		if other.ID == n.ID && other.KeyCluster == n.KeyCluster {
			return true
		}
		if other.Cluster == n.Cluster {
			for _, file := range other.applies() {
				applied[file] = true
			}
		}
	}
	return len(files) > 0 && seq.All(files, func(file model.Location) bool {
		return applied[file] || file.Repo == "" && vfs.Holds(seed.Path, file.Path)
	})
}
