// Package lists has what the standard package slices lacks. Nothing here changes its argument, and a new list that is empty is nil.
package lists

import (
	"cmp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Filter returns the items to keep.
func Filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Find returns the first item that matches, or the zero value.
func Find[T any](items []T, matches func(T) bool) (found T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		found = items[i]
	}
	return found
}

// Count returns how many items match.
func Count[T any](items []T, matches func(T) bool) int { return len(Filter(items, matches)) }

// Map returns a value for each item.
func Map[T, V any](items []T, value func(T) V) (values []V) {
	for _, item := range items {
		values = append(values, value(item))
	}
	return values
}

// Sum adds up a value of each item, in their order.
func Sum[T any, V ~int | ~int64 | ~uint64 | ~float64](items []T, value func(T) V) (sum V) {
	for _, item := range items {
		sum += value(item)
	}
	return sum
}

// First returns n items, or all if there are fewer.
func First[List ~[]T, T any](items List, n int) List { return items[:min(len(items), n)] }

// GroupBy keeps the order in which the keys first come.
func GroupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, known := places[k]; !known {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], item)
	}
	return groups
}

// By orders items by a key, for the functions of package slices.
func By[T any, K cmp.Ordered](key func(T) K) func(a, b T) int {
	return func(a, b T) int { return cmp.Compare(key(a), key(b)) }
}

// SortedDistinct sorts the items, and has each once.
func SortedDistinct[T cmp.Ordered](items []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

// InParallel does all the items on all cores, and returns the error of the first in the list that fails.
func InParallel[T any](items []T, do func(i int, item T) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	errs := make([]error, len(items))
	for i, item := range items {
		group.Go(func() error {
			errs[i] = do(i, item)
			return nil
		})
	}
	_ = group.Wait() // errs has them, in order
	return cmp.Or(errs...)
}

// RunUntilError runs the steps in order, and none after the first that fails.
func RunUntilError(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
