package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

// patch is one strategic merge document, or one list of JSON operations.
type patch struct {
	change
	label string
	entry model.Location
	// target selects the objects. Without it, the patch is for the one object that has or had the id.
	target *types.Selector
	id     resid.ResId
	// lost is set for the stand-in of a patch that cannot be read. mayRename is set if its entry allows that.
	lost, mayRename bool
}

// ownPatches loads the patches that run before names and labels are set, and those that run after.
//
//nolint:staticcheck // The older fields are still in wide use.
func (b *build) ownPatches(f *folder) (early, late []*patch) {
	early = b.loadMergePatches(f, f.spec.PatchesStrategicMerge, func(i int) model.Location { return f.at("patchesStrategicMerge", i) })
	for i, entry := range f.spec.Patches {
		early = append(early, b.loadPatch(f, entry, f.at("patches", i), "")...)
	}
	for i, entry := range f.spec.PatchesJson6902 {
		late = append(late, b.loadJSONPatch(f, entry, f.at("patchesJson6902", i))...)
	}
	return early, late
}

func (f *folder) patchSource(entry types.Patch, at model.Location, label string) (*source, error) {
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
func (b *build) loadPatch(f *folder, entry types.Patch, at model.Location, label string) []*patch {
	return b.readPatch(f, entry, at, label, func(file *source) (patches []*patch, err error) {
		documents, err := file.documents()
		// JSON has escapes that the YAML parser refuses.
		if len(documents) > 0 && documents[0].Kind == yaml.SequenceNode || err != nil && bytes.HasPrefix(file.text, []byte("[")) {
			return jsonPatch(file, entry.Target, at, true)
		}
		if err != nil {
			return nil, err
		}
		merges, err := file.objectsOf(documents)
		if err == nil && len(merges) > 1 && entry.Target != nil {
			return nil, fmt.Errorf("%s holds several patches, so its entry cannot have a target", file.name)
		}
		for _, merge := range merges {
			if entry.Options != nil && entry.Options.AllowNameChange {
				merge.res.AllowNameChange()
			}
			if entry.Options != nil && entry.Options.AllowKindChange {
				merge.res.AllowKindChange()
			}
			patches = append(patches, b.mergePatch(merge, file, entry.Target, at, entry.Target != nil))
		}
		return patches, err
	})
}

// readPatch parses the file or the text of an entry. If that fails, it returns a stand-in.
func (b *build) readPatch(f *folder, entry types.Patch, at model.Location, label string, parse patchParser) (patches []*patch) {
	text := []byte(entry.Patch)
	read := b.attempt(at, func() error {
		file, err := f.patchSource(entry, at, label)
		if err == nil {
			text = file.text
			patches, err = parse(file)
		}
		return err
	})
	if !read {
		patches = []*patch{{change: change{text: text}, target: entry.Target, lost: true}}
	}
	for _, p := range patches {
		p.mayRename = entry.Options != nil && (entry.Options.AllowNameChange || entry.Options.AllowKindChange)
	}
	return patches
}

type patchParser func(*source) ([]*patch, error)

// loadMergePatches loads "patchesStrategicMerge", whose entries are patches' texts or paths.
func (b *build) loadMergePatches(f *folder, entries []types.PatchStrategicMerge, line func(int) model.Location) (patches []*patch) {
	for i, entry := range entries {
		at, text := line(i), string(entry)
		file := f.inline("the patch at "+at.String(), text, at)
		read := b.attempt(at, func() error {
			merges, err := file.objects()
			if err != nil && !strings.ContainsAny(text, "\n{") {
				named, missing := f.open(text, at)
				if missing != nil {
					file.text = nil
					return missing
				}
				file = named
				merges, err = file.objects()
			}
			for _, merge := range merges {
				patches = append(patches, b.mergePatch(merge, file, nil, at, true))
			}
			return err
		})
		if !read {
			patches = append(patches, &patch{change: change{text: file.text}, lost: true})
		}
	}
	if len(entries) > 0 && len(patches) == 0 {
		b.record(errors.New("the strategic merge patches are all empty"), line(0), false)
	}
	return patches
}

// loadJSONPatch loads an entry of "patchesJson6902".
func (b *build) loadJSONPatch(f *folder, entry types.Patch, at model.Location) []*patch {
	if entry.Target == nil || entry.Target.Name == "" {
		b.record(errors.New("an entry of patchesJson6902 needs a target with a name"), at, false)
	}
	return b.readPatch(f, entry, at, "", func(file *source) ([]*patch, error) {
		patches, err := jsonPatch(file, entry.Target, at, false)
		if err == nil && len(patches[0].operations) == 0 {
			return nil, fmt.Errorf("%s is empty", file.name)
		}
		return patches, err
	})
}

// mergePatch wraps a strategic merge document. One that is retyped takes the API version of each object that it meets.
func (b *build) mergePatch(merge *object, file *source, target *types.Selector, entry model.Location, retyped bool) *patch {
	p := &patch{label: file.name, entry: entry, target: target, id: merge.res.OrgId()}
	p.change = change{at: merge.at, named: names(target), merge: merge.res, text: file.text}
	p.apply = func(res *resource.Resource) error {
		document := copyOf(merge.res)
		if retyped {
			// This makes strings of the patch's labels and annotations, as kustomize does.
			if err := document.CopyMergeMetaDataFieldsFrom(merge.res); err != nil {
				return err
			}
			document.SetApiVersion(res.GetGvk().ApiVersion())
		}
		if b.customSchema || isHashedAsNodes(res) {
			return res.ApplySmPatch(document)
		}
		return mergeOnce(res, document)
	}
	return p
}

// names reports whether a patch picks its object by name, and not by a pattern or by other traits.
func names(target *types.Selector) bool {
	return target == nil || target.Name != "" && !strings.ContainsAny(target.Name, "*+")
}

// runPatches applies patches in order. Each is a rival in the contest, if there is one.
func (b *build) runPatches(patches []*patch, rivals *contest, objects *set) {
	for _, p := range patches {
		if p.lost {
			p.doubt().mark(p.mayChoose(objects)...)
			continue
		}
		rivals.begin(&rival{label: p.label, entry: p.entry}, nil)
		var selected []*object
		b.attemptOnOthers(p.entry, func() (err error) {
			selected, err = p.choose(objects)
			return err
		})
		for _, o := range selected {
			b.runPatch(p, o)
		}
		objects.dropDeleted()
	}
}

// runPatch leaves the object as it was if the patch does not apply. kustomize would delete it.
func (b *build) runPatch(p *patch, o *object) {
	before := &object{res: copyOf(o.res)}
	applied := b.attemptOnOthers(p.entry, func() error {
		err := b.apply(&p.change, o)
		if err == nil {
			return nil
		}
		if before.isSecret() || p.merge != nil && manifest.HoldsSecret(p.merge.YNode()) {
			err = withhold(err)
		}
		return tool.ErrorAt(p.at, "%s does not apply to %s: %w", p.label, before, err)
	})
	switch {
	case !applied:
		o.res = before.res
		p.doubt().mark(o)
	case o.identity() != before.identity():
		o.also = append(o.also, p.at, p.entry)
	}
}

// doubt returns what a patch that cannot be read or applied may have been meant to change.
func (p *patch) doubt() doubt {
	if p.mayRename {
		return doubtID
	}
	return doubtOf(p.text)
}

func (p *patch) choose(objects *set) ([]*object, error) {
	if p.target != nil {
		found, err := objects.selected(*p.target)
		if err != nil {
			p.doubt().mark(objects.list...)
			return nil, fmt.Errorf("the target of %s is invalid: %w", p.label, err)
		}
		return found, nil
	}
	found := objects.matching(p.id.Name, p.id.Equals)
	name := p.id.Kind + " " + strings.TrimPrefix(p.id.Namespace+"/"+p.id.Name, "/")
	switch {
	case len(found) == 0:
		return nil, tool.ErrorAt(p.at, "%s is for %s (%s), but there is no such object", p.label, name, p.id.ApiVersion())
	case !areTwins(found):
		p.doubt().mark(found...)
		return nil, tool.ErrorAt(p.at, "%s is for %s, but more than one object has had that name", p.label, name)
	}
	return found, nil
}

// mayChoose returns the objects that a lost patch may be for: its target's, else those that its text names, else all.
func (p *patch) mayChoose(objects *set) []*object {
	if p.target != nil {
		return objects.maySelect(p.target)
	}
	var named []*object
	err := guarded(func() error {
		inText := func(id resid.ResId) bool { return bytes.Contains(p.text, []byte(id.Name)) }
		named = seq.Filter(objects.list, func(o *object) bool { return slices.ContainsFunc(o.ids(), inText) })
		return nil
	})
	if err != nil || len(named) == 0 {
		return objects.list
	}
	return named
}
