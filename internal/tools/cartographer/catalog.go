package cartographer

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

const (
	supplyChainKind = "ClusterSupplyChain"
	deliveryKind    = "ClusterDelivery"
	runTemplateKind = "ClusterRunTemplate"
)

// catalog holds a cluster's blueprints and templates. Each name has all its definitions.
type catalog struct {
	blueprints map[model.ID][]*blueprint
	templates  map[model.ID][]*template
	// blueprintIDs and templateIDs are sorted.
	blueprintIDs, templateIDs []model.ID
	// uses holds, for each template, the resources that may use it.
	uses map[model.ID][]*resource
}

// blueprint is a ClusterSupplyChain or a ClusterDelivery.
type blueprint struct {
	tool.Input
	resources []*resource
	// chosen is set once an owner has picked the blueprint.
	chosen bool
}

// resource is one entry of a blueprint.
type resource struct {
	blueprint *blueprint
	name      string
	index     int
	fields    any
}

// template is any Cluster*Template, or a Runnable with an inline one.
type template struct {
	tool.Input
	// body is spec.template, and ytt spec.ytt.
	body any
	ytt  string
	// mixups holds the paths of the strings in body that confuse two kinds of tag.
	mixups [][]string
}

func newTemplate(in tool.Input) *template {
	t := &template{Input: in, body: manifest.Get(in.Body, "spec", "template")}
	if t.body == nil && !t.stampsRuns() {
		t.ytt = manifest.String(in.Body, "spec", "ytt")
	}
	return t
}

// role gives blueprints and templates the role Definition.
func role(in tool.Input) tool.ControllerRole {
	if in.ID.Kind == supplyChainKind || in.ID.Kind == deliveryKind || isTemplate(in.ID) {
		return tool.Definition
	}
	return tool.Request
}

func isTemplate(id model.ID) bool {
	return strings.HasPrefix(id.Kind, "Cluster") && strings.HasSuffix(id.Kind, "Template")
}

func (t *template) stampsRuns() bool { return t.ID.Kind == runTemplateKind || t.ID.Kind == "Runnable" }

// createsOnly reports whether each change makes a new object, so that generateName is allowed.
func (t *template) createsOnly() bool {
	lifecycle := manifest.String(t.Body, "spec", "lifecycle")
	return t.stampsRuns() || lifecycle == "immutable" || lifecycle == "tekton"
}

// fieldAt returns the line of a field of the stamped object.
func (t *template) fieldAt(keys ...string) model.Location {
	return t.FieldAt(slices.Concat([]string{"spec", "template"}, keys)...)
}

// nameAt returns the line that names the stamped object.
func (t *template) nameAt() model.Location {
	if t.ytt == "" {
		return t.fieldAt("metadata", "name")
	}
	index, _ := yttNameLine(t.ytt)
	return t.yttAt(index + 1)
}

// yttAt returns the place of a line of the ytt text, counted from 1, if that is written as a block.
func (t *template) yttAt(line int) model.Location {
	at := t.FieldAt("spec", "ytt")
	if _, known := t.Lines["/spec/ytt"]; !known || strings.HasSuffix(at.Path, ".json") {
		return at
	}
	for _, other := range t.Lines {
		if other > at.Line && other <= at.Line+line {
			return at
		}
	}
	at.Line += line
	return at
}

func newCatalog(inputs []tool.Input) *catalog {
	c := &catalog{blueprints: map[model.ID][]*blueprint{}, templates: map[model.ID][]*template{}, uses: map[model.ID][]*resource{}}
	for _, in := range inputs {
		id := clusterID(in.ID.Kind, in.ID.Name)
		switch {
		case id.Kind == supplyChainKind || id.Kind == deliveryKind:
			b := &blueprint{Input: in}
			for i, fields := range manifest.List(in.Body, "spec", "resources") {
				b.resources = append(b.resources, &resource{b, manifest.String(fields, "name"), i, fields})
			}
			c.blueprints[id] = append(c.blueprints[id], b)
		case isTemplate(id):
			c.templates[id] = append(c.templates[id], newTemplate(in))
		}
	}
	byText := func(a, b model.ID) int { return strings.Compare(a.String(), b.String()) }
	c.blueprintIDs = slices.SortedFunc(maps.Keys(c.blueprints), byText)
	c.templateIDs = slices.SortedFunc(maps.Keys(c.templates), byText)
	for _, id := range c.blueprintIDs {
		for _, b := range c.blueprints[id] {
			for _, r := range b.resources {
				for _, used := range r.templateIDs() {
					c.uses[used] = append(c.uses[used], r)
				}
			}
		}
	}
	return c
}

func clusterID(kind, name string) model.ID {
	return model.ID{Group: group, Kind: kind, Name: name}
}

func (b *blueprint) holder() *model.Owner { return b.Owner }
func (t *template) holder() *model.Owner  { return t.Owner }

// nearest returns the definition that is applied with a holder, else the closest in its repository, else the first.
func nearest[T interface{ holder() *model.Owner }](definitions []T, to *model.Owner) (best T) {
	closest := -1
	for _, definition := range definitions {
		if c := closeness(definition.holder(), to); c > closest {
			best, closest = definition, c
		}
	}
	return best
}

func closeness(a, b *model.Owner) int {
	switch {
	case a.Repo != b.Repo:
		return 0
	case a.ID == b.ID:
		return math.MaxInt
	}
	return 1 + seq.CommonLength(strings.Split(a.Path, "/"), strings.Split(b.Path, "/"))
}

// isGuess reports whether dibs had to guess which of several definitions an owner's cluster has.
func isGuess[T interface{ holder() *model.Owner }](definitions []T, to *model.Owner) bool {
	return len(definitions) > 1 && closeness(nearest(definitions, to).holder(), to) != math.MaxInt
}

func (r *resource) at(keys ...string) model.Location {
	return r.blueprint.FieldAt(slices.Concat([]string{"spec", "resources", strconv.Itoa(r.index)}, keys)...)
}

func (r *resource) options() []any { return manifest.List(r.fields, "templateRef", "options") }

func (r *resource) templateID(name string) model.ID {
	return clusterID(manifest.String(r.fields, "templateRef", "kind"), name)
}

// templateIDs returns every template that the resource may use.
func (r *resource) templateIDs() []model.ID {
	choices := slices.Concat([]any{manifest.Get(r.fields, "templateRef")}, r.options())
	ids := seq.Map(choices, func(choice any) model.ID { return r.templateID(manifest.String(choice, "name")) })
	return seq.Filter(ids, func(id model.ID) bool { return id.Name != "" })
}
