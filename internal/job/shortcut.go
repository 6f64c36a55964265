package job

import (
	"context"
	"slices"

	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// A folder is often rendered for a guessed owner first, and then again for the deployer that turns out to apply it.
// Where both must give the same objects, the second task takes the result of the first.

// shortcut is a [tool.Shortcut] in a form that can be stored.
type shortcut struct {
	Source vfs.Remote `json:"source"`
	Via    Task       `json:"via"`
}

func shortcutOf(job tool.Job) *shortcut {
	if offering, ok := job.(tool.WithShortcut); ok {
		if found, ok := offering.Shortcut(); ok {
			return &shortcut{found.Source, NewTask(found.Via)}
		}
	}
	return nil
}

// takeShortcut returns a task's result by way of its shortcut, or nil if the task must run itself.
func (r *Runner) takeShortcut(ctx context.Context, task Task, key string) (*Result, error) {
	if task.Shortcut == nil || task.Promoted || task.Reveal != (model.ID{}) {
		return nil, nil
	}
	var opened Result
	if !r.isOwnTree(ctx, task.Shortcut.Source, &opened) {
		return nil, nil
	}
	via, err := r.Render(ctx, task.Shortcut.Via)
	if err != nil || !via.SameForDeployers || via.Follows != "" {
		return nil, err
	}
	result := *via
	result.Objects = slices.Clone(via.Objects) // The caller may mark them.
	result.Past = Past{cache.Key(key, via.Past.Revision), slices.Concat(opened.Past.Remotes, via.Past.Remotes)}
	result.Repos = namedRepos(result.Past.Remotes)
	return &result, nil
}

// isOwnTree reports whether a remote is the tree that the jobs run in, and notes it in a result.
func (r *Runner) isOwnTree(ctx context.Context, remote vfs.Remote, result *Result) bool {
	mount, err := r.resolverFor(Task{}, result)(ctx, remote)
	return err == nil && mount.Registered && mount.Repo == "" && mount.Branch == ""
}
