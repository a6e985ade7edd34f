package gpu

import (
	"errors"

	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/activity"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/bounds"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/counting"
)

// CopyPurpose is what a copy of a kernel is rewritten for.
type CopyPurpose int

// The purposes.
const (
	ToTime CopyPurpose = iota // only its registers are capped
	ToRecordWarps
	ToCount
	ToCheckBounds
)

// Copy says how a kernel's PTX is rewritten. The zero Copy is the kernel itself.
type Copy struct {
	Purpose     CopyPurpose
	RegisterCap int          // 0 for none
	Scope       bounds.Scope // of a check of bounds
}

// CopyFor returns the copy that counts or checks a kernel with this many registers.
func CopyFor(purpose CopyPurpose, registers int) Copy {
	return Copy{Purpose: purpose, RegisterCap: counting.RegisterCapFor(registers), Scope: bounds.OwnArray}
}

var errNoPTX = errors.New("the file holds no PTX for this GPU; name the .cu or .ptx file, or a fatbin with such PTX")

// PTX returns the copy's text.
func (c Copy) PTX(text, entry string) (_ string, err error) {
	switch {
	case text == "":
		return "", errNoPTX
	case c.Purpose == ToCount:
		return counting.Rewrite(text, entry, c.RegisterCap)
	case c.Purpose == ToCheckBounds:
		checked, err := bounds.NewCheckedCopy(text, entry, c.RegisterCap, c.Scope)
		if err != nil {
			return "", err
		}
		return checked.PTX, nil
	case c.RegisterCap > 0:
		text, err = rewrite.CapRegisters(text, entry, c.RegisterCap)
	}
	if c.Purpose == ToRecordWarps && err == nil {
		return activity.InstrumentPTX(text, entry)
	}
	return text, err
}

// KernelCopyLaunch is a launch of a rewritten copy of the kernel.
type KernelCopyLaunch struct {
	Launch Launch
	Cubin  []byte // nil if the driver is to compile the copy
}
