// Package check runs one check from start to end. It is behind the command line, the Action and the App alike.
//
// [Run] loads a world, or both sides of a change, has the rules look at it, weighs their findings by the configuration,
// and adds the lines to point at and what was not covered. Its [Result] is facts, which can be stored, and from which a
// report is composed for each reader.
package check

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/clash"
	"github.com/dibs/dibs/internal/diff"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/rules"
	"github.com/dibs/dibs/internal/source"
	"github.com/dibs/dibs/internal/source/git"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/world"
)

// Options say what to check.
type Options struct {
	Renderer *world.Renderer
	Repo     world.Repo
	// Comparison is the change to judge. Without it, Repo.Snapshot is checked and every finding is new.
	Comparison *git.Comparison
	Org        world.Org
	// Under keeps only the findings with a location in this folder of the repository.
	Under string
	// Now decides which allow entries have expired. It defaults to the present.
	Now time.Time
	// Earlier returns the earlier open pull requests that add a claim with any of some keys: see [Claim.Key]. It may be nil.
	Earlier func(ctx context.Context, keys []string) ([]Pull, error)
	// Fixing is set when the fixes are what the check is for, so that more are tried.
	Fixing bool
}

// run is one check in progress.
type run struct {
	options Options
	repo    string
	result  *resultData
	policy  *policy
	// world is the one that the findings are about. diff is nil without a comparison.
	world    *world.World
	diff     *diff.Diff
	edits    map[string]edits
	copies   map[*finding.Finding]namespaceLine
	excerpts map[*git.Snapshot]*source.Excerpts
}

// Run checks a repository. An error means that it could not be checked; its own bad configuration is a *config.Error.
func Run(ctx context.Context, options Options) (*Result, error) {
	if options.Renderer == nil || options.Comparison == nil && options.Repo.Snapshot == nil {
		return nil, errors.New("a check needs a renderer, and a snapshot or a comparison")
	}
	options.Now = cmp.Or(options.Now, time.Now())
	result := newResult(options.Repo.Name)
	r := &run{
		options: options, repo: options.Repo.Name, result: &result.data,
		edits: map[string]edits{}, excerpts: map[*git.Snapshot]*source.Excerpts{},
	}
	find := r.findAll
	if options.Comparison != nil {
		find = r.findChanged
	}
	findings, err := find(ctx)
	if err != nil {
		return nil, err
	}
	everywhere := slices.Clone(findings)
	idle := r.idleEntries(findings)
	findings = slices.DeleteFunc(findings, func(f *finding.Finding) bool { return !r.concerns(f) })
	r.measure(findings)
	findings = r.policy.silence(findings, r.result)
	r.copies = r.findCopies(ctx, findings)
	for _, f := range append(findings, idle...) {
		located, err := r.place(ctx, f)
		if err != nil {
			return nil, err
		}
		r.result.Findings = append(r.result.Findings, r.policy.explain(located))
	}
	result.finish(r.world)
	result.fixes = r.tryFixes(ctx, everywhere)
	return result, ctx.Err()
}

func (r *run) findAll(ctx context.Context) (_ []*finding.Finding, err error) {
	r.world, err = r.options.Renderer.Load(ctx, r.options.Repo, r.options.Org)
	if err != nil {
		return nil, err
	}
	own := r.world.Repos()[0]
	r.policy, r.result.Observe = newPolicy(r.world, own, own.Config, r.options.Now), own.Config.Observe
	findings := r.policy.weigh(rules.Run(r.world, clash.InFocus(r.world)))
	return slices.DeleteFunc(findings, func(f *finding.Finding) bool { return !f.Involves(own.Name) && !f.AffectsAll }), nil
}

func (r *run) findChanged(ctx context.Context) (_ []*finding.Finding, err error) {
	r.diff, err = diff.Load(ctx, r.options.Renderer, r.options.Repo, r.options.Comparison, r.options.Org)
	if err != nil {
		return nil, err
	}
	r.world, r.result.Compared, r.result.Observe = r.diff.After, true, r.diff.Target.Observe
	r.policy = newPolicy(r.world, r.world.Repos()[0], r.diff.Target, r.options.Now)
	findings := r.policy.compare(r.diff)
	if r.diff.Unedited != nil {
		findings = r.withQuieted(ctx, r.diff.Unedited, findings)
	}
	change, err := r.amongPulls(ctx, findings)
	if err != nil {
		return nil, err
	}
	r.listChanges()
	r.noteProposal(ctx)
	return append(findings, r.policy.weigh(r.pointAtRemovals(ctx, rules.RunOnChange(change)))...), nil
}

// concerns reports whether a finding belongs in this repository's check.
func (r *run) concerns(f *finding.Finding) bool {
	if f.Outranked {
		return false
	}
	if folder := cmp.Or(r.options.Under, "."); folder != "." {
		under := func(repo, path string) bool { return repo == r.repo && vfs.Holds(folder, path) }
		return f.Any(func(claim finding.Claim) bool {
			return under(claim.At.Repo, claim.At.Path) || under(claim.Repo, claim.OwnerPath)
		})
	}
	return f.Status != report.Existing || f.Involves(r.repo) || f.AffectsAll
}

// Survey returns every standing finding of an organisation, from [world.Renderer.LoadOrg].
func Survey(w *world.World, now time.Time) *Result {
	result, policy := newResult(""), newPolicy(w, nil, nil, now)
	findings := slices.DeleteFunc(rules.Run(w, clash.Everywhere(w)), func(f *finding.Finding) bool { return f.Outranked })
	for _, f := range policy.silence(policy.weigh(findings), &result.data) {
		f.Status = report.Existing
		result.data.Findings = append(result.data.Findings, policy.explain(placed{Finding: f, Sites: sitesOf(f)}))
	}
	result.finish(w)
	return result
}
