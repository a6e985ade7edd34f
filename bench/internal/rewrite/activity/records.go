package activity

import (
	"encoding/binary"
	"slices"
)

const (
	samplingBytes, recordBytes = 32, 32
	// maxMiddleWarps bounds the records between the edges.
	maxMiddleWarps = 1 << 14
	// headWaves is how many waves the first edge has, so that it shows SMs refilling. The last has one.
	headWaves = 3
)

// Sampling says which blocks of a launch keep records, so that any grid needs a megabyte or two.
// Both edges of the grid do, which marks where each SM starts and stops. Of the middle, one block in 2^strideLog2 does,
// at a place that rotates, so that it does not fall in step with a pattern in the work.
type Sampling struct {
	headBlocks, middleBlocks int64 // the last edge is what they leave of the grid
	gridBlocks               int64
	strideLog2               int
	warpsPerBlock            int
	blocksPerSM              int
	exceedsOneWave           bool
}

// NewSampling plans the records of a launch.
func NewSampling(grid int64, sms, blocksPerSM, warpsPerBlock int) Sampling {
	wave := int64(sms * blocksPerSM)
	s := Sampling{gridBlocks: grid, headBlocks: min(headWaves*wave, grid), warpsPerBlock: warpsPerBlock, blocksPerSM: blocksPerSM, exceedsOneWave: grid > wave}
	s.middleBlocks = max(0, grid-s.headBlocks-wave)
	for s.middleSlots()*int64(warpsPerBlock) > maxMiddleWarps {
		s.strideLog2++
	}
	return s
}

// middleSlots counts a last, partial group too. Its slot stays empty if the chosen place lies beyond it.
func (s Sampling) middleSlots() int64 { return (s.middleBlocks + 1<<s.strideLog2 - 1) >> s.strideLog2 }

// skippedBlocks counts the blocks that have no slot.
func (s Sampling) skippedBlocks() int64 { return s.middleBlocks - s.middleSlots() }

// RecordBufferBytes returns the size of the records, which must start as zeros.
func (s Sampling) RecordBufferBytes() int64 {
	return (s.gridBlocks - s.skippedBlocks()) * int64(s.warpsPerBlock) * recordBytes
}

// MaxRecordBufferBytes bounds Bytes on a GPU that holds this many warps.
func MaxRecordBufferBytes(residentWarps int) int64 {
	return int64((headWaves+1)*residentWarps+maxMiddleWarps) * recordBytes
}

// EncodeVariable returns the content of Variable for records at this device address.
func (s Sampling) EncodeVariable(records uint64) []byte {
	data := binary.LittleEndian.AppendUint64(nil, records)
	for _, word := range []int64{s.headBlocks, s.middleBlocks, int64(s.strideLog2), 1<<s.strideLog2 - 1, s.skippedBlocks(), int64(s.warpsPerBlock)} {
		data = binary.LittleEndian.AppendUint32(data, uint32(word))
	}
	return data
}

// weight returns how many blocks the one in this slot stands for.
func (s Sampling) weight(slot int64) float64 {
	if slot >= s.headBlocks && slot < s.headBlocks+s.middleSlots() {
		return float64(int64(1) << s.strideLog2)
	}
	return 1
}

// warpRecord is what one warp stored. Its clock is its SM's own.
type warpRecord struct {
	start, end        int64
	storeDoneCycle    int64  // when it had done the recording, which only sampled warps do
	sm, barrierCycles uint32 // the cycles that it spent at barriers
}

func readRecord(data []byte) warpRecord {
	le := binary.LittleEndian
	return warpRecord{
		start: int64(le.Uint64(data)), sm: le.Uint32(data[8:]), barrierCycles: le.Uint32(data[12:]),
		end: int64(le.Uint64(data[16:])), storeDoneCycle: int64(le.Uint64(data[24:])),
	}
}

// block is the records of one block's warps. They all count as active from the block's start,
// since a warp that its scheduler passes over holds its slot before it runs an instruction.
type block struct {
	records           []byte
	sm                uint32
	start, end        int64
	weight            float64 // how many blocks it stands for
	noneSkippedBefore bool    // every block before it has a slot too
}

func (b block) warps(yield func(warpRecord) bool) {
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

// completeBlocks returns those whose records are whole, in the order of the grid.
func (s Sampling) completeBlocks(r *Records) []block {
	r.blocks = slices.Grow(r.blocks[:0], len(r.Data)/recordBytes/s.warpsPerBlock)
	blocks, slot := r.blocks, int64(0)
	for data := range slices.Chunk(r.Data, s.warpsPerBlock*recordBytes) {
		first, whole := readRecord(data), true
		b := block{records: data, sm: first.sm, start: first.start, weight: s.weight(slot), noneSkippedBefore: slot < s.headBlocks || s.strideLog2 == 0}
		for w := range b.warps {
			b.start, b.end, whole = min(b.start, w.start), max(b.end, w.storeDoneCycle), whole && w.start != 0 && w.end >= w.start
		}
		slot++
		if whole {
			blocks = append(blocks, b)
		}
	}
	return blocks
}
