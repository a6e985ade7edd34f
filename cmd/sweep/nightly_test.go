package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// team plays the nightly workflow's own commands against a local origin.
type team struct {
	machine
	origin string
	env    []string
	steps  map[string]string
}

func newTeam(t *testing.T) team {
	var workflow struct {
		Env  map[string]string
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}
	text, err := os.ReadFile(filepath.Join(root, ".github", "workflows", "nightly.yml"))
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &workflow))
	m := suiteMachine(t)
	tm := team{machine: m, origin: m.path("origin.git"), steps: map[string]string{}}
	for name, value := range workflow.Env {
		tm.env = append(tm.env, name+"="+strings.ReplaceAll(value, "${{ github.run_id }}", "7"))
	}
	tm.env = append(tm.env, "SUITE="+m.path("suite.yaml"), "DEVICE=0", "HOME="+m.dir, "GITHUB_STEP_SUMMARY=summary")
	for _, job := range workflow.Jobs {
		for _, step := range job.Steps {
			tm.steps[step.Name] = step.Run
		}
	}
	m.exec("git", "init", "--bare", tm.origin).exits(0)
	return tm
}

// night runs in a fresh checkout. It returns the steps that failed, and the job's summary.
func (tm team) night(shards []int, env ...string) (failed []string, summary string) {
	m := tm.with(tm.env...).with(env...)
	m.dir = m.t.TempDir()
	m.exec("sh", "-ec", `git init -q; git remote add origin "$0"; mkdir -p .sweep/bin; ln -s "$1/nightly" .sweep; ln -s "$2" .sweep/bin/sweep; : >summary`,
		tm.origin, root, binary).exits(0)
	step := func(m machine, name string) {
		require.NotEmpty(m.t, tm.steps[name], name)
		if o := m.exec("sh", "-ec", tm.steps[name]); o.code != 0 {
			failed = append(failed, strings.Fields(strings.ReplaceAll(name, ",", ""))[0])
			m.t.Log(o.stderr)
		}
	}
	for _, shard := range shards {
		step(m.with(fmt.Sprintf("SHARD=%d/2", shard)), "Run")
	}
	for _, name := range []string{"Fetch the baseline", "Compare, and write the summary", "Record the night", "Keep the baseline and the history"} {
		step(m, name)
	}
	return failed, string(m.read("summary"))
}

func TestATeamsWeek(t *testing.T) {
	tm, both := newTeam(t), []int{1, 2}
	const slow = "STANDIN_TIME=256:110"
	for _, n := range []struct {
		name            string
		shards          []int
		env             []string
		failed, summary string
	}{
		{"the first", both, nil, "", "No baseline yet"},
		{"a clean one", both, nil, "", "No regression: 3 same"},
		{"a slowdown", both, []string{slow}, "Compare", "Regression: 2 slower"},
		{"another kernel is accepted", both, []string{slow, "ACCEPT=integrate"}, "Record", "After accepting. Regression"},
		{"text stays text", both, []string{slow, "ACCEPT=$(shell touch ran);`touch ran`"}, "Record", "Regression"},
		{"it is accepted", both, []string{slow, "ACCEPT=integrate, saxpy"}, "", "After accepting. No regression"},
		{"it stays accepted", both, []string{slow}, "", "No regression"},
		{"a runner is down", []int{1}, []string{slow}, "Compare", "shard 2 of 2 is missing"},
		{"every runner is down", nil, nil, "Compare Record", "Nothing was compared"},
		{"no driver", both, []string{"STANDIN_FAIL=cuInit:100"}, "Run Run Compare Record", "    sweep: no GPU found"},
		{"a wrong result", both, []string{slow, "STANDIN_WRONG=96:3"}, "Run Compare", "integrate failed at 1 of 2 sizes"},
	} {
		failed, summary := tm.night(n.shards, n.env...)
		assert.ElementsMatch(t, list(n.failed), failed, n.name)
		assert.Contains(t, summary, n.summary, n.name)
	}
	kept := tm.exec("git", "-C", tm.origin, "ls-tree", "-r", "--name-only", "sweep-data").exits(0).stdout
	assert.Equal(t, 4, strings.Count(kept, "baseline/"))
	assert.Equal(t, 17, strings.Count(kept, "history/"))

	assert.Equal(t, 3, strings.Count(tm.exec("git", "-C", tm.origin, "log", "--format=%s", "sweep-data").stdout, "change the baseline"))

	require.NoError(t, os.RemoveAll(tm.origin))
	failed, _ := tm.night(both)
	assert.Subset(t, failed, list("Fetch Keep"), "an origin that does not answer is no first night")
}

func TestANightThatIsNotNewIsNeitherComparedNorPinned(t *testing.T) {
	m := suiteMachine(t)
	m = m.with("SWEEP="+binary, "SUITE=~/suite.yaml", "NIGHT=night", "STORE=~/store", "HOME="+m.dir, "ACCEPT=ALL")
	steps := filepath.Join(root, "nightly", "steps.sh")
	m.exec(steps, "all").exits(0)
	require.NoError(t, os.RemoveAll(m.path("store")))
	assert.Empty(t, m.exec(steps, "all").exits(2, "NIGHT must be new").stdout)
	assert.Equal(t, list(".cache night suite.yaml"), m.files())
}

func TestTheSlurmScriptRunsItsShard(t *testing.T) {
	m := suiteMachine(t, "SWEEP="+binary, "SLURM_ARRAY_TASK_ID=2", "SLURM_ARRAY_TASK_MIN=1", "SLURM_ARRAY_TASK_MAX=3", "SLURM_ARRAY_TASK_COUNT=3")
	task := func(env ...string) outcome {
		return m.with(env...).exec("bash", filepath.Join(root, "nightly", "sweep.sbatch"), "suite.yaml", "night")
	}
	task("SLURM_ARRAY_TASK_MIN=0").exits(2, "count from 1")
	task().exits(0)
	assert.Equal(t, list("not-run ok not-run"), m.states("night"))
	task().exits(2, "already holds a suite")
	task("SLURM_RESTART_COUNT=1").exits(0, "1 of 1 sweep kept")
}
