package gpu

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// buffer is an argument's memory, with the copies that checking needs. Lengths count each lane of a vector.
type buffer struct {
	workload.Buffer
	scalar   element.Scalar
	capacity int64
	length   int64 // in the last trial; an input always has its capacity

	live   cuda.Address // the kernel's argument, with a guard zone on each side
	before cuda.Address // an in-out buffer's first content

	guard       cuda.Address // what the zones hold
	guardLength int64
	checksum    uint32 // of an input

	kept       cuda.Address // from a size that passed, a file or the reference kernel
	keptLength int64
	keptValue  Reduced
	scales     cuda.Address // a size word for each element, from a size that passed; 0 until they are needed
}

func (b *buffer) bytes(length int64) int64 { return length * int64(b.scalar.Bytes()) }

// words rounds up, as every allocation does.
func (b *buffer) words(length int64) int64 { return (b.bytes(length) + 3) / 4 }

func (b *buffer) at(base cuda.Address, index int64) cuda.Address {
	return base + cuda.Address(b.bytes(index))
}

// poison fills an out buffer before a trial. For floats of every width it is a NaN that arithmetic on good values never yields.
func (b *buffer) poison() uint64 {
	pattern := uint64(0xa5a5a5a5a5a5a5a5)
	if b.scalar.Float() {
		pattern = 0x7ff57ff57ff57ff5
	}
	return pattern >> (64 - 8*b.scalar.Bytes())
}

// PoisonIsCertain reports whether an untouched element was surely not written. In a narrow integer the poison
// is a value like any other, and so is an in-out buffer's first content.
func PoisonIsCertain(b workload.Buffer) bool {
	return b.Use == workload.Out && (b.Type.Scalar.Float() || b.Type.Scalar.Bytes() >= 4)
}

func (b *buffer) poisonWord() uint32 {
	return binary.LittleEndian.Uint32(slices.Repeat(binary.LittleEndian.AppendUint64(nil, b.poison())[:b.scalar.Bytes()], 4))
}

// allocation is memory that is yet to be allocated. Its address is that of what follows the margin.
type allocation struct {
	address       *cuda.Address
	bytes, margin int64
}

func (b *buffer) allocations() []allocation {
	size, guard := 4*b.words(b.capacity), b.bytes(b.guardLength)
	list := []allocation{{&b.live, size + 2*guard, guard}, {&b.guard, guard, 0}}
	if b.Check != workload.Nothing {
		list = append(list, allocation{&b.kept, size, 0})
	}
	if b.Use == workload.InOut {
		list = append(list, allocation{&b.before, size, 0})
	}
	return list
}

// flushBytes is twice the cache, because L2 does not evict strictly by age.
func (s *Session) flushBytes() int64 {
	if s.job.Cache == results.Warm {
		return 0
	}
	return 2 * s.Facts.Device.L2Bytes
}

func (s *Session) allocate() error {
	var list []allocation
	for i, described := range s.job.Buffers {
		b := &buffer{Buffer: described, scalar: described.Type.Scalar, capacity: s.job.longest(i) * int64(described.Type.Lanes)}
		if b.length = b.capacity; !s.job.NoGuards {
			b.guardLength = guardBytes(b.bytes(b.capacity)) / b.bytes(1)
		}
		s.buffers, list = append(s.buffers, b), append(list, b.allocations()...)
	}
	t := &s.timer
	list = append(list, allocation{&s.report, s.reportBytes(), 0},
		allocation{&t.clocks, clockBytes * (MaxBatch + 1), 0}, allocation{&t.highestClock, clockBytes, 0}, allocation{&t.flush, s.flushBytes(), 0})
	list = slices.DeleteFunc(list, func(a allocation) bool { return a.bytes == 0 })

	var needed int64
	for _, a := range list {
		needed += a.bytes
	}
	free, err := cuda.FreeBytes()
	if err == nil && needed > free {
		return fmt.Errorf("%s needs %s of GPU memory, with the copies that checking takes, and that is %s more than the %s that is free. "+
			"Use fewer threads, or stop the other programs on this GPU", s.job.Name, count.Bytes(needed), count.Bytes(needed-free), count.Bytes(free))
	}
	for i := 0; i < len(list) && err == nil; i++ {
		*list[i].address, err = cuda.Alloc(list[i].bytes)
		*list[i].address += cuda.Address(list[i].margin)
	}
	return err
}

// reset queues what comes before a trial with these lengths: out buffers are poisoned, in-out buffers restored, and guard zones laid.
func (s *Session) reset(lengths []int64) error {
	var failure firstError
	for i, b := range s.buffers {
		if b.Use != workload.In {
			b.length = lengths[i] * int64(b.Type.Lanes)
		}
		failure.note(s.restore(b))
		failure.note(s.layGuards(b))
	}
	return failure.err
}

func (s *Session) restore(b *buffer) error {
	switch b.Use {
	case workload.Out:
		return s.stream.Fill(b.live, b.poisonWord(), b.words(b.capacity))
	case workload.InOut:
		return s.stream.Copy(b.live, b.before, b.bytes(b.capacity))
	}
	return nil
}

// queueRestore comes before a sample's flush, which then evicts what it wrote.
func (s *Session) queueRestore() error {
	var failure firstError
	for _, b := range s.buffers {
		if b.Restore == workload.Always {
			failure.note(s.restore(b))
		}
	}
	return failure.err
}

// bytesOf puts the buffers' addresses into a value.
func (s *Session) bytesOf(v workload.Value) []byte {
	data := slices.Clone(v.Bytes)
	for _, p := range v.Pointers {
		copy(data[p.Offset:], s.buffers[p.Buffer].live.Arg())
	}
	return data
}
