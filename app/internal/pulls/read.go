package pulls

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/jobs"
	"github.com/dibs/dibs/app/internal/orgs"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/app/internal/task"
	"github.com/dibs/dibs/app/internal/webhook"
	"github.com/dibs/dibs/internal/lazy"
)

// PullArgs is what an event said of a pull request.
type PullArgs struct {
	Head      string    `json:"head"`
	UpdatedAt time.Time `json:"updatedAt"`
	Received  time.Time `json:"received"`
}

// lagsBehind reports whether the API has yet to learn of the push that an event told of. No other event would follow.
func lagsBehind(found github.Pull, args string) bool {
	const patience = 30 * time.Second
	var event PullArgs
	return json.Unmarshal([]byte(args), &event) == nil &&
		found.Head != event.Head && found.UpdatedAt.Before(event.UpdatedAt) && time.Since(event.Received) < patience
}

// GroupArgs carries a merge group to its task, since GitHub has no way to ask for one.
type GroupArgs struct {
	webhook.MergeGroup
	Destroyed bool `json:"destroyed"`
}

// readPull finds out what a pull request is now, and stores that.
func (c *Checker) readPull(ctx context.Context, ch change, known store.Pull) (change, error) {
	digits := strings.TrimPrefix(ch.pull.Ref, store.PullPrefix)
	number, err := strconv.Atoi(digits)
	if err != nil {
		return ch, err
	}
	found, err := c.GitHub.Client(ch.repo.Installation).Pull(ctx, ch.repo.Owner, ch.repo.Name, number)
	switch {
	case github.IsNotFound(err) && ch.attempt.Last():
		ch.pull, err = c.forgetPull(ctx, ch.repo, known, number, err)
		return ch, err
	case github.IsNotFound(err), err == nil && found.Repo.ID != ch.repo.ID:
		return ch, errors.Join(task.Resync(ctx, c.Queue, ch.attempt), err)
	case err != nil:
		return ch, err
	case lagsBehind(found, ch.attempt.Args):
		return ch, jobs.Wait(time.Second)
	}
	ch.merged, ch.since = found.Merged, found.UpdatedAt
	if known.BaseCommit == "" && (known.Ref == "" || known.Open) { // never checked, so date its claims from its creation
		ch.since = found.CreatedAt
	}
	ch, err = c.adopt(ctx, ch, found.Repo)
	if err != nil || !found.Open && known.Ref == "" {
		return ch, err
	}
	ch.pull, err = c.Store.SavePull(ctx, store.Pull{
		PullID: ch.pull.PullID, Number: number, GitHubID: found.ID, Title: found.Title, Author: found.Author,
		Head: found.Head, HeadRef: "refs/pull/" + digits + "/head", Base: found.Base, Open: found.Open, SeenAt: time.Now(),
	})
	if err != nil || !found.Open {
		return ch, err
	}
	open, err := c.Store.OpenPulls(ctx, ch.repo.ID)
	merging := found.AutoMerge || inQueue(ch.pull, open)
	if err != nil || merging == ch.pull.Merging {
		return ch, err
	}
	return ch, c.Pending.SetMerging(ctx, ch.attempt, ch.pull, merging)
}

// forgetPull stores a pull request as closed, if GitHub confirms its 404. GitHub's staff can delete a pull request,
// and a repository can switch pull requests off.
func (c *Checker) forgetPull(ctx context.Context, repo store.Repo, known store.Pull, number int, denial error) (store.Pull, error) {
	gone, err := c.GitHub.Client(repo.Installation).PullIsGone(ctx, github.Repo{ID: repo.ID, Owner: repo.Owner, Name: repo.Name}, number)
	if !gone {
		return known, errors.Join(denial, err)
	}
	if known.Ref == "" {
		return known, err
	}
	known.Open = false
	return c.Store.SavePull(ctx, known)
}

// readGroup takes a merge group from its event or else from the database, since nothing lists them.
func (c *Checker) readGroup(ctx context.Context, ch change, known store.Pull) (_ change, err error) {
	if ch.attempt.Args == "" {
		ch.pull = known
	} else {
		var args GroupArgs
		if err := json.Unmarshal([]byte(ch.attempt.Args), &args); err != nil {
			return ch, err
		}
		ch.pull = store.Pull{
			PullID: ch.pull.PullID, Head: args.HeadSHA, HeadRef: args.HeadRef, Open: !args.Destroyed, SeenAt: time.Now(),
			Base: strings.TrimPrefix(args.BaseRef, github.BranchPrefix),
		}
	}
	if !ch.pull.Open && known.Ref == "" {
		return ch, nil
	}
	// Store the group before any request that can fail, since GitHub has no list to find it in again.
	ch.pull, err = c.saveGroup(ctx, ch)
	if err != nil || !ch.pull.Open {
		return ch, err
	}
	fresh, err := c.GitHub.Client(ch.repo.Installation).Repo(ctx, ch.repo.ID)
	if err != nil {
		return ch, err
	}
	return c.adopt(ctx, ch, fresh)
}

// adopt takes over what GitHub now says of the repository, since its visibility decides what the run may show.
func (c *Checker) adopt(ctx context.Context, ch change, fresh github.Repo) (change, error) {
	if orgs.Updated(ch.repo, fresh) == ch.repo {
		return ch, nil
	}
	ch.repo = orgs.Updated(ch.repo, fresh)
	return ch, c.Queue.Add(ctx, task.NewSync(ch.repo.Installation, ch.attempt.Delivery))
}

// saveGroup stores a merge group, and has its pull request note that it entered or left the queue.
func (c *Checker) saveGroup(ctx context.Context, ch change) (store.Pull, error) {
	group, err := c.Store.SavePull(ctx, ch.pull)
	if err != nil || group.Open && ch.attempt.Number > 1 { // asking again would end that check's back-off
		return group, err
	}
	entry, err := c.Store.Pull(ctx, EntryOf(ch.repo.ID, group.HeadRef))
	if errors.Is(err, store.ErrNotFound) {
		return group, nil
	}
	if err != nil || !entry.Open || entry.Merging == group.Open {
		return group, err
	}
	return group, c.Queue.Add(ctx, task.NewCheck(ch.repo.Installation, entry.PullID, ch.attempt.Delivery))
}

// maxGroupDelay is how long a merge queue may take to make a group.
const maxGroupDelay = 5 * time.Minute

var groupName = lazy.Regexp(`/pr-(\d+)-[^/]*$`)

// EntryOf returns the pull request for which a merge group's branch was made.
func EntryOf(repo int64, headRef string) store.PullID {
	var number int
	if match := groupName().FindStringSubmatch(headRef); match != nil {
		number, _ = strconv.Atoi(match[1])
	}
	return store.PullRequestID(repo, number)
}

// inQueue reports whether a pull request is in a merge queue, given all that is open in its repository.
// The REST API does not tell: that is known from an event, and from the name of a merge group.
func inQueue(pull store.Pull, open []store.Pull) bool {
	groups := slices.DeleteFunc(slices.Clone(open), func(p store.Pull) bool { return !p.IsGroup() || p.Base != pull.Base })
	if slices.ContainsFunc(groups, func(group store.Pull) bool { return EntryOf(group.Repo, group.HeadRef) == pull.PullID }) {
		return true
	}
	// A pull request far back in the queue has no group yet. But if the queue has no group at all after maxGroupDelay,
	// it is empty, and the event that said so was lost.
	return !pull.QueuedAt.IsZero() && (len(groups) > 0 || time.Since(pull.QueuedAt) < maxGroupDelay)
}
