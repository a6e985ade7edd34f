package cuda

// #include "bridge.h"
import "C"

import "fmt"

// Error is a failed driver call.
type Error struct {
	Call string // the driver's symbol
	Code int    // the CUresult
	Name string // such as CUDA_ERROR_OUT_OF_MEMORY
	Text string // the driver's description
	Fix  string // the likely next step; may be empty
}

func (e *Error) Error() string {
	message := fmt.Sprintf("%s: %s (%d)", e.Call, e.Name, e.Code)
	if e.Text != "" {
		message += ", " + e.Text
	}
	if e.Fix != "" {
		message += ". " + e.Fix
	}
	if e.Is(ErrNoGPU) {
		return ErrNoGPU.Error() + ": " + message
	}
	return message
}

// Is matches ErrNoGPU for the codes that mean it.
func (e *Error) Is(target error) bool {
	return target == ErrNoGPU && (e.Code == C.SW_CUDA_ERROR_NO_DEVICE || e.Code == C.SW_CUDA_ERROR_STUB_LIBRARY)
}

// IsFault reports whether a kernel crashed. Every later call in this process fails too.
func (e *Error) IsFault() bool {
	switch e.Code {
	case C.SW_CUDA_ERROR_ILLEGAL_ADDRESS, C.SW_CUDA_ERROR_ASSERT, C.SW_CUDA_ERROR_HARDWARE_STACK_ERROR,
		C.SW_CUDA_ERROR_ILLEGAL_INSTRUCTION, C.SW_CUDA_ERROR_MISALIGNED_ADDRESS,
		C.SW_CUDA_ERROR_INVALID_ADDRESS_SPACE, C.SW_CUDA_ERROR_INVALID_PC, C.SW_CUDA_ERROR_LAUNCH_FAILED, C.SW_CUDA_ERROR_TENSOR_MEMORY_LEAK:
		return true
	}
	return false
}

// Timeout reports whether the display's watchdog ended a kernel. Every later call in this process fails too.
func (e *Error) Timeout() bool { return e.Code == C.SW_CUDA_ERROR_LAUNCH_TIMEOUT }

// IsLaunchRefused reports whether a launch did not start, because its shape does not fit on an SM or does not suit the kernel.
func (e *Error) IsLaunchRefused() bool {
	return e.Code == C.SW_CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES || e.Code == C.SW_CUDA_ERROR_INVALID_CLUSTER_SIZE ||
		e.Code == C.SW_CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE || e.Code == C.SW_CUDA_ERROR_INVALID_VALUE && e.Call == "cuLaunchKernel"
}

// OutOfMemory reports whether an allocation failed. The context stays usable.
func (e *Error) OutOfMemory() bool { return e.Code == C.SW_CUDA_ERROR_OUT_OF_MEMORY }

// NotFound reports whether a module lacks a name.
func (e *Error) NotFound() bool { return e.Code == C.SW_CUDA_ERROR_NOT_FOUND }

// BadCode reports whether a module is damaged, or was compiled for another GPU.
func (e *Error) BadCode() bool {
	return e.Code == C.SW_CUDA_ERROR_INVALID_PTX || e.Code == C.SW_CUDA_ERROR_INVALID_IMAGE || e.Code == C.SW_CUDA_ERROR_NO_BINARY_FOR_GPU
}

// CannotCompile reports whether this driver compiles no PTX, or none so new.
func (e *Error) CannotCompile() bool {
	return e.Code == C.SW_CUDA_ERROR_UNSUPPORTED_PTX_VERSION || e.Code == C.SW_CUDA_ERROR_JIT_COMPILER_NOT_FOUND || e.Code == C.SW_CUDA_ERROR_JIT_COMPILATION_DISABLED
}

func check(call string, result C.sw_result) error {
	if result == 0 {
		return nil
	}
	e := &Error{Call: call, Code: int(result), Name: "CUDA error"}
	var name, text *C.char
	if C.sw_cuGetErrorName(result, &name) == 0 {
		e.Name = C.GoString(name)
	}
	if C.sw_cuGetErrorString(result, &text) == 0 {
		e.Text = C.GoString(text)
	}
	e.Fix = likelyFix(e)
	return e
}

func likelyFix(e *Error) string {
	switch e.Code {
	case C.SW_CUDA_ERROR_STUB_LIBRARY:
		return libraryPath() + " is the toolkit's stub, not the driver. Take its folder out of LD_LIBRARY_PATH"
	case C.SW_CUDA_ERROR_NO_DEVICE:
		return "Check nvidia-smi and CUDA_VISIBLE_DEVICES; in a container, run with --gpus all"
	case C.SW_CUDA_ERROR_OUT_OF_MEMORY:
		return "Use fewer threads, or stop the other programs on this GPU"
	case C.SW_CUDA_ERROR_DEVICE_UNAVAILABLE:
		return "Another process holds this GPU exclusively. Wait for it, or choose another GPU"
	case C.SW_CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
		return "Update the driver, or compile with a toolkit no newer than the driver"
	case C.SW_CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
		return "Install the driver's libnvidia-ptxjitcompiler.so.1, or mount it into the container"
	case C.SW_CUDA_ERROR_JIT_COMPILATION_DISABLED:
		return "Unset CUDA_DISABLE_PTX_JIT"
	case C.SW_CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
		return "Use a smaller block or fewer registers"
	case C.SW_CUDA_ERROR_LAUNCH_TIMEOUT:
		return "Use fewer threads, or a GPU that drives no display"
	case C.SW_CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, C.SW_CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
		return libraryPath() + " does not match the kernel module. Reboot after a driver update, or take cuda-compat out of the library path"
	case C.SW_CUDA_ERROR_SYSTEM_NOT_READY:
		return "Start nvidia-fabricmanager"
	case C.SW_CUDA_ERROR_ECC_UNCORRECTABLE, C.SW_CUDA_ERROR_CONTAINED, C.SW_CUDA_ERROR_UNKNOWN:
		return "Check the GPU with nvidia-smi, and dmesg for Xid messages"
	}
	if e.BadCode() {
		return "Compile the kernel again, for this GPU's architecture or an older one"
	}
	if e.IsFault() {
		return "Run the same command under `compute-sanitizer --target-processes all` to find the place"
	}
	return ""
}
