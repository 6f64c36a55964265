package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/render/inventory"
)

var hncOverwrite = Rule{
	Name:      "hnc-overwrite",
	Severity:  report.Error,
	Summary:   "HNC replaces a namespace's own object with a copy from an ancestor.",
	Collision: true,
	Find:      findOverwrites,
	Describe:  describeOverwrite,
}

// isCopy reports whether HNC propagates the claim's object from an ancestor.
func isCopy(claim inventory.Claim) bool {
	return claim.Owner.Tool == inventory.HNC && claim.Object != nil && !claim.Object.Traits.Has(inventory.Anchor)
}

func findOverwrites(p *Pass) {
	p.eachClash(isObject, func(f Finding) {
		victims := slices.DeleteFunc(slices.Clone(f.Claims), func(claim Claim) bool { return isCopy(claim.Source) })
		for _, claim := range f.Claims {
			if isCopy(claim.Source) && len(victims) > 0 {
				source, _, _ := strings.Cut(strings.TrimPrefix(claim.Owner, "hnc:"), "#")
				overwrite := f
				overwrite.Subject, overwrite.Objects = source, []string{claim.Object.Namespace}
				overwrite.Claims = append([]Claim{claim}, victims...)
				p.report(overwrite)
			}
		}
	})
}

func describeOverwrite(f *Finding, r Reader) Text {
	victims := slices.DeleteFunc(slices.Clone(f.Claims), byTool(inventory.HNC))
	var namespaces []string
	for _, victim := range victims {
		if r.Sees(victim.Repo) {
			namespaces = append(namespaces, code(victim.Object.Namespace))
		}
	}
	slices.Sort(namespaces)
	if namespaces = slices.Compact(namespaces); slices.ContainsFunc(victims, func(victim Claim) bool { return !r.Sees(victim.Repo) }) {
		namespaces = append(namespaces, "those of "+privateRepo)
	}
	return Text{
		sentences(
			fmt.Sprintf("HNC propagates %s over the object of that name in these namespaces: %s", code(r.Subject(f)), strings.Join(namespaces, ", ")),
			fmt.Sprintf("What %s applies there is refused or replaced, and is deleted when the source goes", r.name(victims, r.claimant)),
			r.whyOneCluster(f)),
		sentences("Rename one of the objects, or keep the source out of those namespaces with the annotation `propagate.hnc.x-k8s.io/treeSelect`", howToName(f)),
	}
}
