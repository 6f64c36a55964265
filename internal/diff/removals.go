package diff

import (
	"slices"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

// This file tells what becomes of an object that its owner gives up, and that no other gains.

// Deletes reports whether an owner deletes an object that it gives up. It returns the traits that would have saved the
// object, or 0 if the object is not deleted. See [Diff.Needs] for leavesFolder.
func (d *Diff) Deletes(claim model.Claim, leavesFolder bool) model.Traits {
	old, now := claim.Owner, d.Now(claim.Owner)
	needs := d.Needs(old, leavesFolder)
	if now == nil && !d.isDeleted(old, map[*model.Owner]bool{}) {
		needs &^= model.Outlives
	}
	isUnseen := d.mayLiveOn(finding.NewClaim(claim)) || now != nil && mayKeep(old, now, claim.Object.ID)
	if !d.Lacks(old, claim.Object, needs) || claim.IsPromoted() || isUnseen {
		return 0
	}
	return needs
}

// isDeleted reports whether an owner that leaves Git leaves its cluster too. Something that stays must delete it.
func (d *Diff) isDeleted(old *model.Owner, seen map[*model.Owner]bool) bool {
	// An edit of the configuration changes only what dibs knows.
	if seen[old] || d.Unedited != nil && d.Unedited.After.Owner(old.Repo, old.ID) != nil {
		return false
	}
	seen[old] = true
	holder := d.Before.Owner(old.Repo, old.Holder)
	if holder == nil {
		return false
	}
	now := d.Now(holder)
	if now != nil && now.Object(old.DeclaredBy) != nil {
		return true // The object that generated this owner is still there, but no longer generates it.
	}
	return d.holderDeletes(old) && (now != nil || holder.Guessed || d.isDeleted(holder, seen))
}

// mayKeep reports whether an owner still has an object, maybe under an id of which Git shows more or less than before.
func mayKeep(old, now *model.Owner, id model.ID) bool {
	isUnknown := func(part string) bool { return part == model.UnknownNamespace || tool.Unknown(part) }
	mayEqual := func(a, b string) bool { return a == b || isUnknown(a) || isUnknown(b) }
	return slices.ContainsFunc(now.Objects(), func(object model.Object) bool {
		other := object.ID
		return other == id || other.GroupKind() == id.GroupKind() && mayEqual(other.Namespace, id.Namespace) &&
			mayEqual(other.Name, id.Name) && old.Object(other) == nil
	})
}

// Keeper returns another owner's claim on an object that stands after the change, on the same cluster.
func (d *Diff) Keeper(claim model.Claim) (keeper model.Claim, found bool) {
	old := claim.Owner
	if claim.Object.ID.Namespace == model.UnknownNamespace {
		return keeper, false
	}
	placements := old.PlacementsOn(d.After.Cluster(old.Cluster))
	return seq.Find(d.After.ClaimsOn(claim.Subject), func(other model.Claim) bool {
		// A file that is left lying about gets a guessed owner, which applies nothing.
		isLeftOver := other.Owner.Guessed && (other.Owner.Repo == old.Repo || other.Owner.Repo == claim.At().Repo)
		return other.IsObject() && !other.Has(model.Hook|model.Yields) && !isLeftOver && !other.Owner.IsUnreached() &&
			cluster.RelateAll(placements, other.Owner.Placements()) == cluster.Same
	})
}
