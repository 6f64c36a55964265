package kustomize

import (
	"slices"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// change is something done to one object at a time, which can be done again to a copy.
type change struct {
	at model.Location
	// named is set if the change picks its object by name.
	named bool
	apply func(*resource.Resource) error
	// A patch has one of these. They tell which fields it can reach.
	merge      *resource.Resource
	operations []operation
	// text is that of a patch's file or entry.
	text []byte
}

// rival is a patch or a component among its siblings.
type rival struct {
	label string
	entry model.Location
}

// turn is all that one rival did to one object.
type turn struct {
	*rival
	before  *resource.Resource
	changes []*change
	// states holds the bodies before and after, once they are needed. paid is set once the budget has allowed for them.
	states [2]map[string]any
	paid   bool
}

// contest records what sibling patches, or sibling components, do to each object. A nil one records nothing.
type contest struct {
	folder  *folder
	current *rival
	// present, if not nil, holds the objects that were there before the current rival. Those that it adds cannot clash.
	present map[*object]bool
	turns   map[*object][]*turn
	// nodes counts the copies that the turns hold. full is set once the budget has refused one.
	nodes int64
	full  bool
}

// openContest starts to record, unless there can be no conflict that someone here could fix.
func (b *build) openContest(f *folder, rivals int) *contest {
	if rivals < 2 || !f.fs.Editable() {
		return nil
	}
	c := &contest{folder: f, turns: map[*object][]*turn{}}
	b.contests = append(b.contests, c)
	return c
}

// begin credits the changes from now on to a rival. For a component, which can add objects, before is the set so far.
func (c *contest) begin(next *rival, before *set) {
	if c == nil {
		return
	}
	c.current = next
	if before != nil {
		c.present = seq.Set(before.list)
	}
}

func (c *contest) pause() { c.begin(nil, nil) }

func (c *contest) watches(o *object) bool {
	return c.current != nil && !c.full && (c.present == nil || c.present[o])
}

// apply makes a change to an object, and records it in each contest that is under way.
func (b *build) apply(step *change, o *object) error {
	if !slices.ContainsFunc(b.contests, func(c *contest) bool { return c.watches(o) }) {
		return step.apply(o.res)
	}
	before := copyOf(o.res)
	if err := step.apply(o.res); err != nil {
		return err
	}
	// A patch that changes nothing can still be overruled. A transformer that changes nothing is not about this object.
	if step.merge == nil && step.operations == nil && !step.named && sameNode(before.YNode(), o.res.YNode()) {
		return nil
	}
	for _, c := range b.contests {
		if !c.watches(o) {
			continue
		}
		turns := c.turns[o]
		if len(turns) == 0 || turns[len(turns)-1].rival != c.current {
			nodes, _ := weigh(before.YNode())
			c.full = !b.afford(&b.budget.nodes, nodes, c.current.entry)
			if c.full {
				continue
			}
			c.nodes += nodes
			turns = append(turns, &turn{rival: c.current, before: before})
			c.turns[o] = turns
		}
		last := turns[len(turns)-1]
		last.changes = append(last.changes, step)
	}
	return nil
}

func sameNode(a, b *yaml.Node) bool {
	return a != nil && b != nil && a.Value == b.Value && a.ShortTag() == b.ShortTag() &&
		slices.EqualFunc(a.Content, b.Content, sameNode)
}

// closeContest stops recording, and notes the conflicts.
func (b *build) closeContest(c *contest, objects *set) {
	if c == nil {
		return
	}
	b.contests = slices.DeleteFunc(b.contests, func(open *contest) bool { return open == c })
	b.budget.nodes += c.nodes
	for _, o := range objects.list {
		if len(c.turns[o]) < 2 {
			continue
		}
		found := b.findConflicts(c.turns[o])
		// A kustomization's patches run after its components, so of two disputes over a field only theirs decides.
		b.conflicts = slices.DeleteFunc(b.conflicts, func(known conflict) bool {
			return known.object == o && known.folder == c.folder && known.amongComponents &&
				slices.ContainsFunc(found, func(other conflict) bool { return slices.Equal(other.path, known.path) })
		})
		for _, one := range found {
			one.object, one.folder, one.amongComponents = o, c.folder, c.present != nil
			b.conflicts = append(b.conflicts, one)
		}
	}
}

// The search for conflicts may take about a tenth of a render's time and a quarter of its memory.
// It counts work and not seconds, so that the same input always gives the same findings.
const (
	// workPerSecond is about what a core does in a tenth of a second. Merging one node is one unit of work.
	workPerSecond = 25_000
	// cheapSteps is how many comparisons, of two list items or of two reaches, make one unit.
	cheapSteps = 8
	// bytesPerNode turns the length of a patch's text into nodes.
	bytesPerNode = 16
	// nodesPerMebibyte is how many copied nodes fill a quarter of one.
	nodesPerMebibyte = 1400
)

// budget is what the search for conflicts has left. It only yields warnings, so it must never make a build run away.
type budget struct {
	work, nodes int64
	// cutShort is set once something was refused.
	cutShort bool
}

func newBudget(bounds limits.Limits) budget {
	return budget{work: bounds.RenderTime.Max * workPerSecond, nodes: bounds.RenderMemory.Max * nodesPerMebibyte}
}

// afford takes an amount from one of the budget's accounts. If it is not there, the line at is noted as not searched.
func (b *build) afford(account *int64, amount int64, at model.Location) bool {
	if amount <= *account {
		*account -= amount
		return true
	}
	if !b.budget.cutShort {
		b.budget.cutShort = true
		b.out.Notes = append(b.out.Notes, model.Note{
			Kind: model.Unrendered, At: manifest.Places(at),
			Reason: "too many patches meet on the same objects, so not all were checked for conflicts; every object is still listed",
			Remedy: "Join the patches of one object into one",
		})
	}
	return false
}

// weigh returns the nodes of a tree, and the work of one patch to it. A merge compares all pairs of a list's items,
// and more cheaply those of a map's keys.
func weigh(node *yaml.Node) (nodes, work int64) {
	if node == nil {
		return 0, 0
	}
	pairs := int64(len(node.Content)) * int64(len(node.Content))
	if node.Kind != yaml.SequenceNode {
		pairs /= cheapSteps
	}
	nodes, work = 1, 1+pairs/cheapSteps
	for _, child := range node.Content {
		below, more := weigh(child)
		nodes, work = nodes+below, work+more
	}
	return nodes, work
}

// workForBodies returns what it costs to know the object before and after each of the turns, unless that is paid for.
func workForBodies(turns []*turn) (total int64) {
	for _, t := range turns {
		if !t.paid {
			total += t.work()
			t.paid = true
		}
	}
	return total
}

// work returns what it costs to replay a turn.
func (t *turn) work() (total int64) {
	_, object := weigh(t.before.YNode())
	for _, step := range t.changes {
		total += object + int64(len(step.text))/bytesPerNode
	}
	return total
}
