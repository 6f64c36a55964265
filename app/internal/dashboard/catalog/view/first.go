package view

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/dibs/dibs/app/internal/dashboard/catalog"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/check"
	"github.com/dibs/dibs/internal/seq"
)

// HasFirst reports whether it is known who was first. If there are several earlier pull requests, the message says which.
func (f Finding) HasFirst() bool {
	return f.awaited || slices.ContainsFunc(f.Locations, func(at Location) bool { return at.First })
}

// dateClaims marks the claim that came first, if dibs saw each of the others arrive after it.
func (v *View) dateClaims(ctx context.Context, f *Finding, e *catalog.Evidence) error {
	whole := e.Result.Report(check.Reader{}).Findings[0]
	if !whole.Collision {
		return nil
	}
	claims := slices.DeleteFunc(whole.Locations, func(at report.Location) bool { return at.Cause })
	earlier := seq.Filter(claims, func(at report.Location) bool { return at.Pull != 0 })
	if len(earlier) > 0 {
		v.markEarlierPull(f, earlier, e.Repos)
		return nil
	}
	rows, err := v.claimRows(ctx, whole.Subject, claims, e.Repos)
	if err != nil || len(rows) < 2 || f.Pull == nil && slices.Contains(rows, nil) {
		return err
	}
	for i, at := range claims {
		n := v.shownAs(f, at, e.Repos)
		if n < 0 || rows[i] == nil {
			continue
		}
		shown := &f.Locations[n]
		if !shown.Hidden && rows[i].Dated {
			shown.Since = rows[i].Since
		}
		isLater := func(other *store.CatalogClaim) bool {
			return other == nil || other.Dated && other.Since.After(rows[i].Since)
		}
		shown.First = shown.First || seq.All(rows[:i], isLater) && seq.All(rows[i+1:], isLater)
	}
	return nil
}

// markEarlierPull goes by the check, which names another pull request only if its claim came before.
func (v *View) markEarlierPull(f *Finding, earlier []report.Location, ids map[string]int64) {
	f.awaited = true
	if n := v.shownAs(f, earlier[0], ids); n >= 0 && len(earlier) == 1 {
		f.Locations[n].First = true
	}
}

// claimRows returns the row of each claim, or nil for one that no default branch has.
func (v *View) claimRows(
	ctx context.Context, subject string, claims []report.Location, ids map[string]int64,
) ([]*store.CatalogClaim, error) {
	repos := slices.Sorted(maps.Values(ids))
	onSubject, err := v.from.Store.SubjectClaims(ctx, subject, repos)
	if err != nil {
		return nil, err
	}
	// A claim on a target dates from when the target was claimed, not from when its object appeared. The object's date
	// is used only if no row has the subject.
	subjectOf := func(i int) string {
		if len(onSubject) > 0 {
			return subject
		}
		return cmp.Or(claims[i].Claimant.Object, subject)
	}
	places := make([]int, len(claims))
	for i := range places {
		places[i] = i
	}
	found := make([]*store.CatalogClaim, len(claims))
	for _, group := range seq.Groups(places, subjectOf) {
		own, rows := subjectOf(group[0]), onSubject
		if own != subject {
			rows, err = v.from.Store.SubjectClaims(ctx, own, repos)
			if err != nil {
				return nil, err
			}
		}
		makers := seq.Map(group, func(i int) catalog.Maker { return makerOf(claims[i], own, ids) })
		// The rows of other owners may be about another cluster.
		rows = seq.Filter(rows, func(row store.CatalogClaim) bool {
			return slices.ContainsFunc(makers, func(m catalog.Maker) bool { return m.Repo == row.Repo && m.Owner == row.Owner })
		})
		for i, n := range catalog.Continued(makers, seq.Map(rows, catalog.MakerOf)) {
			if n >= 0 {
				found[group[i]] = &rows[n]
			}
		}
	}
	return found, nil
}

func makerOf(at report.Location, subject string, ids map[string]int64) catalog.Maker {
	m := catalog.Maker{Repo: ids[at.Claimant.Repo], Owner: store.KeyOf(at.Owner), File: catalog.At(ids[at.Repo], at.Path, 0)}
	if at.Claimant.Object != subject {
		m.Driver = at.Claimant.Object
	}
	return m
}

// shownAs finds a claim among those that the person is shown, or returns -1. A hidden claim matches any hidden location.
func (v *View) shownAs(f *Finding, at report.Location, ids map[string]int64) int {
	where, owner := catalog.At(ids[at.Repo], at.Path, at.Line), at.Owner
	if !v.sees(ids[at.Claimant.Repo]) {
		owner = ""
	}
	return slices.IndexFunc(f.Locations, func(shown Location) bool {
		return !shown.Cause && (shown.Hidden && !v.sees(where.Repo) || v.is(&shown, where) && shown.Owner == owner)
	})
}
