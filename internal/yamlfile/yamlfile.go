// Package yamlfile reads the YAML that users type, and keeps each value's line for messages.
package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
)

// Decode refuses keys that T does not have. The help ends a message where nothing more specific can be said.
func Decode[T any](text, help string) (file T, err error) {
	body, err := parse(text)
	if err == nil && body != nil {
		if err = checkKeys(body, reflect.TypeFor[T](), help); err == nil {
			err = yaml.NodeToValue(body, &file)
		}
	}
	if misfit, ok := errors.AsType[*yaml.TypeError](err); ok { // whose own message is about Go
		form := map[reflect.Kind]string{reflect.Bool: "true or false", reflect.String: "one value", reflect.Slice: "a list"}[misfit.DstType.Kind()]
		return file, fmt.Errorf("line %d: %s belongs here; %s", misfit.GetToken().Position.Line, cmp.Or(form, "a mapping"), help)
	}
	if positioned, ok := errors.AsType[yaml.Error](err); ok {
		return file, fmt.Errorf("line %d: %s; %s", positioned.GetToken().Position.Line, positioned.GetMessage(), adviceOnSyntaxError(positioned, help))
	}
	return file, err
}

// parse writes out the aliases. It returns nil for a text with nothing in it.
func parse(text string) (ast.Node, error) {
	if err := checkTextLimits(text); err != nil {
		return nil, err
	}
	tokens := lexer.Tokenize(text + "\n") // without the line's end it can lose the last token
	if err := checkTokenLimits(tokens); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, err
	}
	switch docs := slices.DeleteFunc(parsed.Docs, isBlank); len(docs) {
	case 0:
		return nil, nil
	case 1:
		return (&aliasExpander{anchors: map[string]ast.Node{}}).expand(docs[0].Body, 0)
	}
	return nil, errors.New("it holds several documents, separated by ---; give each a file")
}

func isBlank(doc *ast.DocumentNode) bool {
	return doc.Body == nil || doc.Body.Type() == ast.DirectiveType
}

const quoteCommasAdvice = "inside { } or [ ], put a formula that has a comma in quotes"

func adviceOnSyntaxError(err yaml.Error, help string) string {
	switch message := err.GetMessage(); {
	case strings.Contains(message, "\t"):
		return "indent with spaces, not tabs"
	case strings.Contains(err.GetToken().Value, ")"):
		return quoteCommasAdvice
	case strings.Contains(message, "mapping value"):
		return "check the indentation, and put a value that has a colon in quotes"
	}
	return help
}
