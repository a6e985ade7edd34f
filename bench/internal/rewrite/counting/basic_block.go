package counting

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/ptx"
)

// basicBlock is instructions that a warp executes together, with no label or branch among them.
type basicBlock struct {
	mix instructionMix
	// tripsByRegister says after how many round trips to memory a register has its value, and tripsBeforeLastStore after how many the last store is issued.
	tripsByRegister      map[string]int
	tripsBeforeLastStore int
	mentions             map[string]int // in the function
	aligned              alignment
	loadsByTrip          map[int]int // in each round trip
	accesses             []*access
	mergeable            []*access // in shared memory, whose address and guard have not changed since
}

// maxBasicBlockInstructions keeps each of a basic block's tallies within a byte.
const maxBasicBlockInstructions = 190

// insertCountingCalls splits a function into basic blocks, and inserts the calls that count each.
func insertCountingCalls(c *rewrite.Copy, f *ptx.Function, symbols map[string]ptx.Declaration) {
	mentions, aligned := c.CountWordsInBodies(f), alignmentIn(f, symbols)
	for code := f.Code().Instructions; len(code) > 0; {
		r := &basicBlock{tripsByRegister: map[string]int{}, loadsByTrip: map[int]int{}, mentions: mentions, aligned: aligned}
		start := code[0].Start
		for more := true; more; code = code[1:] {
			r.addInstruction(code[0])
			more = len(code) > 1 && !r.endsBetween(code[0], code[1])
		}
		if r.mix != (instructionMix{}) {
			c.Insert(start, fmt.Sprintf("@%%sweep_counted call sweep_count_run, (%#x, %d);\n\t", r.mix.packed(), r.mix[flops]))
		}
		for _, a := range r.accesses {
			c.Insert(a.insertAt, "{ "+callRegisters+" "+strings.Join(r.countingCallsPTX(*a), " ")+" }\n\t")
		}
	}
}

// endsBetween lets nothing come between a call and the passing of its arguments or its result.
func (r *basicBlock) endsBetween(last, next *ptx.Instruction) bool {
	return last.Is("bra", "brx", "ret", "exit") || next.Labelled || r.mix[instructions] > maxBasicBlockInstructions && !next.Is("call") && !next.HasModifier("param")
}

func (r *basicBlock) addInstruction(in *ptx.Instruction) {
	for tally, n := range mixOf(in) {
		r.mix[tally] += n
	}
	written, read := in.Registers()
	// The compiler writes atom even where the old value is dropped.
	isRead := func(register string) bool { return r.mentions[register] > 1 }
	trips := r.tripsByRegister[strings.TrimPrefix(in.Guard, "!")]
	for _, name := range read {
		trips = max(trips, r.tripsByRegister[name])
	}
	if in.Is("bar", "barrier") {
		r.tripsBeforeLastStore = r.mix[roundTrips]
	}
	for _, used := range in.Accesses() {
		a := &access{Access: used, insertAt: in.Start, flags: flagsOf(in) | (bits.Len(uint(max(1, used.Bytes))) - 1), offsets: []int{used.Offset}}
		alike := slices.IndexFunc(r.mergeable, func(b *access) bool { return a.Base == b.Base && a.flags == b.flags && a.Guard == b.Guard })
		switch {
		case a.Space == "const":
			continue
		case a.Space == "shared" && alike >= 0:
			r.mergeable[alike].offsets = append(r.mergeable[alike].offsets, a.Offset)
			continue
		case a.Space == "shared":
			r.mergeable = append(r.mergeable, a)
		case a.Space == "local": // the warp is taken not to wait for it
		case in.Is("st", "red"), in.Is("atom") && !slices.ContainsFunc(written, isRead):
			r.tripsBeforeLastStore = max(r.tripsBeforeLastStore, cmp.Or(trips, r.mix[roundTrips]))
		default:
			// The assembler moves a load ahead of a store only if it is known to be read-only.
			if !in.HasModifier("nc") {
				trips = max(trips, r.tripsBeforeLastStore)
			}
			trips++
			r.loadsByTrip[trips]++
			a.roundTrip = trips
		}
		r.accesses = append(r.accesses, a)
	}
	r.mix[roundTrips] = max(r.mix[roundTrips], trips)
	for _, name := range written {
		r.tripsByRegister[name] = trips
		r.mergeable = slices.DeleteFunc(r.mergeable, func(a *access) bool { return a.Base == name || strings.TrimPrefix(a.Guard, "!") == name })
	}
}

// The flags of an access, as in count.cu.
const (
	store = 1 << (8 + iota)
	atomic
	bypassesL1
	warpAggregated // the assembler joins a warp's integer additions at one address
	laneActive
)

// access is one that a call counts. Its text is known only once its basic block is whole.
type access struct {
	ptx.Access
	insertAt, flags int // where the call goes; its flags, and the logarithm of its bytes
	roundTrip       int // in global memory, counted from 1; 0 if the warp does not wait for it
	// offsets are those of a basic block's accesses to shared memory from this address. They have the same conflicts, so one call counts them.
	offsets []int
}

func flagsOf(in *ptx.Instruction) int {
	switch {
	case in.Is("st"):
		return store
	case in.Is("atom", "red") && in.HasModifier("add") && in.HasModifier("u32", "s32", "u64"):
		return atomic | warpAggregated
	case in.Is("atom", "red"):
		return atomic
	case in.HasModifier("cg", "cv", "volatile", "relaxed", "acquire"):
		return bypassesL1
	}
	return 0
}

// callRegisters are declared in a scope around each access's calls.
const callRegisters = ".reg .pred %sweep_in; .reg .b64 %sweep_at; .reg .b32 %sweep_word, %sweep_how;"

// callPTX is made by the whole warp in a block that counts. It counts the lanes that run the instruction and meet a condition.
func (a access) callPTX(function, condition, arguments string) string {
	return fmt.Sprintf("and.pred %%sweep_in, %s, %s; selp.u32 %%sweep_how, %d, 0, %%sweep_in; @%%sweep_counted call %s, (%s);",
		cmp.Or(condition, "1"), cmp.Or(a.Guard, "1"), a.flags|laneActive, function, arguments)
}

// countingCallsPTX returns the code that counts an access.
func (r *basicBlock) countingCallsPTX(a access) []string {
	word := "cvt.u32.u32 %sweep_word, " + a.Base + ";" // cvt takes a register of either width
	if _, isSymbol := r.aligned.symbols[a.Base]; isSymbol || a.Names == nil {
		word = "mov.u32 %sweep_word, " + a.Base + ";"
	}
	const wholeTrip, shift = 64, 16
	if a.roundTrip > 0 {
		a.flags |= max(1, wholeTrip/r.loadsByTrip[a.roundTrip]) << shift
	}
	address := fmt.Sprintf("mov.u64 %%sweep_at, %s; add.s64 %%sweep_at, %%sweep_at, %d;", a.Base, a.Offset)
	const simulate = "@%sweep_simulating call sweep_simulate, (%sweep_at, %sweep_how);"
	switch a.Space {
	case "local":
		return []string{word, a.callPTX("sweep_count_local", "", "%sweep_word, %sweep_how")}
	case "shared":
		return []string{word, a.callPTX("sweep_count_shared", "", fmt.Sprintf("%%sweep_word, %%sweep_how, %d, %d", len(a.offsets), r.accessesIfVectorized(a)))}
	case "global":
		return []string{address, a.callPTX("sweep_count_global", "", "%sweep_at, %sweep_how"), simulate}
	}
	return []string{
		address, "isspacep.global %sweep_in, %sweep_at;", a.callPTX("sweep_count_global", "%sweep_in", "%sweep_at, %sweep_how"), simulate,
		"isspacep.shared %sweep_in, %sweep_at; cvt.u32.u64 %sweep_word, %sweep_at;",
		a.callPTX("sweep_count_shared", "%sweep_in", "%sweep_word, %sweep_how, 1, 0"),
	}
}

// accessesIfVectorized is how many accesses of 16 bytes to shared memory would do the same, or 0 if they would not.
func (r *basicBlock) accessesIfVectorized(a access) int {
	offsets, bytes := lists.SortedDistinct(a.offsets), 1<<(a.flags&255)
	quads := slices.CompactFunc(slices.Clone(offsets), func(x, y int) bool { return x>>4 == y>>4 })
	if bytes < 4 || a.flags&(atomic|bypassesL1) != 0 || 2*len(offsets)*bytes <= 16*len(quads) || r.aligned.lowZeroBits(a.Base) != align16Bits {
		return 0
	}
	return len(quads)
}
