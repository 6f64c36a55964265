package sandbox

import (
	"runtime/debug"
	"runtime/metrics"

	"github.com/dibs/dibs/internal/hugepage"
)

// A worker that has run a few jobs is likely to get many more. From then on its heap may grow to a share of the pool's
// room before it is collected: that is fast with few workers, and keeps many from filling the machine.

const (
	busyAfterJobs = 4
	poolRoom      = 512 << 20
	leastRoom     = 128 << 20
	// The collector's percentage stays between these, whatever is in use.
	leastPercent, mostPercent = 100, 1200
)

// roomOf returns the bytes to which the heap of one of so many workers may grow.
func roomOf(workers int, renderMemory int64) int64 {
	return min(max(poolRoom/int64(workers), leastRoom), renderMemory/3)
}

// fitHeap tunes the collector after a job.
func fitHeap(jobs int, room int64) {
	if jobs < busyAfterJobs {
		return
	}
	if jobs == busyAfterJobs {
		hugepage.Request(room)
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	inUse := int64(live[0].Value.Uint64())
	if percent := percentFor(inUse, room); percent != currentPercent {
		debug.SetGCPercent(percent)
		currentPercent = percent
	}
}

// currentPercent spares most jobs the call that sets it, which stops the world.
var currentPercent = gcPercent

func percentFor(inUse, room int64) int {
	return int(min(max(100*room/max(inUse, 1)-100, leastPercent), mostPercent))
}
