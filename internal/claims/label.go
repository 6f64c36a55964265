package claims

import (
	"maps"
	"path"
	"slices"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
)

// Label returns the subject of a label with a value.
func Label(key, value string) model.Subject { return model.Named(model.LabelScheme, key+"="+value) }

// Labels finds the labels of one owner's objects that may be another owner's tag. They are no Kind of claim, as any
// number of objects can share one. It holds those found so far: the first object with each stands for the others.
type Labels map[model.Subject]bool

// NewIn returns the labels of an object that name an application, and that no earlier object has.
func (seen Labels) NewIn(body map[string]any) (targets []model.Target) {
	labels := manifest.Map(body, "metadata", "labels")
	if len(labels) == 0 || manifest.String(body, "kind") == "CustomResourceDefinition" { // No tool prunes a CRD by its tag.
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		switch path.Base(key) {
		case "instance", "appname", "app-name", "application":
		default:
			continue
		}
		value := manifest.Scalar(labels, key)
		subject := Label(key, value)
		if value == "" || manifest.HasPlaceholder(value) || manifest.IsCiphertext(value) || seen[subject] {
			continue
		}
		seen[subject] = true
		targets = append(targets, model.Target{Kind: model.LabelScheme, Subject: subject, Shared: true})
	}
	return targets
}
