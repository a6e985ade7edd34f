package proof

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/program"
)

// wholeRunToleranceFactor is how much more rounding a whole run may gather than one launch.
const wholeRunToleranceFactor = 10

// usualReadBacks are what unchanged runs copy from the GPU, by key.
type usualReadBacks struct {
	identical      map[uint64][]program.ReadBack // to the last bit, in every run
	withinRounding map[uint64]program.ReadBack   // but for rounding
	keyCount       int                           // in the run with the most, or in the shortest that was stopped
}

func byKey(all []program.ReadBack) map[uint64][]program.ReadBack {
	keyed := map[uint64][]program.ReadBack{}
	for _, r := range slices.SortedFunc(slices.Values(all), func(a, b program.ReadBack) int { return cmp.Compare(a.Hash, b.Hash) }) {
		keyed[r.Key] = append(keyed[r.Key], r)
	}
	return keyed
}

func learnReadBacks(runs []program.Outcome) usualReadBacks {
	learned := usualReadBacks{identical: map[uint64][]program.ReadBack{}, withinRounding: map[uint64]program.ReadBack{}}
	var keyed []map[uint64][]program.ReadBack
	mostCompared := math.MaxInt
	for _, run := range runs {
		copies := byKey(run.ReadBacks)
		keyed, learned.keyCount = append(keyed, copies), max(learned.keyCount, len(copies))
		if run.StoppedAtDuration {
			mostCompared = min(mostCompared, len(copies))
		}
	}
	learned.keyCount = min(learned.keyCount, mostCompared)
	others := keyed[1:]
	for key, first := range keyed[0] {
		isSame, isNear := len(others) > 0, len(others) > 0 && len(first) == 1 && len(first[0].Sample) > 0
		for _, other := range others {
			isSame = isSame && slices.EqualFunc(first, other[key], func(a, b program.ReadBack) bool { return a.Hash == b.Hash })
			isNear = isNear && len(other[key]) == 1 && samplesAgree(first[0].Sample, other[key][0].Sample)
		}
		if isSame {
			learned.identical[key] = first
		} else if isNear {
			learned.withinRounding[key] = first[0]
		}
	}
	return learned
}

// firstDiffering returns a trial's first read-back that no unchanged run explains, or nil.
func (l usualReadBacks) firstDiffering(trial []program.ReadBack, isExact bool) *program.ReadBack {
	for i, r := range trial {
		agrees := func(usual program.ReadBack) bool {
			return usual.Hash == r.Hash || !isExact && samplesAgree(usual.Sample, r.Sample)
		}
		if same, isKnown := l.identical[r.Key]; isKnown && !slices.ContainsFunc(same, agrees) {
			return &trial[i]
		}
		if near, isKnown := l.withinRounding[r.Key]; isKnown && !samplesAgree(near.Sample, r.Sample) {
			return &trial[i]
		}
	}
	return nil
}

// countMissing counts the copies that every unchanged run makes alike, and a trial does not make.
func (l usualReadBacks) countMissing(trial []program.ReadBack) (n int64) {
	made := byKey(trial)
	for key := range l.identical {
		if made[key] == nil {
			n++
		}
	}
	return n
}

// countCompared counts the copies in which a difference shows. For edits that round otherwise, that takes a sample.
func (l usualReadBacks) countCompared(isExact bool) int {
	n := len(l.withinRounding)
	for _, copies := range l.identical {
		if isExact || len(copies[0].Sample) > 0 {
			n++
		}
	}
	return n
}

// samplesAgree allows floats their rounding. A sum that cancels is judged by the typical size of the others.
func samplesAgree(a, b []byte) bool {
	if len(a) != len(b) || bytes.Equal(a, b) { // one had no room for its sample
		return true
	}
	float := capture.GuessFloatType(a)
	if float == 0 {
		return false
	}
	var logSum, sizes float64
	length := len(a) / float.Bytes()
	at := func(data []byte, i int) float64 { return float.Decode(data[i*float.Bytes():]) }
	for i := range length {
		if size := math.Abs(at(a, i)); size > 0 && size <= math.MaxFloat64 {
			logSum, sizes = logSum+math.Log(size), sizes+1
		}
	}
	typical := math.Exp(logSum / max(sizes, 1))
	for i := range length {
		x, y := at(a, i), at(b, i)
		isNear := element.Agree(x, y, wholeRunToleranceFactor*float.DefaultTolerance(), typical)
		if bothNaN := math.IsNaN(x) && math.IsNaN(y); x != y && !isNear && !bothNaN {
			return false
		}
	}
	return true
}
