// Package pending keeps the claims of open pull requests, so that of two with one claim the later is told.
//
// Each claim has the time at which it was first made. Whatever changes a claim also asks, in the same transaction,
// for the checks of the pull requests that made it later.
package pending

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/jobs"
	"github.com/dibs/dibs/app/internal/orgs"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/app/internal/task"
	"github.com/dibs/dibs/internal/check"
	"github.com/dibs/dibs/internal/seq"
)

// Claims stores what open pull requests claim and watch.
type Claims struct {
	Store *store.Store
	Queue *jobs.Queue
}

// Record replaces a pull's claims and watch keys. A claim that is not stored yet dates from since.
func (c Claims) Record(
	ctx context.Context, attempt jobs.Attempt, pull store.Pull, claims []check.Claim, since time.Time, watches []string,
) error {
	keyOf := func(claim check.Claim) string { return store.KeyOf(claim.Key()) }
	var rows []store.Claim
	for _, claims := range seq.Groups(claims, keyOf) {
		content, err := json.Marshal(claims)
		if err != nil {
			return err
		}
		rows = append(rows, store.Claim{Key: keyOf(claims[0]), Subject: claims[0].Subject, Content: content})
	}
	return c.Store.InTurn(ctx, attempt.Installation, func(tx *store.Tx) error {
		changed, err := tx.ReplaceClaims(ctx, pull.PullID, rows, since)
		if err != nil {
			return err
		}
		if err := tx.ReplaceWatches(ctx, pull.PullID, watches); err != nil {
			return err
		}
		return c.wakeLater(ctx, tx, attempt, pull, changed)
	})
}

// Drop ends a pull's claims and watches.
func (c Claims) Drop(ctx context.Context, attempt jobs.Attempt, pull store.Pull) error {
	return c.Record(ctx, attempt, pull, nil, time.Time{}, nil)
}

// KeepMerged lets a merged pull request's claims stand, ahead of all others, until the index has them.
func (c Claims) KeepMerged(ctx context.Context, attempt jobs.Attempt, repo store.Repo, pull store.Pull) error {
	return c.Store.InTurn(ctx, attempt.Installation, func(tx *store.Tx) error {
		if err := tx.ReplaceWatches(ctx, pull.PullID, nil); err != nil {
			return err
		}
		keys, err := tx.AdvanceClaims(ctx, pull.PullID)
		if err != nil {
			return err
		}
		first := map[string]time.Time{}
		for _, key := range keys {
			first[key] = time.Time{}
		}
		// The woken checks wait a while for the new index, so most of them already fail on the merged claim.
		return c.wakeLater(ctx, tx, attempt, pull, first, task.ForRepo(task.Index, repo, attempt.Delivery))
	})
}

// DropMerged ends the claims of pull requests that were merged before the index was made.
func (c Claims) DropMerged(ctx context.Context, attempt jobs.Attempt, merged []store.PullID) error {
	for _, id := range merged {
		pull, err := c.Store.Pull(ctx, id)
		if err == nil && !pull.Open {
			err = c.Drop(ctx, attempt, pull)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// SetMerging stores whether a pull request is about to merge, which makes its claims weigh more.
func (c Claims) SetMerging(ctx context.Context, attempt jobs.Attempt, pull store.Pull, merging bool) error {
	return c.Store.InTurn(ctx, attempt.Installation, func(tx *store.Tx) error {
		since, err := tx.SetMerging(ctx, pull, merging)
		if err != nil {
			return err
		}
		return c.wakeLater(ctx, tx, attempt, pull, since)
	})
}

// wakeLater asks for the pulls that made one of these claims later. Waking the others too would have n pull requests
// with one claim cost n² checks. since holds the times of the pull's own claims, by key.
func (c Claims) wakeLater(
	ctx context.Context, tx *store.Tx, attempt jobs.Attempt, pull store.Pull, since map[string]time.Time, also ...store.Task,
) error {
	waiting, err := tx.Waiting(ctx, attempt.Installation, slices.Sorted(maps.Keys(since)))
	if err != nil {
		return err
	}
	var ids []store.PullID
	for _, claim := range waiting {
		own := store.Claim{Key: claim.Key, Since: since[claim.Key], GitHubID: pull.GitHubID}
		if claim.PullID != pull.PullID && claim.Compare(own) > 0 && !slices.Contains(ids, claim.PullID) {
			ids = append(ids, claim.PullID)
		}
	}
	return c.Queue.AddTx(ctx, tx, append(also, task.Rechecks(attempt.Installation, ids, attempt.Delivery)...)...)
}

// Earlier picks the claims that other pull requests made before this one did. This one's claims date from since, unless
// they are stored already.
func Earlier(stored []store.Claim, pull store.Pull, since time.Time) []store.Claim {
	own := map[string]store.Claim{}
	for _, claim := range stored {
		if claim.PullID == pull.PullID {
			own[claim.Key] = claim
		}
	}
	return slices.DeleteFunc(slices.Clone(stored), func(claim store.Claim) bool {
		mine, found := own[claim.Key]
		if !found {
			mine = store.Claim{Key: claim.Key, Since: since, GitHubID: pull.GitHubID}
		}
		return claim.Compare(mine) >= 0
	})
}

// Same reports whether two results of Earlier mean the same to a check.
func Same(a, b []store.Claim) bool {
	return slices.EqualFunc(a, b, func(a, b store.Claim) bool {
		return a.PullID == b.PullID && a.Merging == b.Merging && bytes.Equal(a.Content, b.Content)
	})
}

// ByPull decodes stored claims for a check.
func ByPull(stored []store.Claim, org *orgs.Org, host github.Host) ([]check.Pull, error) {
	var pulls []check.Pull
	places := map[store.PullID]int{}
	for _, claim := range stored {
		repo, ok := org.Repo(claim.Repo)
		if !ok {
			continue
		}
		if _, seen := places[claim.PullID]; !seen {
			places[claim.PullID] = len(pulls)
			pulls = append(pulls, check.Pull{
				Repo: repo.Name, Private: repo.Private, Number: claim.Number, Merging: claim.Merging,
				Link: host.PullURL(repo.Owner, repo.Name, claim.Number),
			})
		}
		var claims []check.Claim
		if err := json.Unmarshal(claim.Content, &claims); err != nil {
			return nil, fmt.Errorf("read the claims of a pull request: %w", err)
		}
		pull := &pulls[places[claim.PullID]]
		pull.Claims = append(pull.Claims, claims...)
	}
	return pulls, nil
}
