package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs/dibs/checks/report"
)

func textOf(got *report.Report) string { return got.Text(report.TextOptions{}) }

// unplacedMaps returns ConfigMaps that leave their namespace to their owner.
func unplacedMaps(count int) (text string) {
	for i := range count {
		text += fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: part-%d\n", i)
	}
	return text
}

func TestACopiedFolderIsOneMistake(t *testing.T) {
	const overlay = "resources: [all.yaml]\nnamespace: mail\n"
	build := func(name string) string { return fluxBuild(name, "flux-system", name, "targetNamespace: mail") }
	original := files{".dibs.yaml": prod, "mail/kustomization.yaml": overlay, "mail/all.yaml": unplacedMaps(8)}
	copied := files{"chat/kustomization.yaml": overlay, "chat/all.yaml": unplacedMaps(8)}
	for name, test := range map[string]struct {
		scenario
		file string
	}{
		"in a change": {scenario{main: original, pr: copied}, "chat/kustomization.yaml"},
		"standing":    {scenario{main: original.with(copied)}, "chat/kustomization.yaml"},
		"with its deployer": {scenario{
			main: files{"clusters/east/mail.yaml": build("mail"), "mail/all.yaml": unplacedMaps(8), ".dibs.yaml": prod},
			pr:   files{"clusters/east/chat.yaml": build("chat"), "chat/all.yaml": unplacedMaps(8)},
		}, "clusters/east/chat.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := test.report(t)
			notes := got.Annotations()
			if len(got.Findings) != 8 || len(got.Mistakes()) != 1 || len(notes) != 1 || notes[0].Path != test.file {
				t.Fatalf("%d findings give %+v", len(got.Findings), notes)
			}
			wantText(t, got.Findings[7].Locations[0].Source, "amespace: mail")
			for _, text := range []string{textOf(got), got.Markdown(report.MarkdownOptions{}), notes[0].Message} {
				wantText(t, text, "7 more errors", "give it a namespace of its own")
				if count := strings.Count(text, "is applied by"); count != 1 {
					t.Errorf("%d paragraphs:\n%s", count, text)
				}
			}
		})
	}
}

func TestObjectsThatAChangeAddsAreEachAnnotated(t *testing.T) {
	const overlay = "resources: [all.yaml]\nnamespace: mail\n"
	got := scenario{
		main: files{
			".dibs.yaml": prod, "a/kustomization.yaml": overlay, "a/all.yaml": unplacedMaps(2),
			"b/kustomization.yaml": overlay, "b/all.yaml": object("Service", "mail", "b"),
		},
		pr: files{"b/all.yaml": unplacedMaps(2)},
	}.report(t)
	wantAnnotations(t, got, "b/all.yaml:5", "b/all.yaml:10")
	wantNoText(t, textOf(got), "a copy")
}

func TestCollisionsWithOtherClaimantsAreOtherMistakes(t *testing.T) {
	got := scenario{
		main: files{".dibs.yaml": prod, "a/all.yaml": configMap("a"), "b/all.yaml": configMap("b")},
		pr:   files{"c/all.yaml": configMap("a", "b")},
	}.report(t)
	if mistakes := got.Mistakes(); len(mistakes) != 2 {
		t.Errorf("%d mistakes:\n%s", len(mistakes), textOf(got))
	}
}

func TestTheValueInAChartOfApplicationsIsPointedAt(t *testing.T) {
	values := func(replicas int, host string) string {
		return fmt.Sprintf("replicas: %d\nsites:\n  news: news.test\n  blog: %s\n", replicas, host)
	}
	got := scenario{
		main: files{
			".dibs.yaml":      prod + "deploys: [{path: root, release: root, namespace: argocd}]\n",
			"root/Chart.yaml": "apiVersion: v2\nname: root\nversion: 1.0.0\n", "root/values.yaml": values(1, "blog.test"),
			"root/templates/all.yaml": "{{ range $name, $host := .Values.sites }}\n" + specOf("argoproj.io/v1alpha1", "Application", "name: '{{ $name }}'",
				"destination: {name: in-cluster, namespace: shop}, "+
					"source: {repoURL: 'https://github.com/acme/app', path: site, helm: {values: 'host: {{ $host }}'} } ") + "{{ end }}\n",
			"site/Chart.yaml": "apiVersion: v2\nname: site\nversion: 1.0.0\n",
			"site/templates/all.yaml": specOf("networking.k8s.io/v1", "Ingress", "name: '{{ .Release.Name }}'",
				"rules: [{host: '{{ .Values.host }}', http: {paths: [{path: /}]}}]"),
		},
		pr: files{"root/values.yaml": values(2, "news.test")},
	}.report(t)
	want(t, got, "new warning duplicate-route route:news.test/")
	wantAnnotations(t, got, "root/values.yaml:4")
	wantText(t, textOf(got), "blog: news.test")
}

func TestGapsStayShort(t *testing.T) {
	remote := func(i int) string { return fmt.Sprintf("resources: ['https://git.invalid/acme/bases//%d']\n", i) }
	main := files{".dibs.yaml": prod}
	for i := range 10 {
		main[fmt.Sprintf("app-%d/kustomization.yaml", i)] = remote(i)
	}

	standing := textOf(scenario{main: main}.report(t))
	wantText(t, standing, "kustomize:app-0", "and 7 more with this cause")
	if count := strings.Count(standing, "fix:"); count != 1 {
		t.Errorf("%d remedies:\n%s", count, standing)
	}

	got := scenario{main: main, pr: files{"app-7/kustomization.yaml": remote(70)}}.report(t)
	for _, text := range []string{textOf(got), got.Markdown(report.MarkdownOptions{})} {
		wantText(t, text, "kustomize:app-7", "here and on the target: 9 gaps")
		wantNoText(t, text, "app-0")
	}
	if len(got.Coverage.Gaps) != 10 {
		t.Errorf("JSON has %d gaps", len(got.Coverage.Gaps))
	}
}

func TestARepositoryThatAnotherDeploysWasLookedAt(t *testing.T) {
	application := func(name, revision string) string {
		return specOf("argoproj.io/v1alpha1", "Application", "name: "+name, "destination: {name: in-cluster}, "+
			"source: {repoURL: 'https://github.com/acme/app', path: deploy, targetRevision: "+revision+"}")
	}
	got := scenario{
		main:  files{"deploy/all.yaml": configMap("a")},
		peers: map[string]files{"fleet": {"all.yaml": application("web", "HEAD")}},
	}.report(t)
	wantText(t, textOf(got), "Checked what is deployed from here by 1 other repository")
	wantNoText(t, textOf(got), "0 objects", "Found no manifest")

	got = scenario{
		main:  files{"all.yaml": strings.Replace(application("web", "v1.2.3"), "acme/app", "acme/web", 1)},
		peers: map[string]files{"web": {"deploy/all.yaml": configMap("a")}},
	}.report(t)
	wantText(t, textOf(got), "fetch it into the clone")
	wantNoText(t, textOf(got), "--with")
}

func TestNamesakesAreNotNumberedForPeople(t *testing.T) {
	broken := fluxBuild("web", "flux-system", "absent", "")
	got := scenario{main: files{".dibs.yaml": prod}, pr: files{"clusters/east/all.yaml": manifests(broken, broken)}}.report(t)
	wantText(t, asJSON(got), "#2")
	wantNoText(t, textOf(got)+got.Markdown(report.MarkdownOptions{})+asJSON(got.Annotations()), "#2")
}

func TestACopyWhoseObjectsNameTheirNamespaceHidesNoOtherMistake(t *testing.T) {
	got := scenario{
		main: files{".dibs.yaml": prod, "a/all.yaml": configMap("a", "b", "c"), "x/all.yaml": configMap("x")},
		pr:   files{"b/all.yaml": configMap("a", "b", "c"), "y/all.yaml": configMap("x")},
	}.report(t)
	wantText(t, got.Findings[0].Help, "If this is a copy, give each of its objects another namespace.")
	wantNoText(t, got.Findings[3].Help, "copy")
	// GitHub shows only the first few annotations.
	wantText(t, strings.Split(got.GitHub(), "\n")[1], "file=y/all.yaml")
}

func TestACopiedReleaseGetsOneAnnotation(t *testing.T) {
	release := func(name string) string {
		return "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata:\n  name: " + name + "\n  namespace: shop\n" +
			"spec: {chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}}\n"
	}
	got := scenario{
		main: fluxBootstrap("clusters/prod").with(files{
			"clusters/prod/web.yaml": release("web"), "chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
			"chart/templates/all.yaml": unplacedMaps(3),
		}),
		pr: files{"clusters/prod/blog.yaml": release("blog")},
	}.report(t)
	wantAnnotations(t, got, "clusters/prod/blog.yaml:5")
}
