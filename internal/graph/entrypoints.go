package graph

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/foreign"
	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
)

// An entry point is a file that declares owners. Several may tell of one: a file and the pipeline that runs it, two
// pipelines that do the same, or a pipeline and the deploys entry that describes it. This file makes one seed of each.

// declaredIn is a deployment with its entry point.
type declaredIn struct {
	tool.Deployment
	file string
	// isByHand is set if the file is of the owner's own tool, so that nothing in Git runs it.
	isByHand bool
}

// declaredByFiles returns the owners that entry points declare, less those that deploys entries describe.
func (g *graph) declaredByFiles(ctx context.Context, listed []*node) (seeds []*node, err error) {
	deployments, err := g.readEntryPoints(ctx)
	if err != nil {
		return nil, err
	}
	deployments = g.withoutRepeats(preferRuns(deployments))
	deployments = seq.Without(deployments, func(d declaredIn) bool { return g.isListed(d.Deployment, listed) })

	hasSeveralClusters := countSpellings(deployments) > 1
	for _, d := range deployments {
		if d.WithVars != nil {
			d.Job = d.WithVars(g.varsOfOwner(&d.Owner, hasSeveralClusters))
		}
		seed := g.newSeed(d.Owner, d.Job)
		seed.entryPoint, seed.isByHand = d.file, d.isByHand
		seeds = append(seeds, seed)
	}
	return seeds, nil
}

// countSpellings returns in how many ways some deployments name their clusters.
func countSpellings(deployments []declaredIn) int {
	spellings := map[string]bool{}
	for _, d := range deployments {
		for _, spelling := range cluster.Spellings(d.Owner.Cluster) {
			spellings[spelling] = true
		}
	}
	return len(spellings)
}

// varsOfOwner returns the configured variables of an owner's cluster. Where entry points declare several clusters,
// "cluster:" names none of them, so one that has no other name does not get its variables either.
func (g *graph) varsOfOwner(o *model.Owner, hasSeveralClusters bool) map[string]string {
	c := o.Cluster
	if hasSeveralClusters && c.Declared != "" && c.Name == "" && cluster.ConfiguredName(g.config, c) == "" {
		return nil
	}
	return cluster.Vars(g.config, o.Path, c)
}

// runEntryPoints asks the tool of each entry point what that declares.
func (g *graph) runEntryPoints(ctx context.Context, entries []tool.EntryPoint) ([]tool.Declared, error) {
	results := make([]tool.Declared, len(entries))
	err := job.Each(ctx, g.builder.Runner.Workers, entries, func(ctx context.Context, i int, entry tool.EntryPoint) (err error) {
		vars := cluster.Vars(g.config, path.Dir(entry.File), model.Cluster{Name: g.nameOfFile(entry.File, model.Cluster{})})
		repo := tool.Repository{Name: path.Base(g.builder.Runner.Repo.Name), Vars: vars, VarsOf: g.varsOf}
		results[i], err = tools.Of(entry.Kind).DeclareFile(ctx, g.builder, entry, repo)
		return err
	})
	return results, err
}

// readEntryPoints returns the deployments of the entry points that are no part of another, and notes their gaps.
func (g *graph) readEntryPoints(ctx context.Context) (deployments []declaredIn, err error) {
	entries := slices.Concat(g.survey.Found.EntryPoints, g.recognised)
	results, err := g.runEntryPoints(ctx, entries)
	if err != nil {
		return nil, err
	}
	g.parts, g.skippedBy = map[string]bool{}, map[string]string{}
	included := includedEntryPoints(entries, results)
	for i, entry := range entries {
		if results[i].IsOther {
			continue
		}
		for _, file := range append(results[i].Parts, entry.File) {
			g.parts[file] = true
		}
		for _, file := range results[i].Skipped {
			g.skippedBy[file] = entry.File
		}
		if included[entry.File] {
			continue
		}
		g.noteGaps(entry, results[i].Gaps)
		for _, d := range results[i].Deployments {
			d.Owner.Cluster.Login = cmp.Or(d.Owner.Cluster.Login, loginOf(entry, results))
			g.placeDeclared(&d.Owner, entry)
			deployments = append(deployments, declaredIn{Deployment: d, file: entry.File, isByHand: d.Owner.Tool == entry.Kind})
		}
	}
	return deployments, nil
}

// loginOf returns the login with which other entry points run one, if they all use the same.
func loginOf(entry tool.EntryPoint, results []tool.Declared) (login model.Login) {
	for _, result := range results {
		if other, isRun := result.Logins[entry.File]; isRun {
			if login != (model.Login{}) && login != other {
				return model.Login{}
			}
			login = other
		}
	}
	return login
}

func (g *graph) varsOf(declared model.Cluster) map[string]string {
	return g.config.Clusters[cluster.ConfiguredName(g.config, declared)].Vars
}

// includedEntryPoints returns those that are part of another. Of several that are part of each other, the first is not.
func includedEntryPoints(entries []tool.EntryPoint, results []tool.Declared) map[string]bool {
	position, included := map[string]int{}, map[string]bool{}
	for i, entry := range entries {
		position[entry.File] = i
	}
	for i, entry := range entries {
		for _, part := range results[i].Parts {
			j, isEntryPoint := position[part]
			if isEntryPoint && (i < j || !slices.Contains(results[j].Parts, entry.File)) && i != j {
				included[part] = true
			}
		}
	}
	return included
}

func (g *graph) isPart(file string) bool { return g.parts[file] }

func (g *graph) noteGaps(entry tool.EntryPoint, gaps []tool.Gap) {
	for _, gap := range gaps {
		if !foreign.IsListed(gap.Applies, g.listedPaths()) {
			gap.Note.File = cmp.Or(gap.Note.File, entry.File)
			g.notes = append(g.notes, g.builder.placeNotes([]model.Note{gap.Note}, g.builder.at(entry.File, 1))...)
		}
	}
}

// placeDeclared completes the cluster and the evidence of an entry point's owner. A cluster's glob may match the
// entry point or the owner's path.
func (g *graph) placeDeclared(o *model.Owner, entry tool.EntryPoint) {
	o.Cluster.Name = cmp.Or(g.nameOfFile(entry.File, o.Cluster), cluster.NameByGlob(g.config, o.Path, o.Cluster))
	o.KeyCluster = o.Cluster
	if o.PlacedAt.Path != "" {
		o.PlacedAt = g.builder.place(o.PlacedAt, o.At)
	}
	o.Origins = seq.Map(o.Origins, func(origin model.Origin) model.Origin {
		origin.At = g.builder.place(origin.At, o.At)
		return origin
	})
}

// nameOfFile returns the cluster that a deploys entry or a glob gives to an entry point.
func (g *graph) nameOfFile(file string, declared model.Cluster) string {
	for _, l := range g.survey.Listings {
		if l.Entry.Path == path.Dir(file) && l.Entry.Cluster != "" {
			return l.Entry.Cluster
		}
	}
	return cluster.NameByGlob(g.config, file, declared)
}

// preferRuns drops what a file declares by itself, where a pipeline runs the same definition.
func preferRuns(deployments []declaredIn) []declaredIn {
	isRun := map[string]bool{}
	for _, d := range deployments {
		isRun[d.Definition] = isRun[d.Definition] || d.IsRun
		isRun[d.PartOf] = isRun[d.PartOf] || d.IsRun
	}
	return seq.Without(deployments, func(d declaredIn) bool { return d.Definition != "" && isRun[d.Definition] && !d.IsRun })
}

// withoutRepeats leaves one deployment of each definition on each cluster, which has the origins of all.
func (g *graph) withoutRepeats(deployments []declaredIn) (distinct []declaredIn) {
	// Two logins are one cluster if the configuration gives them one name.
	named := seq.Map(deployments, func(d declaredIn) *model.Owner { return &d.Owner })
	cluster.NameAll(g.config, named)
	type place struct {
		definition, namespace string
		cluster               model.Cluster
	}
	first := map[place]int{}
	for i, d := range deployments {
		at := place{d.Definition, d.Owner.Namespace, named[i].Cluster}
		if at.cluster.Name != "" {
			at.cluster = model.Cluster{Name: at.cluster.Name}
		}
		j, isRepeat := first[at]
		if !isRepeat || d.Definition == "" {
			first[at], distinct = len(distinct), append(distinct, d)
			continue
		}
		kept := &distinct[j].Owner
		kept.Origins = seq.DistinctBy(slices.Concat(kept.Origins, d.Owner.Origins), func(o model.Origin) model.Root { return o.Root })
		kept.Selection = cluster.Either(kept.Selection, d.Owner.Selection)
	}
	return distinct
}

// isListed reports whether one of some seeds is a deploys entry for a deployment's path, with nothing to tell the two
// apart. The entry then has the last word.
func (g *graph) isListed(d tool.Deployment, seeds []*node) bool {
	agree := func(listed, found string) bool {
		return listed == "" || found == "" || listed == found || tool.Unknown(found)
	}
	o := &d.Owner
	return len(d.ListedAs) > 0 && slices.ContainsFunc(seeds, func(seed *node) bool {
		samePath := slices.Contains(d.ListedAs, seed.Path) || d.ListedByKey && seq.Overlap(seed.Keys, o.Keys)
		// A deployer may derive a release's name, which the entry's author could not know. A pipeline spells it out.
		sameRelease := !o.IsPipelined() || len(seed.Keys) == 0 || len(o.Keys) == 0 || agree(seed.Keys[0].ID.Name, o.Keys[0].ID.Name)
		return seed.ID.Scheme == model.DeployScheme && samePath && sameRelease &&
			agree(seed.Namespace, o.Namespace) && agree(seed.Cluster.Name, cluster.ConfiguredName(g.config, o.Cluster))
	})
}
