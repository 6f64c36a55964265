package rules

import (
	"fmt"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/claims"
	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/lookalike"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/world"
)

func pendingClaim() Rule {
	return Rule{
		Name:        "pending-claim",
		Severity:    report.Warning,
		Summary:     "An earlier open pull request adds the same claim, so the two collide once both merge.",
		Subject:     "id, key or target",
		Collision:   true,
		RunOnChange: findPendingClaims,
		Describe:    describePendingClaim,
	}
}

// formMerging is a pending claim whose earlier pull request will merge without anyone doing more.
const formMerging finding.Form = "merging"

func findPendingClaims(p *Pass) {
	byKey := map[string][]Reservation{}
	for _, theirs := range p.Change.Earlier {
		// A stored claim has no live owner. Make one up, so that two claims can still be told apart.
		theirs.Claim.Source.Owner = &model.Owner{
			Repo: theirs.Claim.Repo, ID: theirs.Claim.Owner, Path: theirs.Claim.OwnerPath, Origins: theirs.Claim.Origins,
		}
		theirs.Claim.Cluster, theirs.Told.Cluster = p.World.Cluster(theirs.Claim.Cluster), p.World.Cluster(theirs.Told.Cluster)
		theirs.Told.Source = theirs.Claim.Source
		byKey[theirs.Key] = append(byKey[theirs.Key], theirs)
	}
	merging := map[model.Claim]bool{}
	for _, ours := range p.Change.Added {
		for _, theirs := range byKey[ours.Key] {
			f := finding.Finding{Subject: ours.Claim.Source.Subject, Claims: []finding.Claim{ours.Claim, theirs.Told}}
			switch relateReservations(p.World, ours, theirs) {
			case cluster.Different:
				continue
			case cluster.Same:
				f.Cluster, merging[theirs.Told.Source] = ours.Claim.Placements()[0].Label(), theirs.Merging
			case cluster.Unsure:
				f.Unsure, f.Cap = true, report.Warning
			}
			if isOnlyPossible(ours.Claim, theirs.Claim) {
				f.Cap = report.Warning
			}
			p.Report(f)
		}
	}
	for _, f := range p.findings {
		if f.Cap != report.Warning && f.Any(func(claim finding.Claim) bool { return merging[claim.Source] }) {
			f.Form, f.Default = formMerging, report.Error
		}
	}
}

// isOnlyPossible reports whether two claims on a target will be no more than a warning once both have merged.
func isOnlyPossible(a, b finding.Claim) bool {
	isOnTarget := isDriver(a) || isDriver(b)
	return isOnTarget && !claims.Named(a.Target.Kind).IsRoute && overlap(a.Source.Subject, a, b) == claims.Possible
}

func relateReservations(w *world.World, ours, theirs Reservation) cluster.Relation {
	a, b := ours.Claim, theirs.Claim
	switch {
	// One file in two pull requests is a stack of changes, or a conflict that Git reports.
	case a.SameOwner(b) && a.At.Path == b.At.Path,
		a.Target.Variant != b.Target.Variant,
		(isDriver(a) || isDriver(b)) && overlap(a.Source.Subject, a, b) == claims.Apart,
		isDriver(a) && a.Object == b.Object && !a.Target.AcrossClusters,
		ours.Content != "" && ours.Content == theirs.Content:
		return cluster.Different
	case a.Target.AcrossClusters, a.SameOwner(b) && a.Cluster == b.Cluster:
		return cluster.Same
	}
	relation := cluster.RelateAll(a.Placements(), b.Placements())
	if relation == cluster.Unsure &&
		(a.Unreached || b.Unreached || w.Judge.Resemble(a.Source.Owner, b.Source.Owner) != lookalike.Unrelated) {
		return cluster.Different
	}
	return relation
}

func describePendingClaim(f *finding.Finding, r Reader) Text {
	pull := func(claim finding.Claim) string {
		if !r.Sees(claim.Repo) {
			return "a pull request in " + audience.PrivateRepo
		}
		where := code(claim.At.Path)
		if !claim.Owner.IsZero() {
			where = OwnerName(claim)
		}
		return fmt.Sprintf("pull request %s (%s), in %s", code(fmt.Sprintf("%s#%d", claim.Repo, claim.Pull)), claim.Link, where)
	}
	advice := tool.Advice{
		Harm: "Each passes alone, but they collide once both have merged. This check will fail as soon as the other merges",
		Fix:  "Agree on who keeps the name, and pick another in the other pull request",
	}
	if f.Form == formMerging {
		advice.Harm = "They collide once both have merged, and the other is on its way: queued, set to merge automatically or just merged"
	}
	earlier := f.Where(func(claim finding.Claim) bool { return claim.Pull != 0 })
	return describeClash(f, r, fmt.Sprintf("%s was claimed earlier by %s", code(r.Subject(f)), r.name(earlier, pull)), advice)
}
