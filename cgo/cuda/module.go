package cuda

// #include "bridge.h"
import "C"

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unsafe"

	"github.com/blocksweep/blocksweep/internal/ptx"
)

// Module is loaded device code.
type Module struct{ handle C.sw_module }

// LoadPTX compiles PTX for the current device. A failure carries the JIT compiler's log.
func LoadPTX(text string) (Module, error) { return Load(text, nil) }

// Load loads PTX, a cubin or a fatbin. The keys are values of CUjit_option, and each must be one that takes a number.
func Load(content string, options map[uint32]uint32) (Module, error) {
	var given []C.uint32_t
	for _, option := range slices.Sorted(maps.Keys(options)) {
		given = append(given, C.uint32_t(option), C.uint32_t(options[option]))
	}
	const logSize = 16 << 10
	image, log := C.CString(content), (*C.char)(C.calloc(logSize, 1))
	defer C.free(unsafe.Pointer(image))
	defer C.free(unsafe.Pointer(log))

	var module Module
	result := C.sw_load_module(&module.handle, image, unsafe.SliceData(given), C.uint(len(options)), log, logSize-1)
	err := check("cuModuleLoadDataEx", result)
	if err == nil {
		return module, nil
	}
	if result == C.SW_CUDA_ERROR_UNSUPPORTED_PTX_VERSION {
		driver, versionErr := DriverVersion()
		if isa := ptx.Parse(content).Version.Values; isa != nil && versionErr == nil {
			err = fmt.Errorf("the PTX is ISA %s and the driver supports CUDA %v: %w", isa[0], driver, err)
		}
	}
	if text := strings.TrimSpace(C.GoString(log)); text != "" {
		err = errors.Join(err, errors.New(text))
	}
	return Module{}, err
}

// Unload frees the module's code and variables. Its Functions must not be used again.
func (m Module) Unload() error { return check("cuModuleUnload", C.sw_cuModuleUnload(m.handle)) }

// Function returns the kernel with this entry name.
func (m Module) Function(name string) (Function, error) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	var function Function
	if err := check("cuModuleGetFunction", C.sw_cuModuleGetFunction(&function.handle, m.handle, cName)); err != nil {
		return Function{}, fmt.Errorf("kernel %q: %w", name, err)
	}
	return function, nil
}

// Variable returns the address and the size of a global or constant variable.
func (m Module) Variable(name string) (_ Address, bytes int64, _ error) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	var address C.sw_address
	var size C.size_t
	if err := check("cuModuleGetGlobal_v2", C.sw_cuModuleGetGlobal_v2(&address, &size, m.handle, cName)); err != nil {
		return 0, 0, fmt.Errorf("variable %q: %w", name, err)
	}
	return Address(address), int64(size), nil
}
