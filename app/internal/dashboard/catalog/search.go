package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dibs/dibs/render/inventory"
)

const (
	// maxMatches is how deep a search can be paged.
	maxMatches = 10_000
	maxGaps    = 20
)

// Verdict answers "is this name free?".
type Verdict string

// The verdicts.
const (
	// Taken means that a default branch claims it.
	Taken Verdict = "taken"
	// Pending means that only open pull requests do.
	Pending Verdict = "pending"
	// Unsure means that a claim whose cluster or namespace is not known may be on it.
	Unsure Verdict = "unsure"
	// Free means that nothing which dibs rendered, and the person may see, claims it.
	Free Verdict = "free"
)

// Answer tells who owns what a query names.
type Answer struct {
	Query   string  `json:"query"`
	Cluster string  `json:"cluster"`
	Verdict Verdict `json:"verdict"`
	// Matches on default branches come first, by name, and then those of open pull requests.
	Matches []Match `json:"matches"`
	Pages
	// Repos counts those that were searched.
	Repos int `json:"repos"`
	// Unrendered lists the first of the UnrenderedTotal places in which an owner may hide.
	Unrendered      []Gap `json:"unrendered"`
	UnrenderedTotal int   `json:"unrenderedTotal"`
}

// Match is one owner's claim on an object id, a target or a key.
type Match struct {
	Subject string `json:"subject"`
	Cluster string `json:"cluster"`
	// Repo and Owner are empty if the owner lies in a repository that the person may not see.
	Repo  string   `json:"repo"`
	Owner string   `json:"owner"`
	Tool  string   `json:"tool"`
	At    Place    `json:"at"`
	Chain []string `json:"chain,omitempty"`
	// Pull and PullURL name the open pull request that makes the claim.
	Pull    int    `json:"pull,omitempty"`
	PullURL string `json:"pullUrl,omitempty"`
	// Maybe is set if it is not known to be on the cluster, or in the namespace, that was asked for.
	Maybe bool `json:"maybe,omitempty"`

	// named is set if the claim is surely on no cluster but its own.
	named bool
}

// Search looks on default branches and in open pull requests, on one cluster or with "" on all.
func (v *View) Search(ctx context.Context, text, cluster string, paging Paging) (*Answer, error) {
	query, err := inventory.ParseQuery(text)
	if err != nil {
		return nil, &RequestError{err.Error()}
	}
	if clusters := v.Clusters(); cluster != "" && !slices.Contains(clusters, cluster) {
		return nil, &RequestError{fmt.Sprintf("none of your repositories deploys to a cluster %q; they know %s", cluster, cmp.Or(strings.Join(clusters, ", "), "none"))}
	}
	if paging.offset()+paging.Limit > maxMatches {
		return nil, &RequestError{fmt.Sprintf("only the first %d matches can be listed; narrow the query", maxMatches)}
	}
	matches, err := v.candidates(ctx, query, cluster, paging.offset()+paging.Limit+1)
	if err != nil {
		return nil, err
	}
	answer := &Answer{Query: query.String(), Cluster: cluster, Matches: cut(matches, paging), Pages: paging.of(len(matches))}
	answer.Total = nil
	if answer.Verdict = verdictOf(matches); answer.Verdict != Taken && answer.More {
		sure, err := v.find(ctx, query, 1, func(m *Match) bool { return cluster == "" || m.Cluster == cluster })
		if err != nil {
			return nil, err
		}
		answer.Verdict = verdictOf(append(sure, matches...))
	}
	v.admitGaps(answer)
	return answer, nil
}

// candidates returns the claims that are, or may be, on what was asked for.
func (v *View) candidates(ctx context.Context, query inventory.Query, cluster string, count int) ([]Match, error) {
	mayBeThere := func(m *Match) bool {
		m.Maybe = cluster != "" && m.Cluster != cluster
		return !m.Maybe || !m.named
	}
	matches, err := v.find(ctx, query, count, mayBeThere)
	parts := strings.Split(query.String(), "/")
	if err != nil || len(matches) > 0 || len(parts) != 3 || parts[1] == inventory.UnknownNamespace || strings.Contains(query.String(), "*") {
		return matches, err
	}
	// An object whose namespace is set only when it is applied may land in this one.
	if query, err = inventory.ParseQuery(parts[0] + "/" + inventory.UnknownNamespace + "/" + parts[2]); err != nil {
		return nil, &RequestError{err.Error()}
	}
	matches, err = v.find(ctx, query, count, mayBeThere)
	for i := range matches {
		matches[i].Maybe = true
	}
	return matches, err
}

func verdictOf(matches []Match) Verdict {
	switch {
	case slices.ContainsFunc(matches, func(m Match) bool { return !m.Maybe && m.Pull == 0 }):
		return Taken
	case slices.ContainsFunc(matches, func(m Match) bool { return !m.Maybe }):
		return Pending
	case len(matches) > 0:
		return Unsure
	}
	return Free
}

func (v *View) admitGaps(answer *Answer) {
	answer.Unrendered = []Gap{}
	counts := func() bool {
		answer.UnrenderedTotal++
		return answer.UnrenderedTotal <= maxGaps
	}
	for _, r := range v.repos {
		if !r.Registered {
			continue
		}
		if r.summary.Read {
			answer.Repos++
		}
		if problem := r.problem(); problem != "" && counts() {
			answer.Unrendered = append(answer.Unrendered, Gap{Repo: r.FullName(), Reason: problem})
		}
		for _, g := range r.summary.Gaps {
			if (answer.Cluster == "" || g.Cluster == "" || g.Cluster == answer.Cluster) && counts() {
				answer.Unrendered = append(answer.Unrendered, v.gapOf(r, g))
			}
		}
	}
}
