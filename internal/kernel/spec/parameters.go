package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/text/parse"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
	"github.com/blocksweep/blocksweep/internal/yamlfile"
)

func (s *Spec) parameterValues(choices workload.ProblemOptions) (map[string]float64, error) {
	names := lists.Map(s.Parameters, func(p workload.Parameter) string { return p.Name })
	for _, name := range slices.Sorted(maps.Keys(choices.Parameters)) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no parameter %q%s; it has %s", name, suggest.DidYouMean(name, names), joinOrNone(names))
		}
	}
	sc := newScope(map[string]float64{"sms": float64(choices.SMs)})
	if choices.Threads != 0 {
		if err := s.checkThreadsCanBeSet(choices.Threads); err != nil {
			return nil, fmt.Errorf("%w; its parameters are %s", err, joinOrNone(names))
		}
		sc.values["threads"] = float64(choices.Threads)
	}
	for _, p := range s.file.Parameters {
		if p.Name.Text == s.threadsFormula().Text && !p.Value.FromThreads.isSet() && choices.Threads > 0 {
			p.Value.FromThreads = generatedFormula("threads")
		}
		sc.unevaluated[p.Name.Text] = func() float64 { return p.Value.evaluate(p.Name.Text, sc, choices) }
	}
	for _, name := range names {
		sc.valueOf(name)
	}
	return sc.values, sc.err
}

func joinOrNone(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }

// threadsFormula is absent unless the spec gives its threads as one number.
func (s *Spec) threadsFormula() specFormula {
	if len(s.file.Threads) != 1 {
		return specFormula{}
	}
	return s.file.Threads[0]
}

// checkThreadsCanBeSet refuses where the buffers would not follow the new count.
func (s *Spec) checkThreadsCanBeSet(threads int64) error {
	f := s.threadsFormula()
	follows := func(p yamlfile.Pair[specParameter]) bool { return p.Value.FromThreads.isSet() || p.Name.Text == f.Text }
	switch {
	case threads < 0:
		return fmt.Errorf("the thread count %d is negative", threads)
	case !f.isSet() || workload.NamePattern.MatchString(f.Text) && !slices.ContainsFunc(s.file.Parameters, follows):
		return errors.New("the spec does not say how a thread count sizes its problem, so set a parameter instead, as with --set")
	}
	return nil
}

func (p specParameter) evaluate(name string, sc *scope, choices workload.ProblemOptions) float64 {
	text, set := choices.Parameters[name]
	followsThreads := choices.Threads > 0 && p.FromThreads.isSet()
	value, origin := sc.evaluate(name, p.Default), ""
	switch {
	case set && followsThreads:
		sc.failf("the thread count and the parameter %s both set the problem's size; give one of them", name)
	case set:
		value = parseParameterValue(sc, name, text, p.AllowsFractions || value < 0 || value != math.Trunc(value) || strings.Contains(p.Default.Text, "."))
	case followsThreads:
		value, origin = sc.evaluate(name, p.FromThreads), " (from "+count.Of(choices.Threads, "thread")+")"
	}
	if least := sc.evaluate("min", p.Min); p.Min.isSet() && value < least {
		sc.failf("parameter %s is %.15g%s; it must be at least %.15g", name, value, origin, least)
	}
	if most := sc.evaluate("max", p.Max); p.Max.isSet() && value > most {
		sc.failf("parameter %s is %.15g%s; it must be at most %.15g", name, value, origin, most)
	}
	return value
}

func parseParameterValue(sc *scope, name, text string, anyNumber bool) float64 {
	n, err := parse.Count(text)
	if err == nil {
		return float64(n)
	}
	if !anyNumber {
		sc.failf("parameter %s: %w", name, err)
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		sc.failf("parameter %s: %q is not a number such as 2 or -0.5", name, text)
	}
	return value
}
