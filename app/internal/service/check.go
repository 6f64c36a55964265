package service

import (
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

// errGroupGone says that a merge group has left the queue.
var errGroupGone = errors.New("the merge group's branch is gone")

// checking is one attempt to bring a pull's check run up to date.
type checking struct {
	*Service
	attempt jobs.Attempt
	client  *github.Client
	repo    store.Repo
	pull    store.Pull
	// merged and autoMerge are what GitHub says of a pull request. since is when it made the claims that are not stored yet.
	merged, autoMerge bool
	since             time.Time
	// screening is set while the pull is judged from the mirror alone, and nothing will be posted.
	screening bool
	// targetTip is the target's commit, as far as it is known.
	targetTip string
	// run is the run in progress, if there is one, and sent the number of its annotations that GitHub has.
	run  *store.Run
	sent int
}

func (s *Service) check(ctx context.Context, attempt jobs.Attempt, repo store.Repo) error {
	if repo.Archived { // it takes no writes
		return nil
	}
	c := &checking{Service: s, attempt: attempt, client: s.GitHub.Client(repo.Installation), repo: repo}
	c.pull.PullID = store.PullID{Repo: repo.ID, Ref: attempt.Ref}
	err := c.update(ctx)
	if err != nil && attempt.Last() && !mustWait(err) { // else no reconciliation would know that a repeat is owed
		return errors.Join(err, s.Store.SetDue(ctx, store.PullID{Repo: repo.ID, Ref: attempt.Ref}, s.Today()))
	}
	return err
}

func (c *checking) update(ctx context.Context) error {
	known, err := c.Store.Pull(ctx, c.pull.PullID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if known.Open && c.attempt.Target != "" {
		if holds, err := c.screen(ctx, c.attempt, c.repo, known); err != nil || holds {
			return err
		}
	}
	if known.Open && c.attempt.Repeat && c.attempt.Number == 1 { // a long wait costs no requests
		if err := c.awaitPeers(ctx); err != nil {
			return err
		}
	}
	if strings.HasPrefix(c.pull.Ref, pullRef) {
		err = c.readPull(ctx, known)
	} else {
		err = c.readGroup(ctx, known)
	}
	switch {
	case err != nil || !c.pull.Open && known.Ref == "":
		return err
	case !c.pull.Open:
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
	switch {
	case errors.Is(err, errGroupGone):
		c.pull.Open = false
		if err := c.saveGroup(ctx); err != nil {
			return err
		}
		return c.close(ctx)
	case err == nil:
	case mustWait(err) || ctx.Err() != nil:
		return err
	case limited.Err() != nil:
		return c.giveUp(ctx, last, err)
	default:
		return c.fail(ctx, last, err)
	}
	if err := c.publish(ctx, last, v); err != nil {
		return err
	}
	return c.Store.SetChecked(ctx, c.pull.PullID, v.baseCommit, v.recheckAt)
}

// readPull finds out what a pull request is now, and stores that.
func (c *checking) readPull(ctx context.Context, known store.Pull) error {
	digits := strings.TrimPrefix(c.pull.Ref, pullRef)
	number, err := strconv.Atoi(digits)
	if err != nil {
		return err
	}
	found, err := c.client.Pull(ctx, c.repo.Owner, c.repo.Name, number)
	if github.IsNotFound(err) && c.attempt.Last() {
		return c.forgetPull(ctx, known, number, err)
	}
	if github.IsNotFound(err) || err == nil && found.Repo.ID != c.repo.ID {
		return errors.Join(errMoved, err, c.queue.Add(ctx, syncTask(c.repo.Installation, c.attempt.Delivery)))
	} else if err != nil {
		return err
	}
	if lagsBehind(found, c.attempt.Args) {
		return jobs.Wait(time.Second)
	}
	c.merged, c.autoMerge, c.since = found.Merged, found.AutoMerge, found.UpdatedAt
	if known.BaseCommit == "" && (known.Ref == "" || known.Open) { // no check has told yet what it claimed at the start
		c.since = found.CreatedAt
	}
	if err := c.adopt(ctx, found.Repo); err != nil || !found.Open && known.Ref == "" {
		return err
	}
	c.pull, err = c.Store.SavePull(ctx, store.Pull{
		PullID: c.pull.PullID, Number: number, GitHubID: found.ID, Title: found.Title, Author: found.Author,
		Head: found.Head, HeadRef: "refs/pull/" + digits + "/head", Base: found.Base, Open: found.Open, SeenAt: time.Now(),
	})
	if err != nil || !found.Open {
		return err
	}
	return c.noteMerging(ctx)
}

// forgetPull stores a pull request as closed, if GitHub confirms its 404. GitHub's staff can delete a pull request,
// and a repository can switch pull requests off.
func (c *checking) forgetPull(ctx context.Context, known store.Pull, number int, denial error) error {
	gone, err := c.client.PullIsGone(ctx, github.Repo{ID: c.repo.ID, Owner: c.repo.Owner, Name: c.repo.Name}, number)
	if !gone {
		return errors.Join(denial, err)
	}
	if known.Ref != "" {
		known.Open = false
		c.pull, err = c.Store.SavePull(ctx, known)
	}
	return err
}

// readGroup takes a merge group from its event or else from the database, since nothing lists them.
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
			Base: strings.TrimPrefix(args.BaseRef, branchPrefix),
		}
	}
	if !c.pull.Open && known.Ref == "" {
		return nil
	}
	// Store the group before any request that can fail, since GitHub has no list to find it in again.
	if err := c.saveGroup(ctx); err != nil || !c.pull.Open {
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

// awaitPeers asks to wait while a peer is being indexed: for the first time, after an upgrade, or after a push.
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
		case rebuilding(peer),
			peer.IndexedAt.IsZero() && time.Since(peer.AddedAt) < c.Policy.PeerDeadline,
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
