package bounds

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// VariableName tells the copy its bounds, and takes its counts. It holds the number of allocations, then each target's range
// and two counters, and then the allocations' ranges.
const VariableName = "sweep_bounds"

const headBytes, targetBytes, rangeBytes = 16, 32, 16

func targetOffset(target int) int { return headBytes + targetBytes*target }

// counterOffset takes twice a target's number, plus one for its writes.
func counterOffset(counter int) int { return targetOffset(counter/2) + rangeBytes + 4*(counter%2) }

// ReadbackBytes is how much of the Variable Overruns reads.
func (c *Copy) ReadbackBytes() int { return targetOffset(len(c.targets)) }

// Allocation is memory that a kernel may use.
type Allocation struct {
	Name         string
	Start, Bytes uint64
}

// Bounds are what one launch may use.
type Bounds struct {
	Allocations []Allocation
	Arguments   [][]byte
}

func (b Bounds) pointerOf(target origin) (address uint64, isKnown bool) {
	place := target.place
	if target.kind != argumentPointer || place.ParameterIndex >= len(b.Arguments) || place.Offset < 0 || place.Offset+8 > len(b.Arguments[place.ParameterIndex]) {
		return 0, false
	}
	return binary.LittleEndian.Uint64(b.Arguments[place.ParameterIndex][place.Offset:]), true
}

// allocationOf returns the allocation that a target must stay in. It is false if that is not known.
func (b Bounds) allocationOf(target origin) (Allocation, bool) {
	address, isKnown := b.pointerOf(target)
	if !isKnown {
		return Allocation{}, false
	}
	if i := slices.IndexFunc(b.Allocations, func(a Allocation) bool { return address-a.Start < a.Bytes }); i >= 0 {
		return b.Allocations[i], true
	}
	return Allocation{Name: "a null pointer's memory"}, address == 0
}

// EncodeBounds is what the Variable must start with before each launch.
func (c *Copy) EncodeBounds(b Bounds) []byte {
	allocations := slices.SortedFunc(slices.Values(b.Allocations), func(x, y Allocation) int { return cmp.Compare(x.Start, y.Start) })
	words := []uint64{uint64(len(allocations)), 0}
	for _, target := range c.targets {
		a, isKnown := b.allocationOf(target)
		if !isKnown {
			a.Bytes = math.MaxInt64
		}
		words = append(words, a.Start, a.Bytes, 0, 0)
	}
	for _, a := range allocations {
		words = append(words, a.Start, a.Bytes)
	}
	data, _ := binary.Append(nil, binary.LittleEndian, words) // they have a fixed size
	return data
}

// Overrun is one way in which a launch leaves its bounds.
type Overrun struct {
	Threads         int64
	OfDeclaredArray bool   // it is an array in shared, constant or local memory that they leave
	Text            string // completes "it …", as in "reads outside x"
	// isUnchecked means that its pointer lies in no allocation, so that only a copy for AnyArray can tell.
	isUnchecked bool
}

// Overruns takes the start of the Variable after a launch. It has an entry for each counter, most of them with no threads.
func (c *Copy) Overruns(b Bounds, data []byte) []Overrun {
	overruns := make([]Overrun, 2*len(c.targets))
	for counter := range overruns {
		target, name := c.targets[counter/2], "its arrays"
		a, isKnown := b.allocationOf(target)
		switch {
		case isKnown:
			name = a.Name
		case target.space == "local": // nvcc puts them all into one
			name = "its local arrays"
		case target.space == "const":
			name = "the constant array " + signature.VariableName(target.name)
		case target.space == "shared":
			name = "the shared array " + signature.VariableName(target.name)
		}
		overruns[counter] = Overrun{
			Threads: int64(binary.LittleEndian.Uint32(data[counterOffset(counter):])), OfDeclaredArray: target.kind == declaredArray,
			Text: []string{"reads", "writes"}[counter%2] + " outside " + name, isUnchecked: target.kind == argumentPointer && !isKnown,
		}
	}
	return overruns
}

// FirstOverrun returns the first with any threads, or the zero value.
func FirstOverrun(overruns []Overrun) Overrun {
	return lists.Find(overruns, func(o Overrun) bool { return o.Threads > 0 })
}

// FindNewOverrun returns an overrun of a launch that the program's own launch does not have, or the zero value. run makes one or the other.
func FindNewOverrun(run func(own bool, scope Scope) ([]Overrun, error)) (Overrun, error) {
	for _, scope := range []Scope{OwnArray, AnyArray} {
		tried, err := run(false, scope)
		if err != nil || !slices.ContainsFunc(tried, func(o Overrun) bool { return o.Threads > 0 || o.isUnchecked }) {
			return Overrun{}, err
		}
		own, err := run(true, scope)
		if err != nil {
			return Overrun{}, err
		}
		for i, o := range tried {
			if o.Threads > own[i].Threads && (scope == AnyArray || own[i].Threads == 0) {
				return o, nil
			}
		}
	}
	return Overrun{}, nil
}
