// Package checkrun words the outcome of a check as a Verdict, and posts it to GitHub as a check run.
//
// Each step of posting is stored before it is taken, and GitHub is asked how far it got before it is taken again. So a
// crash at any point leaves no run in progress, and doubles neither a run nor an annotation.
package checkrun

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/jobs"
	"github.com/dibs/dibs/app/internal/metrics"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/app/internal/task"
)

// Poster posts check runs.
type Poster struct {
	Store   *store.Store
	Queue   *jobs.Queue
	GitHub  *github.App
	Metrics *metrics.Metrics
	// PublicURL is where people reach the server, or "".
	PublicURL string
}

// Runs is one pull's check runs, during one attempt.
type Runs struct {
	*Poster
	// Pull follows the runs that are finished. Last is the last that was finished before the check began.
	Pull store.Pull
	Last store.Run

	attempt jobs.Attempt
	client  *github.Client
	repo    store.Repo
	// current is the run in progress, if there is one, and sent the number of its annotations that GitHub has.
	current *store.Run
	sent    int
}

// Begin leaves a run in progress if somebody is waiting for one.
func (p *Poster) Begin(ctx context.Context, attempt jobs.Attempt, repo store.Repo, pull store.Pull) (*Runs, error) {
	r, err := p.resume(ctx, attempt, repo, pull)
	if err != nil {
		return nil, err
	}
	r.Last, err = p.Store.Run(ctx, r.Pull.Run)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	if r.InProgress() || !r.Pull.Rerun && r.Concluded() {
		return r, nil
	}
	if r.Last.Head != "" && r.Last.Head != pull.Head { // this pull's run on its former head no longer counts
		differs := func(other store.Run) bool { return other.Conclusion != r.Last.Conclusion }
		if err := r.rerunOthers(ctx, r.Last.Head, differs); err != nil {
			return nil, err
		}
	}
	return r, r.startRun(ctx)
}

// Close leaves no run of a closed pull in progress.
func (p *Poster) Close(ctx context.Context, attempt jobs.Attempt, repo store.Repo, pull store.Pull) error {
	r, err := p.resume(ctx, attempt, repo, pull)
	if err != nil {
		return err
	}
	return r.rerunOthers(ctx, pull.Head, func(store.Run) bool { return true })
}

// InProgress reports whether a run waits for its verdict.
func (r *Runs) InProgress() bool { return r.current != nil }

// Concluded reports whether the last run gave a verdict on the pull as it is now.
func (r *Runs) Concluded() bool {
	return IsFor(r.Pull, r.Last) && r.Last.Conclusion != github.Cancelled
}

// IsFor reports whether a run is about an open pull's present head and target.
func IsFor(pull store.Pull, run store.Run) bool {
	return pull.Open && run.Head == pull.Head && run.Base == pull.Base
}

// resume takes up the run that an earlier attempt left in progress, or cancels it if the pull has moved on.
func (p *Poster) resume(ctx context.Context, attempt jobs.Attempt, repo store.Repo, pull store.Pull) (*Runs, error) {
	r := &Runs{Poster: p, Pull: pull, attempt: attempt, client: p.GitHub.Client(repo.Installation), repo: repo}
	runs, err := r.Store.UnfinishedRuns(ctx, r.Pull.PullID)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		progress, err := r.client.Progress(ctx, r.onGitHub(run))
		if err != nil && !github.IsNotFound(err) {
			return nil, err
		}
		run.GitHubID = progress.ID
		switch {
		case progress.ID == 0:
			err = r.Store.DeleteRun(ctx, run.ID)
		case progress.Completed:
			err = r.finish(ctx, run)
		case IsFor(r.Pull, run):
			r.current, r.sent = &run, progress.Annotations
			err = r.Store.SetRunGitHubID(ctx, run.ID, run.GitHubID)
		default:
			err = r.cancel(ctx, run)
		}
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Runs) onGitHub(run store.Run) github.Run {
	named := github.Run{Owner: r.repo.Owner, Repo: r.repo.Name, Head: run.Head, ExternalID: run.ID, ID: run.GitHubID}
	if r.PublicURL != "" {
		named.DetailsURL = r.PublicURL + "/runs/" + run.ID
	}
	return named
}

func (r *Runs) startRun(ctx context.Context) error {
	run := store.Run{
		ID: strings.ToLower(rand.Text()), PullID: r.Pull.PullID, Number: r.Pull.Number,
		Head: r.Pull.Head, Base: r.Pull.Base, StartedAt: time.Now(),
	}
	err := r.Store.AddRun(ctx, run)
	if err != nil {
		return err
	}
	run.GitHubID, err = r.client.StartRun(ctx, r.onGitHub(run), github.Output{
		Title:   "Checking for collisions",
		Summary: "dibs is comparing this change with its target and the other repositories. One that was just added is indexed first.",
	})
	if err != nil {
		return err
	}
	r.current, r.sent = &run, 0
	return r.Store.SetRunGitHubID(ctx, run.ID, run.GitHubID)
}

// Publish finishes the run in progress. Without one, it posts a new run only if the verdict differs from the last.
// A partial verdict never replaces a failure with a milder conclusion.
func (r *Runs) Publish(ctx context.Context, v Verdict) error {
	last := r.Last
	if r.current != nil && r.sent > 0 && r.current.Digest != v.Digest { // annotations cannot be taken back
		if err := r.cancel(ctx, *r.current); err != nil {
			return err
		}
		r.current, last = nil, store.Run{}
	}
	if r.current == nil {
		if last.Digest == v.Digest || v.partial && last.Conclusion == github.Failure && v.Output.Conclusion != github.Failure {
			r.Metrics.Unchanged()
			return nil
		}
		if err := r.startRun(ctx); err != nil {
			return err
		}
	}
	if err := r.send(ctx, *r.current, v, r.sent); err != nil {
		return err
	}
	return r.keepFailureLast(ctx)
}

func (r *Runs) cancel(ctx context.Context, run store.Run) error {
	output := github.Output{
		Conclusion: github.Cancelled, Title: "Superseded", Summary: "The change was updated before this check finished.",
	}
	if !r.Pull.Open {
		output.Title, output.Summary = "Closed", "The change was closed before this check was finished."
	}
	return r.send(ctx, run, Verdict{Output: output, Digest: github.Cancelled, problem: output.Summary}, 0)
}

func (r *Runs) send(ctx context.Context, run store.Run, v Verdict, sent int) error {
	run.BaseCommit, run.Digest, run.Problem = v.BaseCommit, v.Digest, v.problem
	run.Conclusion, run.Title = v.Output.Conclusion, v.Output.Title
	if err := r.Store.SaveVerdict(ctx, run, v.result, v.facts); err != nil {
		return err
	}
	named := r.onGitHub(run)
	err := r.client.FinishRun(ctx, named, v.withReport(named.DetailsURL), sent)
	if github.IsInvalid(err) { // it would be refused every time, and the run would never end
		r.attempt.Log.Error("GitHub refused a report, so only its conclusion is posted", "run", run.ID, "error", err)
		err = r.client.FinishRun(ctx, named, v.bare(), 0)
	}
	if err != nil {
		return err
	}
	return r.finish(ctx, run)
}

func (r *Runs) finish(ctx context.Context, run store.Run) error {
	if err := r.Store.InTx(ctx, func(tx *store.Tx) error { return tx.FinishRun(ctx, run, time.Now()) }); err != nil {
		return err
	}
	r.Pull.Run, r.Pull.Rerun = run.ID, false
	r.Metrics.Run(run.Conclusion, time.Since(r.attempt.Since))
	r.attempt.Log.Info("finished a check run", "repo", r.repo.FullName(), "head", run.Head, "run", run.ID, "conclusion", run.Conclusion)
	return nil
}

// keepFailureLast posts a failure again if a milder run of the same commit was started after it. GitHub keeps runs by
// commit and uses the newest, so a second pull request with the same head and a harmless target could turn the first
// one green.
func (r *Runs) keepFailureLast(ctx context.Context) error {
	runs, err := r.Store.LastRuns(ctx, r.repo.ID, r.Pull.Head)
	if err != nil {
		return err
	}
	for _, run := range runs {
		hides := func(other store.Run) bool { return other.Conclusion != github.Failure && other.GitHubID > run.GitHubID }
		if run.Conclusion == github.Failure && slices.ContainsFunc(runs, hides) {
			return r.rerun(ctx, run.PullID)
		}
	}
	return nil
}

// rerunOthers has the wanted runs of other pull requests with a head posted again.
func (r *Runs) rerunOthers(ctx context.Context, head string, wanted func(store.Run) bool) error {
	runs, err := r.Store.LastRuns(ctx, r.repo.ID, head)
	if err != nil {
		return err
	}
	for _, run := range runs {
		if run.PullID != r.Pull.PullID && wanted(run) {
			if err := r.rerun(ctx, run.PullID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Runs) rerun(ctx context.Context, pull store.PullID) error {
	return r.Store.InTx(ctx, func(tx *store.Tx) error {
		if err := tx.SetRerun(ctx, pull); err != nil {
			return err
		}
		return r.Queue.AddTx(ctx, tx, task.Rechecks(r.repo.Installation, []store.PullID{pull}, r.attempt.Delivery)...)
	})
}
