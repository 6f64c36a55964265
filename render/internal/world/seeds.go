package world

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/render/config"
	"github.com/dibs/dibs/render/internal/discover"
	"github.com/dibs/dibs/render/internal/engine"
	"github.com/dibs/dibs/render/internal/expand"
	"github.com/dibs/dibs/render/internal/vfs"
	"github.com/dibs/dibs/render/inventory"
)

const chartFile = "Chart.yaml"

// seeds renders the owners that no object declares: deploys entries, Tanka environments and guessed owners.
func (b *builder) seeds(ctx context.Context, found discover.Result) ([]*node, error) {
	declared, err := b.environments(ctx, found.Tanka)
	if err != nil {
		return nil, err
	}
	for _, entry := range b.config.Deploys {
		if slices.ContainsFunc(found.Tanka, func(list engine.TankaList) bool { return list.Dir == entry.Path }) {
			continue // The entry only names the environment's cluster.
		}
		if n := b.deployed(entry); n != nil {
			declared = append(declared, n)
		}
	}
	if err := b.fill(ctx, declared); err != nil {
		return nil, err
	}
	for _, n := range declared {
		if n.Tool == inventory.Plain && len(n.Objects)+len(n.Notes) == 0 && !b.ignored(b.at(n.Path, 1)) {
			n.Notes = []inventory.Note{{
				Kind: inventory.Unrendered, Reason: n.Path + " holds no chart, kustomization or manifest of its own",
				Remedy: "Correct the `deploys` entry, or give each subfolder its own", At: []inventory.Location{n.At},
			}}
		}
	}
	guessed := b.guesses(found, declared)
	if err := b.fill(ctx, guessed); err != nil {
		return nil, err
	}
	return append(declared, slices.DeleteFunc(guessed, (*node).isEmptyFolder)...), nil
}

func (n *node) isEmptyFolder() bool {
	return n.Guessed && n.Tool == inventory.Plain && len(n.Objects)+len(n.Notes) == 0
}

// discover finds the guessed owners. The folder names that a lifted glob spells out hide nothing that it matches.
func (b *builder) discover(ctx context.Context, lifted []string) (found discover.Result, err error) {
	job := discover.Job{Ignore: b.config.Ignore, Deployed: lifted}
	for _, name := range slices.Sorted(maps.Keys(b.config.Clusters)) {
		job.ClusterPaths = append(job.ClusterPaths, b.config.Clusters[name].Paths...)
	}
	notes, err := b.Run(ctx, job, &found)
	for _, note := range b.placeNotes(notes, b.at(".", 1)) {
		note.File = cmp.Or(note.File, note.At[0].Path)
		b.ix.Notes = append(b.ix.Notes, note)
	}
	b.ix.Skipped = found.Skipped
	return found, err
}

// guesses returns the guessed owners that are not already known to be part of a declared one.
func (b *builder) guesses(found discover.Result, declared []*node) []*node {
	var nodes []*node
	covered := coverageOf(declared, exemptions{})
	// An environment that does not render has not read its own files, and they are its own all the same.
	blind := slices.DeleteFunc(slices.Clone(declared), func(n *node) bool { return n.Tool != inventory.Tanka || n.Rendered() || n.Path == "." })
	spare := map[string]bool{}
	for _, folder := range found.Folders {
		spare[folder.Dir] = folder.Spare
	}
	guess := func(tool inventory.Tool, dir, file string, job engine.Job) {
		by := covered[file]
		if i := slices.IndexFunc(blind, func(n *node) bool { return expand.Holds(n.Path, dir) }); by == nil && i >= 0 {
			by = blind[i]
		}
		if by != nil {
			b.skipCovered(dir, by)
			return
		}
		nodes = append(nodes, &node{job: job, Owner: inventory.Owner{
			ID: string(tool) + ":" + dir, Tool: tool, Path: dir, At: b.at(file, 1), Guessed: true,
			Cluster: inventory.Cluster{Name: b.config.ClusterFor(file)},
			Dormant: spare[dir] || slices.ContainsFunc(found.Dormant, func(off string) bool { return expand.Holds(off, dir) }),
		}})
	}
	for _, root := range found.Kustomizations {
		guess(inventory.Kustomize, root.Dir, path.Join(root.Dir, path.Base(root.File)), engine.Kustomize{Dir: root.Dir})
	}
	for _, dir := range found.Charts {
		guess(inventory.Helm, dir, path.Join(dir, chartFile), engine.Helm{Dir: dir, Guessed: true})
	}
	for _, folder := range found.Folders {
		// Globs may send the files of one folder to several clusters.
		byCluster := map[string][]string{}
		for _, file := range folder.Files {
			if name := b.config.ClusterFor(file); covered[file] == nil {
				byCluster[name] = append(byCluster[name], file)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(byCluster)) {
			guess(inventory.Plain, folder.Dir, byCluster[name][0], engine.Plain{Files: byCluster[name]})
		}
	}
	return nodes
}

func (b *builder) skipCovered(dir string, by *node) {
	if dir != by.Path || by.holder != nil {
		b.ix.Skipped = append(b.ix.Skipped, inventory.Skip{Path: dir, Reason: "part of " + by.ID})
	}
}

// deployed returns the owner of a deploys entry. It is nil for an organisation's default that does not apply here.
func (b *builder) deployed(entry config.Deploy) *node {
	cluster := inventory.Cluster{Name: cmp.Or(entry.Cluster, b.config.ClusterFor(entry.Path))}
	n := &node{Owner: inventory.Owner{
		ID: deployID(entry), Tool: inventory.Plain, Path: entry.Path, At: b.at(config.FileName, entry.Line),
		Cluster: cluster, KeyCluster: cluster, Namespace: entry.Namespace,
	}}
	holds := func(name string) bool { return b.files.Stat(path.Join(entry.Path, name)) == vfs.File }
	kustomized := expand.KustomizationIn(b.files, entry.Path) != ""
	switch kind := b.files.Stat(entry.Path); {
	case kind == vfs.Missing && entry.Line == 0:
		return nil
	case kind == vfs.Missing:
		n.Notes = []inventory.Note{{Kind: inventory.RenderError, Reason: entry.Path + " does not exist", Remedy: "Correct or remove the `deploys` entry"}}
		if _, err := b.files.ReadDir(entry.Path); isUnavailable(err) {
			n.Notes = engine.Failed(err).Notes
		}
	case kind == vfs.File:
		n.job = engine.Plain{Files: []string{entry.Path}}
	case holds(chartFile) && (!kustomized || entry.Release != ""):
		n.deployChart(entry)
	case kustomized:
		n.Tool, n.job = inventory.Kustomize, engine.Kustomize{Dir: entry.Path}
	default:
		b.deployFolder(n)
	}
	return n
}

func deployID(entry config.Deploy) string {
	id := "deploy:" + entry.Path
	if release := path.Join(entry.Namespace, entry.Release); release != "" {
		id += "#" + release
	}
	if entry.Cluster != "" {
		id += "@" + entry.Cluster
	}
	return id
}

func (n *node) deployChart(entry config.Deploy) {
	job := engine.Helm{Dir: entry.Path, Release: entry.Release, Namespace: entry.Namespace}
	for _, file := range entry.Values {
		job.Values = append(job.Values, engine.Values{File: file})
	}
	n.Tool, n.job = inventory.Helm, job
	if entry.Release != "" && entry.Namespace != "" {
		n.Keys, n.Prunes = []string{"helm:" + entry.Namespace + "/" + entry.Release}, true
	}
}

// deployFolder reads a folder as "kubectl apply -f" does: without its subfolders.
func (b *builder) deployFolder(n *node) {
	entries, _ := b.files.ReadDir(n.Path)
	var job engine.Plain
	for _, entry := range entries {
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(entry.Name)))
		if isManifest && entry.Kind != vfs.Dir && entry.Name != config.FileName {
			job.Files = append(job.Files, path.Join(n.Path, entry.Name))
		}
	}
	n.job = job
}
