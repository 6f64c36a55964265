package kustomize

import (
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // The only public way to kustomize's transformers.
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tool"
)

// transform runs a kustomization's transformers, in kustomize's order.
func (b *build) transform(f *folder, objects *set) {
	early, late := b.ownPatches(f)
	own := b.openContest(f, len(early)+len(late))
	b.runPatches(early, own, objects)
	own.pause()

	var added []*patch
	for i, entry := range f.addedPatches {
		added = append(added, b.loadPatch(f, entry, model.Location{}, fmt.Sprintf("the deployer's patch %d", i+1))...)
	}
	deployers := b.openContest(f, len(added))
	b.runPatches(added, deployers, objects)
	b.closeContest(deployers, objects)

	b.setNames(f, objects)
	b.setMetadata(f, objects)
	b.runPatches(late, own, objects)
	b.closeContest(own, objects)

	for i, replica := range f.spec.Replicas {
		plugin := &builtins.ReplicaCountTransformerPlugin{Replica: replica, FieldSpecs: objects.specs.Replicas}
		b.setReplicas(plugin, f.at("replicas", i), objects)
	}
	b.setImages(f, objects)
	for i, replacement := range f.spec.Replacements {
		b.attempt(f.at("replacements", i), func() error {
			config, err := k8syaml.Marshal(map[string]any{"replacements": []types.ReplacementField{replacement}})
			if err != nil {
				return err
			}
			return b.runOnAll(f, builtins.NewReplacementTransformerPlugin(), config, objects, f.at("replacements", i))
		})
	}
	for _, plugin := range b.plugins(f, "transformers", f.spec.Transformers) {
		if !b.attempt(plugin.at, func() error { return b.runTransformer(f, plugin, objects) }) {
			doubtOf(plugin.config).mark(objects.list...)
		}
	}
	b.plugins(f, "validators", f.spec.Validators) // They cannot change an object.
}

func (b *build) setNames(f *folder, objects *set) {
	if f.spec.Namespace != "" {
		b.rename(namespaceTransformer{Namespace: f.spec.Namespace, FsSlice: objects.specs.Namespace}, objects, f.at("namespace"))
		b.findTwins(objects)
	}
	if f.spec.NamePrefix != "" {
		plugin := &builtins.PrefixTransformerPlugin{Prefix: f.spec.NamePrefix, FieldSpecs: objects.specs.NamePrefix}
		b.rename(plugin, objects, f.at("namePrefix"))
	}
	if f.spec.NameSuffix != "" {
		plugin := &builtins.SuffixTransformerPlugin{Suffix: f.spec.NameSuffix, FieldSpecs: objects.specs.NameSuffix}
		b.rename(plugin, objects, f.at("nameSuffix"))
	}
}

// rename gives a transformer one object at a time, so that it never sees, and refuses, two with one id.
func (b *build) rename(transformer resmap.Transformer, objects *set, lines ...model.Location) {
	objects.shaping(func() {
		for _, o := range objects.list {
			if !b.attempt(lines[0], func() error { return o.blame(transformer.Transform(single(o.res))) }) {
				doubtID.mark(o)
			}
		}
	}, lines...)
}

// blame places an error at an object whose own shape keeps a transformer from working.
func (o *object) blame(err error) error {
	if err == nil {
		return nil
	}
	return tool.ErrorAt(o.at, "%w", o.hideSecrets(err))
}

func (b *build) setMetadata(f *folder, objects *set) {
	for i, label := range f.spec.Labels {
		specs, err := objects.specs.forLabel(label)
		if b.record(err, f.at("labels", i), false) {
			b.edit(&builtins.LabelTransformerPlugin{Labels: label.Pairs, FieldSpecs: specs}, f.at("labels", i), objects.list)
		}
	}
	if labels := f.spec.CommonLabels; len(labels) > 0 { //nolint:staticcheck // Still in wide use.
		b.edit(&builtins.LabelTransformerPlugin{Labels: labels, FieldSpecs: objects.specs.CommonLabels}, f.at("commonLabels"), objects.list)
	}
	if annotations := f.spec.CommonAnnotations; len(annotations) > 0 {
		plugin := &builtins.AnnotationsTransformerPlugin{Annotations: annotations, FieldSpecs: objects.specs.CommonAnnotations}
		b.edit(plugin, f.at("commonAnnotations"), objects.list)
	}
}

func (b *build) setReplicas(plugin *builtins.ReplicaCountTransformerPlugin, at model.Location, objects *set) {
	b.attemptOnOthers(at, func() error {
		workloads := objects.matching(plugin.Replica.Name, func(id resid.ResId) bool {
			return slices.ContainsFunc(plugin.FieldSpecs, func(spec types.FieldSpec) bool { return id.IsSelected(&spec.Gvk) })
		})
		if len(workloads) == 0 {
			return fmt.Errorf("replicas names %s, but no workload is called that", plugin.Replica.Name)
		}
		b.edit(plugin, at, workloads)
		return nil
	})
}

// edit runs a transformer that looks at one object at a time, so that components can be compared by it.
func (b *build) edit(transformer resmap.Transformer, at model.Location, objects []*object) {
	_, named := transformer.(*builtins.ReplicaCountTransformerPlugin)
	step := &change{at: at, named: named, apply: func(res *resource.Resource) error { return transformer.Transform(single(res)) }}
	for _, o := range objects {
		b.attempt(at, func() error { return o.blame(b.apply(step, o)) })
	}
}
