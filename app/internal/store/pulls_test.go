package store_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/dibs/dibs/app/internal/store"
)

func (r registry) claim(pull store.Pull, since time.Time, claims map[string]string) (changed []string) {
	r.t.Helper()
	var contents []store.Claim
	for subject, content := range claims {
		contents = append(contents, store.Claim{Key: store.KeyOf(subject), Subject: subject, Content: []byte(content)})
	}
	r.tx(func(tx *store.Tx) error {
		places, err := tx.ReplaceClaims(r.t.Context(), pull.PullID, contents, since)
		changed = slices.Sorted(maps.Keys(places))
		return err
	})
	return changed
}

func (r registry) finishedRun(pull store.Pull, at time.Time) string {
	r.t.Helper()
	run := store.Run{ID: fmt.Sprint(pull.PullID, at), PullID: pull.PullID, Head: pull.Head, StartedAt: at}
	r.tx(func(tx *store.Tx) error {
		return errors.Join(tx.AddRun(r.t.Context(), run), tx.FinishRun(r.t.Context(), run, at))
	})
	return run.ID
}

func TestClaimKeepsItsPlaceUntilItIsGivenUp(t *testing.T) {
	withRegistry(t, func(t *testing.T, r registry) {
		first, second := r.openPull(2, "pull/1"), r.openPull(1, "pull/1")
		wantLine := func(want ...int64) {
			t.Helper()
			claims, err := r.Claims(t.Context(), 10, store.KeysOf([]string{"a"}))
			if err != nil || !slices.EqualFunc(claims, want, func(claim store.Claim, repo int64) bool { return claim.Repo == repo }) {
				t.Errorf("the line is %+v, %v; want %v", claims, err, want)
			}
		}
		r.claim(r.openPull(3, "pull/1"), noon, map[string]string{"a": "in another installation"})
		r.claim(first, noon, map[string]string{"a": "1", "same": "1", "gone": "1"})
		r.claim(second, noon.Add(time.Minute), map[string]string{"a": "1"})
		changed := r.claim(first, noon.Add(time.Hour), map[string]string{"a": "2", "same": "1", "new": "1"})
		if !slices.Equal(changed, store.KeysOf([]string{"a", "gone", "new"})) {
			t.Errorf("changed: %v", changed)
		}
		wantLine(2, 1)
		r.claim(first, noon, nil)
		r.claim(first, noon.Add(time.Hour), map[string]string{"a": "2"})
		wantLine(1, 2)
	})
}

func TestManyClaimsAndWatches(t *testing.T) {
	withRegistry(t, func(t *testing.T, r registry) {
		claims := map[string]string{}
		for i := range 1000 {
			claims[fmt.Sprint(i)] = "x"
		}
		pull, stranger := r.openPull(1, "pull/1"), r.openPull(3, "pull/1")
		keys := r.claim(pull, noon, claims)
		if found, err := r.Claims(t.Context(), 10, keys); err != nil || len(found) != 1000 {
			t.Fatal(len(found), err)
		}
		r.tx(func(tx *store.Tx) error {
			return errors.Join(tx.ReplaceWatches(t.Context(), pull.PullID, keys), tx.ReplaceWatches(t.Context(), stranger.PullID, keys),
				tx.ReplaceWatches(t.Context(), pull.PullID, keys[500:]))
		})
		if watchers, err := r.Watchers(t.Context(), 10, keys); err != nil || !slices.Equal(watchers, []store.PullID{pull.PullID}) {
			t.Error(watchers, err)
		}
		if watchers, err := r.Watchers(t.Context(), 10, keys[:500]); err != nil || len(watchers) != 0 {
			t.Error(watchers, err)
		}
	})
}

func TestUnsettledPulls(t *testing.T) {
	withRegistry(t, func(t *testing.T, r registry) {
		ctx := t.Context()
		pulls := map[string]store.Pull{}
		for _, ref := range []string{"due", "in progress", "later", "pushed", "rerun", "settled"} {
			pulls[ref] = r.openPull(1, ref)
			r.finishedRun(pulls[ref], noon)
		}
		r.openPull(1, "never checked")
		pushed := pulls["pushed"]
		pushed.Head = "another"
		_, err := r.SavePull(ctx, pushed)
		r.ok(errors.Join(err, r.SetRerun(ctx, pulls["rerun"].PullID), r.AddRun(ctx, store.Run{ID: "r", PullID: pulls["in progress"].PullID}),
			r.SetChecked(ctx, pulls["due"].PullID, "", noon), r.SetChecked(ctx, pulls["later"].PullID, "", noon.Add(time.Second))))
		got, err := r.UnsettledPulls(ctx, 1, noon)
		if err != nil || fmt.Sprint(got) != "[{1 due} {1 in progress} {1 never checked} {1 pushed} {1 rerun}]" {
			t.Error(got, err)
		}
	})
}

func TestPruneBoundsHistoryByAgeAndCount(t *testing.T) {
	withRegistry(t, func(t *testing.T, r registry) {
		const day = 24 * time.Hour
		ctx := t.Context()
		open, closed := r.openPull(1, "open"), r.openPull(1, "closed")
		r.finishedRun(open, noon)
		last := r.finishedRun(open, noon.Add(time.Second))
		for i := range 4 {
			r.finishedRun(closed, noon.Add(time.Duration(20+i)*day))
		}
		closed.Open = false
		_, saved := r.SavePull(ctx, closed)
		_, added := r.AddDelivery(ctx, "guid", noon)
		r.ok(errors.Join(saved, added, r.AddRun(ctx, store.Run{ID: "unfinished", PullID: open.PullID, StartedAt: noon})))
		for _, step := range []struct {
			after time.Duration
			runs  int
			want  string
		}{{7 * day, 100, "7 2 1"}, {31 * day, 100, "6 2 0"}, {31 * day, 1, "3 2 0"}, {99 * day, 100, "2 1 0"}} {
			r.ok(r.Prune(ctx, store.Retention{Age: 30 * day, Runs: step.runs}, noon.Add(step.after)))
			if got := fmt.Sprint(r.rows("runs"), r.rows("pulls"), r.rows("deliveries")); got != step.want {
				t.Errorf("%+v left these runs, pulls and deliveries: %s", step, got)
			}
		}
		_, err := r.Run(ctx, last)
		r.ok(err)
	})
}
