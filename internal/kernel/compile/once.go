package compile

import (
	"context"
	"errors"
	"sync"
)

// onceMap works out each key's value a single time, for all the goroutines that ask. The zero value is ready.
type onceMap[T any] struct {
	results sync.Map // of func() (T, error)
}

// getOrCompute keeps no error, since its cause may pass.
func (o *onceMap[T]) getOrCompute(ctx context.Context, key string, work func() (T, error)) (T, error) {
	stored, _ := o.results.LoadOrStore(key, sync.OnceValues(work))
	value, err := stored.(func() (T, error))()
	if err != nil {
		o.results.Delete(key)
	}
	if errors.Is(err, context.Canceled) && ctx.Err() == nil { // it was another caller that gave up
		return o.getOrCompute(ctx, key, work)
	}
	return value, err
}
