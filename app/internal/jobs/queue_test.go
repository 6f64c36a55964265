package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/app/internal/store/storetest"
)

// patience bounds every wait. Only a failing test waits that long.
const patience = 2 * time.Minute

// bench is a queue whose attempts the test ends by hand.
type bench struct {
	*Queue
	t     *testing.T
	calls chan call
}

type call struct {
	Attempt
	ctx context.Context
	end chan<- error
}

var errPanic = errors.New("panic instead")

func withQueue(t *testing.T, test func(*testing.T, *bench)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, database store.Options) {
		b := &bench{t: t, calls: make(chan call, 100)}
		b.open(Options{Store: storetest.Open(t, database), Log: slog.New(slog.DiscardHandler), Workers: 2, RetryDelay: time.Millisecond})
		test(t, b)
	})
}

func (b *bench) open(options Options) {
	options.Work = func(ctx context.Context, attempt Attempt) (err error) {
		end := make(chan error, 1)
		b.calls <- call{attempt, ctx, end}
		select {
		case err = <-end:
		case <-ctx.Done():
			err = ctx.Err()
		}
		if errors.Is(err, errPanic) {
			panic(err)
		}
		return err
	}
	var err error
	if b.Queue, err = Open(b.t.Context(), options); err != nil {
		b.t.Fatal(err)
	}
}

// reopen makes another queue on the same database.
func (b *bench) reopen(adjust func(*Options)) {
	options := b.options
	adjust(&options)
	b.open(options)
}

func (b *bench) run() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped, queue := make(chan error), b.Queue
	go func() { stopped <- queue.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-stopped; err != nil {
			b.t.Error(err)
		}
	})
	b.t.Cleanup(stop)
	return stop
}

func (b *bench) add(tasks ...store.Task) {
	b.t.Helper()
	if err := b.Add(b.t.Context(), tasks...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) next() call {
	b.t.Helper()
	select {
	case next := <-b.calls:
		return next
	case <-time.After(patience):
		b.t.Fatal("no attempt was made")
		return call{}
	}
}

// wantIdle demands that all tasks end with no further attempt.
func (b *bench) wantIdle() {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		counts, err := b.store.CountTasks(b.t.Context())
		if err != nil || len(b.calls) > 0 || time.Now().After(deadline) {
			b.t.Fatalf("%d more attempts; tasks %v; %v", len(b.calls), counts, err)
		}
		if len(counts) == 0 {
			return
		}
	}
}

func check(repo int64, number int) store.Task {
	return store.Task{Kind: "check", Repo: repo, Ref: fmt.Sprint("pull/", number)}
}

func TestRequestsMergeAndNoneIsLost(t *testing.T) {
	withQueue(t, func(t *testing.T, b *bench) {
		task := check(1, 1)
		task.Delivery = "guid"
		b.add(task, check(1, 1), check(1, 1))
		b.run()
		first := b.next()
		if first.Delivery != "guid" {
			t.Errorf("got %+v", first.Task)
		}
		b.add(task, task)
		first.end <- nil
		b.next().end <- nil
		b.wantIdle()
	})
}

func TestSupersedingStopsTheAttempt(t *testing.T) {
	withQueue(t, func(t *testing.T, b *bench) {
		b.run()
		task := check(1, 1)
		b.add(task)
		first := b.next()
		task.Supersede = true
		b.add(task)
		second := b.next()
		if first.ctx.Err() == nil || second.Number != 1 || second.Repeat {
			t.Errorf("the first has %v; the second is %+v", first.ctx.Err(), second.Attempt)
		}
		second.end <- nil
		b.wantIdle()
	})
}

func TestFailuresAndPanicsCountButWaitsDoNot(t *testing.T) {
	withQueue(t, func(t *testing.T, b *bench) {
		b.run()
		b.add(check(1, 1))
		failure := errors.New("no")
		var numbers []int
		for _, outcome := range []error{Wait(0), failure, errPanic, Wait(time.Millisecond), failure, failure, failure, failure} {
			next := b.next()
			numbers = append(numbers, next.Number)
			next.end <- outcome
		}
		if b.wantIdle(); fmt.Sprint(numbers) != "[1 1 2 3 3 4 5 6]" {
			t.Error(numbers)
		}
	})
}

func TestOneRepositoryGetsHalfOfTheWorkers(t *testing.T) {
	withQueue(t, func(t *testing.T, b *bench) {
		b.run()
		b.add(check(1, 1))
		busy := b.next()
		b.add(check(1, 2), check(1, 3), check(2, 1))
		other := b.next()
		if other.Repo != 2 {
			t.Fatalf("%s came first", other.Key())
		}
		busy.end <- nil
		other.end <- nil
		b.next().end <- nil
		b.next().end <- nil
		b.wantIdle()
	})
}

func TestWhatSomebodyWaitsForComesFirst(t *testing.T) {
	withQueue(t, func(t *testing.T, b *bench) {
		b.reopen(func(options *Options) { options.Workers = 1 })
		background := check(1, 1)
		background.Background = true
		b.add(background, check(2, 1))
		b.run()
		for _, repo := range []int64{2, 1} {
			next := b.next()
			if next.end <- nil; next.Repo != repo {
				t.Errorf("%s came out of turn", next.Key())
			}
		}
	})
}

func TestStopLetsAnAttemptEnd(t *testing.T) {
	withQueue(t, func(t *testing.T, b *bench) {
		b.reopen(func(options *Options) { options.Grace = patience })
		stop := b.run()
		b.add(check(1, 1))
		running := b.next()
		time.AfterFunc(100*time.Millisecond, func() { running.end <- nil })
		stop()
		b.wantIdle()
	})
}

func TestStopHandsALongAttemptBack(t *testing.T) {
	withQueue(t, func(t *testing.T, b *bench) {
		b.reopen(func(options *Options) { options.Grace = time.Millisecond })
		stop := b.run()
		b.add(check(1, 1))
		b.next()
		stop()
		b.reopen(func(options *Options) { options.Lease = time.Hour })
		b.run()
		resumed := b.next()
		if resumed.end <- nil; resumed.Number != 1 {
			t.Errorf("the stop cost an attempt: %+v", resumed.Attempt)
		}
		b.wantIdle()
	})
}

func TestTaskOfADeadServerIsTakenOver(t *testing.T) {
	withQueue(t, func(t *testing.T, b *bench) {
		b.reopen(func(options *Options) { options.Lease = 4 * time.Second })
		b.add(check(1, 1))
		lease, err := b.store.LeaseTask(t.Context(), check(1, 1).Key(), 0, "dead", time.Now().Add(-time.Minute))
		if err != nil {
			t.Fatal(err)
		}
		b.run()
		resumed := b.next()
		if _, err := b.store.RenewLease(t.Context(), lease, time.Now()); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("the former holder's renewal gave %v", err)
		}
		resumed.end <- nil
		b.wantIdle()
	})
}

func TestTheTimerWaitsForBackgroundTasks(t *testing.T) {
	withQueue(t, func(t *testing.T, b *bench) {
		b.reopen(func(options *Options) {
			options.Workers, options.Interval, options.Periodic = 1, 100*time.Millisecond, store.Task{Kind: "reconcile"}
			options.Grace = time.Millisecond // the last attempt never ends
		})
		b.run()
		busy := b.next()
		b.add(store.Task{Kind: "sweep", Background: true})
		waiting := river.NewJobListParams().Kinds(tick{}.Kind()).States(rivertype.JobStateAvailable)
		for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
			ticks, err := b.client.JobList(t.Context(), waiting)
			if err != nil || time.Now().After(deadline) {
				t.Fatalf("no tick waits: %v", err)
			}
			if len(ticks.Jobs) > 0 {
				break
			}
		}
		busy.end <- nil
		if next := b.next(); next.Kind != "sweep" {
			t.Errorf("the timer's task %s went first", next.Kind)
		}
	})
}
