// Package diff compares the two sides of a change. It is the one home of pairing: which owner of the target is which
// of the merge result (align.go, successor.go), which claim has moved where (shifts.go), and which finding is new
// (status.go). It also decides which subjects the rules must look at (see [Diff.Find]).
package diff

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/dibs/dibs/internal/clash"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/index"
	"github.com/dibs/dibs/internal/indexer"
	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/git"
	"github.com/dibs/dibs/internal/world"
	"github.com/dibs/dibs/render/config"
)

// Diff is the two sides of a change to one repository. Both have the merge result's ignore list and claims.
type Diff struct {
	Repo          string
	Before, After *world.World
	// Target is the target branch's own configuration. A bad file there counts as far as it can be salvaged.
	Target *config.Config
	// Unedited is the same change with the target's configuration on both sides.
	// It is nil if the change leaves alone the keys that decide who claims what.
	Unedited *Diff

	// Old holds the target's owners that the change may alter or remove, and New the merge result's that it may alter or
	// add. All other owners are the same on both sides.
	Old, New []*model.Owner
	// Shifts lists what happens to each claim that the change affects, in order.
	Shifts []Shift

	workers *job.Workers
	// mergedPath follows a file of the target into the merge result.
	mergedPath func(string) string
}

// loader loads the sides of one change.
type loader struct {
	session    *job.Session
	comparison *git.Comparison
	repo       world.Repo
	org        world.Org
	// deployers is the default branch, if the target is another one that is deployed only from there.
	deployers *git.Snapshot
}

// Load compares a repository's merge result with its target. A bad configuration in the former is a *config.Error.
func Load(ctx context.Context, renderer *world.Renderer, repo world.Repo, comparison *git.Comparison, org world.Org) (*Diff, error) {
	d, err := load(ctx, renderer, repo, comparison, org)
	if err != nil {
		return nil, err
	}
	if retargeted, differs := d.After.Retarget(repo); differs {
		return load(ctx, renderer, retargeted, comparison, org)
	}
	return d, nil
}

func load(ctx context.Context, renderer *world.Renderer, repo world.Repo, comparison *git.Comparison, org world.Org) (*Diff, error) {
	// The last index is needed only for its stale claims, which cannot be rendered again from any commit.
	if repo.Index != nil && !slices.ContainsFunc(repo.Index.Entries, func(e *index.Entry) bool { return e.Owner.Stale }) {
		repo.Index = nil
	}
	l := loader{session: renderer.Workers().NewSession(), comparison: comparison, repo: repo, org: org}
	defer l.session.Close()
	l.session.Workers.Prepare()
	if err := l.findDeployers(ctx); err != nil {
		return nil, err
	}
	var peers errgroup.Group
	peers.Go(func() (err error) {
		org, err = world.IndexPeers(ctx, l.session, l.at(comparison.Merge), org)
		return err
	})
	target, merged, err := l.indexBoth(ctx)
	if err := cmp.Or(err, peers.Wait()); err != nil {
		return nil, err
	}
	if merged.Index.ConfigError != nil {
		return nil, merged.Index.ConfigError
	}
	settings, before := target.Index.Config, target
	// Give the target the change's "ignore" and "claims", so that editing those does not look like adding or removing claims.
	looking := *settings
	looking.Ignore, looking.Claims = merged.Index.Config.Ignore, merged.Index.Config.Claims
	if len(looking.PlacingEdits(settings)) > 0 {
		before, err = l.index(ctx, comparison.Base, &looking, nil)
		if err != nil {
			return nil, err
		}
	}
	d, err := l.compare(ctx, before, merged, org, settings)
	if err != nil || len(merged.Index.Config.PlacingEdits(settings)) == 0 {
		return d, err
	}
	unedited, err := l.index(ctx, comparison.Merge, settings, target.Index)
	if err != nil {
		return nil, err
	}
	d.Unedited, err = l.compare(ctx, target, unedited, d.After.Org(), settings)
	return d, err
}

func (l loader) indexBoth(ctx context.Context) (target, merged world.Repo, err error) {
	target, err = l.index(ctx, l.comparison.Base, nil, nil)
	if err == nil {
		merged, err = l.index(ctx, l.comparison.Merge, nil, target.Index)
	}
	return target, merged, err
}

func (l loader) at(snapshot *git.Snapshot) world.Repo {
	l.repo.Snapshot = snapshot
	if l.deployers != nil {
		l.repo.Snapshot, l.repo.TargetSnapshot = l.deployers, snapshot
	}
	return l.repo
}

// findDeployers looks on the default branch for the deployers of a target that holds none of its own.
func (l *loader) findDeployers(ctx context.Context) error {
	name, target := l.repo.Name, l.repo.OtherTarget()
	if target == "" || l.repo.Branches == nil || l.repo.Branch == "" {
		return nil
	}
	base, err := l.index(ctx, l.comparison.Base, nil, nil)
	if err != nil || l.org.Follows(base, name, target) {
		return err
	}
	asDefault := *l
	asDefault.repo.Target = ""
	snapshot, err := l.repo.Branches(ctx, l.repo.Branch)
	if errors.Is(err, git.ErrNoRef) || errors.Is(err, git.ErrNotFetched) {
		return nil
	}
	if err != nil {
		return err
	}
	indexed, err := asDefault.index(ctx, snapshot, nil, nil)
	if err == nil && l.org.Follows(indexed, name, target) && indexed.Index.ConfigError == nil {
		l.deployers = snapshot
	}
	return err
}

// index returns the repository at a snapshot, with its index. See indexer.Request for settings and base.
func (l loader) index(ctx context.Context, snapshot *git.Snapshot, settings *config.Config, base *index.Index) (world.Repo, error) {
	repo := l.at(snapshot)
	request := l.org.Request(repo)
	request.Settings, request.Base = settings, base
	var err error
	repo.Index, err = indexer.Index(ctx, l.session, request)
	return repo, err
}

func (l loader) compare(ctx context.Context, before, after world.Repo, org world.Org, target *config.Config) (d *Diff, err error) {
	d = &Diff{Repo: after.Name, Target: target, workers: l.session.Workers}
	d.mergedPath = func(path string) string { return git.MergedPath(ctx, l.comparison, path) }
	before.Index = align(before.Index, after.Index)
	after.Index = doubtSplits(before.Index, after.Index)
	d.After, err = world.Around(ctx, l.session, after, org)
	if err != nil {
		return nil, err
	}
	d.Before, err = world.Around(ctx, l.session, before, d.After.Org())
	if err != nil {
		return nil, err
	}
	inFocus := func(repo *world.Repository) bool {
		old, now := d.Before.Repo(repo.Name), d.After.Repo(repo.Name)
		return d.After.Involves(now) || old.View != now.View
	}
	d.Before.FocusOn(inFocus)
	d.After.FocusOn(inFocus)
	for _, now := range d.After.Repos() {
		old := d.Before.Repo(now.Name)
		// What a controller makes rests on many owners, so it is always looked at.
		d.Old = append(append(d.Old, old.View.Differing(now.View)...), old.Predicted...)
		d.New = append(append(d.New, now.View.Differing(old.View)...), now.Predicted...)
	}
	d.findShifts()
	return d, nil
}

// Now returns what an owner of the target is in the merge result, or nil.
func (d *Diff) Now(old *model.Owner) *model.Owner { return d.After.Owner(old.Repo, old.ID) }

// Was returns what an owner of the merge result was in the target, or nil.
func (d *Diff) Was(now *model.Owner) *model.Owner { return d.Before.Owner(now.Repo, now.ID) }

// Touches reports whether the change adds an owner, or alters what it is rendered from.
func (d *Diff) Touches(o *model.Owner) bool {
	old := d.Was(o)
	return old == nil || old.Revision != o.Revision
}

// The rules need not look at every subject. A contest that gave no finding in the target gives none in the merge result
// either, unless the change alters one of its claimants, or something by which package lookalike judges them. So the
// few subjects that did give a finding are remembered for each world, and the target's findings are carried over by
// looking at those again.

// Finder runs some rules. They must find the same wherever they are given the same contests.
type Finder func(*world.World, *clash.Contests) []*finding.Finding

// Find returns what some rules find on each side.
func (d *Diff) Find(find Finder) (before, after []*finding.Finding) {
	subjects, isAll := d.subjects()
	target, merged := d.look(subjects, find)
	// Only enough subjects to connect each group of copies are remembered. If a group changes, any subject may matter.
	if !isAll && !target.contests.SameCopies(merged.contests) {
		target, merged = d.look(d.allSubjects(), find)
	}
	d.workers.Store.Put(d.keyOf(d.Before), []byte(strings.Join(target.contests.Eventful(), " ")))
	d.workers.Store.Put(d.keyOf(d.After), []byte(strings.Join(merged.contests.Eventful(), " ")))
	d.keepRootsInUse(merged.findings)
	return target.findings, merged.findings
}

// side is what was found in one world.
type side struct {
	contests *clash.Contests
	findings []*finding.Finding
}

func (d *Diff) look(subjects map[string]bool, find Finder) (target, merged side) {
	in := func(w *world.World) side {
		contests := clash.On(w, maps.Keys(subjects))
		return side{contests, find(w, contests)}
	}
	var other sync.WaitGroup
	other.Go(func() { target = in(d.Before) })
	merged = in(d.After)
	other.Wait()
	return target, merged
}

func (d *Diff) allSubjects() map[string]bool { return clash.Digests(d.Before.Focus(), d.After.Focus()) }

// subjects returns the digests of the subjects to look at.
func (d *Diff) subjects() (subjects map[string]bool, isAll bool) {
	eventful, known := d.workers.Store.Get(d.keyOf(d.Before))
	for _, repo := range d.After.Repos() {
		known = known && (repo.View == d.Before.Repo(repo.Name).View || d.After.Judge.SameLayout(d.Before.Judge, repo.Name))
	}
	if !known {
		return d.allSubjects(), true
	}
	subjects = clash.Digests(d.Old, d.New)
	for digest := range strings.FieldsSeq(string(eventful)) {
		subjects[digest] = true
	}
	return subjects, false
}

// keyOf sums up all that the outcome of a world's contests depends on.
func (d *Diff) keyOf(w *world.World) string {
	parts := []string{"eventful", d.workers.Version}
	for _, repo := range w.Repos() {
		parts = append(parts, repo.Name, repo.Index.Digest(), repo.View.Key, strconv.FormatBool(repo.InFocus))
	}
	return cache.Key(parts...)
}
