package spec

import (
	"io/fs"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/seeded"
)

// CPUReference returns each output buffer by name, computed in float64.
type CPUReference func(Inputs) map[string]OutputElementAt

// Inputs are the values before the launch.
type Inputs struct {
	Parameters      map[string]float64               // derived ones and "threads" too
	RandomElementAt map[string]func(i int64) float64 // the randomly filled ones
}

// OutputElementAt gives one element after one launch. It works an element at a time so that checking a sample
// of a large buffer costs no memory. Where written is false, the kernel must leave the element alone.
type OutputElementAt func(i int64) (value float64, written bool)

// LoadBuiltin reads the spec.yaml in a folder, and the PTX that it names.
func LoadBuiltin(files fs.FS, folder string, expect CPUReference) (*Spec, error) {
	name := folder + "/spec.yaml"
	text, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, err
	}
	spec, err := Parse(text, name)
	if err != nil {
		return nil, err
	}
	ptx, err := fs.ReadFile(files, spec.Source.Path)
	spec.BuiltinYAML, spec.SpecYAML = spec.SpecYAML, ""
	spec.Source.PTX, spec.cpuReference, spec.nameInErrors = string(ptx), expect, spec.Name
	return spec, err
}

func (w *problem) attachCPUReference(sc *scope) {
	sc.valueOf("threads")
	for _, d := range w.spec.file.Derived {
		sc.valueOf(d.Name.Text)
	}
	inputs := Inputs{Parameters: sc.values, RandomElementAt: map[string]func(int64) float64{}}
	for _, b := range w.Buffers {
		if f := b.Fill; f.Kind == workload.Uniform {
			inputs.RandomElementAt[b.Name] = func(i int64) float64 { return float64(seeded.Uniform(f.Seed, i, float32(f.A), float32(f.B))) }
		}
	}
	expected := w.spec.cpuReference(inputs)
	for i := range w.Buffers {
		w.Buffers[i].CPUReference = expected[w.Buffers[i].Name]
	}
}
