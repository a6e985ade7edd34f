// Package reference computes on the CPU what each built-in kernel must write.
package reference

import "github.com/blocksweep/blocksweep/internal/kernel/spec"

// Builtin is a kernel that ships with sweep. Its folder in kernels has its name.
type Builtin struct {
	Name         string
	CPUReference spec.CPUReference
}

// Builtins are in the order that `sweep kernels` lists them.
var Builtins = []Builtin{
	{"saxpy", saxpy}, {"saxpy-vec4", saxpy}, {"moveout", moveout}, {"integrate", integrate}, {"latency", latency},
	{"polynomial", polynomial}, {"polynomial-shared", polynomial}, {"reduce", reduce}, {"stencil", stencil},
}
