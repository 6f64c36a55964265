package starter

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// objectTo returns why a setting that leads from one outcome to another must stay a comment, or "".
func objectTo(before, after Outcome, mayRaise bool) string {
	was, now := verdicts(before), verdicts(after)
	if lost, found := firstHigher(was, now); found {
		return "It would lower or hide " + lost.String() + "."
	}
	if mayRaise {
		maps.DeleteFunc(now, func(v verdict, _ int) bool { return v.subject != "" })
	}
	if raised, found := firstHigher(now, was); found {
		return "It would add or raise " + raised.String() + ": try it, and compare."
	}
	return regrouping(before, after)
}

// verdict is a finding as far as it outlasts a change of names: owners' ids and clusters are no part of it.
type verdict struct{ rule, subject, repo, path string }

func (v verdict) String() string {
	return "a finding (" + v.rule + ") on " + cmp.Or(v.subject, v.path) + " in " + v.repo
}

// verdicts returns the weight of what is reported on each file. Any finding weighs more than none.
func verdicts(o Outcome) map[verdict]int {
	weights := map[verdict]int{}
	for _, f := range o.Findings {
		for _, at := range seq.Without(f.Locations, func(at report.Location) bool { return at.Cause }) {
			v := verdict{rule: f.Rule, repo: at.Repo, path: at.Path}
			if f.Collision {
				v.subject = f.Subject
			}
			weights[v] = max(weights[v], 1+finding.Rank(f.Severity))
		}
	}
	return weights
}

// firstHigher returns a verdict that weighs more in one outcome than in another. It is the same one in each run.
func firstHigher(in, than map[verdict]int) (verdict, bool) {
	higher := seq.Filter(slices.Collect(maps.Keys(in)), func(v verdict) bool { return in[v] > than[v] })
	if len(higher) == 0 {
		return verdict{}, false
	}
	return slices.MinFunc(higher, func(a, b verdict) int { return cmp.Compare(a.String(), b.String()) }), true
}

// move is where some owners go without a setting, and with it.
type move struct {
	was, now []model.Placement
	renamed  bool
}

// regrouping returns an objection if a setting separates two owners that were on one cluster, or joins two that were
// apart. Either would change the verdict on a future collision between them.
func regrouping(before, after Outcome) string {
	var moves []move
	for i, repo := range before.Repos {
		for _, o := range applied(repo) {
			now := after.Repos[i].Owner(o.ID)
			switch {
			case now != nil:
				moves = append(moves, move{o.Placements(), now.Placements(), o.Cluster != now.Cluster})
			case !o.Guessed: // A pattern puts declared owners in the place of guessed ones.
				return "It would change which owners there are: try it, and compare."
			}
		}
	}
	moves = seq.DistinctBy(moves, func(m move) string {
		key, _ := json.Marshal([]any{m.was, m.now})
		return string(key)
	})
	for _, a := range seq.Filter(moves, func(m move) bool { return m.renamed }) {
		for _, b := range moves {
			switch was := cluster.RelateAll(a.was, b.was); {
			case was == cluster.Unsure || was == cluster.RelateAll(a.now, b.now):
			case was == cluster.Same:
				return "It would separate owners that are on one cluster."
			default:
				return "It would join owners that are on two clusters."
			}
		}
	}
	return ""
}
