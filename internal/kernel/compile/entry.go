package compile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
)

// chooseKernelSymbol finds the one symbol that the source's entry stands for, or that the file has.
func chooseKernelSymbol(symbols []string, source workload.Source, declared []signature.Declaration) (string, error) {
	if strings.HasPrefix(source.Entry, "_Z") && slices.Contains(symbols, source.Entry) { // which spares demangling a library's thousands
		return source.Entry, nil
	}
	// Libraries bring kernels of their own, such as cub::EmptyKernel.
	own := slices.DeleteFunc(slices.Clone(symbols), func(symbol string) bool {
		name := signature.DemangledName(symbol)
		return strings.HasPrefix(name, "cub::") || strings.HasPrefix(name, "thrust::")
	})
	var templates []string // that nothing instantiates
	for _, d := range declared {
		if d.TemplateParameters != "" && signature.MatchSymbols(symbols, d.Name) == nil && !slices.Contains(templates, d.Name+d.TemplateParameters) {
			templates = append(templates, d.Name+d.TemplateParameters)
		}
	}
	found, problem := own, "has several kernels; choose one with --entry"
	if source.Entry != "" {
		base := signature.BaseName(source.Entry)
		named := lists.Filter(templates, func(t string) bool { return signature.BaseName(t) == base })
		switch found = signature.MatchSymbols(symbols, source.Entry); {
		case found != nil:
			templates, problem = nil, fmt.Sprintf("has several kernels named %s; choose one with --entry", source.Entry)
		case len(named) > 0:
			templates = named
		case signature.MatchSymbols(symbols, base) != nil:
			return "", fmt.Errorf("%s has no kernel %s; give --entry one of these, as it is spelled here:%s", source.Path, source.Entry, listKernels(signature.MatchSymbols(symbols, base), nil))
		case len(symbols)+len(templates) > 0:
			return "", fmt.Errorf("%s has no kernel %s%s; choose one of these with --entry:%s", source.Path, source.Entry, kernelNameHint(base, own, templates), listKernels(own, templates))
		}
	}
	switch {
	case len(found) == 1 && templates == nil:
		return found[0], nil
	case len(found) == 0 && len(templates) == 1:
		return "", fmt.Errorf("%s in %s is a template; give its arguments, as in --entry '%s<…>'", templates[0], source.Path, signature.BaseName(templates[0]))
	case len(found)+len(templates) == 0:
		return "", fmt.Errorf("%s has no kernel; a kernel is a __global__ function", source.Path)
	}
	return "", fmt.Errorf("%s %s:%s", source.Path, problem, listKernels(found, templates))
}

func kernelNameHint(name string, symbols, templates []string) string {
	base := func(symbol string) string { return signature.BaseName(signature.DemangledName(symbol)) }
	return suggest.DidYouMean(name, lists.Map(slices.Concat(symbols, templates), base))
}

func listKernels(symbols, templates []string) string {
	const most = 40
	var lines []string
	for _, symbol := range lists.First(symbols, most) {
		name := signature.DemangledName(symbol)
		if len(signature.MatchSymbols(symbols, name)) > 1 {
			name = signature.NameWithParameters(symbol)
		}
		lines = append(lines, name)
	}
	slices.Sort(lines)
	if len(symbols) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(symbols)-most))
	}
	for _, name := range templates {
		lines = append(lines, name+"  (a template: give its arguments)")
	}
	return "\n  " + strings.Join(lines, "\n  ")
}
