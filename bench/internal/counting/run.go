package counting

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/ptx"
)

// run is instructions that a warp executes together, with no label or branch among them.
type run struct {
	mix mix
	// trips says after how many round trips to memory a register has its value, and storeTrips after how many the last store is issued.
	trips      map[string]int
	storeTrips int
	isRead     func(registers []string) bool
	isQuad     func(base string) bool
	loads      map[int]int // in each round trip
	groups     []*sharedGroup
}

// longestRun keeps each of a run's tallies within a byte.
const longestRun = 190

func (r *run) String() string {
	if r.mix == (mix{}) {
		return ""
	}
	return fmt.Sprintf("@%%sweep_counted call sweep_count_run, (%#x, %d);\n\t", r.mix.packed(), r.mix[flops])
}

// take adds an instruction to the run, and returns the calls that count its accesses.
func (r *run) take(s ptx.Statement, accesses []access) (calls []fmt.Stringer) {
	if r.mix.add(mixOf(s)); len(s.Operands) == 0 {
		return nil
	}
	written, read := ptx.Names(s.Operands[0]), s.Operands[1:]
	if strings.HasPrefix(s.Operands[0], "[") {
		written, read = nil, s.Operands
	}
	trips := 0
	for _, name := range ptx.Names(s.Guard + " " + strings.Join(read, " ")) {
		trips = max(trips, r.trips[name])
	}
	if s.Name() == "bar" || s.Name() == "barrier" {
		r.storeTrips = r.mix[roundTrips]
	}
	for _, a := range accesses {
		switch {
		case a.space == "local":
			calls = append(calls, localAccess{a})
		case a.space == "shared":
			calls = append(calls, r.group(a)...)
		case a.how&store != 0 || s.Name() == "red" || s.Name() == "atom" && !r.isRead(written):
			r.storeTrips = max(r.storeTrips, cmp.Or(trips, r.mix[roundTrips]))
			calls = append(calls, globalAccess{a, r, 0})
		default:
			// The assembler moves a load ahead of a store only if it is known to be read-only.
			if !s.Has("nc") {
				trips = max(trips, r.storeTrips)
			}
			trips++
			r.loads[trips]++
			calls = append(calls, globalAccess{a, r, trips})
		}
	}
	r.mix[roundTrips] = max(r.mix[roundTrips], trips)
	for _, name := range written {
		r.trips[name] = trips
		r.groups = slices.DeleteFunc(r.groups, func(g *sharedGroup) bool { return g.base == name || strings.TrimPrefix(g.guard, "!") == name })
	}
	return calls
}

// group returns no call if an earlier one counts the access too.
func (r *run) group(a access) []fmt.Stringer {
	for _, g := range r.groups {
		if g.base == a.base && g.how == a.how && g.guard == a.guard {
			g.offsets = append(g.offsets, a.offset)
			return nil
		}
	}
	r.groups = append(r.groups, &sharedGroup{a, []int{a.offset}, r.isQuad})
	return []fmt.Stringer{r.groups[len(r.groups)-1]}
}
