package rules

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/claims"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

// This file holds what the rules on targets share. What a target is, and what to say of it, is in package claims.

func isDriver(claim finding.Claim) bool { return claim.Target.Kind != "" }

// takesOver reports whether one claim's object adopts another's, so that the two are one.
func takesOver(claim, other finding.Claim) bool {
	return claim.Target.TakesOver.Name != "" && claim.Target.TakesOver == other.Object.In("")
}

// overlap tells how sure it is that two claims on a target meet, if they are on one cluster.
func overlap(subject model.Subject, a, b finding.Claim) claims.Overlap {
	if takesOver(a, b) || takesOver(b, a) {
		return claims.Apart
	}
	sure := claims.Named(cmp.Or(a.Target.Kind, b.Target.Kind)).CappedOverlap(claimantOf(subject, a), claimantOf(subject, b))
	if a.Target.Doubtful || b.Target.Doubtful {
		return min(sure, claims.Possible)
	}
	return sure
}

// claimantOf gives a manifest the terms of the target that it has on itself, if any.
func claimantOf(subject model.Subject, claim finding.Claim) claims.Claimant {
	claimant := claims.Claimant{Object: claim.Object, Subject: subject, Terms: claim.Target.Terms, IsManifest: !isDriver(claim)}
	if object := claim.Source.Object; claimant.IsManifest && object != nil {
		own, _ := seq.Find(object.Targets, func(target model.Target) bool { return target.SubjectIn(object.ID.Namespace) == subject })
		claimant.Terms = own.Terms
	}
	return claimant
}

// keepRivals drops from a finding each claim that meets no other object's claim, and reports whether any are left. Two
// claims by the same object are reported by another rule.
func keepRivals(f *finding.Finding) bool {
	f.Claims = withoutAdopted(f.Claims)
	rivals, surest := rivalsIn(f)
	f.Claims = oncePerObject(rivals)
	if surest == claims.Possible {
		capAtWarning(f)
	}
	return surest != claims.Apart
}

// withoutAdopted leaves out the claims of objects that another claimant takes over.
func withoutAdopted(all []finding.Claim) []finding.Claim {
	adopted := seq.Set(seq.Map(all, func(claim finding.Claim) model.ID { return claim.Target.TakesOver }))
	return seq.Without(all, func(claim finding.Claim) bool { return adopted[claim.Object.In("")] })
}

// rivalsIn returns the claims that meet that of another object, and how sure the surest of those meetings is.
func rivalsIn(f *finding.Finding) (rivals []finding.Claim, surest claims.Overlap) {
	others := representatives(f)
	for _, claim := range f.Claims {
		meets, canFail := false, claims.Named(claim.Target.Kind).Fails
		for _, other := range others {
			if !areTwoObjects(f, claim, other) {
				continue
			}
			sure := overlap(f.Subject, claim, other)
			surest = max(surest, sure)
			meets = meets || sure != claims.Apart
			if meets && (surest == claims.Certain || !canFail) {
				break // No other claim can make it worse.
			}
		}
		if meets {
			rivals = append(rivals, claim)
		}
	}
	return rivals, surest
}

// areTwoObjects reports whether two of a finding's claims are those of two live objects. With one id, they are so only if
// two owners put them on two clusters, or in namespaces that dibs does not know.
func areTwoObjects(f *finding.Finding, a, b finding.Claim) bool {
	idsAreApart := a.Target.AcrossClusters || a.Object.Namespace == model.UnknownNamespace && !f.Unsure
	return a.Object != b.Object || idsAreApart && !a.SameOwner(b)
}

// oncePerObject keeps one claim of each object. An object may claim a subject in several ways, and a chart may render
// it many times from one line.
func oncePerObject(all []finding.Claim) []finding.Claim {
	type key struct {
		owner  *model.Owner
		object model.ID
		at     model.Location
	}
	return seq.DistinctBy(all, func(claim finding.Claim) key { return key{claim.Source.Owner, claim.Object, claim.At} })
}

// capAtWarning leaves routes alone: their rule is a warning already, and the configuration may make it more.
func capAtWarning(f *finding.Finding) {
	if !claims.Named(f.Claims[0].Target.Kind).IsRoute {
		f.Cap = finding.Lower(f.Cap, report.Warning)
	}
}

// representatives returns enough of a finding's claims that each claim which meets any other meets one of these.
// Many Ingresses may share one certificate, and to compare all pairs of them would cost the square of their number.
func representatives(f *finding.Finding) (chosen []finding.Claim) {
	termsOf := func(claim finding.Claim) string {
		return fmt.Sprint(claim.Object.Kind, " ", claim.Object.Namespace, claim.Target.Doubtful, claimantOf(f.Subject, claim).Terms)
	}
	for _, alike := range seq.Groups(f.Claims, termsOf) {
		first := alike[0]
		chosen = append(chosen, first)
		if other, found := seq.Find(alike, func(claim finding.Claim) bool { return claim.Object != first.Object }); found {
			chosen = append(chosen, other)
		}
		if other, found := seq.Find(alike, func(claim finding.Claim) bool { return !claim.SameOwner(first) }); found {
			chosen = append(chosen, other)
		}
	}
	return chosen
}

// driver names the object of a claim, and its line.
func (r Reader) driver(claim finding.Claim) string {
	id := claim.Object
	if !r.Sees(claim.Repo) {
		return "a " + id.Kind + " in " + audience.PrivateRepo
	}
	text := fmt.Sprintf("%s %s in %s", id.Kind, code(path.Join(id.Namespace, id.Name)), r.claimant(claim))
	// Such a finding has no cluster of its own, and its claims may differ in nothing else.
	if claim.Target.AcrossClusters && claim.Cluster.Name != "" {
		text += " on " + code(claim.Cluster.Name)
	}
	return text
}

// describeDrivers says which objects drive a finding's subject, and returns what their kind of claim says of that.
func describeDrivers(f *finding.Finding, r Reader) (who string, advice tool.Advice) {
	drivers := f.Where(isDriver)
	kind := claims.Named(drivers[0].Target.Kind)
	if kind.Name == claims.Configured {
		// A reason is a text of its repository's configuration.
		told, _ := seq.Find(r.ordered(drivers), func(claim finding.Claim) bool { return r.Sees(claim.Repo) && claim.Target.Reason != "" })
		who = fmt.Sprintf(kind.Lead, code(r.Subject(f))) + " " + r.name(drivers, r.driver)
		return who, tool.Advice{Harm: cmp.Or(told.Target.Reason, kind.Harm), Fix: kind.Fix}
	}
	lead := fmt.Sprintf(kind.Lead, code(strings.TrimPrefix(r.Subject(f), drivers[0].Target.Subject.Scheme+":")))
	return lead + " " + r.name(drivers, r.driver) + kind.Trail, tool.Advice{Harm: kind.Harm, Fix: kind.Fix}
}
