package dashboard_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/dibs/dibs/app/internal/dashboard/catalog/view"
	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server/servertest"
	"github.com/dibs/dibs/internal/search"
)

func searchPath(query, cluster string) string {
	return "/search?" + url.Values{"q": {query}, "cluster": {cluster}}.Encode()
}

// lookUp returns the verdict and the subjects that match.
func (v *visitor) lookUp(t *testing.T, query, cluster string) string {
	t.Helper()
	answer := ask[view.Answer](t, v, searchPath(query, cluster))
	text := string(answer.Verdict)
	for _, m := range answer.Matches {
		text += " " + m.Subject
	}
	return text
}

func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {%s}\n%s\n", apiVersion, kind, metadata, rest)
}

func ingress(name, host string) string {
	return object("networking.k8s.io/v1", "Ingress", "name: "+name+", namespace: shop",
		"spec: {rules: [{host: '"+host+"', http: {paths: [{path: /, pathType: Prefix}]}}]}")
}

// rival claims one thing of each sort, by objects whose names end in its own.
func rival(name string) fakegithub.Files {
	in := func(object string) string { return "name: " + object + ", namespace: shop" }
	return join(tankaEnvironment("environments/app", "shop"), unrenderable(name), fakegithub.Files{
		"deploy/broken.yaml": "apiVersion: v1\nkind: Service\nmetadata: [\n",
		"deploy/all.yaml": object("v1", "Service", in("redis"), "") + ingress(name, "*.example.com") +
			object("v1", "Service", in(name), "spec: {type: NodePort, ports: [{nodePort: 30080}]}") +
			object("rbac.authorization.k8s.io/v1", "ClusterRole", "name: 'system:reader'", "") +
			object("cert-manager.io/v1", "Certificate", in(name), "spec: {secretName: tls}") +
			object("autoscaling/v2", "HorizontalPodAutoscaler", in(name), "spec: {scaleTargetRef: {kind: Deployment, name: web}}"),
		"flux/apps.yaml": object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", in("apps"),
			"spec: {path: ./apps, sourceRef: {kind: OCIRepository, name: absent}}"),
	})
}

func TestNoFindingsTitleIsFree(t *testing.T) {
	t.Parallel()
	s := newSite(t, servertest.New(t))
	s.Public("one", rival("one"))
	s.Public("two", rival("two"))
	s.Start()
	v, rules := s.anyone(), map[string]bool{}
	for _, f := range ask[view.FindingList](t, v, "/findings").Findings {
		rules[f.Rule] = true
		for _, query := range []string{f.Title, f.Subject} {
			answer := ask[view.Answer](t, v, searchPath(query, f.Cluster))
			if answer.Verdict == search.Free || f.Collision && answer.Verdict != search.Taken {
				t.Errorf("%s: %q is %s", f.Rule, query, answer.Verdict)
			}
		}
	}
	for _, rule := range []string{
		"duplicate-object", "duplicate-owner", "duplicate-route", "duplicate-target", "tanka-env-hash", "render-error", "unrendered",
	} {
		if !rules[rule] {
			t.Errorf("no title of %s was tried", rule)
		}
	}
}

func TestSearchUnderstands(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		application := func(name, server string) string {
			return object("argoproj.io/v1alpha1", "Application", "name: "+name+", namespace: argocd",
				"spec: {destination: {server: '"+server+"'}, source: {repoURL: '"+s.GitHub.URL+"/acme/far', path: "+name+"}}")
		}
		s.Public("shop", fakegithub.Files{
			".dibs.yaml":               "cluster: prod\nclusters: {prod: {aliases: [live, 'https://prod.example.com']}}\n",
			"vault/kustomization.yaml": "resources: [secret.yaml]\n",
			"vault/secret.yaml":        object("v1", "Secret", "name: 'x-${PW}', namespace: shop", ""),
			"deploy/all.yaml": object("v1", "Service", "name: redis, namespace: shop", "") +
				object("v1", "Service", "name: memcached", "") + ingress("web", "shop.example.com") +
				object("zoo.example.com/v1", "Mouse", "name: jerry, namespace: shop", "") +
				object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: mice.zoo.example.com",
					"spec: {group: zoo.example.com, scope: Namespaced, names: {kind: Mouse, plural: mice}}"),
		})
		s.Public("far", fakegithub.Files{
			".dibs.yaml":      "# no cluster\n",
			"argocd/all.yaml": application("east", "https://east.example.com") + application("west", "https://west.example.com"),
			"east/map.yaml":   servertest.ConfigMap("east-map"), "west/map.yaml": servertest.ConfigMap("west-map"),
		})
		s.Start()
		v := s.anyone()
		for _, c := range [][3]string{
			{`"services/shop/redis"`, "", "taken Service/shop/redis"},
			{"svc/redis -n shop", "live", "taken Service/shop/redis"},
			{"v1/Service/shop/redis", "https://prod.example.com:443/", "taken Service/shop/redis"},
			{"mice/jerry", "", "taken Mouse.zoo.example.com/shop/jerry"},
			{"shop.example.com", "", "taken route:shop.example.com/"},
			{"plain:deploy", "", "taken plain:deploy"},
			{"shop/memcached", "", "unsure Service/?/memcached"},
			{"secret/x-foo", "", "unsure Secret/shop/x-${PW}"},
			{"x-*", "", "taken Secret/shop/x-${PW}"},
			{"secret/y-foo", "", "free"},
			{"redis", "https://east.example.com", "unsure Service/shop/redis"},
			{"east-map", "east.example.com", "taken ConfigMap/shop/east-map"},
			{"west-map", "https://east.example.com", "free"},
		} {
			same(t, c[0]+" on "+c[1], v.lookUp(t, c[0], c[1]), c[2])
		}
		v.want(t, searchPath("redis", "live"), http.StatusOK, `<option value="live" selected>`)
		v.want(t, searchPath("sevrice/shop/absent", ""), http.StatusOK,
			"cannot tell", "<code>sevrice</code> is not a kind", "What you can ask")
	})
}

func TestSearchAdmitsWhatItDidNotRead(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		s.Public(".github", fakegithub.Files{"dibs.yaml": "repos: {left-out: {register: false}}\n"})
		s.Public("edge", fakegithub.Files{".dibs.yaml": "cluster: edge\n"})
		s.Public("left-out", servertest.Claims("elsewhere"))
		shop := s.Public("shop", servertest.Claims("redis"))
		s.Start()
		shop.Open(fakegithub.PullOptions{Files: fakegithub.Files{
			"deploy/new.yaml": object("v1", "Service", "name: loose", "") + object("v1", "Namespace", "name: team", "") +
				object("cert-manager.io/v1", "Certificate", "name: web", "spec: {secretName: tls}"),
		}})
		draft := shop.Open(fakegithub.PullOptions{Files: unrenderable("draft")})
		shop.Open(fakegithub.PullOptions{Files: fakegithub.Files{".dibs.yaml": "clustr: prod\n"}})
		s.Settle()
		v := s.anyone()
		same(t, "no namespace", v.lookUp(t, "loose", "prod"), "pending Service/?/loose")
		same(t, "some namespace", v.lookUp(t, "svc/shop/loose", ""), "unsure Service/?/loose")
		same(t, "what it drives", v.lookUp(t, "secret/tls", "prod"), "pending Secret/?/tls")
		same(t, "another cluster", v.lookUp(t, "loose", "edge"), "free")
		same(t, "a Namespace", v.lookUp(t, "ns/team", ""), "pending Namespace/team")
		gaps := func() (all []string) {
			for _, g := range ask[view.Answer](t, v, "/search?q=absent").Unrendered {
				all = append(all, fmt.Sprint(g.Repo, "#", g.Pull))
			}
			return all
		}
		same(t, "gaps", gaps(), "[acme/shop#2 acme/shop#3 acme/left-out#0]")
		page := v.want(t, "/search?q=absent", http.StatusOK, "#2", "could not be rendered in full", "it could not be checked")
		if strings.Contains(page.body, "is free") {
			t.Errorf("the page calls it free:\n%s", mainOf(page.body))
		}
		draft.SetClosed(true)
		s.Settle()
		same(t, "gaps", gaps(), "[acme/shop#3 acme/left-out#0]")
	})
}

func TestAnArchivedRepositoryKeepsItsNames(t *testing.T) {
	t.Parallel()
	s := newSite(t, servertest.New(t))
	old := s.Public("old", servertest.Claims("redis"))
	s.Public("shop", servertest.Claims("redis"))
	s.Start()
	servertest.Propose(old, "never")
	s.Settle()
	old.SetArchived(true)
	s.Settle()
	v := s.anyone()
	same(t, "its claim", v.lookUp(t, "redis", ""), "taken ConfigMap/shop/redis ConfigMap/shop/redis")
	same(t, "its pull request's", v.lookUp(t, "never", ""), "free")
	f := v.findings(t, "")[0]
	same(t, "where to allow it", []any{len(f.AllowIn), f.AllowIn[0].Repo}, "[1 acme/shop]")
	for _, path := range []string{"/search?q=redis", "/repos", "/repos/acme/old", "/findings/" + f.ID} {
		v.want(t, path, http.StatusOK, `<span class="tag">archived</span>`)
		v.want(t, "/api/v1"+path, http.StatusOK, `"archived":true`)
	}
}
