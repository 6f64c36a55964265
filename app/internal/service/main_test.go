package service_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const success, neutral, failure, cancelled = "success", "neutral", "failure", "cancelled"

type files = fakegithub.Files

// shop is an organisation in which billing has the ConfigMap "taken".
type shop struct {
	*servertest.Rig
	storefront, billing *fakegithub.Repo
}

func stock(r *servertest.Rig) shop {
	return shop{Rig: r, storefront: r.Public("storefront", servertest.Claims("theme")), billing: r.Public("billing", servertest.Claims("taken"))}
}

func newShop(t *testing.T) shop {
	t.Parallel()
	return stock(servertest.New(t))
}

func openShop(t *testing.T) shop {
	s := newShop(t)
	s.Start()
	return s
}

func onBoth(t *testing.T, test func(*testing.T, shop)) {
	t.Parallel()
	servertest.OnBoth(t, func(t *testing.T, r *servertest.Rig) {
		s := stock(r)
		s.Start()
		test(t, s)
	})
}

// requests counts the matching requests that GitHub gets while work runs and settles.
func (s shop) requests(matches func(fakegithub.Request) bool, work func()) (count int) {
	s.Settle()
	before := len(s.GitHub.Requests())
	work()
	s.Settle()
	for _, request := range s.GitHub.Requests()[before:] {
		if matches(request) {
			count++
		}
	}
	return count
}

// count returns the number that a query gives.
func (s shop) count(t *testing.T, query string, args ...any) (count int) {
	t.Helper()
	db, _ := s.Server.Store.Pools()
	if err := db.QueryRow(query, args...).Scan(&count); err != nil {
		t.Fatal(err)
	}
	return count
}

func says(t *testing.T, told any, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if all := fmt.Sprintf("%+v", told); !strings.Contains(all, text) {
			t.Errorf("%q is missing from %s", text, all)
		}
	}
}

func withholds(t *testing.T, told any, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if all := fmt.Sprintf("%+v", told); strings.Contains(all, text) {
			t.Errorf("%q is in %s", text, all)
		}
	}
}
