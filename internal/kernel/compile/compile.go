// Package compile turns a workload.Source into code that a GPU can load. It needs no GPU.
package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/kernel/object"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/plainfile"
)

// Arch returns a GPU's architecture, such as 90, or 0 with no GPU at hand.
func Arch(gpu occupancy.Limits) int { return 10*gpu.Major + gpu.Minor }

// likelyArchs are tried in turn where there is no GPU. Every toolkit since CUDA 11 knows the first, and it has bf16.
var likelyArchs = []int{80, 90, 100}

// ErrToolkit matches failures that are the machine's and not the source's, such as a missing compiler.
var ErrToolkit = errors.New("cannot compile here")

// Compiler loads sources, and compiles each only once. The zero value is ready, and safe for concurrent use.
type Compiler struct {
	// Program is the path of an nvcc, or "nvrtc". If it is empty, nvcc is used where there is one.
	Program string

	mutex   sync.Mutex
	backend backend
	units   map[string]func() (artifact, error)
}

type backend interface {
	// name is for people, and identity changes whenever the compiler's output might.
	name() string
	identity() string
	compile(ctx context.Context, u unit) (artifact, error)
}

type artifact struct {
	PTX       string
	Cubin     []byte
	Instance  string // the symbol of the unit's
	Compiler  string
	Target    string   // the option that took the place of the unit's architecture, if any
	Redefined []string // the defines that the source gives another value
}

// DependsOnGPU reports whether Load looks at its arch.
func DependsOnGPU(source workload.Source) bool {
	return source.PTX == "" && !slices.Contains([]string{".ptx", ".cubin"}, strings.ToLower(filepath.Ext(source.Path)))
}

// Load finds the source's kernel, compiled for an architecture such as 90. For 0 it takes one that the source compiles for.
func (c *Compiler) Load(ctx context.Context, source workload.Source, arch int) (*Code, error) {
	if source.PTX == "" && workload.IsCUDA(source.Path) {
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
	o, err := object.Read(data, cmp.Or(arch, likelyArchs[0]))
	if err != nil {
		return nil, fmt.Errorf("%s %w", source.Path, err)
	}
	return newCode(o, source, nil)
}

// loadForAnyGPU returns the newest architecture's complaint, which is not about what the older ones lack.
func (c *Compiler) loadForAnyGPU(ctx context.Context, source workload.Source) (code *Code, err error) {
	for _, arch := range likelyArchs {
		next, nextErr := c.loadCUDA(ctx, source, arch)
		if err != nil && errors.Is(nextErr, ErrToolkit) {
			break
		}
		code, err = next, nextErr
		if _, rejected := errors.AsType[*Error](err); !rejected || slices.ContainsFunc(source.Options, archPattern.MatchString) {
			break
		}
	}
	return code, err
}

func (c *Compiler) loadCUDA(ctx context.Context, source workload.Source, arch int) (*Code, error) {
	if arch == 0 {
		return c.loadForAnyGPU(ctx, source)
	}
	u, err := newUnit(source, arch)
	if err != nil {
		return nil, err
	}
	if u.tuned = ctx.Value(forTuning{}) != nil; isInstance(source.Entry) {
		u.instance = strings.Join(strings.Fields(source.Entry), " ")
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
	code, err := newCode(o, source, u.declarations())
	if err == nil {
		code.Compiler, code.Target, code.unit, code.overridden = made.Compiler, made.Target, &u, made.Redefined
	}
	return code, err
}

// Inspect is Load, but also asks the compiler for the fields of structs, and for the types of an extern "C" kernel, whose name does not carry them.
func (c *Compiler) Inspect(ctx context.Context, source workload.Source, arch int) (*Code, error) {
	code, err := c.Load(ctx, source, arch)
	if err != nil || code.unit == nil {
		return code, err
	}
	if !code.Typed {
		u := *code.unit
		u.addSignature(code.Entry)
		// It fails for a kernel in a namespace, which is then no worse off than its PTX.
		made, _ := c.compile(ctx, u)
		if types, ok := signature.TypesInTemplate(made.Instance); ok {
			code.setTypes(types)
		}
	}
	if slices.ContainsFunc(code.Parameters, isStruct) {
		for i, fields := range c.layouts(ctx, code).Parameters {
			code.Parameters[i].Fields = fields
		}
	}
	return code, ctx.Err()
}

func (c *Compiler) compile(ctx context.Context, u unit) (artifact, error) {
	c.mutex.Lock()
	if c.backend == nil {
		b, err := findBackend(c.Program)
		if err != nil {
			c.mutex.Unlock()
			return artifact{}, err
		}
		c.backend, c.units = b, map[string]func() (artifact, error){}
	}
	key := u.digest(c.backend.identity())
	if c.units[key] == nil {
		c.units[key] = sync.OnceValues(func() (artifact, error) { return c.throughCache(ctx, u, key) })
	}
	result := c.units[key]
	c.mutex.Unlock()

	made, err := result()
	if err != nil {
		c.mutex.Lock()
		delete(c.units, key) // the cause may pass, as an interrupt does
		c.mutex.Unlock()
	}
	if errors.Is(err, context.Canceled) && ctx.Err() == nil { // it was another caller that gave up
		return c.compile(ctx, u)
	}
	return made, err
}

// Forget frees the code that has been compiled so far.
func (c *Compiler) Forget() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	clear(c.units)
}

func (c *Compiler) throughCache(ctx context.Context, u unit, key string) (artifact, error) {
	if made, ok := readCache(key); ok && u.cacheable {
		return made, nil
	}
	if err := cores.Acquire(ctx, 1); err != nil {
		return artifact{}, err
	}
	made, err := withinDeadline(ctx, u, func(ctx context.Context) (artifact, error) { return c.backend.compile(ctx, u) })
	cores.Release(1)
	if err != nil {
		return made, err
	}
	if made.Compiler = c.backend.name(); u.cacheable && u.unchanged() {
		writeCache(key, made)
	}
	return made, nil
}

func findBackend(program string) (backend, error) {
	var toolkits []string
	for _, root := range []string{os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), "/usr/local/cuda"} {
		if root != "" {
			toolkits = append(toolkits, root)
		}
	}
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
