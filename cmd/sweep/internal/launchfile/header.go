package launchfile

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/blocksweep/blocksweep/internal/formula"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/choose"
)

//go:embed common.h
var commonHeader string

// WriteHeader writes a function for each kernel, in the C that is also C++ and CUDA.
func (f *File) WriteHeader(w io.Writer) error {
	var body strings.Builder
	for _, k := range f.kernels {
		h := &headerWriter{out: &body, kernel: k}
		if len(h.Table) == 0 {
			h.writeComment(h.Name + " has no function, since nothing has a time.")
			continue
		}
		h.macroPrefix, h.cParameters = strings.ToUpper(h.cPrefix), cIdentifiers("p_", h.problemParameters)
		h.tunedNames, h.tunedFields = h.newestRun.TuningOrEmpty().Names, cIdentifiers("tune_", h.newestRun.TuningOrEmpty().NameList())
		h.writeComment(slices.Concat([]string{h.worstLossSentence()}, h.Warnings, h.Assumptions)...)
		h.writeStruct()
		h.writeConfigureFunction()
		h.writeLaunchFunction()
		h.writeDispatchMacros()
		h.writeSourceCopies()
	}
	_, err := fmt.Fprintf(w, "/* Made by `sweep choose`. Make it again, and do not edit it. */\n#ifndef SWEEP_LAUNCH_%.8X\n#define SWEEP_LAUNCH_%.8[1]X\n\n%s\n%s#endif\n",
		sha256.Sum256([]byte(body.String())), commonHeader, body.String())
	return err
}

// headerWriter is one kernel's part. A name of the user's always gets a prefix, since it may be a macro or a keyword.
type headerWriter struct {
	out *strings.Builder
	*kernel
	macroPrefix string   // cPrefix in capitals
	cParameters []string // the arguments' names in C
	tunedNames  []results.TunedName
	tunedFields []string // the tuned names in C
}

func (h *headerWriter) linef(format string, args ...any) {
	fmt.Fprintf(h.out, format+"\n", args...)
}

func (h *headerWriter) writeComment(paragraphs ...string) {
	const width = 130
	start := "/* "
	for _, paragraph := range paragraphs {
		for line := range strings.SplitSeq(wordwrap.WrapString(escapeForComment(paragraph), width), "\n") {
			h.out.WriteString(start + line)
			start = "\n   "
		}
	}
	h.out.WriteString(" */\n")
}

func (h *headerWriter) worstLossSentence() string {
	worst, problems := 0.0, 0
	for _, row := range h.Table {
		worst, problems = max(worst, row.WorstLossPct), problems+row.ProblemCount
	}
	text := fmt.Sprintf("%s: at most %.1f%% slower than the fastest configuration, on %s.", h.Name, worst, count.Of(problems, "measured problem"))
	if h.newestRun.Kernel.Cooperative {
		text += " Its launch is cooperative."
	}
	return text
}

func (h *headerWriter) formulasInC(terms ...formula.Term) string {
	name := func(name string) string {
		if i := slices.Index(h.problemParameters, name); i >= 0 {
			return h.cParameters[i]
		}
		return "(double)gpu->sms"
	}
	return strings.Join(lists.Map(terms, func(t formula.Term) string { return t.ToC(name) }), ", ")
}

// tunedValueInC gives a name one type for all its values, so that the struct stays the same when the choice changes.
func tunedValueInC(n results.TunedName, value string) (cType, literal string) {
	number := tuning.NumberOrNaN(value)
	if math.IsNaN(number) { // no register cap, or a macro that is left to the source
		number = 0
	}
	anyValue := func(is func(float64) bool) bool {
		return n.Name != tuning.RegisterCapAxis && slices.ContainsFunc(n.Values, func(v string) bool { return is(tuning.NumberOrNaN(v)) })
	}
	switch {
	case anyValue(math.IsNaN):
		return "const char *", cStringLiteral(value)
	case anyValue(func(v float64) bool { return v != math.Trunc(v) || math.Abs(v) >= 1e15 }):
		return "double ", formula.CNumber(number)
	}
	return "long long ", formula.PlainNumber(number)
}

func (h *headerWriter) hasCluster() bool {
	return h.whyNoGrid == nil && slices.ContainsFunc(h.launches, func(l *launch) bool {
		return slices.ContainsFunc(l.Cluster[:], func(t formula.Term) bool { return !t.IsNumber() || t.Number != 1 })
	})
}

func (h *headerWriter) writeStruct() {
	h.linef("typedef struct %s_launch_t {\n    int config; /* from 0; -1 if no configuration suits the problem, and the rest is then 0 */", h.cPrefix)
	if h.whyNoGrid != nil {
		h.linef("    sweep_dim block;\n    /* There is no grid or shared memory, since %s. */", escapeForComment(h.whyNoGrid.Error()))
	} else {
		h.linef("    sweep_dim block, grid;\n    unsigned shared_bytes; /* dynamic */")
	}
	if h.hasCluster() {
		h.linef("    sweep_dim cluster;")
	}
	for i, field := range h.tunedFields {
		cType, _ := tunedValueInC(h.tunedNames[i], "")
		h.linef("    %s%s;", cType, field)
	}
	h.linef("} %s_launch_t;\n", h.cPrefix)
}

func (h *headerWriter) parameterList() string {
	return "const sweep_gpu *gpu, double " + strings.Join(h.cParameters, ", double ")
}

func (h *headerWriter) writeConfigureFunction() {
	h.linef("/* Returns 0 if the configuration does not suit the problem. */")
	h.linef("static inline int %s_configure(%[1]s_launch_t *launch, int config, %s) {", h.cPrefix, h.parameterList())
	if h.whyNoGrid == nil {
		room := h.maxDynamicSharedBytesByGPU()
		least := slices.Min(slices.Collect(maps.Values(room)))
		h.out.WriteString("    const double room = ")
		for _, gpu := range h.GPUs {
			if room[gpu] > least {
				fmt.Fprintf(h.out, "!strcmp(gpu->name, %s) ? %d : ", cStringLiteral(gpu), room[gpu])
			}
		}
		h.linef("%d; /* for dynamic shared memory */", least)
	}
	h.linef("    (void)gpu, (void)%s;\n    switch (launch->config = config) {", strings.Join(h.cParameters, ", (void)"))
	for i, l := range h.launches {
		h.linef("    case %d:", i)
		for j, field := range h.tunedFields {
			_, literal := tunedValueInC(h.tunedNames[j], l.Tuned.Map()[h.tunedNames[j].Name])
			h.linef("        launch->%s = %s;", field, literal)
		}
		steps := []string{fmt.Sprintf("sweep_set_dim(&launch->block, %d, %d, %d)", l.Shape.X, l.Shape.Y, l.Shape.Z)}
		if h.whyNoGrid == nil {
			for _, condition := range l.Constraints {
				steps = append(steps, "("+h.formulasInC(condition)+") != 0")
			}
			steps = append(steps, "sweep_set_dim(&launch->grid, "+h.formulasInC(l.Grid[:]...)+")", "sweep_set_bytes(&launch->shared_bytes, "+h.formulasInC(l.SharedBytes)+", room)")
		}
		if h.hasCluster() {
			steps = append(steps, "sweep_set_dim(&launch->cluster, "+h.formulasInC(l.Cluster[:]...)+")")
		}
		h.linef("        return %s;", strings.Join(steps, " &&\n               "))
	}
	h.linef("    default:\n        return 0;\n    }\n}\n")
}

func (h *headerWriter) rowCondition(row choose.Row) string {
	parts := lists.Map(row.GPUs, func(gpu string) string { return "!strcmp(gpu->name, " + cStringLiteral(gpu) + ")" })
	if len(parts) > 1 {
		parts = []string{"(" + strings.Join(parts, " || ") + ")"}
	}
	for _, name := range slices.Sorted(maps.Keys(row.When)) {
		bounds, parameter := row.When[name], h.cParameters[slices.Index(h.problemParameters, name)]
		for i, bound := range []*float64{bounds.Above, bounds.AtMost, bounds.OnlyAt} {
			if bound != nil {
				parts = append(parts, parameter+[]string{" > ", " <= ", " == "}[i]+formula.CNumber(*bound))
			}
		}
	}
	return strings.Join(parts, " && ")
}

func (h *headerWriter) writeLaunchFunction() {
	call := func(config string) string {
		return fmt.Sprintf("%s_configure(&launch, %s, gpu, %s)", h.cPrefix, config, strings.Join(h.cParameters, ", "))
	}
	h.linef("static inline %s_launch_t %[1]s_launch(%s) {\n    %[1]s_launch_t launch;", h.cPrefix, h.parameterList())
	h.out.WriteString("    int config = ")
	otherwise := "-1"
	for _, row := range h.Table {
		if condition := h.rowCondition(row); condition != "" {
			fmt.Fprintf(h.out, "%s ? %d :\n                 ", condition, h.launchIndex(row.Configuration))
		} else {
			otherwise = fmt.Sprint(h.launchIndex(row.Configuration))
		}
	}
	h.linef("%s;\n    if (%s) return launch;", otherwise, call("config"))
	for i, l := range h.launches {
		if l.canBeFallback && h.whyNoGrid == nil && len(h.launches) > 1 {
			h.linef("    if (%s) return launch;", call(fmt.Sprint(i)))
		}
	}
	h.linef("    memset((void *)&launch, 0, sizeof launch);\n    launch.config = -1;\n    return launch;\n}\n")
}
