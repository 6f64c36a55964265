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

func TestASubfolderStandsInForAnArtifact(t *testing.T) {
	const artifact = "url: 'oci://registry.invalid/acme/manifests/app'"
	// synced has the Kustomizations a and b in a file, and their folders below top.
	synced := func(file, top, kind, spec string) files {
		objects := manifests(fluxBuild("a", "app", "a", ""), fluxBuild("b", "app", "b", ""),
			custom("source.toolkit.fluxcd.io/v1", kind, "flux-system", "app", spec))
		return files{
			file:               strings.ReplaceAll(objects, "GitRepository", kind),
			top + "/a/cm.yaml": configMap("web"), top + "/b/cm.yaml": configMap("web"),
		}
	}
	pushes := func(paths ...string) files {
		steps := ""
		for _, path := range paths {
			steps += "    - run: |\n        flux push artifact $URL \\\n          --path=\"" + path + "\" --reproducible\n"
		}
		return files{".github/workflows/push.yaml": "on: push\njobs:\n  push:\n    runs-on: ubuntu-latest\n    steps:\n" + steps}
	}
	inside := synced("k8s/live/all.yaml", "k8s", "OCIRepository", artifact)
	outside := synced("live/all.yaml", "k8s", "OCIRepository", artifact)
	others := func(top string) files {
		return files{top + "a/x.yaml": configMap("x"), top + "b/z.yaml": configMap("z")}
	}
	generated := func(copies string) files {
		return inside.with(files{"k8s/live/all.yaml": manifests(
			strings.ReplaceAll(fluxBuild("a", "app", "a", ""), "GitRepository", "OCIRepository"),
			strings.ReplaceAll(fluxBuild("b", "b", "out", ""), "GitRepository", "ExternalArtifact"),
			custom("source.toolkit.fluxcd.io/v1", "OCIRepository", "flux-system", "app", artifact),
			custom("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "flux-system", "g",
				"sources: [{alias: r, kind: OCIRepository, name: app}], artifacts: [{name: b, copy: ["+copies+"]}]"),
		)})
	}
	const guess = "warning ConfigMap/shop/web plain:k8s/a plain:k8s/b"
	clashLayouts{
		"above the Kustomizations":    {inside, clashOfAB},
		"a bucket":                    {synced("k8s/live/all.yaml", "k8s", "Bucket", "bucketName: app"), clashOfAB},
		"not for Git":                 {synced("k8s/live/all.yaml", "k8s", "GitRepository", "url: 'https://${HOST}/acme/app'"), guess},
		"nothing points to it":        {outside, guess},
		"a workflow pushes it":        {outside.with(pushes("./k8s", "./docs")), clashOfAB},
		"and something unknown":       {outside.with(pushes("./k8s", "$DIR")), guess},
		"two pushed folders fit":      {outside.with(pushes("k8s", "old")).with(others("old/")), guess},
		"the top fits too":            {inside.with(others("")), guess},
		"and a workflow settles that": {inside.with(others("")).with(pushes("k8s")), clashOfAB},
		"an ignore file above it":     {inside.with(files{".sourceignore": "cm.yaml"}), clashOfAB},
		"ignore starts at it":         {synced("k8s/live/all.yaml", "k8s", "OCIRepository", artifact+", ignore: /b/cm.yaml"), ""},
		"a generator copies a folder": {generated("{from: '@r/b/', to: '@artifact/out/'}"), clashOfAB},
		"or its files":                {generated("{from: '@r/b/**', to: '@artifact/out/'}"), clashOfAB},
		"or one file":                 {generated("{from: '@r/b/cm.yaml', to: '@artifact/out/x.yaml'}"), clashOfAB},
		"but for one":                 {generated("{from: '@r/b/**', to: '@artifact/out/', exclude: [b/cm.yaml]}"), ""},
		"namesakes in a cluster's folder": {
			synced("k8s/clusters/prod/all.yaml", "k8s", "OCIRepository", artifact).with(others("k8s/clusters/prod/")),
			"error ConfigMap/shop/web flux:flux-system/a@k8s/clusters/prod flux:flux-system/b@k8s/clusters/prod",
		},
		"a chart and its values": {
			inside.with(files{
				"k8s/b/cm.yaml": configMap("other"), "k8s/chart/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}",
				"k8s/chart/templates/cm.yaml": configMap("{{ .Values.name }}"), "k8s/values.yaml": "name: web",
				"k8s/a/release.yaml": custom("helm.toolkit.fluxcd.io/v2", "HelmRelease", "flux-system", "c",
					"chart: {spec: {chart: chart, valuesFiles: [values.yaml], sourceRef: {kind: OCIRepository, name: app}}}"),
			}),
			"error ConfigMap/shop/web flux:flux-system/a helmrelease:flux-system/c",
		},
	}.check(t)
	wantText(t, asJSON(scenario{main: inside}.report(t).Findings), "assumes that it is the folder k8s of this repository")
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
