package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dibs/dibs/app/internal/jobs"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/checks"
	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/render"
	"github.com/dibs/dibs/render/config"
)

// groupTries is how often a new merge group's branch is looked for. It may take a moment to appear.
const groupTries = 3

// redoPatience is how long results that are already out of date are held back.
const redoPatience = 2 * time.Minute

// evaluate checks the pull, and stores what it claims and watches.
func (c *checking) evaluate(ctx context.Context) (verdict, error) {
	if !c.repo.Registered {
		return c.unregistered(), c.record(ctx, nil, nil)
	}
	started, session := time.Now(), c.Mirrors.Session()
	defer session.Close()
	comparison, err := c.compare(ctx, session.Mirror(c.repo.ID))
	if err != nil {
		return verdict{}, err
	}
	org, err := c.OpenOrg(ctx, c.repo.Installation)
	if err != nil {
		return verdict{}, err
	}
	defer org.Close()
	if err := c.awaitUnreadable(ctx, org); err != nil {
		return verdict{}, err
	}
	// By id, since the registry may still have it under an older name.
	if stored, _ := org.Repo(c.repo.ID); stored.Name != c.repo.Name {
		org.Render.Peers = slices.DeleteFunc(org.Render.Peers, func(peer render.Repo) bool { return peer.Name == stored.Name })
	}
	line := &waitingLine{checking: c, org: org}
	options := checks.Options{Renderer: c.Renderer, Repo: c.describe(c.repo), Comparison: comparison, Org: org.Render, Now: c.Today()}
	options.Repo.Snapshot = comparison.Merge
	if c.standsInLine() {
		options.Earlier = line.earlier
	}
	result, err := checks.Run(ctx, options)
	if bad, ok := errors.AsType[*config.Error](err); ok {
		return c.badConfig(ctx, bad, comparison), c.record(ctx, nil, nil)
	} else if err != nil {
		return verdict{}, err
	}
	told, err := c.compose(ctx, org, result)
	if err != nil {
		return verdict{}, err
	}
	watched, err := c.remember(ctx, org, line, result)
	if err != nil {
		return verdict{}, err
	}
	if err := c.redoIfOutrun(ctx, basis{org, line, watched, comparison.Base.Commit(), started}); err != nil {
		return verdict{}, err
	}
	return c.judge(org, result, told, comparison.Base.Commit())
}

// awaitUnreadable has the indexes made again that cannot be decoded, and waits for them as for a new repository's.
func (c *checking) awaitUnreadable(ctx context.Context, org *Org) error {
	var tasks []store.Task
	for _, peer := range org.unreadable {
		if peer.Problem == "" && time.Since(c.attempt.Since) < c.Policy.PeerDeadline {
			tasks = append(tasks, repoTask(kindIndex, peer, c.attempt.Delivery))
		}
	}
	if err := c.queue.Add(ctx, tasks...); err != nil || tasks == nil {
		return err
	}
	return waitLonger(c.attempt)
}

func (c *checking) compare(ctx context.Context, mirror *render.Mirror) (*render.Comparison, error) {
	base, refs := c.pull.BaseCommit, []string{c.pull.HeadRef}
	if c.pull.Number != 0 {
		base = branchPrefix + c.pull.Base
		refs = append(refs, base)
	}
	err := c.fetch(ctx, mirror, c.repo, refs...)
	if c.pull.Number == 0 && errors.Is(err, render.ErrNoRef) && (c.pull.Run != "" || c.attempt.Number >= groupTries) {
		return nil, errGroupGone
	} else if err != nil {
		return nil, err
	}
	comparison, err := mirror.Compare(ctx, base, c.pull.Head)
	if err != nil {
		return nil, &fetchError{c.repo.ID, err}
	}
	return comparison, nil
}

// compose words a result for the repository's readers. Before a public run names a peer, GitHub is asked whether that
// is still public: the event that says otherwise may be late or lost.
func (c *checking) compose(ctx context.Context, org *Org, result *checks.Result) (*report.Report, error) {
	if c.repo.Private {
		return result.Report(checks.Reader{}), nil
	}
	var named []int64
	for _, name := range result.Repos() {
		if peer, ok := org.Named(name); ok && peer.ID != c.repo.ID && !peer.Private {
			named = append(named, peer.ID)
		}
	}
	public, err := c.client.ArePublic(ctx, named, len(org.Repos))
	if err != nil {
		return nil, err
	}
	if !public { // this check read one as a public one, so start afresh
		return nil, errors.Join(errMoved, c.queue.Add(ctx, syncTask(c.repo.Installation, c.attempt.Delivery)))
	}
	return result.Report(checks.Public()), nil
}

// remember stores the pull's claims and watches, and returns the keys of those in order.
func (c *checking) remember(ctx context.Context, org *Org, line *waitingLine, result *checks.Result) ([]string, error) {
	watches := result.Watches()
	for _, peer := range org.Repos {
		if peer.Registered && peer.ID != c.repo.ID && (peer.IndexedAt.IsZero() || peer.Problem != "") {
			watches = append(watches, peerWatch(peer.ID))
		}
	}
	var claims []checks.Claim
	if c.standsInLine() {
		claims = result.Added()
	}
	keys := store.KeysOf(watches)
	for _, key := range line.keys {
		keys = append(keys, store.LineWatch(key))
	}
	slices.Sort(keys)
	return keys, c.record(ctx, claims, keys)
}

// basis is what a result rests on.
type basis struct {
	org        *Org
	line       *waitingLine
	watched    []string
	baseCommit string
	started    time.Time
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
			if c.standsInLine() && peer.Commit != b.baseCommit && peer.IndexedAt.After(b.started) {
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
