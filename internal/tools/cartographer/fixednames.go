package cartographer

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/words"
)

// findFixedNames notes the templates that will collide as soon as a second owner uses them.
func (p *predictor) findFixedNames() {
	for _, id := range p.templateIDs {
		for _, t := range p.templates[id] {
			p.noteFixedName(t, p.uses[id])
		}
	}
	for _, id := range p.blueprintIDs {
		for _, b := range p.blueprints[id] {
			if !b.chosen {
				p.noteNamesakes(b)
			}
		}
	}
}

func (p *predictor) noteFixedName(t *template, uses []*resource) {
	owners := "Workload"
	if t.stampsRuns() {
		owners = "Runnable"
	} else if t.ID.Kind == "ClusterDeploymentTemplate" || len(uses) > 0 && uses[0].blueprint.ID.Kind == deliveryKind {
		owners = "Deliverable"
	}
	note := func(kind, name, proposal string, at ...model.Location) {
		p.noteTemplate(t, model.FixedName,
			fmt.Sprintf("%s %s names its %s %q for every %s, so two %ss in one namespace would share that object",
				t.ID.Kind, t.ID.Name, kind, words.OneLine(name, 100), owners, owners),
			fmt.Sprintf("Write %s so that it depends on the %s.", proposal, owners), at...)
	}
	ownerName := strings.ToLower(owners) + ".metadata.name"
	if t.ytt != "" {
		if name := literalYttName(t.ytt); name != "" {
			note("object", name, fmt.Sprintf("name: #@ data.values.%s + %q", ownerName, "-"+words.OneLine(name, 100)), t.nameAt())
		}
		return
	}
	// The loop goes on into spec.template, which is the run of an inline Runnable.
	for body, path := t.body, []string{"metadata", "name"}; body != nil; path = append([]string{"spec", "template"}, path...) {
		name := manifest.String(body, "metadata", "name")
		if locks, fixed := isFixed(name, t, uses); fixed && !t.mixupAt(path...) {
			note(manifest.String(body, "kind"), name, fmt.Sprintf("name: $(%s)$-%s", ownerName, words.OneLine(name, 100)),
				append([]model.Location{t.fieldAt(path...)}, locks...)...)
			return
		}
		if manifest.String(body, "kind") != "Runnable" {
			return
		}
		body = manifest.Get(body, "spec", "template")
	}
}

// isFixed reports whether a name is the same for all owners in a namespace, whatever they set, and which locked params
// make it so.
func isFixed(name string, t *template, uses []*resource) (locks []model.Location, fixed bool) {
	_, tags := split(name)
	var needed []string
	for _, tag := range tags {
		if param, ok := paramOf(tag); ok {
			needed = append(needed, param)
		} else if !isOwnerNamespace(tag) {
			return nil, false
		}
	}
	if len(needed) == 0 {
		return nil, name != ""
	}
	for _, r := range uses {
		merged := blueprintParams(t, r)
		if seq.All(needed, func(param string) bool { return merged[param].locked }) {
			locks = append(locks, seq.Map(needed, func(param string) model.Location { return merged[param].at })...)
		}
	}
	return locks, len(locks) > 0
}

func isOwnerNamespace(tag string) bool {
	switch barePath(tag) {
	case "workload.metadata.namespace", "deliverable.metadata.namespace", "runnable.metadata.namespace",
		`labels.carto\.run/workload-namespace`, `labels.carto\.run/deliverable-namespace`:
		return true
	}
	return false
}

// literalYttName returns the name if a ytt text, read as plain YAML, has exactly one and spells it out.
func literalYttName(text string) string {
	documents, broken := manifest.Documents([]byte(text))
	metadata := valuesOf(documents, "metadata")
	if broken != nil || slices.ContainsFunc(metadata, func(node *yaml.Node) bool { return node.Kind != yaml.MappingNode }) {
		return ""
	}
	names := valuesOf(metadata, "name")
	if len(names) != 1 || names[0].Kind != yaml.ScalarNode || names[0].Tag != "!!str" || strings.Contains(names[0].Value, "(@") {
		return ""
	}
	return names[0].Value
}

// valuesOf returns every value of a key in some mappings. Branches of an if repeat their keys.
func valuesOf(mappings []*yaml.Node, key string) (values []*yaml.Node) {
	for _, mapping := range mappings {
		for _, field := range manifest.FieldsOf(mapping) {
			if field.Name == key {
				values = append(values, field.Value)
			}
		}
	}
	return values
}

// noteNamesakes notes the resources of a blueprint that give one name for every owner.
func (p *predictor) noteNamesakes(b *blueprint) {
	first := map[string]*resource{}
	for _, r := range b.resources {
		t := nearest(p.templates[r.templateID(manifest.String(r.fields, "templateRef", "name"))], b.Owner)
		if t == nil {
			continue
		}
		identity, known := symbolicIdentity(t, r)
		earlier := first[identity]
		switch {
		case !known:
		case earlier == nil:
			first[identity] = r
		default:
			p.noteTemplate(t, model.FixedName,
				fmt.Sprintf("resources %q and %q of %s %s give their objects one kind and name, "+
					"so for every owner the two would stamp the same object", earlier.name, r.name, b.ID.Kind, b.ID.Name),
				"Put a param into the name, and give it another value in each resource.", t.nameAt(), r.at(), earlier.at())
		}
	}
}

// symbolicIdentity returns a text that two resources share only if they stamp one id whatever the owner is.
func symbolicIdentity(t *template, r *resource) (string, bool) {
	merged := blueprintParams(t, r)
	fields := manifest.Map(r.fields)
	inputs := display([]any{fields["sources"], fields["images"], fields["configs"], fields["deployment"]})
	if t.ytt != "" {
		values := map[string]any{}
		for name, param := range merged {
			values[name] = []any{param.value, param.locked}
		}
		return display([]any{t.ID.String(), values, inputs}), !t.createsOnly() && !strings.Contains(t.ytt, "resource-name")
	}
	id := manifest.ID(manifest.Map(t.body))
	texts, tags := split(id.GroupKind() + "/" + id.Name)
	identity := texts[0]
	for i, tag := range tags {
		name, isParam := paramOf(tag)
		switch root := rootOf(tag); {
		case isParam && merged[name].locked:
			identity += display(merged[name].value)
		case isParam:
			identity += marker(name, display(merged[name].value))
		case root == "workload" || root == "deliverable":
			identity += marker(strings.TrimPrefix(barePath(tag), root), "the owner")
		case root == "labels" && (strings.Contains(tag, "/workload-") || strings.Contains(tag, "/deliverable-")):
			identity += marker(barePath(tag), "the owner")
		case root == "labels" || root == "params":
			return "", false
		default:
			identity += marker(barePath(tag), inputs)
		}
		identity += texts[i+1]
	}
	return identity, id.Name != "" && !t.mixupAt("metadata", "name")
}
