package spec

import (
	"fmt"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/formula"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/tuning"
)

// Configuration is all that a launch depends on, beside the problem.
type Configuration struct {
	Block   dim.Dim
	Cluster dim.Dim // zero unless the code fixes one
	Entry   string
	Tuned   map[string]string
	// NoSpareThreads means that the threads must fill the grid.
	NoSpareThreads bool
}

// Formulas give one configuration's launch for any problem.
type Formulas struct {
	Grid, Cluster [3]formula.Term
	SharedBytes   formula.Term
	// Constraints are the conditions on the problem.
	Constraints []formula.Term
}

// LaunchFormulas leaves these names open, and puts in what every other name stands for. It follows problem.launchScope.
func (s *Spec) LaunchFormulas(c Configuration, open []string) (Formulas, error) {
	w := s.substitution(c, open)
	f := Formulas{SharedBytes: w.Substitute(s.file.SharedBytes.Formula)}
	for i, suffix := range sideSuffixes {
		f.Grid[i], f.Cluster[i] = w.cachedTermFor("grid"+suffix), w.clusterSide(i)
	}
	for _, constraint := range s.file.Constraints {
		f.Constraints = append(f.Constraints, w.Substitute(constraint.Formula))
	}
	if c.NoSpareThreads {
		f.Constraints = append(f.Constraints, w.ApplyOperation("<=", w.ApplyOperation("*", w.cachedTermFor("grid"), w.cachedTermFor("block")), w.cachedTermFor("threads")))
	}
	f.Constraints = slices.DeleteFunc(f.Constraints, func(t formula.Term) bool { return t.IsNumber() && t.Number != 0 })
	return f, w.Err
}

// CodeDependsOnProblem reports whether a define or a template argument follows one of the open names.
func (s *Spec) CodeDependsOnProblem(c Configuration, open []string, source workload.Source) (follows bool) {
	w := s.substitution(c, open)
	workload.SubstituteNames(source, func(name string) string {
		follows = follows || !w.cachedTermFor(name).IsNumber() // a name that is not the spec's comes back as a number
		return name
	})
	return follows
}

type substitution struct {
	formula.Substitution
	Configuration
	file        specFile
	openNames   []string
	termsByName map[string]*formula.Term // nil while it is being worked out
}

func (s *Spec) substitution(c Configuration, open []string) *substitution {
	w := &substitution{file: s.file, Configuration: c, openNames: open, termsByName: map[string]*formula.Term{}}
	w.Names = w
	return w
}

func (w *substitution) Lookup(name string) (formula.Term, error) { return w.cachedTermFor(name), nil }

func (w *substitution) IsWord(name, word string) (formula.Term, error) {
	own, tuned := w.Tuned[name]
	if !tuned && name == tuning.EntryAxis {
		own = w.Entry
	}
	return formula.Term{Number: formula.OneIf(own == word)}, nil
}

func (w *substitution) cachedTermFor(name string) formula.Term {
	if t, begun := w.termsByName[name]; t != nil {
		return *t
	} else if begun {
		return w.Fail(fmt.Errorf("%s depends on itself", name))
	}
	w.termsByName[name] = nil
	w.termsByName[name] = new(w.computeTermFor(name))
	return *w.termsByName[name]
}

func (w *substitution) computeTermFor(name string) formula.Term {
	if value, tuned := w.Tuned[name]; tuned && !math.IsNaN(tuning.NumberOrNaN(value)) {
		return formula.Term{Number: tuning.NumberOrNaN(value)}
	}
	for i, suffix := range sideSuffixes {
		switch name {
		case "block" + suffix:
			return formula.Term{Number: float64(w.Block.Sides()[i])}
		case "grid" + suffix:
			return w.gridSide(i)
		}
	}
	switch threads := w.file.Threads; {
	case name == "sms" || slices.Contains(w.openNames, name):
		return formula.Term{Name: name}
	case name == "block" || name == "grid":
		return w.ApplyOperation("*", w.ApplyOperation("*", w.cachedTermFor(name+"_x"), w.cachedTermFor(name+"_y")), w.cachedTermFor(name+"_z"))
	case name == "threads" && len(threads) == 0:
		return w.ApplyOperation("*", w.cachedTermFor("grid"), w.cachedTermFor("block"))
	case name == "threads":
		return w.ApplyOperation("*", w.ApplyOperation("*", w.sideTerm(threads, 0), w.sideTerm(threads, 1)), w.sideTerm(threads, 2))
	}
	if f := w.file.derivedFormula(name); f != nil {
		return w.Substitute(f.Formula)
	}
	for _, p := range w.file.Parameters {
		if p.Name.Text == name { // it follows a tuned one
			return w.Substitute(p.Value.Default.Formula)
		}
	}
	return w.Fail(fmt.Errorf("%s is not defined", name))
}

func (w *substitution) sideTerm(sides several[specFormula], i int) formula.Term {
	if i >= len(sides) {
		return formula.Term{Number: 1}
	}
	return w.Substitute(sides[i].Formula)
}

func (w *substitution) clusterSide(i int) formula.Term {
	if len(w.file.Cluster) == 0 {
		return formula.Term{Number: float64(max(1, w.Cluster.Sides()[i]))}
	}
	return w.sideTerm(w.file.Cluster, i)
}

func (w *substitution) gridSide(i int) formula.Term {
	if len(w.file.Grid) > 0 {
		return w.sideTerm(w.file.Grid, i)
	}
	threads, block, cluster := w.sideTerm(w.file.Threads, i), w.cachedTermFor("block"+sideSuffixes[i]), w.clusterSide(i)
	if len(w.file.Threads) == 1 && i == 0 {
		threads, block = w.cachedTermFor("threads"), w.cachedTermFor("block")
	}
	return w.ApplyOperation("*", cluster, w.ApplyOperation("ceil", w.ApplyOperation("/", w.ApplyOperation("ceil", w.ApplyOperation("/", threads, block)), cluster)))
}
