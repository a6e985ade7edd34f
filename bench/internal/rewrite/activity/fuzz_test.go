package activity

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/internal/ptx"
	"github.com/blocksweep/blocksweep/internal/testkit/mutants"
)

func FuzzRewrite(f *testing.F) {
	mutants.Add(f, 60, append(mutants.Files(f, "../../../../kernels/[rs]*/*.ptx"), []byte(awkward))...)
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, function := range ptx.Parse(string(text)).Functions {
			if capped, err := rewrite.CapRegisters(string(text), function.Name, 32); err == nil {
				assert.Contains(t, capped, ".maxnreg 32")
			}
			if probe, err := InstrumentPTX(string(text), function.Name); err == nil {
				assert.Contains(t, probe, constPrefix+VariableName)
			}
		}
	})
}
