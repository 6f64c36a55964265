package service_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server/servertest"
)

func TestLaterClaimIsWarnedAndFailsOnceTheEarlierMerges(t *testing.T) {
	onBoth(t, func(t *testing.T, s shop) {
		first := servertest.Propose(s.storefront, "wanted")
		s.Want(first, success)
		second := servertest.Propose(s.billing, "wanted")
		says(t, s.Want(second, neutral), "pending-claim", s.GitHub.URL+"/acme/storefront/pull/1")
		s.Want(first, success)
		first.Merge()
		s.Want(second, neutral, failure) // and not green in between
	})
}

func TestClaimPassesOnWhenTheEarlierGivesItUp(t *testing.T) {
	s := openShop(t)
	first := servertest.Propose(s.storefront, "wanted")
	second := servertest.Propose(s.billing, "wanted")
	s.Settle()
	before := len(second.Runs())
	latest := func(pull *fakegithub.Pull) string {
		s.Settle()
		runs := pull.Runs()
		return runs[len(runs)-1].Conclusion
	}
	first.Push(files{"README.md": "A push keeps the place in line.\n"})
	if latest(first) != success || latest(second) != neutral || len(second.Runs()) != before {
		t.Fatalf("after a push: %+v\n%+v", first.Runs(), second.Runs())
	}
	first.SetClosed(true)
	if latest(second) != success {
		t.Fatal("a closed pull request still claims")
	}
	first.SetClosed(false)
	if latest(first) != neutral || latest(second) != success {
		t.Fatal("a reopened pull request got its place back")
	}
	second.Push(files{"deploy/wanted.yaml": servertest.ConfigMap("other")})
	if latest(first) != success {
		t.Fatal("a claim that was given up still counts")
	}
}

func TestOldPullRequestThatClaimsLateIsTheLaterOne(t *testing.T) {
	s := openShop(t)
	old := servertest.Propose(s.storefront, "free")
	young := servertest.Propose(s.billing, "wanted")
	s.Settle()
	old.Push(servertest.Claims("wanted"))
	s.Want(old, neutral)
	s.Want(young, success)
}

func TestQuickSecondPushKeepsThePlaceInLine(t *testing.T) {
	s := openShop(t)
	release := s.Hold(servertest.Fetches(s.storefront))
	first := servertest.Propose(s.storefront, "wanted")
	s.AwaitRun(first)
	second := servertest.Propose(s.billing, "wanted")
	for _, text := range []string{"One\n", "Two\n"} {
		first.Push(files{"README.md": text})
		s.AwaitRun(first)
	}
	release()
	s.Want(first, success)
	if runs := second.Runs(); runs[len(runs)-1].Conclusion != neutral {
		t.Errorf("the later one has %+v", runs)
	}
}

func TestRacingPullRequestsHaveOneWinner(t *testing.T) {
	onBoth(t, func(t *testing.T, s shop) {
		s.GitHub.SetHook(nil)
		var pulls []*fakegithub.Pull
		for i := range 6 {
			repo := []*fakegithub.Repo{s.storefront, s.billing}[i%2]
			pulls = append(pulls, repo.Open(fakegithub.PullOptions{Files: files{fmt.Sprint("team", i, "/a.yaml"): servertest.ConfigMap("wanted")}}))
		}
		s.Reconcile()
		s.Want(pulls[0], success)
		for _, pull := range pulls[1:] {
			if runs := pull.Runs(); runs[len(runs)-1].Conclusion != neutral {
				t.Errorf("%s#%d: %+v", pull.Repo.FullName(), pull.Number, runs)
			}
		}
	})
}

func TestClaimWakesOnlyThoseWhoWaitBehindIt(t *testing.T) {
	onBoth(t, func(t *testing.T, s shop) {
		search := s.Public("search", nil)
		first := servertest.Propose(search, "taken")
		servertest.Propose(s.storefront, "taken", "wanted")
		s.Settle()
		read := func(request fakegithub.Request) bool { return strings.Contains(request.Path, "/storefront/pulls/") }
		if count := s.requests(read, func() {
			s.Want(servertest.Propose(s.billing, "wanted"), neutral) // a later claim
			first.SetClosed(true)                                    // an earlier one on what collides anyway
		}); count != 0 {
			t.Errorf("a pull request that was not affected was checked %d times", count)
		}
	})
}

func TestLaterClaimCanBeMadeToFail(t *testing.T) {
	s := newShop(t)
	s.Acme.AddRepo(".github", fakegithub.RepoOptions{Files: files{"dibs.yaml": "rules: {pending-claim: error}\n"}})
	s.Start()
	s.Want(servertest.Propose(s.storefront, "wanted"), success)
	s.Want(servertest.Propose(s.billing, "wanted"), failure)
}

func TestBackportDoesNotStandInLine(t *testing.T) {
	s := openShop(t)
	s.storefront.Push("release", files{"README.md": "Hello\n"})
	before := s.storefront.Open(fakegithub.PullOptions{Files: servertest.Claims("wanted"), Base: "release"})
	s.Settle()
	original := servertest.Propose(s.storefront, "wanted")
	s.Want(original, success)
	s.Want(before, success)
	s.Want(s.storefront.Open(fakegithub.PullOptions{Files: servertest.Claims("wanted"), Base: "release"}), success)
}

func TestPushChecksExactlyTheAffectedPullRequestsAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, s shop) {
		affected, apart := servertest.Propose(s.storefront, "wanted"), servertest.Propose(s.storefront, "free")
		sameBranch := servertest.Propose(s.billing, "own")
		var read []string
		s.requests(func(request fakegithub.Request) bool {
			if strings.Contains(request.Path, "/pulls/") {
				read = append(read, request.Path)
			}
			return false
		}, func() { s.billing.Push("main", servertest.Claims("wanted")) })
		says(t, read, "storefront/pulls/1")
		withholds(t, read, "storefront/pulls/2", "billing/pulls/1")
		s.Want(affected, success, failure)
		s.Want(apart, success)
		s.Want(sameBranch, success)

		s.billing.Push("main", files{"deploy/wanted.yaml": fakegithub.Deleted})
		s.Want(affected, success, failure, success)
	})
}

func TestMergedClaimStandsUntilItIsIndexed(t *testing.T) {
	onBoth(t, func(t *testing.T, s shop) {
		first := servertest.Propose(s.storefront, "wanted")
		s.Settle()
		second := servertest.Propose(s.billing, "wanted")
		s.Want(second, neutral)
		s.Fail(http.StatusBadGateway, servertest.Fetches(s.storefront))
		first.Merge()
		s.Settle()
		second.Push(files{"README.md": "The other repository cannot be read now.\n"})
		says(t, s.Want(second, failure), "pending-claim")
		s.GitHub.SetFaults(nil)
		s.Reconcile()
		says(t, s.Want(second, failure, failure), "duplicate-object")
		s.storefront.Push("main", files{"deploy/wanted.yaml": fakegithub.Deleted})
		s.Want(second, failure, failure, success)
	})
}

func TestResultThatWasOutrunIsNotPosted(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"a peer", "the target"} {
		t.Run(name, func(t *testing.T) {
			s := openShop(t)
			// A public check that names a peer asks after it once it has its result.
			s.storefront.Push("main", files{"old/a.yaml": servertest.ConfigMap("taken")})
			s.Settle()
			var asked atomic.Bool
			release := s.Hold(func(request fakegithub.Request) bool {
				return request.Path == fmt.Sprint("/repositories/", s.billing.ID) && !asked.Swap(true)
			})
			pull := servertest.Propose(s.storefront, "wanted")
			s.Await("the result", asked.Load)
			moved := map[string]*fakegithub.Repo{"a peer": s.billing, "the target": s.storefront}[name]
			moved.Push("main", files{"new/a.yaml": servertest.ConfigMap("wanted")})
			s.Await("the index", func() bool {
				return s.count(t, `SELECT count(*) FROM repos WHERE commit_sha = $1`, moved.Tip("main")) == 1
			})
			release()
			s.Want(pull, failure)
		})
	}
}

func TestStackedPullRequestsToASourceDoNotCollide(t *testing.T) {
	s := newShop(t)
	source := s.Public("source", files{"base/a.yaml": servertest.ConfigMap("early")})
	s.Public("fleet", s.flux(source))
	s.Start()
	propose := func(path string) *fakegithub.Pull {
		return source.Open(fakegithub.PullOptions{Files: files{path: servertest.ConfigMap("late")}})
	}
	s.Want(propose("base/b.yaml"), success)
	s.Want(propose("base/b.yaml"), success)
	says(t, s.Want(propose("base/c.yaml"), neutral), "source#1", "base/b.yaml")
}

func TestMergedClaimGoesAheadOfEarlierOnes(t *testing.T) {
	s := openShop(t)
	first := servertest.Propose(s.billing, "wanted")
	s.Want(first, success)
	second := servertest.Propose(s.storefront, "wanted")
	s.Settle()
	s.Fail(http.StatusBadGateway, servertest.Fetches(s.storefront))
	second.Merge()
	s.Settle()
	says(t, first.Runs()[len(first.Runs())-1], "Conclusion:failure", "storefront#1")
}
