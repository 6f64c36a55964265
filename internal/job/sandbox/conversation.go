package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/source/vfs"
)

// conversation is the parent's side of one job.
type conversation struct {
	*process
	limits  limits.Limits
	resolve vfs.Resolver
	// trees holds all that the job may read.
	trees map[string]vfs.Tree
	// wallLimit is how long the job may take on the clock, and late is set when the worker was killed at it.
	wallLimit time.Duration
	late      bool
	// speculated is set once the job has begun work that it can do without.
	speculated bool
}

func (c *conversation) run(ctx context.Context, job order) (Outcome, error) {
	stopWatching := context.AfterFunc(ctx, c.kill)
	outcome, err := c.serve(ctx, job)
	switch {
	case !stopWatching():
		return Outcome{}, ctx.Err()
	case err != nil:
		return Outcome{}, err
	case outcome.Result != nil:
	case c.late:
		outcome.Runaway = fmt.Errorf("the renderer stalled for %.0f s; is the machine overloaded?", c.wallLimit.Seconds())
		outcome.Stalled = true
	default:
		outcome.Runaway = causeOfDeath(c.wait(), &c.stderr, c.limits)
		outcome.Stalled = errors.Is(outcome.Runaway, errKilled)
	}
	return outcome, nil
}

// serve answers the worker until it is done or gone. The wall limit's clock stands still during downloads.
func (c *conversation) serve(ctx context.Context, job order) (outcome Outcome, err error) {
	deadline := time.Now().Add(c.wallLimit)
	timer := time.AfterFunc(time.Until(deadline), c.kill)
	defer func() { c.late = c.late || !timer.Stop() }()
	for alive := c.send(job) == nil; alive; {
		var asked call
		if c.Decode(&asked) != nil {
			break
		}
		outcome.Reads = append(outcome.Reads, asked.Reads...)
		switch asked.Kind {
		case callDone:
			outcome.Result = append([]byte{}, asked.Result...)
			return outcome, nil
		case callReads:
			continue
		case callSpeculates:
			c.speculated = true
			continue
		}
		c.late = c.late || !timer.Stop()
		left := time.Until(deadline)
		reply, err := c.answer(ctx, asked)
		if err != nil {
			return outcome, err
		}
		if asked.Kind == callMount {
			deadline = time.Now().Add(left)
		}
		timer.Reset(time.Until(deadline))
		alive = c.send(reply) == nil
	}
	return outcome, nil
}

func (c *conversation) answer(ctx context.Context, asked call) (reply answer, err error) {
	if asked.Kind == callMount {
		mount, err := c.resolve(ctx, asked.Remote)
		if err == nil {
			reply.Tree, reply.Registered, reply.Repo, reply.Branch = mount.Tree.ID(), mount.Registered, mount.Repo, mount.Branch
			c.trees[reply.Tree] = mount.Tree
		}
		err = reply.carry(err)
		return reply, err
	}
	tree, ok := c.trees[asked.Tree]
	if !ok {
		return reply, fmt.Errorf("a render worker asked for the unknown tree %q", asked.Tree)
	}
	if asked.Kind == callDir {
		entries, err := tree.Dir(ctx, asked.Name)
		reply.Folders = map[string][]vfs.Entry{asked.Name: entries}
		if quick, isQuick := tree.(vfs.Quick); isQuick {
			maps.Copy(reply.Folders, fewFoldersBelow(quick, asked.Name, entries))
			reply.Blobs = smallFiles(quick, reply.Folders)
		}
		return reply, err
	}
	reply.Content, err = tree.Blob(ctx, asked.Name, c.limits.FileSize.Bytes())
	err = reply.carry(err)
	return reply, err
}
