package view

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dibs/dibs/app/internal/dashboard/catalog"
	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// Owner is something that applies objects.
type Owner struct {
	ID   string     `json:"id"`
	Tool model.Tool `json:"tool"`
	// Path is the folder that it renders, unless that may lie in a repository that the person may not see.
	Path     string   `json:"path"`
	At       Place    `json:"at"`
	Guessed  bool     `json:"guessed"`
	Prunes   bool     `json:"prunes"`
	Rendered bool     `json:"rendered"`
	Cluster  string   `json:"cluster"`
	Keys     []string `json:"keys"`
	Objects  int      `json:"objects"`
}

// OwnerQuery picks and sorts a repository's owners. An empty field picks all.
type OwnerQuery struct {
	// Name is a part of the id, a key, the folder or the declaring file, in either case.
	Name                       string
	Tool, Cluster, State, Sort string
}

// OwnerChoices holds the values that an OwnerQuery can take.
type OwnerChoices struct {
	Tool, Cluster []Facet
	State, Sort   []string
}

func ownerStates() []string { return []string{"rendered", "incomplete", "declared", "guessed"} }

func ownerSorts() []string { return []string{"id", "tool", "cluster", "objects"} }

// Narrows reports whether the query may leave owners out.
func (q OwnerQuery) Narrows() bool { return q != OwnerQuery{Sort: q.Sort} }

func (q OwnerQuery) check() error {
	return cmp.Or(oneOf("state", q.State, ownerStates()...), oneOf("sort", q.Sort, ownerSorts()...))
}

func (q OwnerQuery) picks(o catalog.Owner) bool {
	texts := strings.Join(append([]string{o.ID, o.Path, o.At.Path}, o.Keys...), "\n")
	return (q.Tool == "" || q.Tool == string(o.Tool)) && (q.Cluster == "" || slices.Contains(ownerClusters(o), q.Cluster)) &&
		isInState(o, q.State) && strings.Contains(strings.ToLower(texts), strings.ToLower(q.Name))
}

func isInState(o catalog.Owner, state string) bool {
	switch state {
	case "rendered":
		return o.Rendered
	case "incomplete":
		return !o.Rendered
	case "declared":
		return !o.Guessed
	case "guessed":
		return o.Guessed
	}
	return true
}

func ownerClusters(o catalog.Owner) []string { return strings.Split(cmp.Or(o.Cluster, None), ", ") }

// compare leaves ties in the store's order, which is by id.
func (q OwnerQuery) compare(a, b catalog.Owner) int {
	switch q.Sort {
	case "tool":
		return cmp.Compare(a.Tool, b.Tool)
	case "cluster":
		return cmp.Compare(a.Cluster, b.Cluster)
	case "objects":
		return cmp.Compare(b.Objects, a.Objects)
	}
	return 0
}

// addOwners gives a repository's detail the page of owners that is asked for.
func (v *View) addOwners(ctx context.Context, detail *RepoDetail, r *repo, query OwnerQuery, paging Paging) error {
	owners, err := v.ownersOf(ctx, r)
	if err != nil {
		return err
	}
	tools, clusters := tally{}, tally{}
	for _, o := range owners {
		tools[string(o.Tool)]++
		for _, name := range ownerClusters(o) {
			clusters[name]++
		}
	}
	detail.Choices = OwnerChoices{Tool: tools.facets(), Cluster: clusters.facets(), State: ownerStates(), Sort: ownerSorts()}

	owners = seq.Filter(owners, query.picks)
	slices.SortStableFunc(owners, query.compare)
	detail.Pages, detail.Owners = paging.of(len(owners)), []Owner{}
	for _, o := range cut(owners, paging) {
		detail.Owners = append(detail.Owners, Owner{
			ID: o.ID, Tool: o.Tool, Path: o.Path, At: v.place(o.At, ""), Guessed: o.Guessed, Prunes: o.Prunes, Rendered: o.Rendered,
			Cluster: o.Cluster, Keys: append([]string{}, o.Keys...), Objects: o.Objects,
		})
	}
	return nil
}

// ownersOf returns a repository's owners, less what the person may not see. That must be removed before any filter or
// sort, which could otherwise be used to confirm a guess at it.
func (v *View) ownersOf(ctx context.Context, r *repo) ([]catalog.Owner, error) {
	rows, err := v.from.Store.Owners(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	known := v.clustersOf(r)
	owners := make([]catalog.Owner, len(rows))
	for i, row := range rows {
		o := &owners[i]
		if err := json.Unmarshal(row, o); err != nil {
			return nil, fmt.Errorf("read an owner of repository %d: %w", r.ID, err)
		}
		if !v.sees(o.At.Repo) && o.At.Path != "" {
			o.At = catalog.Line{Path: audience.PrivateRepo} // any path makes the place a hidden one
		}
		if !v.seesAll(o.Needs) {
			o.Path = ""
		}
		if !v.seesAll(o.Shapers) {
			o.ID, o.Path, o.Keys = audience.PrivateOwner, "", nil
			if !slices.ContainsFunc(known, func(use ClusterUse) bool { return use.Name == o.Cluster }) {
				o.Cluster = ""
			}
		}
	}
	return owners, nil
}
