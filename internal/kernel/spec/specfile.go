package spec

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"github.com/blocksweep/blocksweep/internal/formula"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/yamlfile"
)

type (
	word           = yamlfile.Word
	several[T any] = yamlfile.OneOrMany[T]
	named[T any]   = yamlfile.OrderedMap[T]
)

// specFile is a spec's YAML. docs/spec.md and spec.schema.json list the same keys.
type specFile struct {
	Name  string `yaml:"name"`
	About string `yaml:"about"`

	File            string        `yaml:"file"`
	Entry           string        `yaml:"entry"`
	Include         several[word] `yaml:"include"`
	Defines         named[word]   `yaml:"defines"`
	CompilerOptions several[word] `yaml:"compiler_options"`

	Parameters named[specParameter] `yaml:"parameters"`
	Derived    named[specFormula]   `yaml:"derived"`

	Tune   named[several[word]] `yaml:"tune"`
	Budget word                 `yaml:"budget"`

	CurrentBlock word                 `yaml:"current"`
	Blocks       several[word]        `yaml:"blocks"`
	Constraints  several[specFormula] `yaml:"constraints"`
	Threads      several[specFormula] `yaml:"threads"`
	Grid         several[specFormula] `yaml:"grid"`
	SharedBytes  specFormula          `yaml:"dynamic_shared"`
	Cluster      several[specFormula] `yaml:"cluster"`
	Cooperative  *bool                `yaml:"cooperative"`
	Stack        specFormula          `yaml:"stack"`
	Heap         specFormula          `yaml:"heap"`

	Arguments          []specValue    `yaml:"arguments"`
	Constants          []specValue    `yaml:"constants"`
	UncheckedVariables several[word]  `yaml:"unchecked_variables"`
	Reference          *specReference `yaml:"reference"`
	Tolerance          specFormula    `yaml:"tolerance"`
	TrafficBytes       specFormula    `yaml:"bytes"`
	FLOPs              specFormula    `yaml:"flops"`
}

// specFormula is a key whose value is a formula.
type specFormula struct {
	word
	formula.Formula
}

func (f specFormula) isSet() bool { return f.NodeCount > 0 }

func (f *specFormula) UnmarshalYAML(node ast.Node) (err error) {
	if err := f.word.UnmarshalYAML(node); err != nil {
		return err
	}
	if f.Formula, err = formula.Parse(f.Text); err != nil {
		return f.Errorf("%w", err)
	}
	return nil
}

// generatedFormula is one that sweep writes itself.
func generatedFormula(text string) specFormula {
	parsed, _ := formula.Parse(text) // it is well formed
	return specFormula{word{Text: text}, parsed}
}

type specParameter struct {
	Default         specFormula `yaml:"default"`
	About           string      `yaml:"about"`
	FromThreads     specFormula `yaml:"from_threads"` // takes the default's place when the thread count is given
	AllowsFractions bool        `yaml:"real"`
	Min             specFormula `yaml:"min"`
	Max             specFormula `yaml:"max"`
}

// UnmarshalYAML also takes the default alone.
func (p *specParameter) UnmarshalYAML(node ast.Node) error {
	if _, ok := node.(ast.MapNode); !ok {
		return p.Default.UnmarshalYAML(node)
	}
	type keys specParameter
	return yaml.NodeToValue(node, (*keys)(p))
}

// specValue is an argument, a field or a constant: a number or vector if it has a value, a struct if it has fields, or else a buffer.
type specValue struct {
	Name   word                 `yaml:"name"`
	Type   word                 `yaml:"type"`
	Value  several[specFormula] `yaml:"value"`
	Fields []specValue          `yaml:"fields"`

	Use            word        `yaml:"use"`
	Length         specFormula `yaml:"length"`
	Restore        *bool       `yaml:"restore"`
	Check          word        `yaml:"check"`
	ExpectedFile   word        `yaml:"expected"`
	Tolerance      specFormula `yaml:"tolerance"`
	ToleranceScale specFormula `yaml:"scale"`

	ConstantFill  several[specFormula] `yaml:"constant"`
	Ramp          several[specFormula] `yaml:"ramp"`
	Uniform       several[specFormula] `yaml:"uniform"`
	Normal        several[specFormula] `yaml:"normal"`
	RandomIndices several[specFormula] `yaml:"indices"`
	FromFile      word                 `yaml:"from"`
	MadeByKernel  word                 `yaml:"made_by"`
	CopyOf        word                 `yaml:"copy_of"`
}

func (v specValue) isBuffer() bool { return v.Value == nil && v.Fields == nil }

// specReference is a kernel that takes the same arguments and is known to be right.
type specReference struct {
	File        string               `yaml:"file"`
	Entry       string               `yaml:"entry"`
	Block       word                 `yaml:"block"`
	Threads     several[specFormula] `yaml:"threads"`
	Grid        several[specFormula] `yaml:"grid"`
	SharedBytes specFormula          `yaml:"dynamic_shared"`
}

// checkLaunchKeys finds what is wrong whatever the parameters.
func (f specFile) checkLaunchKeys() error {
	switch {
	case f.File == "":
		return errors.New("it has no `file`; name the kernel's .cu, .ptx, .cubin or .fatbin")
	case len(f.Threads) == 0 && len(f.Grid) == 0:
		return errors.New("it has neither `threads` nor `grid`; say how many threads have work, as in `threads: n`")
	case f.Reference != nil && f.Reference.File == "" && f.Reference.Entry == "" && f.Reference.Block.Text == "":
		return errors.New("its `reference` is empty; give the kernel's `entry`, its `file`, or a `block` at which this kernel is right")
	}
	for _, sides := range []several[specFormula]{f.Threads, f.Grid, f.Cluster} {
		if len(sides) > 3 {
			return sides[0].Errorf("a launch has at most 3 dimensions, not %d", len(sides))
		}
	}
	return nil
}

func (f specFile) checkTermAndNameLimits() error {
	terms, values := 0, 0
	visitFormulasAndValues(reflect.ValueOf(f), func(f specFormula) { terms += f.NodeCount }, func() { values++ })
	switch {
	case terms > limit.FormulaTerms:
		return fmt.Errorf("its formulas have %s, and the limit is %s; give long arrays in a file, with `from`", count.Of(terms, "term"), count.WithCommas(limit.FormulaTerms))
	case values > limit.SpecNames:
		return fmt.Errorf("it has more than the limit of %s arguments, fields and constants; pass them in a buffer", count.WithCommas(limit.SpecNames))
	case len(f.Parameters)+len(f.Derived) > limit.SpecNames:
		return fmt.Errorf("it has more than the limit of %s parameters and derived names; use fewer", count.WithCommas(limit.SpecNames))
	}
	return nil
}

// visitFormulasAndValues goes by reflection, so that a new key cannot escape the limits.
func visitFormulasAndValues(v reflect.Value, onFormula func(specFormula), onValue func()) {
	switch v = reflect.Indirect(v); {
	case v.Kind() == reflect.Slice:
		for _, item := range v.Seq2() {
			visitFormulasAndValues(item, onFormula, onValue)
		}
	case v.Kind() != reflect.Struct:
	case v.Type() == reflect.TypeFor[specFormula]():
		onFormula(v.Interface().(specFormula))
	default:
		if v.Type() == reflect.TypeFor[specValue]() {
			onValue()
		}
		for _, field := range v.Fields() {
			visitFormulasAndValues(field, onFormula, onValue)
		}
	}
}

func (f specFile) checkNames() error {
	var names []word
	for _, p := range f.Parameters {
		if names = append(names, p.Name); !p.Value.Default.isSet() {
			return p.Name.Errorf("the parameter %s has no default; write `%[1]s: 1024`", p.Name.Text)
		}
	}
	for _, d := range f.Derived {
		if names = append(names, d.Name); !d.Value.isSet() {
			return d.Name.Errorf("%s has no value", d.Name.Text)
		}
	}
	for i, name := range names {
		switch {
		case workload.NamePattern.FindString(name.Text) != name.Text || name.Text == "":
			return name.Errorf("%q cannot be a name; use letters, digits and _", name.Text)
		case IsReservedName(name.Text):
			return name.Errorf("sweep itself defines %s; choose another name", name.Text)
		case slices.ContainsFunc(names[:i], func(w word) bool { return w.Text == name.Text }):
			return name.Errorf("%s is defined twice", name.Text)
		}
	}
	return nil
}

// IsReservedName reports whether formulas have a meaning for a name already.
func IsReservedName(name string) bool {
	return slices.Contains(blockAndGridNames, name) ||
		slices.Contains(strings.Fields("threads sms in not and or let if else nil null matches contains startsWith endsWith true false"), name)
}
