package yamlfile

import (
	"fmt"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/tuning"
)

// Word is a YAML scalar as it was written, with its line. It is zero if the key is absent or null.
type Word struct {
	Text string
	Line int
}

// EmptyWordAt returns an empty Word on a node's line.
func EmptyWordAt(node ast.Node) Word { return Word{Line: node.GetToken().Position.Line} }

// UnmarshalYAML takes any scalar.
func (w *Word) UnmarshalYAML(node ast.Node) error {
	switch *w = EmptyWordAt(node); n := node.(type) {
	case *ast.NullNode:
		*w = Word{}
	case *ast.StringNode:
		w.Text = n.Value
	case *ast.LiteralNode:
		w.Text = n.Value.Value
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		w.Text = n.GetToken().Value
	default:
		return w.Errorf("one value belongs here, not a list or a mapping")
	}
	return nil
}

// Errorf starts a message with the line.
func (w Word) Errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %w", w.Line, fmt.Errorf(format, args...))
}

// OneOrMany is a list, which may be written without brackets if it has one item.
type OneOrMany[T any] []T

// UnmarshalYAML takes a list or one item.
func (s *OneOrMany[T]) UnmarshalYAML(node ast.Node) error {
	nodes := listItems(node)
	*s = make([]T, len(nodes))
	for i, item := range nodes {
		if item.Type() == ast.NullType {
			return EmptyWordAt(item).Errorf("a value is missing from this list")
		}
		if err := yaml.NodeToValue(item, &(*s)[i]); err != nil {
			return err
		}
	}
	return nil
}

// OrderedMap is a mapping that keeps its order.
type OrderedMap[T any] []Pair[T]

// Pair is one key and its value.
type Pair[T any] struct {
	Name  Word
	Value T
}

// UnmarshalYAML takes a mapping.
func (m *OrderedMap[T]) UnmarshalYAML(node ast.Node) error {
	mapping, ok := node.(ast.MapNode)
	if !ok {
		return EmptyWordAt(node).Errorf("names with their values belong here, as in {rows: 4096, cols: 768}")
	}
	for entries := mapping.MapRange(); entries.Next(); {
		var p Pair[T]
		if err := p.Name.UnmarshalYAML(entries.Key()); err != nil {
			return err
		}
		if err := yaml.NodeToValue(entries.Value(), &p.Value); err != nil {
			return err
		}
		*m = append(*m, p)
	}
	return nil
}

// Texts drops the lines.
func Texts(words []Word) []string { return lists.Map(words, func(w Word) string { return w.Text }) }

// FormatDefines spells macros as a compiler takes them: null is NAME, and "" is NAME=.
func FormatDefines(macros OrderedMap[Word]) (defines []string) {
	for _, macro := range macros {
		if defines = append(defines, macro.Name.Text); macro.Value.Line > 0 {
			defines[len(defines)-1] += "=" + macro.Value.Text
		}
	}
	return defines
}

// ParseTuneAxes reads the names to tune, as a spec and a suite give them.
func ParseTuneAxes(names OrderedMap[OneOrMany[Word]]) (axes []tuning.Axis, _ error) {
	for _, name := range names {
		axis, err := tuning.ParseAxis(name.Name.Text, Texts(name.Value)...)
		if err != nil {
			return nil, name.Name.Errorf("tune: %w", err)
		}
		axes = append(axes, axis)
	}
	return axes, nil
}
