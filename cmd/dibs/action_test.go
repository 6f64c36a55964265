package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	awkwardFile = "k8s/a,b%c::d.yaml"
	padding     = "# 1\n# 2\n# 3\n# 4\n# 5\n"
)

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n  namespace: shop\n"
}

func inProd(files map[string]string) map[string]string {
	files[".dibs.yaml"] = "cluster: prod\n"
	return files
}

// scene is a private repository with an old collision, and a branch that claims its peer's ConfigMap on line 15.
// Since the branch forked, the target has put two lines above that.
type scene struct {
	*runner
	shop                   servedRepo
	fork, tip, head, merge string
}

func newScene(t *testing.T, peerToken string) scene {
	t.Parallel()
	server := newGitServer(t)
	server.repo("billing", peerToken, inProd(map[string]string{"ledger/settings.yaml": configMap("settings")}))
	first := padding + configMap("first")
	shop := server.repo("shop", jobToken, inProd(map[string]string{awkwardFile: first, "a/old.yaml": configMap("old"), "b/old.yaml": configMap("old")}))
	s := scene{runner: newRunner(t, server), shop: shop, fork: shop.git("rev-parse", "HEAD")}
	s.tip = shop.commit(map[string]string{awkwardFile: "# later\n# still later\n" + first})
	shop.git("checkout", "-q", "-b", "change", s.fork)
	shop.commit(map[string]string{awkwardFile: first + "---\n" + configMap("settings")})
	shop.commit(nil)
	s.head = shop.commit(nil)
	shop.git("checkout", "-q", "-b", "test-merge", s.tip)
	shop.git("merge", "-q", "--no-ff", "-m", "Merge "+s.head+" into "+s.tip, s.head)
	s.merge = shop.git("rev-parse", "HEAD")
	shop.git("checkout", "-q", "main")
	return s
}

func (s scene) pullRequest(from, checkedOut string) {
	s.eventName = "pull_request"
	s.event["pull_request"] = object{
		"base": object{"ref": "main", "sha": s.fork, "repo": object{"full_name": "acme/shop"}},
		"head": object{"ref": "change", "sha": s.head, "repo": object{"full_name": from}},
	}
	s.checkout(s.shop, checkedOut)
	s.sha = s.merge
}

func annotation(line int) string {
	return fmt.Sprintf("::error file=k8s/a%%2Cb%%25c%%3A%%3Ad.yaml,line=%d,endLine=%d,title=duplicate-object%%3A ", line, line)
}

func TestActionOnAPullRequest(t *testing.T) {
	s := newScene(t, peersToken)
	s.pullRequest("acme/shop", s.merge)
	inputs := map[string]string{"peers": "# all of ours\r\nacme/shop\n\n acme/billing # money\r\n", "token": peersToken, "sarif-file": "out/dibs.sarif"}
	result := s.run(inputs)

	result.expect(t, 1, "1")
	if strings.Count(result.log, "::error") != 1 || result.outputs["warnings"] != "0" {
		t.Errorf("want one annotation and no warning, got %v:\n%s", result.outputs, result.log)
	}
	contains(t, "the log", result.log, annotation(15))
	contains(t, "the summary", result.summary, "1 new collision", "1 existing", "`billing`", "/acme/billing/blob/",
		"/acme/shop/blob/"+s.head+"/k8s/a,b%25c::d.yaml#L15")
	report := string(must(os.ReadFile(result.outputs["report"])))
	contains(t, "the report", report, `"subject": "ConfigMap/shop/settings"`)
	contains(t, "the SARIF file", string(must(os.ReadFile(filepath.Join(s.workspace, "out/dibs.sarif")))), `"startLine": 17`)
	if strings.Contains(result.log+result.summary+report+string(must(os.ReadFile(filepath.Join(s.workspace, ".git/config")))), "-token") {
		t.Error("a token was shown or stored")
	}
	if saved, _ := os.ReadDir(s.savedCache); len(saved) == 0 {
		t.Error("a failed check saved no cache")
	}
	if _, err := os.Stat(filepath.Join(s.savedCache, "peers")); err == nil {
		t.Error("a peer's files were saved in the cache")
	}

	inputs["fail-on"], inputs["sarif-file"] = "never", ""
	os.RemoveAll(filepath.Join(s.workspace, "out"))
	again := s.run(inputs)
	if again.expect(t, 0, "1"); again.log != result.log {
		t.Errorf("with the cache, the log differs:\n%s", again.log)
	}
}

func TestActionFindsTheBase(t *testing.T) {
	const none = "0000000000000000000000000000000000000000"
	push := func(s scene, ref, before, after string) {
		s.eventName, s.event["ref"], s.event["before"] = "push", ref, before
		s.checkout(s.shop, after)
	}
	for name, c := range map[string]struct {
		start        func(scene)
		base, errors string
		line         int
	}{
		"head checked out": {func(s scene) { s.pullRequest("acme/shop", s.head) }, "", "1", 15},
		"base by name":     {func(s scene) { s.pullRequest("acme/shop", s.merge) }, "origin/main", "1", 15},
		"relative base":    {func(s scene) { s.checkout(s.shop, s.head) }, "HEAD~3", "1", 15},
		"merge queue": {func(s scene) {
			s.eventName = "merge_group"
			s.event["merge_group"] = object{"base_ref": "refs/heads/main", "base_sha": s.tip, "head_sha": s.merge}
			s.checkout(s.shop, s.merge)
		}, "", "1", 17},
		"push":           {func(s scene) { push(s, "refs/heads/main", s.fork, s.head) }, "", "1", 15},
		"push of merge":  {func(s scene) { push(s, "refs/heads/main", s.tip, s.merge) }, "", "1", 17},
		"forced push":    {func(s scene) { push(s, "refs/heads/main", s.tip, s.head) }, "", "1", 15},
		"new branch":     {func(s scene) { push(s, "refs/heads/change", none, s.head) }, "", "1", 15},
		"first push":     {func(s scene) { push(s, "refs/heads/main", none, s.head) }, "", "2", 15},
		"before is lost": {func(s scene) { push(s, "refs/heads/main", strings.Repeat("a", 40), s.head) }, "", "2", 15},
		"manual run":     {func(s scene) { s.checkout(s.shop, s.head) }, "", "2", 15},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "")
			c.start(s)
			result := s.run(map[string]string{"peers": "billing", "base": c.base, "offline": "true"})
			result.expect(t, 1, c.errors)
			contains(t, "the log", result.log, annotation(c.line))
		})
	}
}

// With filter: blob:none the checkout lacks the target's version of the changed file, which holds an old collision.
func TestActionInABloblessCheckout(t *testing.T) {
	s := newScene(t, "")
	s.shop.git("config", "uploadpack.allowFilter", "true")
	before := s.shop.commit(map[string]string{"a/old.yaml": "# before\n" + configMap("old")})
	after := s.shop.commit(map[string]string{"a/old.yaml": "# after\n" + configMap("old")})
	git(t, s.workspace, "clone", "-q", "--filter=blob:none", "file://"+s.shop.dir, ".")
	s.eventName, s.sha, s.event["ref"], s.event["before"] = "push", after, "refs/heads/main", before
	result := s.run(map[string]string{"offline": "true"})
	result.expect(t, 0, "0")
	contains(t, "the summary", result.summary, "1 existing")
}

func TestActionRefusesACheckoutWithoutThePullRequest(t *testing.T) {
	s := newScene(t, "")
	s.pullRequest("acme/shop", s.tip)
	s.eventName, s.sha = "pull_request_target", s.tip
	result := s.run(nil)
	result.expect(t, 2, "")
	contains(t, "the log", result.log, "does not hold the pull request")
}

func TestActionSaysWhichTokenAPrivatePeerNeeds(t *testing.T) {
	s := newScene(t, peersToken)
	s.pullRequest("acme/shop", s.merge)
	result := s.run(map[string]string{"peers": "acme/billing", "fail-on": "never"})
	result.expect(t, 2, "")
	contains(t, "the log", result.log, "::error title=dibs%3A could not run::the peer acme/billing", "Contents: read")
	contains(t, "the summary", result.summary, "could not run", "Contents: read")
}

func TestActionOnAForkWarnsOfAPrivatePeer(t *testing.T) {
	s := newScene(t, peersToken)
	s.event["repository"] = object{"private": false}
	s.pullRequest("stranger/shop", s.merge)
	result := s.run(map[string]string{"peers": "acme/billing", "token": ""})
	result.expect(t, 0, "0")
	contains(t, "the log", result.log, "::warning title=dibs%3A a peer was not compared::", "line 1 of the peers input")
	contains(t, "the summary", result.summary, "Not covered", "a private repository")
	if strings.Contains(result.log+result.summary, "billing") {
		t.Errorf("the private peer is named:\n%s\n%s", result.log, result.summary)
	}
}

func TestActionInAPublicRepositoryNamesOnlyPublicPeers(t *testing.T) {
	for name, token := range map[string]string{"public peer": "", "private peer": peersToken} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, token)
			s.event["repository"] = object{"private": false}
			s.pullRequest("acme/shop", s.merge)
			result := s.run(map[string]string{"peers": "acme/billing", "token": peersToken, "sarif-file": "dibs.sarif"})
			result.expect(t, 1, "1")
			shown := result.log + result.summary + string(must(os.ReadFile(result.outputs["report"]))) +
				string(must(os.ReadFile(filepath.Join(s.workspace, "dibs.sarif"))))
			_, err := os.Stat(s.savedCache)
			if public := token == ""; strings.Contains(shown, "billing") != public || strings.Contains(shown, "ledger") != public || (err == nil) != public {
				t.Errorf("the cache was saved: %t; shown:\n%s", err == nil, shown)
			}
		})
	}
}

func TestActionSendsTheTokenToNoOtherServer(t *testing.T) {
	s := newScene(t, "")
	s.pullRequest("acme/shop", s.merge)
	other := newGitServer(t)
	peer := other.repo("vendor", peersToken, map[string]string{"cm.yaml": configMap("vendor")})
	s.run(map[string]string{"peers": peer.url, "token": peersToken}).expect(t, 2, "")
	other.mutex.Lock()
	defer other.mutex.Unlock()
	if other.sawTokens {
		t.Error("the other server got a token")
	}
}

func TestActionInputs(t *testing.T) {
	s := newScene(t, "")
	s.pullRequest("acme/shop", s.merge)
	org := t.TempDir()
	writeFiles(t, org, map[string]string{"dibs.yaml": "rules: {duplicate-object: warning}\n"})
	result := s.run(map[string]string{"peers": "acme/billing", "org-config": filepath.Join(org, "dibs.yaml"), "fail-on": "warning"})
	if result.expect(t, 1, "0"); result.outputs["warnings"] != "1" {
		t.Errorf("got %v", result.outputs)
	}
	s.run(map[string]string{"peers": "acme/billing", "path": "a"}).expect(t, 0, "0")

	const shell = `$(touch ran)";touch${IFS}ran;"`
	for _, name := range []string{"path", "base", "peers", "org-config", "fail-on", "offline", "binary"} {
		result := s.run(map[string]string{name: shell})
		result.expect(t, 2, "")
		contains(t, "the log for a bad "+name, result.log, "::error title=dibs")
	}
	if _, err := os.Stat(filepath.Join(s.workspace, "ran")); err == nil {
		t.Error("an input was run as shell code")
	}
}
