package check_test

import (
	"strings"
	"testing"
)

const (
	siteRelease = "- {name: site, namespace: shop, chart: ./charts/site}\n"
	twoStages   = "environments:\n  staging: {values: [{word: a}]}\n  production: {values: [{word: b}]}\n---\n"
)

func siteChart() files { return chart("charts/site", configMap(`"{{ .Release.Name }}"`)) }

func TestReleasesOfAHelmfile(t *testing.T) {
	twice := []string{"new error duplicate-owner helm:shop/site", "new notice duplicate-object ConfigMap/shop/site"}
	with := func(more files) scenario { return scenario{main: siteChart().with(more)} }
	oneContext := twoStages + "helmDefaults: {kubeContext: shared}\nreleases:\n"
	layouts{
		"two environments are apart": {with(files{"helmfile.yaml": twoStages + "releases:\n" + siteRelease}), nil},
		"the repository's cluster names neither": {
			with(files{"helmfile.yaml": twoStages + "releases:\n" + siteRelease, ".dibs.yaml": prod}), nil,
		},
		"one name twice": {with(files{"helmfile.yaml": "releases:\n" + siteRelease + siteRelease}), twice},
		"under any name": {with(files{"east.yml": "releases:\n" + siteRelease + siteRelease}), twice},
		"in a nested file": {with(files{
			"helmfile.yaml": "helmfiles: [b.yaml]\nreleases:\n" + siteRelease, "b.yaml": "releases:\n" + siteRelease,
		}), twice},
		"the same in one context": {with(files{"helmfile.yaml": oneContext + siteRelease}), nil},
		"other values in one context": {with(files{
			"helmfile.yaml": oneContext + "- {name: site, namespace: shop, chart: ./charts/site, values: [v.gotmpl]}",
			"v.gotmpl":      "a: {{ .Values.word }}",
		}), twice},
		"two files of a folder": {with(files{
			"helmfile.d/a.yaml": "releases:\n" + strings.ReplaceAll(siteRelease, "./", "../"),
			"helmfile.d/b.yaml": "releases:\n" + strings.ReplaceAll(siteRelease, "./", "../"),
		}), twice},
		"one object in two releases": {scenario{main: chart("charts/site", configMap("fixed")).with(files{
			"helmfile.yaml": "releases:\n" + siteRelease + "- {name: copy, namespace: shop, chart: ./charts/site}",
		})}, []string{"new error duplicate-object ConfigMap/shop/fixed"}},
		"a variable from the configuration": {with(files{
			"helmfile.yaml.gotmpl": twoStages + "releases:\n" + siteRelease +
				`- {name: {{ requiredEnv "NAME" }}, namespace: shop, chart: ./charts/site}`,
			".dibs.yaml": "clusters:\n  prod: {aliases: [production], vars: {NAME: site}}\n  staging: {vars: {NAME: other}}",
		}), twice},
	}.check(t)
}

func TestAChangeToAHelmfile(t *testing.T) {
	main := siteChart().with(files{"helmfile.yaml": "releases:\n" + siteRelease})
	got := scenario{main: main, pr: files{"helmfile.yaml": "releases:\n" + siteRelease + siteRelease + "- name: [broken\n"}}.report(t)
	want(t, got, "new error duplicate-owner helm:shop/site", "new error render-error helmfile:helmfile.yaml",
		"new notice duplicate-object ConfigMap/shop/site")
}

func TestAHelmfileThatStartsACluster(t *testing.T) {
	cluster := siteChart().with(files{
		"clusters/prod/sync.yaml": gitRepository("flux-system", "app") + fluxKustomization("apps", "./apps", "flux-system", ""),
		"apps/kustomization.yaml": "resources: [site.yaml]",
		"apps/site.yaml":          helmRelease(""),
		"apps/values.yaml":        "a: b",
	})
	starting := func(more string) scenario {
		const start = "releases:\n- {name: site, namespace: shop, chart: ../charts/site"
		return scenario{main: cluster.with(files{"start/helmfile.yaml": start + more})}
	}
	layouts{
		"with its heir's values": {starting(", values: [../apps/values.yaml]}"), nil},
		"with its own": {starting("}"), []string{
			"new warning duplicate-owner helm:shop/site", "new notice duplicate-object ConfigMap/shop/site",
		}},
		"and has rotted": {
			starting(", values: [../apps/values.yaml]}\nhelmfiles: [gone.yaml]"),
			[]string{"new notice unrendered helmfile:start/helmfile.yaml"},
		},
	}.check(t)
}

func TestAHelmfileWithAnUnknownChartInstallsThatOfItsHeir(t *testing.T) {
	const unknown = `'{{ requiredEnv "CHART" }}'`
	starting := func(chart, heirsChart string) files {
		release := func(name, chart string) string {
			return custom("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", name,
				"chart: {spec: {chart: "+chart+", sourceRef: {kind: HelmRepository, name: x}}}")
		}
		return files{
			"clusters/prod/all.yaml": manifests(release("first", heirsChart), release("site", "site")),
			"start/helmfile.yaml.gotmpl": "releases:\n- {name: first, namespace: shop, chart: " + chart + "}\n" +
				"- {name: site, namespace: shop, chart: x/site}",
		}
	}
	for name, test := range map[string]struct {
		main files
		want int
	}{
		"the heir installs Flux":   {starting(unknown, "flux-operator"), 0},
		"the heir does not":        {starting(unknown, "redis"), 2},
		"its own chart is another": {starting("x/redis", "flux-operator"), 2},
	} {
		if got := clashesIn(scenario{main: test.main}.report(t)); len(got) != test.want {
			t.Errorf("%s: got %q, want %d clashes", name, got, test.want)
		}
	}
}
