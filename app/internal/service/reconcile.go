package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/jobs"
	"github.com/dibs/dibs/app/internal/store"
)

const (
	// redeliveryWindow is how old a lost request may be and still be worth answering.
	redeliveryWindow = 6 * time.Hour
	tidyInterval     = 5 * time.Minute
)

// reconcile makes up for lost webhooks, since GitHub resends nothing by itself.
func (s *Service) reconcile(ctx context.Context, attempt jobs.Attempt) error {
	ids, err := s.GitHub.Installations(ctx)
	if err != nil {
		return err
	}
	known, err := s.Store.InstallationIDs(ctx)
	if err != nil {
		return err
	}
	ids = append(ids, known...) // if one is gone, its own task finds out
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if err := s.reconcileInstallation(ctx, id); err != nil {
			return err
		}
	}
	if err := s.recoverDeliveries(ctx); err != nil {
		attempt.Log.Warn("could not ask for failed deliveries again", "error", err)
	}
	return s.Store.Prune(ctx, s.Policy.History, time.Now())
}

func (s *Service) reconcileInstallation(ctx context.Context, id int64) error {
	repos, err := s.Store.Repos(ctx, id)
	if err != nil {
		return err
	}
	tasks := []store.Task{syncTask(id, "")}
	for _, repo := range repos {
		for _, kind := range []string{kindIndex, kindSweep} {
			task := repoTask(kind, repo, "")
			task.Background = kind == kindSweep || !repo.IndexLost() // checks wait for a lost index
			tasks = append(tasks, task)
		}
	}
	// Short transactions let webhooks in between.
	for batch := range slices.Chunk(tasks, 50) {
		if err := s.queue.Add(ctx, batch...); err != nil {
			return err
		}
	}
	return nil
}

// recoverDeliveries asks again for the lost events that no listing can make up for: merge groups and re-runs.
func (s *Service) recoverDeliveries(ctx context.Context) error {
	failed, err := s.GitHub.FailedDeliveries(ctx, time.Now().Add(-redeliveryWindow))
	if err != nil {
		return err
	}
	asked := map[string]bool{}
	for _, delivery := range failed {
		if asked[delivery.GUID] || !slices.Contains([]string{"checks_requested", "rerequested", "requested_action"}, delivery.Action) {
			continue
		}
		asked[delivery.GUID] = true
		received, err := s.Store.HasDelivery(ctx, delivery.GUID)
		if err == nil && !received {
			err = s.GitHub.Redeliver(ctx, delivery.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sweep finds the pulls of a repository whose check is missing or out of date.
func (s *Service) sweep(ctx context.Context, attempt jobs.Attempt, repo store.Repo) error {
	if repo.Archived {
		return nil
	}
	// Reading the database first keeps a pull request that opens meanwhile from looking closed.
	stored, err := s.Store.OpenPulls(ctx, repo.ID)
	if err != nil {
		return err
	}
	due, err := s.Store.UnsettledPulls(ctx, repo.ID, s.Today())
	if err != nil {
		return err
	}
	open, err := s.GitHub.Client(repo.Installation).OpenPulls(ctx, repo.Owner, repo.Name)
	if err != nil {
		return err
	}
	due = slices.Concat(due, differing(repo.ID, stored, open))
	if repo.Registered { // a merge group may be gone
		due = append(due, pick(stored, func(p store.Pull) bool { return p.Number == 0 })...)
	}
	moved, err := s.movedTargets(ctx, repo, stored, attempt.Delivery)
	if err != nil {
		return err
	}
	return s.queue.Add(ctx, append(recheckTasks(repo.Installation, due, attempt.Delivery), moved...)...)
}

// differing returns the pull requests that were opened, pushed to, retargeted, set to merge or closed unnoticed.
func differing(repo int64, stored []store.Pull, open []github.Pull) []store.PullID {
	unlisted := map[int]store.Pull{}
	for _, pull := range stored {
		unlisted[pull.Number] = pull
	}
	var ids []store.PullID
	for _, pull := range open {
		known := unlisted[pull.Number]
		if known.Head != pull.Head || known.Base != pull.Base || known.Merging != (pull.AutoMerge || inQueue(known, stored)) {
			ids = append(ids, pullID(repo, pull.Number))
		}
		delete(unlisted, pull.Number)
	}
	return append(ids, pick(stored, func(p store.Pull) bool { return p.Number != 0 && unlisted[p.Number].Open })...)
}

// movedTargets asks to follow each branch that has moved since a pull request was checked against it.
func (s *Service) movedTargets(ctx context.Context, repo store.Repo, pulls []store.Pull, delivery string) ([]store.Task, error) {
	var tasks []store.Task
	seen := map[string]bool{}
	for _, pull := range pulls {
		if seen[pull.Base] || pull.Number == 0 || !repo.Registered {
			continue
		}
		seen[pull.Base] = true
		tip := repo.Commit
		if pull.Base != repo.DefaultBranch {
			var err error
			tip, err = s.GitHub.Client(repo.Installation).Tip(ctx, repo.Owner, repo.Name, pull.Base)
			if err != nil {
				return nil, err
			}
		}
		if lagging(pulls, pull.Base, tip) != nil {
			tasks = append(tasks, targetTask(repo, pull.Base, delivery))
		}
	}
	return tasks, nil
}

// keepTidy runs on every replica, since each has its own disk and memory.
func (s *Service) keepTidy(ctx context.Context) {
	ticker := time.NewTicker(tidyInterval)
	defer ticker.Stop()
	for {
		if err := s.tidy(ctx); err != nil && !errors.Is(err, context.Canceled) {
			s.Log.Error("could not prune the mirrors", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// tidy drops what this replica holds of removed repositories, and keeps its mirrors within their size.
func (s *Service) tidy(ctx context.Context) error {
	ids, err := s.Store.RepoIDs(ctx)
	if err != nil {
		return err
	}
	wanted := func(repo int64) bool {
		_, found := slices.BinarySearch(ids, repo)
		return found
	}
	s.indexes.keepOnly(wanted)
	return s.Mirrors.Prune(wanted, s.Policy.MirrorBytes)
}
