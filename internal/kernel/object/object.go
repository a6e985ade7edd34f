// Package object reads compiled device code: PTX, a cubin, or a fatbin of either. It needs no driver.
package object

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/ptx"
)

// Object is a file of device code.
type Object struct {
	Image     []byte // for the driver; nil if it is to compile the PTX
	PTX       string // empty for a bare cubin
	Kernels   []string
	Variables []ptx.Variable
	// CallsThroughPointers means that it takes the addresses of device functions.
	CallsThroughPointers bool

	module       *ptx.Module
	cubinEntries map[string]ptx.Entry // of a cubin
}

// ErrTileIR is said of code whose launches have no block size to choose.
var ErrTileIR = errors.New("is written in Tile IR, whose compiler chooses the block size; try other sizes of its tiles in the source instead")

const tileIRMagic = "\x7fTileIR\x00"

// Read tells the kind by the content. arch, as in 90, chooses among a fatbin's PTX.
func Read(data []byte, arch int) (*Object, error) {
	switch {
	case bytes.HasPrefix(data, []byte(elf.ELFMAG)):
		return readCubin(data)
	case bytes.HasPrefix(data, []byte(tileIRMagic)):
		return nil, ErrTileIR
	case bytes.HasPrefix(data, fatbinMagic):
		return readFatbin(data, arch)
	}
	return ReadPTX(plainfile.NormalizedText(data))
}

// ReadPTX reads PTX text.
func ReadPTX(text string) (*Object, error) {
	text = strings.TrimRight(text, "\x00")
	o := &Object{PTX: text, module: ptx.Parse(text)}
	if o.module.Version.Values == nil {
		return nil, errors.New("is not PTX, a cubin or a fatbin; make one with nvcc -ptx, -cubin or -fatbin, or name the .cu file")
	}
	for _, f := range o.module.Functions {
		if f.Body.End == len(o.module.Text) {
			line := plainfile.LineAt(o.module.Text, f.Body.Start)
			return nil, fmt.Errorf("is cut short: the { of %s on line %d is never closed; compile or copy it again", f.Name, line)
		}
		if f.IsKernel {
			o.Kernels = append(o.Kernels, f.Name)
		}
	}
	o.Variables, o.CallsThroughPointers = o.module.HostSettableVariables(), strings.Contains(o.module.Text, ".callprototype")
	return o, nil
}

// HasPTXFor reports whether there is PTX whose target is this very architecture, as in 90.
func (o *Object) HasPTXFor(arch int) bool {
	return o.PTX != "" && slices.ContainsFunc(o.module.Target.Values, func(target string) bool { return strings.TrimRight(target, "af") == fmt.Sprint("sm_", arch) })
}

// UnreadParameterWords is ptx.Module.UnreadParameterWords. It is nil if there is no PTX.
func (o *Object) UnreadParameterWords(name string) [][]bool {
	if o.PTX == "" {
		return nil
	}
	unread, _ := o.module.UnreadParameterWords(name) // the replay reports a kernel that is not there
	return unread
}

// Entry describes one of Kernels. Of a bare cubin's parameters, only the sizes are known.
func (o *Object) Entry(name string) (ptx.Entry, error) {
	if entry, ok := o.cubinEntries[name]; ok {
		return entry, nil
	}
	return o.module.Entry(name)
}
