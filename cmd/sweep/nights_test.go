package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// oneNight is a run of nightly/steps.sh on a copy of saxpy's spec.
type oneNight struct {
	env  string
	edit []string // pairs of old and new text, for the spec and the suite; they last
	code int
	says []string
	pins bool // whether the baseline changes
}

func says(texts ...string) []string { return texts }

var (
	firstNight = oneNight{says: says("No baseline yet"), pins: true}
	redNight   = oneNight{env: slow, code: 4, says: says("Regression")}
	editA      = []string{"default: 2,", "default: 3,"}
)

const slow, shared = "STANDIN_TIME=1024:600 ", "STANDIN_NVML=shared "

func TestNightsThatCouldMislead(t *testing.T) {
	for name, nights := range map[string][]oneNight{
		"it stops writing": {
			firstNight,
			{env: "STANDIN_SET=idle_grid:4 STANDIN_TIME=1024:30", code: 1, says: says("has stopped writing y")},
			{says: says("No regression")},
		},
		"it stops writing as its problem changes": {
			firstNight,
			{env: "STANDIN_SET=idle_grid:4", edit: editA, code: 1, says: says("has stopped writing y")},
		},
		"it writes half": {firstNight, {edit: []string{"value: n}", "value: n / 2}"}, code: 1, says: says("writes only 2,048 values of y")}},
		"it never wrote": {{env: "STANDIN_SET=idle_grid:4", says: says("Nothing is being judged", "writes nothing")}, firstNight},
		"it turns to infinities": {
			firstNight,
			{edit: []string{"use: in, length: n, uniform: [-1, 1]", "use: in, length: n, constant: 3e38"}, code: 1, says: says("all that it writes to y is NaN or infinite")},
		},
		"some values turn to infinities": {
			firstNight,
			{edit: []string{"use: in, length: n, uniform: [-1, 1]", "use: in, length: n, uniform: [0, 3e38]"}, code: 1, says: says("values that are NaN or infinite, and had 0")},
		},
		"it computes other values": {firstNight, {edit: []string{"value: a}", "value: a + 1}"}, says: says("The output's values changed in 1 sweep")}},
		"it computes other values in less time": {
			firstNight,
			{env: "STANDIN_TIME=1024:30", edit: []string{"value: a}", "value: a + 1}", "blocks: 1024", "blocks: [512, 1024]"},
				says: says("Nothing was judged", "it computes other values in less time", "Not pinned", "other values than in the baseline")},
			{env: slow, code: 4, says: says("Regression")},
			{code: 4, says: says("still slower")},
			{env: "ACCEPT=all", says: says("After accepting. No regression"), pins: true},
		},
		"an edit on a red night": {
			firstNight, redNight,
			{env: slow, edit: editA, code: 4, says: says("still slower, until that is accepted", "it is red")},
			{env: slow, code: 4, says: says("still slower")},
			{env: slow + "ACCEPT=all", says: says("After accepting. No regression"), pins: true},
			{env: slow, says: says("No regression")},
		},
		"a size is added on a red night": {
			firstNight, redNight,
			{env: slow, edit: []string{"blocks: 1024", "blocks: [512, 1024]"}, code: 4, says: says("Not pinned", "it is red")},
			{says: says("No regression"), pins: true},
		},
		"the problem shrinks on a red night": {firstNight, redNight, {edit: []string{"sizes: 4096", "sizes: 2048"}, env: slow, code: 1, says: says("its kernel is red")}},
		"a busy GPU on a red night":          {firstNight, redNight, {env: slow + shared, code: 4, says: says("still slower")}, {says: says("No regression")}},
		"an edit after the slowdown is mended": {
			firstNight, redNight, {says: says("No regression")},
			{edit: editA, says: says("Not judged: another problem"), pins: true},
			{says: says("No regression")},
		},
		"an edit and a slowdown on one night": {
			firstNight,
			{env: slow, edit: editA, says: says("slower for its threads", "could hide a slowdown")},
			{env: slow + "STRICT=1", code: 1},
		},
		"a short kernel is mended": {
			{env: "STANDIN_TIME=1024:3", pins: true}, {env: "STANDIN_TIME=1024:9", code: 4}, {env: "STANDIN_TIME=1024:3"},
		},
		"a size is added on a busy GPU": {
			firstNight,
			{env: shared + "STRICT=1", edit: []string{"blocks: 1024", "blocks: [512, 1024]"}, code: 1, says: says("some sizes have no baseline")},
		},
		"a busy GPU is accepted": {
			{env: shared + slow + "ACCEPT=all", pins: true},
			{env: "STANDIN_TIME=1024:500 STRICT=1", code: 1, says: says("using the GPU in the baseline")},
		},
		"a first night with a low clock": {
			{env: "STANDIN_SET=sag_from:0", says: says("Nothing is being judged", "the SM clock was low")},
			firstNight,
			{env: "STANDIN_TIME=1024:260", code: 4},
		},
		"a low clock is accepted": {
			{env: "STANDIN_SET=sag_from:0 ACCEPT=all", pins: true},
			{env: "STANDIN_TIME=1024:260", says: says("Inconclusive", "could hide a slowdown of 33%")},
			{env: "STANDIN_TIME=1024:260 STRICT=1", code: 4},
			{env: "STRICT=1", says: says("the SM clock could account for the change")},
		},
		"a gain": {
			firstNight,
			{env: "STANDIN_TIME=1024:98", says: says("To keep it, pin these results with sweep accept")},
			{env: "STANDIN_TIME=1024:98 ACCEPT=all", pins: true},
			{code: 4},
		},
		"always shared": {
			{env: shared, says: says("Nothing is being judged", "another process was using the GPU")},
			{env: shared + "STRICT=1", code: 1, says: says("Nothing is being judged")},
		},
		"shared and slower": {
			firstNight,
			{env: shared + slow, says: says("Inconclusive", "1 sweep not judged (it may be slower, but another process")},
			{env: shared + slow + "STRICT=true", code: 4},
			{env: shared + "STRICT=1", says: says("No regression")},
		},
		"two models of GPU": {
			firstNight,
			{env: "DEVICE=1", says: says("another model of GPU"), pins: true},
			{env: slow + "ACCEPT=all", says: says(`on "Stand-in GPU 1", whose old baseline stays`), pins: true},
			{env: slow + "DEVICE=1", code: 4},
			{env: slow + "ACCEPT=all", pins: true},
			{env: slow + "DEVICE=1", edit: editA, code: 4, says: says("still slower")},
		},
		"another model on a red night": {firstNight, redNight, {env: slow + "DEVICE=1", code: 4, says: says("still slower", "it is red")}},
	} {
		t.Run(name, func(t *testing.T) { nightMachine(t).play(nights...) })
	}
}

func TestARedSweepIsClearedWithItsBaseline(t *testing.T) {
	m := nightMachine(t)
	m.play(firstNight, redNight)
	m.do("accept night2 store/baseline").exits(0)
	m.play(oneNight{env: slow, edit: editA, pins: true}, oneNight{env: "STANDIN_TIME=1024:900", code: 4})
	require.NoError(t, os.RemoveAll(m.path("store", "baseline")))
	m.play(firstNight, oneNight{says: says("No regression")})
}

func nightMachine(t *testing.T) machine {
	m := newMachine(t, "SWEEP="+binary, "SUITE=suite.yaml", "STORE=store", "DEVICE=0")
	for _, name := range list("spec.yaml saxpy.ptx") {
		text, err := os.ReadFile(filepath.Join(root, "kernels", "saxpy", name))
		require.NoError(t, err)
		m.write(name, string(text))
	}
	return m.write("suite.yaml", "kernels: {kernel: spec.yaml, sizes: 4096, blocks: 1024}")
}

func (m machine) play(nights ...oneNight) {
	t := m.t
	pinned := func() string {
		index, _ := os.ReadFile(m.path("store", "baseline", "suite.json"))
		return string(index)
	}
	for _, n := range nights {
		for _, name := range list("spec.yaml suite.yaml") {
			m.write(name, strings.NewReplacer(n.edit...).Replace(string(m.read(name))))
		}
		earlier, err := filepath.Glob(m.path("night*.md"))
		require.NoError(t, err)
		before, name := pinned(), fmt.Sprint("night", len(earlier)+1)
		m.with(list(n.env)...).with("NIGHT="+name, "GITHUB_STEP_SUMMARY="+name+".md").exec(filepath.Join(root, "nightly", "steps.sh"), "all").exits(n.code)
		for _, text := range n.says {
			assert.Contains(t, strings.ReplaceAll(string(m.read(name+".md")), `\`, ""), text, name)
		}
		assert.Equal(t, n.pins, pinned() != before, name)
	}
}
