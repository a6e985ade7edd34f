package memory

import (
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// IllegalWrite is a write to memory that is not an output's.
type IllegalWrite struct {
	Text    string // completes "the kernel …"
	PastEnd bool
	// FarOutside means that it may have reached other memory, such as the kept outputs.
	FarOutside bool

	ChangedInput      bool // it, or another write
	OnlyChangedInputs bool // no write was outside the buffers
}

// guardBytes keeps a large buffer on the boundary of a 2 MiB page, where an allocation of its own would be.
func guardBytes(bufferBytes int64) int64 {
	const small, page, most = 256 << 10, 2 << 20, 32 << 20
	if bufferBytes < page {
		return small
	}
	return min((bufferBytes/32+page-1)/page*page, most)
}

// fillGuardPattern chooses ordinary values that differ from buffer to buffer. With one pattern for all, a copy from
// one guard zone into another would not show; with NaNs an update in place would not, and with one sign, nor would a clamp.
func (s *Set) fillGuardPattern(b *Buffer) error {
	if b.guardLength == 0 {
		return nil
	}
	f := workload.Fill{Kind: workload.RandomIndices, A: 1, B: 100}
	if b.Fill.Kind == workload.RandomIndices {
		f = b.Fill // a stray read then finds an index that is safe to follow
	} else if b.Scalar.IsFloat() {
		f = workload.Fill{Kind: workload.Uniform, A: -16, B: 16}
	} else if least, _ := b.Scalar.Limits(); least < 0 && b.Use != workload.In {
		f.A = -100
	}
	f.Seed = ^b.Fill.Seed
	return s.kernels.Queue(helpers.FillCall(b.guardPattern, b.Scalar, b.guardLength, f))
}

func (b *Buffer) guardZones() []cuda.Address {
	if b.guardLength == 0 {
		return nil
	}
	return []cuda.Address{b.at(b.Data, -b.guardLength), b.at(b.Data, b.LengthInScalars)}
}

// A buffer's slots in the report.
const (
	checksumSlot       = iota
	firstGuardZoneSlot // two of them
	slotsPerBuffer     = 3
)

func (b *Buffer) checksumCall() helpers.Call {
	if b.Use != workload.In {
		return helpers.Call{}
	}
	return helpers.Call{Name: "checksum", Elements: b.words(), Args: []cuda.Arg{b.Data.Arg(), cuda.Uint64(uint64(b.words()))}}
}

func (s *Set) saveChecksums() error {
	slots, err := s.kernels.Report(lists.Map(s.Buffers, (*Buffer).checksumCall)...)
	for i, slot := range slots {
		s.Buffers[i].checksum = uint32(slot[0])
	}
	return err
}

// FindIllegalWrite looks at every guard zone and every input. It returns the first write that it finds, or nil.
func (s *Set) FindIllegalWrite() (*IllegalWrite, error) {
	calls := make([]helpers.Call, slotsPerBuffer*len(s.Buffers))
	for i, b := range s.Buffers {
		own := calls[i*slotsPerBuffer:]
		own[checksumSlot] = b.checksumCall()
		for n, at := range b.guardZones() {
			zone := helpers.Arrays{Got: at, Want: b.guardPattern, Before: b.guardPattern, Scalar: b.Scalar, Length: b.guardLength}
			own[firstGuardZoneSlot+n] = helpers.CompareCall(zone, helpers.EqualBits)
		}
	}
	slots, err := s.kernels.Report(calls...)
	if err != nil {
		return nil, err
	}
	var outside, inside []IllegalWrite
	far := false
	for i, b := range s.Buffers {
		own := slots[i*slotsPerBuffer:]
		if count, first, last := own[firstGuardZoneSlot+1].Differences(helpers.ExtraWrite); count > 0 {
			far = far || last >= b.guardLength/2
			text := fmt.Sprintf("wrote %s, past the end of its %d elements", b.rangeName(b.LengthInScalars+first, b.LengthInScalars+last), b.LengthInScalars/int64(b.Type.Components))
			outside = append(outside, IllegalWrite{PastEnd: true, Text: text})
		}
		if count, first, last := own[firstGuardZoneSlot].Differences(helpers.ExtraWrite); count > 0 {
			far = far || first < b.guardLength/2
			outside = append(outside, IllegalWrite{Text: fmt.Sprintf("wrote %s, before the start of the buffer", b.rangeName(first-b.guardLength, last-b.guardLength))})
		}
		if b.Use == workload.In && uint32(own[checksumSlot][0]) != b.checksum {
			inside = append(inside, IllegalWrite{Text: fmt.Sprintf("changed the input %s; if it is meant to, give it `use: in-out`", b.Name)})
		}
	}
	if all := slices.Concat(outside, inside); len(all) > 0 {
		all[0].FarOutside, all[0].ChangedInput, all[0].OnlyChangedInputs = far, len(inside) > 0, len(outside) == 0
		return &all[0], nil
	}
	return nil, nil
}
