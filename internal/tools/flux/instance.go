package flux

import (
	"cmp"
	"context"
	"path"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/kustomize"
)

// The Flux Operator makes a cluster's first source and Kustomization from a FluxInstance, so Git holds neither.

const (
	operatorGroup = "fluxcd.controlplane.io"
	// instanceName is the only name that the operator accepts for a FluxInstance.
	instanceName = "flux"
	// instanceChart has the spec of a FluxInstance under "instance" in its values.
	instanceChart = "flux-instance"
)

// instanceSync is the source and the Kustomization of a FluxInstance, which share a name.
type instanceSync struct {
	// by is the FluxInstance, or the HelmRelease that installs it.
	by     tool.Input
	source model.ID
	specs  syncSpecs
}

type syncSpecs struct {
	Source        map[string]any `json:"source"`
	Kustomization map[string]any `json:"kustomization"`
}

// keepInstance returns what readSync needs of an instance's spec.
func keepInstance(spec map[string]any) map[string]any {
	kept := manifest.Pick(spec, "sync")
	if spec["kustomize"] != nil {
		kept["kustomize"] = map[string]any{"patches": seq.Map(syncPatches(spec), func(patch map[string]any) any { return patch })}
	}
	return kept
}

// syncPatches leaves out the patches for the controllers, which are most.
func syncPatches(instance map[string]any) []map[string]any {
	return seq.Filter(manifest.Maps(instance, "kustomize", "patches"), func(patch map[string]any) bool {
		var merge map[string]any
		_ = yaml.Unmarshal([]byte(manifest.String(patch, "patch")), &merge) // A JSON patch has a target instead.
		kind := cmp.Or(manifest.String(patch, "target", "kind"), manifest.String(merge, "kind"))
		return strings.Contains(kind, "Kustomization") || strings.Contains(kind, "Repository")
	})
}

// readSync returns what the operator makes of the object, or nil if that is nothing or cannot be told.
func (d declarer) readSync(ctx context.Context) (*instanceSync, error) {
	instance, namespace := d.spec, cmp.Or(manifest.String(d.spec, "targetNamespace"), d.in.ID.Namespace)
	if d.in.ID.Group == helmGroup {
		values, err := d.instanceValues(ctx)
		if err != nil {
			return nil, err
		}
		instance = manifest.Map(values, "instance")
	}
	if namespace == model.UnknownNamespace {
		namespace = bootstrapName
	}
	field := func(key string) string { return manifest.Scalar(instance, "sync", key) }
	id := model.ID{
		Group: sourceGroup, Kind: cmp.Or(field("kind"), "GitRepository"), Namespace: namespace, Name: cmp.Or(field("name"), namespace),
	}
	if field("url") == "" || tool.Unknown(id.String()) {
		return nil, nil
	}
	specs := syncSpecs{
		Source:        map[string]any{"url": field("url")},
		Kustomization: map[string]any{"path": field("path"), "prune": true, "sourceRef": map[string]any{"kind": id.Kind, "name": id.Name}},
	}
	switch id.Kind {
	case "GitRepository":
		specs.Source["ref"] = map[string]any{"name": field("ref")}
	case "OCIRepository":
		specs.Source["ref"] = map[string]any{"tag": field("ref")}
	case "Bucket":
		specs.Source["bucketName"] = field("ref")
	}
	if list := syncPatches(instance); list != nil {
		var patched *syncSpecs
		if _, err := d.lookup.Run(ctx, patchSync{Source: id, Specs: specs, Patches: list}, &patched); err != nil {
			return nil, err
		}
		specs = *cmp.Or(patched, &specs)
	}
	return &instanceSync{by: d.in, source: id, specs: specs}, nil
}

// instanceValues returns the plain values of a release of the instance's chart, so that the chart need not be at hand.
func (d declarer) instanceValues(ctx context.Context) (values map[string]any, err error) {
	if d.spec["kubeConfig"] != nil || !d.installsInstance() {
		return nil, nil
	}
	for _, ref := range manifest.Maps(d.spec, "valuesFrom") {
		if manifest.String(ref, "kind") != "ConfigMap" {
			continue
		}
		_, data, err := d.data(ctx, ref)
		if err != nil {
			return nil, err
		}
		text, found := data[cmp.Or(manifest.String(ref, "valuesKey"), "values.yaml")]
		var layer map[string]any
		if key, isSync := strings.CutPrefix(manifest.String(ref, "targetPath"), "instance.sync."); isSync && found {
			layer = map[string]any{"instance": map[string]any{"sync": map[string]any{key: text}}}
		} else if ref["targetPath"] == nil {
			_ = yaml.Unmarshal([]byte(text), &layer) // The release reports values that do not parse.
		}
		values = manifest.Overlay(values, layer)
	}
	return manifest.Overlay(values, manifest.Map(d.spec, "values")), nil
}

// installsInstance reports whether a HelmRelease is one of the instance's chart.
func (d declarer) installsInstance() bool {
	ref := manifest.Map(d.spec, "chartRef")
	if ref == nil {
		chart := manifest.Map(d.spec, "chart", "spec")
		return manifest.String(chart, "sourceRef", "kind") == "HelmRepository" && chart["chart"] == instanceChart
	}
	found, ok := d.lookup.Find(sourceID(ref, d.in.ID.Namespace))
	if !ok {
		return ref["name"] == instanceChart
	}
	return cmp.Or(manifest.String(found.Body, "spec", "chart"), path.Base(manifest.String(found.Body, "spec", "url"))) == instanceChart
}

// syncOwner returns the Kustomization that the operator makes, unless Git defines that one too.
func (d declarer) syncOwner(ctx context.Context) ([]tool.Deployment, error) {
	sync, err := d.readSync(ctx)
	if sync == nil || err != nil {
		return nil, err
	}
	d.spec, d.sync = sync.specs.Kustomization, sync
	d.in.ID = model.ID{Group: kustomizeGroup, Kind: "Kustomization", Namespace: sync.source.Namespace, Name: sync.source.Name}
	written, found := d.lookup.Find(d.in.ID)
	if found && tool.Inside(manifest.String(written.Body, "spec", "path")) == tool.Inside(manifest.String(d.spec, "path")) {
		return nil, nil
	}
	deployment, err := d.deployment(d.kustomization(ctx))
	// The operator leaves what Flux has applied in place when its instance is deleted.
	deployment.Owner.Cascades, deployment.Bootstraps = false, true
	return []tool.Deployment{deployment}, err
}

// syncEntry returns the folder that the instance's cluster starts from. There is none if that lies in another
// repository, or if the instance has a cluster already: a deployer applies it, or it lies in another cluster's folder.
func (d declarer) syncEntry(src source, folder string) string {
	holder := d.in.Owner
	isOwn := src.Remote.Kind == "" || d.lookup.IsOwn(src.Remote)
	liesElsewhere := PresumedCluster(holder).Declared != "" && !vfs.Holds(folder, d.in.At.Path)
	if !isOwn || holder.DeclaredBy.Kind != "" || holder.Cluster.Declared != "" || liesElsewhere {
		return ""
	}
	return folder
}

// syncedSource returns the spec of a source that an instance on this cluster makes, or nil.
func (d declarer) syncedSource(ctx context.Context, id model.ID) (map[string]any, error) {
	for _, candidate := range []model.ID{
		{Group: operatorGroup, Kind: "FluxInstance", Name: instanceName},
		{Group: helmGroup, Kind: "HelmRelease", Name: instanceChart},
		{Group: helmGroup, Kind: "HelmRelease", Name: instanceName},
	} {
		in, found := d.lookup.Find(candidate.In(id.Namespace))
		if !found {
			continue
		}
		sync, err := declarer{lookup: d.lookup, in: in, spec: manifest.Map(in.Body, "spec")}.readSync(ctx)
		if err != nil {
			return nil, err
		}
		if sync != nil && sync.source.In(id.Namespace) == id && d.goesWith(sync) {
			return sync.specs.Source, nil
		}
	}
	return nil, nil
}

// goesWith reports whether this object's reference means the instance's source. Every cluster has a GitRepository
// flux-system. So an instance that merely lies in the same repository, such as a sample, must not redirect that name to
// another repository.
func (d declarer) goesWith(sync *instanceSync) bool {
	isFirstSource := sync.source.Kind == "GitRepository" && sync.source.Name == bootstrapName
	return !isFirstSource || sync.by.At.Repo != d.in.At.Repo || d.lookup.IsOwn(gitRemote(sync.specs.Source)) ||
		d.in.Owner.DeclaredBy == sync.by.ID && d.in.Owner.At == sync.by.At
}

// patchSync answers with an instance's specs after its patches. One that does not apply is left out.
type patchSync struct {
	Source  model.ID         `json:"source"`
	Specs   syncSpecs        `json:"specs"`
	Patches []map[string]any `json:"patches"`
}

// JobName implements tool.Job.
func (patchSync) JobName() string { return "flux-patch-sync" }

func (p patchSync) run(tree *vfs.FS) tool.Output {
	doc := func(group, kind string, spec map[string]any) manifest.Doc {
		metadata := map[string]any{"name": p.Source.Name, "namespace": p.Source.Namespace}
		return manifest.Doc{Body: map[string]any{"apiVersion": group + "/v1", "kind": kind, "metadata": metadata, "spec": spec}}
	}
	docs := []manifest.Doc{doc(sourceGroup, p.Source.Kind, p.Specs.Source), doc(kustomizeGroup, "Kustomization", p.Specs.Kustomization)}
	for _, patched := range kustomize.Render(tree, kustomize.Job{Dir: ".", Docs: &tool.Output{Docs: docs}, Patches: p.Patches}).Docs {
		spec := manifest.Map(keep(patched.Body), "spec")
		if manifest.ID(patched.Body).Group == kustomizeGroup {
			p.Specs.Kustomization = spec
		} else {
			p.Specs.Source = spec
		}
	}
	return tool.Output{Data: p.Specs}
}
