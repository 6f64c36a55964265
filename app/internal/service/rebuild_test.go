package service_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server/servertest"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/app/internal/store/storetest"
)

// stopForUpgrade stops the server, so that the next one migrates from schema 2. It also deletes some of its folders.
func (s shop) stopForUpgrade(t *testing.T, folders ...string) {
	s.Settle()
	s.Server.Stop()
	s.Env["DIBS_PEER_DEADLINE"] = "1s" // a rebuild may take longer
	if err := storetest.Downgrade(t, store.Options{URL: s.Server.DatabaseURL, Dir: s.Server.DataDir}, 2).Close(); err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		if err := os.RemoveAll(filepath.Join(s.Server.DataDir, folder)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestChecksWaitWhileAnUpgradeRebuildsTheIndexes(t *testing.T) {
	onBoth(t, func(t *testing.T, s shop) {
		red, green := servertest.Propose(s.storefront, "taken"), servertest.Propose(s.storefront, "free")
		s.stopForUpgrade(t, "mirrors")
		release := s.Hold(servertest.Fetches(s.billing))
		s.Launch()
		opened := servertest.Propose(s.storefront, "taken", "more")
		s.Await("the checks to wait", func() bool { return s.Metric(`dibs_task_attempts_total{kind="check",outcome="waiting"}`) >= 9 })
		release()
		s.Want(opened, failure)
		s.Want(red, failure)
		s.Want(green, success)
		s.billing.Push("main", servertest.Claims("free"))
		s.Want(green, success, failure) // so its watches are back
	})
}

func TestUpgradeDuringAnOutageLiftsNoFailure(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		lost   []string
		opened string
	}{"with a mirror": {nil, failure}, "with none": {[]string{"mirrors"}, neutral}} {
		t.Run(name, func(t *testing.T) {
			s := openShop(t)
			red := servertest.Propose(s.storefront, "taken")
			s.stopForUpgrade(t, test.lost...)
			s.Fail(http.StatusBadGateway, servertest.Fetches(s.billing))
			s.Start()
			always(t, red, failure)
			opened := servertest.Propose(s.storefront, "taken", "more")
			s.Want(opened, test.opened)
			s.GitHub.SetFaults(nil)
			s.Reconcile()
			s.latest(t, opened, failure)
		})
	}
}

func TestLaterClaimWaitsForAnEarlierThatAnUpgradeBlanked(t *testing.T) {
	s := newShop(t)
	source := s.Public("source", files{"base/a.yaml": servertest.ConfigMap("early")})
	s.Public("fleet", s.flux(source))
	s.Start()
	first := source.Open(fakegithub.PullOptions{Files: files{"base/b.yaml": servertest.ConfigMap("wanted")}})
	s.Want(first, success)
	second, red := servertest.Propose(s.billing, "wanted"), servertest.Propose(s.billing, "early")
	s.stopForUpgrade(t)
	release := s.Hold(func(request fakegithub.Request) bool { return strings.Contains(request.Path, "/source/pulls/") })
	s.Launch()
	s.Await("the later one to be tried", func() bool { return strings.Contains(s.Output.String(), "not been checked since the upgrade") })
	release()
	s.Want(first, success)
	s.Want(second, neutral)
	s.Want(red, failure)
}

func TestUpgradeScrubsARunByItsMirrorAndEmptiesTheCache(t *testing.T) {
	s := newShop(t)
	source := s.Public("source", files{"base/a.yaml": servertest.ConfigMap("early")})
	s.Public("fleet", s.flux(source))
	s.Start()
	run := s.Want(source.Open(fakegithub.PullOptions{Files: files{"base/b.yaml": servertest.ConfigMap("x-${PW}")}}), neutral)
	const leak = `{"changes":[{"line":4,"owner":"flux:flux-system/app","path":"base/b.yaml","pathRepo":"source","subject":%q}]}`
	s.count(t, `UPDATE runs SET result = $1 RETURNING number`, fmt.Appendf(nil, leak, "ConfigMap/shop/x-hush"))
	s.stopForUpgrade(t, "cache/no-secrets")
	entry := filepath.Join(s.Server.DataDir, "cache", "renders", "old")
	if err := os.WriteFile(entry, []byte("hush"), 0o600); err != nil {
		t.Fatal(err)
	}
	s.Start()
	result, err := s.Server.Store.RunResult(t.Context(), run.ExternalID)
	if string(result) != fmt.Sprintf(leak, "ConfigMap/shop/x-${PW}") {
		t.Errorf("the run holds %s, %v", result, err)
	}
	if _, err := os.Stat(entry); err == nil {
		t.Error("the old cache is left")
	}
}
