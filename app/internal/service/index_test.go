package service_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server"
	"github.com/dibs/dibs/app/internal/server/servertest"
	"github.com/dibs/dibs/app/internal/store/storetest"
)

func onPostgres(t *testing.T) shop {
	t.Parallel()
	address := storetest.PostgresURL(t)
	s := stock(servertest.New(t))
	s.Env["DIBS_DATABASE_URL"] = address
	return s
}

// flux returns a Flux Kustomization that deploys the folder base of another repository.
func (s shop) flux(source *fakegithub.Repo) files {
	return files{"flux/app.yaml": fmt.Sprintf(`apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: source, namespace: flux-system}
spec: {url: "%s/%s", ref: {branch: main}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: app, namespace: flux-system}
spec: {path: ./base, prune: true, sourceRef: {kind: GitRepository, name: source}}
`, s.GitHub.URL, source.FullName())}
}

func TestWarmCheckNeitherFetchesNorRendersNorDecodesAPeer(t *testing.T) {
	s := newShop(t)
	var renders atomic.Int64
	s.Adjust = func(options *server.Options) { options.Progress = func(_, _ int) { renders.Add(1) } }
	s.Start()
	cost := func(name string) int64 {
		renders.Store(0)
		loads := s.Metric("dibs_index_loads_total")
		ownFetch := servertest.Fetches(s.storefront)
		peerFetches := s.requests(func(r fakegithub.Request) bool { return r.Git && !ownFetch(r) }, func() {
			s.Want(servertest.Propose(s.storefront, "taken", name), failure)
		})
		if loads = s.Metric("dibs_index_loads_total") - loads; peerFetches != 0 || loads != 0 {
			t.Errorf("a check made %d requests for peers' commits, and decoded %v indexes", peerFetches, loads)
		}
		return renders.Load()
	}
	withOne := cost("a")
	for i := range 4 {
		s.Public(fmt.Sprint("peer", i), servertest.Claims(fmt.Sprint("cm", i)))
	}
	s.Settle()
	// A peer that was so much as looked at would now have to be fetched.
	mirrors, err := filepath.Glob(filepath.Join(s.Server.DataDir, "mirrors", "*"))
	if err != nil || len(mirrors) != 6 {
		t.Fatal(mirrors, err)
	}
	for _, mirror := range mirrors {
		if err := os.RemoveAll(mirror); err != nil {
			t.Fatal(err)
		}
	}
	if withFive := cost("b"); withOne == 0 || withFive != withOne {
		t.Errorf("a check took %d steps of rendering with one peer, and %d with five", withOne, withFive)
	}
}

func TestPushToASourceIndexesWhatDeploysIt(t *testing.T) {
	s := newShop(t)
	source := s.Public("source", files{"base/a.yaml": servertest.ConfigMap("early")})
	s.Public("fleet", s.flux(source))
	early := servertest.Propose(s.storefront, "early")
	s.Start()
	says(t, s.Want(early, failure), "flux-system/app")
	late := servertest.Propose(s.storefront, "late")
	s.Want(late, success)
	source.Push("main", files{"base/b.yaml": servertest.ConfigMap("late")})
	s.Want(late, success, failure)
}

func TestReplicaFetchesASourceThatItLacks(t *testing.T) {
	s := onPostgres(t)
	source := s.Public("source", files{"base/a.yaml": servertest.ConfigMap("taken")})
	first := s.Start()
	s.Env["DIBS_DATA_DIR"] = t.TempDir()
	s.Fail(502, servertest.Fetches(source)) // keeps the new replica's own reconciliation from making the mirror
	s.Start()
	first.Stop()
	s.GitHub.SetFaults(nil)
	s.Want(s.storefront.Open(fakegithub.PullOptions{Files: s.flux(source)}), failure)
}

func TestReplicasShareTheWork(t *testing.T) {
	s := onPostgres(t)
	var addresses []string
	var replicas []*servertest.Replica
	for range 3 {
		s.Env["DIBS_DATA_DIR"] = t.TempDir()
		replicas = append(replicas, s.Launch())
		addresses = append(addresses, s.Server.URL()+"/webhook")
	}
	s.GitHub.SetHook(func(delivery fakegithub.Delivery) (status int) {
		for _, address := range addresses {
			status = s.GitHub.Post(address, delivery)
		}
		return status
	})
	var pulls []*fakegithub.Pull
	for i := range 9 {
		pulls = append(pulls, servertest.Propose(s.storefront, "taken", fmt.Sprint("cm-", i)))
	}
	replicas[0].Stop()
	for _, pull := range pulls {
		wantEachAnnotatedOnce(t, s.Want(pull, failure), 1)
	}
}

// runaways returns Tanka environments that never finish rendering.
func runaways(count int) files {
	all := files{"jsonnetfile.json": `{"version": 1}`}
	for i := range count {
		all[fmt.Sprint("environments/", i, "/spec.json")] = `{"apiVersion": "tanka.dev/v1alpha1", "kind": "Environment", "spec": {"namespace": "shop"}}`
		all[fmt.Sprint("environments/", i, "/main.jsonnet")] = "local f(n) = if n == 0 then 0 else f(n - 1) + f(n - 1);\n{ a: f(100) }\n"
	}
	return all
}

func TestRunawayRenderCostsOneFinding(t *testing.T) {
	t.Setenv("DIBS_MAX_RENDER_SECONDS", "1")
	r := servertest.New(t)
	repo := r.Public("storefront", nil)
	r.Start()
	says(t, r.Want(repo.Open(fakegithub.PullOptions{Files: runaways(1)}), failure), "1 new error", "DIBS_MAX_RENDER_")
}

func TestOthersAreAnsweredWhileRendersRunAway(t *testing.T) {
	t.Setenv("DIBS_MAX_RENDER_SECONDS", "600")
	s := stock(servertest.New(t))
	var running atomic.Int64
	s.Adjust = func(options *server.Options) {
		options.Progress = func(done, total int) { running.Store(int64(total - done)) }
	}
	s.Start()
	workers := runtime.GOMAXPROCS(0)
	runaway := s.storefront.Open(fakegithub.PullOptions{Files: runaways(2 * workers)})
	s.Await("every worker to be taken", func() bool { return running.Load() >= int64(workers) })
	other := servertest.Propose(s.billing, "theme")
	s.Await("the other check", func() bool { runs := other.Runs(); return len(runs) == 1 && runs[0].Conclusion == failure })
	runaway.SetClosed(true) // which stops its renders
	s.Want(runaway, cancelled)
}
