package kernels

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

func decodeSpec(text string) (file specFile, err error) {
	text += "\n" // without it the lexer can lose the last token
	// The decoder would pass over these without a word.
	for _, t := range lexer.Tokenize(text) {
		if t.Type == token.TagType {
			return file, fmt.Errorf("line %d: YAML takes a leading ! for a tag; write not, or put the value in quotes", t.Position.Line)
		}
	}
	if parsed, err := parser.ParseBytes([]byte(text), 0); err == nil && len(slices.DeleteFunc(parsed.Docs, isBlank)) > 1 {
		return file, errors.New("it holds several documents, separated by ---; give each spec a file")
	}
	err = yaml.UnmarshalWithOptions([]byte(text), &file, yaml.Strict())
	if positioned, ok := errors.AsType[yaml.Error](err); ok {
		return file, fmt.Errorf("line %d: %s; %s", positioned.GetToken().Position.Line, positioned.GetMessage(), advise(positioned))
	}
	if err != nil {
		return file, err
	}
	return file, file.validate()
}

func isBlank(doc *ast.DocumentNode) bool {
	return doc.Body == nil || doc.Body.Type() == ast.DirectiveType
}

func advise(err yaml.Error) string {
	switch message := err.GetMessage(); {
	case strings.Contains(message, "\t"):
		return "indent with spaces, not tabs"
	case strings.Contains(err.GetToken().Value, ")"):
		return "inside { } or [ ], put a formula that has a comma in quotes"
	case strings.Contains(message, "mapping value"):
		return "check the indentation, and put a value that has a colon in quotes"
	}
	return "docs/spec.md lists the keys, and `sweep init FILE` writes a spec to start from"
}

// word is a YAML scalar as it was written, with its line. It is zero if the key is absent or null.
type word struct {
	text string
	line int
}

func wordAt(node ast.Node) word { return word{line: node.GetToken().Position.Line} }

func (w *word) UnmarshalYAML(node ast.Node) error {
	switch *w = wordAt(node); n := node.(type) {
	case *ast.NullNode:
		*w = word{}
	case *ast.StringNode:
		w.text = n.Value
	case *ast.LiteralNode:
		w.text = n.Value.Value
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		w.text = n.GetToken().Value
	case *ast.AnchorNode:
		return w.UnmarshalYAML(n.Value)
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
