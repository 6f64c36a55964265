package job

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestStretchesHandOutEachIndexOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		count, lanes := random.IntN(40), 1+random.IntN(5)
		s, times := newStretches(count, lanes), make([]int, count)
		for i, more := s.next(0); more; i, more = s.next(random.IntN(lanes)) {
			times[i]++
		}
		if slices.ContainsFunc(times, func(n int) bool { return n != 1 }) {
			t.Fatalf("%d lanes took the indexes so many times: %v", lanes, times)
		}
	}
}

func TestALaneKeepsToNeighbours(t *testing.T) {
	s := newStretches(8, 2)
	var taken []int
	for i, more := s.next(1); more; i, more = s.next(1) {
		taken = append(taken, i)
	}
	if want := []int{4, 5, 6, 7, 2, 3, 1, 0}; !slices.Equal(taken, want) {
		t.Errorf("a lane alone took %v, want %v", taken, want)
	}
}

func TestAJobWaitsForItsLaneOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, start := context.WithValue(t.Context(), turnKey{}, make(turn, 1)), time.Now()
		releaseFirst := awaitTurn(ctx)
		time.AfterFunc(maxTurnWait/2, releaseFirst)
		releaseSecond := awaitTurn(ctx)
		defer releaseSecond()
		if waited := time.Since(start); waited != maxTurnWait/2 {
			t.Errorf("behind a quick job, it waited %v", waited)
		}
		awaitTurn(ctx)
		if waited := time.Since(start) - maxTurnWait/2; waited != maxTurnWait {
			t.Errorf("behind a slow job, it waited %v", waited)
		}
	})
}
