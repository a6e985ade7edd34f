package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

const short = "STANDIN_TIME=128:3.1,256:3.2,1024:3.5"

func TestABatchResolvesWhatSingleLaunchesCallATie(t *testing.T) {
	m := newMachine(t, short)
	m.sweep("--blocks 128,256").exits(0, "Use --timing batch")
	assert.Equal(t, list("true true"), m.column("tied_with_best"))
	assert.Equal(t, list("single single"), m.column("timing"))

	o := m.sweep("--blocks 128,256 --force --threads 512 --timing Batch").exits(0)
	assert.Equal(t, list("true false"), m.column("tied_with_best"))
	assert.Equal(t, list("batch batch"), m.column("timing"))
	assert.InDelta(t, 2.1+1.0/256, m.record().Summarize().Best().Measured.MeanUS, 1e-4, "the events' microsecond is shared")
	assert.Contains(t, o.stdout, "cold L2, batches of 256")
	assert.Empty(t, m.warnings())
	m.sweep("--timing graph").exits(2, "neither single nor batch")
}

func ownSpec(entry, y string) string {
	return strings.NewReplacer("entry: twice", "entry: "+entry, "use: out", y).Replace(twiceSpec)
}

// The stand-in traps a kernel that finds what an earlier launch left.
func TestEachLaunchOfABatchGetsRestoredBuffers(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=l2_bytes:100000").withPTX().write("k.yaml", ownSpec("only_once", "use: in-out, constant: 0"))
	for _, cache := range list("cold warm") {
		m.do("--kernel k.yaml --blocks 64,256 --timing batch --out out --force --cache " + cache).exits(0)
		assert.Equal(t, results.Batch, m.record().TimingMode())
	}
	m.write("k.yaml", ownSpec("only_once", "use: in-out, constant: 0, restore: false"))
	m.do("--kernel k.yaml --blocks 64,256 --timing batch --out out --force").exits(1)
}

func TestWhatCannotBeBatchedSaysWhy(t *testing.T) {
	for why, c := range map[string]struct{ spec, flags, env string }{
		"it changes the variable next_element": {spec: ownSpec("from_a_queue", "use: out")},
		"do not stay warm":                     {ownSpec("twice", "use: in-out, restore: true"), "--cache warm", ""},
		"with a warm cache":                    {ownSpec("twice", "use: out"), "--set n=2^20", "STANDIN_SET=free_bytes:30000000"},
	} {
		t.Run(why, func(t *testing.T) {
			m := newMachine(t, c.env, short).withPTX().write("k.yaml", c.spec)
			o := m.do("--kernel k.yaml --blocks 256 --repeats 2 --timing batch --out out "+c.flags).exits(0, "single launches were timed, not batches", why)
			assert.Equal(t, results.Single, m.record().TimingMode())
			assert.NotContains(t, o.stderr, "--timing batch")
			assert.Empty(t, m.logLines("graph"))
		})
	}
}

func TestAFaultInABatchCostsOnlyItsSize(t *testing.T) {
	m := newMachine(t, "STANDIN_FAULT=64:30")
	m.sweep("--blocks 64,256 --threads 512 --timing batch").exits(1)
	assert.Equal(t, list("fault ok"), m.column("status"))
	assert.Equal(t, results.Batch, m.record().TimingMode())
}

func TestOneKindOfTimingIsNeverHeldAgainstTheOther(t *testing.T) {
	m := newMachine(t, short)
	m.sweep("--blocks 128 --threads 512 --timing batch --out batch").exits(0)
	m.sweep("--blocks 128 --threads 512 --out single").exits(0)
	o := m.do("compare batch single").exits(0)
	assert.Contains(t, o.prose(), "the timing is single, and in the baseline batch")
	m.do("compare --judge-all batch single").exits(0)
	assert.NotRegexp(t, `"(old_us|change_pct)": \d`, string(m.read("single", comparisonFolder, "comparison.json")))
	m.with("STANDIN_TIME=128:3.21").sweep("--blocks 128 --threads 512 --timing batch --baseline batch").exits(4)
}

func TestTimingThatChangedByItselfIsPinnedOnlyWhenAskedFor(t *testing.T) {
	m := newMachine(t, short).withPTX().write("k.yaml", ownSpec("twice", "use: in-out, restore: true"))
	night := func(out, timing, l2 string) {
		m.write("suite.yaml", "blocks: 256\nkernels: [k.yaml]\ncache: warm\ntiming: "+timing).with("STANDIN_SET=l2_bytes:" + l2).do("run suite.yaml --out " + out).exits(0)
	}
	night("first", "batch", "100000")
	m.do("accept first pinned").exits(0)
	night("refused", "batch", "4096")
	assert.Contains(t, m.do("accept --only-new refused pinned").prose(), "could not be timed as its baseline was")
	assert.Contains(t, m.do("compare pinned refused").prose(), "the timing is single")
	night("edited", "single", "100000")
	m.do("accept --only-new edited pinned").exits(0)
	assert.NotContains(t, m.do("compare pinned edited").prose(), "the timing is single")
}

func TestASuiteTakesTimingAndEnergy(t *testing.T) {
	m := newMachine(t).write("suite.yaml", "timing: batch\nblocks: 256\nkernels: [{kernel: saxpy, sizes: 512, energy: true}, {kernel: saxpy, sizes: 1024, timing: single}]")
	m.do("run suite.yaml --out out").exits(0)
	suite, err := results.LoadSuite(m.path("out"))
	require.NoError(t, err)
	first, second := suite.Sweeps[0].Run, suite.Sweeps[1].Run
	assert.Equal(t, []results.TimingMode{results.Batch, results.Single}, []results.TimingMode{first.TimingMode(), second.TimingMode()})
	assert.NotNil(t, first.Points[0].Energy)
	assert.Nil(t, second.Points[0].Energy)
	assert.Len(t, m.logLines("destroy"), len(m.logLines("instantiate")), "no graph is left for the next sweep")
}

func TestAProgramsShortKernelIsTimedInBatches(t *testing.T) {
	for kernel, timing := range map[string]string{"scale": "batch", "add_for_256": "batch", "with_variables": "single", "through_pointers": "single"} {
		t.Run(kernel, func(t *testing.T) {
			m := withProgram(t, "STANDIN_TIME=256:6,64:5")
			o := m.profile("--keep-captures", kernel+":20").exits(0)
			assert.Equal(t, timing, m.cells(kernel, "timing"))
			if timing == "single" {
				assert.Contains(t, o.prose(), "single launches were timed, not batches, because")
			}
			m.do("--out again --blocks 256 --kernel out/captures/" + kernel).exits(0)
			assert.Contains(t, string(m.read("again", results.FileName)), `"mode": "`+timing)
		})
	}
}

func TestEnergyNamesTheMostFrugalSize(t *testing.T) {
	m := newMachine(t, "STANDIN_WATTS=64:120,256:300")
	o := m.sweep("--blocks 64,256 --threads 512 --energy").exits(0)
	for i, want := range []results.Energy{{Watts: 120, JoulesPerLaunch: 120 * 123e-6}, {Watts: 300, JoulesPerLaunch: 300 * 99e-6}} {
		assert.InEpsilon(t, want.JoulesPerLaunch, m.record().Points[i].Energy.JoulesPerLaunch, 0.2)
		assert.InEpsilon(t, want.Watts, m.record().Points[i].Energy.Watts, 0.2)
	}
	assert.Regexp(t, `mJ +W `, o.stdout)
	assert.Regexp(t, `The most frugal is block 64: [\d.]+ mJ a launch at \d+ W, which is \d+% less than at block 256; it takes 24% longer`, o.stdout)
	assert.NotContains(t, append(m.column("joules"), m.column("watts")...), "")
	assert.Contains(t, string(m.read("out", pageName)), "most frugal")
}

func TestEnergyRunsLongerAtThePowerLimit(t *testing.T) {
	m := newMachine(t, "STANDIN_NVML=capped")
	m.with("STANDIN_WATTS=256:350").sweep("--blocks 256 --threads 512 --energy").exits(0)
	capped := m.record().Points[0].Energy.MeasuredSeconds
	m.with("STANDIN_WATTS=256:150").sweep("--blocks 256 --threads 512 --energy --force").exits(0)
	assert.Greater(t, capped, 1.3*m.record().Points[0].Energy.MeasuredSeconds)
}

func TestAFaultInASustainedRunFailsItsSize(t *testing.T) {
	m := newMachine(t, "STANDIN_FAULT=256:300")
	m.sweep("--blocks 64,256,1024 --threads 512 --energy").exits(1, "block 256")
	assert.Equal(t, list("ok fault ok"), m.column("status"))
	assert.Contains(t, m.column("reason")[1], "in its sustained run")
	assert.NotContains(t, []string{m.column("joules")[0], m.column("joules")[2]}, "")
}

func TestWithNoEnergyCounterTheSweepGoesOn(t *testing.T) {
	for env, why := range map[string]string{
		"STANDIN_GPU=pascal": "no energy counter", "STANDIN_NVML=mig": "no energy counter", "STANDIN_NVML=broken": "no energy counter", "STANDIN_NVML=stuck": "did not rise",
	} {
		t.Run(env, func(t *testing.T) {
			m := newMachine(t, env)
			assert.NotContains(t, m.sweep("--blocks 64,256 --threads 512 --energy").exits(0, "energy is left empty", why).stdout, "frugal")
			assert.Equal(t, list("ok ok"), m.column("status"))
			assert.Equal(t, []string{"", ""}, m.column("joules"))
		})
	}
}
