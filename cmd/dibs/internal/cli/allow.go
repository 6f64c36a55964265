package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/allowlist"
	"github.com/dibs/dibs/internal/check"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/rules"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/git"
	"github.com/dibs/dibs/render/config"
)

// shortestFingerprint is as many digits as a report prints.
const shortestFingerprint = 8

// allowRequest is what "dibs allow" is asked for.
type allowRequest struct {
	flags                     sourceFlags
	path, base, reason, until string
	prefixes                  []string
	now                       time.Time
}

func (c *Command) allow() *cobra.Command {
	var r allowRequest
	cmd := &cobra.Command{
		Use:   "allow FINGERPRINT... [PATH]",
		Short: "Accept a finding, with an entry in .dibs.yaml",
		Long: `Add an allow entry for just that finding to .dibs.yaml, and check again that it accepts no other.
Give the first 8 or more digits of the fingerprint, and the flags of the check that showed it.`,
		Example: `  dibs allow 3fa9c1d2 --reason 'Both copies come from one generator'
  dibs allow 3fa9c1d2 --reason 'Moving from billing' --until 2030-03-01 --base main --with ../billing`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	r.flags.addTo(cmd)
	addBaseFlag(cmd, &r.base, "compare with the branch or commit `REF`")
	cmd.Flags().StringVar(&r.reason, "reason", "", "why the finding is accepted, as `TEXT` (required)")
	cmd.Flags().StringVar(&r.until, "until", "", "the last `DATE` on which the entry counts, as YYYY-MM-DD in UTC")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r.now, r.reason = time.Now(), strings.TrimSpace(r.reason)
		if err := errors.Join(r.readArguments(args), r.checkFlags(cmd)); err != nil {
			return usageError(cmd, err)
		}
		return c.runAllow(cmd.Context(), r)
	}
	return cmd
}

func (r *allowRequest) readArguments(args []string) error {
	isHex := func(text string) bool {
		return text != "" && strings.Trim(strings.ToLower(text), "0123456789abcdef") == ""
	}
	r.path = "."
	if last := len(args) - 1; last > 0 && !isHex(args[last]) {
		r.path, args = args[last], args[:last]
	}
	if len(args) == 0 {
		return errors.New("a fingerprint is missing; dibs check prints one beside each finding")
	}
	for _, arg := range args {
		if !isHex(arg) || len(arg) < shortestFingerprint {
			return fmt.Errorf("%q is not a fingerprint; give its first %d or more hex digits, as dibs check prints them",
				arg, shortestFingerprint)
		}
		r.prefixes = append(r.prefixes, strings.ToLower(arg))
	}
	return nil
}

func (r *allowRequest) checkFlags(cmd *cobra.Command) error {
	_, badDate := time.Parse(time.DateOnly, r.until)
	switch {
	case r.reason == "":
		return errors.New("--reason is missing; say why the finding is accepted")
	case !utf8.ValidString(r.reason):
		return errors.New("--reason is not in UTF-8")
	case cmd.Flags().Changed("until") && badDate != nil:
		return fmt.Errorf("--until %q is not a date of the form YYYY-MM-DD", r.until)
	case config.Allow{Until: r.until}.Expired(r.now):
		return fmt.Errorf("--until %s is in the past; today is %s in UTC", r.until, r.now.UTC().Format(time.DateOnly))
	}
	return checkBaseFlag(cmd, r.base)
}

// allowance is an entry to add, and the finding that it is for.
type allowance struct {
	finding report.Finding
	entry   config.Allow
}

func (c *Command) runAllow(ctx context.Context, r allowRequest) error {
	before, root, err := c.checkToAllow(ctx, r)
	if err != nil {
		return err
	}
	wanted, said, err := r.resolve(before)
	if err != nil {
		return err
	}
	if len(wanted) == 0 {
		return c.print(said)
	}
	entries := seq.Distinct(seq.Map(wanted, func(a allowance) config.Allow { return a.entry }))
	undo, err := allowlist.Write(root, entries)
	if err != nil {
		return err
	}
	after, _, err := c.checkToAllow(ctx, r)
	if err == nil {
		err = verifyAllowances(wanted, before, after)
	}
	if err != nil {
		if failure := undo(); failure != nil {
			return fmt.Errorf("%w\nThe new entries are still in %s: %w", err, config.FileName, failure)
		}
		return fmt.Errorf("%w\n%s is left as it was", err, config.FileName)
	}
	for _, a := range wanted {
		said += "Accepted " + describeAccepted(a.finding) + "\n"
	}
	said += "Added to " + config.FileName + ":\n"
	for _, entry := range entries {
		said += allowlist.Block(entry, "  ")
	}
	return c.print(said + "A second check confirmed that no other finding was accepted.\n")
}

func describeAccepted(f report.Finding) string {
	return report.Printable(fmt.Sprintf("%s: %s [%s]", f.Fingerprint[:shortestFingerprint], f.Title, f.Rule))
}

// checkToAllow checks the whole repository, whichever folder was named, since an entry holds for all of it.
func (c *Command) checkToAllow(ctx context.Context, r allowRequest) (result *check.Result, root string, err error) {
	w, err := r.flags.open(ctx, r.path, r.base)
	if err != nil {
		return nil, "", err
	}
	defer w.close()
	_, inGit := w.repo.Snapshot.ReadFile(ctx, config.FileName)
	_, onDisk := os.Lstat(filepath.Join(w.checkout.Root, config.FileName))
	switch {
	case w.org.Config.Locks(w.repo.Name, "allow"):
		return nil, "", fmt.Errorf(`the organisation's dibs.yaml locks "allow", so an entry in %s would have no effect; `+
			"ask whoever keeps that file to add one there", config.FileName)
	case git.IsBare(w.checkout):
		return nil, "", fmt.Errorf("%s has no working tree to write %s in", r.path, config.FileName)
	case inGit == nil && onDisk != nil:
		return nil, "", fmt.Errorf("%s is in Git but not on disk, as in a sparse checkout; check it out first", config.FileName)
	}
	progress, err := c.startRenderer(w)
	if err != nil {
		return nil, "", err
	}
	defer progress.stop()
	result, err = check.Run(ctx, check.Options{Renderer: w.renderer, Repo: w.repo, Comparison: w.comparison, Org: w.org, Now: r.now})
	return result, w.checkout.Root, err
}

// resolve returns an entry for each finding that needs one, and a line on each that is accepted already.
func (r allowRequest) resolve(result *check.Result) (wanted []allowance, said string, err error) {
	shown, accepted := result.Report(check.Reader{}), acceptedIn(result)
	known := slices.Clone(accepted)
	for _, f := range shown.Findings {
		known = append(known, f.Fingerprint)
	}
	for _, prefix := range seq.Distinct(r.prefixes) {
		found := seq.Distinct(seq.Filter(known, func(fingerprint string) bool { return strings.HasPrefix(fingerprint, prefix) }))
		switch {
		case len(found) == 0:
			return nil, "", fmt.Errorf("no finding has the fingerprint %s; give the same --base, --with and --org-config "+
				"as the check that showed it", prefix)
		case len(found) > 1:
			return nil, "", fmt.Errorf("several fingerprints start with %s; give one of %s", prefix, strings.Join(found, ", "))
		case slices.Contains(accepted, found[0]):
			said += prefix + " is accepted already. To change the reason or the date, edit its entry.\n"
			continue
		}
		i := slices.IndexFunc(shown.Findings, func(f report.Finding) bool { return f.Fingerprint == found[0] })
		entry, err := entryFor(result.Finding(i), shown.Repo)
		if err != nil {
			return nil, "", fmt.Errorf("%s %w", prefix, err)
		}
		entry.Reason, entry.Until = r.reason, r.until
		wanted = append(wanted, allowance{shown.Findings[i], entry})
	}
	return seq.DistinctBy(wanted, func(a allowance) string { return a.finding.Fingerprint }), said, nil
}

func entryFor(f *finding.Finding, repo string) (config.Allow, error) {
	claim, isOurs := seq.Find(f.Claims, func(claim finding.Claim) bool { return claim.Involves(repo) })
	switch {
	case f.Status == report.Fixed:
		return config.Allow{}, errors.New("is fixed by this change, and needs no entry")
	case rules.IsIdleEntry(f):
		return config.Allow{}, fmt.Errorf("reports an allow entry that matches nothing; correct or remove the entry at %s", claim.At)
	case !isOurs:
		return config.Allow{}, fmt.Errorf("is a finding of %s, and only a repository involved in it can accept it", f.Claims[0].Repo)
	}
	return allowlist.For(f, f.Subject.String(), f.Cluster.String(), claim.Owner.String()), nil
}

// acceptedIn returns the fingerprints of the findings that allow entries accept.
func acceptedIn(result *check.Result) (fingerprints []string) {
	for _, exception := range result.Exceptions() {
		fingerprints = append(fingerprints, exception.Accepts...)
	}
	return fingerprints
}

// verifyAllowances checks that the second check accepts the wanted findings, and no others that the first did not accept.
func verifyAllowances(wanted []allowance, before, after *check.Result) error {
	accepted, expected := acceptedIn(after), acceptedIn(before)
	for _, a := range wanted {
		if !slices.Contains(accepted, a.finding.Fingerprint) {
			return fmt.Errorf("a second check does not accept %s with the new entry; does Git ignore %s?",
				describeAccepted(a.finding), config.FileName)
		}
		expected = append(expected, a.finding.Fingerprint)
	}
	others := seq.Distinct(seq.Without(accepted, func(fingerprint string) bool { return slices.Contains(expected, fingerprint) }))
	if len(others) > 0 {
		return fmt.Errorf("its entry would also accept %s; to accept all, give each fingerprint", strings.Join(others, ", "))
	}
	return nil
}
