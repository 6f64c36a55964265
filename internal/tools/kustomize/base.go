package kustomize

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
)

// A base gives the same objects to each overlay that includes it, so a worker keeps them. It does so only for a base
// that built without anything to tell, and only once a second overlay has asked for it.

type baseKey struct {
	tree, repo, dir string
	limits          limits.Limits
}

// builtBase is a base's objects, and all else that building it did to the build. The memo holds a nil one for a base
// that was built, and not kept.
type builtBase struct {
	objects  []*object
	specs    *fieldSpecs
	reads    []vfs.Read
	includes []string
	loaded   int64
	// work is what it took from the budget, and room the nodes that the budget had left for it.
	work, room int64
}

// accumulateBase is accumulate for a kustomization under "resources", whose set starts empty.
func (b *build) accumulateBase(f *folder, objects *set) {
	if !b.dependsOnFolderAlone(f) {
		b.accumulate(f, objects)
		return
	}
	key := baseKey{f.fs.TreeID(), f.fs.Repo(), f.dir, f.fs.Limits()}
	base, wasBuilt := recall[*builtBase](key)
	switch {
	case !wasBuilt:
		b.accumulate(f, objects)
		remember(key, (*builtBase)(nil), 0)
	case base == nil:
		b.accumulateAndKeep(key, f, objects)
	case b.canReuse(base, f):
		b.reuse(base, objects)
	default:
		b.accumulate(f, objects)
	}
}

// dependsOnFolderAlone reports whether a baseKey holds all that a base starts from.
func (b *build) dependsOnFolderAlone(f *folder) bool {
	seesWholeTree := f.fs == b.fs && f.fs.AsCommitted() && f.hidden == nil
	return seesWholeTree && !f.broken && !b.customSchema
}

func (b *build) accumulateAndKeep(key baseKey, f *folder, objects *set) {
	before := *b
	reads, complete := f.fs.Watch(func() { b.accumulate(f, objects) })
	trees := seq.Map(objects.list, func(o *object) *yaml.Node { return o.res.YNode() })
	size := memoSize(trees...) + len(reads)
	if !complete || !b.isUneventfulSince(&before) || len(objects.vars) > 0 || size > memoNodes || sharesNodes(trees...) {
		return
	}
	remember(key, &builtBase{
		objects: seq.Map(objects.list, (*object).clone), specs: objects.specs, reads: reads,
		includes: slices.Clone(b.out.Includes[len(before.out.Includes):]), loaded: b.loaded - before.loaded,
		work: before.budget.work - b.budget.work, room: before.budget.nodes,
	}, size)
}

// isUneventfulSince reports whether the build has met nothing since that it must tell of, or that depends on the overlay.
func (b *build) isUneventfulSince(before *build) bool {
	return b.failedSteps == before.failedSteps && b.chartsRendered == before.chartsRendered && !b.customSchema && !b.budget.cutShort &&
		len(b.twins) == len(before.twins) && len(b.conflicts) == len(before.conflicts)
}

// canReuse reports whether a base would build here as it did before: within the limits, and without a cycle.
func (b *build) canReuse(base *builtBase, f *folder) bool {
	closesCycle := func(dir string) bool { return (&folder{dir: dir, origin: f.origin, parent: f}).cycle() != nil }
	return b.loaded+base.loaded <= b.fs.Limits().Objects.Max && base.work <= b.budget.work && base.room <= b.budget.nodes &&
		!slices.ContainsFunc(base.includes, closesCycle)
}

func (b *build) reuse(base *builtBase, objects *set) {
	objects.list, objects.specs = seq.Map(base.objects, (*object).clone), base.specs
	b.fs.Repeat(base.reads)
	b.out.Includes = append(b.out.Includes, base.includes...)
	b.loaded += base.loaded
	b.budget.work -= base.work
}
