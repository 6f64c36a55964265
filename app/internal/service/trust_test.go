package service_test

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server/servertest"
)

func TestPublicCheckNamesNothingPrivate(t *testing.T) {
	s := newShop(t)
	secret := s.Private("skunkworks", files{"takeover/ledger.yaml": servertest.ConfigMap("wanted"), "takeover/broken.yaml": "apiVersion: v1\nkind: [\n"})
	insider := s.Private("insider", nil)
	s.Start()
	earlier := secret.Open(fakegithub.PullOptions{Files: files{"takeover/plan.yaml": servertest.ConfigMap("planned")}})
	s.Settle()
	s.Fail(http.StatusBadGateway, servertest.Fetches(secret))
	s.Reconcile()

	says(t, s.Want(servertest.Propose(s.storefront, "wanted", "planned"), failure), "private repository", "pending-claim")
	withholds(t, s.storefront.Runs(""), "skunkworks", "insider", "takeover", "ledger", "/pull/", secret.Tip("main")[:10], earlier.Head()[:10])
	says(t, s.Want(servertest.Propose(insider, "wanted", "planned"), failure), "takeover/ledger.yaml", "/acme/skunkworks/pull/1")
}

func TestPublicCheckTellsNothingOfAPrivateDeployer(t *testing.T) {
	s := newShop(t)
	source := s.Public("source", files{"base/a.yaml": servertest.ConfigMap("early")})
	deployer := s.flux(source)["flux/app.yaml"]
	deployer = strings.NewReplacer("name: app,", "name: hush-app,", "prune: true,", "prune: true, postBuild: {substitute: {CODE: hush-value}},").Replace(deployer)
	s.Private("hush-fleet", files{"hush/app.yaml": deployer})
	s.Start()
	named := servertest.ConfigMap("${CODE}")
	s.Want(source.Open(fakegithub.PullOptions{Files: files{"base/b.yaml": servertest.ConfigMap("wanted"), "base/c.yaml": named}}), success)
	says(t, s.Want(servertest.Propose(s.storefront, "wanted"), neutral), "source#1", "base/b.yaml")
	says(t, s.Want(source.Open(fakegithub.PullOptions{Files: files{"base/d.yaml": named}}), neutral).Title, "ConfigMap shop/…")
	says(t, s.Want(source.Open(fakegithub.PullOptions{Files: files{"base/e.yaml": servertest.ConfigMap("taken")}}), failure).Title, "ConfigMap shop/taken")
	withholds(t, [][]fakegithub.Run{source.Runs(""), s.storefront.Runs("")}, "hush")
}

func TestPublicTemplateTellsNothingOfPrivateWorkloads(t *testing.T) {
	s := newShop(t)
	const chain = `apiVersion: carto.run/v1alpha1
kind: ClusterSupplyChain
metadata: {name: chain}
spec:
  selector: {app: web}
  resources: [{name: step, templateRef: {kind: ClusterTemplate, name: step}}]
`
	template := func(name string) files {
		return files{"chain/template.yaml": "apiVersion: carto.run/v1alpha1\nkind: ClusterTemplate\nmetadata: {name: step}\n" +
			"spec:\n  template: {apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n"}
	}
	workload := func(name string) string {
		return "apiVersion: carto.run/v1alpha1\nkind: Workload\nmetadata: {name: " + name + ", namespace: hush-space, labels: {app: web}}\n" +
			"spec: {serviceAccountName: hush-account}\n"
	}
	platform := s.Public("platform", files{"chain/chain.yaml": chain})
	platform.Push("main", template("$(workload.metadata.name)$"))
	s.Private("hush-builds", files{"hush/a.yaml": workload("hush-a"), "hush/b.yaml": workload("hush-b")})
	s.Start()
	s.Want(platform.Open(fakegithub.PullOptions{Files: template("$(workload.metadata.name)$-new"), Fork: true}), success)
	says(t, s.Want(platform.Open(fakegithub.PullOptions{Files: template("$(workload.spec.serviceAccountName)$"), Fork: true}), failure), "stamp-collision")
	withholds(t, platform.Runs(""), "hush")
}

func TestPublicCheckAsksOnceAfterManyPeers(t *testing.T) {
	s := newShop(t)
	s.GitHub.SetPageSize(100)
	peers := []*fakegithub.Repo{s.Public("search", servertest.Claims("a")), s.Public("stores", servertest.Claims("b"))}
	s.Start()
	asks := func(request fakegithub.Request) bool { return strings.Contains(request.Path, "/repositories") }
	var pull *fakegithub.Pull
	if count := s.requests(asks, func() { pull = servertest.Propose(s.storefront, "a", "b", "taken") }); count != 1 {
		t.Errorf("naming three peers cost %d requests", count)
	}
	s.GitHub.SetHook(nil)
	peers[1].SetPrivate(true)
	s.Listen()
	pull.Push(files{"README.md": "The event was lost.\n"})
	withholds(t, s.Want(pull, failure), "stores")
}

func TestVisibilityChanges(t *testing.T) {
	s := openShop(t)
	pull := servertest.Propose(s.storefront, "taken")
	says(t, s.Want(pull, failure), "billing")
	s.billing.SetPrivate(true)
	withholds(t, s.Want(pull, failure, failure), "billing")
	s.storefront.SetPrivate(true)
	says(t, s.Want(pull, failure, failure, failure), "billing")

	t.Log("the event that the repository is public again is lost")
	s.GitHub.SetHook(nil)
	s.storefront.SetPrivate(false)
	s.Listen()
	pull.Push(files{"README.md": "One\n"})
	withholds(t, s.Want(pull, failure), "billing")

	t.Log("the event that the peer is private again is lost")
	s.billing.SetPrivate(false)
	s.Settle()
	s.GitHub.SetHook(nil)
	s.billing.SetPrivate(true)
	s.Listen()
	pull.Push(files{"README.md": "Two\n"})
	withholds(t, s.Want(pull, failure), "billing")
}

func TestPublicPullRequestCannotRenderPrivateContent(t *testing.T) {
	s := newShop(t)
	secret := s.Private("skunkworks", files{"base/a.yaml": servertest.ConfigMap("merger-with-apex")})
	insider := s.Private("insider", nil)
	s.Start()
	probe := fakegithub.PullOptions{Files: s.flux(secret), Fork: true}
	var run fakegithub.Run
	if count := s.requests(servertest.Fetches(secret), func() { run = s.Want(s.storefront.Open(probe), neutral) }); count != 0 {
		t.Errorf("the private repository was asked for %d times", count)
	}
	withholds(t, run, "merger-with-apex")
	pull := insider.Open(probe)
	s.Settle()
	says(t, pull.Runs(), "merger-with-apex")
}

func TestNoTokenOrSecretValueIsKept(t *testing.T) {
	s := newShop(t)
	s.Env["DIBS_LOG_LEVEL"] = "debug"
	const value = "hunter2-is-the-password"
	secret := files{"deploy/db.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: db, namespace: shop}\nstringData: {password: " + value + "}\n"}
	s.billing.Push("main", secret)
	s.Start()
	s.Want(s.storefront.Open(fakegithub.PullOptions{Files: secret}), failure)
	s.Fail(http.StatusUnauthorized, servertest.Fetches(s.storefront))
	s.Want(servertest.Propose(s.storefront, "free"), failure)
	s.Server.Stop()

	kept := []string{"ghs_", value, s.GitHub.WebhookSecret, "PRIVATE KEY"}
	withholds(t, s.storefront.Runs(""), kept...)
	withholds(t, s.Output.String(), append(kept, "[token]")...)
	err := filepath.WalkDir(s.Server.DataDir, func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		for _, text := range kept {
			// A mirror holds what Git holds.
			if bytes.Contains(content, []byte(text)) && (text != value || filepath.Ext(path) != ".pack") {
				t.Errorf("%s holds %q", path, text)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestRepositoryTextStaysText(t *testing.T) {
	s := openShop(t)
	const hostile = "@acme/admins <img src=x> [click](www.example.com) #1"
	s.billing.Push("main", files{"deploy/" + hostile + ".yaml": servertest.ConfigMap("wanted")})
	collision := s.storefront.Open(fakegithub.PullOptions{Files: files{"deploy/@octocat.yaml": servertest.ConfigMap("wanted")}})
	config := s.storefront.Open(fakegithub.PullOptions{Files: files{".dibs.yaml": "\"``` " + hostile + "\": 1\n"}})
	code := regexp.MustCompile("(?s)````text\n.*?\n````|```text\n.*?\n```|`[^`\n]+`|\\]\\(http://127[^)]*\\)")
	for _, pull := range []*fakegithub.Pull{collision, config} {
		summary := s.Want(pull, failure).Summary
		says(t, summary, "@acme/admins")
		withholds(t, code.ReplaceAllString(summary, ""), "@acme", "@octocat", " <img", "example.com", "#1")
	}
}
