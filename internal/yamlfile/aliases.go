package yamlfile

import (
	"maps"
	"slices"

	"github.com/goccy/go-yaml/ast"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
)

// aliasExpander writes out aliases and << merges. The library resolves them only across a whole document, and without a bound.
type aliasExpander struct {
	anchors                  map[string]ast.Node // expanded already
	nodeCount, expandedBytes int
}

func (e *aliasExpander) expand(node ast.Node, depth int) (_ ast.Node, err error) {
	e.nodeCount, e.expandedBytes = e.nodeCount+1, e.expandedBytes+len(scalarText(node))
	if e.expandedBytes > limit.YAMLBytes {
		return nil, EmptyWordAt(node).Errorf("with its aliases written out, it is larger than the limit of %s; split it", count.Bytes(limit.YAMLBytes))
	}
	if err := checkDepthAndValueCount(EmptyWordAt(node), depth, e.nodeCount); err != nil {
		return nil, err
	}
	switch n := node.(type) {
	case *ast.AnchorNode:
		node, err = e.expand(n.Value, depth)
		e.anchors[n.Name.GetToken().Value] = node
	case *ast.AliasNode:
		name := n.Value.GetToken().Value
		if e.anchors[name] == nil {
			return nil, EmptyWordAt(n).Errorf("*%s%s names no anchor that ends above it; put a value that starts with * in quotes",
				name, suggest.DidYouMean(name, slices.Sorted(maps.Keys(e.anchors))))
		}
		return e.expand(e.anchors[name], depth) // to count it again
	case *ast.SequenceNode:
		for i := 0; i < len(n.Values) && err == nil; i++ {
			n.Values[i], err = e.expand(n.Values[i], depth+1)
		}
	case *ast.MappingValueNode:
		return e.expand(ast.Mapping(n.GetToken(), false, n), depth)
	case *ast.MappingNode:
		err = e.expandMapping(n, depth)
	}
	return node, err
}

func scalarText(node ast.Node) string {
	if block, ok := node.(*ast.LiteralNode); ok {
		return block.Value.Value
	}
	return node.GetToken().Value
}

func (e *aliasExpander) expandMapping(mapping *ast.MappingNode, depth int) error {
	var own, merged []*ast.MappingValueNode
	for _, entry := range mapping.Values {
		key, err := e.expand(entry.Key, depth+1)
		if err != nil {
			return err
		}
		if plain, ok := key.(ast.MapKeyNode); ok {
			entry.Key = plain
		}
		if entry.Value, err = e.expand(entry.Value, depth+1); err != nil {
			return err
		}
		if !entry.Key.IsMergeKey() {
			own = append(own, entry)
			continue
		}
		for _, item := range listItems(entry.Value) {
			other, ok := item.(*ast.MappingNode)
			if !ok {
				return EmptyWordAt(entry).Errorf("<< takes a mapping, or a list of them")
			}
			merged = append(merged, other.Values...)
		}
	}
	seen := map[string]bool{}
	mapping.Values = slices.DeleteFunc(append(own, merged...), func(entry *ast.MappingValueNode) bool {
		key := entry.Key.GetToken().Value
		again := seen[key]
		seen[key] = true
		return again
	})
	return nil
}

// listItems takes anything but a list for a list of one.
func listItems(node ast.Node) []ast.Node {
	if list, ok := node.(*ast.SequenceNode); ok {
		return list.Values
	}
	return []ast.Node{node}
}
