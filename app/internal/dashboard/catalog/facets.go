package catalog

import (
	"cmp"
	"maps"
	"slices"
)

// Facet is a value of a filter, and how many findings have it.
type Facet struct {
	Value string `json:"value"`
	Count int    `json:"count"`
}

// Facets counts findings in each way that they can be filtered. A finding counts for each of its repositories and teams.
type Facets struct {
	Severity []Facet `json:"severity"`
	Cluster  []Facet `json:"cluster"`
	Rule     []Facet `json:"rule"`
	Repo     []Facet `json:"repo"`
	Team     []Facet `json:"team"`
	Age      []Facet `json:"age"`
}

type tally map[string]int

// facets lists the given values in their order, or with none those that were counted, the most frequent first.
func (t tally) facets(values ...string) []Facet {
	if values == nil {
		values = slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(cmp.Compare(t[b], t[a]), cmp.Compare(a, b)) })
	}
	facets := make([]Facet, len(values))
	for i, value := range values {
		facets[i] = Facet{value, t[value]}
	}
	return facets
}

func (v *View) facetsOf(briefs []*brief) Facets {
	severity, cluster, rule, team, age, byRepo := tally{}, tally{}, tally{}, tally{}, tally{}, map[*repo]int{}
	for _, b := range briefs {
		severity[string(b.Severity)]++
		cluster[v.clusterOf(b)]++
		rule[b.Rule]++
		age[v.ageOf(b)]++
		repos, teams := v.partiesOf(b)
		for _, r := range repos {
			byRepo[r]++
		}
		for _, name := range teams {
			team[name]++
		}
	}
	names := tally{}
	for r, count := range byRepo {
		names[r.FullName()] = count
	}
	return Facets{severity.facets(Severities()...), cluster.facets(), rule.facets(), names.facets(), team.facets(), age.facets(Ages()...)}
}
