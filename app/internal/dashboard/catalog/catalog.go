// Package catalog defines the records in which the dashboard keeps who owns what, in tables made for look-ups.
//
// Package refresh writes them with nothing hidden, and notes in each which repositories it rests on. Package view is
// the only way to read them, and hides what its person may not see. Their JSON is stored data.
package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dibs/dibs/app/internal/dashboard/codeowners"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/check"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/render/config"
)

// Summary is what is stored of a repository as a whole.
type Summary struct {
	// Read is set if the repository has been indexed, at Commit unless it is empty.
	Read   bool   `json:"read,omitempty"`
	Commit string `json:"commit,omitempty"`
	// FilesFrom is the snapshot from which CODEOWNERS, AllowList and the source lines of findings were read.
	FilesFrom  string           `json:"filesFrom,omitempty"`
	Observe    bool             `json:"observe,omitempty"`
	Counts     Counts           `json:"counts"`
	Gaps       []Gap            `json:"gaps,omitempty"`
	Skipped    []Skip           `json:"skipped,omitempty"`
	Exceptions []Exception      `json:"exceptions,omitempty"`
	Codeowners codeowners.Rules `json:"codeowners,omitempty"`

	Deployments []Deployment `json:"deployments,omitempty"`
	// Aliases are those of the repository's own file, and OrgAliases those that the organisation's gives it.
	Aliases    []model.Cluster `json:"aliases,omitempty"`
	OrgAliases []model.Cluster `json:"orgAliases,omitempty"`
	Kinds      []model.Kind    `json:"kinds,omitempty"`
	// Shapers lists the other repositories that have a part in the names of this one's objects.
	Shapers []int64 `json:"shapers,omitempty"`

	// BadConfig is set while the repository's own file cannot be read.
	BadConfig bool `json:"badConfig,omitempty"`
	// Layout is nil in a summary that an older program wrote, until the next refresh.
	Layout *Layout `json:"layout,omitempty"`

	AllowList   AllowList `json:"allowList,omitzero"`
	AllowLocked bool      `json:"allowLocked,omitempty"`
}

// Counts tells how much there is, and how much of it dibs can vouch for.
type Counts struct {
	Owners int `json:"owners"`
	// Rendered counts the owners that rendered in full.
	Rendered       int `json:"rendered"`
	UnknownCluster int `json:"unknownCluster"`
	Objects        int `json:"objects"`
	// Guarded counts the objects on which a second claim would be an error.
	Guarded int `json:"guarded"`
}

// Deployment is a cluster that a repository's owners apply their objects to. If Owners is 0, only keys lie there.
type Deployment struct {
	Cluster model.Cluster `json:"cluster"`
	Owners  int           `json:"owners,omitempty"`
	// Needs lists the other repositories that all but the cluster's name may come from.
	Needs []int64 `json:"needs,omitempty"`
}

// Skip is a folder that dibs does not treat as an owner. Needs lists the other repositories that its reason mentions.
type Skip struct {
	model.Skip
	Needs []int64 `json:"needs,omitempty"`
}

// Gap is an owner or a file that may have objects which dibs did not see.
type Gap struct {
	Subject string `json:"subject"`
	// Cluster is empty unless configuration names it.
	Cluster string `json:"cluster,omitempty"`
	Broken  bool   `json:"broken,omitempty"`
	Reason  string `json:"reason"`
	Remedy  string `json:"remedy,omitempty"`
	At      Line   `json:"at"`
	// Witnessed is set if dibs saw the render break. The objects that the gap hides cannot be applied until it is fixed.
	Witnessed bool `json:"witnessed,omitempty"`
	// Needs lists the other repositories that Reason and Remedy may tell of, and Shapers those that Subject rests on.
	Needs   []int64 `json:"needs,omitempty"`
	Shapers []int64 `json:"shapers,omitempty"`
}

// Exception is an allow entry, and the number of findings that it accepts.
type Exception struct {
	config.Allow
	Matches int `json:"matches"`
}

// AllowList is how a .dibs.yaml lays out its allow entries. A new one must follow suit, or the file breaks.
type AllowList struct {
	Present bool `json:"present,omitempty"`
	Flow    bool `json:"flow,omitempty"`
	// Column is that of each entry's dash. It counts from 1, and is 0 if there is none.
	Column int `json:"column,omitempty"`
}

// Owner is what is stored of one.
type Owner struct {
	ID       string     `json:"id"`
	Tool     model.Tool `json:"tool"`
	Path     string     `json:"path,omitempty"`
	At       Line       `json:"at"`
	Guessed  bool       `json:"guessed,omitempty"`
	Prunes   bool       `json:"prunes,omitempty"`
	Rendered bool       `json:"rendered,omitempty"`
	Cluster  string     `json:"cluster,omitempty"`
	Keys     []string   `json:"keys,omitempty"`
	Objects  int        `json:"objects,omitempty"`
	// Needs lists the other repositories that Path may lie in, and Shapers those that ID, Keys and Cluster rest on.
	Needs   []int64 `json:"needs,omitempty"`
	Shapers []int64 `json:"shapers,omitempty"`
}

// Claim is the part of a stored claim that is not searched.
type Claim struct {
	Owner string     `json:"o"`
	Tool  model.Tool `json:"t"`
	At    Line       `json:"a"`
	// Cluster is left out if it has a name, which is in the row.
	Cluster model.Cluster `json:"u,omitzero"`
	// Driver is the object that drives the subject, if it is a target.
	Driver  string   `json:"d,omitempty"`
	Chain   []string `json:"c,omitempty"`
	OwnerID bool     `json:"id,omitempty"`
	// AcrossClusters is set if the subject lies outside the clusters.
	AcrossClusters bool `json:"e,omitempty"`
	// Needs lists the repositories that the claim depends on, besides its gate (see store.ClaimKey). A reader who
	// cannot see them all may know only its subject and line.
	Needs []int64  `json:"n,omitempty"`
	For   Audience `json:"f,omitempty"`
}

// Audience says which of the readers who can see a stored claim's gate are shown the claim.
type Audience int

// The audiences.
const (
	Everyone Audience = iota
	// Insiders can see all of the claim's shapers too, and Outsiders cannot.
	Insiders
	Outsiders
)

// Line is a location whose repository is known by its id, or 0 if it is none of the installation's.
type Line struct {
	Repo int64  `json:"r,omitempty"`
	Path string `json:"p,omitempty"`
	Line int    `json:"l,omitempty"`
}

// At returns a line of a repository's file.
func At(repo int64, path string, number int) Line { return Line{Repo: repo, Path: path, Line: number} }

// Encode is for the catalog's own types, which always have a JSON form.
func Encode(value any) []byte {
	content, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return content
}

// Digest stands for some values, to tell whether they have changed.
func Digest(values ...any) string {
	sum := sha256.Sum256(Encode(values))
	return hex.EncodeToString(sum[:16])
}

// Distinct returns a sorted copy without repeats. It is never nil.
func Distinct(texts []string) []string { return sets.List(sets.New(texts...)) }

// memoLife bounds how long what belonged to a removed repository stays in memory.
const memoLife = time.Hour

// Memo keeps one version of each value, which is shared and must not be changed. The zero Memo is empty.
type Memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]versioned[V]
	started time.Time
}

type versioned[V any] struct {
	version string
	value   V
}

// Get returns a value if it is of this version.
func (m *Memo[K, V]) Get(key K, version string) (value V, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if entry, found := m.entries[key]; found && entry.version == version {
		return entry.value, true
	}
	return value, false
}

// Put replaces a value.
func (m *Memo[K, V]) Put(key K, version string, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.started) > memoLife {
		m.entries, m.started = map[K]versioned[V]{}, time.Now()
	}
	m.entries[key] = versioned[V]{version, value}
}

// Header is what filters and counts need of a finding.
type Header struct {
	Rule     string          `json:"rule"`
	Severity report.Severity `json:"severity"`
	Subject  string          `json:"subject"`
	// Collision is set for a fight between claimants that is worse than a notice.
	Collision bool   `json:"collision,omitempty"`
	Cluster   string `json:"cluster,omitempty"`
	// Declared is set if Cluster is a path or an address, which only those who see one of ClusterSources may know.
	Declared       bool    `json:"declared,omitempty"`
	ClusterSources []int64 `json:"tellers,omitempty"`
	// Parties are the repositories of the finding's locations.
	Parties []Party `json:"parties"`
	// Facts stands for the finding and the snapshots that its files were read from.
	Facts string `json:"facts"`

	// These come from the row.
	ID, Digest string    `json:"-"`
	FirstSeen  time.Time `json:"-"`
	// Evidence is nil in a header that was read from its row.
	Evidence *Evidence `json:"-"`
	// Pull is the open pull request that would add the finding, which is then stored with its run and not in the catalog.
	// PullAllows is set if that pull request's own .dibs.yaml has allow entries.
	Pull       *store.FlaggedPull `json:"-"`
	PullAllows bool               `json:"-"`
}

// Party is a repository that has a part in a finding.
type Party struct {
	Repo  int64    `json:"repo"`
	Teams []string `json:"teams,omitempty"`

	// Paths stands in for Teams in a pull request's finding, which outlives a change of CODEOWNERS.
	Paths []string `json:"-"`
}

// Evidence is the rest of a stored finding.
type Evidence struct {
	Result *check.Result `json:"result"`
	// Repos says which repository each name in Result means.
	Repos    map[string]int64 `json:"repos"`
	Excerpts []Excerpt        `json:"excerpts,omitempty"`
}

// Excerpt is the text around a location.
type Excerpt struct {
	At    Line     `json:"at"`
	From  int      `json:"from"`
	Lines []string `json:"lines"`
}

// ReadHeaders returns those of an installation's stored findings.
func ReadHeaders(ctx context.Context, from *store.Store, installation int64) ([]*Header, error) {
	rows, err := from.FindingHeaders(ctx, installation)
	if err != nil {
		return nil, err
	}
	headers := make([]*Header, len(rows))
	for i, row := range rows {
		headers[i] = &Header{ID: row.ID, Digest: row.Digest, FirstSeen: row.FirstSeen}
		if err := json.Unmarshal(row.Header, headers[i]); err != nil {
			return nil, fmt.Errorf("read the finding %s: %w", row.ID, err)
		}
	}
	return headers, nil
}

// Headers sums up each finding of a result. ids tells which repository each name means, and scope keeps the headers'
// ids apart from those of other results.
func Headers(result *check.Result, ids map[string]int64, scope ...any) (headers []*Header) {
	repeats := map[string]int{}
	for _, part := range result.Split() {
		f, whole := part.Finding(0), part.Report(check.Reader{}).Findings[0]
		h := &Header{
			ID:   Digest(append(slices.Clip(scope), whole.Fingerprint, repeats[whole.Fingerprint])...),
			Rule: whole.Rule, Severity: whole.Severity, Subject: whole.Subject, Cluster: whole.Cluster,
			Collision: whole.Collision && whole.Severity != report.Notice, Declared: whole.Cluster != "" && f.Cluster.Name == "",
			Parties: partiesOf(whole, ids), Evidence: &Evidence{Result: part, Repos: map[string]int64{}},
		}
		repeats[whole.Fingerprint]++
		if h.Declared {
			h.ClusterSources = seq.Map(f.ClusterSources(), func(name string) int64 { return ids[name] })
		}
		sources := part.Repos()
		for _, claim := range f.Claims {
			sources = append(sources, claim.Sources()...)
		}
		for _, name := range sources {
			if id, known := ids[name]; known {
				h.Evidence.Repos[name] = id
			}
		}
		headers = append(headers, h)
	}
	return headers
}

func partiesOf(whole report.Finding, ids map[string]int64) (parties []Party) {
	paths := map[int64][]string{}
	for _, at := range whole.Locations {
		if id, known := ids[at.Repo]; known {
			paths[id] = append(paths[id], at.Path)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(paths)) {
		parties = append(parties, Party{Repo: id, Paths: Distinct(paths[id])})
	}
	return parties
}
