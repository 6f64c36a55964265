package check

import (
	"context"
	"slices"

	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/git"
)

// pointAtRemovals moves each removed claim to a line of the change, because its own line exists only in the target.
func (r *run) pointAtRemovals(ctx context.Context, findings []*finding.Finding) []*finding.Finding {
	for _, f := range findings {
		for i := range f.Claims {
			if f.Claims[i].Removed {
				r.pointAtRemoval(ctx, &f.Claims[i])
			}
		}
	}
	return findings
}

func (r *run) pointAtRemoval(ctx context.Context, claim *finding.Claim) {
	if at, stays := r.editAt(ctx, claim.At); stays {
		claim.At = at
		return
	}
	// The object's file is deleted or untouched. Another may have listed it, or have declared its owner.
	suspects := slices.Clone(claim.Source.Object.Also)
	var standing []model.Location
	seen := map[*model.Owner]bool{}
	for old := claim.Source.Owner; old != nil && !seen[old]; old = r.diff.Before.Owner(old.Repo, old.Holder) {
		seen[old], suspects = true, append(append(suspects, old.At), readBy(old)...)
		if now := r.diff.Now(old); now != nil {
			suspects, standing = append(suspects, readBy(now)...), append(standing, now.At)
		}
	}
	for _, suspect := range suspects {
		if at, stays := r.editAt(ctx, suspect); stays {
			claim.Causes = []model.Location{at}
			return
		}
	}
	// The change only deletes files. The finding gets one of those, and a line that stays and can bear an annotation.
	cause, found := seq.Find(suspects, r.changed)
	if r.changed(claim.At) {
		cause, found = seq.Find(standing, func(at model.Location) bool { return at.Repo == r.repo })
	}
	if found {
		claim.Causes = []model.Location{cause}
	}
}

// editAt returns the edit that is nearest to a line of the target, if the change edits that file and keeps it.
func (r *run) editAt(ctx context.Context, at model.Location) (edit model.Location, found bool) {
	if !r.changed(at) || git.MergedPath(ctx, r.options.Comparison, at.Path) != at.Path {
		return at, false
	}
	edited := r.editedLines(ctx, at.Path)
	// What followed the removed lines has moved up.
	above := seq.Filter(edited.afterGaps, func(line int) bool { return line <= at.Line })
	if len(above) > 0 {
		at.Line = slices.Max(above)
	} else {
		at.Line = edited.nearest(at.Line)
	}
	return at, true
}
