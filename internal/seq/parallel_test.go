package seq

import (
	"slices"
	"strconv"
	"testing"
)

func TestMapInParallelIsMap(t *testing.T) {
	var items []int
	for i := range 200 {
		if got, want := MapInParallel(items, strconv.Itoa), Map(items, strconv.Itoa); !slices.Equal(got, want) || (got == nil) != (want == nil) {
			t.Fatalf("got %v, want %v", got, want)
		}
		items = append(items, i)
	}
}
