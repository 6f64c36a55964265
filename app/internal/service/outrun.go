package service

import (
	"context"
	"slices"
	"time"

	"github.com/dibs/dibs/app/internal/jobs"
	"github.com/dibs/dibs/app/internal/store"
)

// redoPatience is how long results that are already out of date are held back.
const redoPatience = 2 * time.Minute

// basis is what a result rests on.
type basis struct {
	org     *Org
	line    *waitingLine
	watched []string
	started time.Time
}

// redoIfOutrun looks for a change that was stored while the check ran, and so found no watch to wake. The result is
// then held back, since a moment of green is enough for an automatic merge, unless the author has waited long.
func (c *checking) redoIfOutrun(ctx context.Context, b basis) error {
	outrun, err := c.indexesChanged(ctx, b)
	if err == nil && !outrun {
		outrun, err = b.line.changed(ctx)
	}
	if err != nil || !outrun {
		return err
	}
	if time.Since(c.attempt.Since) < redoPatience {
		return jobs.Wait(0)
	}
	return c.queue.Add(ctx, recheckTasks(c.repo.Installation, []store.PullID{c.pull.PullID}, "")...)
}

// indexesChanged reports whether the target has moved, or a watched key has changed, since the check began.
func (c *checking) indexesChanged(ctx context.Context, b basis) (bool, error) {
	repos, indexes, err := c.readRepos(ctx, c.repo.Installation)
	if err != nil {
		return false, err
	}
	var changed []string
	for _, peer := range repos {
		if peer.ID == c.repo.ID {
			if c.standsInLine() && peer.Commit != c.targetTip && peer.IndexedAt.After(b.started) {
				return true, nil
			}
			continue
		}
		if indexes[peer.ID].digest != b.org.indexes[peer.ID].digest {
			changed = append(changed, changedKeys(b.org.indexes[peer.ID].index, indexes[peer.ID].index)...)
		}
		if peer.Problem == "" && !peer.IndexedAt.IsZero() && (peer.Digest == "" || indexes[peer.ID].index != nil) {
			changed = append(changed, peerWatch(peer.ID))
		}
	}
	return slices.ContainsFunc(changed, func(key string) bool {
		_, found := slices.BinarySearch(b.watched, store.KeyOf(key))
		return found
	}), nil
}
