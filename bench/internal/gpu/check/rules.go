package check

import (
	"slices"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// Rules say what each buffer is held to.
type Rules struct {
	Buffers []workload.Buffer
	// ToleranceScaleIsOne judges errors against 1, as a CPU reference does, and not against each element's own scale.
	ToleranceScaleIsOne bool
	// HasReference means that a reference kernel gives the right outputs.
	HasReference bool
}

// HasKnownOutput reports whether a buffer's right content is known before any size has run.
func (r Rules) HasKnownOutput(buffer int) bool {
	b := r.Buffers[buffer]
	return b.Check != workload.CompareNothing && (b.ExpectedFile != nil || r.HasReference)
}

// CanMeasureScales reports whether RetryWithScales measures a buffer's scales.
func (r Rules) CanMeasureScales(buffer int) bool {
	b := r.Buffers[buffer]
	return b.Check == workload.CompareElements && b.Tolerance > 0 && !r.ToleranceScaleIsOne && slices.ContainsFunc(r.Buffers, r.isInputToDisturb)
}

// isInputToDisturb takes integers only if there are no floats, as with quantised data. Beside floats they are mostly indices.
func (r Rules) isInputToDisturb(b workload.Buffer) bool {
	return isFloatInput(b) || b.Use == workload.In && !slices.ContainsFunc(r.Buffers, isFloatInput)
}

func isFloatInput(b workload.Buffer) bool { return b.Use != workload.Out && b.Type.Scalar.IsFloat() }
