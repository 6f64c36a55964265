package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dibs/dibs/app/internal/jobs"
	"github.com/dibs/dibs/app/internal/store"
)

// An upgrade may drop the indexes, and blank the claims of pull requests. A check that went on without them would pass
// what failed before, so it waits until they are back.

var errBlankClaims = errors.New("an earlier pull request with one of these claims has not been checked since the upgrade")

// rebuilding reports whether a repository's lost index is still on its way.
func rebuilding(repo store.Repo) bool { return repo.IndexLost() && repo.Problem == "" }

// restoreIndex makes a lost index from the commit that it was last made from, which needs no GitHub if the mirror has
// that. It returns the repository as it is then stored.
func (s *Service) restoreIndex(ctx context.Context, attempt jobs.Attempt, repo store.Repo) (store.Repo, error) {
	org, err := s.OpenOrg(ctx, repo.Installation)
	if err != nil {
		return repo, err
	}
	defer org.Close()
	own := s.describe(repo)
	own.Snapshot, err = org.mirrors.Mirror(repo.ID).Snapshot(ctx, repo.Commit)
	if err != nil {
		return repo, ctx.Err() // the fetch that follows will do
	}
	index, err := s.Renderer.Index(ctx, own, org.Render)
	if err != nil {
		return repo, err
	}
	indexed := store.Indexed{IndexedAt: time.Now(), Commit: repo.Commit, Snapshot: own.Snapshot.ID()}
	if err := s.replaceIndex(ctx, attempt, repo, indexed, nil, index); err != nil {
		return repo, err
	}
	return s.Store.Repo(ctx, repo.ID)
}

// lacksLostIndex reports whether a check had to do without a peer that earlier checks had.
func lacksLostIndex(org *Org, own int64) bool {
	return slices.ContainsFunc(org.Repos, func(peer store.Repo) bool { return peer.ID != own && peer.IndexLost() })
}

// awaitBlankClaims fails while a claim ahead in line is blank, and asks for the check that fills it in.
// The pull's own claims must be stored first, or two could wait for each other.
func (c *checking) awaitBlankClaims(ctx context.Context, line *waitingLine) error {
	var tasks []store.Task
	for _, claim := range line.told {
		if claim.Blank() {
			tasks = append(tasks, store.Task{Kind: kindCheck, Installation: c.repo.Installation, Repo: claim.Repo, Ref: claim.Ref})
		}
	}
	if tasks == nil {
		return nil
	}
	if c.attempt.Number == 1 { // asking again would end their back-off
		if err := c.queue.Add(ctx, tasks...); err != nil {
			return err
		}
	}
	return jobs.Persist(errBlankClaims)
}
