package model

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"strings"
)

// Subject is what a claim is on: an object's id, a key such as a release's name, or a target such as a node port.
// Two subjects are one if they print alike.
type Subject struct {
	// Scheme says what sort of name it is. An object's id has none.
	Scheme string `json:"scheme,omitempty"`
	// ID has the parts that the sort of name needs: all of them, a namespace and a name, or only a name.
	ID ID `json:"id"`
}

// Named returns a subject that is only a name.
func Named(scheme, name string) Subject { return Subject{scheme, ID{Name: name}} }

// String returns "scheme:Kind.group/namespace/name", less the parts that are empty.
func (s Subject) String() string {
	text := s.ID.Name
	switch {
	case s.ID.Kind != "":
		text = s.ID.String()
	case s.ID.Namespace != "":
		text = s.ID.Namespace + "/" + text
	}
	if s.Scheme == "" {
		return text
	}
	return s.Scheme + ":" + text
}

// Title returns an object's id as a headline has it, such as "Deployment shop/web". Any other subject is as it prints.
func (s Subject) Title() string {
	if s.Scheme != "" || s.ID.Kind == "" {
		return s.String()
	}
	return s.ID.Kind + " " + Subject{ID: ID{Namespace: s.ID.Namespace, Name: s.ID.Name}}.String()
}

// Naming tells a search how people write the keys of one kind of owner, or the targets of one kind of claim.
type Naming struct {
	Form NameForm
	// Noun comes before such a name in a sentence. It is optional, except for a Number or a Hash.
	Noun string
	// Labels are what people write before a name, besides the scheme, in lower case.
	Labels []string
	// Names lists all the names that there are, in lower case, for a scheme that could as well be a namespace.
	Names []string
	// StandsAlone is set if people also write such a name with nothing before it.
	StandsAlone bool
	// OrSelected is set if a query may also name, after the scheme, an object that a selector matches. No index holds
	// such a claim, so the search returns that object.
	OrSelected bool
	// Joiner is set if a name has its namespace before it, joined by this, but only where that is not the usual one.
	Joiner string
	// Object is the kind of object that a key is named for, if such an object may be in no file.
	Object Kind
}

// NameForm is the form of what follows a subject's scheme.
type NameForm int

// The forms. A Hash and a BareID are written without their scheme. A Text may hold any character.
const (
	OneName NameForm = iota
	NamespaceAndName
	ObjectID
	Number
	HostAndPath
	Hash
	BareID
	Text
	Address
)

// IsWhole reports whether all that follows the scheme is one name, even if it has slashes.
func (f NameForm) IsWhole() bool { return f == HostAndPath || f == Text || f == Address }

// Digest returns what a printed subject is compared by, so that one can be compared without being stored or shown.
func Digest(subject string) string {
	sum := sha256.Sum256([]byte(subject))
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Claim is one owner's hold on an object's id, on a target or on a key. Without a subject, it stands for the owner.
type Claim struct {
	Owner   *Owner
	Subject Subject
	// Object is nil for a claim on a key.
	Object *Object
	// Target is set for a claim on something that Object drives.
	Target *Target
	// OnTag is set for the claim on the owner's Tag, which has no Object either.
	OnTag bool
}

// Claims yields the owner's claims.
func (o *Owner) Claims() iter.Seq[Claim] {
	return func(yield func(Claim) bool) {
		for _, key := range o.Keys {
			if !yield(Claim{Owner: o, Subject: key}) {
				return
			}
		}
		if o.Tag != (Subject{}) && !yield(Claim{Owner: o, Subject: o.Tag, OnTag: true}) {
			return
		}
		objects := o.Objects()
		for i := range objects {
			object := &objects[i]
			if !yield(o.ClaimOn(object)) {
				return
			}
			for j := range object.Targets {
				target := &object.Targets[j]
				if !yield(Claim{Owner: o, Subject: target.SubjectIn(object.ID.Namespace), Object: object, Target: target}) {
					return
				}
			}
		}
	}
}

// ClaimOn returns the owner's claim on the id of one of its objects.
func (o *Owner) ClaimOn(object *Object) Claim {
	return Claim{Owner: o, Subject: Subject{ID: object.ID}, Object: object}
}

// OwnNamespace stands in a target's name for the namespace of the object that drives it, which may be known only later.
const OwnNamespace = "<namespace>"

// SubjectIn returns the target's subject, if the object that drives it lies in the given namespace.
func (t *Target) SubjectIn(namespace string) Subject {
	subject := t.Subject
	switch {
	case !t.Namespaced:
	case strings.Contains(subject.ID.Name, OwnNamespace):
		subject.ID.Name = strings.Replace(subject.ID.Name, OwnNamespace, namespace, 1)
	default:
		subject.ID.Namespace = namespace
	}
	return subject
}

// IsKey reports whether the claim is on its owner's key or tag.
func (c Claim) IsKey() bool { return c.Object == nil }

// LabelScheme is the scheme of a subject that is a label with its value, and the kind of such a target.
const LabelScheme = "label"

// IsLabel reports whether the claim says only that an object has a label. That matters if it is another owner's tag.
func (c Claim) IsLabel() bool { return c.Target != nil && c.Target.Kind == LabelScheme }

// IsObject reports whether the claim is on an object's own id.
func (c Claim) IsObject() bool { return c.Object != nil && c.Target == nil }

// Has reports whether the claim's object has any of some traits.
func (c Claim) Has(traits Traits) bool { return c.Object != nil && c.Object.Traits.Has(traits) }

// IsPromoted reports whether the claim is made only once the default branch is promoted to another.
func (c Claim) IsPromoted() bool { return c.Has(Promoted) || c.Owner.Promotion.Has(Promoted) }

// At returns the line that makes the claim.
func (c Claim) At() Location {
	if c.Object != nil {
		return c.Object.At
	}
	return c.Owner.At
}

// Cluster returns the cluster on which the claim must be the only one.
func (c Claim) Cluster() Cluster {
	if c.Object == nil && !c.OnTag && len(c.Owner.Keys) > 0 {
		return c.Owner.KeyCluster
	}
	return c.Owner.Cluster
}

// Seal returns the digest of the true subject if a Secret gives a part of it, and otherwise "".
func (c Claim) Seal() string {
	digests := c.Owner.Contents().Digests
	if digests == nil {
		return ""
	}
	return digests[c.Subject.String()]
}

// Digest is equal for all claims on one subject, whether they spell it out or a Secret helps to name it.
func (c Claim) Digest() string {
	if seal := c.Seal(); seal != "" {
		return seal
	}
	return Digest(c.Subject.String())
}
