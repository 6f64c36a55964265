package model

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/seq"
)

// UnknownNamespace stands for a namespace that nothing in Git sets.
const UnknownNamespace = "?"

// ID is an object's identity in a cluster. The API version plays no part in it.
type ID struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	// Namespace is empty for a cluster-scoped object.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// GroupKind returns "Kind.group", or "Kind" in the core group.
func (id ID) GroupKind() string {
	if id.Group == "" {
		return id.Kind
	}
	return id.Kind + "." + id.Group
}

// String returns "Kind.group/namespace/name", less the parts that are empty.
func (id ID) String() string {
	if id.Namespace == "" {
		return id.GroupKind() + "/" + id.Name
	}
	return id.GroupKind() + "/" + id.Namespace + "/" + id.Name
}

// Location is a line of a file in a repository.
type Location struct {
	Repo string `json:"repo,omitempty"`
	// Path is slash-separated and starts at the repository's root.
	Path string `json:"path"`
	// Line counts from 1.
	Line int `json:"line"`
}

// String returns "path:line".
func (l Location) String() string {
	return l.Path + ":" + strconv.Itoa(l.Line)
}

// Compare orders locations by repository, path and line.
func (l Location) Compare(other Location) int {
	return cmp.Or(cmp.Compare(l.Repo, other.Repo), cmp.Compare(l.Path, other.Path), cmp.Compare(l.Line, other.Line))
}

// In returns the id with another namespace.
func (id ID) In(namespace string) ID {
	id.Namespace = namespace
	return id
}

// File returns the location without its line.
func (l Location) File() Location { return Location{Repo: l.Repo, Path: l.Path} }

// OwnerID tells an owner from the others of its repository. It prints as SCHEME:NAME#PART@WHERE#NUMBER@COPY.
type OwnerID struct {
	// Scheme is the owner's tool, or DeployScheme.
	Scheme string `json:"scheme"`
	// Name is the owner's folder, or its own name.
	Name string `json:"name,omitempty"`
	// Object takes the place of Name for an owner that stands for what a controller makes of that object.
	Object ID `json:"object,omitzero"`
	// Part tells apart the owners of one folder, such as two releases of a chart.
	Part string `json:"part,omitempty"`
	// Where tells apart the owners of one name, mostly by their cluster.
	Where string `json:"where,omitempty"`
	// Number counts namesakes from 2. It goes by position, so it is the one field that can shift from commit to commit.
	Number int `json:"number,omitzero"`
	// Copy is set if a glob sends the owner to several clusters. It names the cluster, in every copy but the first.
	Copy string `json:"copy,omitempty"`
}

// DeployScheme is the scheme of the owners that the configuration's deploys entries declare.
const DeployScheme = "deploy"

// IsZero reports whether the id names no owner.
func (id OwnerID) IsZero() bool { return id.Scheme == "" }

// Title returns the id for a headline. The number of a namesake means nothing to people, who tell those by their lines.
func (id OwnerID) Title() string {
	id.Number = 0
	return id.String()
}

// String returns the id as reports print it.
func (id OwnerID) String() string {
	if id.IsZero() {
		return ""
	}
	text := id.Scheme + ":" + id.Name
	if id.Object.Kind != "" {
		text += id.Object.String()
	}
	if id.Part != "" {
		text += "#" + id.Part
	}
	if id.Where != "" {
		text += "@" + id.Where
	}
	if id.Number > 0 {
		text += "#" + strconv.Itoa(id.Number)
	}
	if id.Copy != "" {
		text += "@" + id.Copy
	}
	return text
}

// Compare orders ids as they are printed.
func (id OwnerID) Compare(other OwnerID) int {
	if id == other {
		return 0
	}
	return strings.Compare(id.String(), other.String())
}

// Unnumbered returns what an owner's id has in common with those of its namesakes.
func (id OwnerID) Unnumbered() OwnerID {
	id.Number = 0
	return id
}

// TakenIDs holds the ids that are in use in one repository.
type TakenIDs map[OwnerID]bool

// Take returns id, or else id with the first number that is free.
func (taken TakenIDs) Take(id OwnerID) OwnerID {
	for taken[id] {
		id.Number = max(id.Number, 1) + 1
	}
	taken[id] = true
	return id
}

// Rename gives an owner, its holder and its roots the new ids that a map has for them.
func (o *Owner) Rename(ids map[OwnerID]OwnerID) {
	renamed := func(id OwnerID) OwnerID { return cmp.Or(ids[id], id) }
	o.ID, o.Holder, o.Seeds = renamed(o.ID), renamed(o.Holder), seq.Map(o.Seeds, renamed)
}
