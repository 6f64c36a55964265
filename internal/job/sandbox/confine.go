package sandbox

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/dibs/dibs/internal/limits"
)

const (
	maxStack = 128 << 20
	// Renders make much short-lived garbage, so collecting less often saves a quarter of their time.
	gcPercent = 400
)

var errNoNetwork = errors.New("a render has no network")

// confine holds on any system. The kernel's own guards come on top, where it has them.
func confine(bounds limits.Limits) {
	os.Clearenv()
	refuse := func(context.Context, string, string) (net.Conn, error) { return nil, errNoNetwork }
	http.DefaultTransport = &http.Transport{DialContext: refuse}
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: refuse}

	memory := bounds.RenderMemory.Bytes()
	debug.SetMaxStack(maxStack)
	debug.SetGCPercent(gcPercent)
	debug.SetMemoryLimit(memory / 3)
	if !confineByKernel(memory) {
		go watchMemory(uint64(memory))
	}
}

func watchMemory(limit uint64) {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(10 * time.Millisecond) {
		metrics.Read(sample)
		if sample[0].Value.Uint64() > limit {
			os.Exit(exitRuntime) // As the runtime does when it is refused memory.
		}
	}
}

// exitOutOfTime is the status of a worker whose job has used up its CPU time.
const exitOutOfTime = 97

// limitCPU ends the process once it has used the allowed CPU time from now on, unless stop is called first.
// It calls beforeExit before that.
// RLIMIT_CPU would not do: it counts over a worker's whole life, and Go ignores its signal.
func limitCPU(allowed time.Duration, beforeExit func()) (stop func()) {
	limit := cpuTime() + allowed
	stopped := make(chan struct{})
	go func() {
		ticks := time.Tick(50 * time.Millisecond)
		for cpuTime() < limit {
			select {
			case <-ticks:
			case <-stopped:
				return
			}
		}
		beforeExit()
		os.Exit(exitOutOfTime)
	}()
	// The send waits for the watcher, so that it cannot end the next job.
	return func() { stopped <- struct{}{} }
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
