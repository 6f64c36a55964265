package argocd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// params are the values for one Application: nested for Go templates, else flat with dotted names.
type params = map[string]any

// generator expands one top-level generator of an ApplicationSet.
type generator struct {
	own       *vfs.FS
	templater *templater
	clusters  []cluster
	splitter  splitter
	// configured holds the clusters from the configuration that cluster generators met.
	configured []cluster
	// skipped holds the files in the folders that git generators leave out on purpose.
	skipped []model.Location
}

// kindOf returns the field that says what sort of generator this is.
func kindOf(spec map[string]any) string {
	kind, _ := seq.Find(slices.Sorted(maps.Keys(spec)), func(key string) bool { return key != "selector" && spec[key] != nil })
	return kind
}

// expandable fails, before anything is read, if a generator needs more than Git holds.
func (g *generator) expandable(spec map[string]any) error {
	switch kind := kindOf(spec); kind {
	case "":
		return tool.Unavailable(deploysRemedy, "it has an empty generator, which only another controller can fill in")
	case "list", "git", "clusters":
	case "matrix", "merge":
		for _, child := range manifest.Maps(spec, kind, "generators") {
			if err := g.expandable(child); err != nil {
				return err
			}
		}
	default:
		return tool.Unavailable(deploysRemedy, "its %s generator needs live data", kind)
	}
	return nil
}

// generate returns a generator's parameter sets. Outer holds those of the first generator of an enclosing matrix.
func (g *generator) generate(spec map[string]any, outer params) (sets []params, err error) {
	kind := kindOf(spec)
	options := manifest.Map(spec, kind)
	if outer != nil && kind != "matrix" && kind != "merge" {
		early := maps.Clone(options)
		delete(early, "values") // they may use the generator's own parameters
		delete(early, "template")
		early, err = g.templater.fields(early, outer)
		if err != nil {
			return nil, err
		}
		options = manifest.Overlay(manifest.Pick(options, "values"), early)
	}
	selector, err := g.templater.fields(manifest.Map(spec, "selector"), outer)
	if err != nil {
		return nil, err
	}
	unwanted := func(set params) bool { return len(selector) > 0 && !selects(selector, flatten(set)) }
	switch {
	case kind == "list":
		sets, err = g.list(options)
	case kind == "git":
		return g.git(options, outer, unwanted)
	case kind == "matrix":
		sets, err = g.matrix(manifest.Maps(options, "generators"), outer)
	case kind == "merge":
		sets, err = g.merge(manifest.Maps(options, "generators"), manifest.Scalars(options, "mergeKeys"), outer)
	case g.templater.lenient:
		set, err := g.withValues(params{}, options, outer)
		return []params{set}, err
	case kind == "clusters":
		sets, err = g.selectClusters(options, outer)
	}
	if err == nil {
		err = g.splitter.noteSelector(selector, sets)
	}
	return slices.DeleteFunc(sets, func(set params) bool { return !g.templater.lenient && unwanted(set) }), err
}

func (g *generator) bound(count int) error {
	if limit := g.own.Limits().Owners; int64(count) > limit.Max {
		return limit.Exceeded()
	}
	return nil
}

// shape gives nested parameters the form that the set's templates read.
func (g *generator) shape(nested params) params {
	if g.templater.goTemplate {
		return nested
	}
	return flatten(nested)
}

// withValues adds a generator's "values", which are templates themselves.
func (g *generator) withValues(set params, options map[string]any, outer params) (params, error) {
	values := manifest.Map(options, "values")
	if len(values) == 0 {
		return set, nil
	}
	values, err := g.templater.fields(values, manifest.Overlay(outer, set))
	return manifest.Overlay(set, g.shape(params{"values": values})), err
}

func (g *generator) list(options map[string]any) ([]params, error) {
	elements := manifest.Maps(options, "elements")
	var more []params
	if yaml.Unmarshal([]byte(manifest.String(options, "elementsYaml")), &more) != nil {
		return nil, errors.New("elementsYaml is not a YAML list of maps")
	}
	return seq.Map(append(elements, more...), g.shape), nil
}

func (g *generator) matrix(children []map[string]any, outer params) ([]params, error) {
	if len(children) != 2 {
		return nil, fmt.Errorf("a matrix takes two generators, not %d", len(children))
	}
	firsts, err := g.generate(children[0], outer)
	if err != nil {
		return nil, err
	}
	var sets []params
	for _, first := range firsts {
		seconds, err := g.generate(children[1], manifest.Overlay(outer, first))
		if err == nil {
			err = g.bound(len(sets) + len(seconds))
		}
		if err != nil {
			return nil, err
		}
		for _, second := range seconds {
			if name := disagreement(first, second); name != "" && !g.templater.goTemplate {
				return nil, fmt.Errorf("the two generators of a matrix give %s different values", name)
			}
			sets = append(sets, manifest.Overlay(second, first))
		}
	}
	return sets, nil
}

func disagreement(first, second params) string {
	for _, name := range slices.Sorted(maps.Keys(first)) {
		if other, ok := second[name]; ok && !reflect.DeepEqual(first[name], other) {
			return name
		}
	}
	return ""
}

func (g *generator) merge(children []map[string]any, keys []string, outer params) ([]params, error) {
	if len(children) < 2 || len(keys) == 0 {
		return nil, errors.New("a merge takes mergeKeys and two or more generators")
	}
	var base []params
	for i, child := range children {
		sets, err := g.generate(child, outer)
		if err != nil {
			return nil, err
		}
		byKey, err := g.byMergeKey(sets, keys)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			base = sets
			continue
		}
		if g.templater.lenient && len(base) > 0 { // the blank set of an outline may be any of those that are overridden
			for _, set := range sets {
				base = append(base, manifest.Overlay(base[0], set))
			}
			continue
		}
		if err := cmp.Or(g.splitter.noteMerge(base, sets, keys), g.splitter.noteMerge(sets, base, keys)); err != nil {
			return nil, err
		}
		for j, set := range base {
			override, _ := seq.Find(byKey[mergeKey(set, keys)], func(other params) bool { return g.splitter.agree(set, other) })
			base[j] = manifest.Overlay(set, override)
			if g.splitter.standInOf(set) != nil {
				base[j][standInParam] = set[standInParam]
			}
		}
	}
	return base, nil
}

// byMergeKey fails if a key repeats, except among stand-ins: several of those may be for one cluster.
func (g *generator) byMergeKey(sets []params, keys []string) (map[string][]params, error) {
	byKey := map[string][]params{}
	for _, set := range sets {
		key := mergeKey(set, keys)
		if byKey[key] != nil && g.splitter.standInOf(set) == nil {
			return nil, fmt.Errorf("a generator of a merge gives the same %s twice", strings.Join(keys, " and "))
		}
		byKey[key] = append(byKey[key], set)
	}
	return byKey, nil
}

func mergeKey(set params, keys []string) string {
	flat := flatten(set)
	text, _ := json.Marshal(seq.Map(keys, func(key string) any { return cmp.Or(flat[key], set[key]) }))
	return string(text)
}

// flatten gives each scalar a dotted name, and turns it into text.
func flatten(nested params) params {
	flat := params{}
	var add func(prefix string, value any)
	add = func(prefix string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				add(prefix+key+".", value[key])
			}
		case map[string]string:
			for key, text := range value {
				flat[prefix+key] = text
			}
		case []any:
			for i, item := range value {
				add(prefix+strconv.Itoa(i)+".", item)
			}
		default:
			flat[strings.TrimSuffix(prefix, ".")] = manifest.Scalar(value)
		}
	}
	add("", nested)
	return flat
}
