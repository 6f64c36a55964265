package service

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/store"
)

// Each step of posting is stored before it is taken, and GitHub is asked how far it got before it is taken again. So a
// crash at any point leaves no run in progress, and doubles neither a run nor an annotation.

// prepareRun leaves a run in progress if somebody is waiting for one. It returns the pull's last finished run.
func (c *checking) prepareRun(ctx context.Context) (store.Run, error) {
	if err := c.resumeRuns(ctx); err != nil {
		return store.Run{}, err
	}
	last, err := c.Store.Run(ctx, c.pull.Run)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return store.Run{}, err
	}
	if c.run != nil || !c.pull.Rerun && c.isFor(last) && last.Conclusion != github.Cancelled {
		return last, nil
	}
	if last.Head != "" && last.Head != c.pull.Head { // its last word on that commit no longer counts
		if err := c.rerunTwins(ctx, last.Head, func(twin store.Run) bool { return twin.Conclusion != last.Conclusion }); err != nil {
			return last, err
		}
	}
	return last, c.startRun(ctx)
}

func (c *checking) isFor(run store.Run) bool {
	return c.pull.Open && run.Head == c.pull.Head && run.Base == c.pull.Base
}

// resumeRuns takes up the run that an earlier attempt left in progress, or cancels it if the pull has moved on.
func (c *checking) resumeRuns(ctx context.Context) error {
	runs, err := c.Store.UnfinishedRuns(ctx, c.pull.PullID)
	if err != nil {
		return err
	}
	for _, run := range runs {
		progress, err := c.client.Progress(ctx, c.onGitHub(run))
		if err != nil && !github.IsNotFound(err) {
			return err
		}
		run.GitHubID = progress.ID
		switch {
		case progress.ID == 0:
			err = c.Store.DeleteRun(ctx, run.ID)
		case progress.Completed:
			err = c.finish(ctx, run)
		case c.isFor(run):
			c.run, c.sent = &run, progress.Annotations
			err = c.Store.SetRunGitHubID(ctx, run.ID, run.GitHubID)
		default:
			err = c.cancel(ctx, run)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *checking) onGitHub(run store.Run) github.Run {
	named := github.Run{Owner: c.repo.Owner, Repo: c.repo.Name, Head: run.Head, ExternalID: run.ID, ID: run.GitHubID}
	if c.PublicURL != "" {
		named.DetailsURL = c.PublicURL + "/runs/" + run.ID
	}
	return named
}

func (c *checking) startRun(ctx context.Context) error {
	run := store.Run{
		ID: strings.ToLower(rand.Text()), PullID: c.pull.PullID, Number: c.pull.Number, Head: c.pull.Head, Base: c.pull.Base, StartedAt: time.Now(),
	}
	err := c.Store.AddRun(ctx, run)
	if err != nil {
		return err
	}
	run.GitHubID, err = c.client.StartRun(ctx, c.onGitHub(run), github.Output{
		Title:   "Checking for collisions",
		Summary: "dibs is comparing this change with its target and the other repositories. One that was just added is indexed first.",
	})
	if err != nil {
		return err
	}
	c.run, c.sent = &run, 0
	return c.Store.SetRunGitHubID(ctx, run.ID, run.GitHubID)
}

// publish finishes the run in progress. Without one, it posts a new run only if the verdict differs from the last.
// A partial verdict never replaces a failure with a milder conclusion.
func (c *checking) publish(ctx context.Context, last store.Run, v verdict) error {
	if c.run != nil && c.sent > 0 && c.run.Digest != v.digest { // annotations cannot be taken back
		if err := c.cancel(ctx, *c.run); err != nil {
			return err
		}
		c.run, last = nil, store.Run{}
	}
	if c.run == nil {
		if last.Digest == v.digest || v.partial && last.Conclusion == github.Failure && v.output.Conclusion != github.Failure {
			c.Metrics.Unchanged()
			return nil
		}
		if err := c.startRun(ctx); err != nil {
			return err
		}
	}
	if err := c.send(ctx, *c.run, v, c.sent); err != nil {
		return err
	}
	return c.keepFailureLast(ctx)
}

func (c *checking) cancel(ctx context.Context, run store.Run) error {
	output := github.Output{Conclusion: github.Cancelled, Title: "Superseded", Summary: "The change moved on before this check was finished."}
	if !c.pull.Open {
		output.Title, output.Summary = "Closed", "The change was closed before this check was finished."
	}
	return c.send(ctx, run, verdict{output: output, digest: github.Cancelled, problem: output.Summary}, 0)
}

func (c *checking) send(ctx context.Context, run store.Run, v verdict, sent int) error {
	run.BaseCommit, run.Digest, run.Problem = v.baseCommit, v.digest, v.problem
	run.Conclusion, run.Title = v.output.Conclusion, v.output.Title
	if err := c.Store.SaveRunFacts(ctx, run.ID, v.facts); err != nil {
		return err
	}
	if err := c.Store.SaveVerdict(ctx, run, v.result); err != nil {
		return err
	}
	named := c.onGitHub(run)
	err := c.client.FinishRun(ctx, named, v.withReport(named.DetailsURL), sent)
	if github.IsInvalid(err) { // it would be refused every time, and the run would never end
		c.attempt.Log.Error("GitHub refused a report, so only its conclusion is posted", "run", run.ID, "error", err)
		err = c.client.FinishRun(ctx, named, v.bare(), 0)
	}
	if err != nil {
		return err
	}
	return c.finish(ctx, run)
}

func (c *checking) finish(ctx context.Context, run store.Run) error {
	if err := c.Store.InTx(ctx, func(tx *store.Tx) error { return tx.FinishRun(ctx, run, time.Now()) }); err != nil {
		return err
	}
	c.pull.Run, c.pull.Rerun = run.ID, false
	c.Metrics.Run(run.Conclusion, time.Since(c.attempt.Since))
	c.attempt.Log.Info("finished a check run", "repo", c.repo.FullName(), "head", run.Head, "run", run.ID, "conclusion", run.Conclusion)
	return nil
}
