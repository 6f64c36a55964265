package check_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/dibs/dibs/checks/report"
)

const terraformRelease = `resource "helm_release" "db" {}` + "\n"

func TestToolsThatAreNotRendered(t *testing.T) {
	const program = "{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: 'web', namespace: 'shop'}}"
	notices := func(subjects ...string) (lines []string) {
		for _, subject := range subjects {
			lines = append(lines, "new notice unrendered "+subject)
		}
		return lines
	}
	layouts{
		"one notice for each tool and folder": {scenario{main: files{
			"infra/a.tf": terraformRelease, "infra/b.tf": terraformRelease,
			"infra/cm.yaml": configMap("db"), "web/main.jsonnet": program,
		}}, notices("jsonnet:web", "terraform:infra")},
		"what an owner reads": {scenario{main: files{
			"argocd/app.yaml": argoApp("web", "web", "east"), "web/main.jsonnet": program,
			"db/cm.tpl": configMap("db"), ".dibs.yaml": "deploys: [path: db/cm.tpl]",
		}}, nil},
		"what a peer's owner reads": {scenario{
			main: files{"web/main.jsonnet": program}, peers: map[string]files{"platform": {"app.yaml": argoApp("web", "web", "east")}},
		}, nil},
		"what is ignored or allowed": {scenario{main: files{
			"a/main.tf": terraformRelease, "b/main.tf": terraformRelease,
			".dibs.yaml": "ignore: [a]\nallow: [{rule: unrendered, subject: 'terraform:b', reason: Known}]",
		}}, nil},
	}.check(t)
}

func TestAChangeToTheFilesOfAToolThatIsNotRendered(t *testing.T) {
	main := files{"infra/db.tf": terraformRelease, "web/cm.yaml": configMap("web")}
	for file, unchecked := range map[string]int{"infra/values/db.yaml": 1, "infra/a.tf": 1, "web/notes.txt": 0} {
		got := scenario{main: main, pr: files{file: terraformRelease}}.report(t)
		want(t, got, "existing notice unrendered terraform:infra")
		if got.CountUnchecked() != unchecked {
			t.Errorf("an edit of %s gives the gaps %v", file, got.Coverage.Gaps)
		}
	}
}

func TestGapsOfPeers(t *testing.T) {
	got := scenario{main: files{"web/cm.yaml": configMap("web")}, peers: map[string]files{
		"infra": {"main.tf": terraformRelease}, "typo": {".dibs.yaml": "clutser: prod"},
	}}.report(t)
	wantGaps := []report.Gap{
		{Repo: "infra", Reason: "it also deploys with a tool that dibs does not render"},
		{Repo: "typo", Reason: "its .dibs.yaml has an error, so its clusters and deploys entries may be missing or out of date"},
	}
	if !slices.Equal(got.Coverage.Gaps, wantGaps) {
		t.Errorf("the gaps are %v", got.Coverage.Gaps)
	}
}

func TestASkippedFolderThatTheChangeTouchesIsNamed(t *testing.T) {
	got := scenario{
		main: files{
			"prod/kustomization.yaml": "resources: [../base]",
			"base/kustomization.yaml": "resources: [a.yaml, b.yaml]",
			"base/a.yaml":             configMap("a"), "base/b.yaml": configMap("b"),
			"hack/cm.yaml": configMap("hack"), "docs/cm.yaml": configMap("docs"),
		},
		pr: files{
			"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": configMap("c"), "base/b.yaml": deleted,
			"examples/one.yaml": configMap("one"), "examples/two.yaml": configMap("two"),
			"docs/index.md": "Hello", ".github/workflows/ci.yml": "on: push",
		},
	}.report(t)
	wantGaps := []report.Gap{{Repo: "app", Subject: "examples", Reason: "this change edits examples/one.yaml, which no owner reads. " +
		`The folder is skipped: a folder named "examples" is assumed not to be deployed`}}
	if !slices.Equal(got.Coverage.Gaps, wantGaps) {
		t.Errorf("the gaps are %v", got.Coverage.Gaps)
	}
}

func TestAnExcludedDeployerMayBeAnotherEntryPoint(t *testing.T) {
	set := func(name, directories string) string {
		generator := "git: {" + ownRepo + ", directories: [" + directories + "]}"
		return strings.Replace(argoSetPerFolder(generator), "name: 'set'", "name: "+name, 1)
	}
	twins := files{
		".dibs.yaml": prod, "east-db/cm.yaml": configMap("db"),
		"west-a/cm.yaml": configMap("web"), "west-b/cm.yaml": configMap("web"),
	}
	east := twins.with(files{
		"sets/east/set.yaml": set("east", "{path: '*-*'}, {path: 'sets/*'}, {path: 'west-*', exclude: true}, "+
			"{path: 'sets/*', exclude: true}"),
	})
	ignoringWest := custom("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", "east",
		"url: 'https://github.com/acme/app', ref: {branch: main}, ignore: /flux/west/")
	layouts{
		"a second set": {scenario{main: east.with(files{"sets/west/set.yaml": set("west", "path: 'west-*'")})}, []string{webClash}},
		"two sets that exclude each other": {scenario{main: east.with(files{
			"sets/west/set.yaml": set("west", "{path: 'west-*'}, {path: sets/east}, {path: sets/east, exclude: true}"),
		})}, []string{webClash}},
		"a set that cannot be expanded": {scenario{main: east.with(files{
			"sets/west/set.yaml": argoSetPerCluster("set", "gone"),
		})}, []string{setBlind}},
		"a Flux Kustomization that another's source ignores": {scenario{main: files{
			"boot/all.yaml": manifests(fluxBuild("east", "east", "flux", ""), ignoringWest),
			"flux/cm.yaml":  configMap("flux"), "base/a.yaml": configMap("web"), "base/b.yaml": configMap("web"),
			"flux/west/all.yaml": manifests(fluxRepository("west", "app"), fluxBuild("west", "west", "base", "")),
		}}, []string{webClash}},
		"an Application that is switched off with its folder": {scenario{main: east.with(files{
			"sets/old/app.yaml": argoApp("old", "sets/old/files", "in-cluster"), "sets/old/files/cm.yaml": configMap("db"),
		})}, nil},
		"an Application that was replaced": {scenario{main: east.with(files{
			"sets/old/app.yaml": argoApp("east-db", "west-a", "in-cluster"),
		})}, nil},
	}.check(t)
}
