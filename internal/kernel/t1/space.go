package t1

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/tuning"
)

var sideNames = [3]string{"x", "y", "z"}

func (c *converter) blockSideExprs() [3]pythonExpr {
	local := c.KernelSpecification.LocalSize
	return [3]pythonExpr{cmp.Or(local.X, "1"), cmp.Or(local.Y, "1"), cmp.Or(local.Z, "1")}
}

// blockSideIndexOf returns the first side of the block that a parameter is, or -1.
func (c *converter) blockSideIndexOf(parameter string) int {
	sizes := c.blockSideExprs()
	return slices.IndexFunc(sizes[:], func(size pythonExpr) bool { return strings.TrimSpace(string(size)) == parameter })
}

// distinct keeps the first of each value.
func distinct(values []string) (kept []string) {
	seen := map[string]bool{}
	for _, value := range values {
		if !seen[value] {
			seen[value], kept = true, append(kept, value)
		}
	}
	return kept
}

func (c *converter) readParameters() error {
	if size := c.KernelSpecification.ProblemSize; size != "" {
		if err := c.parseAndUse("the ProblemSize", size, func(n node) { c.valueLists[problemSizeName] = c.evalList(n, nil) }); err != nil {
			return err
		}
	}
	for _, p := range c.ConfigurationSpace.TuningParameters {
		var values []string
		if err := c.parseAndUse("the Values of "+p.Name, p.Values, func(n node) { values = distinct(c.evalList(n, nil)) }); err != nil {
			return err
		}
		if err := (tuning.Axis{Name: p.Name, Values: values}).Check(); err != nil {
			return err
		}
		given := strings.NewReplacer("true", "1", "false", "0").Replace(strings.Trim(string(p.Default), "[] \n"))
		isDefault := func(value string) bool {
			return value == string(p.Default) || tuning.NumberOrNaN(value) == tuning.NumberOrNaN(given)
		}
		if i := slices.IndexFunc(values, isDefault); i >= 0 || len(values) == 1 {
			c.defaults[p.Name] = values[max(i, 0)]
		}
		c.valueLists[p.Name] = values
	}
	if err := c.readSourceIdentifiers(); err != nil {
		return err
	}
	for _, p := range c.ConfigurationSpace.TuningParameters {
		if !slices.Contains(c.sourceIdentifiers, p.Name) && c.nameCountsInT1File[p.Name] == 1 { // it can make no difference
			c.defaults[p.Name] = cmp.Or(c.defaults[p.Name], c.valueLists[p.Name][0])
			c.valueLists[p.Name] = []string{c.defaults[p.Name]}
		}
	}
	if !c.defaultsMeetConditions() {
		maps.DeleteFunc(c.defaults, func(name, _ string) bool { return len(c.valueLists[name]) > 1 })
	}
	for _, p := range c.ConfigurationSpace.TuningParameters {
		c.addParameter(p.Name, c.valueLists[p.Name])
	}
	for _, side := range sideNames {
		c.defineIfUsed("grid_size_"+side, "grid_"+side)
	}
	unrolls := slices.ContainsFunc(c.sourceIdentifiers, func(word string) bool { return strings.Contains(word, "loop_unroll_factor") })
	if name, value, _ := strings.Cut(workload.KernelTunerDefine, "="); unrolls || slices.Contains(c.sourceIdentifiers, name) {
		c.spec.Defines = append(c.spec.Defines, yaml.MapItem{Key: name, Value: value})
	}
	return nil
}

// readSourceIdentifiers tries each parameter's first and last value, since one may decide which headers are included.
func (c *converter) readSourceIdentifiers() (err error) {
	first, last := []string{workload.KernelTunerDefine}, []string{workload.KernelTunerDefine}
	for _, p := range c.ConfigurationSpace.TuningParameters {
		values := c.valueLists[p.Name]
		first, last = append(first, p.Name+"="+values[0]), append(last, p.Name+"="+values[len(values)-1])
	}
	c.sourceIdentifiers, err = c.findIdentifiers(first, last)
	return err
}

// defaultsMeetConditions passes over a condition that it cannot work out.
func (c *converter) defaultsMeetConditions() bool {
	for _, condition := range c.ConfigurationSpace.Conditions {
		e := evaluator{valueLists: c.valueLists}
		if n, err := parsePython(string(condition.Expression)); err == nil && e.evalNumber(n, c.defaults) == 0 && e.err == nil {
			return false
		}
	}
	return true
}

func (c *converter) addParameter(name string, values []string) {
	derive := func(formula string) { c.spec.Derived = append(c.spec.Derived, yaml.MapItem{Key: name, Value: formula}) }
	switch side := c.blockSideIndexOf(name); {
	case side >= 0:
		derive("block_" + sideNames[side])
		c.defineIfUsed(name, "block_"+sideNames[side])
	case len(values) == 1 && !math.IsNaN(tuning.NumberOrNaN(values[0])):
		derive(values[0])
		c.defineIfUsed(name, values[0])
	default:
		c.spec.Tune = append(c.spec.Tune, yaml.MapItem{Key: name, Value: strings.Join(values, ", ")})
		inUse := cmp.Or(c.defaults[name], values[0])
		if !slices.Contains(c.sourceIdentifiers, name) && !math.IsNaN(tuning.NumberOrNaN(inUse)) {
			c.spec.Parameters = append(c.spec.Parameters, yaml.MapItem{Key: name, Value: inUse})
		} else if c.defaults[name] != "" {
			c.spec.Defines = append(c.spec.Defines, yaml.MapItem{Key: name, Value: inUse})
		}
	}
}

// readBlocks takes a side that is a formula of parameters too. It gets every length that the formula can give, and a constraint.
func (c *converter) readBlocks() error {
	var lengths [3][]int
	var current []int
	for side, size := range c.blockSideExprs() {
		err := c.parseAndUse("the LocalSize", size, func(n node) {
			lengths[side] = c.possibleSideLengths(n)
			if n.kind != number && (n.kind != name || c.blockSideIndexOf(n.text) != side) {
				c.spec.Constraints = append(c.spec.Constraints, c.toFormula(operatorNode("==", node{kind: number, text: "block_" + sideNames[side]}, n)))
			}
			if !slices.ContainsFunc(namesIn(n), func(name string) bool { return c.defaults[name] == "" }) {
				current = append(current, int(c.evalNumber(n, c.defaults)))
			}
		})
		if err != nil {
			return err
		}
	}
	var blocks []string
	for _, x := range lengths[0] {
		for _, y := range lengths[1] {
			for i := 0; i < len(lengths[2]) && x*y*lengths[2][i] <= dim.MaxBlockThreads && len(blocks) <= limit.BlockSizes; i++ {
				blocks = append(blocks, dim.Of(x, y, lengths[2][i]).String())
			}
		}
	}
	if len(blocks) == 0 {
		return errors.New("its LocalSize gives no block of 1 to 1,024 threads")
	}
	if c.spec.Blocks = strings.Join(blocks, ", "); len(current) == len(lengths) && slices.Contains(blocks, dim.Of(current...).String()) {
		c.spec.CurrentBlock = dim.Of(current...).String()
	}
	return nil
}

func namesIn(n node) (names []string) {
	if n.kind == name && n.text != problemSizeName {
		names = append(names, n.text)
	}
	for _, operand := range n.operands {
		names = append(names, namesIn(operand)...)
	}
	return lists.SortedDistinct(names)
}

// possibleSideLengths returns the lengths of a side that an expression gives over its parameters' values, ascending.
func (c *converter) possibleSideLengths(n node) (lengths []int) {
	values := map[string]string{}
	var each func(names []string)
	each = func(names []string) {
		if len(names) == 0 {
			if v := c.evalNumber(n, values); v >= 1 && v <= dim.MaxBlockThreads && v == math.Trunc(v) && !slices.Contains(lengths, int(v)) {
				lengths = append(lengths, int(v))
			}
			return
		}
		if c.valueLists[names[0]] == nil {
			c.fail(names[0] + " is no parameter")
		}
		for i := 0; i < len(c.valueLists[names[0]]) && c.err == nil; i++ {
			values[names[0]] = c.valueLists[names[0]][i]
			each(names[1:])
		}
	}
	each(namesIn(n))
	slices.Sort(lengths)
	return lengths
}

func (c *converter) readConditions() error {
	for _, condition := range c.ConfigurationSpace.Conditions {
		formula, err := c.formulaOf("a condition", condition.Expression)
		if err != nil {
			return err
		}
		c.spec.Constraints = append(c.spec.Constraints, formula)
	}
	return nil
}

// readGrid goes by the ProblemSize, as Kernel Tuner does, and with none by the GlobalSize.
// Where every side is divided by the block's, what is left of it is the threads that have work.
func (c *converter) readGrid() (err error) {
	k, problem, hasThreads := c.KernelSpecification, c.valueLists[problemSizeName], true
	for side, divisors := range [3][]pythonExpr{k.GridDivX, k.GridDivY, k.GridDivZ} {
		size, local := cmp.Or([3]pythonExpr{k.GlobalSize.X, k.GlobalSize.Y, k.GlobalSize.Z}[side], "1"), c.blockSideExprs()[side]
		switch {
		case problem == nil && k.GlobalSizeType != "OpenCL": // it counts blocks
			divisors = nil
		case problem == nil || len(divisors) == 0:
			divisors = []pythonExpr{local}
		}
		if problem != nil {
			size = pythonExpr(append(slices.Clone(problem), "1", "1")[side])
		}
		own := slices.Index(divisors, local)
		for i, divisor := range divisors {
			if i != own {
				size = "(" + size + ") / (" + divisor + ")"
			}
		}
		threads, err := c.formulaOf("the grid's "+sideNames[side], "ceil("+size+")")
		if err != nil {
			return err
		}
		hasThreads = hasThreads && (own >= 0 || local == "1")
		if own >= 0 {
			size = "(" + size + ") / (" + local + ")"
		}
		blocks, err := c.formulaOf("the grid's "+sideNames[side], "ceil("+size+")")
		if err != nil {
			return err
		}
		c.spec.Threads, c.spec.Grid = append(c.spec.Threads, threads), append(c.spec.Grid, blocks)
	}
	for last := 2; last > 0 && c.spec.Threads[last] == "ceil(1)" && c.blockSideExprs()[last] == "1"; last-- {
		c.spec.Threads, c.spec.Grid = c.spec.Threads[:last], c.spec.Grid[:last]
	}
	if !hasThreads {
		c.spec.Threads = nil
	}
	if k.SharedMemory != "" && k.SharedMemory != "0" {
		c.spec.SharedBytes, err = c.formulaOf("the SharedMemory", k.SharedMemory)
	}
	return err
}
