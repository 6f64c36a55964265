package tanka

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/manifest"
)

// object is a manifest with its place in the entry file's value.
type object struct {
	body  map[string]any
	steps steps
	// incomplete is set if body holds only what makes the id.
	incomplete bool
}

// extraction finds the manifests in a value.
type extraction struct {
	*evaluation
	objects []*object
	// partial is set if a chart or a kustomization is not at hand. Patches to its objects are then left as fragments.
	partial bool
}

// extract walks a value as Tanka does.
func (e *evaluation) extract(value any, at steps) ([]*object, error) {
	if value == nil {
		return nil, nil
	}
	x := &extraction{evaluation: e, partial: len(e.gaps()) > 0}
	err := x.walk(value, at)
	return x.objects, err
}

// flatten takes an object or a list of objects, as Argo CD does.
func (e *evaluation) flatten(value any) ([]*object, error) {
	x := &extraction{evaluation: e}
	items, isList := value.([]any)
	if !isList && value != nil {
		err := x.add(value, nil)
		return x.objects, err
	}
	for i, item := range items {
		if item == nil {
			continue
		}
		if err := x.add(item, steps{float64(i)}); err != nil {
			return nil, err
		}
	}
	return x.objects, nil
}

func (x *extraction) walk(value any, at steps) error {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			if err := x.walk(item, at.then(float64(i))); err != nil {
				return err
			}
		}
		return nil
	case map[string]any:
		delete(value, "__ksonnet")
		if manifest.IsObject(value) {
			return x.add(value, at)
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if value[key] == nil {
				continue
			}
			if err := x.walk(value[key], at.then(key)); err != nil {
				return err
			}
		}
		return nil
	}
	return x.refuse(at, errors.New("is not part of any object that has an apiVersion and a kind"))
}

func (x *extraction) add(value any, at steps) error {
	if !manifest.IsObject(value) {
		return x.refuse(at, errors.New("is not an object with an apiVersion and a kind"))
	}
	if items, isList := manifest.Get(value, "items").([]any); isList {
		for i, item := range items {
			if err := x.add(item, at.then("items", float64(i))); err != nil {
				return err
			}
		}
		return nil
	}
	if field, err := verify(manifest.Map(value, "metadata")); err != nil && x.tanka {
		return x.refuse(at.then(field...), err)
	}
	if limit := x.project.tree.Limits().Objects; int64(len(x.objects)) >= limit.Max {
		return fmt.Errorf("%s is %w", x.entry, limit.Exceeded())
	}
	x.objects = append(x.objects, &object{body: manifest.Map(value), steps: at})
	return nil
}

// verify returns what Tanka would object to, and the steps to it.
func verify(metadata map[string]any) (steps, error) {
	_, named := metadata["name"].(string)
	if _, generated := metadata["generateName"].(string); !named && !generated {
		return nil, errors.New("has no metadata.name that is a string")
	}
	for _, name := range []string{"labels", "annotations"} {
		fields, isMap := metadata[name].(map[string]any)
		if !isMap && metadata[name] != nil {
			return steps{"metadata", name}, errors.New("is not an object")
		}
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			if _, ok := fields[key].(string); !ok {
				return steps{"metadata", name, key}, errors.New("is not a string")
			}
		}
	}
	return nil, nil
}

func (x *extraction) refuse(at steps, err error) error {
	if x.partial {
		return nil
	}
	return x.faultAt(at, fmt.Errorf("the value at %s %w", at, err))
}

// maxFailures bounds the broken values that are looked into. Jsonnet remembers no failure, so each costs its work again.
const maxFailures = 64

// askSteps lists the steps into a value, without evaluating what lies there. It gives null for what is meant to be
// a manifest, since an object within one, such as a template, is not applied.
const askSteps = `
local value = std.foldl(function(value, step) value[step], input, root);
if std.isArray(value) then std.range(0, std.length(value) - 1)
else if !std.isObject(value) then []
else if std.objectHas(value, 'items') && std.isArray(value.items) then ['items']
else if std.objectHas(value, 'apiVersion') || std.objectHas(value, 'kind') || std.objectHas(value, 'metadata') then null
else std.objectFields(value)`

// askID evaluates only what makes a manifest's id. An annotation can keep Tanka from setting the namespace.
const askID = `
local value = std.foldl(function(value, step) value[step], input, root);
local pick(from, keys) = { [key]: from[key] for key in keys if std.objectHas(from, key) };
pick(value, ['apiVersion', 'kind']) + { metadata: pick(value.metadata, ['name', 'namespace', 'annotations']) }`

// salvager gathers the objects of a value that fails as a whole. Jsonnet is lazy, so its other parts still have values.
type salvager struct {
	*evaluation
	objects  []*object
	failures int
	// until keeps slow failures from using up the render's time. A timeout would replace the real error.
	until time.Time
}

// salvage returns the objects below a place whose evaluation has failed.
func (e *evaluation) salvage(at steps, failure error) []*object {
	if _, pastLimit := errors.AsType[*limits.Error](failure); pastLimit {
		return nil
	}
	s := &salvager{evaluation: e, until: time.Now().Add(e.project.tree.Limits().RenderTime.Duration() / 4)}
	s.descend(at)
	return s.objects
}

func (s *salvager) descend(at steps) {
	s.failures++
	below, err := s.run(askSteps, []any(at))
	if err != nil {
		return
	}
	if below == nil {
		s.keepID(at)
	}
	for _, step := range manifest.List(below) {
		if s.failures > maxFailures || time.Now().After(s.until) {
			return
		}
		objects, err := s.objectsAt(at.then(step))
		if err != nil {
			s.descend(at.then(step))
		} else {
			s.objects = append(s.objects, objects...)
		}
	}
}

func (s *salvager) keepID(at steps) {
	head, err := s.run(askID, []any(at))
	if err == nil && manifest.IsObject(head) && manifest.String(head, "metadata", "name") != "" {
		s.objects = append(s.objects, &object{body: manifest.Map(head), steps: at, incomplete: true})
	}
}
