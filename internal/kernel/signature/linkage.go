package signature

import (
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
)

var (
	tokenPattern = regexp.MustCompile(`"C"|'(?:[^'\\]|\\.)+'|::|\w+|\S`)
	wordPattern  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// What has one of these words defines nothing that the linker knows by its plain name.
	noLinkageKeywords = []string{"static", "typedef", "using", "template", "constexpr", "__shared__"}
	deviceQualifiers  = []string{"__device__", "__constant__", "__managed__"}
)

// ExternCNames lists the variables and functions that source text defines as extern "C", each with its namespaces, and a function with () after it.
// It does not expand macros.
func ExternCNames(source string) []string {
	code := nonCodePattern.ReplaceAllStringFunc(source, func(text string) string {
		if text == `"C"` {
			return text
		}
		return " "
	})
	r := linkageReader{tokens: tokenPattern.FindAllString(code, -1)}
	for len(r.tokens) > 0 { // the branches of an #if may close more braces than they open
		r.readScope("", false)
	}
	return lists.SortedDistinct(r.externCNames)
}

type linkageReader struct{ tokens, externCNames []string }

func (r *linkageReader) next() (token string) {
	if len(r.tokens) > 0 {
		token, r.tokens = r.tokens[0], r.tokens[1:]
	}
	return token
}

// skipBrackets goes past the bracket that closes one already open.
func (r *linkageReader) skipBrackets() {
	for depth := 1; depth > 0 && len(r.tokens) > 0; {
		switch r.next() {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
	}
}

// readScope keeps only the opening bracket of what is in brackets.
func (r *linkageReader) readScope(prefix string, isExternC bool) {
	var words []string
	for token := r.next(); token != "" && token != "}"; token = r.next() {
		isC := (isExternC || slices.Contains(words, `"C"`)) && !hasAny(words, noLinkageKeywords)
		switch {
		case token == "{" && slices.Equal(words, []string{"extern", `"C"`}):
			r.readScope(prefix, true)
		case token == "{" && slices.Contains(words, "namespace"):
			name := strings.Join(words[slices.Index(words, "namespace")+1:], "")
			r.readScope(strings.TrimPrefix(strings.TrimSuffix(prefix+name, "::")+"::", "::"), isExternC)
		case token == "{" && functionNameIn(words) != "":
			r.skipBrackets()
			if isC {
				r.externCNames = append(r.externCNames, prefix+functionNameIn(words)+"()")
			}
		case token == ";":
			if isC {
				r.addVariables(prefix, words)
			}
		default:
			if token == "(" || token == "[" || token == "{" {
				r.skipBrackets()
			}
			words = append(words, token)
			continue
		}
		words = nil
	}
}

func hasAny(words, wanted []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

// isName is false for __launch_bounds__ and the like.
func isName(word string) bool {
	return wordPattern.MatchString(word) && !strings.HasPrefix(word, "__") && word != "alignas" && word != "noexcept"
}

// functionNameIn returns the name before a declaration's parameters, or "". Any before it is a macro's.
func functionNameIn(words []string) (name string) {
	for i := 1; i < len(words) && words[i] != "="; i++ {
		if words[i] == "(" && isName(words[i-1]) {
			name = words[i-1]
		}
	}
	return name
}

// addVariables takes each name that ends a declarator. A host's variable is left out if it is const, or only declared.
func (r *linkageReader) addVariables(prefix string, words []string) {
	isHosts := !hasAny(words, deviceQualifiers)
	isDeclared := slices.Contains(words, "extern") && !slices.Contains(words, "=")
	if functionNameIn(words) != "" || isHosts && (isDeclared || slices.Contains(words, "const")) {
		return
	}
	words = append(words, ",")
	angles, inValue := 0, false
	for i, word := range words[:len(words)-1] {
		isTag := i == 0 || slices.Contains([]string{"struct", "class", "union", "enum", ":"}, words[i-1])
		switch {
		case word == "=":
			inValue = true
		case inValue:
			inValue = word != ","
		case word == "<":
			angles++
		case word == ">":
			angles--
		case angles == 0 && isName(word) && !isTag && slices.Contains([]string{",", "=", "[", "{"}, words[i+1]):
			r.externCNames = append(r.externCNames, prefix+word)
		}
	}
}
