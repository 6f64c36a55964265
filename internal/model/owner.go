package model

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/dibs/dibs/internal/seq"
)

// Tool names a kind of owner, as reports print it.
type Tool string

// Owner is something that applies objects.
type Owner struct {
	Repo string  `json:"repo"`
	ID   OwnerID `json:"id"`
	Tool Tool    `json:"tool"`
	// Path is the folder that the owner renders, else the one that declares it.
	Path string `json:"path"`
	// At is the line that declares the owner, and that a person would edit to change its key.
	At Location `json:"at"`
	// Guessed is set when nothing says that the folder is deployed.
	Guessed bool `json:"guessed,omitzero"`
	// Dormant is set for a guessed owner that looks out of use: it is commented out, or left over beside patches.
	Dormant bool `json:"dormant,omitzero"`
	// Unreached is set if no root leads to the owner, and either it is Dormant or deployers apply the rest of its
	// repository. Expected is set for a guessed owner that a generator may deploy, where dibs cannot expand that
	// generator. An expected owner is never Unreached.
	Unreached bool `json:"unreached,omitzero"`
	Expected  bool `json:"expected,omitzero"`
	// FromDump is set if only a dump of live objects declares the owner, nothing applies that file, and the cluster has no
	// name. The owner did exist once, but may be long gone.
	FromDump bool `json:"fromDump,omitzero"`

	// Holder is the owner that applies the object which declares this one.
	Holder OwnerID `json:"holder,omitzero"`
	// DeclaredBy is that object. Generated is set if it makes owners from a template.
	DeclaredBy ID   `json:"declaredBy,omitzero"`
	Generated  bool `json:"generated,omitzero"`
	// Seeds lists the owners at the top of each chain of holders.
	Seeds []OwnerID `json:"roots,omitempty"`

	// Cluster is where the objects go, as seen from each of the Origins. PlacedAt is the line that says so.
	Cluster  Cluster  `json:"cluster,omitzero"`
	PlacedAt Location `json:"placedAt,omitzero"`
	Origins  []Origin `json:"origins,omitempty"`
	// Selection is set if a generator chose the cluster by labels that Git does not show.
	Selection *Selection `json:"selection,omitempty"`
	// ByLabels is set when a generator chose the cluster from the configuration, which does not say which Installation
	// of the deployer it is registered with. That is a namespace, or empty for the usual one.
	ByLabels     bool   `json:"byLabels,omitzero"`
	Installation string `json:"installation,omitempty"`
	// Keys is how the tool recognises the owner's objects when it prunes. There are several if it picks one at random.
	Keys []Subject `json:"keys,omitempty"`
	// KeyCluster is where the keys must be unique, such as the cluster in which a deployer runs.
	KeyCluster Cluster `json:"keyCluster,omitzero"`
	// Tag is what the tool puts on the owner's objects and prunes by, if something else on Cluster may bear the same.
	Tag Subject `json:"tag,omitzero"`

	// Prunes is set when the tool deletes what the owner no longer renders.
	Prunes bool `json:"prunes,omitzero"`
	// Cascades is set when removing the owner, or changing its key, deletes its objects.
	Cascades bool `json:"cascades,omitzero"`
	// Lingers is set for a generated owner that is deleted when its generator is, but stays if the generator only stops
	// making it.
	Lingers bool `json:"lingers,omitzero"`
	// Namespace is the one given to objects that name none.
	Namespace string `json:"namespace,omitempty"`
	// ValuesFrom is set if Namespace or a key holds an expression. Within a repository, an expression has the same
	// value for all owners whose ValuesFrom is equal.
	ValuesFrom string `json:"valuesFrom,omitempty"`
	// Chart tells which chart a release installs, whatever the version.
	Chart string `json:"chart,omitempty"`

	// Follows names the branches that the owner reads besides the one under check. Promotion is Promoted or Outgoing if
	// the whole owner comes or goes with a promotion to them.
	Follows   string `json:"follows,omitempty"`
	Promotion Traits `json:"promotion,omitzero"`

	// Revision changes when the owner's options, or anything that it reads, change.
	Revision string `json:"revision,omitempty"`
	// Stale is set when the owner no longer renders in full, so that some claims are those of the last render that did.
	Stale bool   `json:"stale,omitzero"`
	Notes []Note `json:"notes,omitempty"`
	// Size is the number of its objects. Unlike Objects, it costs nothing.
	Size int `json:"size,omitzero"`

	contents func() *Contents
}

// Contents is the large part of an owner. A check decodes it only for the owners that it needs.
type Contents struct {
	Objects []Object `json:"objects,omitempty"`
	// Includes lists the folders that the owner builds on.
	Includes []string `json:"includes,omitempty"`
	// Reads lists the files of its own repository that the owner reads, less those that its objects point to.
	Reads []string `json:"reads,omitempty"`
	// Digests maps each printed subject that has a variable's name in the place of a Secret's value to the true digest.
	Digests map[string]string `json:"digests,omitempty"`
	// Job is the job that rendered the owner, if its tool can try out fixes.
	Job json.RawMessage `json:"job,omitempty"`
}

// Contents returns the owner's contents, which are shared and must not be changed.
func (o *Owner) Contents() *Contents {
	if o.contents == nil {
		return &Contents{}
	}
	return o.contents()
}

// SetContents replaces the owner's contents.
func (o *Owner) SetContents(contents Contents) {
	o.Size, o.contents = len(contents.Objects), func() *Contents { return &contents }
}

// DeferContents has the contents loaded on first use. Size must be right already.
func (o *Owner) DeferContents(load func() *Contents) { o.contents = sync.OnceValue(load) }

// Objects returns what the owner applies.
func (o *Owner) Objects() []Object { return o.Contents().Objects }

// Object returns the first of the owner's objects that has an id, or nil.
func (o *Owner) Object(id ID) *Object {
	objects := o.Objects()
	if i := slices.IndexFunc(objects, func(object Object) bool { return object.ID == id }); i >= 0 {
		return &objects[i]
	}
	return nil
}

// SetObjects replaces the owner's objects, and keeps the rest of its contents.
func (o *Owner) SetObjects(objects []Object) {
	contents := *o.Contents()
	contents.Objects = objects
	o.SetContents(contents)
}

// Drop takes from the owner the objects and the notes that lie in certain files. It changes nothing that is shared.
func (o *Owner) Drop(gone func(Location) bool) {
	o.Notes = seq.Without(o.Notes, func(note Note) bool { return gone(note.At[0]) })
	isGone := func(object Object) bool { return gone(object.At) }
	if slices.ContainsFunc(o.Objects(), isGone) {
		o.SetObjects(seq.Without(o.Objects(), isGone))
	}
}

// IsPlaced reports whether anything tells which cluster the owner is on.
func (o *Owner) IsPlaced() bool {
	if o.FromDump {
		return false
	}
	return o.Cluster.IsNamedOrDeclared() || !o.Guessed && !o.Unreached && (o.Cluster.Hub || len(o.Origins) > 0)
}

// IsUnreached reports whether the owner is assumed to be out of use. An owner whose cluster has a name counts as in use.
func (o *Owner) IsUnreached() bool { return o.Unreached && o.Cluster.Name == "" }

// Rendered reports whether dibs saw all that the owner applies.
func (o *Owner) Rendered() bool { return !slices.ContainsFunc(o.Notes, Note.IsGap) }

// HasController reports whether a controller runs the owner, and no pipeline.
func (o *Owner) HasController() bool { return o.DeclaredBy != ID{} }

// IsPipelined reports whether the owner descends from a pipeline's job or file.
func (o *Owner) IsPipelined() bool { return len(o.Origins) > 0 && o.Origins[0].Root.Kind == Pipeline }

// KeyLacksNamespace reports whether nothing in Git says which namespace the owner's key lies in.
// Such a key means something only among the owners of one holder, which all get the same namespace.
func (o *Owner) KeyLacksNamespace() bool {
	return len(o.Keys) > 0 && o.Keys[0].ID.Namespace == UnknownNamespace
}

// Skip is a folder that dibs does not treat as an owner.
type Skip struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Rekey is an edit that was tried, and that gives an owner a key which nobody has.
type Rekey struct {
	// Folder is where the owner moves. If it is empty, Fields is what its key is made from instead.
	Folder string   `json:"folder,omitempty"`
	Fields []string `json:"fields,omitempty"`
	// Key is empty if no edit worked.
	Key string `json:"key,omitempty"`
}

// Assumption records that an object was expanded without another object that it looked up and its repository lacks.
// Look-ups never reach a peer, because no index depends on another. Package world reports it if a peer has the object.
type Assumption struct {
	By ID `json:"by"`
	// Missing has no name if it stands for all objects of its kind and namespace that the tool would keep.
	Missing ID `json:"missing"`
}
