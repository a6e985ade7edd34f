package yamlfile

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/blocksweep/blocksweep/internal/text/suggest"
)

// checkKeys holds each mapping against the struct that it will be decoded into, so that it can suggest that struct's keys.
// What has the wrong form is left for the decoder.
func checkKeys(node ast.Node, t reflect.Type, help string) (err error) {
	mapping, _ := node.(*ast.MappingNode)
	switch {
	case t.Kind() == reflect.Pointer:
		return checkKeys(node, t.Elem(), help)
	case t.Implements(reflect.TypeFor[anyOrderedMap]()):
		for i := 0; mapping != nil && i < len(mapping.Values) && err == nil; i++ {
			err = checkKeys(mapping.Values[i].Value, reflect.Zero(t).Interface().(anyOrderedMap).valueType(), help)
		}
	case t.Kind() == reflect.Slice:
		for _, item := range listItems(node) {
			if err := checkKeys(item, t.Elem(), help); err != nil {
				return err
			}
		}
	case t.Kind() == reflect.Struct && mapping != nil:
		keys := keysOf(t)
		for i := 0; len(keys) > 0 && i < len(mapping.Values) && err == nil; i++ {
			entry := mapping.Values[i]
			switch key := entry.Key.GetToken().Value; {
			case keys[key] != nil:
				err = checkKeys(entry.Value, keys[key], help)
			case strings.Contains(key, ")"):
				err = EmptyWordAt(entry.Key).Errorf("unknown key %q; %s", key, quoteCommasAdvice)
			case entry.Key.Type() == ast.IntegerType:
				err = EmptyWordAt(entry.Key).Errorf("unknown key %q; inside { }, a list needs its [ ]", key)
			default:
				err = EmptyWordAt(entry.Key).Errorf("unknown key %q%s; %s", key, suggest.DidYouMean(key, slices.Sorted(maps.Keys(keys))), help)
			}
		}
	}
	return err
}

func keysOf(t reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for field := range t.Fields() {
		if key := field.Tag.Get("yaml"); key == ",inline" {
			maps.Copy(keys, keysOf(field.Type))
		} else if key != "" {
			keys[key] = field.Type
		}
	}
	return keys
}

// anyOrderedMap is any OrderedMap, whose keys are the user's to choose.
type anyOrderedMap interface{ valueType() reflect.Type }

func (OrderedMap[T]) valueType() reflect.Type { return reflect.TypeFor[T]() }
