package service

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/store"
)

// timeoutRetryDelay is how long until a check that took too long is tried again.
const timeoutRetryDelay = 6 * time.Hour

var errTooLong = errors.New("fetching and rendering took longer than the server allows (DIBS_CHECK_TIMEOUT)")

// giveUp answers a check that took too long. More tries would keep the author waiting, and a worker busy, for hours.
func (c *checking) giveUp(ctx context.Context, last store.Run, failure error) error {
	c.attempt.Log.Error("a check took too long", "repo", c.repo.FullName(), "head", c.pull.Head, "error", failure)
	if err := c.admitFailure(ctx, last, errTooLong); err != nil {
		return err
	}
	// With the commit on record, a reconciliation does not take the target to have moved.
	return c.Store.SetChecked(ctx, c.pull.PullID, cmp.Or(c.targetTip, c.pull.BaseCommit), c.Today().Add(timeoutRetryDelay))
}

// fail returns a check's failure to the queue. Once the tries are used up, it tells whoever is waiting for the run.
func (c *checking) fail(ctx context.Context, last store.Run, failure error) error {
	// A failed merge group is thrown out of its queue, which no later success undoes.
	sitsOut := c.pull.Number == 0 && github.IsOutage(failure) || errors.Is(failure, errBlankClaims)
	if !c.attempt.Last() || sitsOut && c.attempt.Patient {
		return failure
	}
	return errors.Join(failure, c.admitFailure(ctx, last, failure))
}

// admitFailure finishes the run in progress, if there is one. A failure never changes the verdict on a commit that has
// one: a repeat check posts nothing, and a run that somebody asked for repeats the conclusion.
func (c *checking) admitFailure(ctx context.Context, last store.Run, failure error) error {
	if c.run == nil {
		return nil
	}
	v := c.couldNotRun(failure, c.observed(ctx))
	if c.isFor(last) && last.Conclusion != github.Cancelled {
		v.output.Conclusion = last.Conclusion
		v.remark("The conclusion is that of this commit's last check.")
	}
	return c.publish(ctx, last, v)
}

// observed reports whether the repository was in observe mode when its default branch was last read.
// If that never was, the organisation's file decides.
func (c *checking) observed(ctx context.Context) bool {
	org, err := c.OpenOrg(ctx, c.repo.Installation)
	if err != nil {
		return false
	}
	defer org.Close()
	if index := org.indexes[c.repo.ID].index; index != nil {
		return index.Observes()
	}
	return org.Render.Config.For(c.repo.FullName(), nil).Observe
}
