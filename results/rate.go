package results

import (
	"cmp"
	"fmt"

	"github.com/blocksweep/blocksweep/internal/element"
)

const (
	// maxL2Speedup is more than any GPU's L2 gains over its memory.
	maxL2Speedup = 16
	// maxTensorCoreSpeedup is more than any GPU's tensor cores gain over its FP32 lanes.
	maxTensorCoreSpeedup = 256
)

// FP32PeakGFLOPPerS counts a fused multiply-add as two.
func (d Device) FP32PeakGFLOPPerS(smMHz float64) float64 {
	return 2 * float64(d.SMs*d.Limits.FP32LanesPerSM()) * smMHz / 1e3
}

// countsArePlausible reports whether counts are whole, and are work that the GPU could do in this time.
func countsArePlausible(r *Run, c *Counts, us float64) bool {
	const leeway = 1.2 // the caches are simulated
	top := r.Ceilings
	return c.UncountedOpcode == "" && (!top.AllPlausible() || float64(c.DRAMSectors()) <= leeway*top.DRAMSectorsPerUS*us && float64(c.FP32Instructions) <= leeway*top.FP32InstructionsPerUS*us)
}

// DescribeImpossibleRate describes a row's rate if the GPU cannot reach it. Otherwise it returns "".
func (r *Run) DescribeImpossibleRate(row Row) string {
	s := row.Measured
	if s == nil {
		return ""
	}
	// A rate from the counts is no claim of the spec's.
	work := cmp.Or(row.Point.OwnWork, &Work{r.Kernel.MinDRAMBytes, r.Kernel.FLOPs})
	if work.Bytes > 0 && s.PeakBandwidthPct != nil && *s.PeakBandwidthPct > maxPlausibleBandwidthPct(r, work.Bytes) {
		return fmt.Sprintf("%.0f%% of the memory's peak bandwidth", *s.PeakBandwidthPct)
	}
	if work.FLOPs > 0 && s.GFLOPPerS != nil && s.SMMHz != nil {
		if peak := r.Device.FP32PeakGFLOPPerS(*s.SMMHz); peak > 0 && *s.GFLOPPerS > maxTensorCoreSpeedup*peak {
			return fmt.Sprintf("%.0f times the FP32 peak", *s.GFLOPPerS/peak)
		}
	}
	return ""
}

// maxPlausibleBandwidthPct lets L2 take its size off the traffic. From a cold start it saves only writes, which are still in it when the kernel ends.
func maxPlausibleBandwidthPct(r *Run, bytes float64) float64 {
	cached := min(bytes, float64(r.Device.L2Bytes))
	if r.Settings.Cache == Cold && r.Outputs != nil {
		var written float64
		for _, o := range r.Outputs {
			t, _ := element.Parse(o.Type) // one that is not known has no size
			written += float64(o.WrittenElements) * float64(t.Scalar.Bytes())
		}
		cached = min(cached, written)
	}
	return 100 * bytes / max(bytes-cached, bytes/maxL2Speedup)
}
