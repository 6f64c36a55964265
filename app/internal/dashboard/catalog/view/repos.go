package view

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs/app/internal/dashboard/catalog"
	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/search"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/words"
)

// The values of Repo.State.
const (
	stateIndexed      = "indexed"
	stateIndexing     = "indexing"
	stateFailing      = "failing"
	stateUnregistered = "unregistered"
)

// assess returns the repository's state, and why the catalog lacks some of its default branch, if it does.
func (r *repo) assess() (state, lack string) {
	switch {
	case !r.Registered && r.Fork:
		return stateUnregistered, "it is a fork"
	case !r.Registered:
		return stateUnregistered, "the organisation's `dibs.yaml` says `register: false`"
	case r.Problem != "":
		return stateFailing, "it could not be indexed: " + r.Problem
	case !r.summary.Read:
		return stateIndexing, "it has not been indexed yet"
	case r.Indexing || r.summary.Commit != r.Commit:
		return stateIndexing, "its latest commit is still being indexed"
	}
	return stateIndexed, ""
}

// Repo is a repository in a list.
type Repo struct {
	Name    string `json:"name"`
	URL     string `json:"url"`
	Private bool   `json:"private"`
	// Archived is set for one that takes no more changes. What it applied may still run, so its claims stay.
	Archived bool   `json:"archived"`
	State    string `json:"state"`
	// Problem says why State is not "indexed".
	Problem string `json:"problem,omitempty"`
	// BadConfig is set while its .dibs.yaml cannot be read.
	BadConfig bool `json:"badConfig"`
	// Unseen is set if it has gaps and no owner, as when it deploys with a tool that dibs does not render.
	Unseen  bool   `json:"-"`
	Observe bool   `json:"observe"`
	Branch  string `json:"branch"`
	// Commit is the last that was indexed.
	Commit    string    `json:"commit"`
	IndexedAt time.Time `json:"indexedAt,omitzero"`
	catalog.Counts
	Clusters   []ClusterUse `json:"clusters"`
	Collisions int          `json:"collisions"`
	Others     int          `json:"otherFindings"`
	// Reached has the labels of its entries in the list of clusters. Unlike Clusters, it tells roots' clusters apart.
	Reached []string `json:"-"`
}

func (v *View) repoOf(r *repo, headers []*catalog.Header, reached []string) Repo {
	if r.summary.Layout == nil || !r.Registered { // The list of clusters leaves it out.
		reached = seq.Map(v.clustersOf(r), func(use ClusterUse) string { return use.Name })
	}
	own := withParty(headers, func(p catalog.Party) bool { return p.Repo == r.ID })
	collisions := len(seq.Filter(own, isCollision))
	return Repo{
		Name: r.name, URL: v.from.Host.RepoURL(r.Owner, r.Name), Private: r.Private, State: r.state, Problem: r.lack,
		BadConfig: r.summary.BadConfig, Unseen: r.summary.Counts.Owners == 0 && len(r.summary.Gaps) > 0,
		Observe: r.summary.Observe, Branch: r.DefaultBranch, Commit: r.summary.Commit, IndexedAt: r.IndexedAt,
		Counts: r.summary.Counts, Clusters: v.clustersOf(r), Archived: r.Archived, Collisions: collisions, Others: len(own) - collisions,
		Reached: reached,
	}
}

// RepoList is a page of repositories.
type RepoList struct {
	Repos []Repo `json:"repos"`
	Pages
}

// Repos lists by name those whose name holds a text. With incomplete, it keeps to those that dibs cannot vouch for.
func (v *View) Repos(ctx context.Context, text string, incomplete bool, paging Paging) (*RepoList, error) {
	headers, err := v.headers(ctx)
	if err != nil {
		return nil, err
	}
	repos := seq.Without(v.repos, func(r *repo) bool {
		covered := r.state == stateIndexed && len(r.summary.Gaps)+r.summary.Counts.UnknownCluster == 0
		return incomplete && covered || !strings.Contains(strings.ToLower(r.name), strings.ToLower(text))
	})
	list := &RepoList{Repos: []Repo{}, Pages: paging.of(len(repos))}
	reached := v.clusterLabels()
	for _, r := range cut(repos, paging) {
		list.Repos = append(list.Repos, v.repoOf(r, headers, reached[r]))
	}
	return list, nil
}

// RepoDetail is a repository with a page of its owners.
type RepoDetail struct {
	Repo   Repo    `json:"repo"`
	Owners []Owner `json:"owners"`
	Pages
	Unrendered []Gap        `json:"unrendered"`
	Skipped    []model.Skip `json:"skipped"`
	Choices    OwnerChoices `json:"-"`
}

const usualRemedy = "Commit what it needs. If it is not meant to be deployed, add it to `ignore` in `.dibs.yaml`"

func (v *View) gapOf(r *repo, g catalog.Gap) Gap {
	if !v.seesAll(g.Needs) {
		g.Reason, g.Remedy = audience.PrivateDetails, ""
	} else if !g.Broken {
		g.Remedy = cmp.Or(g.Remedy, usualRemedy)
	}
	if !v.seesAll(g.Shapers) {
		g.Subject = audience.PrivateOwner
	}
	at := v.place(g.At, "")
	return Gap{
		Repo: r.name, Subject: g.Subject, Broken: g.Broken, Reason: g.Reason, Remedy: g.Remedy, At: at, Cluster: g.Cluster, Path: at.Path,
	}
}

// Cause returns a gap's reason without its leading file and line, for a page that shows those separately.
func Cause(g Gap) string {
	return strings.TrimPrefix(g.Reason, fmt.Sprintf("%s:%d: ", g.At.Path, g.At.Line))
}

// CauseKey is equal for gaps with one cause. The usual remedy fits any gap, so it is left out of the key.
func CauseKey(g Gap) string {
	if g.Remedy == usualRemedy {
		return words.Cause(Cause(g), "")
	}
	return words.Cause(Cause(g), g.Remedy)
}

// Repo returns one, by its "owner/name".
func (v *View) Repo(ctx context.Context, name string, query OwnerQuery, paging Paging) (*RepoDetail, error) {
	if err := query.check(); err != nil {
		return nil, err
	}
	r, found := seq.Find(v.repos, func(r *repo) bool { return strings.EqualFold(r.name, name) })
	if !found {
		return nil, ErrNotFound
	}
	headers, err := v.headers(ctx)
	if err != nil {
		return nil, err
	}
	detail := &RepoDetail{Repo: v.repoOf(r, headers, v.clusterLabels()[r]), Unrendered: []Gap{}, Skipped: []model.Skip{}}
	for _, skipped := range r.summary.Skipped {
		if !v.seesAll(skipped.Needs) {
			skipped.Reason = audience.PrivateDetails
		}
		detail.Skipped = append(detail.Skipped, skipped.Skip)
	}
	for _, g := range r.summary.Gaps {
		shown := v.gapOf(r, g)
		shown.Reason = Cause(shown)
		detail.Unrendered = append(detail.Unrendered, shown)
	}
	return detail, v.addOwners(ctx, detail, r, query, paging)
}

// ClusterUse is a cluster that a repository deploys to.
type ClusterUse struct {
	Name   string `json:"name"`
	Owners int    `json:"owners"`
}

// deploymentsOf returns the clusters that a repository deploys to. Of a cluster that is declared in a repository
// which the person may not see, only the name is given.
func (v *View) deploymentsOf(r *repo) (known []catalog.Deployment) {
	for _, d := range r.summary.Deployments {
		if !v.seesAll(d.Needs) {
			d.Cluster = model.Cluster{Name: d.Cluster.Name}
		}
		if d.Cluster.String() != "" {
			known = append(known, d)
		}
	}
	return known
}

// clustersOf lists the clusters that a repository applies objects to, sorted by name. It never returns nil.
func (v *View) clustersOf(r *repo) []ClusterUse {
	owners := tally{}
	for _, d := range v.deploymentsOf(r) {
		if d.Owners > 0 {
			owners[d.Cluster.String()] += d.Owners
		}
	}
	uses := []ClusterUse{}
	for _, name := range slices.Sorted(maps.Keys(owners)) {
		uses = append(uses, ClusterUse{name, owners[name]})
	}
	return uses
}

// Clusters lists the clusters that the person's repositories deploy to.
func (v *View) Clusters() []string {
	var names []string
	for _, r := range v.repos {
		for _, d := range v.deploymentsOf(r) {
			names = append(names, d.Cluster.String())
		}
	}
	return catalog.Distinct(names)
}

// pickCluster finds a cluster by any name that the person may know for it.
func (v *View) pickCluster(ctx context.Context, text string) (search.Cluster, error) {
	if text == "" {
		return search.Cluster{}, nil
	}
	var known []model.Cluster
	for _, r := range v.repos {
		for _, d := range v.deploymentsOf(r) {
			known = append(known, d.Cluster)
		}
		known = append(known, r.summary.Aliases...)
		seesOrgFile, err := v.seesOrgFile(ctx, r.Installation)
		if err != nil {
			return search.Cluster{}, err
		}
		if seesOrgFile {
			known = append(known, r.summary.OrgAliases...)
		}
	}
	cluster, err := search.PickCluster(text, known)
	if err != nil {
		return cluster, &RequestError{err.Error()}
	}
	return cluster, nil
}
