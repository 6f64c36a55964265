// Package fleet finds the Helm releases that Rancher Fleet installs, and renders them.
//
// It takes Fleet's own two steps. A GitRepo is an owner that scans its paths, and applies one Bundle object for each
// bundle there. Each Bundle declares a release for every way in which it can come out: for each target, and each
// customisation that may match there. A fleet.yaml that no GitRepo leads to declares such releases itself, as guesses.
//
// A Bundle holds no values, only what tells its releases apart. Their jobs read the files again.
package fleet

import (
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helm"
)

const (
	releaseKind model.Tool = "fleet"
	gitRepoKind model.Tool = "gitrepo"

	group = "fleet.cattle.io"

	deploysRemedy = "List what it applies under deploys in .dibs.yaml"
	valuesRemedy  = "Commit the values that name objects, in a target customisation if they differ by cluster"
)

// Tool returns Rancher Fleet.
func Tool() tool.Tool {
	gitRepos := tool.OwnerKind{
		Name: gitRepoKind, Summary: "The Bundle objects that Fleet makes of a GitRepo", OnlyDeclares: true,
		Words: tool.Words{
			Title: "GitRepo", Noun: "GitRepo",
			FightAmongEquals: "A workspace holds one Bundle of that name, so each replaces the other and uninstalls its objects",
		},
	}
	return tool.Tool{
		Name:   "fleet",
		Owners: []tool.OwnerKind{releases(), gitRepos},
		Jobs: []tool.Handler{
			tool.Handle(func(fs *vfs.FS, job scan) tool.Output { return job.run(fs) }),
			tool.Handle(func(fs *vfs.FS, job guess) tool.Output { return job.run(fs) }),
			tool.Handle(func(fs *vfs.FS, job install) tool.Output { return job.run(fs) }),
		},
		Layout:      tool.Layout{Kind: releaseKind, Find: findOptionsFile},
		DeclareFile: declareFile,
		Keep:        keep,
		Deployer:    &tool.Deployer{InGroup: func(name string) bool { return name == group }, Declare: declare},
	}
}

func releases() tool.OwnerKind {
	kind := helm.OwnerKind()
	kind.Name, kind.Summary, kind.Prunes.Reinstalls = releaseKind, "A Fleet bundle or a HelmOp, on one of its targets", true
	kind.Key = nil // Its keys have Helm's scheme.
	kind.Words = tool.Words{
		Title: "Fleet", Noun: "Fleet bundle", Part: "for",
		Fight:     "Fleet fails to install over an object that the release does not own, or with `takeOwnership` takes it over",
		SharedKey: tool.Advice{Harm: kind.Words.SharedKey.Harm, Fix: "Give one of them another `helm.releaseName`"},
		Rekey: tool.Advice{
			Harm: "Fleet uninstalls the old release, which deletes its objects",
			Fix:  "Keep the release's namespace, and its name by setting `helm.releaseName`. Or first merge `keepResources: true`",
		},
		Deletion: tool.Advice{
			Harm: "When the old bundle goes, Fleet uninstalls its release, which deletes its objects",
			Fix:  "First merge `keepResources: true` in the old bundle's `fleet.yaml`",
		},
		MoveHere: "Fleet adopts an object only with `helm.takeOwnership: true`",
	}
	return kind
}

// optionsFiles returns the names of the file that makes its folder a bundle. The first that is there counts.
func optionsFiles() []string { return []string{"fleet.yaml", "fleet.yml"} }

func findOptionsFile(folder tool.Folder) tool.Found {
	names := optionsFiles()
	i := slices.IndexFunc(names, folder.Has)
	if i < 0 {
		return findMisnamed(folder)
	}
	return tool.Found{Root: folder.Dir, EntryPoints: []string{names[i]}, MayBeExamples: true}
}

// findMisnamed finds a fleet.yaml in another letter case, which Fleet passes over.
func findMisnamed(folder tool.Folder) (found tool.Found) {
	for _, name := range folder.Files {
		if meant := strings.ToLower(name); slices.Contains(optionsFiles(), meant) {
			found.Misnamed = append(found.Misnamed, tool.Misnamed{Name: name, Meant: meant})
		}
	}
	return found
}
