package t1

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// A T1 file holds Python expressions. This file parses the part of Python that they use, and nothing is ever run.

// node is an operator, a call or a list with its operands, or with none a number, a name or a quoted word.
type node struct {
	kind     nodeKind
	text     string
	operands []node
}

type nodeKind int

const (
	number nodeKind = iota
	name
	quotedString
	operator    // one operand or two
	conditional // the condition, and the two outcomes
	call
	list
	subscript     // the list, and the place
	comprehension // the value, the list and perhaps a condition; the text is the variable
)

var (
	tokenPattern = regexp.MustCompile(`(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\w+|'[^'\\]*'|"[^"\\]*"|\*\*|//|<<|>>|[<>=!]=|&&|\|\||\S`)
	namePattern  = regexp.MustCompile(`^[A-Za-z_]\w*$`)

	comparisons      = []string{"==", "!=", "<", "<=", ">", ">=", "in", "not in"}
	operatorKeywords = map[string]string{"||": "or", "&&": "and"}
)

type parser struct {
	tokens []string
	err    error
}

func parsePython(text string) (node, error) {
	if len(text) > 8*limit.FormulaLength {
		return node{}, fmt.Errorf("it is longer than the limit of %d characters", 8*limit.FormulaLength)
	}
	p := parser{tokens: tokenPattern.FindAllString(text, -1)}
	n := p.parseExpression()
	if len(p.tokens) > 0 {
		p.fail()
	}
	return n, p.err
}

func (p *parser) fail() {
	if len(p.tokens) == 0 {
		p.err = cmp.Or(p.err, errors.New("it ends too soon"))
	} else {
		p.err, p.tokens = cmp.Or(p.err, fmt.Errorf("sweep does not understand the %s in it", p.tokens[0])), nil
	}
}

// accept returns the next tokens if they are one of these, and otherwise "".
func (p *parser) accept(choices ...string) string {
	for _, choice := range choices {
		if words := strings.Fields(choice); slices.Equal(words, p.tokens[:min(len(words), len(p.tokens))]) {
			p.tokens = p.tokens[len(words):]
			return choice
		}
	}
	return ""
}

func (p *parser) expect(token string) {
	if p.accept(token) == "" {
		p.fail()
	}
}

func operatorNode(op string, operands ...node) node { return node{operator, op, operands} }

func (p *parser) parseExpression() node {
	n := p.parseOr()
	if p.accept("if") == "" {
		return n
	}
	condition := p.parseOr()
	p.expect("else")
	return node{conditional, "", []node{condition, n, p.parseExpression()}}
}

func (p *parser) parseOr() node      { return p.parseOperatorChain(p.parseAnd, "or", "||") }
func (p *parser) parseAnd() node     { return p.parseOperatorChain(p.parseComparison, "and", "&&") }
func (p *parser) parseShift() node   { return p.parseOperatorChain(p.parseSum, "<<", ">>") }
func (p *parser) parseSum() node     { return p.parseOperatorChain(p.parseProduct, "+", "-") }
func (p *parser) parseProduct() node { return p.parseOperatorChain(p.parseUnary, "*", "/", "//", "%") }

// parseOperatorChain reads operands with these operators between them, and joins them from the left.
func (p *parser) parseOperatorChain(operand func() node, operators ...string) node {
	n := operand()
	for op := p.accept(operators...); op != ""; op = p.accept(operators...) {
		n = operatorNode(cmp.Or(operatorKeywords[op], op), n, operand())
	}
	return n
}

// parseComparison reads a < b < c as a < b and b < c.
func (p *parser) parseComparison() node {
	if p.accept("not") != "" {
		return operatorNode("not", p.parseComparison())
	}
	left := p.parseShift()
	n := left
	for first, op := true, p.accept(comparisons...); op != ""; first, op = false, p.accept(comparisons...) {
		right := p.parseShift()
		if first {
			n = operatorNode(op, left, right)
		} else {
			n = operatorNode("and", n, operatorNode(op, left, right))
		}
		left = right
	}
	return n
}

func (p *parser) parseUnary() node {
	if sign := p.accept("-", "+"); sign != "" {
		return operatorNode(sign, p.parseUnary())
	}
	n := p.parseAtom()
	for p.accept("[") != "" {
		n = node{subscript, "", []node{n, p.parseExpression()}}
		p.expect("]")
	}
	if p.accept("**") != "" {
		return operatorNode("**", n, p.parseUnary())
	}
	return n
}

func (p *parser) parseAtom() node {
	if p.accept("[") != "" {
		return p.parseListItems("]")
	}
	if p.accept("(") != "" {
		rest := p.tokens
		n := p.parseListItems(")")
		// A comma before the bracket makes a tuple of one.
		if p.err == nil && n.kind == list && len(n.operands) == 1 && rest[len(rest)-len(p.tokens)-2] != "," {
			return n.operands[0]
		}
		return n
	}
	token := strings.Join(lists.First(p.tokens, 1), "")
	switch {
	case strings.IndexAny(token, `'"`) == 0 && len(token) > 1:
		return node{kind: quotedString, text: p.pop()[1 : len(token)-1]}
	case strings.IndexAny(token, "0123456789.") == 0 && token != ".":
		return node{kind: number, text: p.pop()}
	case p.accept("True", "true") != "":
		return node{kind: number, text: "1"}
	case p.accept("False", "false") != "":
		return node{kind: number, text: "0"}
	case !namePattern.MatchString(token):
		p.fail()
		return node{}
	}
	if p.pop(); p.accept("(") == "" {
		return node{kind: name, text: token}
	}
	arguments := p.parseListItems(")")
	if arguments.kind == comprehension {
		return node{call, token, []node{arguments}}
	}
	return node{call, token, arguments.operands}
}

func (p *parser) pop() (token string) {
	token, p.tokens = p.tokens[0], p.tokens[1:]
	return token
}

// parseListItems reads a list or a comprehension, up to its closing bracket.
func (p *parser) parseListItems(closing string) node {
	n := node{kind: list}
	for p.err == nil && p.accept(closing) == "" {
		if n.operands = append(n.operands, p.parseExpression()); len(n.operands) == 1 && p.accept("for") != "" {
			n.kind, n.text = comprehension, p.parseShift().text
			p.expect("in")
			if n.operands = append(n.operands, p.parseOr()); p.accept("if") != "" {
				n.operands = append(n.operands, p.parseOr())
			}
		}
		if n.kind == comprehension || p.accept(",") == "" {
			p.expect(closing)
			break
		}
	}
	return n
}
