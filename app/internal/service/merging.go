package service

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/dibs/dibs/app/internal/store"
)

// A pull request is merging if nobody need act for it to merge. The REST API tells of an automatic merge, but not of a
// place in a merge queue: that is known from an event, and from the name of a merge group.

// maxGroupDelay is how long a merge queue may take to make a group.
const maxGroupDelay = 5 * time.Minute

var groupName = regexp.MustCompile(`/pr-(\d+)-[^/]*$`)

// entryOf returns the pull request for which a merge group's branch was made.
func entryOf(repo int64, headRef string) store.PullID {
	var number int
	if match := groupName.FindStringSubmatch(headRef); match != nil {
		number, _ = strconv.Atoi(match[1])
	}
	return pullID(repo, number)
}

// inQueue reports whether a pull request is in a merge queue, given all that is open in its repository.
func inQueue(pull store.Pull, open []store.Pull) bool {
	groups := slices.DeleteFunc(slices.Clone(open), func(p store.Pull) bool { return p.Number != 0 || p.Base != pull.Base })
	if slices.ContainsFunc(groups, func(group store.Pull) bool { return entryOf(group.Repo, group.HeadRef) == pull.PullID }) {
		return true
	}
	// A pull request far back in the queue has no group yet. But if the queue has no group at all after maxGroupDelay,
	// it is empty, and the event that said so was lost.
	return !pull.QueuedAt.IsZero() && (len(groups) > 0 || time.Since(pull.QueuedAt) < maxGroupDelay)
}

// noteMerging stores whether an open pull request is merging, and wakes those that wait behind its claims.
func (c *checking) noteMerging(ctx context.Context) error {
	open, err := c.Store.OpenPulls(ctx, c.repo.ID)
	if err != nil {
		return err
	}
	merging := c.autoMerge || inQueue(c.pull, open)
	if merging == c.pull.Merging {
		return nil
	}
	return c.Store.InTx(ctx, func(tx *store.Tx) error {
		if err := tx.TakeTurn(ctx, c.repo.Installation); err != nil {
			return err
		}
		places, err := tx.SetMerging(ctx, c.pull, merging)
		if err != nil {
			return err
		}
		return c.wakeBehind(ctx, tx, places)
	})
}

// saveGroup stores a merge group, and has its pull request note that it entered or left the queue.
func (c *checking) saveGroup(ctx context.Context) (err error) {
	c.pull, err = c.Store.SavePull(ctx, c.pull)
	if err != nil {
		return err
	}
	if c.pull.Open && c.attempt.Number > 1 { // asking again would end that check's back-off
		return nil
	}
	entry, err := c.Store.Pull(ctx, entryOf(c.repo.ID, c.pull.HeadRef))
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil || !entry.Open || entry.Merging == c.pull.Open {
		return err
	}
	task := repoTask(kindCheck, c.repo, c.attempt.Delivery)
	task.Ref = entry.Ref
	return c.queue.Add(ctx, task)
}
