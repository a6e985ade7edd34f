// Package draft writes a spec from a kernel's signature, and says what it had to assume.
package draft

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/spec"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// Draft is a spec for a kernel that has none.
type Draft struct {
	FileStem string // fit for a file's name
	YAML     string
	// Assumptions say what each argument gets. TODOs are the places where the spec is only a placeholder.
	Assumptions, TODOs []string
}

// argument is one line of the spec.
type argument struct {
	name, yamlKeys   string
	assumption, todo string
	typeIsGuess      bool
	fields           []argument // of a struct
}

var (
	f32                  = element.Type{Scalar: element.F32, Components: 1}
	punctuationPattern   = regexp.MustCompile(`\W+`)
	notInFileNamePattern = regexp.MustCompile(`[^\w.-]+`)
)

// New drafts a spec. The source's paths are written as they are, so they must be relative to where the spec will be.
func New(code *compile.Code, source workload.Source) Draft {
	d := Draft{FileStem: cmp.Or(notInFileNamePattern.ReplaceAllString(signature.BaseName(code.Name), "_"), "kernel")}
	parameters := slices.Clone(code.Parameters)
	for i := range parameters {
		p := &parameters[i]
		p.Name = cmp.Or(p.Name, fmt.Sprintf("arg%d", i+1))
		if code.PTX == "" && !code.HasSourceTypes { // a bare cubin gives only sizes
			if p.IsPointer = p.Bytes == 8; p.Bytes == 4 {
				p.Type = element.Type{Scalar: element.I32, Components: 1}
			}
		}
	}
	integers := slices.Concat(lists.Map(parameters, problemSizeNamesIn)...)
	t := yamlWriter{source: source, code: code, name: d.FileStem}
	for _, p := range parameters {
		a := draftArgument(p, len(integers) == 1)
		t.arguments = append(t.arguments, a)
		d.addTODOOrAssumption("", a)
	}
	if len(integers) > 1 {
		t.problemSizeNames = integers
		d.TODOs = append(d.TODOs, "nothing says how "+strings.Join(integers, ", ")+" size the problem")
	}
	if code.PTX == "" {
		d.Assumptions = append(d.Assumptions, "it is one-dimensional, with no dynamic shared memory or constants to set (a bare cubin does not say)")
	}
	if code.PTX == "" && !code.HasSourceTypes {
		d.Assumptions = append(d.Assumptions, "parameters of 8 bytes are pointers, and those of 4 integers (nor does its name)")
	}
	d.TODOs = append(d.TODOs, launchTODOs(code)...)
	d.YAML = t.String()
	return d
}

func (d *Draft) addTODOOrAssumption(prefix string, a argument) {
	if a.todo != "" {
		d.TODOs = append(d.TODOs, prefix+a.name+" "+a.todo)
	} else if a.assumption != "" {
		d.Assumptions = append(d.Assumptions, prefix+a.name+" "+a.assumption)
	}
	for _, field := range a.fields {
		d.addTODOOrAssumption(a.name+".", field)
	}
}

func mayBeProblemSize(p signature.Parameter) bool {
	return !p.IsPointer && !p.IsEnum && p.Type.Components == 1 && !p.Type.Scalar.IsFloat() && p.Bytes >= 4
}

func draftArgument(p signature.Parameter, oneInteger bool) argument {
	a := argument{name: p.Name}
	switch {
	case p.IsPointer:
		return draftBuffer(p)
	case canListFields(p):
		a.fields = draftFields(p, oneInteger)
	case mayBeProblemSize(p) && oneInteger:
		a.yamlKeys, a.assumption = fmt.Sprintf("type: %s, value: n", p.Type), "is the count of threads"
	case mayBeProblemSize(p):
		a.yamlKeys = fmt.Sprintf("type: %s, value: %s", p.Type, specParameterName(p.Name))
	case p.Type.Scalar.IsFloat():
		a.yamlKeys, a.assumption = fmt.Sprintf("type: %s, value: 2", p.Type), "is 2"
	case p.Type.Components > 0:
		a.yamlKeys, a.todo = fmt.Sprintf("type: %s, value: 0", p.Type), "("+cmp.Or(p.CType, p.Type.String())+") has no obvious value"
	default:
		a.yamlKeys = fmt.Sprintf("fields: [{name: bytes, type: u8, value: %s}]", zeroListYAML(p.Bytes))
		a.todo = fmt.Sprintf("(%s of %d bytes) needs its fields listed", cmp.Or(p.CType, "a struct"), p.Bytes)
	}
	return a
}

func draftBuffer(p signature.Parameter) argument {
	a, t, guess := argument{name: p.Name}, p.Type, ""
	if t.Components == 0 {
		t, guess, a.typeIsGuess = f32, " (a guess: the code does not give the type)", true
		if strings.HasSuffix(p.CType, "*") {
			a.todo = "points to pointers, which a spec cannot make; write a kernel that takes the buffers themselves"
		} else if p.CType != "" && p.CType != "void" {
			a.todo = "points to " + p.CType + ", which needs a type of its size, such as f32x3 for three floats"
		}
	}
	fill, content := "uniform: [0, 1]", "from 0 to 1"
	if _, most := t.Scalar.Limits(); p.CType == "bool" {
		fill, content = "indices: [0, 2]", "0 or 1"
	} else if !t.Scalar.IsFloat() && most < math.MaxInt32 {
		fill, content = fmt.Sprintf(`indices: [0, "min(n, %.0f)"]`, most+1), "whole numbers from 0 up"
	} else if !t.Scalar.IsFloat() {
		fill, content = "indices: [0, n]", "whole numbers below the count"
	}
	use := "use: in"
	if a.assumption = fmt.Sprintf("has one %s a thread%s, %s", t, guess, content); !p.PointsToConst {
		use, a.assumption = "use: in-out, restore: true", a.assumption+"; it may be read and written, so it is restored before each launch"
	}
	a.yamlKeys = fmt.Sprintf("type: %s, %s, length: n, %s", t, use, fill)
	return a
}

func launchTODOs(code *compile.Code) (doubts []string) {
	if rank := max(code.EntryProperties.BlockRank, code.EntryProperties.GridRank); rank > 1 {
		doubts = append(doubts, fmt.Sprintf("it is indexed in %d dimensions, whose sizes are not known", rank))
	}
	if code.EntryProperties.DynamicShared {
		doubts = append(doubts, "it uses dynamic shared memory, of a size that is not known")
	}
	if needsClusterSize(code) {
		doubts = append(doubts, "it runs in clusters, of a size that is not known")
	}
	for _, v := range code.EntryProperties.UnsetConstants {
		doubts = append(doubts, "the constant "+signature.DemangledName(v.Name)+" has no content")
	}
	return doubts
}

func needsClusterSize(code *compile.Code) bool {
	return code.EntryProperties.InClusters && code.RequiredCluster.X == 0
}

// specParameterName avoids the names that formulas already have.
func specParameterName(name string) string {
	name = punctuationPattern.ReplaceAllString(name, "_")
	if spec.IsReservedName(name) {
		return name + "_"
	}
	return name
}
