package cuda

// #include "bridge.h"
import "C"

import (
	"cmp"
	"runtime"
	"unsafe"
)

// CompilePTX returns a cubin for LoadImage. Call it from goroutines other than the one that opened the context:
// several can compile at once, whereas the driver takes calls of LoadPTX one at a time.
func (c Context) CompilePTX(ptx string) (cubin []byte, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := check("cuCtxSetCurrent", C.sw_cuCtxSetCurrent(c.handle)); err != nil {
		return nil, err
	}
	var link C.sw_link
	if err := check("cuLinkCreate_v2", C.sw_cuLinkCreate_v2(0, nil, nil, &link)); err != nil {
		return nil, err
	}
	text := unsafe.Pointer(C.CString(ptx))
	defer C.free(text)
	defer func() { err = cmp.Or(err, check("cuLinkDestroy", C.sw_cuLinkDestroy(link))) }()
	if err := check("cuLinkAddData_v2", C.sw_cuLinkAddData_v2(link, C.SW_CU_JIT_INPUT_PTX, text, C.size_t(len(ptx)+1), nil, 0, nil, nil)); err != nil {
		return nil, err
	}
	var image unsafe.Pointer
	var bytes C.size_t
	if err := check("cuLinkComplete", C.sw_cuLinkComplete(link, &image, &bytes)); err != nil {
		return nil, err
	}
	return C.GoBytes(image, C.int(bytes)), nil
}
