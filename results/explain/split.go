package explain

import (
	"cmp"
	"fmt"

	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/results"
)

// These causes arise only where a spec's grid splits the same work among more or fewer threads.

// threadPart is the part of the trend that is put down to work which every thread repeats.
// It counts only where the time follows the thread count, and at most in proportion to it.
func (m *model) threadPart(p *results.Point) float64 {
	if !m.workIsSplit {
		return 1
	}
	threads := float64(p.Threads) / float64(m.base.Threads)
	return min(max(m.trend.at(p)/m.drainPart(p), min(1, threads)), max(1, threads))
}

// inFlight is the data of the blocks that are resident at one time, in bytes. It is 0 if the spec does not give the bytes.
func (m *model) inFlight(p *results.Point) float64 {
	resident := min(p.Grid, int64(m.run.Device.SMs*p.Occupancy.BlocksPerSM))
	return cmp.Or(p.Work, &results.Work{Bytes: m.run.Kernel.Bytes}).Bytes * float64(resident) / float64(p.Grid)
}

// cachePart is the part of the trend that is put down to L2. It counts only at a size below the base
// whose resident blocks hold more data than L2 does, while the base's hold less.
func (m *model) cachePart(p *results.Point) float64 {
	if l2 := float64(m.run.Device.L2Bytes); m.workIsSplit && p.Block < m.base.Block && m.inFlight(p) > l2 && m.inFlight(m.base) <= l2 {
		return max(1, m.trend.at(p)/m.drainPart(p))
	}
	return 1
}

// namedPart is all of the trend that is put down to a cause.
func (m *model) namedPart(p *results.Point) float64 {
	return m.drainPart(p) * m.threadPart(p) * m.cachePart(p)
}

func (n *narrator) perThreadWork(r *Row) string {
	return fmt.Sprintf("what every thread or block does once, such as combining partial results, is spread over less work. "+
		"Calculated: block %s splits the same problem among %.1f times as many threads as %s. Inferred by fitting the anchors: that accounts for %s. "+
		"Use smaller blocks, or give each block more to do.", r.Point.Label(), float64(r.Point.Threads)/float64(n.best.Point.Threads), n.best.Point.Label(), share(r))
}

func (n *narrator) l2Cache(r *Row) string {
	return fmt.Sprintf("small blocks keep so much data in use at once that what a block reads again has left the cache. "+
		"Calculated: the resident blocks work on %s at block %s and on %s at %s, and L2 holds %s. Inferred by fitting the anchors: that accounts for %s. "+
		"Use larger blocks, or keep a block's data in registers or shared memory.", count.Bytes(int64(n.model.inFlight(r.Point))), r.Point.Label(),
		count.Bytes(int64(n.model.inFlight(n.best.Point))), n.best.Point.Label(), count.Bytes(n.run.Device.L2Bytes), share(r))
}
