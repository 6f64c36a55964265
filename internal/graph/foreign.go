package graph

import (
	"context"
	"hash/crc32"
	"slices"

	"github.com/dibs/dibs/internal/foreign"
	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// filesPerScan weighs the cache look-ups of many jobs against the files that one edit has a job read again.
const filesPerScan = 128

// noteForeignTools tells of what the repository deploys with tools that dibs does not render.
// It also finds the entry points that only their text gives away.
func (g *graph) noteForeignTools(ctx context.Context, owners []*node) error {
	b := g.builder
	batches := inBatches(withoutUsed(seq.Without(g.survey.Found.Foreign, g.isPart), owners))
	found, failures := make([]foreign.Result, len(batches)), make([][]model.Note, len(batches))
	err := job.Each(ctx, b.Runner.Workers, batches, func(ctx context.Context, i int, files []string) (err error) {
		failures[i], err = b.Run(ctx, foreign.Job{Files: files}, &found[i])
		return err
	})
	if err != nil {
		return err
	}
	var sightings []foreign.Sighting
	for _, result := range found {
		sightings, g.recognised = append(sightings, result.Sightings...), append(g.recognised, result.EntryPoints...)
	}
	notes := foreign.Notes(sightings, g.listedPaths())
	for _, failure := range slices.Concat(failures...) {
		notes = append(notes, model.Note{
			Kind: model.Unrendered, File: ".", Reason: "the search for other ways to deploy failed: " + failure.Reason,
		})
	}
	g.notes = append(g.notes, b.placeNotes(notes, b.at(".", 1))...)
	return nil
}

// withoutUsed drops the files that hold an owner's objects or that its tool reads, unless their names say whose they are.
// So the manifests and values of a repository are not read a second time.
func withoutUsed(candidates []string, owners []*node) []string {
	used := map[string]bool{}
	for _, n := range owners {
		files := n.outline.Holds
		if !n.isLoose() { // A plain folder's files are all read, and most that are no manifests are passed over.
			files = slices.Concat(files, n.outline.Reads)
		}
		for _, file := range files {
			used[file.Path] = used[file.Path] || file.Repo == "" || file.Repo == n.Repo
		}
	}
	left := seq.Without(candidates, func(file string) bool { return used[file] && !foreign.Owns(file) })
	slices.Sort(left)
	return left
}

// inBatches splits files by a hash of their names, so that a new file changes one batch only.
func inBatches(files []string) [][]string {
	batches := make([][]string, 1+len(files)/filesPerScan)
	for _, file := range files {
		i := crc32.ChecksumIEEE([]byte(file)) % uint32(len(batches))
		batches[i] = append(batches[i], file)
	}
	return slices.DeleteFunc(batches, func(batch []string) bool { return len(batch) == 0 })
}
