package checkrun

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/orgs"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/check"
	"github.com/dibs/dibs/internal/source/git"
	"github.com/dibs/dibs/internal/words"
	"github.com/dibs/dibs/render/config"
)

const (
	// maxAnnotations keeps one run to 40 requests, well within GitHub's limit for a minute.
	maxAnnotations = 2000
	maxCodeBlock   = 2000
	// gapPatience is how long until a changed owner that could not be rendered is tried again.
	gapPatience = time.Hour
)

// Verdict is the outcome of a check, ready to post.
type Verdict struct {
	// Output's Summary holds the server's own remarks. The report follows them.
	Output github.Output
	// Digest is equal for verdicts that differ too little to be worth a new run.
	Digest string
	// BaseCommit is the target's commit. RecheckAt is when the verdict may change by itself, or zero.
	BaseCommit string
	RecheckAt  time.Time

	report *report.Report
	link   func(repo, path string, line int) string
	// partial is set if it lacks a peer that earlier checks had.
	partial bool
	result  []byte
	facts   store.RunFacts
	problem string
}

// withReport returns the whole output.
func (v Verdict) withReport(detailsURL string) github.Output {
	output := v.Output
	if v.report != nil {
		options := report.MarkdownOptions{Limit: github.MaxSummary - len(output.Summary), Link: v.link, DetailsURL: detailsURL}
		output.Summary += v.report.Markdown(options)
	}
	return output
}

// bare returns the conclusion with no text from a repository, for when GitHub refuses the whole output.
func (v Verdict) bare() github.Output {
	return github.Output{
		Conclusion: v.Output.Conclusion, Title: "The report could not be posted", OfferRerun: true,
		Summary: "The check ran and its conclusion stands, but GitHub refused the report's text. `dibs check` prints the findings.\n",
	}
}

// Remark adds a note above the report.
func (v *Verdict) Remark(markdown string) { v.Output.Summary += "> " + markdown + "\n\n" }

// Checked is a check that ran.
type Checked struct {
	Host github.Host
	Org  *orgs.Org
	Repo store.Repo
	Head string
	// Report is Result as the repository's readers may see it.
	Result *check.Result
	Report *report.Report
	Now    time.Time
	// OnUnreadPeer is the conclusion if a peer could not be read.
	OnUnreadPeer string
}

// Judge words a check that ran. It leaves BaseCommit to its caller.
func Judge(c Checked) (Verdict, error) {
	result, err := json.Marshal(c.Result)
	if err != nil {
		return Verdict{}, err
	}
	v := Verdict{
		Output:    github.Output{Conclusion: conclusionOf(c.Report), Title: c.Report.Title(), Annotations: annotationsOf(c.Report)},
		RecheckAt: nextRecheck(c.Result, c.Report, c.Now),
		report:    c.Report, link: c.link, result: result, facts: c.facts(),
	}
	v.noteUnreadPeers(c)
	if problem := c.Org.Installation.ConfigProblem; problem != "" {
		v.Remark("The organisation's `" + orgs.ConfigFile + "` could not be read, so its last good version is in use, if there is one.")
		if c.Repo.Private {
			v.Output.Summary += codeBlock(problem)
		}
	}
	if surplus := len(v.Output.Annotations) - maxAnnotations; surplus > 0 {
		v.Output.Annotations = v.Output.Annotations[:maxAnnotations]
		v.Remark(fmt.Sprintf("The first %d annotations are shown, and %d are not. `dibs check` prints them all.", maxAnnotations, surplus))
	}
	v.Digest = digestOfNews(v.Output, c.Report, c.Repo.Private)
	return v, nil
}

func (v *Verdict) noteUnreadPeers(c Checked) {
	unread := 0
	for _, peer := range c.Org.Repos {
		if peer.ID == c.Repo.ID {
			continue
		}
		v.partial = v.partial || peer.IndexLost()
		if peer.Registered && peer.IndexedAt.IsZero() {
			unread++
		}
	}
	if unread == 0 {
		return
	}
	peers := words.Plural(unread, "other repository")
	v.Output.Title += "; " + peers + " could not be read"
	v.Remark("This change was not compared with " + peers + ", which dibs has not been able to read yet. It is checked again when dibs has.")
	v.Output.OfferRerun = true
	if c.Report.Observe {
		v.Output.Conclusion = github.Neutral
	} else if v.Output.Conclusion != github.Failure {
		v.Output.Conclusion = c.OnUnreadPeer
	}
}

func (c Checked) facts() store.RunFacts {
	facts := store.RunFacts{Repos: map[string]int64{}, Errors: c.Report.CountNew(report.Error)}
	for _, name := range c.Result.Repos() {
		if repo, ok := c.Org.Named(name); ok {
			facts.Repos[name] = repo.ID
		}
	}
	facts.Repos[c.Repo.Name] = c.Repo.ID
	facts.News = facts.Errors + c.Report.CountNew(report.Warning) + c.Report.CountNew(report.Notice)
	return facts
}

func (c Checked) link(name, path string, line int) string {
	if name == c.Repo.Name {
		return c.Host.FileURL(c.Repo.Owner, c.Repo.Name, c.Head, path, line)
	}
	peer, ok := c.Org.Named(name)
	if ok && peer.Commit != "" && audience.MayUse(c.Repo.Private, peer.Private) {
		return c.Host.FileURL(peer.Owner, peer.Name, peer.Commit, path, line)
	}
	return ""
}

func conclusionOf(shown *report.Report) string {
	switch {
	case shown.CountNew(report.Error) > 0 && !shown.Observe:
		return github.Failure
	case shown.CountNew(report.Error)+shown.CountNew(report.Warning)+shown.CountQuieted()+shown.CountUnchecked() > 0:
		return github.Neutral
	}
	return github.Success
}

func annotationsOf(shown *report.Report) []github.Annotation {
	var annotations []github.Annotation
	for _, a := range shown.Annotations() {
		level := string(a.Severity)
		if a.Severity == report.Error {
			level = "failure"
		}
		annotations = append(annotations, github.Annotation{Path: a.Path, Line: a.Line, Level: level, Title: a.Title, Message: a.Message})
	}
	return annotations
}

// nextRecheck returns when a result may change by itself: an exception ends, or a download works again.
func nextRecheck(result *check.Result, shown *report.Report, now time.Time) (next time.Time) {
	if shown.CountUnchecked() > 0 {
		next = now.Add(gapPatience)
	}
	for _, exception := range result.Exceptions() {
		lastDay, err := time.Parse(time.DateOnly, exception.Allow.Until)
		end := lastDay.AddDate(0, 0, 1)
		if err == nil && exception.Matches > 0 && end.After(now) && (next.IsZero() || end.Before(next)) {
			next = end
		}
	}
	return next
}

// digestOfNews leaves out what moves with every merge and is not the author's concern: counts, and existing findings.
func digestOfNews(output github.Output, shown *report.Report, private bool) string {
	news := fmt.Appendf(nil, "%#v %t %q", output, private, shown.Coverage.Conflicts)
	for _, finding := range shown.Findings {
		if finding.Status != report.Existing {
			news = fmt.Appendf(news, "%q %q %q %q", finding.Fingerprint, finding.Status, finding.Severity, finding.Message)
		}
	}
	for _, gap := range shown.Coverage.Gaps {
		if gap.Touched || gap.Subject == "" {
			news = fmt.Appendf(news, "%q %q", gap.Repo, gap.Subject)
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256(news))
}

// Unregistered is the verdict in a repository that dibs does not check.
func Unregistered(repo store.Repo, pull store.Pull) Verdict {
	why := "The organisation's `" + orgs.ConfigFile + "` says `register: false` for this repository"
	if repo.Fork {
		why = "This repository is a fork"
	}
	const problem = "the repository is not registered"
	return Verdict{
		Output: github.Output{Conclusion: github.Neutral, Title: "Not checked: " + problem, Summary: why + ", so dibs does not check it.\n"},
		Digest: "unregistered", BaseCommit: pull.BaseCommit, problem: problem,
	}
}

// BadConfig is the verdict on a change whose configuration cannot be read.
func BadConfig(ctx context.Context, file string, bad *config.Error, comparison *git.Comparison) Verdict {
	v := Verdict{problem: bad.Error(), BaseCommit: comparison.Base.Commit(), Output: github.Output{
		Conclusion: github.Failure, Title: file + " is not valid",
		Summary: "Nothing was checked, because this configuration cannot be read.\n\n" + codeBlock(bad.Error()),
	}}
	if path, line := git.HeadLine(ctx, comparison, file, max(bad.Line, 1)); path != "" {
		v.Output.Annotations = []github.Annotation{{Path: path, Line: line, Level: "failure", Title: v.Output.Title, Message: bad.Cause}}
	}
	v.Digest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", v.Output)))
	return v
}

// CouldNotRun is the verdict of a check that failed. problem must be fit for the repository's readers.
func CouldNotRun(pull store.Pull, conclusion, problem, delivery string) Verdict {
	summary := "dibs could not check this change. It will try again by itself, or press **Run again**.\n\n" + codeBlock(problem)
	if delivery != "" {
		summary += "The server's log has more, under this delivery:\n\n" + codeBlock(delivery)
	}
	return Verdict{
		Output: github.Output{Conclusion: conclusion, Title: "The check could not run", Summary: summary, OfferRerun: true},
		Digest: "could not run", BaseCommit: pull.BaseCommit, problem: problem,
	}
}

// codeBlock sets text apart in Markdown, so that nothing in it is a mention, a link or markup.
func codeBlock(text string) string {
	text = report.Printable(github.Clip(text, maxCodeBlock))
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "text\n" + text + "\n" + fence + "\n\n"
}
