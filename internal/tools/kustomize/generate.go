package kustomize

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/kv"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tool"
)

// generate runs a kustomization's generators.
func (b *build) generate(f *folder, objects *set) {
	run := func(field, kind string, i int, args types.SecretArgs) {
		args.Options = types.MergeGlobalOptionsIntoLocal(cloneOptions(args.Options), f.spec.GeneratorOptions)
		var also []model.Location
		if args.Namespace != "" {
			also = append(also, f.at(field, i, "namespace"))
		}
		if args.Options != nil && args.Options.DisableNameSuffixHash {
			switchedOff := f.at(field, i, "options", "disableNameSuffixHash")
			if global := f.spec.GeneratorOptions; global != nil && global.DisableNameSuffixHash {
				switchedOff = f.at("generatorOptions", "disableNameSuffixHash")
			}
			also = append(also, switchedOff)
		}
		b.generateData(f, kind, args, &object{at: f.at(field, i, "name"), also: also}, objects)
	}
	for i, args := range f.spec.ConfigMapGenerator {
		run("configMapGenerator", "ConfigMap", i, types.SecretArgs{GeneratorArgs: args.GeneratorArgs})
	}
	for i, args := range f.spec.SecretGenerator {
		run("secretGenerator", "Secret", i, args)
	}
	for i, chart := range f.spec.HelmCharts {
		at := f.entryAt("helmCharts", "helmChartInflationGenerator", i)
		entry := chartEntry{HelmChart: chart, at: at, also: f.chartLines(i)}
		if f.spec.HelmGlobals != nil {
			entry.home = f.spec.HelmGlobals.ChartHome
		}
		b.attempt(at, func() error { return b.inflate(f, entry, objects) })
	}
	for _, plugin := range b.plugins(f, "generators", f.spec.Generators) {
		if !b.attempt(plugin.at, func() error { return b.runGenerator(f, plugin, objects) }) {
			doubtContent.mark(objects.list...) // It may have been meant to merge into any.
		}
	}
}

// cloneOptions keeps a merge from writing into a kustomization, which other builds share.
func cloneOptions(options *types.GeneratorOptions) *types.GeneratorOptions {
	if options == nil {
		return nil
	}
	clone := *options
	clone.Labels, clone.Annotations = maps.Clone(options.Labels), maps.Clone(options.Annotations)
	return &clone
}

// generateData fills an object with a generated ConfigMap or Secret, and adds it.
func (b *build) generateData(f *folder, kind string, args types.SecretArgs, o *object, objects *set) {
	files := &loader{folder: f, at: o.at, raw: true}
	failures := len(b.failures)
	made := b.attempt(o.at, func() (err error) {
		for i, literal := range args.LiteralSources {
			if strings.Index(literal, "=") <= 0 { // kustomize's own error would quote every literal.
				return fmt.Errorf("literal %d of %s %s is not of the form key=value", i+1, kind, args.Name)
			}
		}
		if kind == "Secret" {
			if err := f.checkSecretFiles(args); err != nil {
				return err
			}
		}
		o.res, err = b.makeData(kind, args, files)
		if err != nil && strings.Contains(err.Error(), "invalid utf8 bytes") && len(files.files) > 0 { // It spells the line's bytes out.
			at := files.files[len(files.files)-1]
			return tool.ErrorAt(at, "%s is not UTF-8, which kustomize needs of an env file; save it as UTF-8", at.Path)
		}
		if err != nil && kind == "Secret" {
			err = explainSecret(err, args.Name)
		}
		return files.explain(err)
	})
	if !made {
		// Without its data it still has a name, unless that is hashed, and it puts what it merges into in doubt.
		var err error
		args.KvPairSources, o.doubt = types.KvPairSources{}, doubtContent
		o.res, err = b.makeData(kind, args, files)
		if err != nil || len(b.failures) == failures {
			return
		}
	}
	if o.res.NeedHashSuffix() {
		o.also = append(o.also, files.files...)
	}
	b.attemptOnOthers(o.at, func() error { return b.absorb(o, objects) })
}

func (b *build) makeData(kind string, args types.SecretArgs, files *loader) (*resource.Resource, error) {
	pairs := kv.NewLoader(files, b.deps.GetFieldValidator())
	if kind == "Secret" {
		return b.factory.RF().MakeSecret(pairs, &args)
	}
	return b.factory.RF().MakeConfigMap(pairs, &types.ConfigMapArgs{GeneratorArgs: args.GeneratorArgs})
}

// absorb adds a generated object, or merges it into the one that it names.
func (b *build) absorb(o *object, objects *set) error {
	earlier := objects.matching(o.res.GetName(), o.res.CurId().Equals)
	behavior := o.res.Behavior()
	if behavior != types.BehaviorMerge && behavior != types.BehaviorReplace {
		if len(earlier) > 0 {
			b.twins = append(b.twins, twins{earlier[0], o})
		}
		objects.list = append(objects.list, o)
		return b.count(1)
	}
	if len(earlier) == 0 {
		return fmt.Errorf("there is no %s to %s", o, behavior)
	}
	if !areTwins(earlier) {
		doubtContent.mark(earlier...)
		return fmt.Errorf("more than one object is called %s, so kustomize cannot tell which to %s", o, behavior)
	}
	merge := &change{at: o.at, named: true, apply: func(old *resource.Resource) error { return mergeGenerated(o.res, old) }}
	for _, old := range earlier {
		if err := b.apply(merge, old); err != nil {
			doubtContent.mark(earlier...)
			return err
		}
		o.doubt.mark(old)
		old.also = append(append(old.also, o.also...), o.at)
	}
	return nil
}

// mergeGenerated makes old what kustomize makes of it and a generated object that merges or replaces.
func mergeGenerated(generated, old *resource.Resource) error {
	for _, name := range []string{"data", "binaryData"} {
		// kustomize would end the process on this.
		if data := field(old.YNode(), name); data != nil && data.Kind != yaml.MappingNode && data.Tag != kyaml.NodeTagNull {
			return errors.New(name + " of the object to merge into is not a map")
		}
	}
	both := resMapOf(&object{res: copyOf(old)})
	if err := both.AbsorbAll(single(copyOf(generated))); err != nil {
		return withhold(err)
	}
	old.SetYNode(both.GetByIndex(0).YNode())
	return nil
}

// single returns a ResMap that holds the very resource given.
func single(res *resource.Resource) resmap.ResMap {
	m := resmap.New()
	_ = m.Append(res) // It fails only for an id that the map holds already.
	return m
}
