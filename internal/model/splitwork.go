package model

import (
	"cmp"

	"github.com/blocksweep/blocksweep/results"
)

// These causes arise only where a spec's grid splits the same work among more or fewer threads.

// threadPart is the part of the trend that is put down to work which every thread repeats.
// It counts only where the time follows the thread count, and at most in proportion to it.
func (m *Model) threadPart(p *results.Point) float64 {
	if !m.WorkIsSplit {
		return 1
	}
	threads := float64(p.Threads) / float64(m.Base.Threads)
	return min(max(m.trend.at(p)/m.DrainPart(p), min(1, threads)), max(1, threads))
}

// BytesInFlight is the data of the blocks that are resident at one time, in bytes. It is 0 if the spec does not give the bytes.
func (m *Model) BytesInFlight(p *results.Point) float64 {
	resident := min(p.Grid, int64(m.run.Device.SMs*p.Occupancy.BlocksPerSM))
	return cmp.Or(p.Work, &results.Work{Bytes: m.run.Kernel.Bytes}).Bytes * float64(resident) / float64(p.Grid)
}

// cachePart is the part of the trend that is put down to L2. It counts only at a size below the base
// whose resident blocks hold more data than L2 does, while the base's hold less.
func (m *Model) cachePart(p *results.Point) float64 {
	if l2 := float64(m.run.Device.L2Bytes); m.WorkIsSplit && p.Block < m.Base.Block && m.BytesInFlight(p) > l2 && m.BytesInFlight(m.Base) <= l2 {
		return max(1, m.trend.at(p)/m.DrainPart(p))
	}
	return 1
}

// namedPart is all of the trend that is put down to a cause.
func (m *Model) namedPart(p *results.Point) float64 {
	return m.DrainPart(p) * m.threadPart(p) * m.cachePart(p)
}

// UnnamedPart is the factor of the trend that is put down to no cause.
func (m *Model) UnnamedPart(p *results.Point) float64 { return m.trend.at(p) / m.namedPart(p) }
