package diff

import (
	"slices"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// This file tells what the change will make the tools delete.

// Needs returns the traits that an object must have to leave an owner unharmed: Kept if the owner may prune it,
// and Outlives if the owner is deleted with its objects. leavesFolder says that the owner's folder stays, without it.
func (d *Diff) Needs(old *model.Owner, leavesFolder bool) (needs model.Traits) {
	now := d.Now(old)
	switch {
	case now != nil && (old.Prunes || now.Prunes):
		// The setting and the move may reach the controller in either order.
		needs = model.Kept
	case now == nil && old.Prunes && leavesFolder && old.HasController():
		// The owner may see the new commit before it is deleted.
		needs = model.Kept
	}
	if now == nil && d.Cascades(old) {
		needs |= model.Outlives
	}
	return needs
}

// Lacks reports whether an object would need some traits, and does not have them in the target.
// A mark that comes with the change itself comes too late. A hook needs none, as it is made afresh on each run.
func (d *Diff) Lacks(old *model.Owner, object *model.Object, needs model.Traits) bool {
	// An object that yields to another copy shares that copy's fate, so its own marks do not matter.
	isRealCopy := func(other model.Claim) bool {
		return other.IsObject() && !other.Has(model.Yields) && other.Owner.Cluster == old.Cluster && !other.Owner.Guessed
	}
	givesWay := object.Traits.Has(model.Yields) && slices.ContainsFunc(d.Before.ClaimsOn(model.Subject{ID: object.ID}), isRealCopy)
	return needs&^object.Traits != 0 && !object.Traits.Has(model.Hook) && !givesWay
}

// Cascades reports whether an owner that the change removes takes its objects along.
func (d *Diff) Cascades(old *model.Owner) bool {
	return old.Cascades && (!old.Lingers || !d.generatorStays(old))
}

func (d *Diff) generatorStays(old *model.Owner) bool {
	return old.Generated && d.LivesOn(old.Repo, model.Subject{ID: old.DeclaredBy}, nil)
}

// IsReplaced reports whether an owner keeps its key, and is deleted all the same because another object now declares it.
func (d *Diff) IsReplaced(old, now *model.Owner) bool {
	declaredAlike := func(o *model.Owner) bool {
		a, b := o.DeclaredBy, old.DeclaredBy
		return a == b || a == b.In(model.UnknownNamespace) || b == a.In(model.UnknownNamespace)
	}
	if !now.HasController() || declaredAlike(now) || d.LivesOn(old.Repo, old.Keys[0], declaredAlike) {
		return false
	}
	return d.generatorStays(old) || d.holderDeletes(old)
}

// holderDeletes reports whether the object that declares an owner may be deleted once it leaves Git.
func (d *Diff) holderDeletes(old *model.Owner) bool {
	holder := d.Before.Owner(old.Repo, old.Holder)
	return holder != nil && (holder.Guessed || slices.ContainsFunc(holder.Objects(), func(object model.Object) bool {
		return object.ID == old.DeclaredBy && d.Lacks(holder, &object, d.Needs(holder, false))
	}))
}

// LivesOn reports whether as many of a repository's owners claim a subject after the change as before, as when two swap
// their ids. If counts is not nil, only the owners that pass it count.
func (d *Diff) LivesOn(repo string, subject model.Subject, counts func(*model.Owner) bool) bool {
	holds := func(claim model.Claim) bool {
		return claim.Owner.Repo == repo && (counts == nil || counts(claim.Owner))
	}
	return len(seq.Filter(d.After.ClaimsOn(subject), holds)) >= len(seq.Filter(d.Before.ClaimsOn(subject), holds))
}
