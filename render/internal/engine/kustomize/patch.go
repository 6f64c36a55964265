package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/dibs/dibs/render/inventory"
)

// patch is one strategic merge document, or one list of JSON operations.
type patch struct {
	change
	label string
	entry inventory.Location
	// target selects the objects. Without it, the patch is for the one object that has or had the id.
	target *types.Selector
	id     resid.ResId
}

// ownPatches loads the patches that run before names and labels are set, and those that run after.
//
//nolint:staticcheck // The older fields are still in wide use.
func (b *build) ownPatches(f *folder) (early, late []*patch) {
	early = b.loadMergePatches(f, f.spec.PatchesStrategicMerge, func(i int) inventory.Location { return f.at("patchesStrategicMerge", i) })
	for i, entry := range f.spec.Patches {
		early = append(early, b.loadPatch(f, entry, f.at("patches", i), "")...)
	}
	for i, entry := range f.spec.PatchesJson6902 {
		late = append(late, b.loadJSONPatch(f, entry, f.at("patchesJson6902", i))...)
	}
	return early, late
}

func (f *folder) patchSource(entry types.Patch, at inventory.Location, label string) (*source, error) {
	text := strings.TrimSpace(entry.Patch)
	if (text == "") == (entry.Path == "") {
		return nil, errors.New("a patch needs either path or patch")
	}
	if entry.Path != "" {
		return f.open(entry.Path, at)
	}
	return f.inline(cmp.Or(label, "the patch at "+at.String()), text, at), nil
}

// loadPatch loads an entry of "patches", which may be of either sort.
func (b *build) loadPatch(f *folder, entry types.Patch, at inventory.Location, label string) (patches []*patch) {
	b.attempt(at, func() error {
		file, err := f.patchSource(entry, at, label)
		if err != nil {
			return err
		}
		documents, err := file.documents()
		// JSON has escapes that the YAML parser refuses.
		if len(documents) > 0 && documents[0].Kind == yaml.SequenceNode || err != nil && bytes.HasPrefix(file.text, []byte("[")) {
			patches, err = jsonPatch(file, entry.Target, at, true)
			return err
		}
		if err != nil {
			return err
		}
		merges, err := file.objectsOf(documents)
		if len(merges) > 1 && entry.Target != nil {
			return fmt.Errorf("%s holds several patches, so its entry cannot have a target", file.name)
		}
		for _, merge := range merges {
			if entry.Options != nil && entry.Options.AllowNameChange {
				merge.res.AllowNameChange()
			}
			if entry.Options != nil && entry.Options.AllowKindChange {
				merge.res.AllowKindChange()
			}
			patches = append(patches, mergePatch(merge, file, entry.Target, at, entry.Target != nil))
		}
		return err
	})
	return patches
}

// loadMergePatches loads "patchesStrategicMerge", whose entries are patches' texts or paths.
func (b *build) loadMergePatches(f *folder, entries []types.PatchStrategicMerge, line func(int) inventory.Location) (patches []*patch) {
	allRead := true
	for i, entry := range entries {
		at, text := line(i), string(entry)
		allRead = b.attempt(at, func() error {
			file := f.inline("the patch at "+at.String(), text, at)
			merges, err := file.objects()
			if err != nil && !strings.ContainsAny(text, "\n{") {
				if file, err = f.open(text, at); err == nil {
					merges, err = file.objects()
				}
			}
			for _, merge := range merges {
				patches = append(patches, mergePatch(merge, file, nil, at, true))
			}
			return err
		}) && allRead
	}
	if allRead && len(entries) > 0 && len(patches) == 0 {
		b.record(errors.New("the strategic merge patches are all empty"), line(0), false)
	}
	return patches
}

// loadJSONPatch loads an entry of "patchesJson6902".
func (b *build) loadJSONPatch(f *folder, entry types.Patch, at inventory.Location) (patches []*patch) {
	b.attempt(at, func() error {
		if entry.Target == nil || entry.Target.Name == "" {
			return errors.New("an entry of patchesJson6902 needs a target with a name")
		}
		file, err := f.patchSource(entry, at, "")
		if err != nil {
			return err
		}
		if patches, err = jsonPatch(file, entry.Target, at, false); err == nil && len(patches[0].operations) == 0 {
			return fmt.Errorf("%s is empty", file.name)
		}
		return err
	})
	return patches
}

// mergePatch wraps a strategic merge document. One that is retyped takes the API version of each object that it meets.
func mergePatch(merge *object, file *source, target *types.Selector, entry inventory.Location, retyped bool) *patch {
	p := &patch{label: file.name, entry: entry, target: target, id: merge.res.OrgId()}
	p.change = change{at: merge.at, named: names(target), merge: merge.res, text: file.text, apply: func(res *resource.Resource) error {
		document := merge.res.DeepCopy()
		if retyped {
			// This makes strings of the patch's labels and annotations, as kustomize does.
			if err := document.CopyMergeMetaDataFieldsFrom(merge.res); err != nil {
				return err
			}
			document.SetApiVersion(res.GetGvk().ApiVersion())
		}
		return res.ApplySmPatch(document)
	}}
	return p
}

// names reports whether a patch picks its object by name, and not by a pattern or by other traits.
func names(target *types.Selector) bool {
	return target == nil || target.Name != "" && !strings.ContainsAny(target.Name, "*+")
}

// runPatches applies patches in order. Each is a rival in the contest, if there is one.
func (b *build) runPatches(patches []*patch, rivals *contest, objects *set) {
	for _, p := range patches {
		rivals.begin(&rival{label: p.label, entry: p.entry}, nil)
		b.attemptOnOthers(p.entry, func() error {
			selected, err := p.choose(objects)
			for _, o := range selected {
				before, name := o.identity(), o.String()
				if err := b.apply(&p.change, o); err != nil {
					return errorAt(p.at, "%s does not apply to %s: %w", p.label, name, err)
				}
				if o.identity() != before {
					o.also = append(o.also, p.at, p.entry)
				}
			}
			return err
		})
		objects.dropDeleted()
	}
}

func (p *patch) choose(objects *set) ([]*object, error) {
	if p.target == nil {
		found := objects.matching(p.id.Name, p.id.Equals)
		name := p.id.Kind + " " + strings.TrimPrefix(p.id.Namespace+"/"+p.id.Name, "/")
		switch {
		case len(found) == 0:
			return nil, errorAt(p.at, "%s is for %s (%s), but there is no such object", p.label, name, p.id.ApiVersion())
		case !areTwins(found):
			return nil, errorAt(p.at, "%s is for %s, but more than one object has had that name", p.label, name)
		}
		return found, nil
	}
	var candidates []*object
	for _, o := range objects.list {
		if p.mayMatchKind(o.res.GetKind()) {
			candidates = append(candidates, o)
		}
	}
	selected, err := resMapOf(candidates...).Select(*p.target)
	if err != nil {
		return nil, fmt.Errorf("the target of %s is invalid: %w", p.label, err)
	}
	var found []*object
	for _, o := range candidates {
		if len(found) < len(selected) && o.res == selected[len(found)] {
			found = append(found, o)
		}
	}
	return found, nil
}

// mayMatchKind rules out objects of another kind cheaply, unless the target's kind is a pattern.
func (p *patch) mayMatchKind(kind string) bool {
	return p.target.Kind == "" || p.target.Kind == kind || strings.ContainsAny(p.target.Kind, `.*+?|()[]{}^$\`)
}
