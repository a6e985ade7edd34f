package suitefile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/request"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/text/parse"
	"github.com/blocksweep/blocksweep/internal/text/slug"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/internal/yamlfile"
	"github.com/blocksweep/blocksweep/results"
)

// sweepBuilder keeps the first error, so that a run of keys is checked once.
type sweepBuilder struct {
	dir            string
	defaults       settingKeys
	sweeps         []Sweep
	lineByID       map[string]int // in lower case, since some file systems ignore the case
	blockSizeCount int
	parsedBlocks   map[*word][]dim.Dim // so that the kernels share the suite's own lists
	err            error
}

func (e *sweepBuilder) keepFirstError(at word, key string, err error) {
	if e.err == nil && err != nil {
		e.err = at.Errorf("%s: %w", key, err)
	}
}

func (e *sweepBuilder) addKernel(k kernelKeys) {
	if k.Kernel.Text == "" {
		e.keepFirstError(k.Kernel, "kernel", errors.New("it is missing; name a built-in or a file, as in `kernel: saxpy`. Inside { }, a list needs its [ ]"))
	}
	common := Sweep{Line: k.Kernel.Line, Request: e.request(k)}
	common.Kernel = cmp.Or(k.Name.Text, k.Entry.Text, plainfile.Stem(common.Request.Kernel))
	common.ThresholdPct = parseKey(e, "threshold", cmp.Or(k.Settings.RegressionThreshold, e.defaults.RegressionThreshold), parse.ThresholdPct)
	if len(k.ProblemSizes) == 0 {
		k.ProblemSizes = []problemSize{{}}
	}
	if names := unbracedSizePairs(k.ProblemSizes); names != "" {
		e.keepFirstError(k.ProblemSizes[0].values[0].Name, "sizes", fmt.Errorf("each item is a problem of its own; write [{%s}] for one, or each in { } for several", names))
	}
	caches := e.cacheStates(k.Settings.Cache)
	ranges := e.blockRanges(k, len(caches))
	for _, problem := range k.ProblemSizes {
		for _, r := range ranges {
			for _, cache := range caches {
				s := common
				s.BlockRangeName, s.Request.Plan.Blocks, s.Request.Plan.Cache = r.Name.Text, r.Value, cache
				if len(caches) > 1 && cache == results.Warm { // the cold one keeps its ID, and so its baseline
					s.BlockRangeName = strings.TrimSpace(s.BlockRangeName + " " + string(cache))
				}
				e.setProblem(&s, k.FixedParameters, problem)
				if e.addSweep(s, k.Kernel); e.err != nil {
					return
				}
			}
		}
	}
}

// cacheStates returns at least one, which is empty if the suite leaves it to the kernel.
func (e *sweepBuilder) cacheStates(own words) []results.Cache {
	if len(own) == 0 {
		own = e.defaults.Cache
	}
	if len(own) == 0 {
		return []results.Cache{""}
	}
	caches := lists.Map(own, func(w word) results.Cache { return results.Cache(strings.ToLower(w.Text)) })
	if len(own) > 1 && !slices.Equal(slices.Sorted(slices.Values(caches)), []results.Cache{results.Cold, results.Warm}) {
		e.keepFirstError(own[0], "cache", errors.New("a list must have each state once; write cold, warm or [cold, warm]"))
	}
	return caches
}

// unbracedSizePairs catches [jobs: 20, width: 64], which YAML reads as two mappings.
func unbracedSizePairs(sizes []problemSize) string {
	var pairs []string
	names := map[string]bool{}
	for _, s := range sizes {
		if !s.hasNoBraces || s.values[0].Name.Line != sizes[0].values[0].Name.Line {
			return ""
		}
		p := s.values[0]
		pairs, names[p.Name.Text] = append(pairs, p.Name.Text+": "+p.Value.Text), true
	}
	if len(names) < 2 {
		return ""
	}
	return strings.Join(pairs, ", ")
}

func (e *sweepBuilder) addSweep(s Sweep, at word) {
	s.ID = slug.Of(s.Label())
	if line, taken := e.lineByID[strings.ToLower(s.ID)]; taken {
		e.keepFirstError(at, s.ID, fmt.Errorf("line %d has this sweep already; leave one out, or give one its own `name`", line))
	}
	if len(e.sweeps) == limit.Sweeps {
		e.keepFirstError(at, s.ID, fmt.Errorf("a suite has at most %s; split it", count.Of(limit.Sweeps, "sweep")))
	}
	e.sweeps, e.lineByID[strings.ToLower(s.ID)] = append(e.sweeps, s), s.Line
}

func (e *sweepBuilder) request(k kernelKeys) request.Request {
	own, defaults := k.Settings, e.defaults
	r := request.Request{Kernel: k.Kernel.Text, Entry: k.Entry.Text, Plan: bench.Plan{
		Vary:        results.Axis(strings.ToLower(k.Vary.Text)),
		Repeats:     int(e.parseCount("repeats", cmp.Or(own.Repeats, defaults.Repeats), math.MaxInt32)),
		Seed:        uint64(e.parseCount("seed", cmp.Or(own.Seed, defaults.Seed), limit.Count)),
		BlocksPerSM: int(e.parseCount("blocks_per_sm", k.MaxBlocksPerSM, math.MaxInt32)),
		Exact:       *cmp.Or(own.NoSpareThreads, defaults.NoSpareThreads, new(false)),
		Timing:      results.TimingMode(strings.ToLower(cmp.Or(own.Timing, defaults.Timing).Text)),
		Energy:      *cmp.Or(own.Energy, defaults.Energy, new(false)),
		Counters:    *cmp.Or(own.Counters, defaults.Counters, new(false)),
	}}
	if r.IsBuiltin() {
		r.Kernel = strings.ToLower(r.Kernel)
	} else {
		r.Kernel = plainfile.ResolvePath(e.dir, r.Kernel)
	}
	if k.Source.Text != "" {
		r.Source = plainfile.ResolvePath(e.dir, k.Source.Text)
	}
	if sides := parseKey(e, "current", k.CurrentBlock, dim.Parse); sides != nil {
		r.Plan.Current = dim.Of(sides...)
	}
	r.Include = lists.Map(k.Include, func(folder word) string { return plainfile.ResolvePath(e.dir, folder.Text) })
	r.Defines, r.Options = yamlfile.FormatDefines(k.Defines), yamlfile.Texts(k.CompilerOptions)
	r.Plan.RegisterCaps = lists.Map(k.RegisterCaps, func(w word) int { return int(e.parseCount("registers", w, math.MaxInt32)) })
	r.Plan.Timeout = parseKey(e, "timeout", cmp.Or(own.LaunchTimeout, defaults.LaunchTimeout), parse.Duration)
	axes, err := yamlfile.ParseTuneAxes(k.Tune)
	r.Plan.Tune, e.err = axes, cmp.Or(e.err, err)
	ownLimits := e.tuningLimits(own)
	r.Plan.Budget, r.Plan.CompileTimeout, r.IfTuned = ownLimits.Budget, ownLimits.CompileTimeout, e.tuningLimits(defaults)
	return r
}

func (e *sweepBuilder) tuningLimits(k settingKeys) request.TuningLimits {
	return request.TuningLimits{
		Budget: parseKey(e, "budget", k.Budget, tuning.ParseBudget), CompileTimeout: parseKey(e, "compile_timeout", k.CompileTimeout, parse.Duration),
	}
}

// parseKey returns the zero value for a key that is absent.
func parseKey[T any](e *sweepBuilder, key string, at word, read func(string) (T, error)) (value T) {
	if at.Line == 0 {
		return value
	}
	value, err := read(at.Text)
	e.keepFirstError(at, key, err)
	return value
}

func (e *sweepBuilder) parseCount(key string, at word, most int64) int64 {
	return parseKey(e, key, at, func(text string) (int64, error) { return parse.CountWithin(text, 1, most) })
}

// blockRanges returns at least one, whose blocks are nil if the suite leaves them to the kernel.
func (e *sweepBuilder) blockRanges(k kernelKeys, sweepsEach int) (ranges yamlfile.OrderedMap[[]dim.Dim]) {
	keys, axis := k.Settings, strings.ToLower(k.Vary.Text)
	if axis == "block" {
		axis = ""
	}
	// Another axis takes one block size, which the suite's range is not.
	if keys.Blocks == nil && keys.BlockRanges == nil && axis == "" {
		keys = e.defaults
	}
	if len(keys.BlockRanges) == 0 {
		keys.BlockRanges = yamlfile.OrderedMap[words]{{Value: keys.Blocks}}
	} else if keys.Blocks != nil {
		e.keepFirstError(keys.BlockRanges[0].Name, "ranges", errors.New("`blocks` chooses the sizes too; give one of them"))
	}
	for _, r := range keys.BlockRanges {
		var blocks []dim.Dim
		if len(r.Value) > 0 && e.err == nil {
			blocks = e.parseBlocks(r.Value)
			if e.blockSizeCount += len(blocks) * len(k.ProblemSizes) * sweepsEach; e.blockSizeCount > limit.SuiteBlockSizes {
				e.keepFirstError(r.Value[0], "blocks", fmt.Errorf("a suite's sweeps have at most %s in all; split it", count.Of(limit.SuiteBlockSizes, "block size")))
			}
		}
		ranges = append(ranges, yamlfile.Pair[[]dim.Dim]{Name: word{Text: strings.TrimSpace(axis + " " + r.Name.Text)}, Value: blocks})
	}
	return ranges
}

func (e *sweepBuilder) parseBlocks(list words) []dim.Dim {
	if first := &list[0]; e.parsedBlocks[first] == nil {
		blocks, err := dim.ParseList(strings.Join(yamlfile.Texts(list), ","))
		e.keepFirstError(*first, "blocks", err)
		e.parsedBlocks[first] = blocks
	}
	return e.parsedBlocks[&list[0]]
}

func (e *sweepBuilder) setProblem(s *Sweep, fixed yamlfile.OrderedMap[word], problem problemSize) {
	s.Request.Plan.Set = map[string]string{}
	for _, p := range slices.Concat(fixed, problem.values) {
		switch {
		case p.Value.Line == 0:
			e.keepFirstError(p.Name, p.Name.Text, errors.New("it has no value; give one"))
		case p.Name.Text == threadsKey && len(p.Value.Text) == 3 && (p.Value.Text[0] == '0' || problem.endsCommaSplitNumber):
			e.keepFirstError(p.Name, "sizes", errors.New("commas separate the sizes, so write 4096 or 4_096, not 4,096; between small sizes, put a space after each"))
		case p.Name.Text == threadsKey:
			s.Request.Plan.Threads = e.parseCount(threadsKey, p.Value, limit.Count)
		default:
			s.Request.Plan.Set[p.Name.Text] = p.Value.Text
		}
	}
	if s.Request.Plan.Vary.Info().WorkFollowsGrid && s.Request.Plan.Threads != 0 {
		e.keepFirstError(word{Line: s.Line}, "vary", errors.New("the grid sets the thread count itself; choose its largest with `blocks_per_sm`, not `sizes`"))
	}
	labels := map[string]string{}
	for _, p := range problem.values {
		labels[p.Name.Text] = canonicalNumber(p.Value.Text)
	}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		s.ProblemSize = strings.TrimSpace(s.ProblemSize + " " + name + "=" + labels[name])
	}
}

// canonicalNumber gives 2^26 and 67_108_864 one spelling.
func canonicalNumber(text string) string {
	if n, err := parse.Count(text); err == nil {
		return count.PowerOfTwoOrDigits(n)
	}
	if value, err := strconv.ParseFloat(text, 64); err == nil {
		return strconv.FormatFloat(value, 'g', -1, 64)
	}
	return text
}
