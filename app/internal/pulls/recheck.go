package pulls

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dibs/dibs/app/internal/checkrun"
	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/jobs"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/app/internal/task"
	"github.com/dibs/dibs/internal/source/git"
)

// Sweep finds the pulls of a repository whose check is missing or out of date.
func (c *Checker) Sweep(ctx context.Context, attempt jobs.Attempt, repo store.Repo) error {
	if repo.Archived {
		return nil
	}
	// Reading the database first keeps a pull request that opens meanwhile from looking closed.
	stored, err := c.Store.OpenPulls(ctx, repo.ID)
	if err != nil {
		return err
	}
	due, err := c.Store.UnsettledPulls(ctx, repo.ID, c.Today())
	if err != nil {
		return err
	}
	open, err := c.GitHub.Client(repo.Installation).OpenPulls(ctx, repo.Owner, repo.Name)
	if err != nil {
		return err
	}
	due = slices.Concat(due, differing(repo.ID, stored, open))
	if repo.Registered { // a merge group may be gone
		due = append(due, store.PickPulls(stored, store.Pull.IsGroup)...)
	}
	moved, err := c.movedTargets(ctx, repo, stored, attempt.Delivery)
	if err != nil {
		return err
	}
	return c.Queue.Add(ctx, append(task.Rechecks(repo.Installation, due, attempt.Delivery), moved...)...)
}

// differing returns the pull requests that were opened, pushed to, retargeted, renamed, set to merge or closed unnoticed.
func differing(repo int64, stored []store.Pull, open []github.Pull) []store.PullID {
	unlisted := map[int]store.Pull{}
	for _, pull := range stored {
		unlisted[pull.Number] = pull
	}
	var ids []store.PullID
	for _, pull := range open {
		known := unlisted[pull.Number]
		edited := known.Head != pull.Head || known.Base != pull.Base || known.Title != pull.Title
		if edited || known.Merging != (pull.AutoMerge || inQueue(known, stored)) {
			ids = append(ids, store.PullRequestID(repo, pull.Number))
		}
		delete(unlisted, pull.Number)
	}
	return append(ids, store.PickPulls(stored, func(p store.Pull) bool { return !p.IsGroup() && unlisted[p.Number].Open })...)
}

// movedTargets asks to follow each branch that has moved since a pull request was checked against it.
func (c *Checker) movedTargets(ctx context.Context, repo store.Repo, pulls []store.Pull, delivery string) ([]store.Task, error) {
	var tasks []store.Task
	seen := map[string]bool{}
	for _, pull := range pulls {
		if seen[pull.Base] || pull.IsGroup() || !repo.Registered {
			continue
		}
		seen[pull.Base] = true
		tip := repo.Commit
		if pull.Base != repo.DefaultBranch {
			var err error
			tip, err = c.GitHub.Client(repo.Installation).Tip(ctx, repo.Owner, repo.Name, pull.Base)
			if err != nil {
				return nil, err
			}
		}
		if store.Lagging(pulls, pull.Base, tip) != nil {
			tasks = append(tasks, task.NewTarget(repo, pull.Base, delivery))
		}
	}
	return tasks, nil
}

// A push to a branch rarely affects the pull requests that target it, but no comparison of paths or subjects can prove
// that: a new ApplicationSet deploys a folder that only a pull request adds, and the two have nothing in common. So each
// is screened. Its merge with the new tip is judged from the mirror and the render cache, which takes no request, and it
// is checked again only if that gives another verdict.

// FollowTarget fetches a branch, and has the pull requests screened that were checked against another of its commits.
// It alone sets a task's Target, so an older commit never replaces a newer.
func (c *Checker) FollowTarget(ctx context.Context, attempt jobs.Attempt, repo store.Repo) error {
	if !repo.Registered || repo.Archived {
		return nil
	}
	session := c.Orgs.Mirrors.Session()
	defer session.Close()
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	var tip string // stays empty if the branch is gone, which calls for whole checks
	snapshot, err := c.Orgs.Branch(limited, session.Mirror(repo.ID), repo, attempt.Ref)
	if err == nil {
		tip = snapshot.Commit()
	} else if !errors.Is(err, git.ErrNoRef) {
		return err
	}
	pulls, err := c.Store.OpenPulls(ctx, repo.ID)
	if err != nil {
		return err
	}
	tasks := task.Rechecks(repo.Installation, store.Lagging(pulls, attempt.Ref, tip), attempt.Delivery)
	for i := range tasks {
		tasks[i].Target = tip
	}
	return c.Queue.Add(ctx, tasks...)
}

// screen reports whether a pull request's last run still holds, now that its target has moved.
func (c *Checker) screen(ctx context.Context, attempt jobs.Attempt, repo store.Repo, known store.Pull) (holds bool, err error) {
	// Round down to GitHub's whole seconds, or a pull request that is opened a moment later would seem the earlier.
	ch := change{attempt: attempt, repo: repo, pull: known, since: time.Now().Truncate(time.Second), screening: true}
	last, err := c.Store.Run(ctx, known.Run)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return false, err
	}
	unfinished, err := c.Store.UnfinishedRuns(ctx, known.PullID)
	if err != nil || len(unfinished) > 0 || known.Rerun || !checkrun.IsFor(known, last) || last.Problem != "" {
		return false, err
	}
	if err := c.awaitPeers(ctx, ch); err != nil {
		return false, err
	}
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	v, err := c.evaluate(limited, ch)
	switch {
	case task.MustWait(err):
		return false, err
	case err != nil: // as when this replica's mirror lacks a commit
		ch.attempt.Log.Debug("could not tell whether a change is affected, so it is checked again", "error", err)
		return false, ctx.Err()
	case v.Digest != last.Digest:
		return false, nil
	}
	c.Metrics.Unchanged()
	return true, c.Store.SetChecked(ctx, known.PullID, v.BaseCommit, v.RecheckAt)
}
