package activity

import (
	"encoding/binary"
	"slices"
)

const (
	samplingBytes, recordBytes = 32, 32
	// middleWarps bounds the records between the edges.
	middleWarps = 1 << 14
	// firstWaves is how many waves the first edge has, so that it shows SMs refilling. The last has one.
	firstWaves = 3
)

// Sampling says which blocks of a launch keep records, so that any grid needs a megabyte or two.
// Both edges of the grid do, which marks where each SM starts and stops. Of the middle, one block in 2^shift does,
// at a place that rotates, so that it does not fall in step with a pattern in the work.
type Sampling struct {
	edge, middle  int64 // blocks; the last edge is what they leave of the grid
	grid          int64
	shift         int
	warpsPerBlock int
	blocksPerSM   int
	manyWaves     bool
}

// NewSampling plans the records of a launch.
func NewSampling(grid int64, sms, blocksPerSM, warpsPerBlock int) Sampling {
	wave := int64(sms * blocksPerSM)
	s := Sampling{grid: grid, edge: min(firstWaves*wave, grid), warpsPerBlock: warpsPerBlock, blocksPerSM: blocksPerSM, manyWaves: grid > wave}
	s.middle = max(0, grid-s.edge-wave)
	for s.middleSlots()*int64(warpsPerBlock) > middleWarps {
		s.shift++
	}
	return s
}

// middleSlots counts a last, partial group too. Its slot stays empty if the chosen place lies beyond it.
func (s Sampling) middleSlots() int64 { return (s.middle + 1<<s.shift - 1) >> s.shift }

// unrecorded counts the blocks that have no slot.
func (s Sampling) unrecorded() int64 { return s.middle - s.middleSlots() }

// Bytes returns the size of the records, which must start as zeros.
func (s Sampling) Bytes() int64 {
	return (s.grid - s.unrecorded()) * int64(s.warpsPerBlock) * recordBytes
}

// MostBytes bounds Bytes on a GPU that holds this many warps.
func MostBytes(residentWarps int) int64 {
	return int64((firstWaves+1)*residentWarps+middleWarps) * recordBytes
}

// EncodeVariable returns the content of Variable for records at this device address.
func (s Sampling) EncodeVariable(records uint64) []byte {
	data := binary.LittleEndian.AppendUint64(nil, records)
	for _, word := range []int64{s.edge, s.middle, int64(s.shift), 1<<s.shift - 1, s.unrecorded(), int64(s.warpsPerBlock)} {
		data = binary.LittleEndian.AppendUint32(data, uint32(word))
	}
	return data
}

// weight returns how many blocks the one in this slot stands for.
func (s Sampling) weight(slot int64) float64 {
	if slot >= s.edge && slot < s.edge+s.middleSlots() {
		return float64(int64(1) << s.shift)
	}
	return 1
}

// record is what one warp stored. Its clock is its SM's own.
type record struct {
	start, end int64
	stored     int64  // when it had done the recording, which only sampled warps do
	sm, waited uint32 // the cycles that it spent at barriers
}

func readRecord(data []byte) record {
	le := binary.LittleEndian
	return record{
		start: int64(le.Uint64(data)), sm: le.Uint32(data[8:]), waited: le.Uint32(data[12:]),
		end: int64(le.Uint64(data[16:])), stored: int64(le.Uint64(data[24:])),
	}
}

// block is the records of one block's warps. They all count as active from the block's start,
// since a warp that its scheduler passes over holds its slot before it runs an instruction.
type block struct {
	records    []byte
	sm         uint32
	start, end int64
	weight     float64 // how many blocks it stands for
	inTurn     bool    // every block before it has a slot too
}

func (b block) warps(yield func(record) bool) {
	for data := range slices.Chunk(b.records, recordBytes) {
		if !yield(readRecord(data)) {
			return
		}
	}
}

// Records are what one launch stored. They can be used again for the next.
type Records struct {
	Data   []byte
	blocks []block
}

// Resize makes Data this long, and keeps nothing that it held.
func (r *Records) Resize(bytes int64) { r.Data = slices.Grow(r.Data[:0], int(bytes))[:bytes] }

// blocks returns those whose records are whole, in the order of the grid.
func (s Sampling) blocks(r *Records) []block {
	r.blocks = slices.Grow(r.blocks[:0], len(r.Data)/recordBytes/s.warpsPerBlock)
	blocks, slot := r.blocks, int64(0)
	for data := range slices.Chunk(r.Data, s.warpsPerBlock*recordBytes) {
		first, whole := readRecord(data), true
		b := block{records: data, sm: first.sm, start: first.start, weight: s.weight(slot), inTurn: slot < s.edge || s.shift == 0}
		for w := range b.warps {
			b.start, b.end, whole = min(b.start, w.start), max(b.end, w.stored), whole && w.start != 0 && w.end >= w.start
		}
		slot++
		if whole {
			blocks = append(blocks, b)
		}
	}
	return blocks
}
