package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/check"
	"github.com/dibs/dibs/internal/fix"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
)

// maxUnfixed is how many mistakes without a fix are named. The report has them all.
const maxUnfixed = 10

func (c *Command) fix() *cobra.Command {
	var flags sourceFlags
	var base string
	var onlyDiff bool
	cmd := &cobra.Command{
		Use:   "fix [PATH]",
		Short: "Apply the fixes that dibs has tried, and check again",
		Long: `Apply to the working tree each fix that resolves a new finding and causes no other, then check again.
Nothing is changed if a file differs from the one on which a fix was tried. Nothing is staged or committed.

Exit status: 0 no new error is left, 1 one is, 2 the check could not run or the fixes could not be applied.`,
		Example: `  dibs fix --base origin/main --with billing=../billing
  dibs fix --diff`,
		Args:              takes(0, 1),
		ValidArgsFunction: completeFolders,
	}
	flags.addTo(cmd)
	addBaseFlag(cmd, &base, "fix only what the branch or commit `REF` does not have")
	cmd.Flags().BoolVar(&onlyDiff, "diff", false, "print the fixes as a diff, and change nothing")
	failOn := newFailOn().addTo(cmd, "fail-on", "the lowest severity of a new finding that gives exit status 1")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkBaseFlag(cmd, base); err != nil {
			return err
		}
		plan, err := c.planFixes(cmd.Context(), flags, pathArgument(args, 0), base)
		if err != nil {
			return err
		}
		outcome := plan.report
		if onlyDiff {
			err = c.printFixes(plan)
		} else {
			outcome, err = c.applyFixes(cmd.Context(), flags, plan)
		}
		if err != nil {
			return err
		}
		return verdict(outcome, failOn.value)
	}
	return cmd
}

// fixPlan is a check, with the fixes that it tried.
type fixPlan struct {
	// root is the working tree, and under the subfolder that was asked for, if any.
	root, under, base string
	report            *report.Report
	fixes             check.Fixes
}

func (c *Command) planFixes(ctx context.Context, flags sourceFlags, path, base string) (*fixPlan, error) {
	w, err := flags.open(ctx, path, base)
	if err != nil {
		return nil, err
	}
	defer w.close()
	progress, err := c.startRenderer(w)
	if err != nil {
		return nil, err
	}
	defer progress.stop()
	result, err := check.Run(ctx, check.Options{
		Renderer: w.renderer, Repo: w.repo, Comparison: w.comparison, Org: w.org, Under: w.checkout.Under, Now: time.Now(), Fixing: true,
	})
	if err != nil {
		return nil, err
	}
	return &fixPlan{w.checkout.Root, w.checkout.Under, base, result.Report(check.Reader{}), result.Fixes()}, nil
}

// printFixes keeps standard output to the diff, for git apply.
func (c *Command) printFixes(plan *fixPlan) error {
	notes := append(plan.describe("Would fix"), plan.unfixed()...)
	for _, name := range plan.fixes.Withheld {
		notes = append(notes, "The diff leaves out "+name+", as it might show a secret. dibs fix changes that file too.")
	}
	if err := plan.fixes.All.Verify(plan.root); err != nil {
		notes = append(notes, "dibs fix would change nothing: "+plan.explain(err).Error())
	}
	if len(notes) == 0 {
		notes = []string{"Nothing to fix."}
	}
	fmt.Fprint(c.Stderr, printableText(notes))
	return c.print(plan.fixes.Diff)
}

// applyFixes returns the report on the working tree as it is afterwards.
func (c *Command) applyFixes(ctx context.Context, flags sourceFlags, plan *fixPlan) (*report.Report, error) {
	if plan.fixes.All.IsEmpty() {
		return plan.report, c.printOutcome(plan, "Nothing was changed.")
	}
	if err := plan.fixes.All.Apply(plan.root); err != nil {
		return nil, plan.explain(err)
	}
	if err := c.print(printableText(plan.describe("Fixed"))); err != nil {
		return nil, err
	}
	after, err := c.planFixes(ctx, flags, plan.folderAfter(), plan.base)
	if err != nil {
		return nil, fmt.Errorf("the fixes were applied, but the check after them could not run: %w", err)
	}
	if !after.fixes.All.IsEmpty() {
		return after.report, c.printOutcome(after, "More can be fixed now. Run dibs fix again.")
	}
	return after.report, c.printOutcome(after)
}

func (c *Command) printOutcome(plan *fixPlan, remarks ...string) error {
	return c.print(printableText(append(plan.unfixed(), remarks...)) + "\n" + plan.report.Text(c.textOptions()))
}

// folderAfter returns the folder that was asked for, which a fix may have moved.
func (p *fixPlan) folderAfter() string {
	under := p.under
	for _, move := range p.fixes.All.Moves {
		if vfs.Holds(move.From, p.under) {
			under = move.To + strings.TrimPrefix(p.under, move.From)
		}
	}
	return filepath.Join(p.root, filepath.FromSlash(under))
}

func (p *fixPlan) covers(f report.Finding) bool {
	return !p.fixes.ByFingerprint[f.Fingerprint].Fix.IsEmpty()
}

// explain adds the likely cause to the error for a file that has changed since its fix was tried.
func (p *fixPlan) explain(err error) error {
	if errors.Is(err, fix.ErrMovedOn) && p.base != "" {
		return fmt.Errorf("%w, on the result of merging into %s; merge %[2]s or rebase onto it, and run dibs fix again", err, p.base)
	}
	return err
}

func (p *fixPlan) describe(verb string) (lines []string) {
	for _, f := range seq.Filter(p.report.Findings, p.covers) {
		proposal := p.fixes.ByFingerprint[f.Fingerprint]
		lines = append(lines, verb+" "+nameFinding(f), "  "+proposal.Summary+".")
		if proposal.Caution != "" {
			lines = append(lines, "  "+proposal.Caution)
		}
	}
	return lines
}

// unfixed names the new errors and warnings that have no fix, with a line for each mistake.
func (p *fixPlan) unfixed() []string {
	unfixed := report.Report{Findings: seq.Filter(p.report.Findings, func(f report.Finding) bool {
		return f.Status == report.New && f.Severity != report.Notice && !p.covers(f)
	})}
	lines := seq.Map(unfixed.Mistakes(), func(m report.Mistake) string {
		if len(m) > 1 {
			return fmt.Sprintf("No fix for %s and %d more with that cause", nameFinding(m[0]), len(m)-1)
		}
		return "No fix for " + nameFinding(m[0])
	})
	if len(lines) > maxUnfixed {
		lines = append(lines[:maxUnfixed], fmt.Sprintf("No fix for %d more", len(lines)-maxUnfixed))
	}
	for _, name := range p.fixes.Refused {
		lines = append(lines, "To have "+name+" edited, save it as UTF-8 with LF or CRLF line ends.")
	}
	return lines
}

func nameFinding(f report.Finding) string {
	if f.Cluster == "" {
		return fmt.Sprintf("%s [%s]", f.Title, f.Rule)
	}
	return fmt.Sprintf("%s on %s [%s]", f.Title, f.Cluster, f.Rule)
}

func printableText(lines []string) string {
	return strings.Join(seq.Map(lines, func(line string) string { return report.Printable(line) + "\n" }), "")
}
