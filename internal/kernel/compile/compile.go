// Package compile turns a workload.Source into code that a GPU can load. It needs no GPU.
package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/kernel/object"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
)

// Arch returns a GPU's architecture, such as 90, or 0 with no GPU at hand.
func Arch(gpu occupancy.Limits) int { return 10*gpu.Major + gpu.Minor }

// archsToTryWithoutGPU are tried in turn where there is no GPU. Every toolkit since CUDA 11 knows the first, and it has bf16.
var archsToTryWithoutGPU = []int{80, 90, 100}

// ErrToolkit matches failures that are the machine's and not the source's, such as a missing compiler.
var ErrToolkit = errors.New("cannot compile here")

// Compiler loads sources, and compiles each only once. The zero value is ready, and safe for concurrent use.
type Compiler struct {
	// PathOrNVRTC is the path of an nvcc, or "nvrtc". If it is empty, nvcc is used where there is one.
	PathOrNVRTC string

	mutex   sync.Mutex
	backend backend

	artifacts        onceMap[artifact]
	toolchains       onceMap[toolchainIdentity] // of the backend, by options
	sourcesUnchanged onceMap[bool]              // see readsSameSources
}

type backend interface {
	name() string // for people
	// identity changes with the programs that these options would run, and with all that they are told beside the source.
	identity(ctx context.Context, options []string) (toolchainIdentity, error)
	// preprocess reads what compile would, and goes no further. The source may have errors.
	preprocess(ctx context.Context, u compileUnit) (filesRead, error)
	compile(ctx context.Context, u compileUnit) (artifact, error)
}

type toolchainIdentity struct {
	digest       string
	ptxasOptions string // its options, which decide what becomes of the PTX
}

type artifact struct {
	PTX           string
	Cubin         []byte
	Instance      string // the symbol of the template instance that was asked for
	Compiler      string
	Target        string   // the option that took the place of the unit's architecture, if any
	Redefined     []string // the defines that the source gives another value
	AssembledWith string
	Read          filesRead
}

// DependsOnArch reports whether Load looks at its arch.
func DependsOnArch(source workload.Source) bool {
	return source.PTX == "" && !plainfile.HasExtension(source.Path, []string{".ptx", ".cubin"})
}

// Load finds the source's kernel, compiled for an architecture such as 90. For 0 it takes one that the source compiles for.
func (c *Compiler) Load(ctx context.Context, source workload.Source, arch int) (*Code, error) {
	if source.PTX == "" && workload.IsCUDASource(source.Path) {
		return c.loadCUDA(ctx, source, arch)
	}
	if len(source.Include)+len(source.Defines)+len(source.Options) > 0 {
		return nil, fmt.Errorf("%s is compiled already, so it takes no include folders, defines or compiler options; name the .cu file", source.Path)
	}
	data, err := []byte(source.PTX), error(nil)
	if source.PTX == "" {
		if data, err = plainfile.Read(source.Path, limit.CodeBytes); err != nil {
			return nil, err
		}
	}
	o, err := object.Read(data, cmp.Or(arch, archsToTryWithoutGPU[0]))
	if err != nil {
		return nil, fmt.Errorf("%s %w", source.Path, err)
	}
	return newCode(o, source, nil)
}

// loadForLikelyArch returns the newest architecture's error, which is not about what the older ones lack.
func (c *Compiler) loadForLikelyArch(ctx context.Context, source workload.Source) (code *Code, err error) {
	for _, arch := range archsToTryWithoutGPU {
		next, nextErr := c.loadCUDA(ctx, source, arch)
		if err != nil && errors.Is(nextErr, ErrToolkit) {
			break
		}
		code, err = next, nextErr
		if _, rejected := errors.AsType[*Error](err); !rejected || slices.ContainsFunc(source.Options, archOptionPattern.MatchString) {
			break
		}
	}
	return code, err
}

func (c *Compiler) loadCUDA(ctx context.Context, source workload.Source, arch int) (*Code, error) {
	if arch == 0 {
		return c.loadForLikelyArch(ctx, source)
	}
	u, err := newUnit(source, arch)
	if err != nil {
		return nil, err
	}
	if u.isTuning = ctx.Value(tuningDeadlineKey{}) != nil; isTemplateInstance(source.Entry) {
		u.templateInstance = strings.Join(strings.Fields(source.Entry), " ")
	}
	made, err := c.compile(ctx, u)
	if err != nil {
		return nil, err
	}
	o, err := object.ReadPTX(made.PTX)
	if err != nil {
		return nil, fmt.Errorf("the output of %s %w", made.Compiler, err)
	}
	if made.Target != "" {
		u.options = slices.Concat([]string{made.Target}, u.options[1:])
	}
	o.Image, source.Entry = made.Cubin, cmp.Or(made.Instance, source.Entry)
	code, err := newCode(o, source, made.Read.kernelDeclarations())
	if err == nil {
		code.Compiler, code.ArchOption, code.ptxasOptions = made.Compiler, made.Target, made.AssembledWith
		code.unit, code.filesRead, code.redefinedMacros = &u, made.Read, made.Redefined
	}
	return code, err
}

// LoadWithTypes is Load, but also asks the compiler for the fields of structs, and for the types of an extern "C" kernel, whose name does not carry them.
func (c *Compiler) LoadWithTypes(ctx context.Context, source workload.Source, arch int) (*Code, error) {
	code, err := c.Load(ctx, source, arch)
	if err != nil || code.unit == nil {
		return code, err
	}
	if !code.HasSourceTypes {
		u := *code.unit
		u.addSignatureProbe(code.EntrySymbol)
		// It fails for a kernel in a namespace, which is then no worse off than its PTX.
		made, _ := c.compile(ctx, u)
		if types, ok := signature.ParameterTypesOfTemplateArgument(made.Instance); ok {
			code.setParameterTypes(types)
		}
	}
	if slices.ContainsFunc(code.Parameters, isStruct) {
		for i, fields := range c.structLayouts(ctx, code).Parameters {
			code.Parameters[i].Fields = fields
		}
	}
	return code, ctx.Err()
}

func (c *Compiler) ensureBackend() (err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.backend == nil {
		c.backend, err = findBackend(c.PathOrNVRTC)
	}
	return err
}

func (c *Compiler) compile(ctx context.Context, u compileUnit) (artifact, error) {
	if err := c.ensureBackend(); err != nil {
		return artifact{}, err
	}
	return c.artifacts.getOrCompute(ctx, u.key(), func() (artifact, error) { return c.compileWithDiskCache(ctx, u) })
}

// ClearMemoryCache frees the code that has been compiled so far.
func (c *Compiler) ClearMemoryCache() { c.artifacts.results.Clear() }

func (c *Compiler) compileWithDiskCache(ctx context.Context, u compileUnit) (artifact, error) {
	key, ptxas, err := c.cacheKey(ctx, u)
	if err != nil {
		return artifact{}, err
	}
	if err := compilerSlots.Acquire(ctx, 1); err != nil {
		return artifact{}, err
	}
	defer compilerSlots.Release(1)
	if made, ok := readCache(key); ok && c.readsSameSources(ctx, u, made.Read) {
		return made, nil
	}
	made, err := compileWithRetries(ctx, u, func(ctx context.Context) (artifact, error) { return c.backend.compile(ctx, u) })
	if err != nil {
		return made, err
	}
	made.Compiler, made.AssembledWith = c.backend.name(), ptxas
	if made.Read.Text != "" {
		writeCache(key, made)
	}
	return made, nil
}

func findBackend(program string) (backend, error) {
	roots := []string{os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), "/usr/local/cuda"}
	toolkits := lists.Filter(roots, func(root string) bool { return root != "" })
	switch {
	case strings.EqualFold(program, "nvrtc"):
		return findNVRTC(toolkits)
	case program != "":
		return findNVCC(program, nil)
	}
	if b, err := findNVCC("nvcc", toolkits); err == nil {
		return b, nil
	}
	if b, err := findNVRTC(toolkits); err == nil {
		return b, nil
	}
	return nil, fmt.Errorf("%w: there is neither an nvcc nor a libnvrtc.so. Install the CUDA toolkit and put it on PATH or in CUDA_HOME, "+
		"or compile elsewhere with nvcc -ptx and name the .ptx file", ErrToolkit)
}
