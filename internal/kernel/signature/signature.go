// Package signature finds kernels by the names that people give them, and reads their parameters' types and names.
package signature

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// Parameter is one of a kernel's. What is not known is zero.
type Parameter struct {
	Name          string
	CType         string       // of the value, or of what a pointer points to
	Type          element.Type // likewise; zero for a struct or void
	Bytes         int
	IsPointer     bool
	IsEnum        bool
	PointsToConst bool

	Fields []Field // of a struct, with those of the structs in it
}

// Field is a number, a vector or a pointer in a struct, or an array of numbers. One with no Type, such as a union, is only bytes.
type Field struct {
	Parameter   // its Name is a path such as inner.n, and its Bytes are one item's
	Offset      int
	ArrayLength int // of items
}

// DemangledName returns a symbol as it is written in the source, without parameters: ns::softmax<float>.
func DemangledName(symbol string) string {
	return strings.ReplaceAll(demangle.Filter(symbol, demangle.NoParams), "(anonymous namespace)::", "")
}

// VariableName returns a variable's own name, without its namespace or the function that it is static in.
func VariableName(symbol string) string {
	name := demangle.Filter(symbol, demangle.NoTemplateParams)
	return name[strings.LastIndex(name, ":")+1:]
}

// NameWithParameters tells overloads apart: add(int, float*).
func NameWithParameters(symbol string) string {
	return strings.TrimPrefix(strings.ReplaceAll(demangle.Filter(symbol), "(anonymous namespace)::", ""), "void ")
}

// BaseName drops the namespace, and the template's and the function's arguments.
func BaseName(name string) string {
	name = withoutArguments(name)
	return name[strings.LastIndex(name, ":")+1:]
}

func withoutArguments(name string) string {
	return strings.TrimSpace(name[:strings.IndexAny(name+"<", "<(")])
}

// spaceOrSuffixPattern is what may differ between two spellings of one name: spaces, and the suffix of 256u.
var spaceOrSuffixPattern = regexp.MustCompile(`\s+|\b(\d+)[uUlL]+\b`)

// MatchSymbols returns the symbols that a mangled, plain, namespaced or template name stands for. The closest kind of match wins.
func MatchSymbols(symbols []string, name string) []string {
	tidy := func(text string) string { return spaceOrSuffixPattern.ReplaceAllString(text, "$1") }
	want := strings.TrimPrefix(tidy(name), "::")
	spellings := func(symbol string) []string {
		return []string{symbol, tidy(NameWithParameters(symbol)), tidy(DemangledName(symbol)), withoutArguments(DemangledName(symbol))}
	}
	for _, matches := range []func(spelling string) bool{
		func(spelling string) bool { return spelling == want },
		func(spelling string) bool { return strings.HasSuffix(spelling, "::"+want) },
	} {
		found := lists.Filter(symbols, func(symbol string) bool { return slices.ContainsFunc(spellings(symbol), matches) })
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// ParameterTypes reads a mangled function's parameters. ok is false if the symbol is not mangled.
func ParameterTypes(symbol string) (parameters []Parameter, ok bool) {
	return demangleParameters(symbol, false)
}

// ParameterTypesOfTemplateArgument reads those of the function type that is a mangled template's argument.
func ParameterTypesOfTemplateArgument(symbol string) (parameters []Parameter, ok bool) {
	return demangleParameters(symbol, true)
}

func demangleParameters(symbol string, inName bool) (parameters []Parameter, ok bool) {
	tree, _ := demangle.ToAST(symbol) // nil on an error
	typed, ok := tree.(*demangle.Typed)
	if !ok {
		return nil, false
	}
	function := typed.Type
	if template, isTemplate := typed.Name.(*demangle.Template); inName && isTemplate && len(template.Args) == 1 {
		function = template.Args[0]
	}
	list, ok := function.(*demangle.FunctionType)
	if !ok {
		return nil, false
	}
	for _, argument := range list.Args {
		if pack, isPack := argument.(*demangle.ExprList); isPack {
			parameters = append(parameters, lists.Map(pack.Exprs, parameterOfType)...)
		} else {
			parameters = append(parameters, parameterOfType(argument))
		}
	}
	return parameters, true
}

var qualifierPattern = regexp.MustCompile(`\s*\b(?:const|volatile|restrict)\b`)

func parameterOfType(argument demangle.AST) Parameter {
	text := demangle.ASTToString(argument)
	var p Parameter
	if pointee, _, _ := strings.Cut(text, "*"); strings.HasSuffix(qualifierPattern.ReplaceAllString(text, ""), "*") {
		p.IsPointer, p.PointsToConst = true, strings.HasSuffix(pointee, " const")
	}
	if pointee, _, toArray := strings.Cut(text, " (*"); toArray { // float x[][4]
		text, p.IsPointer, p.PointsToConst = pointee, true, strings.HasSuffix(pointee, " const")
	}
	p.CType = strings.TrimSuffix(qualifierPattern.ReplaceAllString(text, ""), "*")
	p.Type, _ = element.FromC(p.CType)
	return p
}
