package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dibs/dibs/render/config"
	"github.com/dibs/dibs/render/internal/limits"
	"github.com/dibs/dibs/render/internal/vfs"
	"github.com/dibs/dibs/render/inventory"
)

// builder makes one index.
type builder struct {
	*runner
	files  *vfs.FS
	config *config.Config
	ix     *Index
}

func (b *builder) build(ctx context.Context, ignore []string) (*Index, error) {
	b.files = vfs.New(ctx, b.repo.Tree, vfs.Options{Limits: b.options.Limits})
	b.ix = &Index{contents: contents{Format: indexFormat, Made: time.Now().Unix(), Repo: b.repo.Name}}
	b.config, b.ix.ConfigError = readConfig(b.files, b.repo.Name, b.org.Config)
	if ignore != nil {
		b.config.Ignore = ignore
	}
	b.ix.Config = b.config

	nodes, err := b.owners(ctx)
	if err == nil {
		err = b.addServers(ctx, nodes)
	}
	if err != nil {
		return nil, err
	}
	nameClusters(b.config, nodes)
	identify(nodes)
	for _, n := range nodes {
		b.add(n)
	}
	b.finish()
	return b.ix, b.files.Fault()
}

// readConfig returns a configuration of the caller's own. A bad file counts as an empty one.
func readConfig(files *vfs.FS, repo string, org *config.Org) (*config.Config, *config.Error) {
	var own *config.Config
	var bad *config.Error
	content, err := files.ReadFile(config.FileName)
	if err == nil {
		own, err = config.Parse(content)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.As(err, &bad) {
		bad = &config.Error{File: config.FileName, Line: 1, Cause: err.Error()}
	}
	merged := *org.For(repo, own)
	return &merged, bad
}

// each calls do for all items, as many at a time as there are workers, and one more to keep them fed.
func each[T any](ctx context.Context, l *Loader, items []T, do func(context.Context, int, T) error) error {
	var group errgroup.Group
	group.SetLimit(l.pool.Size() + 1)
	for i, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, i, item)
		})
	}
	return group.Wait()
}

// add puts a finished owner into the index.
func (b *builder) add(n *node) {
	entry := &owner{Owner: n.Owner, Tanka: n.tanka, Assumed: n.assumed}
	for _, kept := range n.bodies {
		id := n.Objects[kept.Object].ID
		switch {
		case id.GroupKind() == definitionKind:
			b.ix.Definitions = append(b.ix.Definitions, newDefinition(kept.Fields))
		case isDeployerGroup(id.Group):
		case len(n.secrets) > 0:
			kept.Fields, _ = n.secrets.scrubValue(kept.Fields).(map[string]any)
			fallthrough
		default:
			entry.Bodies = append(entry.Bodies, kept)
		}
	}
	b.addReads(entry, n)
	if n.rendered != nil && n.rendered.transient {
		b.keepLastGood(entry)
	}
	b.ix.Owners = append(b.ix.Owners, entry)
}

func (b *builder) addReads(entry *owner, n *node) {
	if n.rendered == nil {
		return
	}
	located := map[string]bool{}
	for _, object := range n.Objects {
		located[object.At.Path] = located[object.At.Path] || object.At.Repo == b.repo.Name
	}
	for _, file := range n.rendered.Files {
		if file.Repo == "" && !located[file.Path] && n.Tool != inventory.Plain {
			entry.Reads = append(entry.Reads, file.Path)
		}
	}
	slices.Sort(entry.Reads)
	entry.Reads = slices.Compact(entry.Reads)
	for _, file := range slices.Concat(n.applies(), n.skips()) {
		if file.Repo != "" {
			if b.ix.Covers == nil {
				b.ix.Covers = map[string][]string{}
			}
			b.ix.Covers[file.Repo] = append(b.ix.Covers[file.Repo], file.Path)
		}
	}
}

// keepLastGood gives an owner whose download failed the claims that it had before.
func (b *builder) keepLastGood(entry *owner) {
	if b.repo.Index == nil {
		return
	}
	for _, before := range b.repo.Index.Owners {
		if before.ID == entry.ID && len(before.Objects) > len(entry.Objects) {
			entry.Objects, entry.Bodies, entry.Stale = before.Objects, before.Bodies, true
		}
	}
}

// finish puts the index in an order that does not depend on timing.
func (b *builder) finish() {
	ix := b.ix
	slices.SortFunc(ix.Owners, func(a, b *owner) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortStableFunc(ix.Skipped, func(a, b inventory.Skip) int { return cmp.Compare(a.Path, b.Path) })
	slices.SortFunc(ix.Definitions, definition.compare)
	ix.Definitions = slices.Compact(ix.Definitions)
	for repo, files := range ix.Covers {
		slices.Sort(files)
		ix.Covers[repo] = slices.Compact(files)
	}
	for _, remote := range slices.SortedFunc(maps.Keys(b.sources), func(a, b vfs.Remote) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) }) {
		ix.Sources = append(ix.Sources, source{remote, b.sources[remote]})
	}
	ix.Expires = b.expires
	for _, notice := range b.config.Notices {
		ix.Notes = append(ix.Notes, b.configNote(inventory.Unrendered, notice.Line, notice.Reason, notice.Remedy))
	}
}

func (b *builder) configNote(kind inventory.NoteKind, line int, reason, remedy string) inventory.Note {
	return inventory.Note{Kind: kind, File: config.FileName, Reason: reason, Remedy: remedy, At: []inventory.Location{b.at(config.FileName, line)}}
}

func (b *builder) at(path string, line int) inventory.Location {
	return inventory.Location{Repo: b.repo.Name, Path: path, Line: max(line, 1)}
}

func limitNote(limit limits.Limit, what string, at inventory.Location) inventory.Note {
	return inventory.Note{Kind: inventory.RenderError, Reason: fmt.Sprintf("%s %v", what, limit.Exceeded()), At: []inventory.Location{at}}
}
