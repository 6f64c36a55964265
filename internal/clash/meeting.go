package clash

import (
	"slices"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/lookalike"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/internal/world"
)

// crowd is the number of claims from which it pays to look for those that need not be compared in pairs.
const crowd = 32

// party is claims that are surely on one cluster. A claim with several placements is in several parties.
type party struct {
	placement model.Placement
	// owner is set when the party is one owner's, as its placement does not show that others belong to it.
	owner *model.Owner
	// tentative is set for a stamp or a copy that its owner's cluster may not get.
	tentative *model.Object
	// fromDump is set for an owner that its cluster may no longer have.
	fromDump *model.Owner
}

// meeting works out which of the claims on one subject meet.
type meeting struct {
	world  *world.World
	claims []model.Claim
	// parties has those of each claim, and joined tells which parties share a cluster.
	parties [][]*party
	joined  seq.Partition[*party]
	// hasDoubt is set if any two parties may or may not meet.
	hasDoubt bool
	// suspicions has, for each claim, the severity of its possible clash with another claim. It is empty if there is none.
	suspicions []report.Severity
}

func newMeeting(w *world.World, claims []model.Claim) *meeting {
	m := &meeting{world: w, claims: claims, joined: seq.Partition[*party]{}, suspicions: make([]report.Severity, len(claims))}
	// A party without a placement can be sure to meet only parties of its own owner, so it is compared only with those.
	neighbours := map[*model.Owner][]*party{}
	for _, p := range m.findParties() {
		for _, other := range neighbours[p.owner] {
			switch relate(p, other) {
			case cluster.Same:
				m.joined.Join(other, p)
			case cluster.Unsure:
				m.hasDoubt = true
			}
		}
		neighbours[p.owner] = append(neighbours[p.owner], p)
	}
	m.hasDoubt = m.hasDoubt || len(neighbours) > 1
	// Many owners may declare one Namespace, so a clash that is only possible is not worth reporting.
	if m.hasDoubt && !seq.All(claims, isOrdinaryNamespace) {
		m.findSuspects()
	}
	return m
}

func isOrdinaryNamespace(claim model.Claim) bool {
	return claim.IsObject() && claim.Object.ID.GroupKind() == "Namespace" && !claim.Has(model.Anchor|model.Stamp)
}

// findParties gives each claim its parties, and returns each party once.
func (m *meeting) findParties() (distinct []*party) {
	known := make(map[party]*party, len(m.claims))
	m.parties = make([][]*party, len(m.claims))
	for i, claim := range m.claims {
		for _, placement := range claim.Placements() {
			p := party{placement: placement}
			if cluster.Relate(placement, placement) != cluster.Same {
				p.owner = m.applier(i)
			}
			if claim.Has(model.Tentative) {
				p.tentative = claim.Object
			}
			if m.applier(i).FromDump {
				p.fromDump = m.applier(i)
			}
			if known[p] == nil {
				known[p], distinct = &p, append(distinct, &p)
			}
			m.parties[i] = append(m.parties[i], known[p])
		}
	}
	return distinct
}

func relate(a, b *party) cluster.Relation {
	relation := cluster.Relate(a.placement, b.placement)
	if a.owner != nil && a.owner == b.owner {
		relation = cluster.Same
	}
	if relation == cluster.Same && (a.tentative != nil || b.tentative != nil || a.fromDump != b.fromDump) {
		return cluster.Unsure
	}
	return relation
}

// isInDoubt reports whether two claims may or may not meet.
func (m *meeting) isInDoubt(i, j int) (doubt bool) {
	for _, a := range m.parties[i] {
		for _, b := range m.parties[j] {
			if m.joined.Find(a) == m.joined.Find(b) {
				return false
			}
			doubt = doubt || relate(a, b) == cluster.Unsure
		}
	}
	return doubt
}

// resemble compares the owners of two claims that may or may not meet. Any other two count as alternatives.
func (m *meeting) resemble(i, j int) lookalike.Resemblance {
	if !m.isInDoubt(i, j) || isRepeat(m.claims[i], m.claims[j]) {
		return lookalike.Alternatives
	}
	return m.world.Judge.Resemble(m.applier(i), m.applier(j))
}

func (m *meeting) applier(i int) *model.Owner { return m.world.Prediction.Applier(m.claims[i].Owner) }

// findSuspects marks the claims that may meet another, as their owners are neither alternatives nor copies.
func (m *meeting) findSuspects() {
	var kindred map[*model.Owner]bool
	if len(m.claims) >= crowd {
		applier := func(claim model.Claim) *model.Owner { return m.world.Prediction.Applier(claim.Owner) }
		kindred = m.world.Judge.Kindred(seq.Map(m.claims, applier))
	}
	// Each pair with an owner that is not kindred is compared once. Those seen before have had their turn.
	seen := make([]bool, len(m.claims))
	for i := range m.claims {
		if kindred[m.applier(i)] {
			continue
		}
		seen[i] = true
		for j := range m.claims {
			if seen[j] {
				continue
			}
			weight := m.weightOfDoubt(i, j)
			isOpen := !m.isSuspect(i, weight) || !m.isSuspect(j, weight)
			if isOpen && m.resemble(i, j) == lookalike.Unrelated {
				m.suspect(i, weight)
				m.suspect(j, weight)
			}
		}
	}
}

func (m *meeting) isSuspect(i int, weight report.Severity) bool {
	return m.suspicions[i] == weight || m.suspicions[i] == report.Warning
}

func (m *meeting) suspect(i int, weight report.Severity) {
	if !m.isSuspect(i, weight) {
		m.suspicions[i] = weight
	}
}

// weightOfDoubt returns the severity of a possible clash. It is a notice if one of the two owners is out of use, or is
// applied by hand to start the other's root. It is also a notice for a deployer's object that someone would apply by
// hand, as two of those with one name are meant for two installations.
func (m *meeting) weightOfDoubt(i, j int) report.Severity {
	a, b := m.applier(i), m.applier(j)
	startsDeployer := m.claims[i].IsObject() && slices.ContainsFunc(m.claims[i].Object.Bodies, tools.IsDeployers)
	if startsDeployer && a.Repo == b.Repo && (a.Guessed || b.Guessed) {
		return report.Notice
	}
	rootsOf := func(o *model.Owner) []model.Root {
		return seq.Map(o.Origins, func(origin model.Origin) model.Root { return origin.Root })
	}
	oneStartsTheOther := a.Guessed != b.Guessed && a.Repo == b.Repo && seq.Overlap(rootsOf(a), rootsOf(b))
	if a.IsUnreached() || b.IsUnreached() || oneStartsTheOther {
		return report.Notice
	}
	return report.Warning
}

// clashes returns a finding for each cluster with several claims, and one for all suspects.
func (m *meeting) clashes() []finding.Finding {
	var seats []seat
	for i, claim := range m.claims {
		for _, p := range seq.DistinctBy(m.parties[i], m.joined.Find) {
			seats = append(seats, seat{claim, p})
		}
	}
	var found []finding.Finding
	var told [][]model.Claim
	for _, together := range seq.Groups(seats, func(s seat) *party { return m.joined.Find(s.party) }) {
		claims := seq.Map(together, func(s seat) model.Claim { return s.claim })
		isOneDefinition := seq.All(claims[1:], func(other model.Claim) bool { return isRepeat(claims[0], other) })
		// Two owners that go to many clusters side by side make one mistake.
		if !isOneDefinition && !slices.ContainsFunc(told, func(known []model.Claim) bool { return slices.Equal(known, claims) }) {
			placements := seq.Map(together, func(s seat) model.Placement { return s.party.placement })
			found, told = append(found, finding.OnCluster(subjectOf(claims), claims, placements)), append(told, claims)
		}
	}
	// Drop a possible clash if a certain one already covers its lines.
	return append(found, seq.Without(m.doubt(), func(doubt finding.Finding) bool {
		return slices.ContainsFunc(found, func(sure finding.Finding) bool { return hasLinesOf(sure, doubt) })
	})...)
}

func hasLinesOf(f, other finding.Finding) bool {
	lines := seq.Set(seq.Map(f.Claims, func(claim finding.Claim) model.Location { return claim.At }))
	return len(lines) > 1 && other.All(func(claim finding.Claim) bool { return lines[claim.At] })
}

// seat is a claim in one of its parties.
type seat struct {
	claim model.Claim
	party *party
}

// doubt returns one finding for the suspects that weigh most, if there are any.
func (m *meeting) doubt() []finding.Finding {
	for _, weight := range []report.Severity{report.Warning, report.Notice} {
		var suspects []model.Claim
		for i, claim := range m.claims {
			if m.suspicions[i] == weight {
				suspects = append(suspects, claim)
			}
		}
		if suspects != nil {
			f := finding.New(subjectOf(suspects), suspects)
			f.Unsure, f.Cap = true, weight
			return []finding.Finding{f}
		}
	}
	return nil
}

// subjectOf prefers a spelling with a variable's name to one that spells a Secret's value out.
func subjectOf(claims []model.Claim) model.Subject {
	sealed := slices.IndexFunc(claims, func(claim model.Claim) bool { return claim.Seal() != "" })
	return claims[max(sealed, 0)].Subject
}

// copies returns pairs of owners that look like copies, enough to connect all that do.
// Each claim is reached once, so a crowd of copies costs no more than its size.
func (m *meeting) copies() (pairs [][2]*model.Owner) {
	if !m.hasDoubt {
		return nil
	}
	var left []int
	for i, claim := range m.claims {
		if claim.IsObject() && !m.applier(i).IsUnreached() {
			left = append(left, i)
		}
	}
	for len(left) > 0 {
		queue := []int{left[0]}
		for left = left[1:]; len(queue) > 0; queue = queue[1:] {
			i := queue[0]
			left = slices.DeleteFunc(left, func(j int) bool {
				// If both are suspects, the possible clash is reported on this subject, and the notice on copies uses another.
				isCopy := (m.suspicions[i] == "" || m.suspicions[j] == "") && m.resemble(i, j) == lookalike.Copies
				if isCopy {
					queue, pairs = append(queue, j), append(pairs, [2]*model.Owner{m.applier(i), m.applier(j)})
				}
				return isCopy
			})
		}
	}
	return pairs
}
