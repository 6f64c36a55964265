package world

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dibs/dibs/render/internal/expand"
	"github.com/dibs/dibs/render/internal/expand/cartographer"
	"github.com/dibs/dibs/render/internal/expand/hnc"
	"github.com/dibs/dibs/render/internal/vfs"
	"github.com/dibs/dibs/render/inventory"
)

const cartographerGroup, hncGroup = "carto.run", "hnc.x-k8s.io"

// predict adds what Cartographer and HNC will make, on each cluster that has any of their objects.
func (w *World) predict(ctx context.Context) error {
	w.predicted = map[string][]inventory.Claim{}
	names := w.namesByURL()
	places := map[string]bool{}
	for _, m := range w.members {
		for _, input := range slices.Concat(m.view.inputs[cartographerGroup], m.view.inputs[hncGroup]) {
			places[place(input.Owner, names)] = true
		}
		for _, input := range m.view.inputs[""] {
			if hnc.IsSubnamespace(input) {
				places[place(input.Owner, names)] = true
			}
		}
	}
	if len(places) == 0 {
		return nil
	}
	runner := w.session.newRunner(Repo{Tree: vfs.Memory(map[string]string{})}, Org{})
	for _, name := range slices.Sorted(maps.Keys(places)) {
		on := &cluster{runner: runner, world: w, holds: func(o *inventory.Owner) bool { return place(o, names) == name }}
		stamps, err := cartographer.Predict(ctx, on)
		if err != nil {
			return err
		}
		w.adopt(stamps)
		// HNC comes second, as it propagates stamped objects too.
		on.addStamps(stamps)
		copies, err := hnc.Predict(ctx, on)
		if err != nil {
			return err
		}
		w.adopt(copies)
	}
	return nil
}

// namesByURL returns the name of each URL that has exactly one.
func (w *World) namesByURL() map[string]string {
	names := map[string]string{}
	for _, m := range w.members {
		for _, c := range m.view.clusters {
			if c = w.Cluster(c); c.IsURL() && c.Name != "" {
				if known, ok := names[c.Declared]; ok && known != c.Name {
					c.Name = ""
				}
				names[c.Declared] = c.Name
			}
		}
	}
	return names
}

// place is equal for owners that expand together. Owners of unknown cluster do.
func place(o *inventory.Owner, namesByURL map[string]string) string {
	c := o.Cluster
	switch name := cmp.Or(c.Name, namesByURL[c.Declared]); {
	case name != "":
		return name
	case c.Kind == inventory.EntryFolder, c.Kind == inventory.KubeConfig:
		return o.Repo + "\x00" + c.Via + "\x00" + c.Declared
	}
	return c.Declared
}

// adopt files a prediction under the repositories that it belongs to.
func (w *World) adopt(prediction expand.Prediction) {
	members := map[string]*Member{}
	taken := map[[2]string]bool{}
	for _, m := range w.members {
		members[m.Name] = m
		for _, o := range m.Predicted {
			taken[[2]string{o.Repo, o.ID}] = true
		}
	}
	for i := range prediction.Owners {
		o, holder := &prediction.Owners[i].Owner, prediction.Owners[i].Holder
		o.Repo, o.Path, o.Holder, o.Includes, o.Revision = holder.Repo, holder.Path, holder.ID, holder.Includes, holder.Revision
		o.Cluster, o.KeyCluster, o.Roots = holder.Cluster, holder.Cluster, holder.Roots
		for plain, count := o.ID, 2; taken[[2]string{o.Repo, o.ID}]; count++ {
			o.ID = fmt.Sprintf("%s#%d", plain, count)
		}
		taken[[2]string{o.Repo, o.ID}] = true
		for i, note := range o.Notes {
			if len(note.At) == 0 {
				o.Notes[i].At = []inventory.Location{o.At}
			}
		}
		for subject, claim := range o.Claims() {
			w.predicted[subject] = append(w.predicted[subject], claim)
		}
		members[o.Repo].Predicted = append(members[o.Repo].Predicted, o)
	}
	for _, noted := range prediction.Notes {
		m := members[noted.Owner.Repo]
		m.Remarks = append(m.Remarks, inventory.Remark{Owner: noted.Owner, Note: noted.Note})
	}
}

// cluster implements expand.Cluster.
type cluster struct {
	*runner
	world *World
	holds func(*inventory.Owner) bool
	// stamped holds Cartographer's objects by namespace, and stampedGroups those with a body by API group.
	stamped, stampedGroups map[string][]expand.Input
}

func (c *cluster) addStamps(stamps expand.Prediction) {
	c.stamped, c.stampedGroups = map[string][]expand.Input{}, map[string][]expand.Input{}
	for i := range stamps.Owners {
		predicted := &stamps.Owners[i]
		for _, object := range predicted.Owner.Objects {
			if object.Traits.Has(inventory.RuntimeName) {
				continue
			}
			id := object.ID
			input := expand.Input{Object: object, Owner: &predicted.Owner, Body: hnc.Keep(predicted.Bodies[id])}
			if c.stamped[id.Namespace] = append(c.stamped[id.Namespace], input); input.Body != nil {
				c.stampedGroups[id.Group] = append(c.stampedGroups[id.Group], input)
			}
		}
		// The world keeps the owner, and must not keep the values with it.
		predicted.Bodies = nil
	}
}

func (c *cluster) InGroup(group string) []expand.Input {
	var inputs []expand.Input
	for _, m := range c.members() {
		for _, input := range m.view.inputs[group] {
			if c.holds(input.Owner) {
				inputs = append(inputs, input)
			}
		}
	}
	return append(inputs, c.stampedGroups[group]...)
}

// members returns the repositories by name, so that results do not depend on which one is being checked.
func (c *cluster) members() []*Member {
	return slices.SortedFunc(slices.Values(c.world.members), func(a, b *Member) int { return cmp.Compare(a.Name, b.Name) })
}

func (c *cluster) InNamespace(namespace string) []expand.Input {
	return c.gather(c.stamped[namespace], func(v *view) []inventory.Claim { return v.byNamespace()[namespace] })
}

func (c *cluster) Get(id inventory.ID) []expand.Input {
	subject := id.String()
	stamped := slices.DeleteFunc(slices.Clone(c.stamped[id.Namespace]), func(input expand.Input) bool { return input.ID != id })
	return c.gather(stamped, func(v *view) []inventory.Claim { return v.claims[subject] })
}

func (c *cluster) gather(stamped []expand.Input, pick func(*view) []inventory.Claim) []expand.Input {
	var inputs []expand.Input
	for _, m := range c.world.members {
		for _, claim := range pick(m.view) {
			if claim.Object != nil && claim.Target == nil && c.holds(claim.Owner) {
				inputs = append(inputs, m.view.input(claim))
			}
		}
	}
	slices.SortStableFunc(inputs, func(a, b expand.Input) int { return cmp.Compare(a.Owner.Repo, b.Owner.Repo) })
	return append(inputs, stamped...)
}

func (c *cluster) Scoped(id inventory.ID) inventory.ID { return c.world.around.scopes.apply(id, 0) }

func (c *cluster) Plural(group, kind string) string {
	return c.world.around.scopes[groupKind{group, kind}].Plural
}
