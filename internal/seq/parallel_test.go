package seq

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestMapInParallelIsMap(t *testing.T) {
	var items []int
	for i := range 200 {
		got, want := MapInParallel(items, strconv.Itoa), Map(items, strconv.Itoa)
		if !slices.Equal(got, want) || (got == nil) != (want == nil) {
			t.Fatalf("got %v, want %v", got, want)
		}
		items = append(items, i)
	}
}

func TestAPanicInParallelReachesTheCaller(t *testing.T) {
	defer func() {
		if cause, _ := recover().(string); !strings.Contains(cause, "divide by zero") {
			t.Errorf("recovered %q", cause)
		}
	}()
	MapInParallel([]int{1, 0, 2}, func(n int) int { return 1 / n })
}
