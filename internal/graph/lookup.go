package graph

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/render/config"
)

// declare has a deployer read one object. An owner that comes out as it was stays, with all that is known below it.
func (g *graph) declare(ctx context.Context, d *declaration) error {
	known := map[string]*node{}
	for _, n := range d.owners {
		known[n.declaredAs] = n
	}
	*d = declaration{tool: d.tool, holder: d.holder, input: d.input, done: true}
	l := &lookup{graph: g, declaration: d}
	deployments, notes, err := d.tool.Deployer.Declare(ctx, l, d.input)
	if err != nil {
		return err
	}
	d.told.notes = g.builder.placeNotes(notes, d.input.At)
	deployments, err = l.withPromoted(ctx, deployments)
	if err != nil {
		return err
	}
	yields := l.yields()
	for _, deployment := range deployments {
		n := g.newNode(d, deployment, yields)
		if n.Promotion != eitherSide && !g.isListed(deployment, g.seeds) {
			d.owners = append(d.owners, cmp.Or(known[n.declaredAs], n))
		}
	}
	if len(d.owners) == 1 || len(d.owners) > 1 && deployments[0].Reapplies {
		return g.findReapplied(ctx, d, deployments[0].Reapplies)
	}
	return nil
}

func (g *graph) newNode(d *declaration, deployment tool.Deployment, yields bool) *node {
	task := job.NewTask(deployment.Job)
	n := &node{
		Owner: deployment.Owner, task: task, holder: d.holder, yields: yields,
		variant: deployment.Variant, keyFollows: deployment.KeyFollows, bootstraps: deployment.Bootstraps,
		dependsOn: deployment.DependsOn,
	}
	n.Repo, n.At, n.DeclaredBy = d.holder.Repo, g.builder.place(n.At, d.input.At), d.input.ID
	if yields {
		n.Keys, n.Tag = nil, model.Subject{}
	}
	if task.IsZero() { // Otherwise the result has a revision.
		n.Revision = digestOf(d.input.Body)
	}
	g.inheritCluster(n)
	n.inheritPromotion(d.input)
	n.declaredAs = digestOf(n.Owner, task.Key(), yields, n.variant, n.dependsOn)
	return n
}

// findReapplied renders the owner of a declaration at once if that may apply the guessed folder which it lies in.
// The declarations beside it must not be followed from there too, if it changes them or reads them from another branch.
func (g *graph) findReapplied(ctx context.Context, d *declaration, changes bool) error {
	n := d.owners[0]
	if !d.holder.Guessed || n.task.IsZero() || !vfs.Holds(n.Path, d.holder.Path) {
		return nil
	}
	if !changes {
		result, err := g.builder.Runner.Render(ctx, n.task)
		if err != nil || result.Follows == "" {
			return err
		}
	}
	result, err := g.builder.ask(ctx, n.task)
	if err != nil {
		return err
	}
	files := filesOf(result.Objects)
	for i, file := range files {
		files[i].Repo = cmp.Or(file.Repo, n.Repo)
	}
	if slices.Contains(files, d.input.At.File()) {
		d.reapplied = files
	}
	return nil
}

// catalog holds the objects that a deployer may look up, under their id less its namespace.
// Those with a body are also under their group and kind alone.
type catalog map[model.ID][]listed

type listed struct {
	holder *node
	object *model.Object
}

func (c catalog) add(n *node) {
	for i, object := range n.outline.Objects {
		if !n.keeps(object.At) {
			continue
		}
		entry, name, kind := listed{n, &n.outline.Objects[i]}, object.ID.In(""), model.ID{Group: object.ID.Group, Kind: object.ID.Kind}
		c[name] = append(c[name], entry)
		if object.Bodies != nil {
			c[kind] = append(c[kind], entry)
		}
	}
}

// nearness says how sure it is that another owner's objects are on the cluster of a declaration.
type nearness int

const (
	elsewhere nearness = iota
	anotherSeed
	anotherDeclaredOwner
	sameCluster
	sameRoot
	sameOwner
)

// lookup implements tool.Lookup for one declaration.
type lookup struct {
	graph       *graph
	declaration *declaration
	// promoted asks for the answers after a promotion. follows names the branch, once a question has read one.
	promoted bool
	follows  string
}

func (l *lookup) nearness(other *node) nearness {
	holder := l.declaration.holder
	here, there := l.clusterOf(holder), l.clusterOf(other)
	bothKnown := here.String() != "" && there.String() != ""
	switch {
	case other == holder:
		return sameOwner
	case bothKnown && cluster.Relate(model.Placement{Cluster: here}, model.Placement{Cluster: there}) != cluster.Same && here != there:
		return elsewhere
	case other.seed() == holder.seed():
		return sameRoot
	case bothKnown:
		return sameCluster
	case other.holder != nil:
		return anotherDeclaredOwner
	}
	return anotherSeed
}

func (l *lookup) clusterOf(n *node) model.Cluster {
	c := n.Cluster
	if clusterOf := l.declaration.tool.Deployer.ClusterOf; clusterOf != nil {
		c = clusterOf(&n.Owner)
	}
	c.Hub = false
	return c
}

// rank orders the candidates of a look-up: by nearness, then by how long a folder their seeds share with this one's,
// then by whether they have the very namespace, and last by whether they are on this side of a promotion.
func (l *lookup) rank(candidate listed, id model.ID) [4]int {
	near := l.nearness(candidate.holder)
	rank := [4]int{int(near)}
	if near < sameRoot {
		shared := l.declaration.holder.seed().Path
		for shared != "/" && !vfs.Holds(shared, candidate.holder.seed().Path) {
			shared = path.Dir(shared)
		}
		rank[1] = len(shared)
	}
	if id.Name != "" && candidate.object.ID.Namespace == id.Namespace {
		rank[2] = 1
	}
	if (candidate.object.Traits|l.declaration.input.Traits)&eitherSide != eitherSide {
		rank[3] = 1
	}
	return rank
}

// search returns the nearest object with an id or, without a name, the nearest with each id of the kind.
func (l *lookup) search(id model.ID) []listed {
	found, best := map[model.ID]listed{}, map[model.ID][4]int{}
	for _, candidate := range l.graph.catalog[id.In("")] {
		slot, namespace := id, candidate.object.ID.Namespace
		switch {
		case id.Name == "":
			slot = candidate.object.ID
		case namespace != id.Namespace && namespace != model.UnknownNamespace && id.Namespace != model.UnknownNamespace:
			continue
		}
		rank, bestRank := l.rank(candidate, id), best[slot]
		if nearness(rank[0]) != elsewhere && slices.Compare(rank[:], bestRank[:]) > 0 {
			found[slot], best[slot] = candidate, rank
		}
	}
	byID := func(a, b listed) int { return strings.Compare(a.object.ID.String(), b.object.ID.String()) }
	return slices.SortedFunc(maps.Values(found), byID)
}

// ask searches, and remembers the answer.
func (l *lookup) ask(id model.ID) []listed {
	b, found := l.graph.builder, l.search(id)
	// An owner that was declared again is another node, but one task gives the same objects.
	same := func(a, b listed) bool {
		return a.object.ID == b.object.ID && a.object.At == b.object.At && a.holder.result.Past.Revision == b.holder.result.Past.Revision
	}
	l.declaration.lookups = append(l.declaration.lookups, func() bool { return slices.EqualFunc(found, l.search(id), same) })
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lookedUp[id.In("")] = true
	return found
}

// test asks a question about all the nearby copies of an object, and remembers the answer.
func (l *lookup) test(id model.ID, question func(copies []listed) bool) bool {
	answer := func() bool {
		return question(seq.Filter(l.graph.catalog[id.In("")], func(other listed) bool {
			return other.object.ID == id && l.nearness(other.holder) != elsewhere
		}))
	}
	first := answer()
	l.declaration.lookups = append(l.declaration.lookups, func() bool { return answer() == first })
	return first
}

// yields reports whether the declaring object gives way on purpose. Some tools then never apply it, while others do
// unless there is a copy to give way to.
func (l *lookup) yields() bool {
	holder, input := l.declaration.holder, l.declaration.input
	skipsYielding := func(n *node) bool { return tools.Kind(n.Tool).Prunes.SkipsYielding }
	switch {
	case !input.Traits.Has(model.Yields):
		return false
	case skipsYielding(holder), holder.yields && skipsYielding(holder.holder):
		return true
	}
	return l.test(input.ID, func(copies []listed) bool {
		return slices.ContainsFunc(copies, func(other listed) bool { return !other.object.Traits.Has(model.Yields) })
	})
}

func (l *lookup) IsOthers(id model.ID) bool {
	return l.test(id, func(copies []listed) bool {
		roots := seq.Set(seq.Map(copies, func(other listed) *node { return other.holder.seed() }))
		return len(roots) > 1 && !roots[l.declaration.holder.seed()]
	})
}

func (l *lookup) Find(id model.ID) (tool.Input, bool) {
	found := l.kept(id)
	if id.Name == "" || len(found) == 0 {
		return tool.Input{}, false
	}
	return found[0], true
}

func (l *lookup) List(group, kind string) []tool.Input {
	return l.kept(model.ID{Group: group, Kind: kind})
}

func (l *lookup) kept(id model.ID) (inputs []tool.Input) {
	for _, entry := range l.ask(id) {
		if input := tool.InputFor(l.declaration.tool.Name, &entry.holder.Owner, entry.object); input.Body != nil {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// Data renders the owner of a ConfigMap or Secret again, for that object's data.
func (l *lookup) Data(ctx context.Context, id model.ID, valuesFiles ...string) (data map[string]string, err error) {
	b, found := l.graph.builder, l.ask(id)
	if id.Name == "" || len(found) == 0 {
		return nil, nil
	}
	task := found[0].holder.task
	task.Reveal = found[0].object.ID
	result, err := b.ask(ctx, task)
	if err != nil {
		return nil, err
	}
	if result.NextData != nil && (l.declaration.input.Traits | found[0].object.Traits).Has(model.Promoted) {
		result = &job.Result{Rendered: job.Rendered{Data: result.NextData}}
	}
	_, err = b.Runner.Answer(result, &data)
	if id.Kind == "Secret" {
		data = b.Runner.HandOut(data, valuesFiles)
	}
	return data, err
}

func (l *lookup) Run(ctx context.Context, question tool.Job, data any) ([]model.Note, error) {
	b, task := l.graph.builder, job.NewTask(question)
	task.Promoted = l.promoted
	result, err := b.ask(ctx, task)
	if err != nil {
		return nil, err
	}
	if result.NextData != nil {
		l.follows = result.Follows
	}
	return b.Runner.Answer(result, data)
}

func (l *lookup) IsOwn(remote vfs.Remote) bool {
	repo := l.graph.builder.Runner.Repo
	source, registered := repo.Resolve(remote)
	_, isBranch := source.BranchOf(remote)
	return registered && isBranch && remote.URL != "" && source.Name == repo.Name
}

func (l *lookup) Config() *config.Config { return l.graph.config }

func (l *lookup) Vars(path string, declared model.Cluster) map[string]string {
	inherited := l.declaration.holder.Cluster
	switch {
	case declared.Declared == "":
		declared = inherited
	case declared.Kind == model.EntryFolder:
		declared.Name = inherited.Name
	}
	return cluster.Vars(l.graph.config, path, declared)
}

func (l *lookup) Skip(files []model.Location) {
	l.declaration.told.excludes = append(l.declaration.told.excludes, files...)
}

func (l *lookup) Expect(glob string) {
	l.declaration.told.expects = append(l.declaration.told.expects, glob)
}

func (l *lookup) Assume(missing model.ID) {
	told, assumed := &l.declaration.told, model.Assumption{By: l.declaration.input.ID, Missing: missing}
	told.assumed = seq.Distinct(append(told.assumed, assumed))
}
