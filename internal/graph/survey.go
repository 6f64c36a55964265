package graph

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/dibs/dibs/internal/discover"
	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/render/config"
)

// survey is all that the graph takes from the repository's files without rendering them.
type survey struct {
	// Lifted holds globs of folders that are searched even if they are called "base" or "test".
	Lifted []string
	Found  discover.Result
	// Listings holds the deploys entries, with their patterns expanded.
	Listings []listing
}

// Survey sums up one survey that a plan rests on.
type Survey struct {
	Lifted []string `json:"lifted,omitempty"`
	Digest string   `json:"digest"`
}

func (s *survey) summary() Survey { return Survey{s.Lifted, digestOf(s)} }

// SurveysHold reports whether the surveys of an earlier plan come out the same for this builder's tree.
func (b *Builder) SurveysHold(ctx context.Context, earlier []Survey) (bool, error) {
	for _, old := range earlier {
		now, err := b.survey(ctx, old.Lifted)
		if err != nil || now.summary().Digest != old.Digest {
			return false, err
		}
	}
	return true, b.Files.Fault()
}

func (b *Builder) survey(ctx context.Context, lifted []string) (*survey, error) {
	key := strings.Join(lifted, "\x00")
	if known := b.surveys[key]; known != nil {
		return known, nil
	}
	found, err := b.discover(ctx, lifted)
	if err != nil {
		return nil, err
	}
	found.Notes = b.placeNotes(found.Notes, b.at(".", 1))
	for i, note := range found.Notes {
		found.Notes[i].File = cmp.Or(note.File, note.At[0].Path)
	}
	listings, notes := b.listEntries(found)
	found.Notes = slices.Concat(found.Notes, b.idleGlobs(), notes)
	b.surveys[key] = &survey{Lifted: lifted, Found: found, Listings: listings}
	return b.surveys[key], nil
}

// discover folds the facts of the repository's files. Those of files that it has seen before come from the cache.
func (b *Builder) discover(ctx context.Context, lifted []string) (discover.Result, error) {
	store, key := b.Runner.Workers.Store, cache.Key("facts", b.Runner.Workers.Version, b.Runner.Repo.Name)
	if b.facts == nil {
		stored, _ := store.Get(key)
		b.surveys = map[string]*survey{}
		b.facts = discover.NewFacts(stored, func(files []string) (map[string][]tool.Fact, error) { return b.scan(ctx, files) })
	}
	options := discover.Options{Layouts: tools.Layouts(), Ignore: b.Config.Ignore, Deployed: lifted}
	for _, name := range slices.Sorted(maps.Keys(b.Config.Clusters)) {
		options.ClusterPaths = append(options.ClusterPaths, b.Config.Clusters[name].Paths...)
	}
	found, err := discover.Run(b.Files, options, b.facts)
	if err != nil || len(b.failedScans) > 0 {
		// Without the facts, every part of an overlay would pass for an owner.
		return discover.Result{Notes: b.failedScans[:min(len(b.failedScans), 1)]}, err
	}
	if stored, changed := b.facts.Encode(); changed {
		store.Put(key, stored)
	}
	return found, nil
}

// scanBatch is few enough to keep all workers busy, and enough to make the cost of a job negligible.
const scanBatch = 64

// scan has the workers find the facts of some files.
func (b *Builder) scan(ctx context.Context, files []string) (map[string][]tool.Fact, error) {
	batches := slices.Collect(slices.Chunk(files, scanBatch))
	found, failures := make([]map[string][]tool.Fact, len(batches)), make([][]model.Note, len(batches))
	err := job.Each(ctx, b.Runner.Workers, batches, func(ctx context.Context, i int, batch []string) (err error) {
		failures[i], err = b.Runner.RunAfresh(ctx, discover.ScanJob{Files: batch}, &found[i])
		return err
	})
	b.failedScans = append(b.failedScans, slices.Concat(failures...)...)
	facts := map[string][]tool.Fact{}
	for _, some := range found {
		maps.Copy(facts, some)
	}
	return facts, err
}

// looseKind returns the kind of owner that takes the manifests which belong to no unit.
func looseKind() model.Tool {
	kinds := tools.Kinds()
	return kinds[slices.IndexFunc(kinds, func(kind *tool.OwnerKind) bool { return kind.Loose })].Name
}

// idleGlobs tells of the globs in a repository's own file that match nothing, as what they were meant for then falls
// to another cluster. The organisation's globs need not fit every repository.
func (b *Builder) idleGlobs() (notes []model.Note) {
	for _, name := range slices.Sorted(maps.Keys(b.Config.Clusters)) {
		for _, glob := range b.Config.Clusters[name].Paths {
			line := b.Own.PathLine(glob)
			if line == 0 || b.matchesAFile(glob) {
				continue
			}
			reason := fmt.Sprintf("the glob %q of cluster %q matches no file, so it assigns nothing to that cluster", glob, name)
			notes = append(notes, b.configNote(line, reason, "Correct or remove the glob"))
		}
	}
	return notes
}

func (b *Builder) matchesAFile(glob string) (found bool) {
	base, _ := doublestar.SplitPattern(glob)
	// A folder that cannot be read holds no match.
	_ = b.Files.Walk(base, func(name string, kind vfs.Kind) error {
		found = config.MatchPath(glob, name)
		reachesBelow := strings.Contains(glob, "**") || strings.Count(glob, "/") > strings.Count(name, "/")
		switch {
		case found:
			return fs.SkipAll
		case kind == vfs.Dir && !reachesBelow:
			return fs.SkipDir
		}
		return nil
	})
	return found
}
