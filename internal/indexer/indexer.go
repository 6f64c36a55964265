// Package indexer makes the index of a repository, at the cost of what changed since an earlier one.
//
// A full build has package graph plan the owners, and leaves a memo beside the index: each task that ran, what the plan
// saw of its result, and a map from paths to the tasks that read, listed or missed them. An update looks the changed
// paths up in that map, and runs only those tasks again. If the plan would see the same, their owners' entries are
// replaced, and that is all. If not, the owners are planned again, with every other result taken from the cache unchecked.
//
// A repository in which a deployer reads a Secret's value gets no memo, as tasks would hold the value. It is built in
// full each time, twice over; see seal.go.
package indexer

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/dibs/dibs/internal/index"
	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/pack"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/render/config"
)

// Request says what to index.
type Request struct {
	Repo job.Repo
	Org  *config.Org
	// Settings takes the place of the repository's own configuration, unless it is nil.
	Settings *config.Config
	// Last is the index that this one replaces. It fills in where the repository no longer renders.
	Last *index.Index
	// Base is the index of the branch that the tree is a change to. Such a tree is a dead end, so little is kept of it.
	Base *index.Index
}

// Key sums up what an index is made from, but for its sources.
func (r Request) Key(workers *job.Workers) string {
	return cache.Key(r.lineage(workers), r.Repo.Tree.ID())
}

// lineage is Key for any tree of the repository.
func (r Request) lineage(workers *job.Workers) string {
	// Defaults for a repository without a file do not show locked keys, so the organisation's whole file counts.
	configured, _ := json.Marshal([]any{r.Org, r.Settings})
	return cache.Key("index", workers.Version, workers.Reach(), string(configured),
		r.Repo.Name, r.Repo.URL, r.Repo.Branch, strconv.FormatBool(r.Repo.Private),
		r.Repo.Target, strconv.FormatBool(r.Repo.TargetTree != nil))
}

// Index returns a repository's index.
func Index(ctx context.Context, session *job.Session, request Request) (*index.Index, error) {
	if request.Repo.Tree == nil {
		return nil, fmt.Errorf("%s has no snapshot to index", request.Repo.Name)
	}
	ix, err := indexTree(ctx, session, request)
	if err != nil || request.Last == nil {
		return ix, err
	}
	if ix.ConfigError != nil && request.Settings == nil {
		ix, err = withLastConfig(ctx, session, request, ix)
		if err != nil {
			return nil, err
		}
	}
	return ix.WithLastGood(request.Last.Renamed(request.Repo.Name)), nil
}

// withLastConfig indexes a repository whose own file is bad under the last one that was good, if there is one.
func withLastConfig(ctx context.Context, session *job.Session, request Request, salvaged *index.Index) (*index.Index, error) {
	text := request.Last.ConfigText
	own, _ := config.Parse([]byte(text))
	if text == "" || own == nil { // a later release may be stricter
		return salvaged, nil
	}
	request.Settings = request.Org.For(request.Repo.Name, own)
	ix, err := indexTree(ctx, session, request)
	if err != nil {
		return nil, err
	}
	header := ix.Header
	header.Key, header.ConfigText, header.Amended = salvaged.Key, text, true
	return ix.WithHeader(header), nil
}

// indexer makes the index of one tree alone.
type indexer struct {
	request Request
	session *job.Session
	store   *cache.Store
	lineage string
}

func indexTree(ctx context.Context, session *job.Session, request Request) (*index.Index, error) {
	x := &indexer{request, session, session.Workers.Store, request.lineage(session.Workers)}
	tree := request.Repo.Tree
	earlier := x.cached(tree.ID())
	if earlier == nil {
		earlier = x.predecessor()
	}
	changed, known := x.changesSince(ctx, earlier)
	if known && earlier.Tree == tree.ID() && slices.Equal(changed.sources, earlier.Sources) {
		header := earlier.Header
		header.Made = time.Now().Unix()
		return earlier.WithHeader(header), nil
	}

	b := x.newBuild(ctx)
	var err error
	if known {
		err = b.update(ctx, earlier, changed)
	} else {
		session.Workers.PrepareForMany()
		err = b.plan(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("render %s: %w", request.Repo.Name, err)
	}
	return b.index, x.keep(b)
}

// cached returns the index of a tree if the cache has it.
func (x *indexer) cached(treeID string) *index.Index {
	stored, ok := x.store.Get(cache.Key(x.lineage, treeID))
	if !ok {
		return nil
	}
	ix, _ := index.Decode(stored, &x.store.Reads) // A damaged one is made again.
	return ix
}

// predecessor returns an index of another tree to start from, or nil.
func (x *indexer) predecessor() *index.Index {
	for _, ix := range []*index.Index{x.request.Base, x.request.Last} {
		if ix != nil && !ix.Amended && ix.Key == cache.Key(x.lineage, ix.Tree) {
			return ix
		}
	}
	latest, ok := x.store.Get(x.lineage)
	if !ok {
		return nil
	}
	return x.cached(string(latest))
}

// keep puts what a build made into the cache, as far as a later one can use it.
func (x *indexer) keep(b *build) error {
	isChange := x.request.Base != nil
	if job.Expired(b.index.Expires) || isChange && b.patched { // To patch again takes less time than to write and read.
		return nil
	}
	keepIndex := func() error {
		stored, err := b.index.Encode()
		if err == nil {
			x.store.Put(b.index.Key, stored)
		}
		return err
	}
	keepMemo := func() error {
		if b.memo != nil {
			x.store.Put(memoKey(b.index), b.encodeMemo())
		}
		return nil
	}
	if err := seq.InParallel(keepIndex, keepMemo); err != nil {
		return err
	}
	if !isChange {
		x.store.Put(x.lineage, []byte(b.index.Tree))
	}
	return nil
}

// changes is how a tree and its sources differ from those of an earlier index.
type changes struct {
	paths   []pack.Key
	sources []job.Source
}

// changesSince reports false if the changes cannot be told, or cannot be followed. The index may be nil.
func (x *indexer) changesSince(ctx context.Context, earlier *index.Index) (all changes, known bool) {
	repo := x.request.Repo
	if earlier == nil || job.Expired(earlier.Expires) || !all.add(ctx, "", repo.Tree, earlier.Tree) {
		return all, false
	}
	for _, was := range earlier.Sources {
		mount, err := x.session.Resolve(ctx, repo, was.Remote)
		now := repo.SourceOf(ctx, was.Remote, mount, err)
		moved := was
		moved.Tree = now.Tree
		if now != was && (now != moved || !all.add(ctx, now.Peer, mount.Tree, was.Tree)) {
			return all, false
		}
		all.sources = append(all.sources, now)
	}
	return all, true
}

// add adds the paths at which a look may see something else in a tree than in an earlier one.
func (c *changes) add(ctx context.Context, peer string, tree vfs.Tree, sinceID string) bool {
	changes, known := vfs.Changes(ctx, tree, sinceID)
	for _, change := range changes {
		// A link changes what lies at every path that leads through it.
		if isLink(change.Was) || isLink(change.Now) {
			return false
		}
		c.paths = append(c.paths, job.PathKey(peer, change.Path))
		if change.Was != change.Now {
			c.paths = append(c.paths, job.PathKey(peer, path.Dir(change.Path)))
		}
	}
	return known
}

func isLink(kind vfs.Kind) bool { return kind == vfs.Symlink || kind == vfs.Submodule }
