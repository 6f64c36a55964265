package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/dibs/dibs/app/internal/dashboard/catalog"
	"github.com/dibs/dibs/app/internal/dashboard/catalog/view"
	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server/servertest"
	"github.com/dibs/dibs/internal/seq"
)

// tankaOn is an environment with one object, on an API server.
func tankaOn(name, server string) fakegithub.Files {
	files, spec := tankaEnvironment("environments/"+name, name), "environments/"+name+"/spec.json"
	files[spec] = strings.Replace(files[spec], `"namespace"`, fmt.Sprintf(`"apiServer": %q, "namespace"`, server), 1)
	return files
}

// application sends a folder of acme/fleet to a destination.
func application(s *site, name, path, destination string) string {
	return fmt.Sprintf("---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: %s, namespace: argocd}\nspec:\n"+
		"  source: {repoURL: '%s/acme/fleet', path: %s}\n  destination: {name: %q, namespace: shop}\n", name, s.GitHub.URL, path, destination)
}

func labels(list view.ClusterList) []string {
	return seq.Map(list.Clusters, func(c view.Cluster) string { return c.Label })
}

func TestClustersHaveTheirEvidence(t *testing.T) {
	t.Parallel()
	s := newSite(t, servertest.New(t))
	s.Public("shop", join(tankaOn("web", "https://prod.example.com"), tankaOn("edge", "https://edge.example.com"),
		servertest.Claims("loose"), fakegithub.Files{".dibs.yaml": "# Nothing yet.\n"}))
	s.Public("till", join(servertest.Claims("a", "b", "c", "d"), fakegithub.Files{
		".dibs.yaml": "# The till.\nclusters: {prod: {paths: [deploy], aliases: ['https://prod.example.com']}}\n",
	}))
	s.Public("fleet", fakegithub.Files{
		".dibs.yaml": "# Nothing yet.\n", "argo/apps.yaml": application(s, "one", "one", "lab") + application(s, "two", "two", "lab"),
		"one/a.yaml": servertest.ConfigMap("one"), "two/a.yaml": servertest.ConfigMap("two"),
	})
	s.Start()
	v := s.anyone()
	list := ask[view.ClusterList](t, v, "/clusters")
	same(t, "the list", []any{labels(list), list.Named, list.Unnamed, list.UnknownCluster}, "[[prod lab https://edge.example.com] 1 2 1]")
	evidence := func(c view.Cluster) (all []string) {
		for _, way := range ask[view.ClusterDetail](t, v, "/clusters/"+c.ID).Cluster.Ways {
			for _, e := range way.Evidence {
				all = append(all, fmt.Sprintf("%s at %s %s:%d;", e.Says, e.At.Repo, e.At.Path, e.At.Line))
			}
		}
		return all
	}
	prod, lab, edge := list.Clusters[0], list.Clusters[1], list.Clusters[2]
	same(t, "prod", []any{prod.Load, prod.Repos, prod.Lines}, "[{2 5 5} 2 ]")
	same(t, "prod", evidence(prod), "[Named `prod` at acme/till .dibs.yaml:2; "+
		"Applied to the API server `https://prod.example.com` at acme/shop environments/web/spec.json:2;]")
	same(t, "lab", evidence(lab), "[Sent to the destination `lab` at acme/fleet argo/apps.yaml:4; "+
		"Sent to the destination `lab` at acme/fleet argo/apps.yaml:11; "+
		"Descends from manifests applied by hand at acme/fleet argo/apps.yaml:4;]")
	same(t, "edge", edge.Lines, "clusters:\n  NAME: {aliases: [\"https://edge.example.com\"]}\n")

	for query, want := range map[string]string{"name=PROD.example": "[prod]", "name=shop&named=false": "[https://edge.example.com]", "limit=1&page=2": "[lab]"} {
		same(t, query, labels(ask[view.ClusterList](t, v, "/clusters?"+query)), want)
	}
	v.want(t, "/api/v1/clusters?named=maybe", http.StatusBadRequest, "named must be")
	v.want(t, "/clusters/absent", http.StatusNotFound)

	// An older program wrote no layout. The pages say so, and the next refresh writes it.
	db, _ := s.Server.Store.Pools()
	old := catalog.Encode(catalog.Summary{Read: true, Counts: catalog.Counts{Owners: 1, Objects: 1}})
	must(db.Exec(`UPDATE catalog_repos SET digest = 'old', content = $1`, old))
	for _, path := range []string{"/clusters", "/coverage"} {
		v.want(t, path, http.StatusOK, "recounting 3 repositories again")
	}
	s.Reconcile()
	same(t, "after the refresh", ask[view.ClusterList](t, v, "/clusters").Clusters, fmt.Sprint(list.Clusters))

	s.Acme.AddRepo(".github", fakegithub.RepoOptions{Files: fakegithub.Files{"dibs.yaml": "clusters:\n  prod: {}\n  test: {aliases: [lab]}\n"}})
	s.Reconcile()
	v = s.anyone()
	named := ask[view.ClusterList](t, v, "/clusters?name=test").Clusters[0]
	same(t, "a name from the organisation", evidence(named)[0], "Named `test` by the organisation at acme/.github dibs.yaml:3;")
}

func TestARepositoryCountsTheClustersThatItLinksTo(t *testing.T) {
	t.Parallel()
	s := newSite(t, servertest.New(t))
	s.Public("fleet", fakegithub.Files{
		".dibs.yaml": "# Nothing yet.\n", "one/a.yaml": servertest.ConfigMap("one"), "two/a.yaml": servertest.ConfigMap("two"),
		"argo/apps.yaml": application(s, "one", "one", "lab") + application(s, "two", "two", "in-cluster"),
	})
	s.Public("fleet-edge", join(tankaOn("edge", "https://edge.example.com"), fakegithub.Files{".dibs.yaml": "# Nothing yet.\n"}))
	s.Start()
	v := s.anyone()
	same(t, "all clusters", len(ask[view.ClusterList](t, v, "/clusters?name=fleet").Clusters), "3")
	same(t, "its clusters", len(ask[view.ClusterList](t, v, "/clusters?name=acme/fleet").Clusters), "2")
	v.want(t, "/repos/acme/fleet", http.StatusOK, `<a href="/clusters?name=acme%2Ffleet">2</a>`)
}

func TestClustersAndCoverageInChromium(t *testing.T) {
	t.Parallel()
	const markup, clusters = `</svg><img src=x>`, 300
	b, s := openBrowser(t), newSite(t, servertest.New(t))
	apps := application(s, "marked", "big", markup)
	for i := range clusters - 1 {
		apps += application(s, fmt.Sprint("store-", i), "small", fmt.Sprint("store-", i))
	}
	s.Public("fleet", fakegithub.Files{
		".dibs.yaml": "# Nothing yet.\n", "argo/apps.yaml": apps, "small/a.yaml": servertest.ConfigMap("a"),
		"big/a.yaml": servertest.ConfigMap("a") + "---\n" + servertest.ConfigMap("b"), "left/" + strings.Repeat("over-", 24) + "/a.yaml": servertest.ConfigMap("c"),
	})
	s.Public(".github", nil)
	s.Start()
	b.scripts(false)
	s.people.seat(s.people.add("alice"))
	b.do(chromedp.EmulateViewport(360, 700))
	b.follow(http.StatusUnauthorized, chromedp.Navigate(s.front.URL))
	b.follow(http.StatusOK, click("main .button"))

	b.follow(http.StatusOK, click(`nav [href="/clusters"]`))
	b.shows("300 without a name", markup, "argo/apps.yaml:")
	b.fits()
	same(t, "pictures", b.value(`document.querySelectorAll("svg[role=img][aria-label*='is reached from acme/fleet']").length`), "15")
	same(t, "elements from a repository", b.value(`document.querySelectorAll("main img").length`), "0")
	same(t, "a line is drawn", b.value(`getComputedStyle(document.querySelector(".edge")).stroke != "none"`), "true")
	same(t, "texts that overlap", b.value(`[...document.querySelectorAll(".amount")].filter(amount =>
		amount.previousElementSibling.getBoundingClientRect().right > amount.getBoundingClientRect().left).length`), "0")
	b.follow(http.StatusOK, chromedp.SendKeys(chromedp.CSS("[name=name]"), "store-217\r"))
	b.follow(http.StatusOK, click(".cluster h2 a"))
	b.shows("What reaches it", `NAME: {aliases: ["store-217"]}`)
	b.fits()

	b.follow(http.StatusOK, click(`nav [href="/coverage"]`))
	b.shows("Objects guarded", "Unreached: left", "A dibs.yaml for acme")
	b.fits()
	same(t, "elements from a repository", b.value(`document.querySelectorAll("main img").length`), "0")
	same(t, "the link", b.value(`document.querySelector(".proposal .button").pathname`), "/acme/.github/new/main")
	b.follow(http.StatusOK, click(`[href$="cause=unreached"]`))
	b.do(click(".settle .copy"))
	same(t, "what a click selects", strings.TrimSpace(b.value("getSelection()")),
		"clusters:\n  NAME:\n    paths:\n      - \"left/"+strings.Repeat("over-", 24)+`"`)
}
