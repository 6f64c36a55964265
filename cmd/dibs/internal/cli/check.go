package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/check"
	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/source/git"
)

// maxJobSummaryBytes is the size past which GitHub drops a step's whole summary.
const maxJobSummaryBytes = 1 << 20

func newFailOn() *choice { return newChoice("error", "warning", "never") }

func (c *Command) check() *cobra.Command {
	var flags sourceFlags
	var base string
	cmd := &cobra.Command{
		Use:   "check [PATH]",
		Short: "Report collisions, or those that a change would add",
		Long: `Check a working tree, uncommitted edits included, or a folder that is not a repository.
With --base, judge the result of merging it into that branch, and fail only on what is new.

Exit status: 0 no new error, 1 a new error, 2 the check could not run.`,
		Example: `  dibs check
  dibs check --base origin/main --with billing=../billing
  dibs check --format sarif > dibs.sarif`,
		Args:              takes(0, 1),
		ValidArgsFunction: completeFolders,
	}
	flags.addTo(cmd)
	addBaseFlag(cmd, &base, "compare with the branch or commit `REF`")
	failOn := newFailOn().addTo(cmd, "fail-on", "the lowest severity of a new finding that gives exit status 1")
	format := newChoice("text", "json", "markdown", "sarif", "github").addTo(cmd, "format", "output format")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkBaseFlag(cmd, base); err != nil {
			return err
		}
		outcome, err := c.checkFolder(cmd.Context(), flags, pathArgument(args, 0), base)
		if err != nil {
			return err
		}
		if err := c.printReport(outcome, format.value); err != nil {
			return err
		}
		return verdict(outcome, failOn.value)
	}
	return cmd
}

func completeRefs(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	list := exec.CommandContext(cmd.Context(), "git", "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes", "refs/tags")
	list.Dir = pathArgument(args, 0)
	// Outside a repository there is nothing to offer.
	refs, _ := list.Output()
	return strings.Fields(string(refs)), cobra.ShellCompDirectiveNoFileComp
}

// checkFolder assumes that the working trees have no uncommitted edits. In a large repository, verifying that takes as
// long as the check, so both run at once. If an edit turns up, the check starts again.
func (c *Command) checkFolder(ctx context.Context, flags sourceFlags, path, base string) (*report.Report, error) {
	attempt := func(ctx context.Context, hope *git.Hope) (*report.Report, error) {
		flags.hope = hope
		w, err := flags.open(ctx, path, base)
		if err != nil {
			return nil, err
		}
		defer w.close()
		return c.runCheck(ctx, w, check.Reader{})
	}
	verifying, hoping := errgroup.WithContext(ctx)
	outcome, err := attempt(hoping, &git.Hope{Later: verifying.Go, Store: cache.Open(job.CacheDir(), limits.Default().CacheSize.Bytes())})
	if verifying.Wait() != nil {
		return attempt(ctx, nil)
	}
	return outcome, err
}

func (c *Command) runCheck(ctx context.Context, w *workspace, reader check.Reader) (*report.Report, error) {
	progress, err := c.startRenderer(w)
	if err != nil {
		return nil, err
	}
	defer progress.stop()
	result, err := check.Run(ctx, check.Options{
		Renderer: w.renderer, Repo: w.repo, Comparison: w.comparison, Org: w.org, Under: w.checkout.Under, Now: time.Now(),
	})
	if err != nil {
		return nil, err
	}
	return result.Report(reader), nil
}

func verdict(r *report.Report, failOn string) error {
	switch {
	case r.Observe, failOn == "never":
	case r.CountNew(report.Error) > 0, failOn == "warning" && r.CountNew(report.Warning) > 0:
		return errNo
	}
	return nil
}

func (c *Command) printReport(r *report.Report, format string) error {
	switch format {
	case "json":
		return c.printJSON(r.JSON())
	case "sarif":
		return c.printJSON(r.SARIF(report.SARIFOptions{Version: c.version()}))
	case "markdown":
		return c.print(r.Markdown(report.MarkdownOptions{Heading: true}))
	case "github":
		return c.printForGitHub(r, nil)
	}
	return c.print(r.Text(c.textOptions()))
}

func (c *Command) printJSON(content []byte, err error) error {
	if err != nil {
		return err
	}
	return c.print(printableJSON(string(content)))
}

// printForGitHub prints workflow commands and, in a workflow, adds the whole report to the job summary.
func (c *Command) printForGitHub(r *report.Report, link func(repo, path string, line int) string) error {
	if err := c.print(r.GitHub()); err != nil {
		return err
	}
	path := c.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return nil
	}
	room := maxJobSummaryBytes
	if info, err := os.Stat(path); err == nil {
		room = max(room-int(info.Size()), 1)
	}
	if err := appendFile(path, r.Markdown(report.MarkdownOptions{Heading: true, Limit: room, Link: link})); err != nil {
		return fmt.Errorf("cannot write the job summary: %w", err)
	}
	return nil
}

func appendFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func addBaseFlag(cmd *cobra.Command, base *string, usage string) {
	cmd.Flags().StringVar(base, "base", "", usage)
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("base", completeRefs)
}

// checkBaseFlag refuses what an unset variable in a script gives.
func checkBaseFlag(cmd *cobra.Command, base string) error {
	if cmd.Flags().Changed("base") && strings.TrimSpace(base) == "" {
		return errors.New("--base is empty; name a branch or commit, or leave the flag out")
	}
	return nil
}
