package cartographer

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/claims"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/words"
)

// stamp is one use of a template for one owner.
type stamp struct {
	owner    *owner
	template *template
	// title says in a sentence who stamps.
	title string
	// guessed is set if the template or the blueprint has a namesake, which the cluster may have instead.
	guessed bool
	scope   scope
	// labels are those that Cartographer adds to the object.
	labels map[string]any
	chain  []model.Link
	also   []model.Location
	// body is the stamped object. It stays nil if there is none.
	body map[string]any
}

// origin identifies the stamp in a marker.
func (s *stamp) origin() string {
	return strings.Join(model.Strings(s.chain[len(s.owner.Chain):]), " ")
}

const runtimeRemedy = "To have it checked, build the kind and the name from the owner's fields and params alone."

// fail records that Cartographer will fail to stamp, or that it may if the failure is not certain.
func (s *stamp) fail(certain bool, cause, remedy string, at model.Location) {
	where := slices.Concat([]model.Location{at}, s.also, []model.Location{s.template.At})
	what := s.template.ID.Kind + " " + s.template.ID.Name
	if s.template.ID.Kind == "Runnable" {
		what = "its inline template"
	}
	if certain && s.guessed {
		cause += " (the template or its blueprint is defined more than once, and dibs tried the nearest)"
	}
	if certain && !s.guessed && !s.owner.blanks {
		s.owner.note(model.RenderError, fmt.Sprintf("%s cannot stamp %s: %s", s.title, what, cause), remedy, where...)
		return
	}
	s.owner.note(model.Unrendered, fmt.Sprintf("dibs cannot tell what %s stamps from %s: %s", s.title, what, cause), remedy, where...)
}

func (s *stamp) interpolate(p paths) {
	t := s.template
	if isMarker(t.body) {
		s.fail(false, "the template is known only at run time", runtimeRemedy, t.fieldAt())
		return
	}
	if manifest.Map(t.body) == nil {
		s.fail(false, "it has neither spec.template nor spec.ytt", "If its file goes through ytt first, commit the output.", t.At)
		return
	}
	if t.ID.Kind != "Runnable" && manifest.String(t.body, "metadata", "namespace") != "" {
		s.fail(true, "Cartographer refuses a template that sets metadata.namespace",
			"Remove it: a stamped object always gets its owner's namespace.", t.fieldAt("metadata", "namespace"))
		return
	}
	filler := interpolator{paths: p, scope: s.scope}
	body, err := filler.value(t.body, nil)
	switch {
	case err != nil && !t.mixupAt(err.path...):
		s.fail(!errors.Is(err, errTooComplex) && !namesGoField(err.tag), err.Error(), tagRemedy(err.tag), t.fieldAt(err.path...))
	case err == nil && !t.mixupAt("metadata", "name"):
		s.body = manifest.Map(body)
	}
}

// namesGoField reports whether a tag may reach a field by its name in Cartographer's source, as workload.Name does.
func namesGoField(tag string) bool {
	path := simplePath(tag)
	if len(path) < 2 || path[0] == "params" || path[0] == "labels" || slices.Contains(path, "inputs") {
		return false
	}
	for _, key := range path[1:] {
		if key == "labels" || key == "annotations" {
			break
		}
		if key != "" && key[0] >= 'A' && key[0] <= 'Z' {
			return true
		}
	}
	return false
}

func tagRemedy(tag string) string {
	switch root, path := rootOf(tag), simplePath(tag); {
	case root == "params" && len(path) > 2, root == "runnable" && len(path) > 4 && path[2] == "inputs":
		return "A tag cannot look inside a param or an input: pass the inner value as one of its own."
	case root == "params":
		return "Give the param a default in the template, or set it in the owner's spec.params."
	case root == "source" || root == "image" || root == "config":
		return fmt.Sprintf("%s exists only if the resource lists exactly one entry under %ss.", root, root)
	case root == "sources" || root == "images" || root == "configs" || root == "deployment":
		return fmt.Sprintf("Name the input under %s in the blueprint's resource.", root)
	}
	return `Set the field in the owner, or correct the tag. A dot inside a key is written "\.".`
}

// record adds a stamped object to the owner in Git, and returns it as an input to the next level.
func (p *predictor) record(s *stamp) (tool.Input, bool) {
	if s.body == nil || !s.checkIdentity() {
		return tool.Input{}, false
	}
	o, t := s.owner, s.template
	metadata := manifest.Map(s.body, "metadata")
	metadata["namespace"] = o.ID.Namespace
	generated := manifest.String(metadata, "name") == ""
	if generated {
		metadata["name"] = manifest.String(metadata, "generateName") + marker("suffix", s.origin())
	}
	object, ok, note := manifest.Summarize(manifest.Doc{Body: s.body, At: t.nameAt()})
	if note != nil {
		s.fail(note.Kind == model.RenderError, note.Reason, note.Remedy, t.nameAt())
	}
	if !ok {
		return tool.Input{}, false
	}
	object.ID = p.cluster.Scoped(object.ID)
	object.Chain, object.Also = s.chain, s.also
	if o.depth > 0 {
		object.Also = slices.Concat(s.also, []model.Location{o.At}, o.Also)
	}
	object.Also = slices.DeleteFunc(seq.Distinct(object.Also), func(at model.Location) bool { return at == object.At })
	object.Traits |= model.Stamp
	object.Targets = slices.DeleteFunc(claims.Targets(s.body), func(target model.Target) bool {
		return hasMarker(target.Subject.String() + target.Variant)
	})
	if t.createsOnly() {
		object.Traits |= model.CreateOnly
	}
	if hasMarker(object.ID.Name) {
		object.Traits |= model.RuntimeName
	}
	if !generated {
		o.root.Objects = append(o.root.Objects, object)
		o.root.Bodies[object.ID] = s.body
		if object.Traits.Has(model.RuntimeName) {
			s.fail(false, "the name "+words.OneLine(object.ID.Name, 200)+" is known only at run time, "+
				"so it was not compared with other owners' objects", runtimeRemedy, object.At)
		}
	}
	s.addLabels(metadata)
	stamped := tool.Input{Object: object, Owner: o.Owner, Body: s.body}
	if isOwner(object.ID) {
		stamped.Lines = t.stampedLines()
	}
	return stamped, true
}

// addLabels lays Cartographer's labels over the template's, unless those are unknown as a whole.
func (s *stamp) addLabels(metadata map[string]any) {
	if !isMarker(metadata["labels"]) {
		labels := map[string]any{}
		maps.Copy(labels, manifest.Map(metadata, "labels"))
		maps.Copy(labels, s.labels)
		metadata["labels"] = labels
	}
}

// checkIdentity reports whether the stamped object has a kind, its owner's namespace and a way to get a name.
func (s *stamp) checkIdentity() bool {
	t := s.template
	apiVersion, kind := manifest.String(s.body, "apiVersion"), manifest.String(s.body, "kind")
	name := manifest.Get(s.body, "metadata", "name")
	namespace := manifest.String(s.body, "metadata", "namespace")
	// A field without a value is most likely filled in by ytt before the template is applied.
	_, blankName := manifest.Map(t.body, "metadata")["name"]
	blankName = blankName && manifest.Get(t.body, "metadata", "name") == nil
	unnamed := name == nil || name == ""
	switch {
	case hasMarker(apiVersion+kind) || isMarker(s.body["metadata"]):
		s.fail(false, "its kind or its metadata is known only at run time", runtimeRemedy, t.nameAt())
	case apiVersion == "" || kind == "":
		s.fail(true, "the object has no apiVersion or no kind", "Set both.", t.nameAt())
	case namespace != "" && namespace != s.owner.ID.Namespace && !hasMarker(namespace):
		s.fail(s.owner.ID.Namespace != model.UnknownNamespace,
			fmt.Sprintf("it sets the namespace %q, and Cartographer allows only the owner's", words.OneLine(namespace, 100)),
			"Remove metadata.namespace.", t.nameAt())
	case !unnamed && manifest.String(name) == "":
		s.fail(true, "metadata.name is not a string", "Put text beside the tag, or quote the value that it gives.", t.nameAt())
	case unnamed && manifest.String(s.body, "metadata", "generateName") == "":
		s.fail(!blankName, "the object has no name", "Set metadata.name.", t.nameAt())
	case unnamed && !t.createsOnly():
		s.fail(true, "the object has only a generateName, and a mutable object needs a name",
			"Set metadata.name, or set the template's lifecycle to immutable or tekton.", t.nameAt())
	default:
		return true
	}
	return false
}

// stampedLines returns the lines of the stamped object's fields.
func (t *template) stampedLines() map[string]int {
	lines := map[string]int{}
	for path, line := range t.Lines {
		if rest, ok := strings.CutPrefix(path, "/spec/template/"); ok {
			lines["/"+rest] = line
		}
	}
	return lines
}
