package seq

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// MapInParallel is Map on all cores, for a function that is safe for concurrent use. A panic reaches the caller.
func MapInParallel[T, U any](items []T, convert func(T) U) []U {
	if len(items) < 2 {
		return Map(items, convert)
	}
	converted := make([]U, len(items))
	var taken atomic.Int64
	var failure atomic.Value
	var group sync.WaitGroup
	for range min(len(items), runtime.GOMAXPROCS(0)) {
		group.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					failure.Store(fmt.Sprintf("%v\n%s", cause, debug.Stack()))
				}
			}()
			for i := taken.Add(1) - 1; i < int64(len(items)); i = taken.Add(1) - 1 {
				converted[i] = convert(items[i])
			}
		})
	}
	group.Wait()
	if cause := failure.Load(); cause != nil {
		panic(cause)
	}
	return converted
}

// InParallel runs some steps on all cores, and joins their errors. A panic reaches the caller.
func InParallel(steps ...func() error) error {
	return errors.Join(MapInParallel(steps, func(step func() error) error { return step() })...)
}
