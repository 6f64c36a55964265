// Package clash finds the claims that meet. It knows no rule: each rule says which claims it wants compared.
//
// The claims on one subject are a contest. They are sorted into parties that are surely on one cluster, and a party
// with several claims is a clash. Where it is unknown whether two parties meet, package lookalike decides whether to
// suspect a clash, or to take their owners for alternatives or for copies. A contest's outcome depends on no other
// contest, which is what lets a check look only at some.
package clash

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/index"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/world"
)

// Contests is some of a world's subjects that have more than one claim.
type Contests struct {
	world *world.World
	all   []contest
	// eventful holds the digests of those in which any rule has found a clash, or two owners not yet known to be copies.
	eventful map[string]bool
	copies   []finding.Finding
	exports  map[[2]*model.Owner]bool
}

type contest struct {
	digest, printed string
	// selected is the digest of the object that its selectors match. Without selectors, it is the contest's own.
	selected string
	claims   []model.Claim
}

// On returns the contests among the subjects with some digests.
func On(w *world.World, digests iter.Seq[string]) *Contests {
	all := slices.Collect(digests)
	claims := make(map[string][]model.Claim, len(all))
	for i, found := range seq.MapInParallel(all, w.Claims) {
		claims[all[i]] = found
	}
	return newContests(w, claims)
}

// InFocus returns the contests on all that the repositories in focus claim.
func InFocus(w *world.World) *Contests {
	if len(w.Repos()) == 1 { // All is then in focus, and Everywhere is faster.
		return Everywhere(w)
	}
	return On(w, maps.Keys(Digests(w.Focus())))
}

// Everywhere returns the contests of a world in which every repository is in focus. It is faster than asking each
// repository about each subject.
func Everywhere(w *world.World) *Contests {
	claims := index.ClaimsByDigest(w.Focus()...)
	// Claims whose subjects only print the same are not a contest, unless one of them really is on that subject.
	maps.DeleteFunc(claims, func(digest string, alike []model.Claim) bool {
		return len(alike) > 1 && !slices.ContainsFunc(alike, func(claim model.Claim) bool { return claim.Digest() == digest })
	})
	return newContests(w, claims)
}

func newContests(w *world.World, byDigest map[string][]model.Claim) *Contests {
	c := &Contests{world: w, eventful: map[string]bool{}, exports: map[[2]*model.Owner]bool{}}
	selectedFor := addSelected(w, byDigest)
	for digest, claims := range byDigest {
		if len(claims) > 1 {
			c.all = append(c.all, contest{digest, claims[0].Subject.String(), cmp.Or(selectedFor[digest], digest), claims})
		}
	}
	slices.SortFunc(c.all, func(a, b contest) int {
		return cmp.Or(cmp.Compare(a.printed, b.printed), cmp.Compare(a.digest, b.digest))
	})
	return c
}

// Digests returns the digests of all that some owners claim.
func Digests(owners ...[]*model.Owner) map[string]bool {
	digests := map[string]bool{}
	for _, o := range slices.Concat(owners...) {
		for claim := range o.Claims() {
			digests[claim.Digest()] = true
		}
	}
	return digests
}

// Eventful returns the sorted digests of the contests that involve a repository in focus, and in which the rules found
// anything. The other contests cannot give a finding until their claimants change.
func (c *Contests) Eventful() (digests []string) {
	inFocus := func(claim model.Claim) bool { return c.world.Repo(claim.Owner.Repo).InFocus }
	for _, contest := range c.all {
		if c.eventful[contest.digest] && slices.ContainsFunc(contest.claims, inFocus) {
			digests = append(digests, contest.digest, contest.selected)
		}
	}
	slices.Sort(digests)
	return slices.Compact(digests)
}

// Any reports whether a contested claim passes a test.
func (c *Contests) Any(test func(model.Claim) bool) bool {
	return slices.ContainsFunc(c.all, func(contest contest) bool { return slices.ContainsFunc(contest.claims, test) })
}

// Find returns a finding for each set of claims that meet, of those that pick accepts. On each subject, each cluster
// gives at most one, and all claims that may or may not meet give one more. Apart from those, it returns a finding for
// each connected group of owners that look like copies, on the first id that they share.
func (c *Contests) Find(pick func(model.Claim) bool) (clashes, copies []finding.Finding) {
	var rivalries []rivalry
	for _, contest := range c.all {
		for _, rivals := range c.rivalsIn(contest, pick) {
			rivalries = append(rivalries, rivalry{contest.digest, rivals})
		}
	}
	groups := copyGroups{joined: seq.Partition[*model.Owner]{}, subjects: map[*model.Owner]model.Subject{}}
	for i, found := range seq.MapInParallel(rivalries, c.verdictOn) {
		clashes = append(clashes, found.clashes...)
		if joined := groups.add(rivalries[i].rivals[0].Subject, found.copies); joined || len(found.clashes) > 0 {
			c.eventful[rivalries[i].digest] = true
		}
	}
	copies = groups.findings()
	c.copies = append(c.copies, copies...)
	return clashes, copies
}

// rivalry is claims that mean the same thing by the subject of one contest, which is given by its digest.
type rivalry struct {
	digest string
	rivals []model.Claim
}

// verdict is the clashes among some rivals, and the pairs of their owners that look like copies.
type verdict struct {
	clashes []finding.Finding
	copies  [][2]*model.Owner
}

// verdictOn works out which of the rivals meet. It is safe for concurrent use.
func (c *Contests) verdictOn(r rivalry) verdict {
	if target := r.rivals[0].Target; target != nil && target.AcrossClusters {
		return verdict{clashes: c.acrossClusters(r.rivals)}
	}
	m := newMeeting(c.world, seq.Without(r.rivals, model.Claim.IsPromoted))
	clashes := m.clashes()
	clashes = append(clashes, c.afterPromotion(r.rivals, clashes)...)
	for i := range clashes {
		clashes[i].Scope = Scope(c.world, r.rivals[0])
	}
	return verdict{clashes, m.copies()}
}

// SameCopies reports whether the rules were shown the same groups of copies in two worlds.
func (c *Contests) SameCopies(other *Contests) bool {
	return slices.EqualFunc(c.copies, other.copies, func(a, b finding.Finding) bool {
		return a.Subject == b.Subject && slices.EqualFunc(a.Claims, b.Claims, finding.Claim.SameOwner)
	})
}

// rivalsIn splits a contest into the groups of claims that mean the same thing by its subject.
func (c *Contests) rivalsIn(contest contest, pick func(model.Claim) bool) [][]model.Claim {
	// A shared target, such as a label, is contested only if it is some owner's tag: that owner prunes everything that has it.
	isTag := slices.ContainsFunc(contest.claims, func(claim model.Claim) bool { return claim.OnTag && pick(claim) })
	picked := seq.Filter(contest.claims, func(claim model.Claim) bool {
		return (claim.Target == nil || !claim.Target.Shared || isTag) && pick(claim) && !claim.Has(model.Yields)
	})
	meaning := func(claim model.Claim) string {
		if claim.Target == nil {
			return Scope(c.world, claim) + "\x00"
		}
		return Scope(c.world, claim) + "\x00" + claim.Target.Variant
	}
	groups := seq.Filter(seq.Groups(c.withoutExports(picked), meaning), hasRivals)
	slices.SortFunc(groups, func(a, b []model.Claim) int { return cmp.Compare(meaning(a[0]), meaning(b[0])) })
	return groups
}

// hasRivals is false for a target that only copies of one object drive. If those meet, the clash is on their id.
func hasRivals(claims []model.Claim) bool {
	isCopy := func(claim model.Claim) bool {
		return claim.Target != nil && !claim.Target.AcrossClusters && !claim.IsLabel() &&
			claim.Object.ID == claims[0].Object.ID && claim.Object.ID.Namespace != model.UnknownNamespace
	}
	return len(claims) > 1 && !seq.All(claims, isCopy)
}

// Scope names the owner outside which a claim means nothing. It is empty if the claim means the same to all.
func Scope(w *world.World, claim model.Claim) string {
	o, target := claim.Owner, claim.Target
	within := func(id model.OwnerID) string { return o.Repo + " " + id.String() }
	switch {
	case target != nil && target.Placeholder && o.Guessed:
		// Nothing says that the files of a guessed owner are filled in with the same values.
		return within(o.ID) + " " + claim.Object.At.Path
	case target != nil && target.Placeholder:
		return within(o.ID)
	case o.ValuesFrom != "" && !claim.Has(model.Placeholder) && tool.Unknown(claim.Subject.String()):
		return o.Repo + " " + o.ValuesFrom
	case claim.IsKey() && o.KeyLacksNamespace():
		return within(o.Holder)
	case claim.IsKey(), target != nil && !target.Namespaced:
		return ""
	case claim.Has(model.RuntimeName | model.Placeholder):
		return within(o.ID)
	case claim.Object.ID.Namespace == model.UnknownNamespace:
		return within(w.Prediction.Applier(o).ID)
	}
	return ""
}

// IsReservable reports whether a claim is one that two pull requests can collide on.
func IsReservable(w *world.World, claim model.Claim) bool {
	isShared := claim.Object != nil && claim.Object.ID.GroupKind() == "Namespace" && !claim.Has(model.Anchor) ||
		claim.Target != nil && claim.Target.Shared || claim.OnTag
	return Scope(w, claim) == "" && !isShared && !claim.Has(model.Yields|model.Hook)
}

// copyGroups gathers the owners that look like copies, over all contests.
type copyGroups struct {
	joined seq.Partition[*model.Owner]
	// owners is in the order of the contests. subjects has, for each owner, the first subject that showed it to be a copy.
	owners   []*model.Owner
	subjects map[*model.Owner]model.Subject
}

// add reports whether the pairs join any two groups.
func (g *copyGroups) add(subject model.Subject, pairs [][2]*model.Owner) (joined bool) {
	for _, pair := range pairs {
		joined = joined || g.joined.Find(pair[0]) != g.joined.Find(pair[1])
		g.joined.Join(pair[0], pair[1])
		for _, o := range pair {
			if _, known := g.subjects[o]; !known {
				g.owners, g.subjects[o] = append(g.owners, o), subject
			}
		}
	}
	return joined
}

func (g *copyGroups) findings() (found []finding.Finding) {
	for _, group := range seq.Groups(g.owners, g.joined.Find) {
		subject := g.subjects[group[0]]
		claims := seq.Map(group, func(o *model.Owner) model.Claim {
			if object := o.Object(subject.ID); object != nil {
				return o.ClaimOn(object)
			}
			return model.Claim{Owner: o}
		})
		f := finding.New(subject, claims)
		f.Unsure = true
		found = append(found, f)
	}
	slices.SortFunc(found, func(a, b finding.Finding) int { return finding.CompareClaims(a.Claims[0], b.Claims[0]) })
	return found
}
