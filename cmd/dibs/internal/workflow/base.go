package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Target says what to compare a checkout with.
type Target struct {
	// Base is a commit that shares history with the checkout. It is empty if the whole repository is to be judged.
	Base string
	// Head is the commit on which GitHub shows annotations. It is empty for a folder that is no repository.
	Head string
	// Merged is set when the checkout is not Head, but GitHub's merge of it.
	Merged bool
	// Landed is set when the checkout is Head, and a child of Base: a merge there is no stand-in for another commit.
	Landed bool
	// Warning tells why there is no base, where one was expected.
	Warning string
}

// Target finds the base for the checkout that holds dir, and fetches what a comparison needs.
// base is the user's own choice, if any.
func (j *Job) Target(ctx context.Context, dir, base string) (Target, error) {
	c := clone{dir: dir, job: j}
	head, parents, err := c.head(ctx)
	switch {
	case err == nil:
	case strings.Contains(err.Error(), "dubious ownership"):
		return Target{}, fmt.Errorf("%s lies in another user's repository outside the workspace, which Git does not trust "+
			"(dubious ownership); if you do, set the path input to the repository's root", dir)
	case base == "" && j.event.PullRequest == nil && j.event.MergeGroup == nil && j.eventName != "push":
		return Target{}, nil
	default:
		return Target{}, fmt.Errorf("%s is not a Git checkout; run actions/checkout before dibs: %w", dir, err)
	}
	t := Target{Head: head}
	if t.Merged = j.isMergeCommit(head, parents); t.Merged {
		t.Head = parents[1]
		if err := c.connect(ctx, head, t.Head); err != nil {
			return t, err
		}
	}
	switch {
	case base != "":
		t.Base, err = c.reach(ctx, head, base)
	case t.Merged:
		t.Base, err = c.reach(ctx, head, parents[0])
	case j.event.PullRequest != nil:
		t.Base, err = j.pullRequestBase(ctx, c, head)
	case j.event.MergeGroup != nil:
		// The event's base_sha is the entry ahead in the queue. A queue may merge all entries once the last one passes,
		// so the last must answer for all.
		t.Base, err = c.reachTip(ctx, head, j.event.MergeGroup.BaseRef)
	case j.eventName == "push":
		t.Base, t.Warning = j.pushBase(ctx, c, head)
	}
	t.Landed = !t.Merged && slices.Contains(parents, t.Base)
	return t, err
}

// isMergeCommit tells GitHub's test merge from a pull request whose own last commit is a merge.
func (j *Job) isMergeCommit(head string, parents []string) bool {
	pull := j.event.PullRequest
	if pull == nil || len(parents) != 2 || head == pull.Head.SHA {
		return false
	}
	return parents[1] == pull.Head.SHA || head == j.sha && j.eventName != "pull_request_target"
}

// pullRequestBase serves a workflow that checks out something other than the merge commit.
func (j *Job) pullRequestBase(ctx context.Context, c clone, head string) (string, error) {
	pull := j.event.PullRequest
	if head != pull.Head.SHA {
		if _, err := c.reach(ctx, head, pull.Head.SHA); err != nil || !c.isAncestor(ctx, pull.Head.SHA, head) {
			return "", errors.New("the checkout does not hold the pull request's commits, so there is nothing to check; " +
				"run on pull_request with a default actions/checkout, or set the base input")
		}
	}
	return c.reachTip(ctx, head, "refs/heads/"+pull.Base.Ref)
}

// pushBase returns the branch's former tip, or for a new branch the default one. After a forced push it returns the
// commit at which the two histories part, since merging the former tip would bring back what the push dropped.
func (j *Job) pushBase(ctx context.Context, c clone, head string) (base, warning string) {
	name, isBranch := strings.CutPrefix(j.event.Ref, "refs/heads/")
	isNew := strings.Trim(j.event.Before, "0") == ""
	var err error
	switch {
	case !isBranch, isNew && (name == j.DefaultBranch() || j.DefaultBranch() == ""):
	case isNew:
		base, err = c.reach(ctx, head, "refs/heads/"+j.DefaultBranch())
	default:
		if base, err = c.reach(ctx, head, j.event.Before); err == nil {
			base, err = c.git(ctx, "merge-base", base, head)
		}
	}
	if err != nil {
		return "", "There is no earlier commit to compare this push with, so every finding counts as new: " + err.Error()
	}
	return base, ""
}
