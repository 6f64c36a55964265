// Package hugepage cuts the page faults of a process that is about to allocate a lot.
package hugepage

import (
	"math"
	"runtime"
	"runtime/debug"
)

// Request asks for huge pages for the next bytes of the heap, which most systems give only on request. The request stays
// with the addresses when Go hands them out again. BenchmarkFirstTouch shows the gain.
func Request(bytes int64) {
	if advise == nil {
		return
	}
	// The blocks themselves must not start a collection.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	// Go clears all of a block that lies partly on used memory, so one large block would touch every page.
	const blockSize = 4 << 20
	for range bytes / blockSize {
		advise(make([]byte, blockSize))
	}
	runtime.GC()
}
