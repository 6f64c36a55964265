package flux

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/login"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helm"
)

func (d declarer) helmRelease(ctx context.Context) (tool.Deployment, error) {
	deployment := tool.Deployment{Owner: d.owner(helmReleaseKind), KeyFollows: true}
	owner := &deployment.Owner
	owner.Prunes, owner.Cascades = true, !manifest.True(d.spec, "suspend")
	owner.Chart = login.Strip(cmp.Or(manifest.String(d.spec, "chart", "spec", "chart"), manifest.String(d.spec, "chartRef", "name")))
	what := "HelmRelease " + d.in.ID.Name
	target := manifest.String(d.spec, "targetNamespace")
	name := releaseName(manifest.String(d.spec, "releaseName"), target, d.in.ID.Name)
	storage := cmp.Or(manifest.String(d.spec, "storageNamespace"), d.in.ID.Namespace)
	keyErr := known(what, d.spec, "releaseName", "targetNamespace", "storageNamespace")
	if keyErr == nil {
		owner.Keys = []model.Subject{helm.Key(storage, name)}
	}
	if namespace := cmp.Or(target, d.in.ID.Namespace); namespace != model.UnknownNamespace && !tool.Unknown(namespace) {
		owner.Namespace = namespace
	}
	if err := known(what, chartFields(d.spec), "chart", "chartRef"); err != nil {
		return deployment, cmp.Or(keyErr, err)
	}
	job, err := d.chart(ctx)
	if err != nil {
		return deployment, err
	}
	if keyErr != nil {
		job.Gaps = tool.Failed(keyErr).Notes
	}
	if job.Dir != "" {
		owner.Path = cmp.Or(job.Source.folder(job.Dir), owner.Path)
	}
	job.Helm = helm.Job{
		Release: name, Namespace: owner.Namespace, ServedAPIs: true, SkipDefaultAPIs: true, PostRender: d.postRenderStrategy(),
		SkipCRDs:  skipsCRDs(d.spec),
		SkipHooks: manifest.True(d.spec, "install", "disableHooks") && manifest.True(d.spec, "upgrade", "disableHooks"),
	}
	if tool.Unknown(name) || manifest.String(d.spec, "releaseName") == "" && tool.Unknown(target) {
		job.Helm.Release = "${RELEASE}" // The variable comes first, so that no template cuts it off.
	}
	if err := d.addValues(ctx, &job); err != nil {
		return deployment, err
	}
	for _, renderer := range manifest.Maps(d.spec, "postRenderers") {
		if list := patches(manifest.Map(renderer, "kustomize")); list != nil {
			job.PostRenderers = append(job.PostRenderers, list)
		}
	}
	job.Annotations = manifest.Map(d.spec, "commonMetadata", "annotations")
	deployment.Job = job
	return deployment, nil
}

// chartFields returns the fields that say which chart it is. Only a HelmRepository has versions to choose from.
func chartFields(spec map[string]any) map[string]any {
	fields := manifest.Pick(spec, "chart", "chartRef")
	if manifest.String(spec, "chart", "spec", "sourceRef", "kind") == "HelmRepository" {
		return fields
	}
	return manifest.Overlay(fields, map[string]any{"chart": map[string]any{"spec": map[string]any{"version": nil}}})
}

// postRenderStrategy is never empty: Flux post-renders every release, to add its own labels.
func (d declarer) postRenderStrategy() helm.PostRender {
	// The controllers that served the beta versions were built on Helm 3.
	if strings.Contains(manifest.String(d.in.Body, "apiVersion"), "beta") {
		return helm.PostRenderNoHooks
	}
	return cmp.Or(helm.PostRender(manifest.String(d.spec, "postRenderStrategy")), helm.PostRenderCombined)
}

// releaseName composes and shortens a name as helm-controller does.
func releaseName(given, targetNamespace, name string) string {
	const longest, kept, hashed = 53, 40, 12
	if targetNamespace != "" {
		name = targetNamespace + "-" + name
	}
	name = cmp.Or(given, name)
	if len(name) <= longest {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return name[:kept] + "-" + hex.EncodeToString(sum[:])[:hashed]
}

func skipsCRDs(spec map[string]any) bool {
	install := manifest.String(spec, "install", "crds") == "Skip" || manifest.True(spec, "install", "skipCRDs")
	return install && cmp.Or(manifest.String(spec, "upgrade", "crds"), "Skip") == "Skip"
}

// chart returns a job that knows where the chart is.
func (d declarer) chart(ctx context.Context) (release, error) {
	ref := manifest.Map(d.spec, "chartRef")
	if ref == nil {
		return d.helmChart(ctx, manifest.Map(d.spec, "chart", "spec"), d.in.ID.Namespace)
	}
	switch id := sourceID(ref, d.in.ID.Namespace); id.Kind {
	case "HelmChart":
		found, ok := d.lookup.Find(id)
		if !ok {
			return release{}, notInGit(id)
		}
		return d.helmChart(ctx, manifest.Map(found.Body, "spec"), id.Namespace)
	case "OCIRepository":
		spec, err := d.sourceSpec(ctx, id)
		return release{Source: source{Remote: ociRemote(vfs.Chart, spec)}}, err
	default:
		src, err := d.source(ctx, id, 0)
		return release{Source: src}, err
	}
}

// helmChart reads the spec of a HelmChart, or the template for one.
func (d declarer) helmChart(ctx context.Context, spec map[string]any, namespace string) (release, error) {
	job := release{ValuesFiles: manifest.Scalars(spec, "valuesFiles"), OptionalFiles: manifest.True(spec, "ignoreMissingValuesFiles")}
	if file := manifest.String(spec, "valuesFile"); file != "" {
		job.ValuesFiles = slices.Insert(job.ValuesFiles, 0, file)
	}
	id, chart := sourceID(manifest.Map(spec, "sourceRef"), namespace), manifest.String(spec, "chart")
	if id.Kind != "HelmRepository" {
		dir := tool.Inside(chart)
		src, err := d.sourceOf(ctx, id, dir, 0)
		job.Source, job.Dir = src, path.Join(src.Top, dir)
		return job, err
	}
	repository, err := d.sourceSpec(ctx, id)
	job.Source.Remote = vfs.Remote{
		Kind: vfs.Chart, URL: manifest.String(repository, "url"), Name: chart, Ref: cmp.Or(manifest.Scalar(spec, "version"), "*"),
	}
	return job, err
}

// addValues gives the job the release's values: the references in their order, then the inline ones.
func (d declarer) addValues(ctx context.Context, job *release) error {
	var layers []helm.Values
	var absent, hidden []string
	for _, ref := range manifest.Maps(d.spec, "valuesFrom") {
		key, target := cmp.Or(manifest.String(ref, "valuesKey"), "values.yaml"), manifest.String(ref, "targetPath")
		var valuesFiles []string
		if target == "" {
			valuesFiles = []string{key}
		}
		id, data, err := d.data(ctx, ref, valuesFiles...)
		if err != nil {
			return err
		}
		text, found := data[key]
		switch encrypted, optional := strings.HasPrefix(text, "ENC["), manifest.True(ref, "optional"); {
		case !found && optional:
			absent = append(absent, id.String())
			d.lookup.Assume(id)
		case encrypted && optional && target != "":
			layers = append(layers, helm.Values{Set: target + "=${ENCRYPTED}"})
		case encrypted && optional:
			hidden = append(hidden, id.String())
		case !found || encrypted:
			const remedy = "Commit the values that are not secret in plain text, and mark the reference to the rest optional"
			gap := tool.Unavailable(remedy, "the values in %s, key %s, are encrypted or not in this repository", id, key)
			if target == "" {
				layers = append(layers, missingValues(gap))
			} else {
				layers, job.Gaps = append(layers, helm.Values{Set: target + "=${ENCRYPTED}"}), append(job.Gaps, tool.Failure(gap))
			}
		case target != "":
			layers = append(layers, targetValue(target, text, manifest.True(ref, "literal")))
		case text != "":
			layers = append(layers, helm.Values{Text: text})
		}
	}
	layers = append(layers, helm.Values{Map: manifest.Map(d.spec, "values")})
	job.Helm.Values, job.Helm.InlineLast = layers, true
	if hidden != nil {
		job.Hidden = "the values in " + strings.Join(hidden, " and ") + " are encrypted"
		job.Helm.Lacks = &helm.Lack{Reason: job.Hidden, Remedy: valuesRemedy}
	} else if absent != nil {
		reason := "the optional values in " + strings.Join(absent, " and ") + " are not in this repository"
		job.Helm.Lacks = &helm.Lack{Reason: reason, Remedy: valuesRemedy}
	}
	return nil
}

// missingValues returns a layer that is not at hand, so that the chart claims only what needs none of it.
func missingValues(why error) helm.Values { return helm.Values{Missing: new(tool.Failure(why))} }

// targetValue sets one value as --set does, or as --set-string if it is quoted.
func targetValue(target, text string, literal bool) helm.Values {
	if literal {
		return helm.Values{SetString: tool.SetLiteral(target, text)}
	}
	for _, quote := range []string{`"`, "'"} {
		if strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			return helm.Values{SetString: target + "=" + strings.Trim(text, `"'`)}
		}
	}
	return helm.Values{Set: target + "=" + text}
}
