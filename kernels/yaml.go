package kernels

import (
	"fmt"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
)

// word is a YAML scalar as it was written, with its line.
type word struct {
	text string
	line int
}

func wordAt(node ast.Node) word { return word{line: node.GetToken().Position.Line} }

func (w *word) UnmarshalYAML(node ast.Node) error {
	switch *w = wordAt(node); n := node.(type) {
	case *ast.NullNode:
	case *ast.StringNode:
		w.text = n.Value
	case *ast.LiteralNode:
		w.text = n.Value.Value
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		w.text = n.GetToken().Value
	case *ast.AnchorNode:
		return w.UnmarshalYAML(n.Value)
	case *ast.TagNode:
		return w.errorf("YAML takes a leading ! for a tag; write not, or put the value in quotes")
	default:
		return w.errorf("one value belongs here, not a list, a mapping or an alias")
	}
	return nil
}

func (w word) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %w", w.line, fmt.Errorf(format, args...))
}

// several is a list, which may be written without brackets if it has one item.
type several[T word | formula] []T

func (s *several[T]) UnmarshalYAML(node ast.Node) error {
	nodes := []ast.Node{node}
	if list, ok := node.(*ast.SequenceNode); ok {
		nodes = list.Values
	}
	*s = make([]T, len(nodes))
	for i, item := range nodes {
		if item.Type() == ast.NullType {
			return wordAt(item).errorf("a value is missing from this list")
		}
		if err := yaml.NodeToValue(item, &(*s)[i]); err != nil {
			return err
		}
	}
	return nil
}

// named is a mapping that keeps its order.
type named[T word | formula | specParameter] []pair[T]

type pair[T word | formula | specParameter] struct {
	name  word
	value T
}

func (m *named[T]) UnmarshalYAML(node ast.Node) error {
	mapping, ok := node.(ast.MapNode)
	if !ok {
		return wordAt(node).errorf("names with their values belong here, as in {rows: 4096, cols: 768}")
	}
	for entries := mapping.MapRange(); entries.Next(); {
		var p pair[T]
		if err := p.name.UnmarshalYAML(entries.Key()); err != nil {
			return err
		}
		if err := yaml.NodeToValue(entries.Value(), &p.value, yaml.Strict()); err != nil {
			return err
		}
		*m = append(*m, p)
	}
	return nil
}
