package diff

import (
	"slices"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/index"
	"github.com/dibs/dibs/internal/model"
)

// Roots are worked out from the files, so a mistake in a file can make a root vanish or split. This file carries the
// target's roots over to the merge result, so that such a mistake hides no collision.

// keepRootsInUse gives full weight to a new failure in what was a root. A file that does not parse declares nothing,
// so its folder looks out of use in the merge result.
func (d *Diff) keepRootsInUse(findings []*finding.Finding) {
	for _, f := range findings {
		claim := &f.Claims[0]
		if !f.Gap || !claim.Unreached || claim.Note == nil || claim.Note.Kind != model.RenderError || f.Cap != report.Notice {
			continue
		}
		now := claim.Source.Owner
		old := d.Was(now)
		if old != nil && old.Origins != nil && !old.IsUnreached() && d.newlyHides(now, old, claim.At) {
			claim.Unreached, f.Cap = false, ""
		}
	}
}

// doubtSplits handles a change that seems to add a second installation only because it defines the same name twice.
// That may be a copy that was not renamed, so the returned index no longer says that the two roots are on different
// clusters. Usually it returns the merge result's index unchanged.
func doubtSplits(target, merged *index.Index) *index.Index {
	split := splitFamilies(target, merged)
	if len(split) == 0 {
		return merged
	}
	entries := merged.Copies()
	for i := range entries {
		o := &entries[i].Owner
		o.Origins = slices.Clone(o.Origins)
		for j := range o.Origins {
			if root := &o.Origins[j].Root; split[root.Family] {
				root.Family = ""
			}
		}
	}
	return index.New(merged.Header, entries)
}

// splitFamilies returns the families that hold owners of the target's one hand-applied root.
func splitFamilies(target, merged *index.Index) map[string]bool {
	together := map[model.OwnerID]bool{}
	for _, entry := range target.Entries {
		if o := &entry.Owner; len(o.Origins) == 1 && o.Origins[0].Root.Kind == model.HandApplied && o.HasController() {
			together[o.ID] = true
		}
	}
	split := map[string]bool{}
	for _, entry := range merged.Entries {
		if o := &entry.Owner; len(o.Origins) == 1 && o.Origins[0].Root.Family != "" && together[o.ID] {
			split[o.Origins[0].Root.Family] = true
		}
	}
	return split
}
