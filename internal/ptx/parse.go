package ptx

import (
	"slices"
	"strings"
	"sync"
)

var (
	linkages           = []string{".extern", ".visible", ".weak", ".common"}
	stateSpaces        = []string{"global", "const", "shared", "local", "param", "reg"}
	bracketDepthChange = [256]int{'[': 1, '{': 1, '(': 1, ']': -1, '}': -1, ')': -1}
)

// Parse takes any text. A function that is cut short has a Body that ends with the text.
func Parse(text string) *Module {
	m := &Module{Text: withoutComments(text), deviceFunctions: map[string]*Function{}, files: map[string]string{}}
	for p := newParser(m.Text, 0); p.hasTokenOtherThan(); {
		switch p.text {
		case ".version":
			m.Version = p.directive()
		case ".target":
			m.Target = p.directive()
		case ".address_size":
			m.AddressSize = p.directive()
		case ".file":
			p.consume()
			number := p.consume()
			m.files[number] = strings.Trim(p.text, `"`)
		case ".entry", ".func":
			p.function(m)
		case ".global", ".const", ".shared", ".local":
			m.Declarations = append(m.Declarations, p.variable())
		default:
			p.consume()
		}
	}
	return m
}

func (p *parser) directive() Directive {
	d := Directive{Span: p.Span}
	p.consume()
	for more := p.hasTokenOtherThan("{", ";") && p.text[0] != '.'; more; more = p.accept(",") {
		d.End = p.End
		d.Values = append(d.Values, p.consume())
	}
	return d
}

// precedingLinkage returns the token before this one if it is such as .extern.
func (p *parser) precedingLinkage() string {
	if slices.Contains(linkages, p.previous.text) {
		return p.previous.text
	}
	return ""
}

func (p *parser) function(m *Module) {
	f := &Function{Start: p.Start, Linkage: p.precedingLinkage(), Directives: map[string]Directive{}}
	f.IsKernel = p.consume() == ".entry"
	f.Results, _ = p.parameters()
	f.NameEnd = p.End
	f.Name = p.consume()
	f.Parameters, f.ParameterList = p.parameters()
	for p.hasTokenOtherThan("{", ";") {
		name := p.text
		f.Directives[name] = p.directive()
		if name == ".pragma" {
			p.accept(";") // which does not make the function a prototype
		}
	}
	if p.text != "{" {
		m.Prototypes = append(m.Prototypes, f)
		return
	}
	f.Body = Span{p.End, p.End + closingBraceIndex(m.Text[p.End:])}
	f.Code = sync.OnceValue(func() Code { return newParser(m.Text[:f.Body.End], f.Body.Start).code(m.files) })
	m.Functions = append(m.Functions, f)
	if !f.IsKernel {
		m.deviceFunctions[f.Name] = f
	}
	p.seek(f.Body.End)
}

// closingBraceIndex returns the place of the brace that closes one already open.
func closingBraceIndex(text string) int {
	depth, steps := 1, [256]int{'{': 1, '}': -1}
	for i := range len(text) {
		depth += steps[text[i]]
		if depth == 0 {
			return i
		}
	}
	return len(text)
}

// parameters returns an empty span where there is no list.
func (p *parser) parameters() (found []Declaration, list Span) {
	start := p.Start
	if !p.accept("(") {
		return nil, Span{start, start}
	}
	for more := p.hasTokenOtherThan(")"); more; more = p.accept(",") {
		found = append(found, p.declaration())
	}
	p.skipPast(")")
	return found, Span{start, p.previous.End}
}

func (p *parser) variable() Declaration {
	d := p.declaration()
	if p.accept("=") {
		d.Initialiser = new(p.operand())
	}
	p.skipPast(";")
	d.End = p.previous.End
	return d
}

func (p *parser) declaration() Declaration {
	d := Declaration{Span: p.Span, Linkage: p.precedingLinkage(), Bytes: 1}
	if d.Linkage != "" {
		d.Start = p.previous.Start
	}
	d.Space = strings.TrimPrefix(p.consume(), ".")
	for strings.HasPrefix(p.text, ".") {
		switch modifier := p.consume()[1:]; modifier {
		case "align":
			p.consume()
		case "attribute":
			p.skipPast(")")
		case "ptr":
			d.Pointer = true
		default:
			if bytes, isSize := bytesOrVectorLength(modifier); isSize {
				d.Bytes, d.TypeLetter = d.Bytes*bytes, modifier[0] // the type comes after .v2 or .v4
			}
		}
	}
	d.Name = p.consume()
	for p.accept("[") {
		d.Bytes, d.Unsized = d.Bytes*numberOr(p.text, 1), d.Unsized || p.text == "]"
		p.skipPast("]")
	}
	return d
}

func (p *parser) code(files map[string]string) Code {
	c := Code{InstructionsAtLabel: map[string][]int{}}
	var source Source
	labelled := false
	for p.hasTokenOtherThan() {
		switch first := p.text[0]; {
		case p.text == ".loc": // it ends with its line, and has no semicolon
			_, rest, _ := strings.Cut(p.source[p.End:], "\n")
			p.consume()
			source.File = files[p.consume()]
			source.Line = numberOr(p.text, 0)
			p.seek(len(p.source) - len(rest))
		case first == '.' && slices.Contains(stateSpaces, p.text[1:]):
			c.Declarations = append(c.Declarations, p.variable())
		case first == '.' && !slices.Contains(linkages, p.text):
			p.skipPast(";")
		case first != '@' && !canStartName(first):
			p.consume()
		case strings.HasPrefix(strings.TrimLeft(p.source[p.End:], " \t\r\n"), ":"):
			label := p.text
			p.skipPast(":")
			if p.hasTokenOtherThan(".callprototype", ".calltargets", ".branchtargets") || p.text == "" { // those name no place in the code
				c.InstructionsAtLabel[label], labelled = append(c.InstructionsAtLabel[label], len(c.Instructions)), true
			}
		default:
			in := p.instruction()
			in.Source, in.Labelled, labelled = source, labelled, false
			if p.accept(";") {
				c.Instructions = append(c.Instructions, in)
			}
		}
	}
	return c
}

// instruction stops at the semicolon.
func (p *parser) instruction() *Instruction {
	in := &Instruction{Span: p.Span, PreviousEnd: p.previous.End}
	if p.accept("@") {
		if p.accept("!") {
			in.Guard = "!"
		}
		in.Guard += p.consume()
	}
	in.OpcodeStart, in.Opcode = p.Start, p.text
	words := strings.Split(p.consume(), ".")
	in.BaseOpcode, in.Modifiers = words[0], words[1:]
	for more := p.hasTokenOtherThan(";"); more; more = p.accept(",") {
		in.Operands = append(in.Operands, p.operand())
	}
	in.End = p.End
	return in
}

func (p *parser) operand() Operand {
	o := Operand{Span: Span{p.Start, p.Start}}
	for depth := 0; p.hasTokenOtherThan(";") && (depth > 0 || p.text != ","); p.consume() {
		depth += bracketDepthChange[p.text[0]]
		if canStartName(p.text[0]) {
			name, _, _ := strings.Cut(p.text, ".")
			o.Names = append(o.Names, name)
		}
		o.End = p.End
	}
	o.Text = p.source[o.Start:o.End]
	base, offset, _ := strings.Cut(strings.Trim(o.Text, "[]"), "+")
	o.Base, o.Offset = strings.TrimSpace(base), numberOr(offset, 0)
	return o
}

// token is a word, a string, a comment or one mark. Its text is empty at the end of the source.
type token struct {
	Span
	text string
}

// parser stands at a token. It never fails: it passes over what it cannot read, and leaves that for ptxas to report.
type parser struct {
	token
	previous token
	source   string
}

func newParser(source string, start int) *parser {
	p := &parser{source: source}
	p.seek(start)
	return p
}

// consume moves on, and returns the text that it passed.
func (p *parser) consume() string { return p.seek(p.End) }

func (p *parser) seek(start int) string {
	p.End = start
	for start < len(p.source) && p.source[start] <= ' ' {
		start++
	}
	end := start + tokenLength(p.source[start:])
	p.previous, p.token = p.token, token{Span{start, end}, p.source[start:end]}
	return p.previous.text
}

// accept moves on if the token is this one.
func (p *parser) accept(text string) bool { return p.text == text && p.consume() != "" }

// hasTokenOtherThan reports whether there is a token, and it is none of these.
func (p *parser) hasTokenOtherThan(ends ...string) bool {
	return p.text != "" && !slices.Contains(ends, p.text)
}

func (p *parser) skipPast(end string) {
	for p.hasTokenOtherThan(end) {
		p.consume()
	}
	p.consume()
}

func tokenLength(text string) int {
	switch {
	case text == "":
		return 0
	case text[0] == '"':
		return strings.IndexAny(text[1:], "\"\n") + 2
	case strings.HasPrefix(text, "//"):
		comment, _, _ := strings.Cut(text, "\n")
		return len(comment)
	case strings.HasPrefix(text, "/*"):
		_, rest, _ := strings.Cut(text[2:], "*/")
		return len(text) - len(rest)
	case !canStartName(text[0]) && !isDigit(text[0]) && text[0] != '.':
		return 1
	}
	n := 1
	for ; n < len(text); n++ {
		// An opcode is one word with its modifiers, but .reg.b32 is two directives.
		if c := text[n]; c == ':' && strings.HasPrefix(text[n:], "::") {
			n++
		} else if !canStartName(c) && !isDigit(c) && (c != '.' || text[0] == '.') {
			break
		}
	}
	return n
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func canStartName(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' || c == '$' || c == '%'
}

// CountWords counts each name, opcode and directive in some PTX. %tid.x is one word.
func CountWords(text string) map[string]int {
	counts := map[string]int{}
	for p := newParser(text, 0); p.hasTokenOtherThan(); p.consume() {
		if canStartName(p.text[0]) || p.text[0] == '.' {
			counts[p.text]++
		}
	}
	return counts
}

func withoutComments(text string) string {
	var out strings.Builder
	copied := 0
	for p := newParser(text, 0); p.hasTokenOtherThan(); p.consume() {
		if p.text[0] == '/' && p.text != "/" {
			out.WriteString(text[copied:p.Start] + " " + strings.Repeat("\n", strings.Count(p.text, "\n")))
			copied = p.End
		}
	}
	return out.String() + text[copied:]
}
