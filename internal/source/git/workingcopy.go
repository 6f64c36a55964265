package git

import (
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// workingCopies reads blobs from a working tree, which takes a fraction of the time that asking git does.
type workingCopies struct {
	root string
	// entries maps a blob's id to a stagedFile that holds it.
	entries sync.Map
}

// read returns a blob if its file on disk has just that content. An edit or a filter may have given it another.
func (w *workingCopies) read(id string, limit int64) (content []byte, found bool) {
	known, _ := w.entries.Load(id)
	entry, isListed := known.(stagedFile)
	if !isListed || int64(entry.size()) > limit {
		return nil, false
	}
	// Whatever has taken the file's place, opening it must not block.
	file, err := unix.Open(filepath.Join(w.root, entry.name), unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, false
	}
	defer func() { _ = unix.Close(file) }()
	content = make([]byte, entry.size())
	_, err = unix.Read(file, content)
	return content, err == nil && entry.holds(content)
}
