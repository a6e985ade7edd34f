// Package cuda is a thin bridge to the CUDA driver API. It loads the driver at run time, so building needs no toolkit.
//
// Call Init first. A context belongs to an OS thread: Device.Open locks the calling goroutine to its thread,
// and every later call must come from that goroutine.
//
// It has only the calls that sweep uses. A failed call returns an *Error, which names the likely next step.
package cuda

// #cgo LDFLAGS: -ldl
// #include "bridge.h"
import "C"

import (
	"errors"
	"fmt"
	"sync"
)

// ErrNoGPU matches errors that mean this machine offers no GPU, as opposed to one that is broken or busy.
var ErrNoGPU = errors.New("no GPU found")

// Version is a CUDA version as the driver encodes it: 12040 is 12.4.
type Version int

func (v Version) String() string { return fmt.Sprintf("%d.%d", v/1000, v%1000/10) }

const oldestDriver Version = 12000

// Init loads and initialises the driver. Later calls return the first call's result.
func Init() error { return initOnce() }

var initOnce = sync.OnceValue(func() error {
	if message := C.sw_open(); message != nil {
		return fmt.Errorf("%w: the NVIDIA driver did not load (%s). Install the driver; in a container, "+
			"run with --gpus all and include \"compute\" in NVIDIA_DRIVER_CAPABILITIES", ErrNoGPU, C.GoString(message))
	}
	missing := C.sw_bind()
	if version, err := DriverVersion(); err == nil && version < oldestDriver {
		return fmt.Errorf("the NVIDIA driver supports CUDA %v, and sweep needs %v. Install driver 525 or newer", version, oldestDriver)
	}
	if err := check("cuInit", C.sw_cuInit(0)); err != nil {
		return err
	}
	if missing != nil {
		return fmt.Errorf("%s has no %s. Reinstall the NVIDIA driver, 525 or newer", libraryPath(), C.GoString(missing))
	}
	return nil
})

// DriverVersion returns the newest CUDA version that the driver supports.
func DriverVersion() (Version, error) {
	var version C.int
	err := check("cuDriverGetVersion", C.sw_cuDriverGetVersion(&version))
	return Version(version), err
}

func libraryPath() string { return C.GoString(C.sw_path()) }
