package workload

import "github.com/blocksweep/blocksweep/internal/dim"

// Launch is a workload at one block size, with every value decided.
type Launch struct {
	Block dim.Dim
	// RefusedReason names the constraint that rules the size out. The other fields are then zero.
	RefusedReason string

	Grid    dim.Dim // in blocks
	Cluster dim.Dim // likewise; zero for none
	// Cooperative is nil where the code is to tell.
	Cooperative *bool
	// ThreadsWithWork is how many have work. Where the spec gives only a grid, that is all of them.
	ThreadsWithWork int64
	// MinThreadsForGrid is the smallest problem that would round up to this grid.
	MinThreadsForGrid int64
	SharedBytes       int // dynamic
	Source            Source
	RegisterCap       int // a tuned one; 0 for none
	Arguments         []Value
	BufferLengths     []int64 // in elements, for each of Workload.Buffers

	TrafficBytes float64 // the least that it moves to and from device memory; 0 if the spec does not say
	FLOPs        float64 // likewise
}

// SpareThreads returns how many threads are launched beyond those that have work.
func (l Launch) SpareThreads() int64 {
	return int64(l.Grid.Count())*int64(l.Block.Count()) - l.ThreadsWithWork
}

// IsCooperative is false until the spec or the code says otherwise.
func (l Launch) IsCooperative() bool { return l.Cooperative != nil && *l.Cooperative }
