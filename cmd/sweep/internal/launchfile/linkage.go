package launchfile

import (
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/tuning"
)

// The linker sees no namespace around what is extern "C", so each copy of the source gives it a name of its own.

// externCNames are those to change.
func (h *headerWriter) externCNames() (names []string) {
	for _, name := range h.newestRun.Kernel.ExternCNames {
		names = append(names, strings.TrimSuffix(name[strings.LastIndex(name, ":")+1:], "()"))
	}
	if h.newestRun.Kernel.ExternC { // a macro or a header may have made it so
		for _, l := range h.launches {
			names = append(names, l.build.Entry)
		}
		for _, n := range h.tunedNames {
			if n.Name == tuning.EntryAxis {
				names = append(names, n.Values...)
			}
		}
	}
	return slices.DeleteFunc(lists.SortedDistinct(names), isNotIdentifier)
}

func isNotIdentifier(name string) bool { return !identifierPattern.MatchString(name) }

// externCVariables returns each as its namespaces and then its name.
func (h *headerWriter) externCVariables() (variables [][]string) {
	for _, name := range h.newestRun.Kernel.ExternCNames {
		if parts := strings.Split(name, "::"); !slices.ContainsFunc(parts, isNotIdentifier) {
			variables = append(variables, parts)
		}
	}
	return variables
}

// exposeVariable makes a copy's variable known outside all namespaces, where nvcc's own code looks for it, and in the copy by its old name.
// An #if may have left it out of this copy. The one in sweep_absent is then found in its place.
func (h *headerWriter) exposeVariable(copyName string, variable []string, isRenamed bool) {
	last := len(variable) - 1
	namespaces, name, linked := append([]string{copyName}, variable[:last]...), variable[last], variable[last]
	scope, reference := "::"+strings.Join(namespaces, "::")+"::", ""
	if isRenamed {
		linked = copyName + "_" + name
		reference = " static auto &" + name + " __attribute__((unused)) = " + scope + linked + ";"
	}
	h.linef("namespace %s { namespace sweep_absent { static char %s __attribute__((unused)); } using namespace sweep_absent;%s %s\nusing %s;",
		strings.Join(namespaces, " { namespace "), linked, reference, strings.Repeat("}", len(namespaces)), scope+linked)
}
