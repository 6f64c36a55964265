package catalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/dibs/dibs/app/internal/dashboard/codeowners"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/render/config"
	"github.com/dibs/dibs/render/inventory"
)

// summary is what is stored of a repository as a whole.
type summary struct {
	// Read is set if the repository has been indexed, at Commit unless it is empty.
	Read   bool   `json:"read,omitempty"`
	Commit string `json:"commit,omitempty"`
	// FilesFrom is the snapshot from which CODEOWNERS and the source lines of findings were read.
	FilesFrom  string           `json:"filesFrom,omitempty"`
	Observe    bool             `json:"observe,omitempty"`
	Counts     Counts           `json:"counts"`
	Clusters   []ClusterUse     `json:"clusters,omitempty"`
	Gaps       []gap            `json:"gaps,omitempty"`
	Skipped    []inventory.Skip `json:"skipped,omitempty"`
	Exceptions []exception      `json:"exceptions,omitempty"`
	Codeowners codeowners.Rules `json:"codeowners,omitempty"`
}

// Counts tells how much there is, and how much of it dibs can vouch for.
type Counts struct {
	Owners int `json:"owners"`
	// Rendered counts the owners that rendered in full.
	Rendered       int `json:"rendered"`
	UnknownCluster int `json:"unknownCluster"`
	Objects        int `json:"objects"`
}

// ClusterUse is a cluster that a repository deploys to.
type ClusterUse struct {
	Name   string `json:"name"`
	Owners int    `json:"owners"`
}

// gap is an owner or a file that may have objects which dibs did not see.
type gap struct {
	Subject string `json:"subject"`
	// Cluster is empty unless configuration names it.
	Cluster string `json:"cluster,omitempty"`
	Broken  bool   `json:"broken,omitempty"`
	Reason  string `json:"reason"`
	Remedy  string `json:"remedy,omitempty"`
	At      line   `json:"at"`
	// Needs lists the other repositories that Reason and Remedy may tell of.
	Needs []int64 `json:"needs,omitempty"`
}

type exception struct {
	config.Allow
	Matches int `json:"matches"`
}

func (r *refresh) summarize(m *member) *summary {
	s := &summary{Read: !m.IndexedAt.IsZero(), Commit: m.Commit, Skipped: m.world.Skipped, Observe: m.world.Config != nil && m.world.Config.Observe}
	note := func(o *inventory.Owner, notes ...inventory.Note) {
		for _, note := range notes {
			if note.Blinds() {
				s.Gaps = append(s.Gaps, r.gapOf(m, o, note))
			}
		}
	}
	if bad := m.world.ConfigError; bad != nil {
		s.Gaps = append(s.Gaps, gap{
			Subject: bad.File, Broken: true, Reason: bad.Cause, Remedy: "Correct that file: it counts as empty until then",
			At: line{m.ID, bad.File, bad.Line},
		})
	}
	for _, o := range m.world.Owners {
		s.count(o)
		note(o, o.Notes...)
	}
	for _, remark := range m.world.Remarks {
		note(remark.Owner, remark.Note)
	}
	note(&inventory.Owner{}, m.world.Notes...)
	slices.SortFunc(s.Clusters, func(a, b ClusterUse) int { return cmp.Compare(a.Name, b.Name) })
	return s
}

func (s *summary) count(o *inventory.Owner) {
	s.Counts.Owners++
	s.Counts.Objects += len(o.Objects)
	if o.Rendered() {
		s.Counts.Rendered++
	}
	cluster := clusterOf(o)
	if cluster == "" {
		s.Counts.UnknownCluster++
	} else if i := slices.IndexFunc(s.Clusters, func(use ClusterUse) bool { return use.Name == cluster }); i >= 0 {
		s.Clusters[i].Owners++
	} else {
		s.Clusters = append(s.Clusters, ClusterUse{cluster, 1})
	}
}

// clusterOf takes "wherever this Argo CD runs" for unknown, as a check's coverage does.
func clusterOf(o *inventory.Owner) string { return cmp.Or(o.Cluster.Name, o.Cluster.Declared) }

func (r *refresh) gapOf(m *member, o *inventory.Owner, note inventory.Note) gap {
	at := append(slices.Clip(note.At), o.At)
	return gap{
		Subject: cmp.Or(o.ID, note.File), Cluster: o.Cluster.Name, Broken: note.Kind == inventory.RenderError,
		Reason: note.Reason, Remedy: note.Remedy, At: r.lineOf(at[0]), Needs: r.others(m.ID, at...),
	}
}

func (r *refresh) writeSummaries(ctx context.Context) error {
	for _, repo := range r.org.Repos {
		m := r.members[repo.Name]
		row := store.Summary{Repo: m.ID, Digest: digestOf(m.after), Content: encode(m.after)}
		if row.Digest == m.digest {
			continue
		}
		if err := r.inRepo(ctx, m, func(tx *store.Tx) error { return tx.SaveSummary(ctx, row) }); err != nil {
			return err
		}
		r.written.Summaries++
	}
	return nil
}
