package lists

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestListsKeepTheirOrder(t *testing.T) {
	items, odd := []int{3, 2, 5, 2}, func(n int) bool { return n%2 == 1 }
	assert.Equal(t, []int{3, 5}, Filter(items, odd))
	assert.Nil(t, Filter([]int{2}, odd))
	assert.Equal(t, []int{3, 0}, []int{Find(items, odd), Find([]int{2}, odd)})
	assert.Equal(t, 2, Count(items, odd))
	assert.Equal(t, []string{"3", "2", "5", "2"}, Map(items, strconv.Itoa))
	assert.Equal(t, [][]int{{3, 5}, {2, 2}}, GroupBy(items, odd))
	assert.Equal(t, []int{2, 3, 5}, SortedDistinct(items))
	assert.Equal(t, 5, slices.MinFunc(items, By(func(n int) int { return -n })))
	assert.Equal(t, 24, Sum(items, func(n int) int { return 2 * n }))
	assert.Equal(t, [][]int{{3}, items}, [][]int{First(items, 1), First(items, 9)})
	assert.Equal(t, []int{3, 2, 5, 2}, items)
}

func TestInParallelGoesOnAfterAFailureAndReturnsTheFirst(t *testing.T) {
	done := make([]bool, 50)
	err := InParallel(make([]int, len(done)), func(i, _ int) error {
		done[i] = true
		if i%10 == 7 {
			return fmt.Errorf("item %d", i)
		}
		return nil
	})
	assert.EqualError(t, err, "item 7")
	assert.NotContains(t, done, false)
}

func TestRunUntilErrorRunsNothingAfterAFailure(t *testing.T) {
	ran := 0
	step := func(err error) func() error { return func() error { ran++; return err } }
	assert.Equal(t, assert.AnError, RunUntilError(step(nil), step(assert.AnError), step(nil)))
	assert.Equal(t, 2, ran)
}
