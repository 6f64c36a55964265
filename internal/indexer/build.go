package indexer

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/dibs/dibs/internal/graph"
	"github.com/dibs/dibs/internal/index"
	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/render/config"
)

// build is the making of one index.
type build struct {
	runner  *job.Runner
	builder *graph.Builder
	header  index.Header
	// surveyed gathers what the surveys look at.
	surveyed []vfs.Read

	index *index.Index
	memo  *memo
	// ran holds the memo's steps that ran in this build, by row.
	ran map[int]*step
	// patched is set if the index is an earlier one with some entries replaced.
	patched bool
}

func (x *indexer) newBuild(ctx context.Context) *build {
	request := x.request
	b := &build{runner: x.session.NewRunner(request.Repo)}
	files := b.runner.Files(ctx, func(read vfs.Read) { b.surveyed = append(b.surveyed, read) })
	own, text, bad := readConfig(files)
	b.builder = &graph.Builder{Runner: b.runner, Files: files, Config: request.Settings}
	if request.Settings == nil {
		b.builder.Config, b.builder.Own = request.Org.For(request.Repo.Name, own), own
	}
	b.runner.Claims = b.builder.Config.Claims
	b.header = index.Header{
		Key: cache.Key(x.lineage, request.Repo.Tree.ID()), Tree: request.Repo.Tree.ID(), Made: time.Now().Unix(),
		Repo: request.Repo.Name, Config: b.builder.Config, ConfigText: text, ConfigError: bad,
	}
	return b
}

// readConfig returns a repository's own file, parsed and as text. Of a bad file, it returns what can be salvaged,
// and no text.
func readConfig(files *vfs.FS) (own *config.Config, text string, bad *config.Error) {
	content, err := files.ReadFile(config.FileName)
	if err == nil {
		own, err = config.Parse(content)
	}
	switch {
	case err == nil:
		content, _ = manifest.Text(content) // as it parses, it is text
		return own, string(config.WithoutLogins(content)), nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, "", nil
	case errors.As(err, &bad):
		return config.Salvage(content), "", bad
	}
	return nil, "", &config.Error{File: config.FileName, Line: 1, Cause: err.Error()}
}

// plan makes the index from a new plan. It holds no value of a Secret.
func (b *build) plan(ctx context.Context) error {
	plan, err := b.builder.Plan(ctx)
	if err != nil {
		return err
	}
	header, entries := b.header, seq.MapInParallel(plan.Owners, b.entry)
	header.Notes, header.Skipped, header.Clusters = plan.Notes, plan.Skipped, plan.Clusters
	usesSecrets := b.runner.Vault().Used()
	if usesSecrets {
		b.runner.UseRealSecrets()
		plan, err = b.builder.Plan(ctx)
		if err != nil {
			return err
		}
		s := sealer{mask: b.runner.Vault().Mask(), read: fileReader(ctx, b.runner)}
		header.Skipped, entries = sealSkips(plan.Skipped, header.Skipped), s.seal(seq.Map(plan.Owners, b.entry), entries)
	}
	header.Sources, header.Expires, header.Excludes = b.runner.Sources(), b.runner.Expires(), plan.Excludes
	header.Cover(plan.Covers)
	b.index, b.memo = index.New(header, entries), nil
	if !usesSecrets && header.Expires == 0 {
		b.newMemo(plan)
	}
	return nil
}

func (b *build) entry(planned *graph.Planned) index.Entry {
	unreachable := planned.Result != nil && planned.Result.Transient
	return index.Entry{Owner: b.builder.Finish(planned), Assumed: planned.Assumed, Unreachable: unreachable}
}
