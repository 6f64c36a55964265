package flux

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// keep returns the fields that declare reads, or nil for an object that is not Flux's.
func keep(body map[string]any) map[string]any {
	if !strings.Contains(manifest.String(body, "apiVersion"), "fluxcd.") {
		return nil
	}
	var fields []string
	switch manifest.ID(body).GroupKind() {
	case "Kustomization." + kustomizeGroup:
		fields = []string{
			"sourceRef", "path", "prune", "deletionPolicy", "kubeConfig", "targetNamespace", "namePrefix", "nameSuffix", "patches",
			"patchesStrategicMerge", "patchesJson6902", "components", "ignoreMissingComponents", "postBuild", "commonMetadata",
			"suspend", "dependsOn",
		}
	case "HelmRelease." + helmGroup:
		fields = []string{
			"chart", "chartRef", "releaseName", "targetNamespace", "storageNamespace", "kubeConfig", "values", "valuesFrom",
			"postRenderers", "postRenderStrategy", "commonMetadata", "install", "upgrade", "suspend",
		}
	case "GitRepository." + sourceGroup, "OCIRepository." + sourceGroup, "HelmRepository." + sourceGroup:
		fields = []string{"url", "ref", "ignore", "include", "sparseCheckout", "layerSelector"}
	case "Bucket." + sourceGroup:
		fields = []string{"bucketName", "ignore"}
	case "HelmChart." + sourceGroup:
		fields = []string{"chart", "version", "sourceRef", "valuesFile", "valuesFiles", "ignoreMissingValuesFiles"}
	case "ArtifactGenerator." + generatorGroup:
		fields = []string{"sources", "artifacts"}
	case "FluxInstance." + operatorGroup:
		return map[string]any{"apiVersion": body["apiVersion"], "spec": keepInstance(manifest.Map(body, "spec"))}
	default:
		return nil
	}
	return map[string]any{"apiVersion": body["apiVersion"], "spec": manifest.Pick(manifest.Map(body, "spec"), fields...)}
}

// declare returns the owners that a Kustomization, a HelmRelease or a FluxInstance declares.
func declare(ctx context.Context, lookup tool.Lookup, in tool.Input) ([]tool.Deployment, []model.Note, error) {
	d := declarer{lookup: lookup, in: in, spec: manifest.Map(in.Body, "spec")}
	var read func(context.Context) ([]tool.Deployment, error)
	switch in.ID.GroupKind() {
	case "Kustomization." + kustomizeGroup:
		read = d.kustomizationOwner
	case "HelmRelease." + helmGroup:
		read = d.releaseOwners
	case "FluxInstance." + operatorGroup:
		read = d.syncOwner
	default:
		return nil, nil, nil
	}
	if tool.Unknown(in.ID.String()) {
		err := tool.Unavailable(varsRemedy, "%s is not followed: its name or namespace needs a value that is not in Git", in.ID)
		return nil, []model.Note{in.About(tool.Failure(err))}, nil
	}
	deployments, err := read(ctx)
	return deployments, nil, err
}

func (d declarer) kustomizationOwner(ctx context.Context) ([]tool.Deployment, error) {
	deployment, err := d.deployment(d.kustomization(ctx))
	return []tool.Deployment{deployment}, err
}

// releaseOwners returns a release, after the Kustomization that it leads to if it installs a FluxInstance.
func (d declarer) releaseOwners(ctx context.Context) ([]tool.Deployment, error) {
	release, err := d.deployment(d.helmRelease(ctx))
	if err != nil {
		return nil, err
	}
	synced, err := d.syncOwner(ctx)
	if len(synced) > 0 {
		release.Owner.KeyCluster = synced[0].Owner.KeyCluster
	}
	return append(synced, release), err
}

// deployment turns an error that keeps an owner from being rendered into a note on that owner.
func (d declarer) deployment(read tool.Deployment, err error) (tool.Deployment, error) {
	if isUnavailable(err) || errors.Is(err, errInvalid) {
		read.Job, read.Owner.Notes = nil, tool.Failed(err, d.in.At).Notes
		return read, nil
	}
	return read, err
}

func isUnavailable(err error) bool {
	_, is := errors.AsType[*vfs.UnavailableError](err)
	return is
}

// errInvalid marks a definition that Flux refuses.
var errInvalid = errors.New("invalid definition")

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errInvalid, fmt.Sprintf(format, args...))
}

// declarer reads one Kustomization, HelmRelease or FluxInstance. Where one of its methods fails with an
// *vfs.UnavailableError or errInvalid, the owner stands, without a job.
type declarer struct {
	lookup tool.Lookup
	in     tool.Input
	spec   map[string]any
	// sync is set for the Kustomization of a FluxInstance.
	sync *instanceSync
}

// owner fills in what Kustomizations and HelmReleases have in common.
func (d declarer) owner(kind model.Tool) model.Owner {
	owner := model.Owner{
		ID:   model.OwnerID{Scheme: string(kind), Name: d.in.ID.Namespace + "/" + d.in.ID.Name},
		Tool: kind, Path: path.Dir(d.in.At.Path), At: d.in.At, KeyCluster: PresumedCluster(d.in.Owner),
	}
	for _, ref := range []string{"configMapRef", "secretRef"} {
		if name := manifest.String(d.spec, "kubeConfig", ref, "name"); name != "" {
			owner.Cluster = model.Cluster{Kind: model.KubeConfig, Declared: d.in.ID.Namespace + "/" + name}
		}
	}
	return owner
}

// data returns the ConfigMap or Secret that a reference names, or nil if Git has none.
func (d declarer) data(ctx context.Context, ref map[string]any, valuesFiles ...string) (model.ID, map[string]string, error) {
	id := model.ID{Kind: manifest.String(ref, "kind"), Namespace: d.in.ID.Namespace, Name: manifest.String(ref, "name")}
	if id.Kind != "ConfigMap" && id.Kind != "Secret" {
		return id, nil, invalid("values come from a ConfigMap or a Secret, not from kind %q", id.Kind)
	}
	data, err := d.lookup.Data(ctx, id, valuesFiles...)
	return id, data, err
}

// known fails if one of the fields holds a variable that nothing filled in.
func known(what string, fields map[string]any, keys ...string) error {
	for _, key := range keys {
		if manifest.AnyText(fields[key], tool.Unknown) {
			return tool.Unavailable(varsRemedy, "%s of %s needs a value that is not in Git", key, what)
		}
	}
	return nil
}
