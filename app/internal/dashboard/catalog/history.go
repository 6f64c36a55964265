package catalog

import (
	"encoding/json"
	"slices"

	"github.com/dibs/dibs/app/internal/store"
)

// Maker tells apart the claims on one subject from one commit to the next. It has no line, since lines move.
type Maker struct {
	// Repo and Owner are those of a [store.ClaimKey].
	Repo  int64
	Owner string
	File  Line
	// Driver is the object that drives the subject, if that is a target.
	Driver string
	// Cluster is empty unless configuration names it.
	Cluster string
}

// MakerOf returns that of a stored claim.
func MakerOf(row store.CatalogClaim) Maker {
	var content Claim
	_ = json.Unmarshal(row.Content, &content) // without it, the claim is still known by its owner
	m := Maker{Repo: row.Repo, Owner: row.Owner, File: At(content.At.Repo, content.At.Path, 0), Driver: content.Driver}
	if row.Named {
		m.Cluster = row.Cluster
	}
	return m
}

// Continued returns for each claim on a subject the index of the former one that it continues, or -1 if it is new.
//
// A claim that stayed in place is paired first, so that a newcomer cannot pass for it. What is left may have moved
// within its repository. Claims that cannot be told apart continue the same one, so none of them is the earlier.
func Continued(claims, former []Maker) []int {
	found, taken := slices.Repeat([]int{-1}, len(claims)), map[Maker]bool{}
	for _, alike := range []func(a, b Maker) bool{
		func(a, b Maker) bool { return a.Owner == b.Owner && a.File == b.File && a.Driver == b.Driver },
		func(a, b Maker) bool { return a.File == b.File },
		func(a, b Maker) bool { return a.Owner == b.Owner },
		func(_, _ Maker) bool { return true },
	} {
		for i, claim := range claims {
			fits := func(old Maker) bool { return alike(claim, old) && claim.mayContinue(old) && !taken[old] }
			if found[i] < 0 {
				found[i] = slices.IndexFunc(former, fits)
			}
		}
		for _, n := range found {
			if n >= 0 {
				taken[former[n]] = true
			}
		}
	}
	return found
}

func (m Maker) mayContinue(old Maker) bool {
	return m.Repo == old.Repo && (m.Cluster == old.Cluster || m.Cluster == "" || old.Cluster == "")
}

// Watches reports whether dibs sees enough of an owner to be sure that its next claim is new, and was not just hidden by a gap.
func (s *Summary) Watches(owner string) bool {
	return s.Read && !slices.ContainsFunc(s.Gaps, func(g Gap) bool { return g.Subject == owner && !g.Witnessed })
}
