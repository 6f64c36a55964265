package jobs

import (
	"errors"
	"testing"
	"time"
)

func TestTaskThatPersistsIsTriedWhileItIsPatient(t *testing.T) {
	withQueue(t, func(t *testing.T, b *bench) {
		down := Persist(errors.New("down"))
		stop := b.run()
		b.add(check(1, 1))
		for range MaxAttempts + 1 {
			b.next().end <- down
		}
		b.next().end <- errors.New("an ordinary failure")
		b.wantIdle()
		stop()

		b.reopen(func(options *Options) { options.Patience = time.Nanosecond })
		b.run()
		b.add(check(1, 1))
		for range MaxAttempts {
			b.next().end <- down
		}
		b.wantIdle()
	})
}

func TestBackOffGrowsButNoticesTheEndOfAnOutageSoon(t *testing.T) {
	var waited, last time.Duration
	for failures := 1; waited < 24*time.Hour; failures++ {
		delay := backOff(time.Second, failures)
		if delay < last || delay > 5*time.Minute || waited > time.Minute && delay > waited/3 {
			t.Fatalf("after %v and a delay of %v comes one of %v", waited, last, delay)
		}
		waited, last = waited+delay, delay
	}
	if last != 5*time.Minute {
		t.Errorf("the delay ends at %v", last)
	}
}
