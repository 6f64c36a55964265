package predict

import (
	"slices"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/index"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

// stage is the owners of one cluster.
type stage struct {
	predictor *predictor
	// place is zero for the owners that have no placement. If overlay is set, the stage is that one's.
	place     model.Placement
	overlay   *model.Owner
	relations map[*model.Owner]cluster.Relation
	// hasDoubt is set once an owner was passed over that may be on the cluster. A wide stage holds such owners too.
	hasDoubt, isWide bool
}

func (s *stage) relationOf(o *model.Owner) cluster.Relation {
	if s.relations == nil {
		s.relations = map[*model.Owner]cluster.Relation{}
	}
	if _, known := s.relations[o]; !known {
		s.relations[o] = s.relate(o)
	}
	return s.relations[o]
}

func (s *stage) relate(o *model.Owner) cluster.Relation {
	isNowhere := s.place == model.Placement{}
	switch {
	case s.overlay != nil && s.predictor.areAlternatives(s.overlay, o), !isNowhere && o.IsUnreached():
		return cluster.Different
	case isNowhere && !o.IsPlaced() && (o == s.overlay || !s.predictor.overlays[o]):
		return cluster.Same
	case isNowhere || !o.IsPlaced():
		return cluster.Unsure
	}
	relation := cluster.RelateAll([]model.Placement{s.place}, o.Placements())
	if relation == cluster.Same && s.place.Kind == model.Selected && o.Cluster.Kind != model.Selected {
		return cluster.Unsure // It is on only one of the selected clusters.
	}
	return relation
}

// holds reports whether a controller sees an owner. The owners without a placement are tried with the templates and
// settings of others on the stages of those, unless they have to borrow.
func (s *stage) holds(o *model.Owner, borrows bool) bool {
	relation := s.relationOf(o)
	isLeftToOthers := s.place == model.Placement{} && s.overlay == nil && (s.predictor.overlays[o] || s.predictor.definers[o] && !borrows)
	if relation != cluster.Unsure || isLeftToOthers {
		return relation == cluster.Same
	}
	s.hasDoubt = true
	return s.isWide
}

// controllerView implements tool.Cluster: it is a stage as one controller sees it.
type controllerView struct {
	tool.Runner
	tool  tool.Tool
	stage *stage
	site  Site
	// made holds what earlier controllers have made, by namespace, and madeKept those with a kept body by API group.
	made, madeKept map[string][]tool.Input
}

func newControllerView(t tool.Tool, on *stage, made []tool.Input) *controllerView {
	site := on.predictor.site
	c := &controllerView{site.Runner, t, on, site, map[string][]tool.Input{}, map[string][]tool.Input{}}
	for _, input := range made {
		input.Body = t.Keep(input.Body)
		c.made[input.ID.Namespace] = append(c.made[input.ID.Namespace], input)
		if input.Body != nil {
			c.madeKept[input.ID.Group] = append(c.madeKept[input.ID.Group], input)
		}
	}
	return c
}

// gather returns the objects on the stage among those that each repository gives.
func (c *controllerView) gather(pick func(*index.View) []model.Claim) (inputs []tool.Input) {
	for _, view := range c.site.Views {
		for _, claim := range pick(view) {
			if claim.IsObject() && c.stage.holds(claim.Owner, c.tool.Controller.Borrows) {
				inputs = append(inputs, tool.InputFor(c.tool.Name, claim.Owner, claim.Object))
			}
		}
	}
	return inputs
}

func (c *controllerView) InGroup(group string) []tool.Input {
	inputs := c.gather(func(v *index.View) []model.Claim { return v.Kept(c.tool.Name, group) })
	// The first of two definitions wins, so the cluster's own come first.
	isOwn := func(in tool.Input) bool { return c.stage.relationOf(in.Owner) == cluster.Same }
	return slices.Concat(seq.Filter(inputs, isOwn), seq.Without(inputs, isOwn), c.madeKept[group])
}

func (c *controllerView) InNamespace(namespace string) []tool.Input {
	return append(c.gather(func(v *index.View) []model.Claim { return v.InNamespace(namespace) }), c.made[namespace]...)
}

func (c *controllerView) Get(id model.ID) []tool.Input {
	digest := model.Digest(id.String())
	made := seq.Filter(c.made[id.Namespace], func(input tool.Input) bool { return input.ID == id })
	return append(c.gather(func(v *index.View) []model.Claim { return v.Claims(digest) }), made...)
}

func (c *controllerView) Scoped(id model.ID) model.ID { return c.site.Scopes.Apply(id, 0) }

func (c *controllerView) Plural(group, kind string) string { return c.site.Scopes.Plural(group, kind) }
