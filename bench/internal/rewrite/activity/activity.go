package activity

import (
	"errors"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/results"
)

// maxBlockStartCycles is well above the time that a GPU takes to start a block on an SM with room for it.
const maxBlockStartCycles = 1500

// smTimeline is when an SM got its first block and its last, and when its last warp ended.
type smTimeline struct {
	firstStart, lastStart, end int64
	residentBlockEnds          []int64 // of the blocks that are resident
}

// Activity sums up the records of one launch.
func (s Sampling) Activity(records *Records, warpsPerSM int) (results.Activity, error) {
	blocks := s.completeBlocks(records)
	sms := s.smTimelines(blocks)
	var busy, refilling float64 // cycles, over all SMs
	for _, sm := range sms {
		busy, refilling = busy+float64(sm.end-sm.firstStart), refilling+float64(sm.lastStart-sm.firstStart)
	}

	var active, steady, waited float64 // cycles, over all warps
	var warps, lives, squares float64
	for _, b := range blocks {
		until := sms[b.sm].lastStart
		for w := range b.warps {
			// Only the sampled warps spend time on recording, so that part stands for no others.
			active += b.weight*float64(w.end-b.start) + float64(w.storeDoneCycle-w.end)
			steady += b.weight*float64(min(w.end, until)-b.start) + float64(min(w.storeDoneCycle, until)-min(w.end, until))
			life := float64(w.end - w.start)
			warps, lives, squares = warps+b.weight, lives+b.weight*life, squares+b.weight*life*life
			waited += b.weight * float64(w.barrierCycles)
		}
	}
	if active <= 0 {
		return results.Activity{}, errors.New("no warp left a record")
	}
	percent := func(warpCycles, cycles float64) float64 { return min(100, 100*warpCycles/cycles/float64(warpsPerSM)) }
	activity := results.Activity{AchievedOccupancyPct: percent(active, busy), BarrierWaitPct: min(100, 100*waited/active)}
	if lives > 0 {
		activity.WarpTimeSpreadPct = 100 * math.Sqrt(max(0, warps*squares/(lives*lives)-1))
	}
	if s.exceedsOneWave && refilling > 0 {
		activity.SteadyOccupancyPct = new(percent(steady, refilling))
	}
	return activity, nil
}

// smTimelines finds each SM's timeline, and moves back the start of blocks that must have been resident earlier.
// Busy warps can keep a new block from its first instruction for tens of thousands of cycles.
// Where blocks were left out, the turns cannot be followed, and the mean of those waits is used.
func (s Sampling) smTimelines(blocks []block) map[uint32]*smTimeline {
	sms := map[uint32]*smTimeline{}
	var hidden, refills int64
	for i := range blocks {
		b := &blocks[i]
		sm := sms[b.sm]
		if sm == nil {
			sm = &smTimeline{firstStart: b.start, lastStart: b.start}
			sms[b.sm] = sm
		}
		switch {
		case !b.noneSkippedBefore:
			b.start -= hidden / max(refills, 1)
		case len(sm.residentBlockEnds) < s.blocksPerSM:
			sm.residentBlockEnds = append(sm.residentBlockEnds, b.end)
		default:
			freed := slices.Index(sm.residentBlockEnds, slices.Min(sm.residentBlockEnds))
			wait := max(0, b.start-max(sm.residentBlockEnds[freed], sm.lastStart)-maxBlockStartCycles)
			b.start, sm.residentBlockEnds[freed] = b.start-wait, b.end
			hidden, refills = hidden+wait, refills+1
		}
		sm.firstStart, sm.lastStart, sm.end = min(sm.firstStart, b.start), max(sm.lastStart, b.start), max(sm.end, b.end)
	}
	return sms
}

// MaxBlocksPerSM returns how many blocks were seen at once on one SM.
func (s Sampling) MaxBlocksPerSM(records *Records) (most int) {
	resident := map[uint32][]block{}
	for _, b := range s.completeBlocks(records) {
		earlier := slices.DeleteFunc(resident[b.sm], func(e block) bool { return e.end <= b.start })
		together := 1
		for _, e := range earlier {
			if e.start <= b.start {
				together++
			}
		}
		resident[b.sm], most = append(earlier, b), max(most, together)
	}
	return most
}
