package job

import (
	"context"

	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/source/vfs"
)

// glance fills result from a run in this process, for a job whose handler IsGlance.
func (r *Runner) glance(ctx context.Context, task Task, render cache.Render, result *Result) error {
	text, err := request{Task: task}.encode()
	if err != nil {
		return err
	}
	var reads []vfs.Read
	recording := render.Options
	recording.Record = func(read vfs.Read) { reads = append(reads, read) }
	files := vfs.New(ctx, render.Tree, recording)
	result.Rendered = perform(files, text)
	if err := files.Fault(); err != nil {
		return err
	}
	result.noteReads(vfs.New(ctx, render.Tree, render.Options), reads)
	result.Repos = namedRepos(result.Past.Remotes)
	r.expireAt(result.Expires)
	// With no result to store, this only works out the revision.
	result.Past.Revision, err = r.Workers.Store.Remember(ctx, render, reads, nil)
	return err
}
