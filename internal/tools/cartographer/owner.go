package cartographer

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

// owner is a Workload, Deliverable or Runnable: one in Git, or one that another owner stamps.
type owner struct {
	tool.Input
	// root is the owner in Git, which holds all that is stamped below it.
	root *root
	// depth counts the stamps between root and this owner.
	depth int
	// object is the owner as a template sees it.
	object map[string]any
	// blanks is set if fields have no value, as in a file that must go through ytt before it is applied.
	blanks bool
}

// root collects the result for an owner in Git.
type root struct {
	tool.Predicted
	stamps int
}

func isOwner(id model.ID) bool {
	return id.Group == group && (id.Kind == "Workload" || id.Kind == "Deliverable" || id.Kind == "Runnable")
}

func newOwner(in tool.Input, r *root, depth int) *owner {
	o := &owner{Input: in, root: r, depth: depth}
	o.object, _ = o.withoutNulls(in.Body).(map[string]any)
	metadata := manifest.Map(o.object, "metadata")
	if metadata == nil {
		metadata = map[string]any{}
	}
	metadata["name"], metadata["namespace"] = in.ID.Name, o.namespace()
	for _, field := range []string{"uid", "generation", "creationTimestamp", "resourceVersion"} {
		metadata[field] = marker(field, o.title())
	}
	o.object["metadata"], o.object["status"] = metadata, marker("status", o.title())
	if o.object["spec"] == nil {
		o.object["spec"] = map[string]any{}
	}
	if spec := manifest.Map(o.object, "spec"); spec != nil {
		o.prepareSpec(spec)
	}
	return o
}

// child returns an owner that this one stamps. Cartographer replaces whatever references its template gives it.
func (o *owner) child(stamped tool.Input) *owner {
	c := newOwner(stamped, o.root, o.depth+1)
	manifest.Map(c.object, "metadata")["ownerReferences"] = []any{map[string]any{
		"apiVersion": o.object["apiVersion"], "kind": o.ID.Kind, "name": o.ID.Name, "uid": manifest.Get(o.object, "metadata", "uid"),
		"controller": true, "blockOwnerDeletion": true,
	}}
	return c
}

// prepareSpec makes a spec look as it does once it has been through Cartographer's types.
func (o *owner) prepareSpec(spec map[string]any) {
	if o.ID.Kind == "Workload" && spec["build"] == nil {
		spec["build"] = map[string]any{}
	}
	if o.ID.Kind == "Runnable" && spec["retentionPolicy"] == nil {
		spec["retentionPolicy"] = map[string]any{"maxFailedRuns": 10.0, "maxSuccessfulRuns": 10.0}
	}
	for _, param := range manifest.List(spec, "params") {
		if fields := manifest.Map(param); fields["value"] != nil {
			fields["value"] = seal(fields["value"])
		}
	}
	inputs := manifest.Map(spec, "inputs")
	for name, value := range inputs {
		inputs[name] = seal(value)
	}
}

// withoutNulls returns a deep copy without the null fields, which the API server drops.
func (o *owner) withoutNulls(value any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, field := range value {
			if field != nil {
				copied[key] = o.withoutNulls(field)
			} else if key != "spec" {
				o.blanks = true
			}
		}
		return copied
	case []any:
		return append([]any{}, seq.Map(value, o.withoutNulls)...)
	}
	return value
}

// zeroFields holds the fields of the struct at each path in an owner, with the values that they have when unset.
var zeroFields = sync.OnceValue(func() map[string]map[string]any {
	return map[string]map[string]any{
		".metadata": {
			"labels": nil, "annotations": nil, "finalizers": nil, "ownerReferences": nil, "deletionTimestamp": nil, "generateName": "",
		},
		".spec": {
			"params": nil, "source": nil, "env": nil, "image": nil, "resources": nil, "serviceClaims": nil,
			"selector": nil, "inputs": nil, "serviceAccountName": "",
		},
		".spec.build":          {"env": nil},
		".spec.resources":      {"limits": nil, "requests": nil},
		".spec.runTemplateRef": {"kind": ""},
		".spec.source":         {"git": nil, "image": nil, "subPath": nil},
		".spec.source.git":     {"url": nil, "ref": nil},
		".spec.source.git.ref": {"branch": nil, "tag": nil, "commit": nil},
	}
})

// zeroes returns the owner with its unset fields, which Cartographer finds because it reads a Go struct.
func (o *owner) zeroes() map[string]any { return withZeroes(o.object, "") }

func withZeroes(fields map[string]any, path string) map[string]any {
	filled := map[string]any{}
	maps.Copy(filled, zeroFields()[path])
	for key, value := range fields {
		if below, ok := value.(map[string]any); ok && zeroFields()[path+"."+key] != nil {
			value = withZeroes(below, path+"."+key)
		}
		filled[key] = value
	}
	return filled
}

func (o *owner) namespace() string {
	if o.ID.Namespace == model.UnknownNamespace {
		return marker("namespace", o.title())
	}
	return o.ID.Namespace
}

// called returns how to name this owner in a note, which is reported on its root in Git.
func (o *owner) called() string {
	if o.depth == 0 {
		return "the " + o.ID.Kind
	}
	return "the stamped " + o.ID.Kind + " " + o.ID.Name
}

// title identifies the owner in a marker.
func (o *owner) title() string { return o.ID.Kind + " " + o.ID.Namespace + "/" + o.ID.Name }

// rootName is what a tag calls the owner.
func (o *owner) rootName() string { return strings.ToLower(o.ID.Kind) }

// chain returns the steps that lead to something that the owner stamps.
func (o *owner) chain(steps ...model.Link) []model.Link {
	return slices.Concat(o.Chain, []model.Link{{Object: o.ID}}, steps)
}

// note records why something was not stamped. The owner in Git is its last location.
func (o *owner) note(kind model.NoteKind, reason, remedy string, at ...model.Location) {
	r := &o.root.Owner
	r.Notes = append(r.Notes, model.Note{Kind: kind, Reason: reason, Remedy: remedy, At: seq.Distinct(append(at, r.At))})
}
