package model

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/dibs/dibs/internal/seq"
)

// Object is one thing that an owner applies. Of its values, it holds only those in Bodies.
type Object struct {
	ID ID `json:"id"`
	// At is the line that a person would edit to rename the object.
	At Location `json:"at"`
	// Also lists other lines that shape the object's identity, such as a namePrefix or a value.
	Also []Location `json:"also,omitempty"`
	// Digest tells whether two copies of a Namespace or a CRD are equal. Other kinds have one only if
	// their owner's tool lets several owners apply one definition.
	Digest  string   `json:"digest,omitempty"`
	Traits  Traits   `json:"traits,omitempty"`
	Targets []Target `json:"targets,omitempty"`
	// Labels is what a target can select the object by: a workload's are those of its pods, and a Namespace has its own.
	Labels map[string]string `json:"labels,omitempty"`
	// Marks holds the traits that the object's metadata gives it, for each tool that may apply it.
	// It is set only on the way from a render to its owner, which picks its own.
	Marks map[Tool]Traits `json:"marks,omitempty"`
	// Chain tells how a controller comes to make the object, for example workload, resource, template.
	Chain []Link `json:"chain,omitempty"`
	// Bodies holds the few fields that tools read, and Defines what a CRD says of its kind.
	Bodies  []Body      `json:"bodies,omitempty"`
	Defines *Definition `json:"defines,omitempty"`
}

// Body is what one tool has kept of an object.
type Body struct {
	Tool   string         `json:"tool"`
	Fields map[string]any `json:"fields,omitempty"`
	// Lines maps the path of each field, such as "/spec/resources/0/mode", to its line in the object's file.
	Lines map[string]int `json:"lines,omitempty"`
}

// BodyFor returns what a tool has kept of the object, and whether it has kept anything.
func (o *Object) BodyFor(tool string) (Body, bool) {
	return seq.Find(o.Bodies, func(body Body) bool { return body.Tool == tool })
}

// Link is one step of a chain: an object, or something else with a name, such as "resource build".
type Link struct {
	Object ID     `json:"object,omitzero"`
	Noun   string `json:"noun,omitempty"`
	Name   string `json:"name,omitempty"`
}

// String returns the object's id, or the noun and the name.
func (l Link) String() string {
	if l.Object.Kind != "" {
		return l.Object.String()
	}
	return strings.TrimSpace(l.Noun + " " + l.Name)
}

// Strings prints each of some subjects, links or ids. It returns nil for none.
func Strings[T fmt.Stringer](values []T) []string { return seq.Map(values, T.String) }

// Traits are facts about an object that soften or sharpen a clash.
type Traits uint32

const (
	// Hook marks an object that its tool creates afresh on each run.
	Hook Traits = 1 << iota
	// Yields marks an object that is shared on purpose: it is listed, but makes no claim.
	Yields
	// Kept marks an object that its owner never prunes. It may still go with its owner: see Outlives.
	Kept
	// ChartCRD marks a definition from a chart's crds folder.
	ChartCRD
	// ClusterScoped marks an object whose source says that it has no namespace. A CRD overrules it.
	ClusterScoped
	// RuntimeName marks a name with a part that is known only later. It is compared within its owner, and not listed.
	RuntimeName
	// Anchor marks the Namespace that a controller creates for an anchor.
	Anchor
	// CreateOnly marks a stamp that its controller never patches, so that it fails if its name is taken.
	CreateOnly
	// Refused marks one of two objects that their tool will not build together.
	Refused
	// Placeholder marks an id that something outside Git completes. It is compared within its owner.
	Placeholder
	// Tentative marks a stamp or a copy that is made only if certain owners share a cluster, and dibs does not know
	// whether they do.
	Tentative
	// Selective marks a copy whose source has a selector, so that it reaches only some descendants.
	Selective
	// Outlives marks an object that stays when its owner is deleted.
	Outlives
	// Incomplete marks an object whose owner failed to render, so that only its id is reliable.
	Incomplete
	// Stamp marks what a controller makes from a template, and Copy what it copies from another namespace.
	Stamp
	Copy
	// Promoted marks an object that its owner gets only once the default branch is promoted to the branch that it follows.
	// Outgoing marks one that this would take away.
	Promoted
	Outgoing
	// OnOtherBranch marks an object whose line lies on another branch than the one under check.
	OnOtherBranch
	// Dumped marks the objects of a plain file in which each has the fields that only an API server sets.
	Dumped
)

// Spared is the traits of an object that its owner never deletes.
const Spared = Kept | Outlives

// Has reports whether any of the given traits is set.
func (t Traits) Has(traits Traits) bool { return t&traits != 0 }

// Target is something that an object drives, and that only one object should.
type Target struct {
	// Kind names a kind of claim in package claims.
	Kind string `json:"kind"`
	// Subject lacks a namespace. If Namespaced is set, it lies in that of the object.
	Subject    Subject `json:"subject"`
	Namespaced bool    `json:"namespaced,omitzero"`
	// Variant keeps apart the claims on one subject that cannot meet, such as the routes of two ingress classes.
	Variant string `json:"variant,omitempty"`
	// Terms holds what else its kind of claim needs to tell whether two claims meet, such as the nodes that a pod may run on.
	Terms []Requirement `json:"terms,omitempty"`
	// AcrossClusters is set if the target lies outside the clusters, so that claims on it meet even from different clusters.
	AcrossClusters bool `json:"everywhere,omitzero"`
	// Selects is set if the target is a label selector: the object drives something for each object whose Labels meet
	// the Terms. If Namespaced is set, it selects objects in its own namespace; otherwise it selects Namespaces. Such a
	// target is Shared, and its Subject only names the selector.
	Selects bool `json:"selects,omitzero"`
	// Doubtful is set if the claim comes from a selector, and it is unknown whether the selected object is on its cluster.
	Doubtful bool `json:"doubtful,omitzero"`
	// Reason is what the configuration says of a kind of claim that it defines.
	Reason string `json:"reason,omitempty"`
	// Shared is set if the object can have the target beside others.
	Shared bool `json:"shared,omitzero"`
	// Placeholder is set if something outside Git completes the name. It is then compared within its owner.
	Placeholder bool `json:"placeholder,omitzero"`
	// TakesOver is another claimant that the object adopts, so that the two are one. It lacks a namespace.
	TakesOver ID `json:"adopts,omitzero"`
}

// Equal compares two targets in all their fields.
func (t Target) Equal(other Target) bool { return reflect.DeepEqual(t, other) }

// SelectedIn returns the namespace in which a selector finds the object, or "" for a Namespace itself.
func (o *Object) SelectedIn() string {
	if o.ID.GroupKind() == "Namespace" {
		return ""
	}
	return o.ID.Namespace
}

// Kind is a kind of object, with the other names that kubectl takes for it, as far as they are known.
type Kind struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	// Names holds its plural and its short names.
	Names []string `json:"names,omitempty"`
	// Claim is set, and nothing else, for a kind of claim that a configuration defines. It is that entry's name.
	Claim string `json:"claim,omitempty"`
}

// Definition is what a CRD says of its kind.
type Definition struct {
	Group  string `json:"group"`
	Kind   string `json:"kind"`
	Plural string `json:"plural"`
	Scope  string `json:"scope"`
	// ShortNames has spaces between them.
	ShortNames string `json:"shortNames,omitempty"`
}

// Compare orders definitions. Of two for one kind, the one that says Namespaced comes last.
func (d Definition) Compare(other Definition) int {
	return cmp.Or(cmp.Compare(d.Group, other.Group), cmp.Compare(d.Kind, other.Kind), cmp.Compare(d.Scope, other.Scope),
		cmp.Compare(d.Plural, other.Plural), cmp.Compare(d.ShortNames, other.ShortNames))
}
