package git

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
	"sort"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/dibs/dibs/internal/source/vfs"
)

// pristine returns HEAD's tree if the working tree holds its files and no others, or nil if in any doubt.
//
// This is several times faster than git status in a fresh clone, such as CI's. Git compares times in whole seconds, so
// it reads every file written in the same second as the index, and does so on each run unless it may update the index.
func (c *Checkout) pristine(ctx context.Context) *tree {
	head, treeID := c.headAndTree(ctx)
	if len(treeID) != sha1IDLength {
		return nil
	}
	read := sync.OnceValues(func() ([]stagedFile, time.Time) { return c.readIndex(treeID) })
	verify := func() error {
		entries, written := read()
		walk := indexWalk{root: c.Root, written: written, last: c.loadLastWalk(written)}
		if entries == nil || !walk.matches(place{unix.AT_FDCWD, 0}, c.Root, entries, 0) {
			return errors.New("the working tree differs from HEAD")
		}
		c.saveLastWalk(walk.last)
		return nil
	}
	if c.hope != nil {
		c.hope.Later(verify)
	} else if verify() != nil {
		return nil
	}
	return &tree{repo: c.repo, id: head, listing: vfs.Listing{}, copies: workingCopies{root: c.Root}, staged: func() []stagedFile {
		entries, _ := read()
		return entries
	}}
}

// readIndex returns the entries of Git's index if they make a tree, and when it was written.
func (c *Checkout) readIndex(tree string) ([]stagedFile, time.Time) {
	file, err := os.Open(filepath.Join(c.repo.gitDir, "index"))
	if err != nil {
		return nil, time.Time{}
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, time.Time{}
	}
	var index strings.Builder
	index.Grow(int(info.Size()))
	if _, err := io.Copy(&index, file); err != nil {
		return nil, time.Time{}
	}
	return parseStaged(index.String(), tree), info.ModTime()
}

// indexWalk compares a working tree with the index, and stops at the first difference.
// It names each file relative to an open folder near it, since resolving whole paths would cost more than all else.
type indexWalk struct {
	root    string
	written time.Time
	last    *lastWalk
}

// place is an open folder, whose own path takes the first skip bytes of an entry's name.
type place struct{ dir, skip int }

// worthOpening is the number of entries from which shorter paths make up for opening their folder.
const worthOpening = 16

// matches reports whether a folder holds just the entries, which are sorted. Its own path takes their first skip bytes.
func (w indexWalk) matches(from place, name string, entries []stagedFile, skip int) bool {
	left, ok := w.last.namesIn(from.dir, name)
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
		relative := below[0].name[from.skip:end]
		if len(below[0].name) == end {
			ok = ok && w.unchanged(from.dir, relative, below[0])
		} else {
			ok = ok && w.matches(from, relative, below, end+1)
		}
	}
	return ok && left == 0
}

// children yields each name in a folder, with its entry or with those below it. The folder's path takes skip bytes.
func children(entries []stagedFile, skip int) iter.Seq2[string, []stagedFile] {
	return func(yield func(string, []stagedFile) bool) {
		for len(entries) > 0 {
			name, _, isFolder := strings.Cut(entries[0].name[skip:], "/")
			own := entries[:1]
			if isFolder {
				own = startingWith(entries, entries[0].name[:skip+len(name)+1])
			}
			if !yield(name, own) {
				return
			}
			entries = entries[len(own):]
		}
	}
}

func startingWith(entries []stagedFile, prefix string) []stagedFile {
	entries = entries[sort.Search(len(entries), func(i int) bool { return entries[i].name >= prefix }):]
	return entries[:sort.Search(len(entries), func(i int) bool { return !strings.HasPrefix(entries[i].name, prefix) })]
}

func (w indexWalk) unchanged(dir int, name string, entry stagedFile) bool {
	var s unix.Stat_t
	if unix.Fstatat(dir, name, &s, unix.AT_SYMLINK_NOFOLLOW) != nil || s.Size > maxStored {
		return false
	}
	kind, modified := uint32(s.Mode&unix.S_IFMT), time.Unix(s.Mtim.Unix()) //nolint:unconvert // Mode is narrower on macOS.
	sameFile := kind == entry.mode()&unix.S_IFMT && uint32(s.Ino) == entry.inode() && uint32(s.Size) == entry.size()
	if !sameFile || !modified.Equal(entry.modified()) || !time.Unix(s.Ctim.Unix()).Equal(entry.changed()) {
		return false
	}
	// A file may have been written again within the clock tick of the index. Git notes that it saw this with a size of 0.
	if s.Size > 0 && modified.Before(w.written) {
		return true
	}
	if kind == unix.S_IFLNK {
		target, err := os.Readlink(filepath.Join(w.root, entry.name))
		return err == nil && entry.holds([]byte(target))
	}
	return w.last.holdsBlob(&s, entry, func() bool { return w.hasContent(entry, s.Size) })
}

func (w indexWalk) hasContent(entry stagedFile, size int64) bool {
	file, err := os.Open(filepath.Join(w.root, entry.name))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	sum := newBlobHash(size)
	_, err = io.CopyBuffer(sum, io.LimitReader(file, maxStored), w.last.buffer)
	return err == nil && entry.hasSum(sum)
}
