package rules

import (
	"regexp"
	"slices"

	"github.com/dibs/dibs/checks/report"
)

// Compare gives each finding of the merge result its status, and adds those that only the target has.
func (d *Diff) Compare(before, after []*Finding) []*Finding {
	type key struct{ rule, subject, scope string }
	unmatched := map[key][]*Finding{}
	for _, old := range before {
		k := key{old.Rule, unnumbered(old), old.Scope}
		unmatched[k] = append(unmatched[k], old)
	}
	for _, f := range after {
		f.Status = report.New
	}
	matched := map[*Finding]bool{}
	done := map[*Finding]bool{}
	for round, matches := range []func(old, now *Finding) bool{d.sameGap, d.onOneCluster, sameClaimants} {
		for _, f := range after {
			candidates := unmatched[key{f.Rule, unnumbered(f), f.Scope}]
			i := slices.IndexFunc(candidates, func(old *Finding) bool {
				return !matched[old] && (round == 0 || old.Subject == f.Subject) && matches(old, f)
			})
			if i < 0 || done[f] {
				continue
			}
			if matched[candidates[i]], done[f] = true, true; !worse(candidates[i], f) {
				f.Status = report.Existing
			}
		}
	}
	for _, old := range before {
		if old.Form == formFixedName && slices.ContainsFunc(after, func(f *Finding) bool { return f.supersedes(old) }) {
			continue
		}
		if !matched[old] && !(old.AffectsAll() && old.Involves(d.Repo)) {
			old.Status = report.Fixed
			if slices.ContainsFunc(old.Claims, func(claim Claim) bool { return d.LostSightOf(claim.Source.Owner, claim.At) }) && !old.IsGap() {
				old.Status = report.Existing
			}
			after = append(after, old)
		}
	}
	return slices.DeleteFunc(after, func(f *Finding) bool { return f.Status == report.Fixed && f.IsGap() && d.stillBlind(f) })
}

var ownerNumber = regexp.MustCompile(`#\d+$`)

// unnumbered returns a finding's subject, less the number that tells owners of one name apart.
// That number shifts when one more overlay declares the name.
func unnumbered(f *Finding) string {
	if f.IsGap() {
		return ownerNumber.ReplaceAllString(f.Subject, "")
	}
	return f.Subject
}

func (d *Diff) sameGap(old, now *Finding) bool {
	return now.IsGap() && old.Claims[0].Reason == now.Claims[0].Reason && old.Claims[0].At.Path == now.Claims[0].At.Path && d.onOneCluster(old, now)
}

// stillBlind reports whether an owner that dibs could not see has only changed the reason.
func (d *Diff) stillBlind(f *Finding) bool {
	return slices.ContainsFunc(f.Claims, func(claim Claim) bool { return d.LostSightOf(claim.Source.Owner, claim.At) })
}

func (d *Diff) onOneCluster(old, now *Finding) bool {
	before := d.After.World.Cluster(old.Cluster)
	return before.String() == now.Cluster.String() || Relate(Place{d.Repo, before}, Place{d.Repo, now.Cluster}) == Same
}

// sameClaimants matches findings of which one has no cluster, and those that are about no cluster at all.
func sameClaimants(old, now *Finding) bool {
	if old.Cluster.String() != "" && now.Cluster.String() != "" && now.Claims[0].Reason == "" {
		return false
	}
	return !slices.ContainsFunc(now.Claims, func(claim Claim) bool {
		return !slices.ContainsFunc(old.Claims, func(known Claim) bool { return known.Repo == claim.Repo && known.Owner == claim.Owner })
	})
}

func worse(old, now *Finding) bool {
	repos := map[string]bool{}
	for _, claim := range old.Claims {
		repos[claim.Repo] = true
	}
	spreads := now.Rule == hncOverwrite.Name && slices.ContainsFunc(now.Objects, func(namespace string) bool { return !slices.Contains(old.Objects, namespace) })
	return spreads || len(now.Claims) > len(old.Claims) || Rank(now.Severity) > Rank(old.Severity) ||
		slices.ContainsFunc(now.Claims, func(claim Claim) bool { return !repos[claim.Repo] })
}
