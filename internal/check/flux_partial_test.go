package check_test

import (
	"strings"
	"testing"
)

// rivalOfA has a sound Kustomization a in one file with some other objects. The folders b and chart have what a has.
func rivalOfA(others ...string) files {
	return namedByValue().with(files{
		"live/all.yaml": manifests(append(others, fluxRepository("own", "app"), fluxBuild("a", "own", "a", ""))...),
		"a/cm.yaml":     configMap("web"), "b/cm.yaml": configMap("web"),
	})
}

func TestThisRepositoryStandsInForASourceThatIsNamedAfterIt(t *testing.T) {
	from := func(kind, name, spec, path string) files {
		build := strings.Replace(fluxBuild("b", name, path, ""), "GitRepository", kind, 1)
		if spec == "" {
			return rivalOfA(build)
		}
		return rivalOfA(build, custom("source.toolkit.fluxcd.io/v1", kind, "flux-system", name, spec))
	}
	const pushed = "url: 'oci://registry.invalid/acme/app/deploy'"
	clashLayouts{
		"not in Git":             {from("GitRepository", "app", "", "b"), clashOfAB},
		"an artifact":            {from("OCIRepository", "x", pushed, "b"), clashOfAB},
		"a bucket":               {from("Bucket", "x", "bucketName: app", "b"), clashOfAB},
		"a variable in its URL":  {from("GitRepository", "x", "url: 'https://${HOST}/acme/app.git'", "b"), clashOfAB},
		"a variable for its ref": {from("GitRepository", "x", "url: 'https://github.com/acme/app', ref: {branch: '${B}'}", "b"), clashOfAB},
		"another name":           {from("GitRepository", "x", "", "b"), ""},
		"another artifact":       {from("OCIRepository", "x", "url: 'oci://registry.invalid/app/other'", "b"), ""},
		"another's namesake":     {from("GitRepository", "app", "url: 'https://git.invalid/other/app'", "b"), ""},
		"the root":               {from("OCIRepository", "x", pushed, "./"), ""},
		"a folder that it lacks": {from("OCIRepository", "x", pushed, "gone"), ""},
		"a folder that fails": {
			from("OCIRepository", "x", pushed, "b").with(files{"b/kustomization.yaml": "resources: [cm.yaml, built.yaml]"}), clashOfAB,
		},
	}.check(t)
	got := scenario{main: from("OCIRepository", "x", pushed, "b")}.report(t)
	wantText(t, asJSON(got.Findings), "assumes that it is this repository because of its URL")
}

func TestAFluxOwnerThatLacksAValueClaimsWhatNeedsNone(t *testing.T) {
	const (
		clash  = "error ConfigMap/shop/web flux:flux-system/a helmrelease:flux-system/b"
		secret = "valuesFrom: [{kind: Secret, name: outside}]"
	)
	byRelease := files{"chart/templates/cm.yaml": configMap("{{ .Release.Name }}")}
	clashLayouts{
		"a component":             {rivalOfA(fluxBuild("b", "own", "b", "components: ['../${SIZE}']")), clashOfAB},
		"the target namespace":    {rivalOfA(fluxRelease("b", "own", "targetNamespace: '${NS}'")), clash},
		"the name of the release": {rivalOfA(fluxRelease("web", "own", "releaseName: '${NAME}'")).with(byRelease), ""},
		"values that may name it": {rivalOfA(fluxRelease("b", "own", secret)), ""},
		"values that cannot":      {rivalOfA(fluxRelease("b", "own", secret+", values: {name: web}")), clash},
		"one other value":         {rivalOfA(fluxRelease("b", "own", "valuesFrom: [{kind: Secret, name: s, targetPath: token}]")), clash},
		"the value that names it": {rivalOfA(fluxRelease("b", "own", "valuesFrom: [{kind: Secret, name: s, targetPath: name}]")), ""},
	}.check(t)
}
