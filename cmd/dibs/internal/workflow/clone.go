package workflow

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/dibs/dibs/internal/source/git"
)

// clone is the checkout that actions/checkout made: mostly one commit, with no history and no branches.
type clone struct {
	dir string
	job *Job
}

func (c clone) git(ctx context.Context, args ...string) (string, error) {
	return git.Run(ctx, c.dir, nil, args...)
}

func (c clone) commit(ctx context.Context, rev string) (string, error) {
	return c.git(ctx, "rev-parse", "--verify", "--end-of-options", rev+"^{commit}")
}

func (c clone) head(ctx context.Context) (head string, parents []string, err error) {
	if head, err = c.commit(ctx, "HEAD"); err != nil {
		return "", nil, err
	}
	text, err := c.git(ctx, "cat-file", "commit", head)
	parents, _ = git.ParseCommit(text)
	return head, parents, err
}

func (c clone) isShallow(ctx context.Context) bool {
	answer, _ := c.git(ctx, "rev-parse", "--is-shallow-repository")
	return answer == "true"
}

func (c clone) isAncestor(ctx context.Context, ancestor, commit string) bool {
	_, err := c.git(ctx, "merge-base", "--is-ancestor", ancestor, commit)
	return err == nil
}

// fetch first uses the credentials that the checkout kept, if any, and then the job's token.
func (c clone) fetch(ctx context.Context, depth string, revs ...string) error {
	args := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules"}
	if c.isShallow(ctx) {
		args = append(args, depth)
	}
	args = append(append(args, "--end-of-options", "origin"), revs...)
	_, err := c.git(ctx, args...)
	if err != nil && c.job.Token != "" {
		_, err = git.Run(ctx, c.dir, c.tokenEnv(), args...)
	}
	return err
}

// tokenEnv sends the token to GitHub only, and keeps it off the command line and the disk.
// The empty value clears any header that the checkout set: GitHub refuses two.
func (c clone) tokenEnv() []string {
	key := "http." + c.job.ServerURL + "/.extraheader"
	credentials := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + c.job.Token))
	return configEnv(setting{key, ""}, setting{key, "Authorization: Basic " + credentials})
}

// fetchRef returns the commit that origin has under a name.
func (c clone) fetchRef(ctx context.Context, name string) (string, error) {
	if name == "" || strings.ContainsAny(name, ":*+") {
		return "", fmt.Errorf("%q is not a branch, tag or commit", name)
	}
	if err := c.fetch(ctx, "--depth=1", name); err != nil {
		return "", fmt.Errorf("cannot fetch the base %q: %w", name, err)
	}
	return c.commit(ctx, "FETCH_HEAD")
}

// FetchBranch fetches the tip of one of origin's branches into the checkout that holds dir, and returns its commit.
func (j *Job) FetchBranch(ctx context.Context, dir, name string) (string, error) {
	return clone{dir: dir, job: j}.fetchRef(ctx, "refs/heads/"+name)
}

// reachTip fetches what origin now has under a name, whatever the checkout remembers, and connects it to head.
func (c clone) reachTip(ctx context.Context, head, name string) (string, error) {
	tip, err := c.fetchRef(ctx, name)
	if err != nil {
		return "", err
	}
	return tip, c.connect(ctx, head, tip)
}

// reach resolves rev, here or else at origin, and connects it to head.
func (c clone) reach(ctx context.Context, head, rev string) (string, error) {
	commit, err := c.commit(ctx, rev)
	if err != nil && strings.HasPrefix(rev, "HEAD") {
		// HEAD~3 is relative to the checkout, and means nothing to origin.
		err = c.deepenUntil(ctx, []string{head}, func() (err error) {
			commit, err = c.commit(ctx, rev)
			return err
		})
	} else if err != nil {
		commit, err = c.fetchRef(ctx, strings.TrimPrefix(strings.TrimPrefix(rev, "refs/remotes/"), "origin/"))
	}
	if err != nil {
		return "", err
	}
	return commit, c.connect(ctx, head, commit)
}

// connect fetches history until two commits have an ancestor in common.
func (c clone) connect(ctx context.Context, head, other string) error {
	tips := []string{other}
	// origin cannot serve a commit that an earlier step of the job made.
	if pull := c.job.event.PullRequest; head == c.job.sha || pull != nil && head == pull.Head.SHA {
		tips = append(tips, head)
	} else if pull != nil {
		tips = append(tips, pull.Head.SHA, c.job.sha)
	} else if c.job.sha != "" {
		tips = append(tips, c.job.sha)
	}
	return c.deepenUntil(ctx, tips, func() error {
		if _, err := c.git(ctx, "merge-base", head, other); err != nil {
			return fmt.Errorf("%.12s and the checkout share no history", other)
		}
		return nil
	})
}

// deepenUntil fetches more and more of the history of tips, until ready has no complaint or there is no more.
func (c clone) deepenUntil(ctx context.Context, tips []string, ready func() error) error {
	err := ready()
	for _, depth := range []string{"--depth=2", "--depth=100", "--unshallow"} {
		if err == nil {
			break
		}
		if err := c.fetch(ctx, depth, tips...); err != nil {
			return fmt.Errorf("cannot fetch the history that the checkout lacks: %w", err)
		}
		err = ready()
	}
	return err
}
