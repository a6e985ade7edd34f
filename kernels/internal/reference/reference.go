// Package reference is what a built-in's folder hands to package kernels.
package reference

import "io/fs"

// Kernel is a built-in.
type Kernel struct {
	Files fs.FS // spec.yaml and the PTX that it names
	// Expect returns each output buffer by name, computed in float64.
	Expect func(Inputs) map[string]Output
}

// Inputs are the values before the launch.
type Inputs struct {
	Parameters map[string]float64               // derived ones and "threads" too
	Buffers    map[string]func(i int64) float64 // the randomly filled ones
}

// Output gives one element after one launch. It works an element at a time so that checking a sample
// of a large buffer costs no memory. Where written is false, the kernel must leave the element alone.
type Output func(i int64) (value float64, written bool)
