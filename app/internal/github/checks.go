package github

import (
	"context"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v60/github"
	"github.com/tidwall/gjson"

	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/words"
)

// CheckName is the name that a branch protection rule requires.
const CheckName = "dibs"

// RerunAction identifies the re-run button.
const RerunAction = "rerun"

// GitHub's limits, in bytes.
const (
	MaxSummary = 65535
	maxMessage = 64000
	maxTitle   = 255

	annotationsPerRequest = 50
)

// The conclusions that dibs uses.
const (
	Success   = "success"
	Neutral   = "neutral"
	Failure   = "failure"
	Cancelled = "cancelled"
)

// Run names a check run.
type Run struct {
	Owner, Repo, Head      string
	ExternalID, DetailsURL string
	// ID is GitHub's, or 0 if that is not known.
	ID int64
}

// Progress is how much of a run GitHub has.
type Progress struct {
	// ID is 0 if GitHub does not have the run.
	ID          int64
	Annotations int
	Completed   bool
	externalID  string
}

// Output is what a run says.
type Output struct {
	Conclusion, Title, Summary string
	Annotations                []Annotation
	// OfferRerun adds a button.
	OfferRerun bool
}

// Annotation is a remark on a line of the head commit.
type Annotation struct {
	Path string
	Line int
	// Level is "notice", "warning" or "failure".
	Level, Title, Message string
}

func progressOf(r gjson.Result) Progress {
	return Progress{
		ID: idOf(r), externalID: r.Get("external_id").Str,
		Annotations: int(r.Get("output.annotations_count").Int()), Completed: r.Get("status").Str == "completed",
	}
}

func (r Run) path() string { return repoPath(r.Owner, r.Repo, "check-runs", decimal(r.ID)) }

// Progress asks GitHub about a run by its ID. Without one, or after a 404, it looks for the ExternalID.
func (c *Client) Progress(ctx context.Context, run Run) (Progress, error) {
	if run.ID != 0 {
		found, err := c.api.get(ctx, run.path())
		if !IsNotFound(err) {
			return progressOf(found), err
		}
	}
	path := repoPath(run.Owner, run.Repo, "commits", run.Head, "check-runs") + "?filter=all&check_name=" + CheckName
	runs, err := list(ctx, c.api, path, "check_runs", progressOf)
	found, _ := seq.Find(runs, func(p Progress) bool { return p.externalID == run.ExternalID })
	return found, err
}

// StartRun creates a run in progress, exactly once, and returns its id.
func (c *Client) StartRun(ctx context.Context, run Run, output Output) (int64, error) {
	options := gh.CreateCheckRunOptions{
		Name: CheckName, HeadSHA: run.Head, ExternalID: &run.ExternalID, Status: new("in_progress"), Output: output.batch(nil),
	}
	if run.DetailsURL != "" {
		options.DetailsURL = &run.DetailsURL
	}
	for try := 1; ; try++ {
		// A cancelled write may still land later, so never cancel one.
		created, err := c.api.object(context.WithoutCancel(ctx), http.MethodPost, repoPath(run.Owner, run.Repo, "check-runs"), options)
		if err == nil {
			return idOf(created), nil
		}
		if progress, err := c.afterFailure(ctx, run, err, try); err != nil || progress.ID != 0 {
			return progress.ID, err
		}
	}
}

// FinishRun sends the annotations after the first sent, each exactly once, and the conclusion with the last of them.
func (c *Client) FinishRun(ctx context.Context, run Run, output Output, sent int) error {
	for try := 1; ctx.Err() == nil; {
		rest := output.Annotations[min(sent, len(output.Annotations)):]
		batch := rest[:min(len(rest), annotationsPerRequest)]
		options := gh.UpdateCheckRunOptions{Name: CheckName, Output: output.batch(batch)}
		last := len(batch) == len(rest)
		if last {
			options.Status, options.Conclusion, options.Actions = new("completed"), &output.Conclusion, output.actions()
		}
		_, _, err := c.api.do(context.WithoutCancel(ctx), http.MethodPatch, run.path(), options)
		if err == nil && last {
			return nil
		}
		if err == nil {
			sent, try = sent+len(batch), 1
			continue
		}
		progress, err := c.afterFailure(ctx, run, err, try)
		if err != nil || progress.Completed {
			return err
		}
		sent, try = progress.Annotations, try+1
	}
	return ctx.Err()
}

// afterFailure finds out whether a failed write landed all the same. It returns an error if there is no use in going on.
func (c *Client) afterFailure(ctx context.Context, run Run, failure error, try int) (Progress, error) {
	if !transient(failure) || try >= maxTries {
		return Progress{}, failure
	}
	if err := pause(ctx, c.app.options.RetryDelay<<(try-1)); err != nil {
		return Progress{}, err
	}
	return c.Progress(ctx, run)
}

func (o Output) batch(annotations []Annotation) *gh.CheckRunOutput {
	return &gh.CheckRunOutput{
		Title: new(Clip(o.Title, maxTitle)), Summary: new(Clip(o.Summary, MaxSummary)),
		Annotations: seq.Map(annotations, func(a Annotation) *gh.CheckRunAnnotation {
			line := max(a.Line, 1)
			return &gh.CheckRunAnnotation{
				Path: &a.Path, StartLine: &line, EndLine: &line, AnnotationLevel: &a.Level,
				Title: new(Clip(a.Title, maxTitle)), Message: new(Clip(a.Message, maxMessage)),
			}
		}),
	}
}

func (o Output) actions() []*gh.CheckRunAction {
	if !o.OfferRerun {
		return nil
	}
	return []*gh.CheckRunAction{{Label: "Run again", Description: "Check this commit again", Identifier: RerunAction}}
}

// Clip returns valid UTF-8 of at most limit bytes, and marks a cut.
func Clip(text string, limit int) string {
	return words.Clip(strings.ToValidUTF8(text, "\uFFFD"), limit)
}
