package sandbox

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
)

// slowAfter is when a job gives its place to the next, so that runaways and downloads do not hold up other checks.
const slowAfter = time.Second

// wallFactor is how many times its CPU time a job may take on the clock. Only a stalled machine gets there.
const wallFactor = 10

// headStart is how long a job waits for the pool's first job to end. A warm check has two or three short jobs, and one
// worker is done with them before a second would have started.
const headStart = 60 * time.Millisecond

// Pool starts workers as they are needed, and reuses them.
type Pool struct {
	limits limits.Limits
	// wallLimit is how long a job may take on the clock.
	wallLimit time.Duration
	// quick and slow hold a token for each running job.
	quick, slow chan struct{}
	// begun is set by the first job, and warm is closed when that ends.
	begun atomic.Bool
	warm  chan struct{}

	mu     sync.Mutex
	idle   []*process
	closed bool
}

// NewPool returns a pool that runs size jobs at a time, and twice as many slow ones beside them.
func NewPool(size int, bounds limits.Limits) *Pool {
	return &Pool{
		limits: bounds, wallLimit: wallFactor * min(bounds.RenderTime.Duration(), math.MaxInt64/wallFactor),
		quick: make(chan struct{}, size), slow: make(chan struct{}, 2*size), warm: make(chan struct{}),
	}
}

// Size returns the number of quick jobs that run at a time.
func (p *Pool) Size() int { return cap(p.quick) }

// Prepare starts workers if the pool has never run a job, so that the first jobs need not wait as long.
func (p *Pool) Prepare(workers int) {
	p.mu.Lock()
	lacking := min(workers, p.Size()) - len(p.idle)
	p.mu.Unlock()
	for ; lacking > 0 && !p.begun.Load(); lacking-- {
		// If this fails, so will the first job, which can say why.
		if worker, err := p.start(); err == nil {
			p.release(worker)
		}
	}
}

// Outcome is how a job ended.
type Outcome struct {
	Result []byte
	Reads  []vfs.Read
	// Runaway is set instead of Result when the job had to be stopped, or brought its worker down.
	Runaway error
	// Stalled is set beside Runaway when the machine is to blame and not the job, so that another run may work:
	// the job passed its wall limit with CPU time to spare, or its worker was killed from outside.
	Stalled bool
}

// Run runs a job on a tree. An error means that dibs failed, not the job.
func (p *Pool) Run(ctx context.Context, job []byte, tree vfs.Tree, resolve vfs.Resolver) (Outcome, error) {
	leave, err := p.enter(ctx)
	if err != nil {
		return Outcome{}, err
	}
	defer leave()
	if p.begun.CompareAndSwap(false, true) {
		defer close(p.warm)
	} else if !p.hasIdle() {
		select {
		case <-p.warm:
		case <-time.After(headStart):
		}
	}
	for fresh, maySpeculate := false, true; ; fresh = true {
		worker, reused, err := p.take(job, fresh)
		if err != nil {
			return Outcome{}, err
		}
		worker.lastJob = job
		talk := conversation{
			process: worker, limits: p.limits, wallLimit: p.wallLimit, resolve: resolve,
			trees: map[string]vfs.Tree{tree.ID(): tree},
		}
		outcome, err := talk.run(ctx, order{Job: job, Tree: tree.ID(), Decisive: !reused, MaySpeculate: maySpeculate})
		if err == nil && outcome.Runaway == nil && !talk.late {
			p.release(worker)
			return outcome, nil
		}
		worker.stop()
		// Work that the job can do without may be what passed the limit.
		if outcome.Runaway != nil && !outcome.Stalled && maySpeculate && talk.speculated {
			maySpeculate = false
			continue
		}
		// Earlier jobs may have worn the worker out, so only a fresh one's death counts.
		died := outcome.Runaway != nil && !talk.late && worker.wait().ExitStatus() != exitOutOfTime
		if !died || !reused {
			return outcome, err
		}
	}
}

// enter waits for a place, and returns the function that gives it up.
func (p *Pool) enter(ctx context.Context) (func(), error) {
	select {
	case p.quick <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	done := make(chan struct{})
	timer := time.AfterFunc(slowAfter, func() {
		select {
		case p.slow <- struct{}{}:
			<-p.quick
			<-done
			<-p.slow
		case <-done:
			<-p.quick
		}
	})
	return func() {
		close(done)
		if timer.Stop() {
			<-p.quick
		}
	}, nil
}

func (p *Pool) start() (*process, error) {
	return startProcess(setup{Limits: p.limits, Room: roomOf(p.Size(), p.limits.RenderMemory.Bytes())})
}

func (p *Pool) hasIdle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.idle) > 0
}

// take prefers the idle worker whose last job has the longest prefix in common with this one. Jobs mostly start with
// a path, so that worker may remember the files that it needs.
func (p *Pool) take(job []byte, fresh bool) (worker *process, reused bool, err error) {
	p.mu.Lock()
	if len(p.idle) > 0 && !fresh {
		worker = slices.MaxFunc(p.idle, func(a, b *process) int {
			return cmp.Compare(seq.CommonLength(a.lastJob, job), seq.CommonLength(b.lastJob, job))
		})
		p.idle = slices.DeleteFunc(p.idle, func(idle *process) bool { return idle == worker })
	}
	p.mu.Unlock()
	if worker != nil {
		return worker, true, nil
	}
	worker, err = p.start()
	return worker, false, err
}

func (p *Pool) release(worker *process) {
	p.mu.Lock()
	keep := !p.closed && len(p.idle) < p.Size()
	if keep {
		p.idle = append(p.idle, worker)
	}
	p.mu.Unlock()
	if !keep {
		worker.stop()
	}
}

// Close stops the idle workers. Busy ones stop when their job ends.
func (p *Pool) Close() {
	p.mu.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mu.Unlock()
	for _, worker := range idle {
		worker.kill()
	}
	for _, worker := range idle {
		worker.wait()
	}
}
