package check_test

import (
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/check"
)

// An Application takes the render of its folder's guessed owner where that gives the same. The option "version" changes
// nothing in a render but rules the shortcut out, so it shows what the Application's own render gives.
func TestAnApplicationSharesItsFoldersRender(t *testing.T) {
	const listsOwn = "resources: [cm.yaml]"
	const served = `{{ if .Capabilities.APIVersions.Has "apps/v1/Deployment" }}web{{ else }}other{{ end }}`
	chart := func(name string) files {
		return files{
			"web/kustomization.yaml":      "helmCharts: [{name: chart, releaseName: a}]",
			"web/charts/chart/Chart.yaml": plainChart, "web/charts/chart/templates/cm.yaml": configMap(name),
		}
	}
	for name, test := range map[string]struct {
		web    files
		source string
		saved  int64
	}{
		"a plain kustomization": {saved: 1},
		"a broken one":          {web: files{"web/kustomization.yaml": "resources: [cm.yaml, gone.yaml]"}, saved: 1},
		"a remote base":         {web: files{"web/kustomization.yaml": "resources: [cm.yaml, 'https://example.com/a/b?ref=v1']"}, saved: 1},
		"a variable in a name":  {web: files{"web/cm.yaml": configMap("web", "a-${STAGE}")}},
		"overrides":             {web: files{"web/.argocd-source.yaml": "kustomize: {namePrefix: a-}"}},
		"its own overrides":     {web: files{"web/.argocd-source-a.yaml": "kustomize: {namePrefix: a-}"}},
		"another branch":        {source: ", targetRevision: production"},

		"a chart": {web: chart("web"), saved: 1},
		"a chart that asks what the cluster serves": {web: chart(served)},
		"a chart that hashes all it is given":       {web: chart("a{{ toJson . | adler32sum }}")},
		"a chart whose question has one answer":     {web: chart(strings.Replace(served, "apps/v1", "example.com/v1", 1)), saved: 1},
		"a chart that fails on a cluster":           {web: chart(strings.Replace(served, "web", `{{ fail "no" }}`, 1))},
		"a chart with a random name":                {web: chart("a{{ randNumeric 3 }}"), saved: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := func(options string) (report string, renders int64) {
				source := "path: web" + test.source + options
				applications := manifests(applicationIn("argocd", "a", source), applicationIn("argocd", "b", "path: rival"))
				renderer, count := countingRenderer(t, t.TempDir())
				s := scenario{renderer: renderer, main: files{
					"argocd/all.yaml": applications, "rival/cm.yaml": configMap("web"),
					"web/kustomization.yaml": listsOwn, "web/cm.yaml": configMap("web"),
				}.with(test.web)}
				return asJSON(must(check.Run(t.Context(), s.options(t))).Report(check.Reader{})), count.Load()
			}
			got, renders := run("")
			want, inFull := run(", kustomize: {version: v5}")
			if got != want {
				t.Errorf("the report is\n%s\nbut the Application's own render gives\n%s", got, want)
			}
			if saved := inFull - renders; saved != test.saved {
				t.Errorf("%d renders were saved, want %d", saved, test.saved)
			}
		})
	}
}

func TestOverridesThatAChangeAddsEndTheSharing(t *testing.T) {
	main := files{
		"argocd/all.yaml": manifests(applicationIn("argocd", "a", "path: web"), applicationIn("argocd", "b", "path: rival")),
		"rival/cm.yaml":   configMap("web"), "web/kustomization.yaml": "resources: [cm.yaml]", "web/cm.yaml": configMap("eb"),
	}
	want(t, scenario{main: main, pr: files{"web/.argocd-source.yaml": "kustomize: {namePrefix: w}"}}.report(t), webClash)
	want(t, scenario{main: main, pr: files{"web/cm.yaml": configMap("web")}}.report(t), webClash)
}

func TestAnEmptyCommonAnnotationIsStillAnOption(t *testing.T) {
	reportWith := func(options string) string {
		source := "path: web, kustomize: {commonAnnotations: {argocd.argoproj.io/hook: ''}" + options + "}"
		return asJSON(scenario{main: files{
			"argocd/all.yaml": manifests(applicationIn("argocd", "a", source), applicationIn("argocd", "b", "path: rival")),
			"rival/cm.yaml":   configMap("web"), "web/kustomization.yaml": "resources: [cm.yaml]", "web/cm.yaml": configMap("web"),
		}}.report(t))
	}
	if got, want := reportWith(""), reportWith(", version: v5"); got != want {
		t.Errorf("the report is\n%s\nbut the Application's own render gives\n%s", got, want)
	}
}

func TestAChartThatRunsAwayOnlyOnAClusterIsSoundWithoutADeployer(t *testing.T) {
	const runaway = `{{ if .Capabilities.APIVersions.Has "apps/v1/Deployment" }}{{ range until 2000000000 }}x{{ end }}{{ end }}`
	want(t, scenario{main: files{
		"web/kustomization.yaml":      "helmCharts: [{name: chart, releaseName: a}]",
		"web/charts/chart/Chart.yaml": plainChart, "web/charts/chart/templates/cm.yaml": configMap("web" + runaway),
	}}.report(t))
}
