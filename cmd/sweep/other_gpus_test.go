package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnEnergyCounterThatFallsShortGivesWayToThePower(t *testing.T) {
	m := newMachine(t, "STANDIN_NVML=lossy", "STANDIN_WATTS=64:120,256:300")
	m.sweep("--blocks 64,256 --threads 512 --energy").exits(0)
	for i, watts := range []float64{120, 300} {
		assert.InEpsilon(t, watts, m.record().Points[i].Energy.Watts, 0.1)
	}
}

func TestASoundEnergyCounterIsKept(t *testing.T) {
	m := newMachine(t)
	m.sweep("--from 128 --to 1024 --step 128 --threads 512 --energy").exits(0)
	for _, p := range m.record().Points {
		assert.Less(t, p.Energy.MeasuredSeconds, 1.0)
	}
}

func TestAnIntegratedGPUsPageCacheCountsAsFree(t *testing.T) {
	m := withProgram(t, "STANDIN_GPU=integrated")
	m.profile("", "scale:20").exits(0)
	require.Equal(t, "swept 64", m.cells("scale", "status best_block"))
	assert.NotNil(t, m.profiled("scale").Run.Ceilings)
}

func TestAReplayNamesTheLackOfVirtualMemoryManagement(t *testing.T) {
	m := withProgram(t, "STANDIN_SET=no_virtual_memory:1")
	m.profile("", "scale:20")
	assert.Contains(t, m.cells("scale", "status reason"), "not-replayed this GPU or its driver has no virtual memory management")
	m.do("--kernel saxpy --threads 512 --blocks 64,256 --out plain").exits(0)
}
