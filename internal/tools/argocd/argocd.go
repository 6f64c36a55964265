// Package argocd finds the owners that Argo CD's Applications and ApplicationSets declare, and renders them.
package argocd

import (
	"strings"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helm"
)

const applicationKind model.Tool = "argocd"

// The annotations that Argo CD reads, besides Helm's.
const (
	syncOptions    = "argocd.argoproj.io/sync-options"
	hookAnnotation = "argocd.argoproj.io/hook"
)

// Tool returns Argo CD.
func Tool() tool.Tool {
	return tool.Tool{
		Name: "argocd",
		Owners: []tool.OwnerKind{{
			Name: applicationKind, Summary: "An Application, also one that an ApplicationSet generates",
			Key: keyNaming(), Tags: true, Words: wording(), Prunes: tool.PruneRules{
				Marks: marks(), Presumed: model.Hook, SkipsYielding: true,
				UntrackedKinds: []string{"CustomResourceDefinition.apiextensions.k8s.io"},
			},
		}},
		Jobs: []tool.Handler{
			tool.Handle(func(fs *vfs.FS, job application) tool.Output { return job.run(fs) }),
			tool.Handle(func(fs *vfs.FS, job generation) tool.Output { return job.run(fs) }),
			tool.HandleAtAGlance(func(fs *vfs.FS, job inspection) tool.Output { return job.run(fs) }),
			tool.Handle(func(fs *vfs.FS, job valuesSearch) tool.Output { return job.run(fs) }),
		},
		Keep: keep,
		Deployer: &tool.Deployer{
			InGroup: func(name string) bool { return name == group }, Declare: declare, Registers: registers, Variants: variants,
			Charts: []string{"argo-cd"},
		},
	}
}

// keyNaming names the Application too, because one that an ApplicationSet generates is known only by its key.
func keyNaming() *model.Naming {
	return &model.Naming{Joiner: "_", Object: model.Kind{Group: group, Kind: "Application", Names: []string{"app", "apps"}}}
}

func marks() tool.Marks {
	return tool.Marks{
		{Key: syncOptions, Value: "Prune=false", Gives: model.Kept, Matches: hasOption},
		{Key: syncOptions, Value: "Delete=false", Gives: model.Outlives, Matches: hasOption},
		{Key: helm.PolicyAnnotation, Value: "keep", Gives: model.Outlives, Matches: hasOption},
		{Key: hookAnnotation, Value: "Skip", Gives: model.Spared | model.Yields, Matches: isOnly},
		{Key: hookAnnotation, Value: "Skip", Gives: model.Hook, Matches: isAnyBut},
		{Key: helm.HookAnnotation, Value: "crd-install", Gives: model.Hook, Matches: isAnyBut},
	}
}

func isOnly(written, value string) bool   { return strings.Trim(written, ", \n") == value }
func isAnyBut(written, value string) bool { return !isOnly(written, value) }

// hasOption reads a list with commas, in which the first option of a name counts.
func hasOption(written, option string) bool {
	want, _, _ := strings.Cut(option, "=")
	for item := range strings.SplitSeq(written, ",") {
		item = strings.TrimSpace(item)
		name, _, _ := strings.Cut(item, "=")
		if name == want {
			return item == option
		}
	}
	return false
}

func wording() tool.Words {
	return tool.Words{
		Title: "Argo CD", Noun: "Argo CD Application",
		FightAmongEquals: "Argo CD syncs each copy in turn, with only a SharedResourceWarning, and whichever synced last may prune it",
		SharedKey: tool.Advice{
			Harm: "Argo CD holds one Application of that name. " +
				"An ApplicationSet stops with an error; otherwise each replaces the other, and may prune its objects",
			Fix: "Rename one of the Applications. In an ApplicationSet, put what tells them apart into the name's template",
		},
		SharedTag: tool.Advice{
			Harm: "Argo CD treats every object with that mark, in any namespace, as the Application's, and prunes those it does not render",
			Fix: "Rename the Application. Or, in `argocd-cm`, set `" + methodSetting + ": annotation`, " +
				"and an `" + idSetting + "` for each Argo CD that deploys to the cluster",
		},
		Deletion: tool.Advice{
			Harm: "Deleting the old Application deletes its objects too, because of its finalizer",
			Fix:  "First remove `" + finalizer + "` from the old Application, or from the ApplicationSet that makes it",
		},
		GeneratedDeletion: tool.Advice{
			Harm: "The old Application is deleted when its ApplicationSet drops it or is deleted, " +
				"and its finalizer deletes its objects too",
			Fix: "First merge `preserveResourcesOnDeletion: true` in the `syncPolicy` of that ApplicationSet, " +
				"with no `" + finalizer + "` in its template",
		},
	}
}

const (
	group = "argoproj.io"
	// homeNamespace is where Argo CD is taken to run. Applications elsewhere have their namespace in their id.
	homeNamespace   = "argocd"
	inClusterName   = "in-cluster"
	inClusterServer = "https://kubernetes.default.svc"
	secretTypeLabel = "argocd.argoproj.io/secret-type"
	finalizer       = "resources-finalizer.argocd.argoproj.io"

	deploysRemedy = "List what it applies under deploys in .dibs.yaml"
	guessedRemedy = "Name the chart that declares it, with its values, under deploys in .dibs.yaml"
)
