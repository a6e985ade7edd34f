package suggest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNearest(t *testing.T) {
	names := []string{"saxpy", "saxpy-vec4", "threads", "dynamic_shared", "repeats", "n", "to", "out", "blocks", "blocks-per-sm", "parameters"}
	for typed, want := range map[string]string{
		"saxyp": "saxpy", "saxpy_vec": "saxpy-vec4", "Threads": "threads", "dynamic-shared": "dynamic_shared", "rep": "repeats",
		"block": "blocks", "output": "out", "N": "n", "parametrs": "parameters", "m": "", "gemm": "", "": "", strings.Repeat("n", 1<<20): "",
	} {
		assert.Equal(t, want, Nearest(typed, names), typed[:min(len(typed), 20)])
	}
}
