package service

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/app/internal/webhook"
)

const (
	branchPrefix = "refs/heads/"
	queuePrefix  = branchPrefix + "gh-readonly-queue/"
	// A pull's Ref is one of these, and a number or a commit.
	pullRef, groupRef = "pull/", "queue/"
)

func pullID(repo int64, number int) store.PullID {
	return store.PullID{Repo: repo, Ref: pullRef + strconv.Itoa(number)}
}

var commitID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// reaction returns the tasks that an event calls for.
type reaction func(context.Context, *store.Tx, webhook.Event) ([]store.Task, error)

// Accept stores the work that an event calls for, together with the fact that it was delivered.
func (s *Service) Accept(ctx context.Context, event webhook.Event) (webhook.Outcome, error) {
	react := reactionTo(event)
	if react == nil || event.Installation.ID == 0 {
		return webhook.Ignored, nil
	}
	var outcome webhook.Outcome
	err := s.Store.InTx(ctx, func(tx *store.Tx) error {
		outcome = webhook.Duplicate
		if fresh, err := tx.AddDelivery(ctx, event.Delivery, time.Now()); err != nil || !fresh {
			return err
		}
		outcome = webhook.Accepted
		tasks, err := react(ctx, tx, event)
		if err != nil {
			return err
		}
		return s.queue.AddTx(ctx, tx, tasks...)
	})
	return outcome, err
}

func reactionTo(event webhook.Event) reaction {
	switch event.Name {
	case "installation", "installation_repositories", "installation_target", "repository":
		return onRegistryChange
	}
	if event.Repository.ID == 0 {
		return nil
	}
	switch event.Name + "." + event.Action {
	case "pull_request.opened", "pull_request.reopened", "pull_request.synchronize", "pull_request.closed",
		"pull_request.auto_merge_enabled", "pull_request.auto_merge_disabled":
		return onPullRequest
	case "pull_request.enqueued", "pull_request.dequeued":
		return onQueueChange
	case "pull_request.edited":
		if event.Changes.Base != nil {
			return onPullRequest
		}
	case "push.":
		if strings.HasPrefix(event.Ref, branchPrefix) && !strings.HasPrefix(event.Ref, queuePrefix) && !event.Deleted {
			return onPush
		}
	case "check_run.rerequested", "check_suite.rerequested":
		return onRerun
	case "check_run.requested_action":
		if event.RequestedAction.Identifier == github.RerunAction {
			return onRerun
		}
	case "merge_group.checks_requested", "merge_group.destroyed":
		if commitID.MatchString(event.MergeGroup.HeadSHA) && strings.HasPrefix(event.MergeGroup.BaseRef, branchPrefix) {
			return onMergeGroup
		}
	}
	return nil
}

func eventTask(event webhook.Event, kind, ref string) store.Task {
	return store.Task{Kind: kind, Installation: event.Installation.ID, Repo: event.Repository.ID, Ref: ref, Delivery: event.Delivery}
}

func onRegistryChange(_ context.Context, _ *store.Tx, event webhook.Event) ([]store.Task, error) {
	return []store.Task{syncTask(event.Installation.ID, event.Delivery)}, nil
}

func onPullRequest(ctx context.Context, tx *store.Tx, event webhook.Event) ([]store.Task, error) {
	task := eventTask(event, kindCheck, pullRef+strconv.Itoa(event.PullRequest.Number))
	known, err := tx.Pull(ctx, store.PullID{Repo: task.Repo, Ref: task.Ref})
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	task.Supersede = err == nil && (known.Head != event.PullRequest.Head.SHA || event.Action == "closed" || event.Action == "edited")
	updated, _ := time.Parse(time.RFC3339, event.PullRequest.UpdatedAt) // without it, nothing is waited for
	args, err := json.Marshal(pullArgs{Head: event.PullRequest.Head.SHA, UpdatedAt: updated, Received: time.Now()})
	task.Args = string(args)
	return []store.Task{task}, err
}

func onQueueChange(ctx context.Context, tx *store.Tx, event webhook.Event) ([]store.Task, error) {
	var since time.Time
	if event.Action == "enqueued" {
		since = time.Now()
	}
	if err := tx.SetQueued(ctx, pullID(event.Repository.ID, event.PullRequest.Number), since); err != nil {
		return nil, err
	}
	return onPullRequest(ctx, tx, event)
}

// pullArgs is what an event said of a pull request.
type pullArgs struct {
	Head      string    `json:"head"`
	UpdatedAt time.Time `json:"updatedAt"`
	Received  time.Time `json:"received"`
}

// lagsBehind reports whether the API has yet to learn of the push that an event told of. No other event would follow.
func lagsBehind(found github.Pull, args string) bool {
	const patience = 30 * time.Second
	var told pullArgs
	return json.Unmarshal([]byte(args), &told) == nil &&
		found.Head != told.Head && found.UpdatedAt.Before(told.UpdatedAt) && time.Since(told.Received) < patience
}

func onPush(ctx context.Context, tx *store.Tx, event webhook.Event) ([]store.Task, error) {
	branch := strings.TrimPrefix(event.Ref, branchPrefix)
	if branch != event.Repository.DefaultBranch {
		pulls, err := tx.OpenPulls(ctx, event.Repository.ID)
		if err != nil || !slices.ContainsFunc(pulls, func(pull store.Pull) bool { return pull.Base == branch }) {
			return nil, err
		}
		return []store.Task{eventTask(event, kindTarget, branch)}, nil
	}
	tasks := []store.Task{eventTask(event, kindIndex, "")}
	if strings.EqualFold(event.Repository.Name, configRepo) {
		tasks = append(tasks, syncTask(event.Installation.ID, event.Delivery))
	}
	return tasks, nil
}

// onRerun goes by the commit, since the events of a fork's pull request do not name it.
func onRerun(ctx context.Context, tx *store.Tx, event webhook.Event) ([]store.Task, error) {
	pulls, err := tx.OpenPulls(ctx, event.Repository.ID)
	if err != nil {
		return nil, err
	}
	var tasks []store.Task
	for _, id := range pick(pulls, func(p store.Pull) bool { return p.Head == event.CheckRun.HeadSHA || p.Head == event.CheckSuite.HeadSHA }) {
		if err := tx.SetRerun(ctx, id); err != nil {
			return nil, err
		}
		tasks = append(tasks, eventTask(event, kindCheck, id.Ref))
	}
	if tasks == nil { // the database may have been lost since that run
		tasks = append(tasks, eventTask(event, kindSweep, ""))
	}
	return tasks, nil
}

// groupArgs carries a merge group to its task, since GitHub has no way to ask for one.
type groupArgs struct {
	webhook.MergeGroup
	Destroyed bool `json:"destroyed"`
}

func onMergeGroup(ctx context.Context, tx *store.Tx, event webhook.Event) ([]store.Task, error) {
	if event.Reason == "dequeued" {
		if err := tx.SetQueued(ctx, entryOf(event.Repository.ID, event.MergeGroup.HeadRef), time.Time{}); err != nil {
			return nil, err
		}
	}
	task := eventTask(event, kindCheck, groupRef+event.MergeGroup.HeadSHA)
	task.Supersede = event.Action == "destroyed"
	args, err := json.Marshal(groupArgs{MergeGroup: event.MergeGroup, Destroyed: task.Supersede})
	task.Args = string(args)
	return []store.Task{task}, err
}
