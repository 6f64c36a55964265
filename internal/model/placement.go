package model

import (
	"cmp"
	"slices"

	"github.com/dibs/dibs/internal/seq"
)

// Root is where a chain of deployers starts. All that descends from it shares a cluster, which needs no name,
// unless a destination says otherwise.
type Root struct {
	Kind RootKind `json:"kind"`
	// Label is the folder or the file at which it starts. A HandApplied root has none.
	Label string `json:"label,omitempty"`
	// Family is equal for roots that cannot share a cluster, as they define the same names.
	Family string `json:"family,omitempty"`
}

// RootKind tells what makes a root.
type RootKind string

// The kinds of root.
const (
	// HandApplied is all that a repository declares for one installation of a deployer, and that nothing else applies.
	HandApplied RootKind = "handApplied"
	// Undeployed is a file or a folder of declarations that nothing else applies.
	Undeployed RootKind = "undeployed"
	// SelfApplying is a declaration that applies itself, and others.
	SelfApplying RootKind = "selfApplying"
	// ValuesFile is one of several values files for a chart of declarations.
	ValuesFile RootKind = "valuesFile"
	// Pipeline is a job or a file whose commands all go to the cluster that it is run on.
	Pipeline RootKind = "pipeline"
)

// Origin is a root, with the object through which an owner descends from it.
type Origin struct {
	Root   Root     `json:"root"`
	Object ID       `json:"object,omitzero"`
	At     Location `json:"at,omitzero"`
}

// Selection is the set of clusters that a generator picks by their labels. For a pipeline, it is the set of runs that
// reach a command, given by the outcomes of the conditions before it.
type Selection struct {
	// Requirements is empty if it picks all clusters.
	Requirements []Requirement `json:"requirements,omitempty"`
	// Granted is also true of those clusters, mostly because an earlier rule takes the other clusters. A selection that
	// contradicts Granted does not meet this one, but a selection need not imply Granted to meet it.
	Granted []Requirement `json:"granted,omitempty"`
	// Except names the clusters that it treats in a way of their own.
	Except []string `json:"except,omitempty"`
}

// Clone returns a copy that shares nothing.
func (s *Selection) Clone() *Selection {
	clone := func(r Requirement) Requirement { return Requirement{r.Key, slices.Clone(r.Values), r.Not} }
	return &Selection{Requirements: seq.Map(s.Requirements, clone), Granted: seq.Map(s.Granted, clone), Except: slices.Clone(s.Except)}
}

// Known returns all that holds for the selected clusters. The selection may be nil.
func (s *Selection) Known() []Requirement {
	switch {
	case s == nil:
		return nil
	case s.Granted == nil:
		return s.Requirements
	}
	return slices.Concat(s.Requirements, s.Granted)
}

// Placement is a cluster as one owner of one repository reaches it.
type Placement struct {
	Repo string
	Cluster
	// Root is zero if the owner descends from none.
	Root      Root
	Selection *Selection
	// Guessed, ByLabels and Installation are the owner's. They are set only where they bear on the cluster.
	Guessed, ByLabels bool
	Installation      string
}

// Label returns the cluster as reports name it. One that nothing names goes by its root.
func (p Placement) Label() Cluster {
	if p.IsNamedOrDeclared() || p.Root.Label == "" || p.Guessed {
		p.Alike = ""
		return p.Cluster
	}
	return Cluster{Kind: RootLabel, Declared: p.Root.Label}
}

// Placements returns where the owner's objects go. An owner of unknown cluster has one placement that tells nothing.
func (o *Owner) Placements() []Placement { return o.PlacementsOn(o.Cluster) }

// PlacementsOn returns one of the owner's two clusters as it is seen from each root.
func (o *Owner) PlacementsOn(c Cluster) []Placement {
	p := Placement{Repo: o.Repo, Cluster: c, Guessed: o.Guessed && !c.IsNamedOrDeclared()}
	if c.Declared == o.Cluster.Declared {
		p.Selection, p.ByLabels = o.Selection, o.ByLabels
	}
	if p.ByLabels {
		p.Installation = o.Installation
	}
	// A name or an address means the same from each root.
	if len(o.Origins) == 0 || !p.ByLabels && (c.Name != "" || c.IsURL()) {
		p.Root = cmp.Or(o.Origins...).Root
		return []Placement{p}
	}
	all := make([]Placement, len(o.Origins))
	for i, origin := range o.Origins {
		p.Root = origin.Root
		all[i] = p
	}
	return all
}

// Placements returns the clusters on which the claim must be the only one.
func (c Claim) Placements() []Placement {
	all := c.Owner.PlacementsOn(c.Cluster())
	if len(all) > 1 && c.Owner.Guessed { // Each of its files may be a root.
		if i := slices.IndexFunc(c.Owner.Origins, func(origin Origin) bool { return origin.At.Path == c.At().Path }); i >= 0 {
			return all[i : i+1]
		}
	}
	return all
}
