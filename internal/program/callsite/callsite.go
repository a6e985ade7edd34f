// Package callsite turns the return addresses on a launch's stack into the lines of the user's source that led to it.
package callsite

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// Address is where a call returns to, as a module's file counts it.
type Address struct {
	Module        string
	ReturnAddress uint64
}

// Frame is one call. What the module does not tell is empty.
type Frame struct {
	Address
	Function, File string
	Line           int
}

// FileAndLine is FILE:LINE, or empty.
func (f Frame) FileAndLine() string {
	if f.File == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", f.File, f.Line)
}

// Key is the same for the calls of one line. With no line it tells every call apart.
func (f Frame) Key() string {
	if f.File == "" {
		return fmt.Sprintf("%s+%x", f.Module, f.ReturnAddress)
	}
	return f.FileAndLine()
}

// Finder reads each module once. The zero value is ready.
type Finder struct{ modules map[string]*module }

func (f *Finder) module(path string) *module {
	if f.modules == nil {
		f.modules = map[string]*module{}
	}
	if f.modules[path] == nil {
		f.modules[path] = openModule(path)
	}
	return f.modules[path]
}

var (
	// toolkitFile matches the files between a launch and the driver, which are not the user's to edit: nvcc's stubs, and installed headers.
	toolkitFile = regexp.MustCompile(`\.stub\.c$|/cuda_runtime\.h$|/crt/\w+\.h$|/include/(?:cccl|thrust|cub|cuda|c\+\+)/|^/usr/(?:include|lib)/|/Kokkos_\w+\.hpp$`)
	// toolkitFunction matches the runtime's own, for a module with no debug information.
	toolkitFunction = regexp.MustCompile(`^_*cuda[A-Z]|^libcudart|^__cudart|^cudart::|^_start$|^__libc_`)
	toolkitModule   = regexp.MustCompile(`/(?:libcudart|libc|libstdc\+\+|libgomp|libpthread)\.so[^/]*$`)
)

// CallPaths returns the user's calls that led to a kernel's launch, innermost first. There are several only where
// a function ends in a jump from one of several lines, and the stack cannot tell which.
func (f *Finder) CallPaths(stack []Address, symbol string) [][]Frame {
	paths := [][]Frame{nil}
	for i, at := range stack {
		if toolkitModule.MatchString(at.Module) {
			continue
		}
		m := f.module(at.Module)
		jumps := [][]Frame{nil}
		if i > 0 && stack[i-1].Module == at.Module {
			jumps = m.tailCallsBetween(at.ReturnAddress, stack[i-1].ReturnAddress)
		}
		var longer [][]Frame
		for _, path := range paths {
			for _, jumped := range jumps {
				longer = append(longer, slices.Concat(path, jumped, m.framesAt(at.ReturnAddress)))
			}
		}
		const mostPaths = 16
		paths = lists.First(longer, mostPaths)
	}
	for i := range paths {
		paths[i] = dropToolkitFrames(paths[i], signature.BaseName(signature.DemangledName(symbol)))
	}
	return paths
}

// dropToolkitFrames drops nvcc's stub, and the host function that it makes under the kernel's name. A wrapper of the user's may have that name too.
func dropToolkitFrames(frames []Frame, kernel string) []Frame {
	isStub := func(f Frame) bool { return strings.Contains(f.Function, "__device_stub_") }
	if i := slices.IndexFunc(frames, isStub); i >= 0 {
		for i < len(frames) && isStub(frames[i]) {
			i++
		}
		if i < len(frames) && signature.BaseName(frames[i].Function) == kernel {
			i++
		}
		frames = frames[i:]
	}
	hasLines := slices.ContainsFunc(frames, func(f Frame) bool { return f.File != "" })
	return slices.DeleteFunc(frames, func(f Frame) bool {
		if f.File != "" {
			return toolkitFile.MatchString(f.File)
		}
		return f.Function == "" || toolkitFunction.MatchString(f.Function) || !hasLines && signature.BaseName(f.Function) == kernel
	})
}
