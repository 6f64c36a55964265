package index

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/pack"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/render/config"
)

// keptViews covers the two sides of a check, and the organisation as it stands.
const keptViews = 3

// Surroundings is what the repositories of an organisation change about each other.
type Surroundings struct {
	Names  cluster.Names
	Scopes Scopes
	covers map[string]fileSet
}

// NewSurroundings joins some indexes.
func NewSurroundings(indexes []*Index) Surroundings {
	configs := seq.Map(indexes, (*Index).configAsMatched)
	return Surroundings{cluster.NewNames(configs), newScopes(indexes), coversOf(indexes)}
}

// configAsMatched returns the configuration with an entry for each cluster that its patterns have named.
func (ix *Index) configAsMatched() *config.Config {
	matched := *ix.Config
	for _, name := range ix.Clusters {
		matched.Deploys = append(slices.Clip(matched.Deploys), config.Deploy{Cluster: name})
	}
	return &matched
}

// View is an index in its surroundings. It is never changed once made, and is safe for concurrent use.
type View struct {
	Index *Index
	// Key sums up what the surroundings change about the index.
	Key string
	// Owners have true ids and named clusters.
	Owners  []*model.Owner
	Notes   []model.Note
	Skipped []model.Skip

	scopes Scopes
	// rows holds the owner of each entry, or nil if another repository has taken it over.
	rows []*model.Owner
	// claims holds, for each row that was asked about, its claims by their digests.
	claims []atomic.Pointer[[]filedClaim]
	// selectors holds, for each owner that was asked about, its claims whose targets select.
	selectors sync.Map
	byID      func() map[model.OwnerID]*model.Owner
}

// View returns the index in some surroundings. Surroundings that have the same effect on the index share one view.
func (ix *Index) View(around Surroundings) *View {
	key := ix.effectOf(around)
	ix.mu.Lock()
	defer ix.mu.Unlock()
	var v *View
	if i := slices.IndexFunc(ix.views, func(known *View) bool { return known.Key == key }); i >= 0 {
		v = ix.views[i]
		ix.views = slices.Delete(ix.views, i, i+1)
	} else {
		v = newView(ix, key, around)
	}
	ix.views = slices.Insert(ix.views[:min(len(ix.views), keptViews-1)], 0, v)
	return v
}

// effectOf sums up all that some surroundings change about the index.
func (ix *Index) effectOf(around Surroundings) string {
	effects, clusters := map[string]bool{}, map[model.Cluster]bool{}
	for _, entry := range ix.Entries {
		clusters[entry.Owner.Cluster], clusters[entry.Owner.KeyCluster] = true, true
		for _, use := range entry.Kinds {
			if d, defined := around.Scopes[groupKind{use.Group, use.Kind}]; defined {
				effects[d.Kind+"."+d.Group+" "+d.Scope] = true
			}
		}
	}
	for c := range clusters {
		if named := around.Names.Apply(c); named != c {
			effects[fmt.Sprintf("%#v %#v", c, named)] = true
		}
	}
	return cache.Key(append(slices.Sorted(maps.Keys(effects)), around.covers[ix.Repo]...)...)
}

func newView(ix *Index, key string, around Surroundings) *View {
	v := &View{Index: ix, Key: key, Notes: ix.Notes, Skipped: slices.Clip(ix.Skipped), scopes: around.Scopes}
	v.claims = make([]atomic.Pointer[[]filedClaim], len(ix.Entries))
	owners := make([]model.Owner, len(ix.Entries))
	for row, entry := range ix.Entries {
		o := &owners[row]
		*o = entry.Owner
		o.Cluster, o.KeyCluster, o.Notes = around.Names.Apply(o.Cluster), around.Names.Apply(o.KeyCluster), slices.Clone(o.Notes)
		for i, note := range o.Notes {
			o.Notes[i].Object = v.scopes.Apply(note.Object, 0)
		}
		o.DeferContents(func() *model.Contents { return v.scoped(*entry.Owner.Contents()) })
		v.rows = append(v.rows, o)
	}
	if covers := around.covers[ix.Repo]; len(covers) > 0 {
		v.dropCovered(covers)
	}
	v.Owners = seq.Without(v.rows, func(o *model.Owner) bool { return o == nil })
	v.byID = sync.OnceValue(func() map[model.OwnerID]*model.Owner {
		byID := make(map[model.OwnerID]*model.Owner, len(v.Owners))
		for _, o := range v.Owners {
			byID[o.ID] = o
		}
		return byID
	})
	return v
}

func (v *View) scoped(contents model.Contents) *model.Contents {
	if seq.All(contents.Objects, func(object model.Object) bool { return v.scopes.Apply(object.ID, object.Traits) == object.ID }) {
		return &contents
	}
	contents.Objects = slices.Clone(contents.Objects)
	for i, object := range contents.Objects {
		contents.Objects[i].ID = v.scopes.Apply(object.ID, object.Traits)
	}
	return &contents
}

// Owner returns an owner by its id, or nil.
func (v *View) Owner(id model.OwnerID) *model.Owner {
	if id.IsZero() {
		return nil
	}
	return v.byID()[id]
}

// Differing returns the owners that another view of the repository lacks, or has in another state.
func (v *View) Differing(other *View) []*model.Owner {
	switch {
	case v == other:
		return nil
	case v.Key != other.Key:
		return v.Owners
	}
	rows := v.Index.rowsNotIn(other.Index)
	// An owner that is as it was may be taken over on one side only, as that depends on the owners above it.
	for row, o := range v.rows {
		if len(other.Owners) < len(other.rows) && o != nil && other.Owner(o.ID) == nil {
			rows = append(rows, row)
		}
	}
	slices.Sort(rows)
	return v.ownersIn(slices.Compact(rows))
}

func (v *View) ownersIn(rows []int) []*model.Owner {
	owners := seq.Map(rows, func(row int) *model.Owner { return v.rows[row] })
	return slices.DeleteFunc(owners, func(o *model.Owner) bool { return o == nil })
}

// Claims returns the claims that have a digest, and those that are printed as the subject with that digest.
func (v *View) Claims(digest string) (claims []model.Claim) {
	key := pack.KeyOf(digest)
	for _, row := range v.Index.subjects.Rows(key) {
		if v.rows[row] == nil {
			continue
		}
		if v.claims[row].Load() == nil {
			v.claims[row].Store(new(fileClaims(v.rows[row])))
		}
		filed := *v.claims[row].Load()
		i, _ := slices.BinarySearchFunc(filed, key, func(f filedClaim, key pack.Key) int { return cmp.Compare(f.key, key) })
		for ; i < len(filed) && filed[i].key == key; i++ {
			// Two digests may have one key.
			if claim := filed[i].claim; claim.Seal() == digest || model.Digest(claim.Subject.String()) == digest {
				claims = append(claims, claim)
			}
		}
	}
	return claims
}

// filedClaim is a claim under the key of one of its digests.
type filedClaim struct {
	key   pack.Key
	claim model.Claim
}

// fileClaims returns an owner's claims sorted by key. A map for each of many small owners would take far more memory.
func fileClaims(o *model.Owner) []filedClaim {
	filed := make([]filedClaim, 0, o.Size+len(o.Keys))
	for claim := range o.Claims() {
		filed = append(filed, filedClaim{pack.KeyOf(model.Digest(claim.Subject.String())), claim})
		if seal := claim.Seal(); seal != "" {
			filed = append(filed, filedClaim{pack.KeyOf(seal), claim})
		}
	}
	slices.SortStableFunc(filed, func(a, b filedClaim) int { return cmp.Compare(a.key, b.key) })
	return filed
}

// ClaimsByDigest files each claim of some owners under its digest, and under that of its subject as it is printed.
func ClaimsByDigest(owners ...*model.Owner) map[string][]model.Claim {
	claims := map[string][]model.Claim{}
	for _, o := range owners {
		for claim := range o.Claims() {
			printed := model.Digest(claim.Subject.String())
			claims[printed] = append(claims[printed], claim)
			if seal := claim.Seal(); seal != "" {
				claims[seal] = append(claims[seal], claim)
			}
		}
	}
	return claims
}

// InNamespace returns the claims on the objects of a namespace.
func (v *View) InNamespace(namespace string) []model.Claim {
	return v.objects(namespaceKey(namespace), func(object *model.Object) bool { return object.ID.Namespace == namespace })
}

// Kept returns the claims on the objects of an API group that a tool has kept.
func (v *View) Kept(tool, group string) []model.Claim {
	return v.objects(keptKey(tool, group), func(object *model.Object) bool {
		_, kept := object.BodyFor(tool)
		return kept && object.ID.Group == group
	})
}

func (v *View) objects(key pack.Key, pick func(*model.Object) bool) (claims []model.Claim) {
	for _, o := range v.ownersIn(v.Index.subjects.Rows(key)) {
		objects := o.Objects()
		for i := range objects {
			if pick(&objects[i]) {
				claims = append(claims, o.ClaimOn(&objects[i]))
			}
		}
	}
	return claims
}

// WithRole returns the owners that have an object with a role for some controller.
func (v *View) WithRole(role tool.ControllerRole) []*model.Owner {
	return v.ownersIn(v.Index.subjects.Rows(roleKey(role)))
}

// Assumptions yields the owners that were declared without some object, with what they went without.
func (v *View) Assumptions() iter.Seq2[*model.Owner, model.Assumption] {
	return func(yield func(*model.Owner, model.Assumption) bool) {
		for row, o := range v.rows {
			for _, assumed := range v.Index.Entries[row].Assumed {
				if o != nil && !yield(o, assumed) {
					return
				}
			}
		}
	}
}
