package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/source/vfs"
)

const (
	deepenRemedy  = "fetch more history with git fetch --unshallow (with actions/checkout, fetch-depth: 0)"
	maxCommitSize = 16 << 20
)

// Comparison is a change as it would land on its target.
type Comparison struct {
	// Base is the target's tip, and Merge the result of merging the change into it.
	Base, Merge *Snapshot
	// Conflicts lists the paths that did not merge, sorted. Merge holds the change's side of them.
	Conflicts []string
	// Changed lists the paths that differ between Base and Merge, sorted. A rename is both its paths.
	Changed []string

	// gone holds the files of Base that Merge lacks.
	gone map[string]bool
	// lines leads from Merge to the change's own files, and edits from Base to Merge. Both are nil if Git did not merge.
	lines, edits *lineMap
}

// HeadLine finds a line of Merge in the change's head commit, following renames.
// It returns "", 0 if the file or the line is not there.
func HeadLine(ctx context.Context, c *Comparison, path string, line int) (headPath string, headLine int) {
	if vfs.New(ctx, c.Merge.tree, vfs.Options{}).Stat(path) == vfs.Missing {
		return "", 0
	}
	return c.lines.follow(ctx, path, line)
}

// MergedPath returns what a file of Base is called in Merge, or "" if it is not there.
func MergedPath(ctx context.Context, c *Comparison, path string) string {
	// Looking for renames takes a process, and only a file that is gone can have been renamed.
	if !c.gone[path] {
		return path
	}
	return c.edits.path(ctx, path)
}

// Compare merges the commit that head names into the one that base names. If either is absent, the error matches ErrNoRef.
func (r *Repo) Compare(ctx context.Context, base, head string) (*Comparison, error) {
	base, err := r.Resolve(ctx, base)
	if err != nil {
		return nil, err
	}
	if head, err = r.Resolve(ctx, head); err != nil {
		return nil, err
	}
	comparison, err := r.compare(ctx, base, head, &tree{repo: r, id: head})
	return comparison, r.suspect(err)
}

// compare merges work, which is the commit head or edits to it, into the commit base.
func (r *Repo) compare(ctx context.Context, base, head string, work *tree) (*Comparison, error) {
	ahead, err := r.contains(ctx, head, base)
	if err != nil {
		return nil, err
	}
	c, merged := &Comparison{Base: r.snapshot(base), gone: map[string]bool{}}, work
	if !ahead {
		if merged, c.Conflicts, err = r.merge(ctx, base, head, work); err != nil {
			return nil, err
		}
	}
	c.Merge, c.lines = &Snapshot{merged}, &lineMap{repo: r, from: merged.object(), to: work.object()}
	c.edits = &lineMap{repo: r, from: base, to: merged.object()}
	if merged.id == base {
		return c, nil
	}
	changes, err := merged.Changes(ctx, base)
	for _, change := range changes {
		c.gone[change.Path] = isFile(change.Was) && !isFile(change.Now)
		if isFile(change.Was) || isFile(change.Now) {
			c.Changed = append(c.Changed, change.Path)
		}
	}
	return c, err
}

// contains reports whether base is in head's history. Having no history in common is an error.
func (r *Repo) contains(ctx context.Context, head, base string) (bool, error) {
	if head == base {
		return true, nil
	}
	// A shallow clone hides parents from merge-base, but the commit still names them.
	if parents, _ := r.readCommit(ctx, head); slices.Contains(parents, base) {
		return true, nil
	}
	common, err := r.command("merge-base", base, head).line(ctx)
	switch {
	case exitedWith(err, 1) && r.shallow():
		return false, errors.New("this clone is too shallow to hold the merge base of the two branches; " + deepenRemedy)
	case exitedWith(err, 1):
		return false, errors.New("the branches have no history in common; choose the branch that the change starts from")
	}
	return common == base, err
}

func (r *Repo) readCommit(ctx context.Context, id string) (parents []string, message string) {
	content, _ := r.object(ctx, id, maxCommitSize)
	return ParseCommit(string(content))
}

// ParseCommit reads a commit object, which names its parents even where a shallow clone hides them from git's commands.
func ParseCommit(content string) (parents []string, message string) {
	header, message, _ := strings.Cut(content, "\n\n")
	for line := range strings.SplitSeq(header, "\n") {
		if parent, ok := strings.CutPrefix(line, "parent "); ok {
			parents = append(parents, parent)
		}
	}
	return parents, message
}

// followTestMerge points lines at the pull request's own commit, if head is the merge that GitHub made for it.
func (c *Comparison) followTestMerge(ctx context.Context, base, head string) {
	repo := c.lines.repo
	parents, message := repo.readCommit(ctx, head)
	if len(parents) != 2 || parents[0] != base || !repo.shallow() && !strings.HasPrefix(message, "Merge "+parents[1]+" into ") {
		return
	}
	if _, err := repo.object(ctx, parents[1], maxCommitSize); err == nil {
		c.lines.to = parents[1]
	}
}

func (r *Repo) merge(ctx context.Context, base, head string, work *tree) (merged *tree, conflicts []string, err error) {
	if err := r.allowWrites(); err != nil {
		return nil, nil, err
	}
	if work.id != head {
		call := r.command("commit-tree", "--no-gpg-sign", "-p", head, "-m", "Working tree", work.object())
		for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
			call.env = append(call.env, role+"_NAME=dibs", role+"_EMAIL=dibs@invalid")
		}
		if head, err = call.line(ctx); err != nil {
			return nil, nil, err
		}
	}
	out, err := r.command("merge-tree", "--write-tree", "-z", "--no-messages", base, head).run(ctx)
	id, stages, _ := strings.Cut(out, "\x00")
	switch {
	case lacksPromised(err):
		return nil, nil, errors.New("this partial clone lacks files that the merge needs; " + partialRemedy)
	case exitedWith(err, 1) && IsObjectID(id):
		id, conflicts, err = r.takeHeadSide(ctx, id, stages, base, head)
	}
	return &tree{repo: r, id: treePrefix + id}, conflicts, err
}

// takeHeadSide replaces each conflicted path of a merged tree with what head has there.
func (r *Repo) takeHeadSide(ctx context.Context, merged, stages, base, head string) (id string, conflicts []string, err error) {
	files, err := r.Files(ctx, head, "")
	if err != nil {
		return "", nil, err
	}
	inHead := make(map[string]string, len(files))
	for _, file := range files {
		inHead[file.Name] = file.Blob
	}
	var removed, taken []entry
	for _, record := range records(stages) {
		info, name, _ := strings.Cut(record, "\t")
		removed = append(removed, entry{path: name})
		// Where the sides want different types at one path, git moves one aside to PATH~COMMIT.
		name = strings.TrimSuffix(strings.TrimSuffix(name, "~"+head), "~"+base)
		conflicts = append(conflicts, name)
		if fields := strings.Fields(info); len(fields) == 3 && fields[2] == "3" {
			// After two renames the stage itself holds conflict markers.
			if blob := inHead[name]; blob != "" {
				fields[1] = blob
			}
			taken = append(taken, entry{path: name, mode: fields[0], id: fields[1]})
		}
	}
	slices.Sort(conflicts)
	id, err = r.writeTree(ctx, treeEdit{base: merged, entries: append(removed, taken...)})
	return id, slices.Compact(conflicts), err
}

// partial reports whether the clone was made with --filter.
func (r *Repo) partial() bool {
	packs, _ := os.ReadDir(filepath.Join(r.commonDir, "objects", "pack"))
	return slices.ContainsFunc(packs, func(pack os.DirEntry) bool { return strings.HasSuffix(pack.Name(), ".promisor") })
}

func (c *Checkout) comparePartial(ctx context.Context, tip, head string, work *tree) (*Comparison, error) {
	if !c.Offline {
		if err := c.repo.fetchDifferences(ctx, tip, head, work); err != nil {
			return nil, err
		}
	}
	comparison, err := c.repo.compare(ctx, tip, head, work)
	if lacksPromised(err) {
		return nil, errors.New("this partial clone lacks the target's folders; " + partialRemedy)
	} else if err != nil {
		return nil, err
	}
	// If only the new version of a file is at hand, all in it would count as new.
	before, after := absentFiles(ctx, comparison.Base), absentFiles(ctx, comparison.Merge)
	for _, name := range comparison.Changed {
		if before[name] && !after[name] {
			return nil, fmt.Errorf("this partial clone lacks the target's version of %s, so dibs cannot tell what is new; %s",
				name, partialRemedy)
		}
	}
	return comparison, nil
}

// fetchDifferences has a partial clone download, into the scratch folder, the files in which work differs from the
// commits that a comparison reads. What it cannot get shows as absent later.
func (r *Repo) fetchDifferences(ctx context.Context, tip, head string, work *tree) error {
	if err := r.allowWrites(); err != nil {
		return err
	}
	fork, _ := r.command("merge-base", tip, head).line(ctx)
	others := []string{tip, cmp.Or(fork, tip)}
	// In GitHub's test merge, lines are followed into the second parent.
	if parents, _ := r.readCommit(ctx, head); len(parents) == 2 && parents[0] == tip {
		others = append(others, parents[1])
	}
	for _, other := range slices.Compact(others) {
		// To count lines, git fetches all the blobs that it lacks in one request.
		call := r.command("diff-tree", "-r", "--shortstat", "--no-renames", other, work.object())
		call.online, call.env = true, append(call.env, lazyFetch)
		_, _ = call.run(ctx)
	}
	return ctx.Err()
}

func absentFiles(ctx context.Context, snapshot *Snapshot) map[string]bool {
	t, _ := snapshot.tree.(*tree)
	t.findAbsent(ctx)
	files, _ := t.repo.Files(ctx, t.object(), "")
	absent := map[string]bool{}
	for _, file := range files {
		absent[file.Name] = t.absent[file.Blob]
	}
	return absent
}

const partialRemedy = "run without --offline where git can reach the origin, or clone without --filter"
