package memory

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// Range is memory that a kernel gets through its arguments.
type Range struct {
	At                 cuda.Address
	Bytes              int64
	RestoredEachSample bool // before each sample
}

// alignment is the most that a kernel can expect of an allocation.
const alignment = 512

func (r Range) stride() int64 { return (r.Bytes + alignment - 1) / alignment * alignment }

// Copies give each launch of a batch its own copy of some ranges.
type Copies struct {
	Count int

	stream cuda.Stream
	ranges []Range
	starts []cuda.Address // of each range's copies, which lie end to end
}

// BytesPerCopy is what each copy of the ranges takes.
func BytesPerCopy(ranges []Range) int64 {
	return lists.Sum(ranges, Range.stride)
}

// NewCopies fills them with what the ranges hold now.
func (s *Set) NewCopies(ranges []Range, count int) (*Copies, error) {
	c := &Copies{Count: count, stream: s.kernels.Stream, ranges: ranges}
	for _, r := range ranges {
		// The margins are for reads past the ends, which the guard zones let a checked launch survive.
		margin, bytes := guardBytes(r.Bytes), int64(count)*r.stride()+alignment
		first, err := s.Allocator.allocWithMargins(bytes, margin)
		if err == nil {
			err = c.stream.Fill(first-cuda.Address(margin), 0, (bytes+2*margin)/4)
		}
		if err != nil {
			return nil, err
		}
		c.starts = append(c.starts, first+r.At%alignment)
	}
	return c, c.QueueFill(true)
}

// NewCopyWithGuardPages makes one copy of the ranges, each of which ends just before addresses that are not mapped.
func (s *Set) NewCopyWithGuardPages(device cuda.Device, ranges []Range) (*Copies, error) {
	const page, widestAccess = 2 << 20, 16
	c := &Copies{Count: 1, stream: s.kernels.Stream, ranges: ranges}
	for _, r := range ranges {
		bytes := (r.Bytes + widestAccess - 1) / widestAccess * widestAccess
		mapped := (bytes + page - 1) / page * page
		start, err := cuda.Address(0).Reserve(2 * mapped)
		if err == nil {
			err = s.Allocator.Map(device.Map, start, mapped)
		}
		if err != nil {
			return nil, err
		}
		c.starts = append(c.starts, start+cuda.Address(mapped-bytes))
	}
	return c, nil
}

// QueueFill copies the ranges that are restored, or all. It doubles the copies at each step, so that few calls are queued.
func (c *Copies) QueueFill(all bool) (err error) {
	for i, r := range c.ranges {
		if err != nil || !all && !r.RestoredEachSample {
			continue
		}
		err = c.stream.Copy(c.starts[i], r.At, r.Bytes)
		for done := 1; done < c.Count && err == nil; done *= 2 {
			err = c.stream.Copy(c.at(i, done), c.starts[i], int64(min(done, c.Count-done))*r.stride())
		}
	}
	return err
}

// QueueCopyBack puts one copy of each range in the original's place.
func (c *Copies) QueueCopyBack(nth int) (err error) {
	for i, r := range c.ranges {
		if err == nil {
			err = c.stream.Copy(r.At, c.at(i, nth), r.Bytes)
		}
	}
	return err
}

func (c *Copies) at(index, nth int) cuda.Address {
	return c.starts[index] + cuda.Address(int64(nth)*c.ranges[index].stride())
}

// Redirect returns arguments whose pointers into the ranges, or to their ends, point into one copy.
func (c *Copies) Redirect(args []cuda.Arg, nth int) []cuda.Arg {
	redirected := make([]cuda.Arg, len(args))
	for n, arg := range args {
		redirected[n] = slices.Clone(arg)
		for word := range slices.Chunk(redirected[n][:len(arg)&^7], 8) {
			at := cuda.Address(binary.LittleEndian.Uint64(word))
			for _, end := range []int64{0, 1} { // a range's start comes before its neighbour's end
				if i := slices.IndexFunc(c.ranges, func(r Range) bool { return at-r.At < cuda.Address(r.Bytes+end) }); i >= 0 {
					copy(word, (c.at(i, nth) + at - c.ranges[i].At).Arg())
					break
				}
			}
		}
	}
	return redirected
}

// BufferPointingTo returns a buffer in which the kernel that made it left a pointer into the ranges, or nil.
func (s *Set) BufferPointingTo(ranges []Range) (*Buffer, error) {
	const pieceBytes = 16 << 20
	for _, b := range s.Buffers {
		for done := int64(0); b.Fill.Kind == workload.MadeByKernel && done < b.CapacityBytes(); done += pieceBytes {
			piece := make([]byte, min(pieceBytes, b.CapacityBytes()-done))
			if err := (cmp.Or(b.Initial, b.Data) + cuda.Address(done)).Read(piece); err != nil {
				return nil, err
			}
			if pointsInto(piece, ranges) {
				return b, nil
			}
		}
	}
	return nil, nil
}

func pointsInto(data []byte, ranges []Range) bool {
	for ; len(data) >= 8; data = data[8:] {
		for _, r := range ranges {
			if cuda.Address(binary.LittleEndian.Uint64(data))-r.At <= cuda.Address(r.Bytes) {
				return true
			}
		}
	}
	return false
}
