// Package flux finds the owners that Flux's Kustomizations and HelmReleases declare, and renders them.
package flux

import (
	"bytes"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helm"
)

const (
	kustomizationKind model.Tool = "flux"
	helmReleaseKind   model.Tool = "helmrelease"
)

// Tool returns Flux.
func Tool() tool.Tool {
	return tool.Tool{
		Name:   "flux",
		Owners: []tool.OwnerKind{kustomizations(), helmReleases()},
		Jobs: []tool.Handler{
			tool.Handle(func(fs *vfs.FS, job build) tool.Output { return job.run(fs) }),
			tool.Handle(func(fs *vfs.FS, job selfCheck) tool.Output { return job.run(fs) }),
			tool.Handle(func(fs *vfs.FS, job release) tool.Output { return job.run(fs) }),
			tool.Handle(func(fs *vfs.FS, job patchSync) tool.Output { return job.run(fs) }),
			tool.Handle(func(fs *vfs.FS, job standInCheck) tool.Output { return job.run(fs) }),
		},
		Layout: Layout(),
		Keep:   keep,
		Deployer: &tool.Deployer{
			InGroup:   func(group string) bool { return strings.HasSuffix(group, ".fluxcd.io") || group == operatorGroup },
			Declare:   declare,
			Charts:    []string{"flux2", "flux-operator", instanceChart},
			ClusterOf: ClusterOf,
			Arrange:   splitClusterFolders,
		},
	}
}

func marks() tool.Marks {
	mark := func(key, value string, gives model.Traits) tool.Mark {
		return tool.Mark{Key: kustomizeGroup + "/" + key, Value: value, Gives: gives, OrLabel: true, Matches: strings.EqualFold}
	}
	return tool.Marks{
		mark("prune", "disabled", model.Spared),
		mark("reconcile", "disabled", model.Spared|model.Yields),
		mark("ssa", "Ignore", model.Spared|model.Yields),
		mark("ssa", "IfNotPresent", model.Yields),
	}
}

func kustomizations() tool.OwnerKind {
	return tool.OwnerKind{
		Name: kustomizationKind, Summary: "A Flux Kustomization", Key: &model.Naming{Form: model.NamespaceAndName},
		Prunes: tool.PruneRules{Marks: marks()}, Words: tool.Words{
			Title: "Flux", Noun: "Flux Kustomization",
			FightAmongEquals: "Flux reports no error: each reconcile erases the other's fields, and whichever applied it last may prune it",
			SharedKey: tool.Advice{
				Harm: "The cluster holds one Kustomization of that name. " +
					"Each apply replaces its path, and with `prune` Flux then deletes the other's objects",
				Fix: "Rename one of the Kustomizations",
			},
			Deletion: tool.Advice{
				Harm: "Flux deletes the old Kustomization, and with it every object that the new one has not taken over yet",
				Fix:  "First merge `deletionPolicy: Orphan` on the old Kustomization",
			},
			MoveYielding: "Flux does not update an object with `ssa: IfNotPresent`, so annotate that one in the cluster too",
		},
	}
}

func helmReleases() tool.OwnerKind {
	kind := helm.OwnerKind()
	kind.Name, kind.Summary, kind.Prunes.Reinstalls = helmReleaseKind, "A HelmRelease", true
	kind.Key = nil // Its keys have Helm's scheme.
	kind.Words = tool.Words{
		Title: "HelmRelease", Noun: "HelmRelease",
		Fight:     "A HelmRelease takes the object over without an error, and deletes it when its chart drops it",
		SharedKey: kind.Words.SharedKey,
		Rekey: tool.Advice{
			Harm: "helm-controller uninstalls the old release first, which deletes its objects",
			Fix: "Keep the HelmRelease's name, and its release as it is by setting `releaseName`, `targetNamespace` and " +
				"`storageNamespace`. Or first merge the annotation `" + helm.PolicyAnnotation + ": keep` on what must survive, " +
				"and wait until the release has it",
		},
		Deletion: tool.Advice{
			Harm: "When the old HelmRelease is deleted, helm-controller uninstalls that release, which deletes its objects",
			Fix:  "First merge `suspend: true` on the old HelmRelease, as a suspended one is not uninstalled",
		},
		DeclaredBy: "HelmRelease", Loss: "a deleted HelmRelease uninstalls its release",
	}
	return kind
}

// Layout tells Flux's Kustomizations from kustomize's, as their files are often named kustomization.yaml too.
func Layout() tool.Layout {
	return tool.Layout{Scan: scanFile, Find: func(folder tool.Folder) tool.Found { return tool.Found{Bootstraps: folder.Has(syncFile)} }}
}

var kustomizationVersion = lazy.Regexp(`(?m)^apiVersion: *["']?kustomize\.toolkit\.fluxcd\.io/`)

func scanFile(file tool.File) (facts []tool.Fact) {
	if !bytes.Contains(file.Text, []byte(kustomizeGroup)) {
		return nil
	}
	fields, holdsOne := file.Fields(), kustomizationVersion().Match(file.Text)
	if holdsOne {
		facts = append(facts, tool.Fact{Role: tool.DeploysFolder})
	}
	if manifest.ID(fields).Group == kustomizeGroup || fields == nil && holdsOne {
		facts = append(facts, tool.Fact{Role: tool.NoUnit})
	}
	return facts
}

const (
	kustomizeGroup = "kustomize.toolkit.fluxcd.io"
	helmGroup      = "helm.toolkit.fluxcd.io"
	sourceGroup    = "source.toolkit.fluxcd.io"
	generatorGroup = "source.extensions.fluxcd.io"

	// bootstrapName is what "flux bootstrap" and the Flux Operator call the first source and Kustomization.
	bootstrapName = "flux-system"
	syncFile      = "gotk-sync.yaml"
	varsRemedy    = "Give the value under clusters.NAME.vars in .dibs.yaml"
	valuesRemedy  = "Commit the values that shape its objects in plain text, with a stand-in for each secret one that the chart requires"
)
