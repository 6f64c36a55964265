package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/cmd/dibs/internal/workflow"
	"github.com/dibs/dibs/internal/check"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/git"
	"github.com/dibs/dibs/internal/world"
)

func (c *Command) action() *cobra.Command {
	return &cobra.Command{
		Use:    "action",
		Short:  "Run as the GitHub Action, which passes its inputs in DIBS_INPUT_* variables",
		Hidden: true,
		Args:   takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := c.runAction(cmd.Context())
			if err != nil && !errors.Is(err, errNo) {
				c.annotate(report.Error, "could not run", err.Error())
				c.summarizeTrouble(err)
			}
			return err
		},
	}
}

// actionRun is one run of the Action.
type actionRun struct {
	*Command
	job    *workflow.Job
	target workflow.Target
	failOn string
	// scratch is emptied by the runner after the job, and is never cached.
	scratch string
}

func (c *Command) input(name string) string { return strings.TrimSpace(c.Getenv("DIBS_INPUT_" + name)) }

func (c *Command) runAction(ctx context.Context) (err error) {
	a := &actionRun{Command: c}
	if a.job, err = workflow.ReadJob(c.Getenv, c.Getenv("DIBS_JOB_TOKEN")); err != nil {
		return err
	}
	r, err := a.readInputs()
	if err != nil {
		return err
	}
	locations := seq.Map(r.peers, func(p peer) string { return p.location })
	if err := a.job.Trust(append([]string{r.path}, seq.Filter(locations, isFolder)...)...); err != nil {
		return err
	}
	if a.scratch, err = os.MkdirTemp(c.Getenv("RUNNER_TEMP"), "dibs-"); err != nil {
		return err
	}
	if a.target, err = a.job.Target(ctx, r.path, c.input("BASE")); err != nil {
		return err
	}
	if a.target.Warning != "" {
		c.annotate(report.Warning, "no base", a.target.Warning)
	}
	r.base = a.target.Base
	w, err := open(ctx, r)
	if err != nil {
		return err
	}
	defer w.close()
	return a.check(ctx, w)
}

func (a *actionRun) readInputs() (r request, err error) {
	failOn := newFailOn()
	if err := failOn.Set(strings.ToLower(cmp.Or(a.input("FAIL_ON"), failOn.value))); err != nil {
		return r, fmt.Errorf("the fail-on input is %q; %w", a.input("FAIL_ON"), err)
	}
	a.failOn = failOn.value
	r = request{path: cmp.Or(a.input("PATH"), "."), orgConfig: a.input("ORG_CONFIG"), openPeer: a.openPeer, fetchBase: true}
	if r.offline, err = strconv.ParseBool(cmp.Or(a.input("OFFLINE"), "false")); err != nil {
		return r, fmt.Errorf("the offline input is %q; use true or false", a.input("OFFLINE"))
	}
	r.peers, err = a.readPeers()
	return r, err
}

func (a *actionRun) check(ctx context.Context, w *workspace) error {
	w.repo.Private = a.job.Private()
	a.setBranches(w)
	if was := w.comparison; a.target.Landed {
		// Compare assumes that a shallow merge commit is GitHub's test merge, and would map lines to its second parent.
		w.comparison = &git.Comparison{Base: was.Base, Merge: was.Merge, Conflicts: was.Conflicts, Changed: was.Changed}
	}
	reader, keepCache := check.Reader{}, true
	if !w.repo.Private {
		reader = check.Public()
		// Anyone can read a public repository's caches, from a pull request.
		if slices.ContainsFunc(w.org.Peers, func(peer world.Repo) bool { return peer.Private && peer.Snapshot != nil }) {
			w.options.CacheDir, keepCache = filepath.Join(a.scratch, "cache"), false
		}
	}
	for _, peer := range w.org.Peers {
		if peer.Problem != "" {
			a.annotate(report.Warning, "a peer was not compared", "Not compared: "+peer.Problem)
		}
	}
	outcome, err := a.runCheck(ctx, w, reader)
	if err != nil {
		return err
	}
	if err := a.printForGitHub(outcome, a.linker(w)); err != nil {
		return err
	}
	if err := a.writeOutputs(outcome, keepCache); err != nil {
		return err
	}
	return verdict(outcome, a.failOn)
}

// setBranches goes by the event, as a checkout has mostly one commit and no branches.
func (a *actionRun) setBranches(w *workspace) {
	w.repo.Branch = cmp.Or(a.job.DefaultBranch(), w.repo.Branch)
	w.repo.Target, w.repo.CheckedOut = a.job.TargetBranch(), cmp.Or(a.job.PushedBranch(), w.repo.CheckedOut)
	if w.options.Offline {
		return
	}
	var turn sync.Mutex // Two fetches into one checkout would fight over its files.
	w.repo.Branches = git.Branches(func(ctx context.Context, name string) (*git.Snapshot, error) {
		turn.Lock()
		defer turn.Unlock()
		commit, err := a.job.FetchBranch(ctx, w.checkout.Root, name)
		if err != nil {
			return git.OpenBranch(ctx, w.checkout, name)
		}
		return git.OpenCommit(ctx, w.checkout, commit)
	}).Once()
}

// linker links lines of the repositories on this GitHub server.
func (a *actionRun) linker(w *workspace) func(repo, path string, line int) string {
	return func(repo, path string, line int) string {
		if repo == w.repo.Name && a.target.Head != "" {
			return workflow.LineURL(a.job.ServerURL+"/"+a.job.Repository, a.target.Head, path, line)
		}
		for _, peer := range w.org.Peers {
			if peer.Name == repo && peer.Snapshot != nil && sameServer(peer.URL, a.job.ServerURL) {
				return workflow.LineURL(peer.URL, cmp.Or(peer.Snapshot.Commit(), "HEAD"), path, line)
			}
		}
		return ""
	}
}

func (a *actionRun) writeOutputs(r *report.Report, keepCache bool) error {
	reportPath := filepath.Join(a.scratch, "report.json")
	content, err := r.JSON()
	if err == nil {
		err = writeFile(reportPath, content)
	}
	if path := a.input("SARIF_FILE"); err == nil && path != "" {
		// Code scanning files a log under the commit that was checked out.
		if content, err = r.SARIF(report.SARIFOptions{Version: a.version(), MergeLines: a.target.Merged}); err == nil {
			err = writeFile(path, content)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	return appendFile(a.Getenv("GITHUB_OUTPUT"), fmt.Sprintf("errors=%d\nwarnings=%d\nreport=%s\nsave-cache=%t\n",
		r.CountNew(report.Error), r.CountNew(report.Warning), reportPath, keepCache))
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}

// annotate shows a message on the workflow run that belongs to no finding.
func (c *Command) annotate(severity report.Severity, title, message string) {
	fmt.Fprint(c.Stdout, report.Annotation{Severity: severity, Title: "dibs: " + title, Message: message}.Command())
}

func (c *Command) summarizeTrouble(cause error) {
	if path := c.Getenv("GITHUB_STEP_SUMMARY"); path != "" {
		// The indentation makes it a code block, whatever it holds. The log has the cause too, so a failure here is no loss.
		_ = appendFile(path, "## dibs could not run\n\n    "+report.Printable(cause.Error())+"\n")
	}
}
