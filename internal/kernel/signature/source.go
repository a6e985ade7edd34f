package signature

import (
	"regexp"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// Declaration is a kernel as the source spells it. The compiler knows the types; only the source has the parameters' names,
// and the templates that nothing instantiates.
type Declaration struct {
	Name               string
	TemplateParameters string // its parameters, as in <class T, int N>; empty for a plain function
	ParameterNames     []string
}

var (
	nonCodePattern         = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|//[^\n]*|(?s:/\*.*?\*/)|(?m:^[ \t]*#(?:\\\r?\n|[^\n])*)`)
	globalPattern          = regexp.MustCompile(`\b__global__\b`)
	nameBeforeParenPattern = regexp.MustCompile(`^[^;{(]*?(\w+)\s*(<[^;{(]*>)?\s*\(`)
	templatePattern        = regexp.MustCompile(`(?s)\btemplate\s*(<\s*[^\s>].*>)`)
	parameterNamePattern   = regexp.MustCompile(`[\s*&](\w+)\s*(?:\[[^\]]*\]\s*)*(?:=.*)?$`)
	typeWordPattern        = regexp.MustCompile(`^(?:int|long|short|char|float|double|const|__restrict(?:__)?)$`)
)

// KernelDeclarations lists the kernels that source text defines. It does not expand macros.
func KernelDeclarations(source string) (found []Declaration) {
	code := nonCodePattern.ReplaceAllString(source, " ")
	for _, at := range globalPattern.FindAllStringIndex(code, -1) {
		head := code[strings.LastIndexAny(code[:at[0]], ";{}")+1 : at[0]]
		for rest := code[at[1]:]; ; {
			call := nameBeforeParenPattern.FindStringSubmatch(rest)
			if call == nil {
				break
			}
			var parameters []string
			parameters, rest = splitArguments(rest[len(call[0]):])
			if strings.HasPrefix(call[1], "__") && strings.HasSuffix(call[1], "__") {
				continue // __launch_bounds__ and the like
			}
			if strings.HasPrefix(strings.TrimSpace(rest), "{") {
				d := Declaration{Name: call[1], ParameterNames: lists.Map(parameters, parameterName)}
				if match := templatePattern.FindStringSubmatch(head); match != nil {
					d.TemplateParameters = strings.Join(strings.Fields(match[1]), " ")
				}
				found = append(found, d)
			}
			break
		}
	}
	return found
}

// splitArguments reads up to the parenthesis that closes one already open.
func splitArguments(text string) (arguments []string, rest string) {
	round, angle, start := 0, 0, 0
	for i, c := range text {
		switch {
		case c == ')' && round == 0:
			if last := strings.TrimSpace(text[start:i]); last != "" && last != "void" {
				arguments = append(arguments, last)
			}
			return arguments, text[i+1:]
		case c == ',' && round == 0 && angle <= 0:
			arguments, start = append(arguments, strings.TrimSpace(text[start:i])), i+1
		case c == '(':
			round++
		case c == ')':
			round--
		case c == '<':
			angle++
		case c == '>':
			angle--
		}
	}
	return nil, ""
}

func parameterName(text string) string {
	if match := parameterNamePattern.FindStringSubmatch(text); match != nil && !typeWordPattern.MatchString(match[1]) {
		return match[1]
	}
	return ""
}
