package ptx

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	// Strings are matched so that a // inside one does not start a comment.
	stringOrComment = regexp.MustCompile(`"[^"\n]*"|//[^\n]*|(?s:/\*.*?\*/)`)
	// A declaration ends at a semicolon instead of a body; a .pragma's semicolon is not its end.
	functionPattern = regexp.MustCompile(`\.(entry|func)\b\s*(?:\([^)]*\))?\s*([\w$%]+)\s*(?:\(([^)]*)\))?((?:\.pragma[^;]*;|[^{;])*)\{`)
)

// Span is a range of bytes in a Module's text.
type Span struct{ Start, End int }

// Function is a kernel or a device function that has a body.
type Function struct {
	Name   string
	Kernel bool
	start  int // of its .entry or .func
	// Directives lie between the parameters and the body. Body is without its braces.
	Parameters, Directives, Body Span
}

// Module is PTX text without its comments.
type Module struct {
	Text      string
	Functions []Function
}

// Scan finds the functions in PTX text.
func Scan(text string) Module {
	m := Module{Text: stringOrComment.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return " " + strings.Repeat("\n", strings.Count(match, "\n")) // a compiler's line numbers stay true
	})}
	// Functions do not nest, so the search goes on after each body. That is most of the text.
	for from := 0; ; from = m.Functions[len(m.Functions)-1].Body.End {
		at := functionPattern.FindStringSubmatchIndex(m.Text[from:])
		if at == nil {
			return m
		}
		group := func(n int) Span { return Span{from + max(at[2*n], 0), from + max(at[2*n+1], 0)} }
		body := group(0).End
		m.Functions = append(m.Functions, Function{
			Name: m.At(group(2)), Kernel: m.At(group(1)) == "entry", start: group(0).Start,
			Parameters: group(3), Directives: group(4), Body: Span{body, body + closingBrace(m.Text[body:])},
		})
	}
}

// At returns the text of a span.
func (m Module) At(s Span) string { return m.Text[s.Start:s.End] }

// Kernel finds a kernel by its entry name.
func (m Module) Kernel(name string) (Function, error) {
	for _, f := range m.Functions {
		if f.Kernel && f.Name == name {
			return f, nil
		}
	}
	return Function{}, fmt.Errorf("the PTX has no kernel %q", name)
}

// Only returns the module without the kernels that nothing refers to, but for one. That spares the compiler their work.
func (m Module) Only(entry string) Module {
	var out strings.Builder
	copied, mentions := 0, MentionsIn(m.Text)
	for _, f := range m.Functions {
		if !f.Kernel || f.Name == entry || f.Body.End == len(m.Text) || mentions[f.Name] > 1 {
			continue
		}
		before := strings.TrimRight(m.Text[copied:f.start], " \t\n")
		out.WriteString(strings.TrimSuffix(strings.TrimSuffix(before, ".visible"), ".weak") + "\n")
		copied = f.Body.End + 1
	}
	if copied == 0 {
		return m
	}
	return Scan(out.String() + m.Text[copied:])
}

// closingBrace returns the place of the brace that closes one already open.
func closingBrace(text string) int {
	depth := 1
	for i, c := range text {
		switch c {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(text)
}
