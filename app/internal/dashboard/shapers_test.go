package dashboard_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/dibs/dibs/app/internal/dashboard/access"
	"github.com/dibs/dibs/app/internal/dashboard/catalog/view"
	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server/servertest"
)

// wantNoHush crawls as the insider, who must find what each path asks for, and then as the outsider.
// What the outsider asks with the word in it must get the answer that nonsense gets.
func wantNoHush(t *testing.T, insider, outsider *visitor, paths ...string) {
	t.Helper()
	for _, path := range paths {
		insider.want(t, path, http.StatusOK, hush)
	}
	for path, r := range crawl(outsider, slices.Sorted(maps.Keys(crawl(insider, append(paths, "/"))))) {
		if strings.Contains(path, hush) {
			twin := outsider.get(strings.ReplaceAll(path, hush, "zzzz"))
			if twin.status != r.status || twin.body != strings.ReplaceAll(r.body, hush, "zzzz") {
				t.Errorf("%s tells that it exists:\n%s", path, mainOf(r.body))
			}
		} else if at := strings.Index(r.body, hush); at >= 0 {
			t.Errorf("%s names what is hidden: %s", path, r.body[max(at-200, 0):min(at+100, len(r.body))])
		}
	}
}

func TestTheOrganisationsFileIsForItsReaders(t *testing.T) {
	t.Parallel()
	s := newSite(t, servertest.New(t))
	settings := s.Acme.AddRepo(".github", fakegithub.RepoOptions{Private: true, Files: fakegithub.Files{"dibs.yaml": `
clusters: {prod: {aliases: ['https://hush.example.com']}, hush-spare: {paths: ['hush/**']}}
ignore: ['{drafts,hush}/**']
allow: [{subject: 'hush-*', reason: hush}, {subject: ConfigMap/shop/twice, reason: hush}]
`}})
	shop := s.Private("shop", join(servertest.Claims("twice"), fakegithub.Files{
		"other/twice.yaml": servertest.ConfigMap("twice"), "drafts/a.yaml": servertest.ConfigMap("a"),
		".dibs.yaml": "cluster: prod\nallow: [{subject: own, reason: Ours}]\n",
	}))
	s.Start()
	alice, bob := s.bearer(s.people.add("alice", shop, settings).Token()), s.bearer(s.people.add("bob", shop).Token())
	wantNoHush(t, alice, bob, "/exceptions", searchPath("twice", "hush.example.com"), searchPath("twice", "hush-spare"))
	same(t, "bob's counts", ask[view.ExceptionList](t, bob, "/exceptions").States, "[{expired 0} {unused 1} {active 0}]")

	settings.SetPrivate(false)
	s.Settle()
	s.pass(access.Trust)
	same(t, "once it is public", ask[view.ExceptionList](t, bob, "/exceptions").States, "[{expired 0} {unused 2} {active 1}]")
}

// deploys returns a Flux Kustomization that builds a folder of another repository.
func deploys(s *site, repo, name, path, more string) string {
	return object("source.toolkit.fluxcd.io/v1", "GitRepository", "name: "+name+", namespace: flux",
		"spec: {url: '"+s.GitHub.URL+"/acme/"+repo+"', ref: {branch: main}}") +
		object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "name: "+name+", namespace: flux",
			"spec: {path: "+path+", sourceRef: {kind: GitRepository, name: "+name+"}, "+more+"}")
}

func TestNamesThatRestOnAHiddenRepository(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		shop := s.Private("shop", fakegithub.Files{
			"plain/map.yaml": servertest.ConfigMap("theme"), "moved/map.yaml": servertest.ConfigMap("moved"),
			"renamed/map.yaml": servertest.ConfigMap("renamed"), "builds/a.yaml": workload("a"),
			"flux/lent.yaml": deploys(s, "vault", "lent", "./lent", ""),
			"team/child.yaml": object("hnc.x-k8s.io/v1alpha2", "HierarchyConfiguration", "name: hierarchy, namespace: child",
				"spec: {parent: top}") + object("v1", "Namespace", "name: child", "") + object("v1", "Namespace", "name: top", ""),
			"team/role.yaml": object("rbac.authorization.k8s.io/v1", "Role", "name: reader, namespace: child", ""),
		})
		vault := s.Private("vault", fakegithub.Files{
			"flux/all.yaml": deploys(s, "shop", "hush-plain", "./plain", "") +
				deploys(s, "shop", "hush-moved", "./moved", "targetNamespace: hush") +
				deploys(s, "shop", "hush-renamed", "./renamed", "namePrefix: hush-"),
			"carto/blueprint.yaml": strings.Replace(blueprint, "name: stamped", "name: hush-stamp", 1),
			"top/role.yaml": object("rbac.authorization.k8s.io/v1", "Role", "name: hush-role, namespace: top", "") +
				object("rbac.authorization.k8s.io/v1", "Role", "name: reader, namespace: hush-top", "") +
				object("v1", "Namespace", "name: hush-top", "") +
				object("hnc.x-k8s.io/v1alpha2", "HierarchyConfiguration", "name: hierarchy, namespace: top", "spec: {parent: hush-top}"),
			"lent/app.yaml": object("argoproj.io/v1alpha1", "Application", "name: hush-app, namespace: argocd",
				"spec: {destination: {server: 'https://hush.example.com'}, source: {repoURL: 'https://hush.invalid/a', path: a}}"),
		})
		s.Start()
		shop.Open(fakegithub.PullOptions{Files: fakegithub.Files{
			"renamed/new.yaml": servertest.ConfigMap("soon"), "moved/new.yaml": servertest.ConfigMap("later"),
			"builds/b.yaml": workload("b"),
		}})
		s.Settle()
		alice, bob := s.bearer(s.people.add("alice", shop, vault).Token()), s.bearer(s.people.add("bob", shop).Token())
		paths := []string{searchPath("*", ""), "/repos/acme/shop", searchPath("theme", "hush.example.com")}
		const names = "hush/moved hush-renamed hush-stamp child/hush-role top/reader argocd:hush-app hush-soon hush/later"
		for name := range strings.FieldsSeq(names) {
			if verdict := alice.lookUp(t, name, ""); !strings.HasPrefix(verdict, "taken") && !strings.HasPrefix(verdict, "pending") {
				t.Errorf("%s is %s for who sees all", name, verdict)
			}
			paths = append(paths, searchPath(name, ""))
		}
		wantNoHush(t, alice, bob, append(paths, "/findings?rule=hnc-overwrite", "/findings?rule=stamp-collision")...)

		same(t, "a name that the file spells", bob.lookUp(t, "shop/theme", ""), "taken ConfigMap/shop/theme")
		same(t, "its name alone", bob.lookUp(t, "moved", ""), "taken ConfigMap/…/moved")
		same(t, "in any namespace", bob.lookUp(t, "shop/moved", ""), "unsure ConfigMap/…/moved")
		same(t, "in a pull request", bob.lookUp(t, "later", ""), "pending ConfigMap/…/later")
		same(t, "for who sees all", alice.lookUp(t, "moved", ""), "taken ConfigMap/hush/moved")
		bob.want(t, searchPath("renamed", ""), http.StatusOK, "affects the names of some of its objects", "pull request #1")
	})
}
