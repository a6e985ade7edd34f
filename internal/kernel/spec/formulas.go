package spec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/tuning"
)

// Configuration is all that a launch depends on, beside the problem.
type Configuration struct {
	Block   dim.Dim
	Cluster dim.Dim // zero unless the code fixes one
	Entry   string
	Tuned   map[string]string
	// Exact means that the threads must fill the grid.
	Exact bool
}

// Formulas give one configuration's launch for any problem.
type Formulas struct {
	Grid, Cluster [3]Term
	SharedBytes   Term
	// Requires are the conditions on the problem.
	Requires []Term
}

// Formulas leaves these names open, and puts in what every other name stands for. It follows problem.scope.
func (s *Spec) Formulas(c Configuration, open []string) (Formulas, error) {
	w := &substitution{file: s.file, Configuration: c, open: open, known: map[string]*Term{}}
	f := Formulas{SharedBytes: w.term(s.file.Shared.tree)}
	for i, suffix := range sideSuffixes {
		f.Grid[i], f.Cluster[i] = w.name("grid"+suffix), w.clusterSide(i)
	}
	for _, constraint := range s.file.Constraints {
		f.Requires = append(f.Requires, w.term(constraint.tree))
	}
	if c.Exact {
		f.Requires = append(f.Requires, w.apply("<=", w.apply("*", w.name("grid"), w.name("block")), w.name("threads")))
	}
	f.Requires = slices.DeleteFunc(f.Requires, func(t Term) bool { return t.IsNumber() && t.Number != 0 })
	return f, w.err
}

// CompilesProblemIn reports whether a define or a template argument follows one of the open names.
func (s *Spec) CompilesProblemIn(c Configuration, open []string, source workload.Source) (follows bool) {
	w := &substitution{file: s.file, Configuration: c, open: open, known: map[string]*Term{}}
	workload.Substitute(source, func(name string) string {
		follows = follows || !w.name(name).IsNumber() // a name that is not the spec's comes back as a number
		return name
	})
	return follows
}

// substitution keeps the first error, so that a run of formulas is checked once.
type substitution struct {
	Configuration
	file  specFile
	open  []string
	known map[string]*Term // nil while it is being worked out
	err   error
}

func (w *substitution) fail(err error) Term {
	w.err = cmp.Or(w.err, err)
	return Term{Number: 1}
}

// apply also bounds the size, which can double with each derived name.
func (w *substitution) apply(operation string, operands ...Term) Term {
	t := apply(operation, operands...)
	if t.size > limit.HeaderTerms {
		return w.fail(fmt.Errorf("a formula has more than the limit of %s once its names are written out", count.Of(limit.HeaderTerms, "term")))
	} else if math.IsNaN(t.Number) || math.IsInf(t.Number, 0) {
		return w.fail(errors.New("a formula has no finite value"))
	}
	return t
}

func (w *substitution) name(name string) Term {
	if t, begun := w.known[name]; t != nil {
		return *t
	} else if begun {
		return w.fail(fmt.Errorf("%s depends on itself", name))
	}
	w.known[name] = nil
	w.known[name] = new(w.meaningOf(name))
	return *w.known[name]
}

func (w *substitution) meaningOf(name string) Term {
	if value, tuned := w.Tuned[name]; tuned && !math.IsNaN(tuning.Number(value)) {
		return Term{Number: tuning.Number(value)}
	}
	for i, suffix := range sideSuffixes {
		switch name {
		case "block" + suffix:
			return Term{Number: float64(w.Block.Sides()[i])}
		case "grid" + suffix:
			return w.gridSide(i)
		}
	}
	switch threads := w.file.Threads; {
	case name == "sms" || slices.Contains(w.open, name):
		return Term{Name: name}
	case name == "block" || name == "grid":
		return w.apply("*", w.apply("*", w.name(name+"_x"), w.name(name+"_y")), w.name(name+"_z"))
	case name == "threads" && len(threads) == 0:
		return w.apply("*", w.name("grid"), w.name("block"))
	case name == "threads":
		return w.apply("*", w.apply("*", w.side(threads, 0), w.side(threads, 1)), w.side(threads, 2))
	}
	for _, d := range w.file.Derived {
		if d.Name.Text == name {
			return w.term(d.Value.tree)
		}
	}
	for _, p := range w.file.Parameters {
		if p.Name.Text == name { // it follows a tuned one
			return w.term(p.Value.Default.tree)
		}
	}
	return w.fail(fmt.Errorf("%s is not defined", name))
}

func (w *substitution) side(sides several[formula], i int) Term {
	if i >= len(sides) {
		return Term{Number: 1}
	}
	return w.term(sides[i].tree)
}

func (w *substitution) clusterSide(i int) Term {
	if len(w.file.Cluster) == 0 {
		return Term{Number: float64(max(1, w.Cluster.Sides()[i]))}
	}
	return w.side(w.file.Cluster, i)
}

func (w *substitution) gridSide(i int) Term {
	if len(w.file.Grid) > 0 {
		return w.side(w.file.Grid, i)
	}
	threads, block, cluster := w.side(w.file.Threads, i), w.name("block"+sideSuffixes[i]), w.clusterSide(i)
	if len(w.file.Threads) == 1 && i == 0 {
		threads, block = w.name("threads"), w.name("block")
	}
	return w.apply("*", cluster, w.apply("ceil", w.apply("/", w.apply("ceil", w.apply("/", threads, block)), cluster)))
}

// term is 0 for a formula that is absent.
func (w *substitution) term(node ast.Node) Term {
	switch n := node.(type) {
	case nil:
		return Term{}
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		value, _ := evaluate(n, nil) // a literal has no names
		return Term{Number: value}
	case *ast.IdentifierNode:
		return w.name(n.Value)
	case *ast.UnaryNode:
		return w.apply(map[string]string{"-": "-", "+": "+", "!": "==", "not": "=="}[n.Operator], Term{}, w.term(n.Node))
	case *ast.BinaryNode:
		if operators[n.Operator] != nil {
			return w.binary(n)
		}
	case *ast.ConditionalNode:
		switch condition := w.term(n.Cond); {
		case !condition.IsNumber():
			return w.apply("?:", condition, w.term(n.Exp1), w.term(n.Exp2))
		case condition.Number != 0:
			return w.term(n.Exp1)
		}
		return w.term(n.Exp2)
	case *ast.BuiltinNode:
		return w.call(n.Name, n.Arguments)
	case *ast.CallNode:
		return w.call(n.Callee.String(), n.Arguments)
	}
	return w.fail(errNotArithmetic)
}

func (w *substitution) binary(n *ast.BinaryNode) Term {
	operation := cmp.Or(map[string]string{"**": "^", "and": "&&", "or": "||"}[n.Operator], n.Operator)
	if name, quoted, ok := wordComparison(n); ok {
		word, tuned := w.Tuned[name]
		if !tuned && name == tuning.Entry {
			word = w.Entry
		}
		return w.apply(operation, Term{Number: truth(word == quoted)}, Term{Number: 1})
	}
	left := w.term(n.Left)
	if left.IsNumber() && decides(n.Operator, left.Number) {
		return w.apply(operation, left, Term{})
	}
	return w.apply(operation, left, w.term(n.Right))
}

func (w *substitution) call(name string, arguments []ast.Node) Term {
	if len(arguments) == 0 || name != "min" && name != "max" && (functions[name] == nil || len(arguments) > 1) {
		return w.fail(errNotArithmetic)
	}
	t := w.term(arguments[0])
	if functions[name] != nil {
		return w.apply(name, t)
	}
	for _, next := range arguments[1:] {
		t = w.apply(name, t, w.term(next))
	}
	return t
}
