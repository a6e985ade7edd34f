package capture

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// maxOtherArgumentSets bounds the checks, since each set costs a launch of every size.
const maxOtherArgumentSets = 8

// AddOtherArgumentSets keeps the first few sets that differ from the launch's own. In each, an argument starts at a multiple of 8 bytes.
func (c *Capture) AddOtherArgumentSets(packed [][]byte) {
	if c.hasPoolParts { // other arguments would lead out of them
		return
	}
	for _, data := range packed {
		other := c.unpackArguments(data)
		same := func(known [][]byte) bool { return slices.EqualFunc(known, other, bytes.Equal) }
		if len(c.OtherArgumentSets) < maxOtherArgumentSets && !same(c.Arguments) && !slices.ContainsFunc(c.OtherArgumentSets, same) {
			c.OtherArgumentSets = append(c.OtherArgumentSets, other)
		}
	}
}

// unpackArguments leaves the launch's own pointers in place, since no other memory was saved, and its own bytes where the data ends.
func (c *Capture) unpackArguments(data []byte) (arguments [][]byte) {
	for _, own := range c.Arguments {
		argument := slices.Clone(own)
		for word := range slices.Chunk(argument, 8) {
			if len(word) < 8 || !c.inSavedAllocation(binary.LittleEndian.Uint64(word)) {
				copy(word, data)
			}
			data = data[min(8, len(data)):]
		}
		arguments = append(arguments, argument)
	}
	return arguments
}

// inSavedAllocation also counts an allocation's end, which an iterator may point to.
func (c *Capture) inSavedAllocation(address uint64) bool {
	return slices.ContainsFunc(c.Regions, func(r workload.Region) bool { return r.Symbol == "" && address-r.Address <= uint64(r.Bytes) })
}

func valuesOf(arguments [][]byte) []workload.Value {
	values := make([]workload.Value, len(arguments))
	for i, data := range arguments {
		values[i] = workload.Value{Name: fmt.Sprint("argument ", i+1), Bytes: data}
	}
	return values
}
