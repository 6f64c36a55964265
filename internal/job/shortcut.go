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
	mount, unavailable := r.resolverFor(task, &opened)(ctx, task.Shortcut.Source)
	if isOwnTree := unavailable == nil && mount.Registered && mount.Repo == "" && mount.Branch == ""; !isOwnTree {
		return nil, nil
	}
	via, err := r.Render(ctx, task.Shortcut.Via)
	if err != nil || !via.Portable || via.Follows != "" {
		return nil, err
	}
	result := *via
	result.Objects = slices.Clone(via.Objects) // The caller may mark them.
	result.Past = Past{cache.Key(key, via.Past.Revision), slices.Concat(opened.Past.Remotes, via.Past.Remotes)}
	result.Repos = gitRepos(result.Past.Remotes)
	return &result, nil
}
