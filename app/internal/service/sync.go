package service

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/jobs"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/render/config"
)

// The organisation's configuration is this file, on the default branch of this repository.
const configRepo, configFile = ".github", "dibs.yaml"

// sync brings an installation's row and repositories in line with GitHub.
func (s *Service) sync(ctx context.Context, attempt jobs.Attempt) error {
	started := time.Now()
	before, err := s.Store.Installation(ctx, attempt.Installation)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	stored, err := s.Store.Repos(ctx, attempt.Installation)
	if err != nil {
		return err
	}
	found, err := s.GitHub.Installation(ctx, attempt.Installation)
	if errors.Is(err, github.ErrUninstalled) {
		return s.uninstall(ctx, attempt, stored)
	} else if err != nil {
		return err
	}
	after := before
	after.ID, after.Account, after.Suspended, after.SyncedAt = found.ID, found.Account, found.Suspended, started
	if found.Suspended {
		return s.Store.SaveInstallation(ctx, after)
	}
	listed, err := s.listRepos(ctx, found.ID, stored)
	if err != nil {
		return err
	}
	configErr := s.readConfig(ctx, &after, listed)
	if configErr != nil {
		if !attempt.Last() || ctx.Err() != nil {
			return configErr
		}
		after.ConfigProblem = configErr.Error()
	}
	if after.ConfigProblem != "" {
		attempt.Log.Error("the organisation's configuration is not in use", "account", after.Account, "problem", after.ConfigProblem)
	}
	return errors.Join(configErr, s.register(ctx, attempt, registry{before: before, after: after, stored: stored, listed: listed}))
}

func (s *Service) uninstall(ctx context.Context, attempt jobs.Attempt, repos []store.Repo) error {
	if err := s.Store.InTx(ctx, func(tx *store.Tx) error { return tx.DeleteInstallation(ctx, attempt.Installation) }); err != nil {
		return err
	}
	attempt.Log.Info("removed an installation and its data", "repos", len(repos))
	return s.tidy(ctx)
}

func (s *Service) listRepos(ctx context.Context, installation int64, stored []store.Repo) (map[int64]store.Repo, error) {
	var known []int64
	for _, repo := range stored {
		known = append(known, repo.ID)
	}
	listed, err := s.GitHub.Client(installation).ConfirmedRepos(ctx, known)
	repos := map[int64]store.Repo{}
	for _, repo := range listed {
		repos[repo.ID] = updated(store.Repo{ID: repo.ID, Installation: installation}, repo)
	}
	return repos, err
}

// updated returns a repository with what GitHub says of it.
func updated(repo store.Repo, fresh github.Repo) store.Repo {
	repo.Owner, repo.Name, repo.DefaultBranch = fresh.Owner, fresh.Name, fresh.DefaultBranch
	repo.Private, repo.Archived, repo.Fork = fresh.Private, fresh.Archived, fresh.Fork
	return repo
}

// readConfig keeps the last good configuration in force while the file is bad, so that a typo unlocks nothing.
func (s *Service) readConfig(ctx context.Context, installation *store.Installation, repos map[int64]store.Repo) error {
	var content []byte
	for _, repo := range repos {
		if strings.EqualFold(repo.Name, configRepo) {
			var err error
			if content, err = s.readFile(ctx, repo, configFile); err != nil {
				return err
			}
		}
	}
	if _, err := parseConfig(content); err != nil {
		installation.ConfigProblem = err.Error()
	} else {
		installation.Config, installation.ConfigProblem = config.WithoutLogins(content), ""
	}
	return nil
}

// readFile returns a file of the default branch, or nil if there is none.
func (s *Service) readFile(ctx context.Context, repo store.Repo, path string) ([]byte, error) {
	session := s.Mirrors.Session()
	defer session.Close()
	snapshot, err := s.defaultBranch(ctx, session.Mirror(repo.ID), repo)
	if snapshot == nil {
		return nil, err
	}
	content, err := snapshot.ReadFile(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// registry is an installation as it is stored, and as GitHub lists it.
type registry struct {
	before, after store.Installation
	stored        []store.Repo
	listed        map[int64]store.Repo
}

// plan is what it takes to get from the one to the other.
type plan struct {
	save, remove []store.Repo
	tasks        []store.Task
	// reshaped is set if the change could alter any check, in ways that no index shows.
	reshaped bool
}

func (r registry) plan(org *config.Org, delivery string) plan {
	p := plan{reshaped: r.before.Suspended || !bytes.Equal(r.before.Config, r.after.Config) || r.before.ConfigProblem != r.after.ConfigProblem}
	known := map[int64]store.Repo{}
	for _, repo := range r.stored {
		if known[repo.ID] = repo; r.listed[repo.ID].ID == 0 {
			p.remove, p.reshaped = append(p.remove, repo), true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(r.listed)) {
		repo, old := r.listed[id], known[id]
		repo.Registered = !repo.Fork && org.Registers(repo.FullName()) // what an archived one deployed still runs
		repo.AddedAt, repo.Indexed, repo.Problem, repo.Indexing = old.AddedAt, old.Indexed, old.Problem, old.Indexing
		if old.ID == 0 || repo.Registered && !old.Registered {
			repo.AddedAt = time.Now()
		}
		if repo != old {
			p.save, p.reshaped = append(p.save, repo), p.reshaped || old.ID != 0
		}
		if repo != old || r.before.Suspended {
			p.tasks = append(p.tasks, repoTask(kindIndex, repo, delivery), repoTask(kindSweep, repo, delivery))
		}
	}
	return p
}

func (s *Service) register(ctx context.Context, attempt jobs.Attempt, r registry) error {
	org, err := parseConfig(r.after.Config)
	if err != nil {
		return err
	}
	p := r.plan(org, attempt.Delivery)
	err = s.Store.InTx(ctx, func(tx *store.Tx) error {
		if err := tx.SaveInstallation(ctx, r.after); err != nil {
			return err
		}
		return s.apply(ctx, tx, attempt, p)
	})
	if err != nil || len(p.save) == 0 && !p.reshaped {
		return err
	}
	attempt.Log.Info("updated the registry", "account", r.after.Account, "saved", len(p.save), "removed", len(p.remove))
	if len(p.remove) > 0 {
		return s.tidy(ctx)
	}
	return nil
}

func (s *Service) apply(ctx context.Context, tx *store.Tx, attempt jobs.Attempt, p plan) error {
	for _, repo := range p.remove {
		if err := tx.DeleteRepo(ctx, repo); err != nil {
			return err
		}
	}
	for _, repo := range p.save {
		if err := s.saveRepo(ctx, tx, repo, attempt.Delivery); err != nil {
			return err
		}
	}
	if err := s.queue.AddTx(ctx, tx, append(p.tasks, surveyTask(attempt.Installation))...); err != nil || !p.reshaped {
		return err
	}
	return s.revisit(ctx, tx, attempt.Installation, attempt.Delivery)
}

func (s *Service) saveRepo(ctx context.Context, tx *store.Tx, repo store.Repo, delivery string) error {
	old, err := tx.Repo(ctx, repo.ID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if err == nil && old.Installation != repo.Installation { // transferred: its history stays with neither owner
		if err := tx.DeleteRepo(ctx, old); err != nil {
			return err
		}
		if err := s.revisit(ctx, tx, old.Installation, delivery); err != nil {
			return err
		}
	}
	if err := tx.SaveRepo(ctx, repo); err != nil {
		return err
	}
	switch {
	case !repo.Registered:
		return tx.Unregister(ctx, repo)
	case repo.Archived: // its pull requests cannot merge
		return tx.DropClaims(ctx, repo.ID)
	}
	return nil
}

// revisit asks for every index and open pull request of an installation. Whatever is still right costs little.
func (s *Service) revisit(ctx context.Context, tx *store.Tx, installation int64, delivery string) error {
	repos, err := tx.Repos(ctx, installation)
	if err != nil {
		return err
	}
	pulls, err := tx.InstallationPulls(ctx, installation)
	if err != nil {
		return err
	}
	tasks := []store.Task{surveyTask(installation)}
	for _, repo := range repos {
		tasks = append(tasks, repoTask(kindIndex, repo, delivery))
	}
	everyOne := pick(pulls, func(store.Pull) bool { return true })
	return s.queue.AddTx(ctx, tx, append(tasks, recheckTasks(installation, everyOne, delivery)...)...)
}
