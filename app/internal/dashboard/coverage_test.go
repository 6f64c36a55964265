package dashboard_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/dibs/dibs/app/internal/dashboard/catalog/view"
	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server/servertest"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/render/config"
)

func configMaps(names ...string) string {
	return strings.Join(seq.Map(names, servertest.ConfigMap), "---\n")
}

func TestTheLinesOnCoverageSettleWhatTheyCost(t *testing.T) {
	t.Parallel()
	s := newSite(t, servertest.New(t))
	repos := map[string]*fakegithub.Repo{
		"acme/shop": s.Public("shop", fakegithub.Files{
			".dibs.yaml": "# Nothing yet.\n", "web/prod/a.yaml": configMaps("a", "b"), "db [1]/prod/a.yaml": configMaps("c", "d"),
			"web/prod/ns.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n",
		}),
		"acme/fleet": s.Public("fleet", fakegithub.Files{
			".dibs.yaml": "# Nothing yet.\n", "argo/app.yaml": application(s, "one", "one", "lab"), "one/a.yaml": configMaps("one"), "old/a.yaml": configMaps("e", "f", "g"),
		}),
		"acme/till": s.Public("till", fakegithub.Files{
			".dibs.yaml": "cluster: edge\n", "k8s/a.yaml": strings.ReplaceAll(configMaps("h", "i"), "  namespace: shop\n", ""),
		}),
		"acme/draft": s.Public("draft", join(unrenderable("draft"), fakegithub.Files{".dibs.yaml": "# Nothing yet.\n", "charts/draft/live.yaml": "name: draft\n"})),
	}
	s.Start()
	v := s.anyone()
	ranked := func(d view.CoverageDetail) []string {
		return seq.Map(d.Unguarded, func(u view.Unguarded) string { return fmt.Sprint(u.Objects, " ", u.Cause, " ", u.Subject, ";") })
	}
	before := ask[view.CoverageDetail](t, v, "/coverage")
	same(t, "the ranking", ranked(before),
		"[4 unknown-cluster prod; 3 unreached old; 2 unknown-namespace k8s; 1 unknown-cluster argo; 0 unrendered helm:charts/draft;]")
	lost := 0
	for _, total := range before.Causes {
		lost += total.Objects
	}
	same(t, "guarded and lost", before.Coverage.Guarded+lost, fmt.Sprint(before.Coverage.Objects))
	same(t, "the counts", before.Coverage, fmt.Sprint(ask[view.Overview](t, v, "/overview").Coverage))
	same(t, "one cause", ranked(ask[view.CoverageDetail](t, v, "/coverage?cause=shared")), "[1 shared ;]")
	v.want(t, "/api/v1/coverage?cause=other", http.StatusBadRequest, "unknown-cluster")

	filled := strings.NewReplacer("NAMESPACE", "shop", "NAME", "main", "RELEASE", "draft", "FILE", "charts/draft/live.yaml")
	for _, u := range slices.Backward(before.Unguarded) { // The fleet is left with the lines for its greater loss.
		repos[u.Repo].Push("main", fakegithub.Files{".dibs.yaml": filled.Replace(u.Lines)})
	}
	s.Settle()
	after := ask[view.CoverageDetail](t, v, "/coverage")
	same(t, "what is left", ranked(after), "[1 unknown-cluster argo;]")
	same(t, "guarded", after.Coverage.Guarded, fmt.Sprint(before.Coverage.Guarded+4+3+2+1))
}

func TestTheProposalLeadsToGitHub(t *testing.T) {
	t.Parallel()
	s := newSite(t, servertest.New(t))
	fleet := s.Private("fleet", fakegithub.Files{
		".dibs.yaml": "# Nothing yet.\n", "argo/app.yaml": application(s, "one", "one", "lab&more"), "one/a.yaml": configMaps("one"),
	})
	s.Start()
	v := s.bearer(s.people.add("alice", fleet).Token())
	offered := func(action, path, words string) view.Proposal {
		t.Helper()
		s.Reconcile()
		v.want(t, "/coverage", http.StatusOK, words)
		p := ask[view.CoverageDetail](t, v, "/coverage").Proposals[0]
		link, _, _ := strings.Cut(p.URL, "&value=")
		same(t, "the offer", p.Action+" "+link, action+" "+s.GitHub.URL+path)
		must(config.ParseOrg("dibs.yaml", []byte(p.File)))
		return p
	}
	offered("createRepo", "/new?name=.github&owner=acme", "Create the repository")

	home := s.Public(".github", nil)
	p := offered("create", "/acme/.github/new/main?filename=dibs.yaml", "may reveal details of private repositories")
	same(t, "the file in the link", must(url.Parse(p.URL)).Query().Get("value"), p.File)

	var apps string
	for i := range 100 {
		apps += application(s, fmt.Sprint("app-", i), "one", fmt.Sprint("a-store-with-a-long-name-", i))
	}
	fleet.Push("main", fakegithub.Files{"argo/app.yaml": apps})
	p = offered("paste", "/acme/.github/new/main?filename=dibs.yaml", "too long for a link")
	same(t, "a file in the link", strings.Contains(p.URL, "value="), "false")

	home.Push("main", fakegithub.Files{"dibs.yaml": "mode: observe\n"})
	offered("merge", "/acme/.github/edit/main/dibs.yaml", "has this file already")
}

func TestTheProposalFollowsADeployerIntoAnotherRepository(t *testing.T) {
	t.Parallel()
	s := newSite(t, servertest.New(t))
	s.Public("shop", fakegithub.Files{".dibs.yaml": "cluster: live\n", "web/a.yaml": configMaps("a")})
	s.Public("fleet", fakegithub.Files{
		".dibs.yaml": "# Nothing yet.\n", "argo/app.yaml": strings.Replace(application(s, "web", "web", "lab"), "acme/fleet", "acme/shop", 1),
	})
	s.Start()
	file := ask[view.CoverageDetail](t, s.anyone(), "/coverage").Proposals[0].File
	settings := must(config.ParseOrg("dibs.yaml", []byte(file))).For("shop", nil)
	if len(settings.Clusters) != 1 || settings.ListedName("live") == "" || settings.ListedName("live") != settings.ListedName("lab") {
		t.Errorf("the two names are not made one:\n%s", file)
	}
}
