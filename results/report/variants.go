package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results/choose"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// variantsFinding sums up the problems of one pair of kernels.
func variantsFinding(pair []choose.VariantComparison) string {
	names := []string{pair[0].Faster.Kernel, pair[0].Slower.Kernel}
	gains := map[string][]float64{}
	for _, v := range pair {
		if !v.Tied {
			gains[v.Faster.Kernel] = append(gains[v.Faster.Kernel], v.GainPct)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return len(gains[b]) - len(gains[a]) })
	span := func(name string) string {
		return strings.Join(slices.Compact([]string{words.Percent(slices.Min(gains[name])), words.Percent(slices.Max(gains[name]))}), " to ")
	}
	if len(gains) == 0 {
		return fmt.Sprintf("%s and %s are tied on %s", names[0], names[1], count.Of(len(pair), "problem"))
	}
	text := fmt.Sprintf("%s is faster than %s on %d of %s, where it saves %s", names[0], names[1], len(gains[names[0]]), count.Of(len(pair), "problem"), span(names[0]))
	if len(gains) > 1 {
		text += fmt.Sprintf("; %s is faster on %d, where it saves %s", names[1], len(gains[names[1]]), span(names[1]))
	}
	return text
}

func variantParts(a *choose.Answer) (sections []part) {
	pairs := lists.GroupBy(a.Variants, kernelNamePair)
	for i, pair := range lists.First(pairs, maxListedRows) {
		own := &section{ID: fmt.Sprint("variants-", i+1), Title: "Best against best: " + variantsFinding(pair), Notable: true, Parts: variantPairParts(pair)}
		sections = append(sections, part{Section: own})
	}
	return sections
}

func kernelNamePair(v choose.VariantComparison) [2]string {
	return [2]string{min(v.Faster.Kernel, v.Slower.Kernel), max(v.Faster.Kernel, v.Slower.Kernel)}
}

func outputsDiffer(v choose.VariantComparison) bool { return v.SameOutput != nil && !*v.SameOutput }

func variantPairParts(pair []choose.VariantComparison) []part {
	names := kernelNamePair(pair[0])
	t := newTable("llrlrlr", "problem", names[0], "µs", names[1], "µs", "faster", "saves")
	for _, v := range lists.First(pair, maxListedRows) {
		first, second, faster := v.Faster, v.Slower, v.Faster.Kernel
		if first.Kernel != names[0] {
			first, second = second, first
		}
		if v.Tied {
			faster = "tied"
		}
		t.addRow("", v.ProblemLabel, first.String(), microsecondsOrDash(&first.FastestUS), second.String(), microsecondsOrDash(&second.FastestUS), faster, words.Percent(v.GainPct))
	}
	addOmittedCountRow(t, len(pair))
	caution := ""
	if slices.ContainsFunc(pair, outputsDiffer) {
		caution = "Warning: their outputs differ, so they may not do the same work."
	} else if slices.ContainsFunc(pair, func(v choose.VariantComparison) bool { return v.SameOutput == nil }) {
		caution = "The records do not show whether they compute the same."
	}
	return []part{{Table: t}, {Paragraph: caution}}
}
