// Package index holds what a repository claims, in a form from which a check reads only what it needs.
//
// An [Index] is a table with a short row for each owner, a record with each owner's objects, and a map from subjects to
// the rows that claim them. Records are addressed by their content, and decoded on first use.
//
// An index rests on no other index, so its ids are as written. A [View] is an index among the others: their CRDs decide
// which kinds have a namespace, their configurations name clusters, and their deployers take over guessed owners.
package index

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"sync"

	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/pack"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/render/config"
)

// Index is all that other repositories need to know of one. It is never changed once made.
type Index struct {
	Header
	// Entries is sorted by the owners' ids.
	Entries []*Entry
	// subjects has the keys of keysOf.
	subjects pack.Table
	digest   func() string

	mu    sync.Mutex
	views []*View
}

// Header is what an index says of the repository as a whole.
type Header struct {
	// Key sums up the program, the tree and the configuration. Sources has all else that the index rests on.
	Key     string       `json:"key"`
	Tree    string       `json:"tree,omitempty"`
	Sources []job.Source `json:"sources,omitempty"`
	// Amended is set if the index also holds what an earlier one did, and so is not that of its tree alone.
	Amended bool `json:"amended,omitzero"`
	// Made and Expires are in Unix seconds. Expires is 0 unless something should be tried again.
	Made    int64 `json:"made"`
	Expires int64 `json:"expires,omitzero"`

	Repo        string         `json:"repo"`
	Config      *config.Config `json:"config"`
	ConfigError *config.Error  `json:"configError,omitempty"`
	// ConfigText is the repository's file as it last was when it could be read.
	ConfigText string       `json:"configText,omitempty"`
	Notes      []model.Note `json:"notes,omitempty"`
	Skipped    []model.Skip `json:"skipped,omitempty"`
	// Clusters lists the names that deploys entries give to clusters, with their words filled in.
	Clusters []string `json:"clusters,omitempty"`
	// KeptDefinitions holds those of CRDs that an earlier index had.
	KeptDefinitions []model.Definition `json:"definitions,omitempty"`
	// Covers lists, for each other repository, the sorted files that owners here render or skip on purpose.
	Covers map[string][]string `json:"covers,omitempty"`
	// Excludes lists those of them that are skipped, and that no owner here renders.
	Excludes []model.Location `json:"excludes,omitempty"`
}

// Entry is an owner's row.
type Entry struct {
	Owner model.Owner `json:"owner"`
	// Assumed holds the look-ups that its objects were declared without.
	Assumed []model.Assumption `json:"assumed,omitempty"`
	// Unreachable is set when a download failed or the machine stalled, so that it may work later.
	Unreachable bool `json:"unreachable,omitzero"`
	// KnownFaults holds, for a stale owner, the faults that it already had when its claims were last seen.
	KnownFaults []fault `json:"knownFaults,omitempty"`
	// Vanished is set for a stale owner that the current tree no longer shows at all.
	Vanished bool `json:"vanished,omitzero"`

	// The rest follows from the owner's contents, so that nobody need decode those to learn it.
	Record      string             `json:"record"`
	Kinds       []kindUse          `json:"kinds,omitempty"`
	Definitions []model.Definition `json:"definitions,omitempty"`
	Shared      int                `json:"shared,omitzero"`
	row, record []byte
}

// kindUse is a kind of an owner's objects whose scope a CRD can decide, or that lacks a namespace.
type kindUse struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	// Traits is ClusterScoped or nothing. Open counts the objects that name no namespace.
	Traits model.Traits `json:"traits,omitzero"`
	Open   int          `json:"open,omitzero"`
}

// New returns the index of some owners.
func New(header Header, entries []Entry) *Index {
	sorted, ids := make([]*Entry, len(entries)), map[*Entry]string{}
	for i := range entries {
		sorted[i], ids[&entries[i]] = &entries[i], entries[i].Owner.ID.String()
	}
	slices.SortStableFunc(sorted, func(a, b *Entry) int { return cmp.Compare(ids[a], ids[b]) })
	rows := map[int]Entry{}
	for row, entry := range sorted {
		rows[row] = *entry
	}
	return (&Index{Entries: sorted}).With(header, rows)
}

// With returns an index that has another header, and other entries in some rows. Their owners must keep their ids.
func (ix *Index) With(header Header, rows map[int]Entry) *Index {
	entries, keys := slices.Clone(ix.Entries), map[int][]pack.Key{}
	// One render often serves the owners of many clusters. They are encoded in turn, so that they can share a record.
	alike := seq.Groups(slices.Collect(maps.Keys(rows)), func(row int) string { return rows[row].Owner.Revision })
	found := seq.MapInParallel(alike, func(group []int) [][]pack.Key {
		var previous *Entry
		return seq.Map(group, func(row int) []pack.Key {
			entry := rows[row]
			entry.encode(previous)
			entries[row], previous = &entry, &entry
			return keysOf(&entry.Owner)
		})
	})
	for i, group := range alike {
		for j, row := range group {
			keys[row] = found[i][j]
		}
	}
	return newIndex(header, entries, ix.subjects.With(keys))
}

// WithHeader returns the same owners under another header.
func (ix *Index) WithHeader(header Header) *Index { return newIndex(header, ix.Entries, ix.subjects) }

func newIndex(header Header, entries []*Entry, subjects pack.Table) *Index {
	return &Index{Header: header, Entries: entries, subjects: subjects, digest: sync.OnceValue(func() string {
		sum := sha256.New()
		for _, entry := range entries {
			sum.Write(entry.row)
		}
		return hex.EncodeToString(sum.Sum(nil))
	})}
}

// Digest is equal for indexes with the same owners, whichever trees they come from.
func (ix *Index) Digest() string { return ix.digest() }

// Copies returns the entries, for the caller to make another index of.
func (ix *Index) Copies() []Entry {
	return seq.Map(ix.Entries, func(entry *Entry) Entry { return *entry })
}

// rowsNotIn returns the rows whose entries another index lacks, or has in another state.
func (ix *Index) rowsNotIn(other *Index) (rows []int) {
	var theirs map[string]bool
	for row, entry := range ix.Entries {
		if row < len(other.Entries) && bytes.Equal(entry.row, other.Entries[row].row) {
			continue
		}
		if theirs == nil && len(ix.Entries) != len(other.Entries) {
			theirs = seq.Set(seq.Map(other.Entries, func(entry *Entry) string { return string(entry.row) }))
		}
		if !theirs[string(entry.row)] {
			rows = append(rows, row)
		}
	}
	return rows
}

// Cover adds files of other repositories to Covers.
func (h *Header) Cover(files []model.Location) {
	covers := map[string][]string{}
	for repo, paths := range h.Covers {
		covers[repo] = slices.Clone(paths)
	}
	for _, file := range files {
		covers[file.Repo] = append(covers[file.Repo], file.Path)
	}
	for repo, paths := range covers {
		slices.Sort(paths)
		covers[repo] = slices.Compact(paths)
	}
	h.Covers = covers
}

// Definitions returns what the repository's CRDs say, sorted.
func (ix *Index) Definitions() []model.Definition {
	all := slices.Clone(ix.KeptDefinitions)
	for _, entry := range ix.Entries {
		all = append(all, entry.Definitions...)
	}
	slices.SortFunc(all, model.Definition.Compare)
	return slices.Compact(all)
}

// Observes reports whether the repository was in observe mode. The index may be nil.
func (ix *Index) Observes() bool { return ix != nil && ix.Config.Observe }

// Renamed returns the index under a repository's new name, to serve until it is made again.
// Who may see a claim is decided by that name, so the old one must not linger.
func (ix *Index) Renamed(name string) *Index {
	if ix.Repo == name {
		return ix
	}
	move := func(at model.Location) model.Location {
		if at.Repo == ix.Repo {
			at.Repo = name
		}
		return at
	}
	moveNote := func(note model.Note) model.Note {
		note.At = seq.Map(note.At, move)
		return note
	}
	header, entries := ix.Header, ix.Copies()
	header.Repo, header.Notes = name, seq.Map(ix.Notes, moveNote)
	for i := range entries {
		o := &entries[i].Owner
		objects := slices.Clone(o.Objects())
		for j, object := range objects {
			objects[j].At, objects[j].Also = move(object.At), seq.Map(object.Also, move)
		}
		o.Repo, o.At, o.Notes = name, move(o.At), seq.Map(o.Notes, moveNote)
		o.PlacedAt, o.Origins = move(o.PlacedAt), seq.Map(o.Origins, func(origin model.Origin) model.Origin {
			origin.At = move(origin.At)
			return origin
		})
		o.SetObjects(objects)
	}
	return New(header, entries)
}
