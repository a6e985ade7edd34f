package launchfile

import (
	"encoding/json"
	"io"

	"github.com/blocksweep/blocksweep/internal/formula"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/choose"
)

type answerJSON struct {
	// Overall repeats that of the only kernel. It is nil with several.
	Overall *choose.Choice `json:"overall"`
	*choose.Answer
	Kernels []kernelJSON `json:"kernels"`
}

type kernelJSON struct {
	*choose.Kernel
	Table       []rowJSON    `json:"table"`
	Launches    []launchJSON `json:"launches"`
	Cooperative bool         `json:"cooperative"`
	// MaxDynamicSharedBytesByGPU is by GPU. Any other is given the least of them.
	MaxDynamicSharedBytesByGPU map[string]int `json:"most_dynamic_shared_bytes"`
	// LaunchFunctionName and ProblemParameters are those of the header.
	LaunchFunctionName string   `json:"function"`
	ProblemParameters  []string `json:"arguments"`
}

type rowJSON struct {
	choose.Row
	LaunchIndex int `json:"launch"`
}

// launchJSON has its formulas in Python. They are nil if they are not known.
type launchJSON struct {
	choose.Configuration
	Build              *results.Build `json:"build"`
	Grid               []string       `json:"grid"`
	Cluster            []string       `json:"cluster"`
	DynamicSharedBytes *string        `json:"dynamic_shared_bytes"`
	Requires           []string       `json:"requires"`
	CanBeFallback      bool           `json:"spare"`
}

// formulasInPython is never nil, which JSON would write as null.
func formulasInPython(terms ...formula.Term) []string {
	return append([]string{}, lists.Map(terms, formula.Term.ToPython)...)
}

// WriteJSON writes the whole answer.
func (f *File) WriteJSON(w io.Writer) error {
	all := answerJSON{Answer: f.answer, Kernels: []kernelJSON{}}
	for _, k := range f.kernels {
		own := kernelJSON{
			Kernel: k.Kernel, Table: []rowJSON{}, Launches: []launchJSON{}, Cooperative: k.newestRun.Kernel.Cooperative, MaxDynamicSharedBytesByGPU: k.maxDynamicSharedBytesByGPU(),
			LaunchFunctionName: k.cPrefix + "_launch", ProblemParameters: k.problemParameters,
		}
		for _, row := range k.Table {
			own.Table = append(own.Table, rowJSON{row, k.launchIndex(row.Configuration)})
		}
		for _, l := range k.launches {
			launch := launchJSON{Configuration: l.Configuration, Build: l.build, CanBeFallback: l.canBeFallback, Requires: []string{}}
			if k.whyNoGrid == nil {
				launch.Grid, launch.Cluster = formulasInPython(l.Grid[:]...), formulasInPython(l.Cluster[:]...)
				launch.DynamicSharedBytes, launch.Requires = new(l.SharedBytes.ToPython()), formulasInPython(l.Constraints...)
			}
			own.Launches = append(own.Launches, launch)
		}
		all.Kernels = append(all.Kernels, own)
	}
	if len(f.kernels) == 1 {
		all.Overall = f.kernels[0].Overall
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(all)
}
