package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/dibs/dibs/internal/job/cache"
)

const sha1IDLength = 40

// headAndTree returns the ids of HEAD and of its tree, or nothing if git does not give them. Most peers have not moved
// since the last check, so the answer is kept, which saves a process for each.
func (c *Checkout) headAndTree(ctx context.Context) (head, tree string) {
	key := cache.Key("head", c.Root)
	if c.hope != nil && isOurs(c.Root) && isOurs(c.repo.gitDir) { // Whether to trust another user's is for git to say.
		kept, _ := c.hope.Store.Get(key)
		head, tree, _ = strings.Cut(string(kept), "\n")
		if head != "" && head == c.repo.looseHead(ctx) {
			return head, tree
		}
	}
	out, err := command{dir: c.Root, args: []string{"rev-parse", "HEAD", "HEAD^{tree}"}}.line(ctx)
	if err != nil {
		return "", ""
	}
	if c.hope != nil {
		c.hope.Store.Put(key, []byte(out))
	}
	head, tree, _ = strings.Cut(out, "\n")
	return head, tree
}

// looseHead returns HEAD's commit if a file of its own holds that.
func (r *Repo) looseHead(ctx context.Context) string {
	named := r.symbolicRef(ctx, "HEAD")
	if IsObjectID(named) {
		return named
	}
	return readLine(filepath.Join(r.commonDir, named))
}

func isOurs(name string) bool {
	var status unix.Stat_t
	return unix.Stat(name, &status) == nil && int(status.Uid) == os.Geteuid()
}
