package request

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/kernels"
)

// Fingerprint lets resuming tell an edited sweep from a finished one. It covers the code, the spec, the compiler and all that was asked, but not the GPU.
// Only what is set counts, so a field that a later release adds changes no key. kernel is that of the request's plan.
func (p Planner) Fingerprint(r Request, kernel *kernels.Spec) string {
	code, compiler := []byte(kernel.Source.PTX), ""
	if len(code) == 0 {
		code, _ = os.ReadFile(kernel.Source.Path) // the sweep reports a file that cannot be read
		compiler = p.Runner.Compiler
	}
	// Paths are as seen from the kernel, so that a suite resumes from any folder.
	r.Include = lists.Map(r.Include, func(folder string) string { return plainfile.RelativeToUnlessAbs(filepath.Dir(r.Kernel), folder) })
	if r.Source != "" {
		r.Source = filepath.Base(r.Source)
	}
	description := (*workload.Kernel)(kernel).Description()
	code = append(code, description.DataFingerprint...)
	r.IfTuned = r.defaultTuningLimitsFor(kernel)
	r.Kernel, r.Plan.Kernel, r.Plan.Device = filepath.Base(r.Kernel), nil, ""

	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s\x00%s", code, canonicalFields(reflect.ValueOf(r)), compiler, description.SpecYAML))
	return fmt.Sprintf("%x", sum[:8])
}

// canonicalFields lists a struct's fields that are set, by name and in the names' order.
func canonicalFields(v reflect.Value) string {
	var parts []string
	for field, value := range v.Fields() {
		switch kind := value.Kind(); {
		case value.IsZero(), (kind == reflect.Slice || kind == reflect.Map) && value.Len() == 0:
		case kind == reflect.Struct:
			parts = append(parts, field.Name+"={"+canonicalFields(value)+"}")
		default:
			data, _ := json.Marshal(value.Interface()) // plain data; a map comes out sorted
			parts = append(parts, field.Name+"="+string(data))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}
