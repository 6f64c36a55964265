package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/jobs"
	"github.com/dibs/dibs/app/internal/store"
)

// indexPatience is how long a check waits for a peer's known change to be indexed. Past it, the check goes ahead and is
// done again if the change affects it.
const indexPatience = 10 * time.Second

// slowPatience is how long until a check that took too long is tried again.
const slowPatience = 6 * time.Hour

var (
	// errGroupGone says that a merge group has left the queue.
	errGroupGone = errors.New("the merge group's branch is gone")
	errTooLong   = errors.New("fetching and rendering took longer than the server allows (DIBS_CHECK_TIMEOUT)")
)

// checking is one attempt to bring a pull's check run up to date.
type checking struct {
	*Service
	attempt jobs.Attempt
	client  *github.Client
	repo    store.Repo
	pull    store.Pull
	// merged is set for a pull request that has been merged. since is when it made the claims that are not stored yet.
	merged bool
	since  time.Time
	// targetTip is the target's commit, as far as it is known.
	targetTip string
	// run is the run in progress, if there is one, and sent the number of its annotations that GitHub has.
	run  *store.Run
	sent int
}

func (s *Service) check(ctx context.Context, attempt jobs.Attempt, repo store.Repo) error {
	c := &checking{Service: s, attempt: attempt, client: s.GitHub.Client(repo.Installation), repo: repo}
	c.pull.PullID = store.PullID{Repo: repo.ID, Ref: attempt.Ref}
	if repo.Archived { // it takes no writes
		return nil
	}
	known, err := s.Store.Pull(ctx, c.pull.PullID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if known.Open && attempt.Repeat && attempt.Number == 1 { // a long wait costs no requests
		if err := c.awaitPeers(ctx); err != nil {
			return err
		}
	}
	if err := c.readPull(ctx, known); err != nil || !c.pull.Open && known.Ref == "" {
		return err
	}
	if c.pull, err = s.Store.SavePull(ctx, c.pull); err != nil {
		return err
	}
	if !c.pull.Open {
		return c.close(ctx)
	}
	return c.answer(ctx)
}

func (c *checking) answer(ctx context.Context) error {
	last, err := c.prepareRun(ctx)
	if err != nil {
		return err
	}
	if err := c.awaitPeers(ctx); err != nil {
		return err
	}
	if c.standsInLine() {
		c.targetTip = c.repo.Commit
	}
	limited, cancel := context.WithTimeout(ctx, c.Policy.Timeout)
	defer cancel()
	v, err := c.evaluate(limited)
	_, rateLimited := errors.AsType[*github.LimitError](err)
	_, waiting := errors.AsType[*jobs.WaitError](err)
	switch {
	case errors.Is(err, errGroupGone):
		c.pull.Open = false
		if _, err := c.Store.SavePull(ctx, c.pull); err != nil {
			return err
		}
		return c.close(ctx)
	case err == nil:
	case rateLimited || waiting || ctx.Err() != nil:
		return err
	case limited.Err() != nil: // more tries would keep the author waiting, and a worker busy, for hours
		c.attempt.Log.Error("a check took too long", "repo", c.repo.FullName(), "head", c.pull.Head, "error", err)
		v = c.couldNotRun(errTooLong, c.observed(ctx))
		// With the commit on record, a reconciliation does not take the target to have moved.
		v.recheckAt, v.baseCommit = v.recheckAt.Add(slowPatience), cmp.Or(c.targetTip, v.baseCommit)
	case !c.attempt.Last():
		return err
	default:
		c.attempt.Log.Error("could not check a change", "repo", c.repo.FullName(), "head", c.pull.Head, "error", err)
		v = c.couldNotRun(err, c.observed(ctx))
	}
	if err := c.publish(ctx, last, v); err != nil {
		return err
	}
	return c.Store.SetChecked(ctx, c.pull.PullID, v.baseCommit, v.recheckAt)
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

// readPull finds out what the pull is now.
func (c *checking) readPull(ctx context.Context, known store.Pull) error {
	digits, isRequest := strings.CutPrefix(c.pull.Ref, pullRef)
	if !isRequest {
		return c.readGroup(ctx, known)
	}
	number, err := strconv.Atoi(digits)
	if err != nil {
		return err
	}
	found, err := c.client.Pull(ctx, c.repo.Owner, c.repo.Name, number)
	if github.IsNotFound(err) && c.attempt.Last() { // GitHub's staff can delete one
		c.pull, c.pull.Open = known, false
		return nil
	}
	if github.IsNotFound(err) || err == nil && found.Repo.ID != c.repo.ID {
		return errors.Join(errMoved, err, c.queue.Add(ctx, syncTask(c.repo.Installation, c.attempt.Delivery)))
	} else if err != nil {
		return err
	}
	if lagsBehind(found, c.attempt.Args) {
		return jobs.Wait(time.Second)
	}
	c.pull = store.Pull{
		PullID: c.pull.PullID, Number: number, GitHubID: found.ID, Title: found.Title, Author: found.Author,
		Head: found.Head, HeadRef: "refs/pull/" + digits + "/head", Base: found.Base, Open: found.Open, SeenAt: time.Now(),
	}
	c.merged, c.since = found.Merged, found.UpdatedAt
	if known.BaseCommit == "" && (known.Ref == "" || known.Open) { // no check has told yet what it claimed at the start
		c.since = found.CreatedAt
	}
	return c.adopt(ctx, found.Repo)
}

func (c *checking) readGroup(ctx context.Context, known store.Pull) error {
	if c.attempt.Args == "" {
		c.pull = known
	} else {
		var args groupArgs
		if err := json.Unmarshal([]byte(c.attempt.Args), &args); err != nil {
			return err
		}
		c.pull = store.Pull{
			PullID: c.pull.PullID, Head: args.HeadSHA, HeadRef: args.HeadRef, Open: !args.Destroyed, SeenAt: time.Now(),
			Base: strings.TrimPrefix(args.BaseRef, branchPrefix), BaseCommit: args.BaseSHA,
		}
	}
	if !c.pull.Open {
		return nil
	}
	// Nothing lists merge groups, so one must be on record before GitHub can fail.
	if _, err := c.Store.SavePull(ctx, c.pull); err != nil {
		return err
	}
	fresh, err := c.client.Repo(ctx, c.repo.ID)
	if err != nil {
		return err
	}
	return c.adopt(ctx, fresh)
}

// adopt goes by what GitHub says of the repository now, since its visibility decides what the run may tell.
func (c *checking) adopt(ctx context.Context, fresh github.Repo) error {
	if updated(c.repo, fresh) == c.repo {
		return nil
	}
	c.repo = updated(c.repo, fresh)
	return c.queue.Add(ctx, syncTask(c.repo.Installation, c.attempt.Delivery))
}

// awaitPeers asks to wait while a peer's first index, or that of a change, is about to be there.
func (c *checking) awaitPeers(ctx context.Context) error {
	if !c.repo.Registered {
		return nil
	}
	awaited, err := c.Store.AwaitedRepos(ctx, c.repo.Installation)
	if err != nil {
		return err
	}
	for _, peer := range awaited {
		switch {
		case peer.ID == c.repo.ID:
		case peer.IndexedAt.IsZero() && time.Since(peer.AddedAt) < c.Policy.PeerDeadline,
			peer.Indexing && peer.Problem == "" && time.Since(c.attempt.Since) < min(indexPatience, c.Policy.PeerDeadline):
			return waitLonger(c.attempt)
		}
	}
	return nil
}

// close frees a pull's claims for those behind it, and leaves none of its runs in progress.
func (c *checking) close(ctx context.Context) error {
	if err := c.giveUpClaims(ctx); err != nil {
		return err
	}
	if err := c.resumeRuns(ctx); err != nil {
		return err
	}
	if err := c.rerunTwins(ctx, c.pull.Head, func(store.Run) bool { return true }); err != nil {
		return err
	}
	session := c.Mirrors.Session()
	defer session.Close()
	if err := session.Mirror(c.repo.ID).Drop(ctx, c.pull.HeadRef); err != nil {
		c.attempt.Log.Warn("could not drop a closed change from its mirror", "error", err)
	}
	return nil
}
