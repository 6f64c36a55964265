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

// wrongAnswer is given to the first requests whose path ends in suffix.
type wrongAnswer struct {
	suffix string
	times  int64
	fault  fakegithub.Fault
}

func TestWrongAnswersLoseNothing(t *testing.T) {
	const ever = 1000
	denial := fakegithub.Fault{Status: http.StatusNotFound}
	noItems := fakegithub.Fault{Status: http.StatusOK, Body: []any{}}
	noRepos := fakegithub.Fault{Status: http.StatusOK, Body: map[string]any{"repositories": []any{}}}

	s := newShop(t)
	vault := s.Private("vault", servertest.Claims("sealed"))
	s.Start()
	first := servertest.Propose(s.storefront, "wanted")
	s.Want(first, success)
	second, red := servertest.Propose(s.billing, "wanted"), servertest.Propose(vault, "taken")
	s.Settle()
	installation, repo := fmt.Sprint("/app/installations/", s.Acme.ID), fmt.Sprint("/repositories/", s.billing.ID)
	const listing = "/installation/repositories"
	for name, answers := range map[string][]wrongAnswer{
		"an installation is denied":              {{installation, ever, denial}},
		"an installation is denied and unlisted": {{installation, 1, denial}, {"/app/installations", 2, noItems}},
		"repositories are unlisted":              {{listing, ever, noRepos}},
		"a repository is denied and unlisted":    {{listing, 1, noRepos}, {repo, 1, denial}},
		"pull requests are unlisted":             {{"/pulls", ever, noItems}},
		"a listed pull request is denied":        {{"/pulls", 3, denial}, {"/pulls/1", ever, denial}},
		"everything is denied":                   {{"", ever, denial}},
	} {
		t.Log(name)
		given := make([]atomic.Int64, len(answers))
		s.GitHub.SetFaults(func(request fakegithub.Request) fakegithub.Fault {
			for i, answer := range answers {
				if !request.Git && strings.HasSuffix(request.Path, answer.suffix) && given[i].Add(1) <= answer.times {
					return answer.fault
				}
			}
			return fakegithub.Fault{}
		})
		if answers[0].suffix == "" { // no reconciliation would get past its first request
			first.SetAutoMerge(false)
		}
		s.Reconcile()
		if repos, claims := s.count(t, `SELECT count(*) FROM repos`), s.count(t, `SELECT count(*) FROM claims`); repos != 3 || claims != 3 {
			t.Fatalf("%d repositories and %d claims are left", repos, claims)
		}
		s.GitHub.SetFaults(nil)
		s.Reconcile()
		s.Want(first, success)
		s.Want(second, neutral)
		s.Want(red, failure)
	}
}

func TestDeniedRunIsFoundInTheListing(t *testing.T) {
	s := openShop(t)
	var failed atomic.Bool
	s.GitHub.SetFaults(func(request fakegithub.Request) (fault fakegithub.Fault) {
		switch {
		case request.Git && !failed.Swap(true):
			fault.Status = http.StatusBadGateway
		case request.Method == http.MethodGet && strings.Contains(request.Path, "/check-runs/"):
			fault.Status = http.StatusNotFound
		}
		return fault
	})
	s.Want(servertest.Propose(s.storefront, "taken"), failure)
}

func TestArchivedRepositoryStillClaims(t *testing.T) {
	s := openShop(t)
	frozen := servertest.Propose(s.billing, "wanted")
	s.Settle()
	pull, behind := servertest.Propose(s.storefront, "taken"), servertest.Propose(s.storefront, "wanted")
	s.Want(pull, failure)
	s.billing.SetArchived(true)
	says(t, s.Want(pull, failure, neutral), "ConfigMap shop/taken", "archived")
	s.Want(behind, neutral, success)
	s.Reconcile()
	s.Want(frozen, success)
	s.billing.SetArchived(false)
	s.Want(pull, failure, neutral, failure)
}

func TestDeployerThatNamesAnArchivedRepositoryHardensAClash(t *testing.T) {
	s := newShop(t)
	s.billing.Push("main", files{"base/a.yaml": servertest.ConfigMap("other")})
	s.billing.SetArchived(true)
	s.Start()
	pull := servertest.Propose(s.storefront, "taken")
	s.Want(pull, neutral)
	s.Public("fleet", s.flux(s.billing))
	s.latest(t, pull, failure)
}
