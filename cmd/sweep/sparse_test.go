package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// withSparse has eight names of 32 values, so 10^12 combinations for each block.
func withSparse(t *testing.T, blocks, constraints string) machine {
	var parameters, tuned string
	for _, name := range strings.Split("abcdefgh", "") {
		parameters, tuned = parameters+", "+name+": 1", tuned+name+": '1..32:1', "
	}
	return newMachine(t).withPTX().write("sparse.yaml", fmt.Sprintf("file: own.ptx\nentry: twice_in_strides\nparameters: {n: 4096%s}\nderived: {total: a + b + c + d}\n"+
		"grid: a + b\nblocks: %s\ntune: {%s}\nconstraints: %s\n%s", parameters, blocks, tuned, constraints, tiledArguments))
}

func TestSparseConstraintsAreEnumerated(t *testing.T) {
	for name, c := range map[string]struct {
		blocks, constraints string
		size                int64
	}{
		"a chain in another order": {"64", "[a == h, h == b, b == g, g == c, c == f and f == d and d == e]", 32},
		"a sum":                    {"64", "total + e + f + g + h <= 12", 495},
		"a product with the block": {"32..128", "a * b * c * d * e * f * g * h * block <= 128", (1 + 3*8 + 28) + 9 + 1},
		"divisors":                 {"64", "[32 % (a * b * c * d) == 0, e * f * g * h == 16 or e + f + g + h == 4]", 126 * 36},
		"one alone":                {"64", "'max(a, b, c, d, e, f, g, h) == 1'", 1},
	} {
		t.Run(name, func(t *testing.T) {
			m := withSparse(t, c.blocks, c.constraints)
			m.do("--kernel sparse.yaml --out out --budget 40").exits(0)
			tuning := m.record().Tuning
			assert.Equal(t, c.size, tuning.SpaceSize)
			assert.False(t, tuning.SizeEstimated)
			assert.EqualValues(t, min(40, tuning.SpaceSize), tuning.Tried)
		})
	}
}

func TestASparseSpaceThatIsTooLargeToListIsDrawnFrom(t *testing.T) {
	m := withSparse(t, "64", "[a == b, c == d, e == f, g + h > 0]")
	m.do("--kernel sparse.yaml --out out --budget 40").exits(0)
	assert.Equal(t, 40, m.record().Tuning.Tried)
	assert.InEpsilon(t, 1<<25, m.record().Tuning.SpaceSize, 0.2)
}

func TestNoCombinationIsSaidOnlyIfThereIsNone(t *testing.T) {
	withSparse(t, "64", "total + e + f + g + h < 8").do("--kernel sparse.yaml").exits(2, "no combination")
}

func TestConstraintsThatCannotBeSolvedAreNotCalledImpossible(t *testing.T) {
	o := withSparse(t, "64", "(a * 7919 + b * 104729 + c * 1299709 + d * 15485863 + e * 179424673 + f * 2038074743 + g * 31 + h) % 10000000019 == 5").
		do("--kernel sparse.yaml").exits(2, "too few combinations to find one")
	assert.NotContains(t, o.stderr, "no combination")
}
