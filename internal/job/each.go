package job

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Each calls do for all items, as many at a time as there are workers, and one more to keep them fed. Neighbours tend to
// read the same files, which a worker remembers, so each goroutine goes through a stretch of the items in order.
func Each[T any](ctx context.Context, w *Workers, items []T, do func(i int, item T) error) error {
	stretches := newStretches(len(items), min(len(items), w.pool.Size()+1))
	var group errgroup.Group
	for lane := range stretches.left {
		group.Go(func() error {
			for i, more := stretches.next(lane); more; i, more = stretches.next(lane) {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := do(i, items[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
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
