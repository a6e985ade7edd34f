package t1

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/limit"
)

// A T1 file holds Python expressions. This file parses the part of Python that they use, and nothing is ever run.

// node is an operator, a call or a list with its operands, or with none a number, a name or a quoted word.
type node struct {
	kind     kind
	text     string
	operands []node
}

type kind int

const (
	number kind = iota
	name
	word
	operator // one operand or two
	choice   // the condition, and the two outcomes
	call
	list
	element       // the list, and the place
	comprehension // the value, the list and perhaps a condition; the text is the variable
)

var (
	tokenPattern = regexp.MustCompile(`(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\w+|'[^'\\]*'|"[^"\\]*"|\*\*|//|<<|>>|[<>=!]=|&&|\|\||\S`)
	namePattern  = regexp.MustCompile(`^[A-Za-z_]\w*$`)

	comparisons = []string{"==", "!=", "<", "<=", ">", ">=", "in", "not in"}
	inWords     = map[string]string{"||": "or", "&&": "and"}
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
	n := p.expression()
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

// take returns the next tokens if they are one of these, and otherwise "".
func (p *parser) take(choices ...string) string {
	for _, choice := range choices {
		if words := strings.Fields(choice); slices.Equal(words, p.tokens[:min(len(words), len(p.tokens))]) {
			p.tokens = p.tokens[len(words):]
			return choice
		}
	}
	return ""
}

func (p *parser) expect(token string) {
	if p.take(token) == "" {
		p.fail()
	}
}

func operatorNode(op string, operands ...node) node { return node{operator, op, operands} }

func (p *parser) expression() node {
	n := p.disjunction()
	if p.take("if") == "" {
		return n
	}
	condition := p.disjunction()
	p.expect("else")
	return node{choice, "", []node{condition, n, p.expression()}}
}

func (p *parser) disjunction() node { return p.chain(p.conjunction, "or", "||") }
func (p *parser) conjunction() node { return p.chain(p.comparison, "and", "&&") }
func (p *parser) shift() node       { return p.chain(p.sum, "<<", ">>") }
func (p *parser) sum() node         { return p.chain(p.product, "+", "-") }
func (p *parser) product() node     { return p.chain(p.signed, "*", "/", "//", "%") }

// chain reads operands with these operators between them, and joins them from the left.
func (p *parser) chain(operand func() node, operators ...string) node {
	n := operand()
	for op := p.take(operators...); op != ""; op = p.take(operators...) {
		n = operatorNode(cmp.Or(inWords[op], op), n, operand())
	}
	return n
}

// comparison reads a < b < c as a < b and b < c.
func (p *parser) comparison() node {
	if p.take("not") != "" {
		return operatorNode("not", p.comparison())
	}
	left := p.shift()
	n := left
	for first, op := true, p.take(comparisons...); op != ""; first, op = false, p.take(comparisons...) {
		right := p.shift()
		if first {
			n = operatorNode(op, left, right)
		} else {
			n = operatorNode("and", n, operatorNode(op, left, right))
		}
		left = right
	}
	return n
}

func (p *parser) signed() node {
	if sign := p.take("-", "+"); sign != "" {
		return operatorNode(sign, p.signed())
	}
	n := p.atom()
	for p.take("[") != "" {
		n = node{element, "", []node{n, p.expression()}}
		p.expect("]")
	}
	if p.take("**") != "" {
		return operatorNode("**", n, p.signed())
	}
	return n
}

func (p *parser) atom() node {
	if p.take("[") != "" {
		return p.items("]")
	}
	if p.take("(") != "" {
		rest := p.tokens
		n := p.items(")")
		// A comma before the bracket makes a tuple of one.
		if p.err == nil && n.kind == list && len(n.operands) == 1 && rest[len(rest)-len(p.tokens)-2] != "," {
			return n.operands[0]
		}
		return n
	}
	token := strings.Join(p.tokens[:min(1, len(p.tokens))], "")
	switch {
	case strings.IndexAny(token, `'"`) == 0 && len(token) > 1:
		return node{kind: word, text: p.pop()[1 : len(token)-1]}
	case strings.IndexAny(token, "0123456789.") == 0 && token != ".":
		return node{kind: number, text: p.pop()}
	case p.take("True", "true") != "":
		return node{kind: number, text: "1"}
	case p.take("False", "false") != "":
		return node{kind: number, text: "0"}
	case !namePattern.MatchString(token):
		p.fail()
		return node{}
	}
	if p.pop(); p.take("(") == "" {
		return node{kind: name, text: token}
	}
	arguments := p.items(")")
	if arguments.kind == comprehension {
		return node{call, token, []node{arguments}}
	}
	return node{call, token, arguments.operands}
}

func (p *parser) pop() (token string) {
	token, p.tokens = p.tokens[0], p.tokens[1:]
	return token
}

// items reads a list or a comprehension, up to its closing bracket.
func (p *parser) items(closing string) node {
	n := node{kind: list}
	for p.err == nil && p.take(closing) == "" {
		if n.operands = append(n.operands, p.expression()); len(n.operands) == 1 && p.take("for") != "" {
			n.kind, n.text = comprehension, p.shift().text
			p.expect("in")
			if n.operands = append(n.operands, p.disjunction()); p.take("if") != "" {
				n.operands = append(n.operands, p.disjunction())
			}
		}
		if n.kind == comprehension || p.take(",") == "" {
			p.expect(closing)
			break
		}
	}
	return n
}
