package argocd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/dibs/dibs/render/internal/engine"
	"github.com/dibs/dibs/render/internal/expand"
	"github.com/dibs/dibs/render/internal/manifest"
	"github.com/dibs/dibs/render/internal/vfs"
	"github.com/dibs/dibs/render/inventory"
)

func declareSet(ctx context.Context, site expand.Site, in expand.Input) ([]expand.Deployment, []inventory.Note, error) {
	job := generation{Spec: manifest.Map(in.Body, "spec")}
	if expand.AnyText(job.Spec["generators"], func(text string) bool { return text == "clusters" }) {
		var err error
		if job.Clusters, err = knownClusters(ctx, site, in.ID.Namespace); err != nil {
			return nil, nil, err
		}
	}
	var apps []map[string]any
	notes, err := site.Run(ctx, job, &apps)
	if err != nil {
		return nil, nil, err
	}
	for i, note := range notes {
		notes[i] = about(in, note)
	}
	at, policy := in.FieldAt("spec", "template", "metadata", "name"), manifest.Map(job.Spec, "syncPolicy")
	deployments, count := make([]expand.Deployment, len(apps)), map[string]int{}
	for i, app := range apps {
		name := manifest.String(app, "metadata", "name")
		d := deployment(in, name, app, at)
		if d.Variant = name; count[name] > 0 {
			d.Variant += "#" + strconv.Itoa(count[name]+1)
		}
		count[name]++
		d.Owner.Cascades = cascades(policy, app, d.Owner.Cascades)
		d.Owner.Cluster = named(job.Clusters, d.Owner.Cluster)
		d.Owner.ByLabels = slices.ContainsFunc(job.Clusters, func(c cluster) bool { return c.Configured && c.Name == d.Owner.Cluster.Declared })
		deployments[i] = d
	}
	return deployments, notes, nil
}

// cascades reports whether an Application's objects go when the set stops generating it.
func cascades(policy, app map[string]any, hasFinalizer bool) bool {
	if sync := manifest.String(policy, "applicationsSync"); sync == "create-only" || sync == "create-update" {
		return false
	}
	return hasFinalizer || len(manifest.List(app, "metadata", "finalizers")) == 0 && !expand.True(policy, "preserveResourcesOnDeletion")
}

// generation expands an ApplicationSet. Its Data is the list of Applications.
type generation struct {
	Spec     map[string]any `json:"spec"`
	Clusters []cluster      `json:"clusters,omitempty"`
}

// JobName implements engine.Job.
func (generation) JobName() string { return "argocd-generate" }

func (job generation) run(own *vfs.FS) engine.Output {
	templater, err := newTemplater(job.Spec)
	if err != nil {
		return engine.Failed(err)
	}
	apps := []map[string]any{}
	var failures []error
	for _, spec := range expand.Maps(job.Spec, "generators") {
		g := &generator{own: own, templater: templater, clusters: job.Clusters}
		generated, err := job.applications(g, spec)
		if err == nil {
			err = g.bound(len(apps) + len(generated))
		}
		if err != nil {
			failures = append(failures, g.excuse(err))
			continue
		}
		apps = append(apps, generated...)
	}
	return engine.Output{Data: apps, Notes: summarize(failures)}
}

// summarize gives one note for each broken generator, and one for all that could not be expanded.
func summarize(failures []error) []inventory.Note {
	var notes []inventory.Note
	var reasons, remedies []string
	for _, err := range failures {
		if note := engine.Failure(err); note.Kind == inventory.RenderError {
			notes = append(notes, note)
		} else if !slices.Contains(reasons, note.Reason) {
			reasons, remedies = append(reasons, note.Reason), append(remedies, note.Remedy)
		}
	}
	if reasons == nil {
		return notes
	}
	return append(notes, inventory.Note{
		Kind: inventory.Unrendered, Reason: strings.Join(reasons, "; "), Remedy: strings.Join(slices.Compact(remedies), ". "),
	})
}

// applications returns those of one top-level generator.
func (job generation) applications(g *generator, spec map[string]any) ([]map[string]any, error) {
	if err := g.expandable(spec); err != nil {
		return nil, err
	}
	sets, err := g.generate(spec, nil)
	if err != nil {
		return nil, err
	}
	if len(sets) == 0 && g.foundNoCluster {
		return nil, expand.Unavailable(clustersRemedy, "its cluster generator selects none of the clusters that Git describes")
	}
	template := expand.Overlay(manifest.Map(job.Spec, "template"), withoutZeros(manifest.Map(spec, kindOf(spec), "template")))
	apps := make([]map[string]any, len(sets))
	for i, set := range sets {
		if apps[i], err = job.application(g.templater, template, set); err != nil {
			return nil, err
		}
	}
	return apps, nil
}

// withoutZeros drops the empty fields that a generator's template must spell out, and that override nothing.
func withoutZeros(fields map[string]any) map[string]any {
	kept := map[string]any{}
	for key, value := range fields {
		if nested, ok := value.(map[string]any); ok {
			value = withoutZeros(nested)
		}
		if !isZero(value) {
			kept[key] = value
		}
	}
	return kept
}

func (job generation) application(t *templater, template, set params) (map[string]any, error) {
	app, err := t.fields(template, set)
	if err != nil {
		return nil, err
	}
	if patch := manifest.String(job.Spec, "templatePatch"); patch != "" {
		text, err := t.text(patch, set)
		if err != nil {
			return nil, err
		}
		var fields map[string]any
		if yaml.Unmarshal([]byte(text), &fields) != nil { // the parser's message may quote a value
			return nil, errors.New("templatePatch gives no YAML map")
		}
		app = expand.Overlay(app, fields)
	}
	name := manifest.String(app, "metadata", "name")
	switch {
	case name == "":
		return nil, errors.New("the template gives an Application without a name")
	case unresolved(name) || expand.AnyText(manifest.Get(app, "spec", "destination"), unresolved):
		return nil, expand.Unavailable("Give the generator every parameter that the template uses",
			"the name or destination of Application %s needs a parameter that is not in Git", name)
	}
	return map[string]any{"metadata": expand.Pick(manifest.Map(app, "metadata"), "name", "finalizers"), "spec": app["spec"]}, nil
}

// excuse softens an error that may come from what Git does not say about a cluster.
func (g *generator) excuse(err error) error {
	if engine.Failure(err).Kind == inventory.Unrendered || !g.usedConfigured {
		return err
	}
	return fmt.Errorf("%w: %v", expand.Unavailable("Commit the cluster's Secret, or add the labels that the template reads in .dibs.yaml",
		"it fails with what .dibs.yaml says of the clusters"), err.Error())
}
