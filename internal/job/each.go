package job

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// Each calls do for all items, and keeps all workers busy. Neighbours tend to read the same files, which a worker
// remembers. So there is a lane for each worker, which goes through a stretch of the items in order.
// The context that do is given carries the lane.
func Each[T any](ctx context.Context, w *Workers, items []T, do func(ctx context.Context, i int, item T) error) error {
	stretches := newStretches(len(items), min(len(items), w.Count()))
	var group errgroup.Group
	for lane := range stretches.left {
		ctx := context.WithValue(ctx, turnKey{}, make(turn, 1))
		work := func() error {
			for i, more := stretches.next(lane); more; i, more = stretches.next(lane) {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := do(ctx, i, items[i]); err != nil {
					return err
				}
			}
			return nil
		}
		// One goroutine has the next job ready while the other stores the last result.
		group.Go(work)
		group.Go(work)
	}
	return group.Wait()
}

// turn holds a token while a job of its lane is with a worker.
type turn chan struct{}

type turnKey struct{}

// maxTurnWait is how long a job waits for the worker of its lane, before it takes any.
const maxTurnWait = 50 * time.Millisecond

// awaitTurn waits, at most for maxTurnWait, until the lane's other job has left its worker. This job is then likely to
// get that worker.
func awaitTurn(ctx context.Context) (release func()) {
	if lane, isInLane := ctx.Value(turnKey{}).(turn); isInLane {
		select {
		case lane <- struct{}{}:
			return func() { <-lane }
		case <-time.After(maxTurnWait):
		}
	}
	return func() {}
}

// stretch is the indexes from start up to end.
type stretch struct{ start, end int }

func (s stretch) length() int { return s.end - s.start }

// stretches shares indexes out among some lanes. A lane that has none left takes the second half of the longest stretch.
type stretches struct {
	mu   sync.Mutex
	left []stretch
}

func newStretches(count, lanes int) *stretches {
	s := &stretches{left: make([]stretch, lanes)}
	for lane := range lanes {
		s.left[lane] = stretch{lane * count / lanes, (lane + 1) * count / lanes}
	}
	return s
}

func (s *stretches) next(lane int) (index int, more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := &s.left[lane]
	if own.length() == 0 {
		longest := own
		for i := range s.left {
			if s.left[i].length() > longest.length() {
				longest = &s.left[i]
			}
		}
		if longest == own {
			return 0, false
		}
		*own = stretch{longest.start + longest.length()/2, longest.end}
		longest.end = own.start
	}
	own.start++
	return own.start - 1, true
}
