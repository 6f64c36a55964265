package flux

import (
	"cmp"
	"context"
	"encoding/json"
	"path"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// KustomizationID returns the id of the owner that a Kustomization is.
func KustomizationID(namespace, name string) model.OwnerID {
	return model.OwnerID{Scheme: string(kustomizationKind), Name: namespace + "/" + name}
}

func (d declarer) kustomization(ctx context.Context) (tool.Deployment, error) {
	deployment := tool.Deployment{Owner: d.owner(kustomizationKind), Reapplies: true}
	owner := &deployment.Owner
	if d.in.ID.Namespace != model.UnknownNamespace {
		key := model.ID{Namespace: d.in.ID.Namespace, Name: d.in.ID.Name}
		owner.Keys = []model.Subject{{Scheme: string(kustomizationKind), ID: key}}
	}
	for _, ref := range manifest.Maps(d.spec, "dependsOn") {
		namespace := cmp.Or(manifest.String(ref, "namespace"), d.in.ID.Namespace)
		deployment.DependsOn = append(deployment.DependsOn, KustomizationID(namespace, manifest.String(ref, "name")))
	}
	policy := manifest.String(d.spec, "deletionPolicy")
	owner.Prunes = manifest.True(d.spec, "prune")
	deletes := policy == "Delete" || policy == "WaitForTermination" || owner.Prunes && policy != "Orphan"
	owner.Cascades = deletes && !manifest.True(d.spec, "suspend")

	job, err := d.build(ctx)
	if err != nil {
		return deployment, err
	}
	folder := job.Source.folder(job.Dir)
	owner.Path = cmp.Or(folder, owner.Path)
	entry, err := d.entry(ctx, job, folder)
	if err != nil {
		return deployment, err
	}
	owner.KeyCluster = cmp.Or(entryFolder(entry), owner.KeyCluster)
	if cmp.Or(owner.KeyCluster, d.in.Owner.Cluster).Kind == model.EntryFolder {
		job.Source.Assumed = false // a cluster starts from this repository, so its first source is this one
	}
	job.Variables, err = d.variables(ctx, *owner)
	deployment.Job = job
	return deployment, err
}

func (d declarer) build(ctx context.Context) (build, error) {
	what, ref := "Kustomization "+d.in.ID.Name, manifest.Map(d.spec, "sourceRef")
	if err := known(what, d.spec, "sourceRef", "path"); err != nil {
		return build{}, err
	}
	var gaps []model.Note
	if err := known(what, d.spec, "components"); err != nil {
		gaps = tool.Failed(err).Notes
	}
	dir := tool.Inside(manifest.String(d.spec, "path"))
	src, err := d.sourceOf(ctx, sourceID(ref, d.in.ID.Namespace), dir, 0)
	return build{
		Source:             src,
		Dir:                path.Join(src.Top, dir),
		Gaps:               gaps,
		Namespace:          manifest.String(d.spec, "targetNamespace"),
		NamePrefix:         manifest.String(d.spec, "namePrefix"),
		NameSuffix:         manifest.String(d.spec, "nameSuffix"),
		Patches:            patches(d.spec),
		Components:         seq.Without(manifest.Scalars(d.spec, "components"), tool.Unknown),
		OptionalComponents: manifest.True(d.spec, "ignoreMissingComponents"),
		Common:             manifest.Map(d.spec, "commonMetadata"),
	}, err
}

// entry returns the folder that a cluster starts from, if this Kustomization applies its own definition.
func (d declarer) entry(ctx context.Context, job build, folder string) (string, error) {
	if d.sync != nil {
		return d.syncEntry(job.Source, folder), nil
	}
	at := d.in.At
	if folder == "" || at.Repo != d.in.Owner.Repo || !vfs.Holds(folder, at.Path) && folder != d.in.Owner.Path {
		return "", nil
	}
	if at.Path == path.Join(folder, bootstrapName, syncFile) {
		return folder, nil
	}
	if d.in.Owner.Cluster.Declared != "" {
		return "", nil
	}
	// The same path may belong to another repository, or have a kustomization that leaves the definition out.
	var applies bool
	_, err := d.lookup.Run(ctx, selfCheck{Build: job, File: at.Path, Name: d.in.ID.Name}, &applies)
	if err != nil || !applies {
		return "", err
	}
	if d.in.ID.Name == bootstrapName {
		return folder, nil
	}
	return cmp.Or(clusterFolder(folder), folder), nil
}

// patches returns the patches of a Kustomization or a post-renderer, with those of older API versions in today's form.
func patches(spec map[string]any) []map[string]any {
	all := manifest.Maps(spec, "patches")
	for _, patch := range manifest.Maps(spec, "patchesStrategicMerge") {
		text, _ := json.Marshal(patch)
		all = append(all, map[string]any{"patch": string(text)})
	}
	for _, patch := range manifest.Maps(spec, "patchesJson6902") {
		text, _ := json.Marshal(patch["patch"])
		all = append(all, map[string]any{"patch": string(text), "target": patch["target"]})
	}
	return all
}

// variables gathers what postBuild substitutes. It returns nil if Flux substitutes nothing.
func (d declarer) variables(ctx context.Context, owner model.Owner) (*variables, error) {
	postBuild := manifest.Map(d.spec, "postBuild")
	vars, incomplete := &variables{Values: map[string]string{}}, false
	configured := d.lookup.Vars(owner.Path, cmp.Or(owner.Cluster, owner.KeyCluster))
	for _, ref := range manifest.Maps(postBuild, "substituteFrom") {
		id, data, err := d.data(ctx, ref)
		if err != nil {
			return nil, err
		}
		if data == nil {
			incomplete, vars.Open = true, vars.Open || !manifest.True(ref, "optional")
		}
		if data == nil && len(configured) == 0 && manifest.True(ref, "optional") {
			d.lookup.Assume(id)
		}
		for name, value := range data {
			vars.set(name, value)
		}
	}
	for name, value := range manifest.Map(postBuild, "substitute") {
		vars.set(name, manifest.Scalar(value))
	}
	for name, value := range configured {
		if old, set := vars.Values[name]; !set && incomplete || tool.Unknown(old) {
			vars.Values[name] = value
		}
	}
	if len(vars.Values) == 0 && !vars.Open && manifest.String(postBuild, "substituteStrategy") != "Always" {
		return nil, nil
	}
	return vars, nil
}
