package resourceset

import (
	"fmt"
	"slices"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

// build renders a set. It reads no file: the set's holder may have patched it, or filled in its variables.
type build struct {
	Templates []setTemplate `json:"templates"`
	Sources   []source      `json:"sources"`
	Permute   bool          `json:"permute,omitempty"`
	// Common holds the labels and annotations that every object gets.
	Common map[string]any `json:"common,omitempty"`
	// ConfigMaps holds the data of those that are copied from, by namespace/name.
	ConfigMaps map[string]map[string]string `json:"configMaps,omitempty"`
	// Guessed is set if the set comes from a chart that was rendered without its real values.
	Guessed bool `json:"guessed,omitempty"`
	// Traits are those that the objects have from the set.
	Traits model.Traits `json:"traits,omitempty"`
}

// JobName implements tool.Job.
func (build) JobName() string { return "resourceset-build" }

// collector gathers what the templates of a set give.
type collector struct {
	tool.Output
	// steps holds the step that has each object.
	steps map[model.ID]int
	// unsure lists the lines of the objects that depend on an unknown value.
	unsure []model.Location
}

func (b build) run(l limits.Limits) tool.Output {
	inputs, err := b.inputs()
	if err != nil {
		return tool.Failed(err)
	}
	c, funcs := &collector{steps: map[model.ID]int{}}, functions()
	for _, template := range b.Templates {
		p, err := compile(template, funcs, l)
		if err != nil {
			c.fail(err, false)
			continue
		}
		for _, given := range inputs {
			b.collect(c, p, given)
			if int64(len(c.Docs)) > l.Objects.Max {
				return tool.Failed(l.Objects.Exceeded())
			}
		}
	}
	return b.finish(c)
}

// collect runs one template with one input.
func (b build) collect(c *collector, p *program, given input) {
	docs, isPartial, err := p.objects(given)
	if err != nil {
		hasOpenSource := slices.ContainsFunc(b.Sources, func(s source) bool { return s.Open })
		c.fail(err, p.watch.met || hasOpenSource)
	}
	if isPartial {
		c.unsure = append(c.unsure, p.source.At)
	}
	for _, doc := range docs {
		c.add(b.asApplied(doc), p.source.Step)
	}
}

// fail notes an error. One that an unknown value may have caused proves nothing.
func (c *collector) fail(err error, metUnknown bool) {
	failed := tool.Failed(err)
	if metUnknown {
		tool.Excuse(&failed, "some values are not in Git", unknownRemedy)
	}
	c.Add(failed)
}

// add takes an object, unless it is switched off, not sure, or there already.
func (c *collector) add(doc manifest.Doc, step int) {
	id := manifest.ID(doc.Body)
	first, isRepeat := c.steps[id]
	switch {
	case isDisabled(doc.Body):
	case tool.Unknown(id.String() + manifest.String(doc.Body, "metadata", "annotations", reconcileAnnotation)):
		c.unsure = append(c.unsure, doc.At)
	case isRepeat && first != step:
		c.fail(tool.ErrorAt(doc.At, "%s is in two steps, which the operator refuses", id), false)
	case !isRepeat:
		c.steps[id], c.Docs = step, append(c.Docs, doc)
	}
}

// asApplied gives an object what the operator adds to it.
func (b build) asApplied(doc manifest.Doc) manifest.Doc {
	doc.Traits |= b.Traits
	metadata := manifest.Map(doc.Body, "metadata")
	if metadata == nil {
		return doc
	}
	if metadata["namespace"] == ownNamespace {
		delete(metadata, "namespace")
	}
	doc.Body["metadata"] = manifest.Overlay(metadata, manifest.Pick(b.Common, "labels", "annotations"))

	from := manifest.String(metadata, "annotations", copyAnnotation)
	switch data := b.ConfigMaps[from]; {
	case doc.Body["kind"] == "ConfigMap" && data != nil:
		copied := map[string]any{}
		for key, value := range data {
			copied[key] = value
		}
		doc.Body["data"] = copied
	case doc.Body["kind"] == "Secret", from != "", manifest.Get(metadata, "annotations", convertAnnotation) != nil:
		doc.LacksData = true
	}
	return doc
}

func (b build) finish(c *collector) tool.Output {
	if b.Guessed {
		tool.Excuse(&c.Output, "its chart's values are not known", "List the chart with its values under `deploys`")
	}
	if c.unsure != nil {
		reason := "the names of some objects, or whether they exist, depend on values that are not in Git"
		if fetched, found := seq.Find(b.Sources, func(s source) bool { return s.Fetched && s.ID.Kind == providerKind }); found {
			reason += ", such as the inputs of the provider " + fetched.ID.Name
		}
		c.Notes = append(c.Notes, model.Note{Kind: model.Unrendered, Reason: reason, Remedy: unknownRemedy, At: c.unsure[:1]})
	}
	c.Notes = seq.DistinctBy(c.Notes, func(note model.Note) string { return fmt.Sprint(note.Reason, note.At) })
	return c.Output
}
