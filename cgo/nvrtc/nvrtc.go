// Package nvrtc is a thin bridge to NVIDIA's run-time compiler. It loads the library at run time, so building needs no toolkit.
package nvrtc

// #cgo LDFLAGS: -ldl
// #include "bridge.h"
import "C"

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

// ErrRejected matches a failure that is due to the source or the options.
var ErrRejected = errors.New("NVRTC rejected the source")

// Library is a loaded NVRTC. Its methods may be called from several goroutines.
type Library struct {
	Path         string
	Major, Minor int // its version
}

var loaded struct {
	sync.Mutex
	library *Library
}

// Open looks in these folders, and then where the loader does. A process keeps the first library that it finds.
func Open(folders []string) (*Library, error) {
	loaded.Lock()
	defer loaded.Unlock()
	for _, folder := range append(slices.Clip(folders), "") {
		for _, name := range []string{"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"} {
			if loaded.library == nil {
				loaded.library = open(filepath.Join(folder, name))
			}
		}
	}
	if loaded.library == nil {
		return nil, errors.New("libnvrtc.so did not load")
	}
	return loaded.library, nil
}

func open(name string) *Library {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	path := C.sw_nvrtc_open(cName)
	var major, minor C.int
	if path == nil || C.sw_nvrtcVersion(&major, &minor) != 0 {
		return nil
	}
	return &Library{Path: C.GoString(path), Major: int(major), Minor: int(minor)}
}

// Input is what to compile.
type Input struct {
	Source, Name string            // messages call the source by its name
	Kernel       string            // is instantiated, if not empty
	Headers      map[string]string // texts that take the place of files, by the name that an #include gives
	Options      []string
}

// Output is what a compilation makes. After a failure it has only the log.
type Output struct {
	PTX    string
	Cubin  []byte // empty for a virtual architecture
	Symbol string // of the kernel that was asked for
	Log    string
}

// Compile compiles a source.
func (*Library) Compile(in Input) (Output, error) {
	var owned []*C.char
	defer func() {
		for _, text := range owned {
			C.free(unsafe.Pointer(text))
		}
	}()
	inC := func(text string) *C.char {
		owned = append(owned, C.CString(text))
		return owned[len(owned)-1]
	}
	var names, headers, options []*C.char
	for name, text := range in.Headers {
		names, headers = append(names, inC(name)), append(headers, inC(text))
	}
	for _, option := range in.Options {
		options = append(options, inC(option))
	}
	kernel := inC(in.Kernel)
	var program C.sw_program
	if code := C.sw_nvrtcCreateProgram(&program, inC(in.Source), inC(in.Name), C.int(len(names)), unsafe.SliceData(headers), unsafe.SliceData(names)); code != 0 {
		return Output{}, fmt.Errorf("nvrtcCreateProgram: error %d", code)
	}
	defer C.sw_nvrtcDestroyProgram(&program)
	if in.Kernel != "" {
		if code := C.sw_nvrtcAddNameExpression(program, kernel); code != 0 {
			return Output{}, fmt.Errorf("nvrtcAddNameExpression: error %d", code)
		}
	}

	code := C.sw_nvrtcCompileProgram(program, C.int(len(options)), unsafe.SliceData(options))
	log := readOutput(func(n *C.size_t) C.uint { return C.sw_nvrtcGetProgramLogSize(program, n) },
		func(to *C.char) C.uint { return C.sw_nvrtcGetProgramLog(program, to) })
	out := Output{Log: strings.TrimRight(string(log), "\x00")}
	switch code {
	case 0:
	case C.SW_NVRTC_ERROR_COMPILATION, C.SW_NVRTC_ERROR_INVALID_OPTION:
		return out, ErrRejected
	default:
		return out, fmt.Errorf("nvrtcCompileProgram: error %d", code)
	}
	var symbol *C.char
	if in.Kernel != "" && C.sw_nvrtcGetLoweredName(program, kernel, &symbol) == 0 {
		out.Symbol = C.GoString(symbol)
	}
	ptx := readOutput(func(n *C.size_t) C.uint { return C.sw_nvrtcGetPTXSize(program, n) },
		func(to *C.char) C.uint { return C.sw_nvrtcGetPTX(program, to) })
	out.PTX = strings.TrimRight(string(ptx), "\x00")
	out.Cubin = readOutput(func(n *C.size_t) C.uint { return C.sw_nvrtcGetCUBINSize(program, n) },
		func(to *C.char) C.uint { return C.sw_nvrtcGetCUBIN(program, to) })
	return out, nil
}

// readOutput returns nil if the program has no such part.
func readOutput(size func(*C.size_t) C.uint, content func(*C.char) C.uint) []byte {
	var n C.size_t
	if size(&n) != 0 || n == 0 {
		return nil
	}
	data := make([]byte, n)
	if content((*C.char)(unsafe.Pointer(&data[0]))) != 0 {
		return nil
	}
	return data
}
