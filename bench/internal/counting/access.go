package counting

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/ptx"
)

// The flags of an access, as in count.cu.
const (
	store = 1 << (8 + iota)
	atomic
	pastL1
	combined // the assembler joins a warp's integer additions at one address
	runs
)

// access is an instruction's use of memory.
type access struct {
	space  string // global, shared, local, or empty for a generic address
	base   string // a register or a symbol
	symbol bool
	offset int
	how    int
	guard  string
}

// accessesOf returns none for most instructions, and two for a copy.
func accessesOf(s ptx.Statement, symbols map[string]bool) (found []access) {
	name := s.Name()
	if !slices.Contains([]string{"ld", "ldu", "st", "atom", "red", "cp"}, name) || s.Has("param", "const", "bulk", "mbarrier") {
		return nil
	}
	for _, operand := range s.Operands {
		if !strings.HasPrefix(operand, "[") {
			continue
		}
		base, offset, _ := strings.Cut(strings.Trim(operand, "[]"), "+")
		bytes, _ := ptx.Integer(offset) // 0 if there is none
		a := access{base: strings.TrimSpace(base), offset: bytes, how: logBytes(s) | flagsOf(s), guard: s.Guard}
		a.symbol = symbols[a.base] || len(ptx.Names(a.base)) == 0 // or a number
		for _, space := range []string{"local", "shared", "global"} {
			if s.Has(space) {
				a.space = space
			}
		}
		if name == "cp" && found == nil {
			a.space = "shared"
		}
		found = append(found, a)
	}
	return found
}

func flagsOf(s ptx.Statement) int {
	switch name := s.Name(); {
	case name == "st":
		return store
	case name != "atom" && name != "red" && s.Has("cg", "cv", "volatile", "relaxed", "acquire"):
		return pastL1
	case name != "atom" && name != "red":
		return 0
	case s.Has("add") && s.Has("u32", "s32", "u64"):
		return atomic | combined
	}
	return atomic
}

// scoped gives some code the registers that the calls use.
func scoped(code ...string) string {
	return "{ .reg .pred %sweep_in; .reg .b64 %sweep_at; .reg .b32 %sweep_word, %sweep_how; " + strings.Join(code, " ") + " }\n\t"
}

// call is made by the whole warp in a block that counts. It counts the lanes that run the statement and meet a condition.
func (a access) call(function, condition, arguments string) string {
	return fmt.Sprintf("and.pred %%sweep_in, %s, %s; selp.u32 %%sweep_how, %d, 0, %%sweep_in; @%s call %s, (%s);",
		cmp.Or(condition, "1"), cmp.Or(a.guard, "1"), a.how|runs, counted, function, arguments)
}

// globalAccess is one whose share of a round trip is known only once its run is whole.
type globalAccess struct {
	access
	run  *run
	trip int // counted from 1; 0 if the warp does not wait for it
}

func (g globalAccess) String() string {
	const wholeTrip, shift = 64, 16
	a := g.access
	if g.trip > 0 {
		a.how |= max(1, wholeTrip/g.run.loads[g.trip]) << shift
	}
	address := fmt.Sprintf("mov.u64 %%sweep_at, %s; add.s64 %%sweep_at, %%sweep_at, %d;", a.base, a.offset)
	const simulate = "@" + simulating + " call sweep_simulate, (%sweep_at, %sweep_how);"
	if a.space == "global" {
		return scoped(address, a.call("sweep_count_global", "", "%sweep_at, %sweep_how"), simulate)
	}
	return scoped(address, "isspacep.global %sweep_in, %sweep_at;", a.call("sweep_count_global", "%sweep_in", "%sweep_at, %sweep_how"), simulate,
		"isspacep.shared %sweep_in, %sweep_at; cvt.u32.u64 %sweep_word, %sweep_at;", a.call("sweep_count_shared", "%sweep_in", "%sweep_word, %sweep_how, 1, 0"))
}

// word loads an address in shared or local memory. cvt takes a register of either width.
func (a access) word() string {
	if a.symbol {
		return "mov.u32 %sweep_word, " + a.base + ";"
	}
	return "cvt.u32.u32 %sweep_word, " + a.base + ";"
}

type localAccess struct{ access }

func (a localAccess) String() string {
	return scoped(a.word(), a.call("sweep_count_local", "", "%sweep_word, %sweep_how"))
}

// sharedGroup is a run's accesses to shared memory at fixed distances from one address. They all have the same conflicts, so one call counts them.
type sharedGroup struct {
	access
	offsets []int
	isQuad  func(base string) bool // known to be a multiple of 16
}

// joined is how many accesses of 16 bytes would do the same, or 0 if they would not.
func (g *sharedGroup) joined() int {
	offsets, bytes := slices.Compact(slices.Sorted(slices.Values(g.offsets))), 1<<(g.how&255)
	quads := slices.CompactFunc(slices.Clone(offsets), func(a, b int) bool { return a>>4 == b>>4 })
	if bytes < 4 || g.how&(atomic|pastL1) != 0 || 2*len(offsets)*bytes <= 16*len(quads) || !g.isQuad(g.base) {
		return 0
	}
	return len(quads)
}

func (g *sharedGroup) String() string {
	return scoped(g.word(), g.call("sweep_count_shared", "", fmt.Sprintf("%%sweep_word, %%sweep_how, %d, %d", len(g.offsets), g.joined())))
}
