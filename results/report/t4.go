package report

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"time"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/indented"
)

type t4File struct {
	SchemaVersion string            `json:"schema_version"`
	Metadata      map[string]string `json:"metadata"`
	Results       []t4Result        `json:"results"`
}

type t4Result struct {
	Timestamp     string          `json:"timestamp"`
	Configuration map[string]any  `json:"configuration"`
	Times         t4Times         `json:"times"`
	Invalidity    string          `json:"invalidity"`
	Correctness   int             `json:"correctness"`
	Measurements  []t4Measurement `json:"measurements"`
	Objectives    []string        `json:"objectives"`
}

// t4Times are in milliseconds. Plots add up the last five, so those share out the wall time, and Compilation is only the GPU's wait.
type t4Times struct {
	Runtimes        []float64 `json:"runtimes"`
	CompilationTime float64   `json:"compilation_time"`
	Compilation     float64   `json:"compilation"`
	Benchmark       float64   `json:"benchmark"`
	Validation      float64   `json:"validation"`
	Framework       float64   `json:"framework"`
	SearchAlgorithm float64   `json:"search_algorithm"`
}

type t4Measurement struct {
	Name  string `json:"name"`
	Value any    `json:"value"`
	Unit  string `json:"unit"`
}

// T4 writes a run's configurations, in the order tried, in the Auto-Tuning Association's format for results.
func T4(w io.Writer, run *results.Run) error {
	file := t4File{SchemaVersion: "1.0.0", Metadata: map[string]string{"timeunit": "milliseconds"}, Results: []t4Result{}}
	ended, rank := 0.0, 1
	for _, p := range run.Points {
		rank = max(rank, p.BlockDim().Rank())
	}
	// A resumed run's clock began before it did.
	began := run.Started.Add(-time.Duration(max(0, run.TuningOrEmpty().SpentSeconds-run.WallSeconds) * float64(time.Second)))
	for _, p := range run.Points {
		trial := cmp.Or(p.Trial, &results.Trial{EndSeconds: ended})
		r := t4Result{
			Timestamp:     began.Add(time.Duration(trial.EndSeconds * float64(time.Second))).Format(time.RFC3339Nano),
			Configuration: t4Configuration(run.TuningOrEmpty(), p, rank), Objectives: []string{"time"},
			Times: t4Times{
				Runtimes: []float64{}, CompilationTime: 1e3 * trial.CompileSeconds, Benchmark: 1e3 * trial.TimingSeconds, Validation: 1e3 * trial.CheckSeconds,
				Compilation: 1e3 * max(0, trial.EndSeconds-ended-trial.TimingSeconds-trial.CheckSeconds),
			},
		}
		var value any = "RuntimeFailedConfig" // as Kernel Tuner writes it
		switch ended = trial.EndSeconds; {
		case p.Status == results.OK:
			r.Invalidity, r.Correctness, value = "correct", 1, numberOrText(formatExactFloat(p.MeanUS()/1e3))
			for _, us := range p.Samples.TimeUS {
				r.Times.Runtimes = append(r.Times.Runtimes, us/1e3)
			}
		case trial.CompileFailed:
			r.Invalidity, value = "compile", "CompilationFailedConfig"
		case p.Status == results.Skipped && p.Grid == 0:
			r.Invalidity, value = "constraints", "InvalidConfig"
		default:
			r.Invalidity = cmp.Or(map[results.Status]string{results.Wrong: "correctness", results.Timeout: "timeout"}[p.Status], "runtime")
		}
		r.Measurements = []t4Measurement{{"time", value, "ms"}}
		file.Results = append(file.Results, r)
	}
	return indented.Write(w, file)
}

func t4Configuration(t *results.Tuning, p results.Point, rank int) map[string]any {
	configuration := map[string]any{}
	for side, length := range p.BlockDim().Sides() {
		if side < rank || t.BlockSideNames[side] != "" {
			configuration[cmp.Or(t.BlockSideNames[side], "block_size_"+"xyz"[side:side+1])] = length
		}
	}
	values := p.Tuned.Map()
	maps.Copy(values, t.Constants)
	for name, value := range values {
		configuration[name] = numberOrText(value)
	}
	return configuration
}

func numberOrText(value string) any {
	var number float64
	if json.Unmarshal([]byte(value), &number) == nil && value != "null" {
		return json.RawMessage(value)
	}
	return value
}
