package graph

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/render/config"
)

// maxRedos bounds the rounds in which objects are declared again, because what they looked up has changed.
// Two objects that each replace what the other looks up would otherwise go on for ever.
const maxRedos = 24

// graph is the owners of a repository under one choice of clusters.
type graph struct {
	builder *Builder
	config  *config.Config
	survey  *survey
	seeds   []*node
	// parts holds the entry points, and the files that they are made of. recognised lists those that discovery did not find.
	parts      map[string]bool
	recognised []tool.EntryPoint
	// skippedBy maps the files that an entry point accounts for to that.
	skippedBy map[string]string
	// entryFiles holds the files that count as deployed although a deployer excludes them. It is nil until that is known.
	entryFiles map[string]bool

	// nodes, declarations and catalog are what the seeds lead to. They are made anew in each round.
	nodes        []*node
	declarations []*declaration
	catalog      catalog

	redos   int
	notes   []model.Note
	skipped []model.Skip
}

// grow returns all owners, with their ids and their clusters.
//
// Each round follows the seeds through the declarations as they stand, and so finds what is left to do. Nothing has to
// be taken back: what a declaration no longer gives is no longer reached.
func (g *graph) grow(ctx context.Context) ([]*node, error) {
	owners, err := g.growOnce(ctx)
	if err != nil || g.recognised == nil {
		return owners, err
	}
	// Only at the end is it known which files nothing uses. To look into all at the start would slow every repository.
	*g = graph{builder: g.builder, config: g.config, recognised: g.recognised}
	return g.growOnce(ctx)
}

func (g *graph) growOnce(ctx context.Context) ([]*node, error) {
	err := g.plant(ctx, nil)
	for busy := true; busy && err == nil; {
		g.link()
		busy, err = g.work(ctx)
	}
	if err != nil {
		return nil, err
	}
	return g.finish(ctx)
}

// work does the most pressing kind of work that is left, and reports whether there was any.
func (g *graph) work(ctx context.Context) (busy bool, err error) {
	if unrendered := seq.Without(g.nodes, func(n *node) bool { return n.rendered }); len(unrendered) > 0 {
		return true, g.renderAll(ctx, unrendered)
	}
	declarations := g.toDeclare()
	if len(declarations) == 0 {
		return g.reviseSeeds(ctx)
	}
	declare := func(ctx context.Context, _ int, d *declaration) error { return g.declare(ctx, d) }
	return true, job.Each(ctx, g.builder.Runner.Workers, declarations, declare)
}

// toDeclare returns the objects that were never declared, or else those whose look-ups now have other answers.
func (g *graph) toDeclare() []*declaration {
	fresh := seq.Without(g.declarations, func(d *declaration) bool { return d.done })
	if len(fresh) > 0 {
		return fresh
	}
	holds := func(lookup func() bool) bool { return lookup() }
	outdated := seq.Without(g.declarations, func(d *declaration) bool { return seq.All(d.lookups, holds) })
	if len(outdated) > 0 && g.redos < maxRedos {
		g.redos++
		return outdated
	}
	for _, d := range outdated {
		d.holder.links.notes = append(d.holder.links.notes, model.Note{
			Kind: model.Unrendered, Object: d.input.ID, At: []model.Location{d.input.At},
			Reason: fmt.Sprintf("its sources or variables still change after %d rounds, so it may deploy other objects than dibs saw",
				maxRedos),
			Remedy: "Define its sources and variables in a folder that does not itself depend on them",
		})
	}
	return nil
}

// link follows the seeds through the declarations, level by level.
func (g *graph) link() {
	g.nodes, g.declarations, g.catalog = nil, nil, catalog{}
	register := register{limits: g.builder.Runner.Workers.Limits, known: map[identity][]*node{}}
	for _, seed := range g.seeds {
		seed.links = links{}
	}
	level := seq.Without(g.seeds, func(seed *node) bool { return seed.superseded })
	for depth := int64(1); len(level) > 0; depth++ {
		var next []*node
		for _, holder := range level {
			g.nodes, holder.links = append(g.nodes, holder), links{}
			g.catalog.add(holder)
			for _, d := range holder.followed() {
				g.declarations = append(g.declarations, d)
				next = append(next, register.add(d, depth)...)
			}
		}
		level = next
	}
}

// followed returns the declarations that count. If one applies the folder of a guessed owner again, the others there
// are followed from that one, with its patches and variables.
func (n *node) followed() []*declaration {
	kept := seq.Filter(n.declarations, func(d *declaration) bool { return n.keeps(d.input.At) })
	applier, found := seq.Find(kept, func(d *declaration) bool { return d.reapplied != nil })
	return seq.Without(kept, func(d *declaration) bool {
		return found && d != applier && slices.Contains(applier.reapplied, d.input.At.File())
	})
}

// identity is what two owners have in common if one declaration, reached twice, makes both.
type identity struct {
	id                                 model.OwnerID
	at                                 model.Location
	keys, variant, cluster, keyCluster string
}

// register admits each declared owner once, within the limits.
type register struct {
	limits limits.Limits
	known  map[identity][]*node
	count  int64
	// stopped holds the seeds whose declarations went past a limit.
	stopped []*node
}

// add links a declaration to its holder, and returns the owners that were not known before.
func (r *register) add(d *declaration, depth int64) (admitted []*node) {
	links := &d.holder.links
	links.notes, links.excludes = append(links.notes, d.told.notes...), append(links.excludes, d.told.excludes...)
	links.expects, links.assumed = append(links.expects, d.told.expects...), append(links.assumed, d.told.assumed...)
	for _, n := range d.owners {
		key := identity{n.ID, n.At, strings.Join(model.Strings(n.Keys), " "), n.variant, n.Cluster.Declared, n.KeyCluster.Declared}
		if n.bootstraps {
			key.at = model.Location{Path: n.Path}
		}
		same := slices.IndexFunc(r.known[key], n.isSameAs)
		switch {
		case same >= 0:
			links.declares = append(links.declares, r.known[key][same])
		case n.repeatsAncestor():
		case depth > r.limits.Depth.Max:
			r.stop(n, "owners that declare owners go", r.limits.Depth)
		case r.count >= r.limits.Owners.Max:
			r.stop(n, "its declarations go", r.limits.Owners)
		default:
			r.count++
			r.known[key], links.declares, admitted = append(r.known[key], n), append(links.declares, n), append(admitted, n)
		}
	}
	return admitted
}

// isSameAs compares owners of one identity. Two overlays that patch one declaration differently give two.
func (n *node) isSameAs(known *node) bool {
	if known.Promotion|n.Promotion == eitherSide {
		return false
	}
	if known.Cluster != n.Cluster {
		return n.descendsFrom(known)
	}
	return n.bootstraps || known.seed() == n.seed() || bytes.Equal(known.task.Job, n.task.Job)
}

// repeatsAncestor reports whether an owner is a second copy of the definition through which it was found, as when
// the Application in a Jsonnet file is also in the export that it applies, or its own kustomization moves it to
// another namespace.
func (n *node) repeatsAncestor() bool {
	for above := n.holder; above.holder != nil; above = above.holder {
		sameObject := above.At == n.At && above.Tool == n.Tool && above.DeclaredBy.Name == n.DeclaredBy.Name
		isNamesake := above.ID == n.ID || sameObject && !n.Generated
		if isNamesake && above.Path == n.Path && above.Cluster == n.Cluster && above.KeyCluster == n.KeyCluster {
			return true
		}
	}
	return false
}

// stop leaves a note with the holder of an owner that is past a limit, once for each seed.
func (r *register) stop(n *node, what string, limit limits.Limit) {
	if root := n.seed(); !slices.Contains(r.stopped, root) {
		note := model.Note{Kind: model.RenderError, Reason: fmt.Sprintf("%s %v", what, limit.Exceeded()), At: []model.Location{n.At}}
		r.stopped, n.holder.links.notes = append(r.stopped, root), append(n.holder.links.notes, note)
	}
}

func (g *graph) renderAll(ctx context.Context, nodes []*node) error {
	render := func(ctx context.Context, _ int, n *node) error { return g.render(ctx, n) }
	return job.Each(ctx, g.builder.Runner.Workers, nodes, render)
}

// render gives a node its outline, and a declaration for each object there that a deployer reads.
func (g *graph) render(ctx context.Context, n *node) (err error) {
	b := g.builder
	if !n.task.IsZero() {
		n.result, err = b.Runner.Render(ctx, n.task)
		if err != nil {
			return err
		}
	}
	filled := b.fill(n.Owner, n.yields, n.result)
	n.rendered, n.outline = true, outlineOf(&filled, n.result)
	n.Follows = filled.Follows
	n.SetObjects(n.outline.Objects)
	root := n.seed()
	for i, object := range n.outline.Objects {
		for j, t := range tools.Deployers() {
			if _, kept := object.BodyFor(t.Name); kept && t.Deployer.InGroup(object.ID.Group) {
				input := tool.InputFor(t.Name, &n.Owner, &n.outline.Objects[i])
				input.GuessedValues = root.Guessed && tools.Kind(root.Tool).Release
				n.declarations = append(n.declarations, &declaration{tool: &tools.Deployers()[j], holder: n, input: input})
			}
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.filled = append(b.filled, n)
	return nil
}

// finish returns the owners of a graph that has nothing left to do.
func (g *graph) finish(ctx context.Context) ([]*node, error) {
	for _, seed := range g.seeds {
		for _, n := range seed.reach() {
			n.seeds = append(n.seeds, seed)
		}
	}
	adoptEntryFolders(g.nodes)
	g.findRoots()
	g.markDumps()
	g.markUnreached()
	g.handOverToDeployers()
	owners := g.withoutCovered()
	g.dropFollowedLinks(owners)
	g.nameClusters(owners)
	identify(owners)
	return owners, g.noteForeignTools(ctx, owners)
}
