package workload

import "github.com/blocksweep/blocksweep/internal/element"

// BufferUse says which way a buffer's data flows.
type BufferUse string

// The uses of a buffer.
const (
	In    BufferUse = "in"
	Out   BufferUse = "out"
	InOut BufferUse = "in-out"
)

// OutputCheck says what of an output must not depend on the block size.
type OutputCheck string

// The checks.
const (
	CompareElements OutputCheck = "elements"
	CompareSum      OutputCheck = "sum"
	CompareMin      OutputCheck = "min"
	CompareMax      OutputCheck = "max"
	CompareNothing  OutputCheck = "none" // which is an input's too
)

// IsReduction reports whether the elements become one number first.
func (c OutputCheck) IsReduction() bool { return c != CompareElements && c != CompareNothing }

// RestorePolicy says whether an output gets its first content back before every sample, as it does before every check.
type RestorePolicy int

// The choices.
const (
	RestoreIfItDecidesWork RestorePolicy = iota // if the content decides how much work the kernel does
	RestoreAlways
	RestoreNever
)

// Buffer is an array in device memory. Its length is a Launch's.
type Buffer struct {
	Name    string
	Type    element.Type
	Use     BufferUse
	Fill    Fill // zero for an Out buffer
	Restore RestorePolicy

	Check          OutputCheck
	Tolerance      float64   // relative; docs/method.md defines it
	ToleranceScale float64   // that every element has at least, as the spec says
	ExpectedFile   *DataFile // the right content after one launch
	// CPUReference is a built-in's CPU reference, for element i after one launch, or at 0 for the reduced value.
	// Where written is false, the kernel must leave the element alone.
	CPUReference func(i int64) (value float64, written bool)
}
