package service

import (
	"context"
	"slices"

	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/store"
)

// Twins are open pull requests with one head. GitHub keeps runs by commit and heeds the newest, so a twin with a harmless
// target could turn the other green.

// keepFailureLast has a failure posted again if a milder run of the same commit was started after it.
func (c *checking) keepFailureLast(ctx context.Context) error {
	runs, err := c.Store.LastRuns(ctx, c.repo.ID, c.pull.Head)
	if err != nil {
		return err
	}
	for _, run := range runs {
		hides := func(other store.Run) bool { return other.Conclusion != github.Failure && other.GitHubID > run.GitHubID }
		if run.Conclusion == github.Failure && slices.ContainsFunc(runs, hides) {
			return c.rerun(ctx, run.PullID)
		}
	}
	return nil
}

// rerunTwins has the wanted runs of other pull requests with a head posted again.
func (c *checking) rerunTwins(ctx context.Context, head string, wanted func(store.Run) bool) error {
	twins, err := c.Store.LastRuns(ctx, c.repo.ID, head)
	if err != nil {
		return err
	}
	for _, twin := range twins {
		if twin.PullID != c.pull.PullID && wanted(twin) {
			if err := c.rerun(ctx, twin.PullID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *checking) rerun(ctx context.Context, pull store.PullID) error {
	return c.Store.InTx(ctx, func(tx *store.Tx) error {
		if err := tx.SetRerun(ctx, pull); err != nil {
			return err
		}
		return c.queue.AddTx(ctx, tx, recheckTasks(c.repo.Installation, []store.PullID{pull}, c.attempt.Delivery)...)
	})
}
