package pulls

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs/app/internal/checkrun"
	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/jobs"
	"github.com/dibs/dibs/app/internal/orgs"
	"github.com/dibs/dibs/app/internal/pending"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/app/internal/task"
	"github.com/dibs/dibs/internal/check"
	"github.com/dibs/dibs/internal/source/git"
	"github.com/dibs/dibs/internal/world"
	"github.com/dibs/dibs/render/config"
)

const (
	// groupTries is how often a new merge group's branch is looked for. It may take a moment to appear.
	groupTries = 3
	// redoPatience is how long results that are already out of date are held back.
	redoPatience = 2 * time.Minute
)

var (
	errGroupGone   = errors.New("the merge group's branch is gone")
	errBlankClaims = errors.New("an earlier pull request with one of these claims has not been checked since the upgrade")
)

// basis is what a result rests on.
type basis struct {
	started    time.Time
	org        *orgs.Org
	comparison *git.Comparison
	// earlier holds other pull requests' claims on keys. watched holds all keys that could change the result, sorted.
	earlier       []store.Claim
	keys, watched []string
}

// evaluate checks the pull, and stores what it claims and watches. With an error, the verdict has only its
// BaseCommit, if that is known.
func (c *Checker) evaluate(ctx context.Context, ch change) (checkrun.Verdict, error) {
	if !ch.repo.Registered {
		return checkrun.Unregistered(ch.repo, ch.pull), c.Pending.Drop(ctx, ch.attempt, ch.pull)
	}
	started, session := time.Now(), c.Orgs.Mirrors.Session()
	defer session.Close()
	comparison, err := c.compare(ctx, ch, session.Mirror(ch.repo.ID))
	if err != nil {
		return checkrun.Verdict{}, err
	}
	if bad := breaksOrgConfig(ctx, ch.repo, comparison); bad != nil {
		return checkrun.BadConfig(ctx, orgs.ConfigFile, bad, comparison), c.Pending.Drop(ctx, ch.attempt, ch.pull)
	}
	v, err := c.judge(ctx, ch, basis{started: started, comparison: comparison})
	v.BaseCommit = comparison.Base.Commit()
	return v, err
}

// judge runs the rules on a comparison, and makes sure that the result still holds.
func (c *Checker) judge(ctx context.Context, ch change, b basis) (none checkrun.Verdict, err error) {
	b.org, err = c.Orgs.Open(ctx, ch.repo.Installation)
	if err != nil {
		return none, err
	}
	defer b.org.Close()
	if err := c.awaitUnreadable(ctx, ch, b.org); err != nil {
		return none, err
	}
	options := c.optionsFor(ch.repo, b.org, b.comparison)
	options.Repo.Target, options.Repo.Branches = ch.pull.Base, c.Orgs.Branches(b.org, ch.repo)
	if ch.reserves() {
		options.Earlier = func(ctx context.Context, subjects []string) (_ []check.Pull, err error) {
			b.keys = store.KeysOf(subjects)
			if b.earlier, err = c.earlierClaims(ctx, ch, b.keys); err != nil {
				return nil, err
			}
			return pending.ByPull(b.earlier, b.org, c.Orgs.Host)
		}
	}
	result, err := check.Run(ctx, options)
	if bad, ok := errors.AsType[*config.Error](err); ok {
		return checkrun.BadConfig(ctx, config.FileName, bad, b.comparison), c.Pending.Drop(ctx, ch.attempt, ch.pull)
	} else if err != nil {
		return none, err
	}
	reader, err := c.readerOf(ctx, ch, b.org, result)
	if err != nil {
		return none, err
	}
	var claims []check.Claim
	if ch.reserves() {
		claims = result.Added()
	}
	b.watched = watchesOf(ch.repo, b, result)
	if err := c.Pending.Record(ctx, ch.attempt, ch.pull, claims, ch.since, b.watched); err != nil {
		return none, err
	}
	if err := c.redoIfStale(ctx, ch, b); err != nil {
		return none, err
	}
	if err := c.awaitBlankClaims(ctx, ch, b.earlier); err != nil {
		return none, err
	}
	return checkrun.Judge(checkrun.Checked{
		Host: c.Orgs.Host, Org: b.org, Repo: ch.repo, Head: ch.pull.Head,
		Result: result, Report: result.Report(reader), Now: c.Today(), OnUnreadPeer: c.OnUnreadPeer,
	})
}

func (c *Checker) optionsFor(repo store.Repo, org *orgs.Org, comparison *git.Comparison) check.Options {
	options := check.Options{Renderer: c.Renderer, Repo: c.Orgs.Describe(repo), Comparison: comparison, Org: org.Render, Now: c.Today()}
	options.Repo.Snapshot, options.Repo.Index = comparison.Merge, org.Index(repo.ID)
	// By id, since the registry may still have it under an older name.
	if stored, _ := org.Repo(repo.ID); stored.Name != repo.Name {
		isOwn := func(peer world.Repo) bool { return peer.Name == stored.Name }
		options.Org.Peers = slices.DeleteFunc(slices.Clone(org.Render.Peers), isOwn)
	}
	return options
}

func (c *Checker) earlierClaims(ctx context.Context, ch change, keys []string) ([]store.Claim, error) {
	stored, err := c.Store.Claims(ctx, ch.repo.Installation, keys)
	return pending.Earlier(stored, ch.pull, ch.since), err
}

// breaksOrgConfig catches a mistake in the organisation's file before it is merged.
func breaksOrgConfig(ctx context.Context, repo store.Repo, comparison *git.Comparison) *config.Error {
	if !strings.EqualFold(repo.Name, orgs.ConfigRepo) || !slices.Contains(comparison.Changed, orgs.ConfigFile) {
		return nil
	}
	content, _ := comparison.Merge.ReadFile(ctx, orgs.ConfigFile) // it may have been deleted
	_, err := orgs.ParseConfig(content)
	bad, _ := errors.AsType[*config.Error](err)
	return bad
}

// awaitUnreadable has the indexes made again that cannot be decoded, and waits for them as for a new repository's.
func (c *Checker) awaitUnreadable(ctx context.Context, ch change, org *orgs.Org) error {
	var tasks []store.Task
	for _, peer := range org.Unreadable {
		if peer.Problem == "" && time.Since(ch.attempt.Since) < c.PeerDeadline {
			tasks = append(tasks, task.ForRepo(task.Index, peer, ch.attempt.Delivery))
		}
	}
	if err := c.Queue.Add(ctx, tasks...); err != nil || tasks == nil {
		return err
	}
	return task.WaitLonger(ch.attempt)
}

// compare merges the pull into its target's tip. A merge group too is compared with the tip, and not with the entry
// ahead of it, because GitHub can be set to merge a whole queue when its last entry passes.
func (c *Checker) compare(ctx context.Context, ch change, mirror *git.Mirror) (*git.Comparison, error) {
	if ch.screening {
		return mirror.Compare(ctx, ch.attempt.Target, ch.pull.Head)
	}
	base := github.BranchPrefix + ch.pull.Base
	err := c.Orgs.Fetch(ctx, mirror, ch.repo, ch.pull.HeadRef, base)
	if ch.pull.IsGroup() && errors.Is(err, git.ErrNoRef) && (ch.pull.Run != "" || ch.attempt.Number >= groupTries) {
		return nil, c.confirmGroupGone(ctx, ch, err)
	} else if err != nil {
		return nil, err
	}
	comparison, err := mirror.Compare(ctx, base, ch.pull.Head)
	if err != nil {
		return nil, &orgs.FetchError{Repo: ch.repo.ID, Err: err}
	}
	return comparison, nil
}

// confirmGroupGone asks the API about a merge group's branch that Git did not list. A cancelled run ejects the group.
func (c *Checker) confirmGroupGone(ctx context.Context, ch change, denial error) error {
	branch := strings.TrimPrefix(ch.pull.HeadRef, github.BranchPrefix)
	tip, err := c.GitHub.Client(ch.repo.Installation).Tip(ctx, ch.repo.Owner, ch.repo.Name, branch)
	if err != nil || tip != "" {
		return errors.Join(denial, err)
	}
	return errGroupGone
}

// readerOf returns who reads the repository's runs. Before a public run names a peer, GitHub is asked whether that is
// still public: the event that says otherwise may be late or lost.
func (c *Checker) readerOf(ctx context.Context, ch change, org *orgs.Org, result *check.Result) (check.Reader, error) {
	if ch.repo.Private {
		return check.Reader{}, nil
	}
	if ch.screening {
		return check.Public(), nil
	}
	var named []int64
	for _, name := range result.Repos() {
		if peer, ok := org.Named(name); ok && peer.ID != ch.repo.ID && !peer.Private {
			named = append(named, peer.ID)
		}
	}
	public, err := c.GitHub.Client(ch.repo.Installation).ArePublic(ctx, named, len(org.Repos))
	if err == nil && !public { // this check read a private one as public, so start afresh
		err = task.Resync(ctx, c.Queue, ch.attempt)
	}
	return check.Public(), err
}

// watchesOf returns the keys whose change calls for checking a pull again, sorted.
func watchesOf(repo store.Repo, b basis, result *check.Result) []string {
	watches := result.Watches()
	for _, peer := range b.org.Repos {
		if peer.Registered && peer.ID != repo.ID && (peer.IndexedAt.IsZero() || peer.Problem != "") {
			watches = append(watches, orgs.PeerWatch(peer.ID))
		}
	}
	keys := store.KeysOf(watches)
	for _, key := range b.keys {
		keys = append(keys, store.LineWatch(key))
	}
	slices.Sort(keys)
	return keys
}

// redoIfStale looks for a change that was stored while the check ran, before the check's watches could notice it. The
// result is then held back, unless the author has waited long, since a moment of green is enough for an automatic
// merge.
func (c *Checker) redoIfStale(ctx context.Context, ch change, b basis) error {
	stale, err := c.isStale(ctx, ch, b)
	if err != nil || !stale {
		return err
	}
	if time.Since(ch.attempt.Since) < redoPatience {
		return jobs.Wait(0)
	}
	return c.Queue.Add(ctx, task.Rechecks(ch.repo.Installation, []store.PullID{ch.pull.PullID}, "")...)
}

// isStale reports whether the target, a watched key or an earlier claim has changed since the check began.
func (c *Checker) isStale(ctx context.Context, ch change, b basis) (bool, error) {
	own, changed, err := c.Orgs.Changes(ctx, b.org, ch.repo.ID)
	if err != nil {
		return false, err
	}
	isWatched := func(key string) bool {
		_, found := slices.BinarySearch(b.watched, store.KeyOf(key))
		return found
	}
	moved := ch.reserves() && own.Commit != b.comparison.Base.Commit() && own.IndexedAt.After(b.started)
	if moved || slices.ContainsFunc(changed, isWatched) {
		return true, nil
	}
	earlier, err := c.earlierClaims(ctx, ch, b.keys)
	return !pending.Same(b.earlier, earlier), err
}

// awaitBlankClaims fails while an upgrade has left an earlier claim blank, and asks for the check that fills it in.
// To go on would pass what failed before. The pull's own claims must be stored first, or two could wait for each other.
func (c *Checker) awaitBlankClaims(ctx context.Context, ch change, earlier []store.Claim) error {
	var tasks []store.Task
	for _, claim := range earlier {
		if claim.Blank() {
			tasks = append(tasks, task.NewCheck(ch.repo.Installation, claim.PullID, ""))
		}
	}
	if tasks == nil {
		return nil
	}
	if ch.attempt.Number == 1 { // asking again would end their back-off
		if err := c.Queue.Add(ctx, tasks...); err != nil {
			return err
		}
	}
	return jobs.Persist(errBlankClaims)
}
