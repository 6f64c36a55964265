package git

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/source/git/gittest"
)

func TestAFileIsReadAgainUnlessItHasLongBeenTheSame(t *testing.T) {
	r := gittest.New(t)
	r.Commit("a", "1", "b", "2")
	files := parseStaged(indexOf(r))
	changedAt := func(at time.Time) *unix.Stat_t { return &unix.Stat_t{Ino: 1, Ctim: unix.NsecToTimespec(at.UnixNano())} }
	old, fresh := changedAt(time.Now().Add(-time.Hour)), changedAt(time.Now().Add(time.Hour))
	for name, test := range map[string]struct {
		first, second *unix.Stat_t
		entry         stagedFile
		isReadAgain   bool
	}{
		"the same":             {old, old, files[0], false},
		"written since":        {old, fresh, files[0], true},
		"written a moment ago": {fresh, fresh, files[0], true},
		"another blob":         {old, old, files[1], true},
	} {
		c := &Checkout{hope: &Hope{Store: cache.Open("", 1<<20)}}
		first := c.loadLastWalk(time.Time{})
		first.holdsBlob(test.first, files[0], func() bool { return true })
		c.saveLastWalk(first)
		if holds := c.loadLastWalk(time.Time{}).holdsBlob(test.second, test.entry, func() bool { return false }); holds == test.isReadAgain {
			t.Errorf("%s: taken to hold the blob, unread: %v", name, holds)
		}
	}
}
