package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dibs/dibs/app/internal/dashboard/catalog"
	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// Cluster is one that the person's repositories deploy to.
type Cluster struct {
	ID  string `json:"id"`
	Org string `json:"org"`
	// Label is its name, or else what Git tells it by. Kind says which.
	Label string `json:"label"`
	Kind  string `json:"kind"`
	Named bool   `json:"named"`
	catalog.Load
	Repos int `json:"repos"`
	// Ways is a part of the WaysTotal ways to it, those with the most objects first.
	Ways      []Way `json:"ways"`
	WaysTotal int   `json:"waysTotal"`
	// Lines is YAML for the .dibs.yaml of the first way's repository, which would give the cluster a name.
	Lines string `json:"lines,omitempty"`
}

// Way is the owners of one repository that reach a cluster from one root, or from none.
type Way struct {
	Repo string `json:"repo"`
	// Root is the file or folder at which their deployers start, or else says what takes its place.
	Root     string         `json:"root"`
	RootKind model.RootKind `json:"rootKind,omitempty"`
	// Hidden is set if a repository that the person may not see has a part in it.
	Hidden bool `json:"hidden,omitempty"`
	catalog.Load
	// Examples has the ids of the first few owners.
	Examples []string   `json:"examples"`
	Evidence []Evidence `json:"evidence"`
}

// Evidence is a reason to believe that some owners go to a cluster. At is empty if the person can open no line for it.
type Evidence struct {
	Says string `json:"says"`
	At   Place  `json:"at"`
}

// maxExamples bounds the owners, and maxEvidence the lines, that stand for a way.
const maxExamples, maxEvidence = 3, 5

func (v *View) describeCluster(c *reached, paging Paging) Cluster {
	type key struct {
		repo   *repo
		root   model.Root
		hidden bool
	}
	type way struct {
		load    catalog.Load
		reaches []reach
	}
	ways := seq.Map(seq.Groups(c.reaches, func(r reach) key {
		if r.hidden {
			return key{repo: r.repo, hidden: true}
		}
		return key{repo: r.repo, root: r.Root}
	}), func(reaches []reach) way {
		w := way{reaches: reaches}
		for _, r := range reaches {
			if r.hidden { // Its roots are not told apart, so an owner counts once.
				w.load.Add(r.Once)
			} else {
				w.load.Add(r.Load)
			}
		}
		return w
	})
	slices.SortStableFunc(ways, func(a, b way) int { return b.load.Objects - a.load.Objects })
	shown := Cluster{
		ID: c.id(), Org: c.reaches[0].repo.Owner, Label: c.label, Kind: cmp.Or(string(c.handle.Kind), kindNamed), Named: c.handle.Kind == "",
		Load: c.load, Repos: len(c.repos()), Ways: []Way{}, WaysTotal: len(ways),
	}
	if !shown.Named && c.handle.Kind != kindHidden {
		shown.Lines = namingLines(ways[0].reaches[0])
	}
	for _, w := range cut(ways, paging) {
		shown.Ways = append(shown.Ways, v.wayOf(w.reaches, w.load))
	}
	return shown
}

func (v *View) wayOf(reaches []reach, load catalog.Load) Way {
	first := reaches[0]
	w := Way{Repo: first.repo.name, Load: load, Hidden: first.hidden, Examples: []string{}, Evidence: []Evidence{}}
	if w.Hidden {
		w.Root = "through a private repository"
		w.Evidence = append(w.Evidence, Evidence{Says: "Declared in a repository that you cannot see"})
		return w
	}
	w.Root, w.RootKind = first.Root.Label, first.Root.Kind
	switch {
	case w.RootKind == "":
		w.Root = "applied directly"
	case w.Root == "":
		w.Root = "applied by hand"
	}
	for _, r := range reaches {
		w.Examples, w.Evidence = append(w.Examples, r.Examples...), append(w.Evidence, v.evidenceOf(r)...)
	}
	w.Examples = cut(seq.Distinct(w.Examples), Paging{Page: 1, Limit: maxExamples})
	w.Evidence = cut(seq.DistinctBy(w.Evidence, func(e Evidence) string { return fmt.Sprint(e) }), Paging{Page: 1, Limit: maxEvidence})
	return w
}

// Highlights returns each repository's first evidence of each kind, for a list.
func (c Cluster) Highlights() (all []Evidence) {
	for _, w := range c.Ways {
		all = append(all, w.Evidence...)
	}
	return cut(seq.DistinctBy(all, func(e Evidence) [2]string { return [2]string{e.Says, e.At.Repo} }), Paging{Page: 1, Limit: waysInList})
}

func (v *View) evidenceOf(r reach) (all []Evidence) {
	if own := r.Cluster.Name; own != "" {
		named := Evidence{Says: "Named `" + own + "` by the organisation"}
		if r.NamedAt.Repo == r.repo.ID {
			named.Says = "Named `" + own + "`"
		}
		if v.sees(r.NamedAt.Repo) {
			named.At = v.place(r.NamedAt, "")
		}
		all = append(all, named)
	}
	for _, at := range r.PlacedAt {
		all = append(all, Evidence{declarationOf(r.Cluster), v.place(at, "")})
	}
	if r.RootAt.Path != "" {
		all = append(all, Evidence{descentOf(r.Root.Kind), v.place(r.RootAt, "")})
	}
	return all
}

func declarationOf(c model.Cluster) string {
	if c.Kind == model.Selected {
		return "A generator selects " + c.Declared
	}
	return cmp.Or(map[model.ClusterKind]string{
		model.APIServer: "Applied to the API server", model.DestinationServer: "Sent to the API server",
		model.Context: "Applied to the context", model.DestinationName: "Sent to the destination",
		model.LoggedIn: "A pipeline logs in to", model.Environment: "Deployed to the environment",
		model.KubeConfig: "Sent with the kubeconfig in Secret",
	}[c.Kind], "Sent to") + " `" + c.Declared + "`"
}

func descentOf(kind model.RootKind) string {
	return cmp.Or(map[model.RootKind]string{
		model.SelfApplying: "Descends from a root that applies itself", model.HandApplied: "Descends from manifests applied by hand",
		model.ValuesFile: "Rendered from the values file of one cluster", model.Pipeline: "Applied in one run of a pipeline",
	}[kind], "Descends from a root that nothing else applies")
}

// namingLines returns the setting that names an unnamed cluster, or "" if no one setting is sure to.
func namingLines(r reach) string {
	switch spellings := cluster.Spellings(r.cluster); {
	case r.cluster.Kind == model.Selected:
		return "# One entry for each cluster that the generator may select.\nclusters:\n  NAME: {labels: {KEY: VALUE}}\n"
	case len(spellings) > 0:
		return fmt.Sprintf("clusters:\n  NAME: {aliases: [%q]}\n", spellings[0])
	}
	return ""
}
