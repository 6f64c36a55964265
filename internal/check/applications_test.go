package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/check"
)

const plainChart = "{apiVersion: v2, name: chart, version: 1.0.0}"

// applicationIn returns an Application that deploys some fields of a source to the namespace shop, where Argo CD runs.
func applicationIn(namespace, name, source string) string {
	return custom("argoproj.io/v1alpha1", "Application", namespace, name,
		fmt.Sprintf("source: {%s, %s}, destination: {name: in-cluster, namespace: shop}", ownRepo, source))
}

func TestClustersShareRenders(t *testing.T) {
	renders := func(clusters int) int64 {
		var elements []string
		for i := range clusters {
			elements = append(elements, fmt.Sprintf("{cluster: c%d}", i))
		}
		generator := "matrix: {generators: [{list: {elements: [" + strings.Join(elements, ", ") + "]}}, " +
			"{list: {elements: [{app: web}, {app: chart}]}}]}"
		s := scenario{main: files{
			"set.yaml":    argoSet(generator, "{{cluster}}-{{app}}", "path: '{{app}}'", "name: '{{cluster}}'", ""),
			"web/cm.yaml": configMap("web"), "chart/Chart.yaml": plainChart, "chart/templates/cm.yaml": configMap("{{ .Release.Name }}"),
		}}
		renderer, count := countingRenderer(t, t.TempDir())
		options := s.options(t)
		options.Renderer = renderer
		must(check.Run(t.Context(), options))
		return count.Load()
	}
	if more := renders(6) - renders(2); more != 4 {
		t.Errorf("four more clusters cost %d more renders, want one each for the chart that is named after its Application", more)
	}
}

func TestNamesFromDefaultsThatOtherValuesMayReplace(t *testing.T) {
	const source = "path: chart, helm: {valueFiles: ['s3://values/shop.yaml']}"
	s := scenario{main: files{
		"argocd/all.yaml":  manifests(applicationIn("argocd", "a", source), applicationIn("argocd", "b", source)),
		"chart/Chart.yaml": plainChart, "chart/values.yaml": "name: default",
		"chart/templates/cm.yaml": configMap("web", "{{ .Values.name }}"),
	}}
	want(t, s.report(t), webClash, "new notice unrendered argocd:a", "new notice unrendered argocd:b")
}

func TestAChartOfApplicationsForEachCluster(t *testing.T) {
	template := "{{- range .Values.apps }}\n---\n" + applicationIn("argocd", "{{ . }}", "path: 'apps/{{ . }}'") + "\n{{- end }}\n"
	chart := files{
		"fleet/Chart.yaml": plainChart, "fleet/values.yaml": "apps: []", "fleet/templates/apps.yaml": template,
		"apps/mail/cm.yaml": configMap("web", "apart"), "apps/wiki/cm.yaml": configMap("web"), "apps/shop/cm.yaml": configMap("apart"),
	}
	const oak, elm = "apps: [mail, wiki]", "apps: [wiki, shop]"
	both := chart.with(files{"fleet/values-oak.yaml": oak, "fleet/values-elm.yaml": elm})
	all := layouts{
		"files that only add to those": {scenario{main: both.with(files{
			"fleet/values.yaml": "apps: [gone]", "fleet/values-secrets.yaml": "\x00encrypted", "fleet/values-images.yaml": "tag: v2",
		})}, []string{webClash}},
		"the configuration names one of them": {scenario{main: both.with(files{".dibs.yaml": "cluster: oak"})}, []string{
			"new error duplicate-object ConfigMap/shop/apart", webClash, // "cluster:" holds for the folder that oak lacks, too
		}},
		"each cluster applies the chart again": {scenario{main: both.with(files{
			"fleet/values-oak.yaml": oak + "\nname: oak", "fleet/values-elm.yaml": elm + "\nname: elm",
			"fleet/templates/root.yaml": applicationIn("argocd", "root", "path: fleet, helm: {valueFiles: ['values-{{ .Values.name }}.yaml']}"),
		})}, []string{webClash}},
		"a deployer says which file counts": {scenario{main: both.with(files{
			"root.yaml":         applicationIn("argocd", "root", "path: fleet, helm: {valueFiles: [values-elm.yaml]}"),
			"apps/mail/cm.yaml": deleted,
		})}, nil},
	}
	for _, spelling := range []string{
		"values-%s.yaml", "values.%s.yml", "%s-values.yaml", "values/%s.yaml", "clusters/%s/values.yaml", "values-%s.YAML", "values/%s.YML",
	} {
		layout := all["files that only add to those"]
		layout.main = chart.with(files{"fleet/" + fmt.Sprintf(spelling, "oak"): oak, "fleet/" + fmt.Sprintf(spelling, "elm"): elm})
		all[spelling] = layout
	}
	all.check(t)
}
