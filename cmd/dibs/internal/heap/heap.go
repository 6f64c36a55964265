// Package heap tunes the garbage collector for the command, unless GOGC or GOMEMLIMIT does.
package heap

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/dibs/dibs/internal/hugepage"
)

// roomyHeap is the size up to which the collector may let the heap grow to several times what is in use.
const roomyHeap = 384 << 20

const (
	// firstPercent scales the 4 MB at which Go first collects to firstHeap.
	firstHeap    = 64 << 20
	firstPercent = 100 * firstHeap / (4 << 20)
	// laterPercent holds from then on, as long as the heap is roomy.
	laterPercent = 300
	// laterHeap is about what the first check of a large repository goes on to need.
	laterHeap = 192 << 20
)

// The libraries allocate enough for two collections before main starts. Go initialises this package before most of
// them, since it imports so little.
func init() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(firstPercent)
		requestHugePages(firstHeap)
	}
}

// Tune leaves the first collection late, since a warm check keeps most of what it allocates. After that one, the
// collector works lazily on a small heap, and hard on a large one.
func Tune() {
	if os.Getenv("GOGC") == "" {
		runtime.AddCleanup(new(*byte), prepareToGrow, laterPercent)
	}
	if debug.SetMemoryLimit(-1) == math.MaxInt64 {
		go keepTight()
	}
}

// prepareToGrow runs after the first collection, which only a large check gets to.
func prepareToGrow(percent int) {
	debug.SetGCPercent(percent)
	requestHugePages(laterHeap)
}

// requestHugePages leaves a process with a cap on its memory alone. The request takes address space, which counts
// against the cap before any of it is used.
func requestHugePages(bytes int64) {
	for _, resource := range []int{syscall.RLIMIT_DATA, syscall.RLIMIT_AS} {
		var limit syscall.Rlimit
		if syscall.Getrlimit(resource, &limit) != nil || limit.Cur < math.MaxInt64 {
			return
		}
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		hugepage.Request(bytes)
	}
}

// keepTight moves the limit with the heap. A fixed one would have the collector do nothing else once more is in use.
func keepTight() {
	inUse := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for range time.Tick(100 * time.Millisecond) {
		metrics.Read(inUse)
		debug.SetMemoryLimit(max(roomyHeap, int64(inUse[0].Value.Uint64())*5/4))
	}
}
