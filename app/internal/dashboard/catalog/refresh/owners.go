package refresh

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"weak"

	"github.com/dibs/dibs/app/internal/dashboard/catalog"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/search"
	"github.com/dibs/dibs/internal/tools"
)

// claimsPerWrite keeps a transaction short, since on SQLite webhooks wait for it.
const claimsPerWrite = 2000

// ownerDigests spares hashing the owners again that the renderer shares from one world to the next.
type ownerDigests map[weak.Pointer[model.Owner]]string

func (r *refresh) writeOwners(ctx context.Context) error {
	names := catalog.Digest(r.ids)
	known, _ := r.digests.Get(r.org.Installation.ID, names)
	digests := ownerDigests{}
	for _, repo := range r.org.Repos {
		m := r.members[repo.Name]
		for _, o := range m.world.Owners {
			key := weak.Make(o)
			digests[key] = known[key]
			if digests[key] == "" {
				digests[key] = catalog.Digest(r.ownerOf(m, o), r.claimsOf(ctx, m, o))
			}
		}
		if err := r.writeRepo(ctx, m, digests); err != nil {
			return err
		}
	}
	if r.unread == 0 {
		r.digests.Put(r.org.Installation.ID, names, digests)
	}
	return nil
}

func (r *refresh) ownerOf(m *member, o *model.Owner) catalog.Owner {
	return catalog.Owner{
		ID: o.ID.String(), Tool: o.Tool, Path: o.Path, At: r.lineOf(o.At), Guessed: o.Guessed, Prunes: o.Prunes, Rendered: o.Rendered(),
		Cluster: clusterOf(o), Keys: model.Strings(o.Keys), Objects: o.Size, Needs: r.others(m.ID, audience.OfFolder(o)),
		Shapers: r.others(m.ID, m.sourcesOf(o)),
	}
}

func (r *refresh) claimsOf(ctx context.Context, m *member, o *model.Owner) (rows []store.CatalogClaim) {
	key, ordinals, sources := store.KeyOf(o.ID.String()), map[string]int{}, m.sourcesOf(o)
	for found, source := range search.Claims(o) {
		content := catalog.Claim{
			Owner: o.ID.String(), Tool: o.Tool, At: r.lineOf(found.At), Chain: found.Chain, Driver: found.Driver,
			OwnerID: found.OwnerID, AcrossClusters: found.AcrossClusters,
		}
		if found.Cluster.Name == "" {
			content.Cluster = found.Cluster
		}
		var gate int64
		gate, content.Needs = r.restsOn(m, source, sources)
		for _, version := range r.versionsOf(ctx, found, source, content.Needs) {
			content.For = version.audience
			term := string(store.TermOf(version.subject))
			rows = append(rows, store.CatalogClaim{
				ClaimKey: store.ClaimKey{Term: term, Gate: gate, Repo: m.ID, Owner: key, Ordinal: ordinals[term]},
				Subject:  version.subject, Cluster: found.Cluster.String(), Named: found.Cluster.Name != "",
				Content: catalog.Encode(content),
			})
			ordinals[term]++
		}
	}
	return rows
}

// writeRepo rewrites the owners whose digest differs.
func (r *refresh) writeRepo(ctx context.Context, m *member, digests ownerDigests) error {
	rows, err := r.Store.OwnerDigests(ctx, m.ID)
	if err != nil {
		return err
	}
	outdated := map[string]string{}
	for _, row := range rows {
		outdated[row.Key] = row.Digest
	}
	var changed []*model.Owner
	for _, o := range m.world.Owners {
		if key := store.KeyOf(o.ID.String()); outdated[key] == digests[weak.Make(o)] {
			delete(outdated, key)
		} else {
			changed = append(changed, o)
		}
	}
	former, err := r.Store.OwnersClaims(ctx, m.ID, slices.Sorted(maps.Keys(outdated)))
	if err != nil {
		return err
	}
	w := &ownerWriter{update: r, member: m, byOwner: map[string][]store.CatalogClaim{}}
	for _, row := range former {
		w.byOwner[row.Owner] = append(w.byOwner[row.Owner], row)
	}
	claims := r.datedClaims(ctx, m, changed, former)
	for i, o := range changed {
		key := store.KeyOf(o.ID.String())
		delete(outdated, key)
		stored := r.ownerOf(m, o)
		row := store.CatalogOwner{Key: key, ID: o.ID.String(), Digest: digests[weak.Make(o)], Content: catalog.Encode(stored)}
		if len(stored.Shapers) > 0 { // sort it last, since its place in the list would hint at its hidden id
			row.ID = "~" + o.ID.String()
		}
		w.owners = append(w.owners, row)
		if err := w.replace(ctx, key, claims[i]); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(outdated)) {
		if err := w.replace(ctx, key, nil); err != nil {
			return err
		}
	}
	return w.flush(ctx)
}

// ownerWriter gathers one repository's changes into transactions, each of whole owners.
type ownerWriter struct {
	update *refresh
	member *member
	// byOwner holds the stored claims of the owners that changed or went.
	byOwner map[string][]store.CatalogClaim

	keys    []string
	owners  []store.CatalogOwner
	removed []store.ClaimKey
	added   []store.CatalogClaim
}

func (w *ownerWriter) replace(ctx context.Context, key string, claims []store.CatalogClaim) error {
	stale := map[store.ClaimKey]store.CatalogClaim{}
	for _, row := range w.byOwner[key] {
		stale[row.ClaimKey] = row
	}
	for _, row := range claims {
		old, stored := stale[row.ClaimKey]
		sameCluster := old.Cluster == row.Cluster && old.Named == row.Named
		if stored && sameCluster && old.Subject == row.Subject && bytes.Equal(old.Content, row.Content) {
			delete(stale, row.ClaimKey)
		} else {
			w.added = append(w.added, row)
		}
	}
	w.keys, w.removed = append(w.keys, key), slices.AppendSeq(w.removed, maps.Keys(stale))
	if len(w.added)+len(w.removed) < claimsPerWrite {
		return nil
	}
	return w.flush(ctx)
}

func (w *ownerWriter) flush(ctx context.Context) error {
	if len(w.keys) == 0 {
		return nil
	}
	err := w.update.inRepo(ctx, w.member, func(tx *store.Tx) error {
		if err := tx.ReplaceOwners(ctx, w.member.ID, w.keys, w.owners); err != nil {
			return err
		}
		return tx.ReplaceCatalogClaims(ctx, w.removed, w.added)
	})
	w.update.written.Owners += len(w.keys)
	w.update.written.Claims += len(w.removed) + len(w.added)
	w.keys, w.owners, w.removed, w.added = nil, nil, nil, nil
	return err
}

// sourcesOf returns those of the id, keys and cluster of one of the repository's owners.
func (m *member) sourcesOf(o *model.Owner) audience.Sources {
	return audience.OfOwner(o, m.world.Owner)
}

// restsOn splits a claim's sources into its gate and the rest. The gate is the repository that a reader must see to
// find the claim at all: the one whose file spells it out or, for what a controller makes, the owner's. The rest only
// affect its name.
func (r *refresh) restsOn(m *member, claim model.Claim, owner audience.Sources) (gate int64, needs []int64) {
	gate = r.ids[claim.At().Repo]
	if gate == 0 || tools.Kind(claim.Owner.Tool).Predicted {
		gate = m.ID
	}
	return gate, r.others(gate, audience.OfClaim(claim, owner))
}

// versionsOf returns the subject to store for each audience. Outsiders get only the part that the claim's own file
// spells out, and nothing if that holds none of the name.
func (r *refresh) versionsOf(ctx context.Context, found search.Claim, source model.Claim, needs []int64) []version {
	if len(needs) == 0 {
		return []version{{found.Subject, catalog.Everyone}}
	}
	whole := version{found.Subject, catalog.Insiders}
	if found.OwnerID || tools.Kind(source.Owner.Tool).Predicted {
		return []version{whole}
	}
	spelled := audience.Spelled(source.Subject, r.textAt(ctx, found.At))
	switch {
	case spelled == found.Subject:
		return []version{{found.Subject, catalog.Everyone}}
	case search.Nameless(spelled):
		return []version{whole}
	}
	return []version{whole, {spelled, catalog.Outsiders}}
}

// version is a claim's subject as some readers may know it.
type version struct {
	subject  string
	audience catalog.Audience
}

// textAt returns a file's text. One that cannot be read spells nothing, until the next refresh tries again.
func (r *refresh) textAt(ctx context.Context, at model.Location) string {
	m := r.members[at.Repo]
	if m == nil || m.snapshot == nil {
		return ""
	}
	if !m.readable() {
		r.unread++
		return ""
	}
	if text, known := m.files[at.Path]; known {
		return text
	}
	content, err := m.snapshot.ReadFile(ctx, at.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.unread++
	}
	m.files[at.Path] = string(content)
	return m.files[at.Path]
}

// noteShapers records in each summary which other repositories have a part in the names of its objects.
func (r *refresh) noteShapers() {
	for _, m := range r.members {
		for _, o := range m.world.Owners {
			sources := m.sourcesOf(o)
			for _, object := range o.Objects() {
				gate, needs := r.restsOn(m, o.ClaimOn(&object), sources)
				for _, id := range needs {
					shaped := r.byID[gate].after
					if place, found := slices.BinarySearch(shaped.Shapers, id); !found {
						shaped.Shapers = slices.Insert(shaped.Shapers, place, id)
					}
				}
			}
		}
	}
}
