// Package pulls checks pull requests and merge groups, and finds those whose check is out of date.
//
// A check reads what the pull is now (read.go), compares its merge with the organisation (evaluate.go), and hands the
// verdict to package checkrun. It stores the keys that the verdict rests on, so that a change of one asks for it again.
package pulls

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/dibs/dibs/app/internal/checkrun"
	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/jobs"
	"github.com/dibs/dibs/app/internal/metrics"
	"github.com/dibs/dibs/app/internal/orgs"
	"github.com/dibs/dibs/app/internal/pending"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/app/internal/task"
	"github.com/dibs/dibs/internal/world"
)

const (
	// indexPatience is how long a check waits for a peer's known change to be indexed. Past it, the check goes ahead and
	// is done again if the change affects it.
	indexPatience = 10 * time.Second
	// timeoutRetryDelay is how long until a check that took too long is tried again.
	timeoutRetryDelay = 6 * time.Hour
)

// Checker checks pull requests and merge groups.
type Checker struct {
	Store    *store.Store
	Queue    *jobs.Queue
	GitHub   *github.App
	Orgs     *orgs.Loader
	Renderer *world.Renderer
	Pending  pending.Claims
	Poster   *checkrun.Poster
	Metrics  *metrics.Metrics
	// Today is the clock by which exceptions expire and checks fall due.
	Today func() time.Time
	Policy
}

// Policy holds the operator's choices.
type Policy struct {
	// OnError concludes a check that could not run, and OnUnreadPeer one that lacks a peer.
	OnError, OnUnreadPeer string
	// PeerDeadline is how long after a repository is added checks wait for its first index.
	PeerDeadline time.Duration
	// Timeout bounds the fetching and rendering for one check or index.
	Timeout time.Duration
}

// change is a pull request or a merge group, as one attempt found it. It is passed by value.
type change struct {
	attempt jobs.Attempt
	repo    store.Repo
	pull    store.Pull
	merged  bool
	// since is when it made the claims that are not stored yet.
	since time.Time
	// screening is set if it is judged from the mirror alone, and nothing will be posted.
	screening bool
}

// reserves reports whether the change's claims count against later pull requests, and earlier ones against it. That is
// so only if it targets the default branch, because a backport makes the same claims as its original.
func (ch change) reserves() bool { return !ch.pull.IsGroup() && ch.pull.Base == ch.repo.DefaultBranch }

// Check brings a pull's check run up to date.
func (c *Checker) Check(ctx context.Context, attempt jobs.Attempt, repo store.Repo) error {
	if repo.Archived { // it takes no writes
		return nil
	}
	id := store.PullID{Repo: repo.ID, Ref: attempt.Ref}
	err := c.update(ctx, change{attempt: attempt, repo: repo, pull: store.Pull{PullID: id}})
	if err != nil && attempt.Last() && !task.MustWait(err) { // so that the next reconciliation repeats the check
		return errors.Join(err, c.Store.SetDue(ctx, id, c.Today()))
	}
	return err
}

func (c *Checker) update(ctx context.Context, ch change) error {
	known, err := c.Store.Pull(ctx, ch.pull.PullID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if known.Open && ch.attempt.Target != "" {
		if holds, err := c.screen(ctx, ch.attempt, ch.repo, known); err != nil || holds {
			return err
		}
	}
	if known.Open && ch.attempt.Repeat && ch.attempt.Number == 1 { // a long wait costs no requests
		if err := c.awaitPeers(ctx, ch); err != nil {
			return err
		}
	}
	if strings.HasPrefix(ch.pull.Ref, store.PullPrefix) {
		ch, err = c.readPull(ctx, ch, known)
	} else {
		ch, err = c.readGroup(ctx, ch, known)
	}
	switch {
	case err != nil || !ch.pull.Open && known.Ref == "":
		return err
	case !ch.pull.Open:
		return c.close(ctx, ch)
	}
	return c.answer(ctx, ch)
}

// answer evaluates an open pull, and posts the verdict.
func (c *Checker) answer(ctx context.Context, ch change) error {
	runs, err := c.Poster.Begin(ctx, ch.attempt, ch.repo, ch.pull)
	if err != nil {
		return err
	}
	ch.pull = runs.Pull
	if err := c.awaitPeers(ctx, ch); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	v, err := c.evaluate(limited, ch)
	switch {
	case errors.Is(err, errGroupGone):
		ch.pull.Open = false
		if ch.pull, err = c.saveGroup(ctx, ch); err != nil {
			return err
		}
		return c.close(ctx, ch)
	case err == nil:
	case task.MustWait(err) || ctx.Err() != nil:
		return err
	case limited.Err() != nil:
		return c.giveUp(ctx, ch, runs, v.BaseCommit, err)
	default:
		return c.fail(ctx, ch, runs, err)
	}
	if err := runs.Publish(ctx, v); err != nil {
		return err
	}
	return c.Store.SetChecked(ctx, ch.pull.PullID, v.BaseCommit, v.RecheckAt)
}

// awaitPeers asks to wait while a peer is being indexed: for the first time, after an upgrade, or after a push.
func (c *Checker) awaitPeers(ctx context.Context, ch change) error {
	if !ch.repo.Registered {
		return nil
	}
	awaited, err := c.Store.AwaitedRepos(ctx, ch.repo.Installation)
	if err != nil {
		return err
	}
	for _, peer := range awaited {
		switch {
		case peer.ID == ch.repo.ID:
		case peer.Rebuilding(),
			peer.IndexedAt.IsZero() && time.Since(peer.AddedAt) < c.PeerDeadline,
			peer.Indexing && peer.Problem == "" && time.Since(ch.attempt.Since) < min(indexPatience, c.PeerDeadline):
			return task.WaitLonger(ch.attempt)
		}
	}
	return nil
}

// close frees a pull's claims for later ones, and leaves none of its runs in progress.
func (c *Checker) close(ctx context.Context, ch change) (err error) {
	if ch.merged && ch.reserves() && ch.repo.Registered {
		err = c.Pending.KeepMerged(ctx, ch.attempt, ch.repo, ch.pull)
	} else {
		err = c.Pending.Drop(ctx, ch.attempt, ch.pull)
	}
	if err != nil {
		return err
	}
	if err := c.Poster.Close(ctx, ch.attempt, ch.repo, ch.pull); err != nil {
		return err
	}
	session := c.Orgs.Mirrors.Session()
	defer session.Close()
	if err := session.Mirror(ch.repo.ID).Drop(ctx, ch.pull.HeadRef); err != nil {
		ch.attempt.Log.Warn("could not drop a closed change from its mirror", "error", err)
	}
	return nil
}

// giveUp answers a check that took too long. More tries would keep the author waiting, and a worker busy, for hours.
// tip is the target's commit, if the check got as far as fetching it.
func (c *Checker) giveUp(ctx context.Context, ch change, runs *checkrun.Runs, tip string, failure error) error {
	const problem = "fetching and rendering took longer than the server allows (DIBS_CHECK_TIMEOUT)"
	ch.attempt.Log.Error("a check took too long", "repo", ch.repo.FullName(), "head", ch.pull.Head, "error", failure)
	if err := c.postFailure(ctx, ch, runs, problem); err != nil {
		return err
	}
	if tip == "" && ch.reserves() {
		tip = ch.repo.Commit
	}
	// With the commit on record, a reconciliation does not take the target to have moved.
	return c.Store.SetChecked(ctx, ch.pull.PullID, cmp.Or(tip, ch.pull.BaseCommit), c.Today().Add(timeoutRetryDelay))
}

// fail returns a check's failure to the queue. Once the tries are used up, it tells whoever is waiting for the run.
func (c *Checker) fail(ctx context.Context, ch change, runs *checkrun.Runs, failure error) error {
	// A failed merge group is thrown out of its queue, which no later success undoes.
	worthWaiting := ch.pull.IsGroup() && github.IsOutage(failure) || errors.Is(failure, errBlankClaims)
	if !ch.attempt.Last() || worthWaiting && ch.attempt.Patient {
		return failure
	}
	return errors.Join(failure, c.postFailure(ctx, ch, runs, orgs.Cause(ch.repo, failure)))
}

// postFailure finishes the run in progress, if there is one. A failure never changes the verdict on a commit that has
// one: a repeat check posts nothing, and a run that somebody asked for repeats the conclusion.
func (c *Checker) postFailure(ctx context.Context, ch change, runs *checkrun.Runs, problem string) error {
	if !runs.InProgress() {
		return nil
	}
	v := checkrun.CouldNotRun(ch.pull, c.OnError, problem, ch.attempt.Delivery)
	switch {
	case runs.Concluded():
		v.Output.Conclusion = runs.Last.Conclusion
		v.Remark("The conclusion is that of this commit's last check.")
	case c.observed(ctx, ch.repo):
		v.Output.Conclusion = github.Neutral
	}
	return runs.Publish(ctx, v)
}

// observed reports whether the repository was in observe mode when its default branch was last read.
// If that never was, the organisation's file decides.
func (c *Checker) observed(ctx context.Context, repo store.Repo) bool {
	org, err := c.Orgs.Open(ctx, repo.Installation)
	if err != nil {
		return false
	}
	defer org.Close()
	if index := org.Index(repo.ID); index != nil {
		return index.Observes()
	}
	return org.Render.Config.For(repo.FullName(), nil).Observe
}
