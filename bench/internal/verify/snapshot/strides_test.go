package snapshot

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
)

func TestOnlyAnIntegerIsTakenForTheProblemsSize(t *testing.T) {
	of := func(scalar element.Scalar) signature.Parameter {
		return signature.Parameter{Type: element.Type{Scalar: scalar, Components: 1}}
	}
	arguments := lists.Map([]uint32{1 << 20, 1 << 28, math.Float32bits(2), 1<<28 + 1, 1 << 29}, func(word uint32) []byte { return cuda.Uint32(word) })
	parameters := []signature.Parameter{of(element.U32), of(element.U32), of(element.F32), of(element.U32), {}}
	assert.Equal(t, 2, sizeArgument(parameters, arguments, []workload.Region{{Bytes: 1 << 30}, {Bytes: 1 << 22}}))
	assert.Zero(t, sizeArgument(parameters, arguments, []workload.Region{{Bytes: 1000}}))
}
