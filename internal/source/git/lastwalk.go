package git

import (
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"

	"github.com/dibs/dibs/internal/job/cache"
)

// lastWalk holds what the last walk of a working tree found out at some cost, as Git's untracked cache does: how many
// names each folder has, and which blob a file holds that had to be read. Both are true while the stamp is the same.
type lastWalk struct {
	known map[stamp]uint64
	// seen is what this walk would have the next one know, and isNews is set if known lacks some of that.
	seen   []byte
	isNews bool
	// settled is a time on the file system's clock that has passed. A folder that changed since may do so again in one tick.
	settled time.Time
	buffer  []byte
}

// stamp changes whenever a file is written, or a name comes into a folder or leaves it.
type stamp struct{ inode, changed uint64 }

// storedStampBytes is the length of a stamp with what is known of it.
const storedStampBytes = 24

func (c *Checkout) lastWalkKey() string { return cache.Key("last walk", c.Root) }

func (c *Checkout) loadLastWalk(settled time.Time) *lastWalk {
	var stored []byte
	if c.hope != nil {
		stored, _ = c.hope.Store.Get(c.lastWalkKey())
	}
	last := &lastWalk{known: make(map[stamp]uint64, len(stored)/storedStampBytes), settled: settled, buffer: make([]byte, 32<<10)}
	number := binary.LittleEndian.Uint64
	for ; len(stored) >= storedStampBytes; stored = stored[storedStampBytes:] {
		last.known[stamp{number(stored), number(stored[8:])}] = number(stored[16:])
	}
	return last
}

func (c *Checkout) saveLastWalk(last *lastWalk) {
	if c.hope != nil && last.isNews {
		c.hope.Store.Put(c.lastWalkKey(), last.seen)
	}
}

func stampOf(status *unix.Stat_t) stamp { return stamp{status.Ino, uint64(status.Ctim.Nano())} }

// note has the next walk know something of a stamp.
func (s *lastWalk) note(of stamp, fact uint64) {
	_, isKnown := s.known[of]
	s.isNews = s.isNews || !isKnown
	for _, number := range [...]uint64{of.inode, of.changed, fact} {
		s.seen = binary.LittleEndian.AppendUint64(s.seen, number)
	}
}

// namesIn returns the number of names in a folder, and false if it is no folder or cannot be listed.
func (s *lastWalk) namesIn(parent int, name string) (names int, ok bool) {
	var status unix.Stat_t
	if unix.Fstatat(parent, name, &status, unix.AT_SYMLINK_NOFOLLOW) != nil || status.Mode&unix.S_IFMT != unix.S_IFDIR {
		return 0, false
	}
	size, isKnown := s.known[stampOf(&status)]
	if !isKnown {
		size, ok = s.count(parent, name)
		if !ok {
			return 0, false
		}
	}
	if time.Unix(status.Ctim.Unix()).Before(s.settled) {
		s.note(stampOf(&status), size)
	}
	return int(size), true
}

// coarsestTick is the longest that a file system's clock stands still.
const coarsestTick = 2 * time.Second

// holdsBlob reports whether a file holds an entry's blob. It calls compare unless the last walk found that it does.
func (s *lastWalk) holdsBlob(status *unix.Stat_t, entry stagedFile, compare func() bool) bool {
	isSettled := time.Since(time.Unix(status.Ctim.Unix())) > coarsestTick
	blob, isKnown := s.known[stampOf(status)]
	holds := isKnown && blob == entry.shortBlob() || compare()
	if holds && isSettled {
		s.note(stampOf(status), entry.shortBlob())
	}
	return holds
}

func (s *lastWalk) count(parent int, name string) (names uint64, ok bool) {
	dir, err := openFolderAt(parent, name)
	if err != nil {
		return 0, false
	}
	defer func() { _ = unix.Close(dir) }()
	for {
		n, err := unix.ReadDirent(dir, s.buffer)
		if err != nil || n <= 0 {
			return names, err == nil
		}
		_, count, _ := unix.ParseDirent(s.buffer[:n], -1, nil)
		names += uint64(count)
	}
}

func openFolderAt(parent int, name string) (dir int, err error) {
	return unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
}
