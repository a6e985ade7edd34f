package launchfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/tuning"
)

// This file writes the two ways to get at code whose block size or tuned values are compiled in.

// macroArguments is false if a value is unknown, or is no plain piece of C++.
func (h *headerWriter) macroArguments(l *launch) (string, bool) {
	arguments := []string{fmt.Sprint(l.Shape.X), fmt.Sprint(l.Shape.Y), fmt.Sprint(l.Shape.Z)}
	for _, n := range h.tunedNames {
		value := l.Tuned.Map()[n.Name]
		switch {
		case value == "" || !isSafeCExpression(value):
			return "", false
		case n.Name == tuning.RegisterCapAxis && value == tuning.NoRegisterCap:
			value = "0"
		case strings.Contains(value, ","):
			value = "SWEEP_WHOLE(" + value + ")"
		}
		arguments = append(arguments, value)
	}
	return strings.Join(arguments, ", "), true
}

// writeDispatchMacros is for templates, which the program instantiates in a macro of its own.
func (h *headerWriter) writeDispatchMacros() {
	names := append([]string{"block_x", "block_y", "block_z"}, h.newestRun.TuningOrEmpty().NameList()...)
	var each, cases []string
	for i, l := range h.launches {
		arguments, ok := h.macroArguments(l)
		if !ok {
			h.writeComment("There is no " + h.macroPrefix + "_DISPATCH, since a value is left to the source or is no plain C++: " + l.String() + ".")
			return
		}
		each, cases = append(each, "CALL("+arguments+")"), append(cases, fmt.Sprintf("case %d: { CALL(%s); } break;", i, arguments))
	}
	h.writeComment(fmt.Sprintf("For templates, write a macro CALL(%s). _EACH calls it for every configuration, and _DISPATCH for the one that a launch has.", strings.Join(names, ", ")))
	h.linef("#define %s_EACH(CALL) %s", h.macroPrefix, strings.Join(each, " "))
	h.linef("#define %s_DISPATCH(launch, CALL) \\\n    do { switch ((launch).config) { \\\n    %s \\\n    default: break; } } while (0)\n", h.macroPrefix, strings.Join(cases, " \\\n    "))
}

// whyNoSourceCopies is empty if the header knows how each launch was compiled.
func (h *headerWriter) whyNoSourceCopies() string {
	for _, l := range h.launches {
		switch {
		case h.whyNoGrid != nil:
			return "the grid is not known"
		case len(h.newestRun.Kernel.MacrosInHeaders) > 0:
			return "the source's headers use " + strings.Join(h.newestRun.Kernel.MacrosInHeaders, ", ") + ", and a header is read only once"
		case l.build == nil:
			return "the problem is compiled in, or the records are too old to say how it was compiled"
		case !isSafeCExpression(l.build.Entry) || slices.ContainsFunc(slices.Concat(l.build.Defines, l.build.Constexprs), func(s string) bool {
			name, value, _ := strings.Cut(s, "=")
			return !identifierPattern.MatchString(name) || !isSafeCExpression(value)
		}):
			return "its entry or a define is no plain C++"
		}
	}
	return ""
}

// includeWrapper is the lines before and after one copy of the source.
type includeWrapper struct{ before, after string }

func includeWrapperOf(l *launch) includeWrapper {
	var before, after string
	define := func(name, value string) {
		macro, _, _ := strings.Cut(name, "(")
		before += fmt.Sprintf("#pragma push_macro(%q)\n#undef %[1]s\n%s\n", macro, strings.TrimSpace("#define "+name+" "+value))
		after = fmt.Sprintf("#undef %s\n#pragma pop_macro(%[1]q)\n", macro) + after
	}
	for _, setting := range l.build.Defines {
		name, value, hasValue := strings.Cut(setting, "=")
		if !hasValue {
			value = "1"
		}
		define(name, value)
	}
	for _, setting := range l.build.Constexprs {
		before += "constexpr int " + strings.Replace(setting, "=", " = ", 1) + ";\n"
	}
	if l.build.RegisterCap > 0 {
		before += "#ifndef __maxnreg__\n#error \"a register cap needs CUDA 12.4 or newer\"\n#endif\n"
		define("__global__", fmt.Sprintf("__location__(global) __maxnreg__(%d)", l.build.RegisterCap))
		define("__launch_bounds__(...)", "")
	}
	return includeWrapper{before, after}
}

// writeSourceCopies is for macros, which take a copy of the source for each set of values.
func (h *headerWriter) writeSourceCopies() {
	if why := h.whyNoSourceCopies(); why != "" {
		h.writeComment("There is no " + h.cPrefix + "_run, since " + why + ".")
		h.linef("#ifdef %s_SOURCE\n#error \"this kernel cannot be compiled through the header; the comment above says why\"\n#endif\n", h.macroPrefix)
		return
	}
	// Launches that are compiled alike share a copy.
	needs := lists.Map(h.launches, includeWrapperOf)
	copies := slices.Compact(slices.SortedFunc(slices.Values(needs), lists.By(func(c includeWrapper) string { return c.before })))
	namespace := func(c includeWrapper) string { return fmt.Sprintf("%s_%d_copy", h.cPrefix, slices.Index(copies, c)) }
	var plainNames, each []string
	if len(copies) > 1 {
		plainNames = h.externCNames()
	}
	target := slices.Max(lists.Map(h.launches, func(l *launch) string { return l.build.ArchFlag }))
	if target != "" {
		target = "It needs " + target + "."
	}
	h.writeComment(strings.TrimSpace(fmt.Sprintf("With %s_SOURCE defined as the kernel's file, this compiles it as it was measured, and %s_run launches it. "+
		"Include that file's own headers first, and give nvcc the spec's compiler options. %s", h.macroPrefix, h.cPrefix, target)))
	h.linef("#if defined(%s_SOURCE) && defined(__CUDACC__)", h.macroPrefix)
	for _, c := range copies {
		before, after := c.before, c.after
		for _, name := range plainNames {
			before, after = before+fmt.Sprintf("#define %s %s_%[1]s\n", name, namespace(c)), "#undef "+name+"\n"+after
		}
		for _, name := range h.newestRun.Kernel.Macros {
			if len(copies) > 1 && identifierPattern.MatchString(name) && !strings.Contains(before, fmt.Sprintf("push_macro(%q)", name)) {
				before, after = fmt.Sprintf("#pragma push_macro(%q)\n", name)+before, after+fmt.Sprintf("#undef %s\n#pragma pop_macro(%[1]q)\n", name)
			}
		}
		h.linef("namespace %s {\n%s#include %s_SOURCE\n%s}\n", namespace(c), before, h.macroPrefix, after)
		for _, variable := range h.externCVariables() {
			h.exposeVariable(namespace(c), variable, len(copies) > 1)
		}
		each = append(each, "CALL("+namespace(c)+")")
	}
	h.linef("/* Each copy has variables of its own, such as __constant__ ones. This gives CALL their namespaces. */\n#define %s_COPIES(CALL) %s\n", h.macroPrefix, strings.Join(each, " "))
	h.linef("template <class... Arguments>\nstatic inline cudaError_t %s_run(const %[1]s_launch_t &launch, cudaStream_t stream, Arguments... arguments) {\n    switch (launch.config) {", h.cPrefix)
	cluster := map[bool]string{true: "launch.cluster", false: "dim3()"}[h.hasCluster()]
	for i, l := range h.launches {
		entry := l.build.Entry
		if slices.Contains(plainNames, entry) {
			entry = namespace(needs[i]) + "_" + entry
		}
		h.linef("    case %d: {\n        using namespace %s;\n        return sweep_run(%[2]s::%s, launch, %s, %t, stream, arguments...);\n    }", i, namespace(needs[i]), entry, cluster, h.newestRun.Kernel.Cooperative)
	}
	h.linef("    default:\n        return cudaErrorInvalidConfiguration;\n    }\n}\n#endif\n")
}
