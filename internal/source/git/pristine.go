package git

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/index"
	"golang.org/x/sys/unix"

	"github.com/dibs/dibs/internal/source/vfs"
)

// pristine returns HEAD's tree if the working tree holds its files and no others, or nil if in any doubt.
//
// This is several times faster than git status in a fresh clone, such as CI's. Git compares times in whole seconds, so
// it reads every file written in the same second as the index, and does so on each run unless it may update the index.
func (c *Checkout) pristine(ctx context.Context) *tree {
	out, err := command{dir: c.Root, args: []string{"rev-parse", "HEAD", "HEAD^{tree}"}}.line(ctx)
	head, treeID, _ := strings.Cut(out, "\n")
	if err != nil || !plumbing.IsHash(treeID) {
		return nil
	}
	read := sync.OnceValues(func() ([]*index.Entry, time.Time) { return c.readIndex(treeID) })
	verify := func() error {
		entries, written := read()
		walk := indexWalk{root: c.Root, written: written, sizes: c.loadFolderSizes(written)}
		if entries == nil || !walk.matches(place{unix.AT_FDCWD, 0}, c.Root, entries, 0) {
			return errors.New("the working tree differs from HEAD")
		}
		c.saveFolderSizes(walk.sizes)
		return nil
	}
	if c.hope != nil {
		c.hope.Later(verify)
	} else if verify() != nil {
		return nil
	}
	return &tree{repo: c.repo, id: head, listing: vfs.Listing{}, copies: workingCopies{root: c.Root}, staged: func() []*index.Entry {
		entries, _ := read()
		return entries
	}}
}

// readIndex returns the entries of Git's index if they make a tree, and when it was written.
func (c *Checkout) readIndex(tree string) ([]*index.Entry, time.Time) {
	file, err := os.Open(filepath.Join(c.repo.gitDir, "index"))
	if err != nil {
		return nil, time.Time{}
	}
	defer func() { _ = file.Close() }()
	var staged index.Index
	info, err := file.Stat()
	if err != nil || index.NewDecoder(file).Decode(&staged) != nil || !holdsTree(staged, tree) {
		return nil, time.Time{}
	}
	return staged.Entries, info.ModTime()
}

// holdsTree reads git's note of the tree that an index's entries make, which it drops when one of them changes.
func holdsTree(staged index.Index, tree string) bool {
	if staged.Cache == nil || len(staged.Cache.Entries) == 0 {
		return false
	}
	root := staged.Cache.Entries[0]
	return root.Path == "" && root.Entries == len(staged.Entries) && root.Hash.String() == tree
}

// indexWalk compares a working tree with the index, and stops at the first difference.
// It names each file relative to an open folder near it, since resolving whole paths would cost more than all else.
type indexWalk struct {
	root    string
	written time.Time
	sizes   *folderSizes
}

// place is an open folder, whose own path takes the first skip bytes of an entry's name.
type place struct{ dir, skip int }

// worthOpening is the number of entries from which shorter paths make up for opening their folder.
const worthOpening = 16

// matches reports whether a folder holds just the entries, which are sorted. Its own path takes their first skip bytes.
func (w indexWalk) matches(from place, name string, entries []*index.Entry, skip int) bool {
	left, ok := w.sizes.of(from.dir, name)
	if skip == 0 {
		left-- // for .git
	}
	if skip == 0 || len(entries) >= worthOpening {
		dir, err := openFolderAt(from.dir, name)
		if err != nil {
			return false
		}
		defer func() { _ = unix.Close(dir) }()
		from = place{dir, skip}
	}
	for name, below := range children(entries, skip) {
		left--
		end := skip + len(name)
		relative := below[0].Name[from.skip:end]
		if len(below[0].Name) == end {
			ok = ok && w.unchanged(from.dir, relative, below[0])
		} else {
			ok = ok && w.matches(from, relative, below, end+1)
		}
	}
	return ok && left == 0
}

// children yields each name in a folder, with its entry or with those below it. The folder's path takes skip bytes.
func children(entries []*index.Entry, skip int) iter.Seq2[string, []*index.Entry] {
	return func(yield func(string, []*index.Entry) bool) {
		for len(entries) > 0 {
			name, _, isFolder := strings.Cut(entries[0].Name[skip:], "/")
			own := entries[:1]
			if isFolder {
				own = startingWith(entries, entries[0].Name[:skip+len(name)+1])
			}
			if !yield(name, own) {
				return
			}
			entries = entries[len(own):]
		}
	}
}

func startingWith(entries []*index.Entry, prefix string) []*index.Entry {
	entries = entries[sort.Search(len(entries), func(i int) bool { return entries[i].Name >= prefix }):]
	return entries[:sort.Search(len(entries), func(i int) bool { return !strings.HasPrefix(entries[i].Name, prefix) })]
}

func (w indexWalk) unchanged(dir int, name string, entry *index.Entry) bool {
	var s unix.Stat_t
	if unix.Fstatat(dir, name, &s, unix.AT_SYMLINK_NOFOLLOW) != nil || s.Size > maxStored {
		return false
	}
	kind, modified := uint64(s.Mode&unix.S_IFMT), time.Unix(s.Mtim.Unix())
	sameFile := kind == uint64(entry.Mode&unix.S_IFMT) && uint32(s.Ino) == entry.Inode && uint32(s.Size) == entry.Size
	if !sameFile || !modified.Equal(entry.ModifiedAt) || !time.Unix(s.Ctim.Unix()).Equal(entry.CreatedAt) {
		return false
	}
	// A file may have been written again within the clock tick of the index. Git notes that it saw this with a size of 0.
	if s.Size > 0 && modified.Before(w.written) {
		return true
	}
	if kind == unix.S_IFLNK {
		target, err := os.Readlink(filepath.Join(w.root, entry.Name))
		return err == nil && plumbing.ComputeHash(plumbing.BlobObject, []byte(target)) == entry.Hash
	}
	content, err := os.ReadFile(filepath.Join(w.root, entry.Name))
	return err == nil && plumbing.ComputeHash(plumbing.BlobObject, content) == entry.Hash
}
