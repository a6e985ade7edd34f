package workload

import "github.com/blocksweep/blocksweep/internal/element"

// Use says which way a buffer's data flows.
type Use string

// The uses of a buffer.
const (
	In    Use = "in"
	Out   Use = "out"
	InOut Use = "in-out"
)

// Check says what of an output must not depend on the block size.
type Check string

// The checks.
const (
	Elements Check = "elements"
	Sum      Check = "sum"
	Min      Check = "min"
	Max      Check = "max"
	Nothing  Check = "none" // which is an input's too
)

// Reduces reports whether the elements become one number first.
func (c Check) Reduces() bool { return c != Elements && c != Nothing }

// Restore says whether an output gets its first content back before every sample, as it does before every check.
type Restore int

// The choices.
const (
	IfItDecidesWork Restore = iota // if the content decides how much work the kernel does
	Always
	Never
)

// Buffer is an array in device memory. Its length is a Launch's.
type Buffer struct {
	Name    string
	Type    element.Type
	Use     Use
	Fill    Fill // zero for an Out buffer
	Restore Restore

	Check     Check
	Tolerance float64   // relative; docs/method.md defines it
	Scale     float64   // that every element has at least, as the spec says
	Expected  *DataFile // the right content after one launch
	// Expect is a built-in's CPU reference, for element i after one launch, or at 0 for the reduced value.
	// Where written is false, the kernel must leave the element alone.
	Expect func(i int64) (value float64, written bool)
}
