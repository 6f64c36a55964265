package check

import (
	"context"
	"slices"
	"time"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/fix"
	"github.com/dibs/dibs/internal/rules"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/git"
)

// Trying a fix takes a second check, so both the number of trials and their time are limited.
const (
	maxTrials       = 4
	maxTrialsFixing = 30
	maxProposals    = 50
	trialsTimeout   = 30 * time.Second
)

// Fixes are those that worked when they were tried together.
type Fixes struct {
	All fix.Fix
	// ByFingerprint has each finding's part of All.
	ByFingerprint map[string]rules.Proposal
	// Diff shows All, but for the files that are Withheld: see [fix.Tree.Diff].
	Diff     string
	Withheld []string
	// Refused lists the files that a fix would have had to re-encode: see [fix.Tree.Refused].
	Refused []string
}

// Fixes returns what the check found to work, with nothing hidden. A result that was stored has none.
func (r *Result) Fixes() Fixes { return r.fixes }

// shownFix is what a result keeps of a fix.
type shownFix struct {
	// Diff is empty if it might show a secret.
	Diff    string           `json:"diff,omitempty"`
	Sources audience.Sources `json:"sources,omitempty"`
}

func (s *shownFix) addTo(composed *report.Finding, who audience.Reader) {
	switch {
	case s == nil, !who.Knows(s.Sources):
	case s.Diff == "":
		composed.Help += " `dibs fix` can do this. Its diff is left out, as it might show a secret."
	default:
		composed.Diff = s.Diff
	}
}

// candidate is a finding of the result, with what its rule proposes.
type candidate struct {
	finding  *placed
	proposal rules.Proposal
}

// tryFixes gives each new finding the fix that its rule proposes, if that works. It needs all that the rules found,
// also outside the folder under check.
func (r *run) tryFixes(ctx context.Context, found []*finding.Finding) Fixes {
	trials := maxTrialsFixing
	if !r.options.Fixing {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, trialsTimeout)
		defer cancel()
		trials = maxTrials
	}
	files := fix.NewTree(ctx, git.TreeOf(r.snapshot()))
	candidates := r.propose(files)
	refused := files.Refused()
	if len(candidates) == 0 {
		return Fixes{Refused: refused}
	}
	kept := chooseFixes(candidates, trials, func(set []candidate) bool { return r.fixWorks(ctx, files, set, found) })

	fixes := Fixes{ByFingerprint: map[string]rules.Proposal{}, Refused: refused}
	fixes.All, _ = joinFixes(kept)
	fixes.Diff, fixes.Withheld = files.Diff(fixes.All)
	for _, c := range kept {
		diff, withheld := files.Diff(c.proposal.Fix)
		if len(withheld) > 0 {
			diff = ""
		}
		c.finding.Fix = &shownFix{Diff: diff, Sources: seq.Distinct(c.proposal.Sources)}
		fixes.ByFingerprint[c.finding.Fingerprint()] = c.proposal
	}
	return fixes
}

func (r *run) propose(files *fix.Tree) (candidates []candidate) {
	asked := 0
	for i := range r.result.Findings {
		f := &r.result.Findings[i]
		rule := rules.Of(f.Finding)
		if rule.Fix == nil || f.Status != report.New || f.Severity == report.Notice || asked == maxProposals {
			continue
		}
		asked++
		proposal := rule.Fix(f.Finding, rules.Workbench{Repo: r.repo, Files: files, Diff: r.diff})
		if !proposal.Fix.IsEmpty() {
			candidates = append(candidates, candidate{f, proposal})
		}
	}
	return candidates
}

// chooseFixes returns candidates that work together. Mostly all do, which takes one trial. Otherwise each is tried on
// top of those that were kept, as long as there are trials left.
func chooseFixes(candidates []candidate, trials int, works func([]candidate) bool) (kept []candidate) {
	if len(candidates) > 1 {
		if works(candidates) {
			return candidates
		}
		trials--
	}
	for _, c := range candidates[:min(len(candidates), trials)] {
		more := append(slices.Clip(kept), c)
		if works(more) {
			kept = more
		}
	}
	return kept
}

func joinFixes(set []candidate) (all fix.Fix, ok bool) {
	for _, c := range set {
		all, ok = all.Join(c.proposal.Fix)
		if !ok {
			return fix.Fix{}, false
		}
	}
	return all, true
}

// fixWorks reports whether some fixes end their findings, and bring no error, warning or gap that was not found before.
func (r *run) fixWorks(ctx context.Context, files *fix.Tree, set []candidate, found []*finding.Finding) bool {
	all, ok := joinFixes(set)
	if !ok {
		return false
	}
	after, err := r.findWith(ctx, files, all)
	if err != nil { // A fix that cannot be tried is not offered. The check's result is unaffected.
		return false
	}
	tolerated := newFindings(found)
	for _, c := range set {
		delete(tolerated, c.finding.Fingerprint())
	}
	for fingerprint, f := range newFindings(after) {
		old := tolerated[fingerprint]
		isNoWorse := old != nil && finding.Rank(f.Severity) <= finding.Rank(old.Severity) && len(f.Claims) <= len(old.Claims)
		if !isNoWorse && (f.Severity != report.Notice || f.Gap) {
			return false
		}
	}
	return true
}

func newFindings(findings []*finding.Finding) map[string]*finding.Finding {
	byFingerprint := map[string]*finding.Finding{}
	for _, f := range findings {
		if f.Status == report.New && !f.Outranked {
			byFingerprint[f.Fingerprint()] = f
		}
	}
	return byFingerprint
}

// findWith runs the rules again, on files that have a fix in memory.
func (r *run) findWith(ctx context.Context, files *fix.Tree, tried fix.Fix) ([]*finding.Finding, error) {
	edited, err := git.Edited(ctx, r.snapshot(), files.InMemory(tried))
	if err != nil {
		return nil, err
	}
	trial := &run{options: r.options, repo: r.repo, result: &newResult(r.repo).data}
	// The peers have their indexes by now.
	trial.options.Org, trial.options.Earlier = r.world.Org(), nil
	find := trial.findAll
	if r.options.Comparison == nil {
		trial.options.Repo.Snapshot, trial.options.Repo.EditOf = edited, r.world.Repos()[0].Index
	} else {
		comparison := *r.options.Comparison
		comparison.Merge = edited
		trial.options.Comparison, find = &comparison, trial.findChanged
	}
	findings, err := find(ctx)
	if err != nil {
		return nil, err
	}
	return trial.policy.silence(findings, trial.result), nil
}
