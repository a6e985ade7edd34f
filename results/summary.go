package results

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blocksweep/blocksweep/internal/grid"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/smclock"
	"github.com/blocksweep/blocksweep/internal/stats"
)

// Summary is what a Run's samples add up to.
type Summary struct {
	BestBlock       *int     `json:"best_block"`           // the recommendation; nil if no size has a time
	BestShape       *Dim     `json:"best_shape,omitempty"` // in a sweep that has 2D or 3D blocks
	BestRowIndex    *int     `json:"best_row"`             // its place in Rows, which matters where they share a block size
	TiedBlocks      []int    `json:"tied_blocks"`          // ascending, the recommendation included
	TimerFloorUS    *float64 `json:"floor_us"`             // what the timer reads for an empty kernel; not subtracted from any time
	Rows            []Row    `json:"rows"`                 // one for each of Run.Points
	DriverSuggested *Row     `json:"suggested"`
	// CurrentRowIndex is the place in Rows of the block in use, if one was named.
	CurrentRowIndex *int `json:"current_row,omitempty"`
	// GainPct is the share of its time that the recommendation saves: 0 if the two are tied, and nil if it has no time.
	GainPct *float64 `json:"gain_pct,omitempty"`
	// LeastEnergyRowIndex is the place in Rows of the least energy for the same work, if that was measured.
	LeastEnergyRowIndex *int `json:"frugal_row,omitempty"`

	fastest *Stats // the lowest mean; nil if no size has a time
}

// Row is one point. Measured is nil unless its status is OK.
type Row struct {
	Point    *Point `json:"-"`
	Block    int    `json:"block"`
	Tied     bool   `json:"tied_with_best"`
	Measured *Stats `json:"measured"`
}

// Stats describes the samples of one block size.
type Stats struct {
	Samples          int      `json:"samples"`
	Outliers         int      `json:"outliers"`          // among Samples, left out of the mean
	LowClockSamples  int      `json:"low_clock_samples"` // among Samples, kept although the clock sagged
	MeanUS           float64  `json:"mean_us"`
	MedianUS         float64  `json:"median_us"`
	CI95US           *float64 `json:"ci95_us"`  // half-width; nil for a single sample
	SMMHz            *float64 `json:"sm_mhz"`   // median
	GBPerS           *float64 `json:"gb_per_s"` // from the spec's bytes, or else from the counts; nil with neither
	GFLOPPerS        *float64 `json:"gflop_per_s"`
	PeakBandwidthPct *float64 `json:"peak_bandwidth_pct"`
	// SlowerThanBestPct is how much longer than the recommendation it takes for the same work.
	SlowerThanBestPct float64 `json:"versus_best_pct"`

	allThreadsUS stats.Series // the times, as if for all of the kernel's threads
}

// Best returns the recommended row, or nil if no size has a time.
func (s Summary) Best() *Row { return s.rowAt(s.BestRowIndex) }

// Current returns the row of the block in use, or nil if none was named.
func (s Summary) Current() *Row { return s.rowAt(s.CurrentRowIndex) }

// LeastEnergy returns the row that takes the least energy, or nil if none was measured.
func (s Summary) LeastEnergy() *Row { return s.rowAt(s.LeastEnergyRowIndex) }

// Timed returns the rows that have a time.
func (s Summary) Timed() []Row {
	return lists.Filter(s.Rows, func(r Row) bool { return r.Measured != nil })
}

func (s Summary) rowAt(place *int) *Row {
	if place == nil {
		return nil
	}
	return &s.Rows[*place]
}

// Summarize computes the statistics, the tied set and the recommendation.
func (r *Run) Summarize() Summary {
	summary := Summary{TiedBlocks: []int{}}
	floor := r.Timing.EmptyKernel.statistics()
	if floor.SampleCount > 0 {
		summary.TimerFloorUS = &floor.Mean
	}
	var fastest *Stats
	screenedToo := brieflyTimedMayWin(r)
	mayWin := func(row *Row) bool {
		return row != nil && row.Measured != nil && (screenedToo || !row.Point.BrieflyTimed)
	}
	for i := range r.Points {
		row := rowOf(r, &r.Points[i])
		if mayWin(&row) && (fastest == nil || row.Measured.allThreadsUS.Mean < fastest.allThreadsUS.Mean) {
			fastest = row.Measured
		}
		if isCurrentLaunch(r, row.Point) {
			summary.CurrentRowIndex = &i
		}
		summary.Rows = append(summary.Rows, row)
	}
	if r.DriverSuggested != nil {
		summary.DriverSuggested = new(rowOf(r, r.DriverSuggested))
	}
	summary.fastest = fastest
	if fastest == nil {
		return summary
	}

	margin := stats.TieMargin(fastest.allThreadsUS.Mean, r.ResolutionUS())
	tied := func(row *Row) bool {
		return mayWin(row) && stats.Tied(row.Measured.allThreadsUS, fastest.allThreadsUS, margin)
	}
	var candidates []int
	for i := range summary.Rows {
		row := &summary.Rows[i]
		if tied(row) {
			row.Tied, summary.TiedBlocks = true, append(summary.TiedBlocks, row.Block)
			if row.Measured.allThreadsUS.Mean-fastest.allThreadsUS.Mean <= winnerShareOfTieMargin*max(margin, stats.TickMargin(row.Measured.allThreadsUS, fastest.allThreadsUS)) {
				candidates = append(candidates, i)
			}
		}
	}
	if tied(summary.DriverSuggested) {
		summary.DriverSuggested.Tied = true
	}
	summary.TiedBlocks = lists.SortedDistinct(summary.TiedBlocks)
	// Among rows of one block size a grid that loads the SMs evenly wins, and then the first: the smallest, or no padding or cap.
	uneven := func(i int) int64 { return min(r.Points[i].Grid%int64(max(1, r.Device.SMs)), 1) }
	best := slices.MinFunc(candidates, func(a, b int) int {
		return cmp.Or(comparePreferredSizes(r.Points[a].Block, r.Points[b].Block, 256),
			comparePreferredSizes(r.Points[a].BlockDim().X, r.Points[b].BlockDim().X, 32), cmp.Compare(uneven(a), uneven(b)))
	})
	if r.Tuning != nil || r.isTuningCurve {
		best = fastestOnCurve(r, summary.Rows, candidates)
	}
	if current := summary.Current(); current != nil && current.Measured != nil {
		if current.Tied { // no change is worth making
			best = *summary.CurrentRowIndex
		}
		summary.GainPct = new(100 * (1 - summary.Rows[best].Measured.MeanUS/current.Measured.MeanUS))
	}
	summary.BestRowIndex, summary.BestBlock, summary.BestShape = &best, new(r.Points[best].Block), r.Points[best].Shape
	summary.LeastEnergyRowIndex = leastEnergyIndex(r)
	summary.setVersusBest(summary.DriverSuggested)
	for i := range summary.Rows {
		summary.setVersusBest(&summary.Rows[i])
	}
	return summary
}

// TimedGridRows has a row for each of GridPoints that has a time.
func (r *Run) TimedGridRows() (rows []Row) {
	for i := range r.GridPoints {
		if row := rowOf(r, &r.GridPoints[i]); row.Measured != nil {
			rows = append(rows, row)
		}
	}
	return rows
}

// TimedRow finds a launch among Points and GridPoints. The row has no Measured unless that has a time.
func (r *Run) TimedRow(c grid.Choice) Row {
	for _, points := range [][]Point{r.Points, r.GridPoints} {
		if i := slices.IndexFunc(points, func(p Point) bool { return p.Choice() == c }); i >= 0 {
			return rowOf(r, &points[i])
		}
	}
	return Row{}
}

// IsClearlyFaster reports whether noise does not explain it. Both rows have a time.
func (r *Run) IsClearlyFaster(row, than Row) bool {
	a, b := row.Measured.allThreadsUS, than.Measured.allThreadsUS
	return a.Mean < b.Mean && !stats.Tied(b, a, stats.TieMargin(a.Mean, r.ResolutionUS()))
}

// scaleToAllThreads scales a point's cost to all of the kernel's threads, where the grid varies.
func scaleToAllThreads(r *Run, p *Point) float64 {
	if !r.Axis().WorkFollowsGrid {
		return 1
	}
	return float64(r.Kernel.Threads) / float64(p.WorkingThreads)
}

func leastEnergyIndex(r *Run) (place *int) {
	least := math.Inf(1)
	for i := range r.Points {
		if p := &r.Points[i]; p.Status == OK && p.Energy != nil && p.Energy.JoulesPerLaunch*scaleToAllThreads(r, p) < least {
			place, least = &i, p.Energy.JoulesPerLaunch*scaleToAllThreads(r, p)
		}
	}
	return place
}

func (s Summary) setVersusBest(row *Row) {
	if row != nil && row.Measured != nil {
		row.Measured.SlowerThanBestPct = 100 * (row.Measured.allThreadsUS.Mean/s.Best().Measured.allThreadsUS.Mean - 1)
	}
}

// winnerShareOfTieMargin keeps the recommendation well inside the margin, so that the next run finds it tied too.
const winnerShareOfTieMargin = 0.5

// comparePreferredSizes orders equally fast sizes without looking at their times, which noise would reorder:
// powers of two first, then nearest to the usual size, then smallest.
func comparePreferredSizes(a, b, usual int) int {
	notPowerOfTwo := func(block int) int { return min(bits.OnesCount(uint(block))-1, 1) }
	distance := func(block int) float64 { return math.Abs(math.Log2(float64(block) / float64(usual))) }
	return cmp.Or(cmp.Compare(notPowerOfTwo(a), notPowerOfTwo(b)), cmp.Compare(distance(a), distance(b)), cmp.Compare(a, b))
}

func rowOf(r *Run, p *Point) Row {
	row := Row{Point: p, Block: p.Block}
	if p.Status != OK {
		return row
	}
	series := p.Samples.statistics()
	s := &Stats{Samples: series.SampleCount, Outliers: series.OutlierCount, MeanUS: series.Mean, MedianUS: series.Median, allThreadsUS: series}
	if r.Axis().WorkFollowsGrid {
		times := slices.Clone(p.Samples.TimeUS)
		floats.Scale(scaleToAllThreads(r, p), times)
		s.allThreadsUS = stats.Describe(times, scaleToAllThreads(r, p)*p.Samples.TickUS)
	}
	work := cmp.Or(p.OwnWork, &Work{r.Kernel.MinDRAMBytes, r.Kernel.FLOPs})
	if work.Bytes > 0 {
		s.GBPerS = new(work.Bytes / s.allThreadsUS.Mean / 1e3)
	}
	if work.FLOPs > 0 {
		s.GFLOPPerS = new(work.FLOPs / s.allThreadsUS.Mean / 1e3)
	}
	if c := p.Counts; c != nil && !r.Axis().FixedBlock && countsArePlausible(r, c, series.Mean) {
		s.GBPerS = cmp.Or(s.GBPerS, new(float64(c.DRAMSectors())*SectorBytes/series.Mean/1e3))
		if c.FLOPs > 0 {
			s.GFLOPPerS = cmp.Or(s.GFLOPPerS, new(float64(c.FLOPs)/series.Mean/1e3))
		}
	}
	if series.HasInterval() {
		s.CI95US = &series.CI95HalfWidth
	}
	if peak := r.Device.PeakGBPerS; peak != nil && *peak > 0 && s.GBPerS != nil {
		s.PeakBandwidthPct = new(100 * *s.GBPerS / *peak)
	}
	if len(p.Samples.SMMHz) > 0 {
		s.SMMHz = new(stats.Median(p.Samples.SMMHz))
	}
	for _, mhz := range p.Samples.SMMHz {
		if steady := r.Timing.SteadySMMHz; steady != nil && smclock.IsLowBeyondDrift(mhz, *steady, r.Timing.ClockWanders) {
			s.LowClockSamples++
		}
	}
	row.Measured = s
	return row
}
