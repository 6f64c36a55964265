// Package argocd finds the owners that Argo CD's Applications and ApplicationSets declare, and renders them.
package argocd

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/render/internal/engine"
	"github.com/dibs/dibs/render/internal/expand"
	"github.com/dibs/dibs/render/internal/login"
	"github.com/dibs/dibs/render/internal/manifest"
	"github.com/dibs/dibs/render/internal/vfs"
	"github.com/dibs/dibs/render/inventory"
)

const (
	group = "argoproj.io"
	// homeNamespace is where Argo CD is taken to run. Applications elsewhere have their namespace in their key.
	homeNamespace   = "argocd"
	inClusterName   = "in-cluster"
	inClusterServer = "https://kubernetes.default.svc"
	secretTypeLabel = "argocd.argoproj.io/secret-type"
	finalizer       = "resources-finalizer.argocd.argoproj.io"

	deploysRemedy = "List what it applies under deploys in .dibs.yaml"
	guessedRemedy = "Name the chart that declares it, with its values, under deploys in .dibs.yaml"
)

// Keep returns the fields that Declare reads, or nil for an object that is not Argo CD's.
func Keep(body map[string]any) map[string]any {
	kind, metadata, spec := manifest.String(body, "kind"), manifest.Map(body, "metadata"), manifest.Map(body, "spec")
	switch {
	case kind == "Secret" && manifest.String(metadata, "labels", secretTypeLabel) == "cluster":
		annotations := maps.Clone(manifest.Map(metadata, "annotations"))
		delete(annotations, "kubectl.kubernetes.io/last-applied-configuration") // it repeats the data
		return map[string]any{"metadata": map[string]any{"labels": metadata["labels"], "annotations": annotations}}
	case !strings.HasPrefix(manifest.String(body, "apiVersion"), group+"/"):
		return nil
	case kind == "Application":
		return map[string]any{
			"metadata": expand.Pick(metadata, "finalizers"),
			"spec":     expand.Pick(spec, "project", "source", "sources", "sourceHydrator", "destination", "syncPolicy"),
		}
	case kind == "ApplicationSet":
		return map[string]any{
			"metadata": expand.Pick(metadata, "finalizers"),
			"spec":     expand.Pick(spec, "generators", "template", "templatePatch", "goTemplate", "goTemplateOptions", "syncPolicy"),
		}
	}
	return nil
}

// Jobs returns the handlers of the jobs that Declare makes.
func Jobs(engines engine.Set) map[string]engine.Handler {
	return map[string]engine.Handler{
		application{}.JobName(): engine.Handle(func(fs *vfs.FS, job application) engine.Output { return job.run(fs, engines) }),
		generation{}.JobName():  engine.Handle(func(fs *vfs.FS, job generation) engine.Output { return job.run(fs) }),
	}
}

// Declare returns the owner that an Application declares, or those that an ApplicationSet generates.
func Declare(ctx context.Context, site expand.Site, in expand.Input) ([]expand.Deployment, []inventory.Note, error) {
	switch {
	case in.ID.GroupKind() == "ApplicationSet."+group:
		return declareSet(ctx, site, in)
	case in.ID.GroupKind() != "Application."+group:
		return nil, nil, nil
	case unresolved(in.ID.String()):
		err := expand.Unavailable(deploysRemedy, "%s is not followed: its name or namespace needs a value that is not in Git", in.ID)
		return nil, []inventory.Note{about(in, engine.Failure(err))}, nil
	}
	return []expand.Deployment{deployment(in, in.ID.Name, in.Body, in.At)}, nil, nil
}

// about makes a note tell of the input.
func about(in expand.Input, note inventory.Note) inventory.Note {
	note.Object, note.At = in.ID, []inventory.Location{in.At}
	return note
}

// unresolved reports whether text still holds a placeholder.
func unresolved(text string) bool {
	return expand.Unknown(text) || strings.Contains(text, "{{") || strings.Contains(text, "<nil>")
}

// deployment returns the owner of one Application, written or generated.
func deployment(in expand.Input, name string, app map[string]any, at inventory.Location) expand.Deployment {
	namespace, spec := in.ID.Namespace, manifest.Map(app, "spec")
	job := application{
		Name: name, Instance: name, Project: manifest.String(spec, "project"),
		Namespace: manifest.String(spec, "destination", "namespace"), Sources: sources(spec), GuessedValues: in.GuessedValues,
		NoDelete: slices.Contains(expand.Scalars(spec, "syncPolicy", "syncOptions"), "Delete=false"),
		Lacks:    manifest.String(app, lacksField),
	}
	if namespace != homeNamespace && namespace != inventory.UnknownNamespace {
		job.Instance = namespace + "_" + name
	}
	owner := inventory.Owner{
		ID: "argocd:" + job.Instance, Keys: []string{"argocd:" + job.Instance}, Tool: inventory.ArgoCD,
		Path: folder(job.Sources, at), At: at,
		Prunes: prunes(manifest.Map(spec, "syncPolicy")), Cascades: hasFinalizer(app),
		Cluster: destination(manifest.Map(spec, "destination")),
	}
	if err := job.complete(); err != nil {
		owner.Notes = []inventory.Note{engine.Failure(err, at)}
		return expand.Deployment{Owner: owner}
	}
	owner.Namespace = job.Namespace
	return expand.Deployment{Owner: owner, Job: job}
}

func sources(spec map[string]any) []map[string]any {
	if list := expand.Maps(spec, "sources"); list != nil {
		return list
	}
	for _, source := range []map[string]any{manifest.Map(spec, "sourceHydrator", "drySource"), manifest.Map(spec, "source")} {
		if source != nil {
			return []map[string]any{source}
		}
	}
	return nil
}

// folder returns the first folder that is rendered from Git, else that of the definition.
func folder(sources []map[string]any, at inventory.Location) string {
	for _, source := range sources {
		if dir := manifest.String(source, "path"); dir != "" && !unresolved(dir) && remote(source).Kind == vfs.Git {
			return expand.Inside(dir)
		}
	}
	return path.Dir(at.Path)
}

func prunes(policy map[string]any) bool {
	return expand.True(policy, "automated", "prune") && manifest.Get(policy, "automated", "enabled") != false &&
		!slices.Contains(expand.Scalars(policy, "syncOptions"), "Prune=false")
}

func hasFinalizer(body map[string]any) bool {
	return slices.ContainsFunc(expand.Scalars(body, "metadata", "finalizers"), func(name string) bool {
		return name == finalizer || strings.HasPrefix(name, finalizer+"/")
	})
}

func destination(fields map[string]any) inventory.Cluster {
	server, name := manifest.String(fields, "server"), manifest.String(fields, "name")
	switch {
	case isInCluster(server) || server == "" && name == inClusterName:
		return inventory.Cluster{Hub: true}
	case server != "":
		return inventory.Cluster{Kind: inventory.DestinationServer, Declared: login.Strip(server)}
	case name != "":
		return inventory.Cluster{Kind: inventory.DestinationName, Declared: name}
	}
	return inventory.Cluster{}
}

func isInCluster(server string) bool {
	server = strings.TrimSuffix(strings.TrimRight(strings.ToLower(server), "/"), ":443")
	return strings.TrimSuffix(server, ".cluster.local") == inClusterServer
}
