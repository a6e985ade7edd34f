package workload

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/plainfile"
)

// Source says where a kernel's code is, and how to compile it.
type Source struct {
	Path  string // a .cu, .ptx, .cubin or .fatbin
	PTX   string // stands in for the file's content, if not empty
	Entry string // may be empty if the file has one kernel

	Include []string // folders
	Defines []string // NAME or NAME=VALUE
	Options []string // for the compiler
}

// KernelTunerDefine tells a source that it is compiled by Kernel Tuner's conventions.
const KernelTunerDefine = "kernel_tuner=1"

// SplitDefine gives a bare NAME the value 1, as a compiler does.
func SplitDefine(define string) (name, value string) {
	name, value, hasValue := strings.Cut(define, "=")
	if !hasValue {
		return name, "1"
	}
	return name, value
}

// IsConstexpr follows Kernel Tuner, whose kernels have such a define in #pragma unroll, where nvcc expands no macro.
func IsConstexpr(s Source, define string) bool {
	name, _ := SplitDefine(define)
	return strings.Contains(name, "loop_unroll_factor") && slices.Contains(s.Defines, KernelTunerDefine)
}

// IsCUDASource reports whether a file needs compiling. hipify adds .hip to a file's name, and leaves its kernels as they are.
func IsCUDASource(path string) bool {
	return plainfile.HasExtension(strings.TrimSuffix(path, ".hip"), []string{".cu", ".cuh"})
}

// NamePattern matches a name, in a formula as in C++.
var NamePattern = regexp.MustCompile(`\b[A-Za-z_]\w*\b`)

// SubstituteNames replaces each name in the defines' values and in the entry's template arguments.
func SubstituteNames(s Source, replace func(name string) string) Source {
	after := func(text, separator string) string {
		if before, rest, found := strings.Cut(text, separator); found {
			return before + separator + NamePattern.ReplaceAllStringFunc(rest, replace)
		}
		return text
	}
	s.Entry, s.Defines = after(s.Entry, "<"), slices.Clone(s.Defines)
	for i, define := range s.Defines {
		s.Defines[i] = after(define, "=")
	}
	return s
}

// SubstituteBlock puts this block's size in the place of block, block_x, block_y and block_z.
func SubstituteBlock(s Source, block dim.Dim) Source {
	sizes := map[string]int{"block": block.Count(), "block_x": block.X, "block_y": block.Y, "block_z": block.Z}
	return SubstituteNames(s, func(name string) string {
		if size, ok := sizes[name]; ok {
			return strconv.Itoa(size)
		}
		return name
	})
}

// DefineDependsOnBlock reports whether a define's value names the block or one of its sides.
func DefineDependsOnBlock(define string) bool {
	return SubstituteBlock(Source{Defines: []string{define}}, dim.Of(1)).Defines[0] != define
}
