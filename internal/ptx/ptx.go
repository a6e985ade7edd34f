// Package ptx finds the functions in PTX text, and reads the few facts about them that the driver does not report.
package ptx

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Entry describes one kernel.
type Entry struct {
	Parameters    []Parameter
	Barriers      int   // one more than the highest barrier that it names
	RequiredBlock []int // the sides that .reqntid gives
	// What it and its device functions use: the dimensions of threadIdx and blockIdx, which built-in variables, dynamic shared memory, and constants that have no initial value.
	BlockRank, GridRank                        int
	ReadsBlockDim, ReadsGridDim, ReadsBlockIdx bool
	DynamicShared                              bool
	UnsetConstants                             []Variable
	Debug                                      bool // compiled with -G, which turns optimisation off
	// IgnoresSide has the sides of threadIdx that it is known never to read.
	IgnoresSide [3]bool
	Needs
}

// Parameter is one of a kernel's.
type Parameter struct {
	Bytes   int
	Class   byte // of its type: u, s, f, or b for bits
	Pointer bool // declared as one, or converted to a global address
}

// Variable is in global or constant memory.
type Variable struct {
	Name                  string
	Bytes                 int
	Class                 byte // as a Parameter's
	Constant, Initialised bool
	PointsToCode          bool // it starts with the addresses of device functions, which differ from module to module
}

// TypeName spells a scalar's type as a spec does. Compilers write every integer as unsigned, so all count as signed.
// Plain bits give no type's name.
func TypeName(class byte, bytes int) string {
	return map[byte]string{'u': "i", 's': "i", 'f': "f"}[class] + strconv.Itoa(8*bytes)
}

const barriersPerBlock = 16

var (
	parameterPattern = regexp.MustCompile(`\.param\b[^,]*?\.([usbf])(\d+)\b([^,\[]*?)([\w$%]+)\s*(?:\[(\d+)\])?\s*(?:,|$)`)
	// bar.red has its result before the barrier's number.
	barrierPattern  = regexp.MustCompile(`\b(?:bar|barrier)(?:\.cta)?\.(?:(?:sync|arrive)\S*|red\S*\s+[^,]+,)\s*([%\w]+)`)
	specialPattern  = regexp.MustCompile(`\bmov\.u32\s+(%\w+),\s*%(\w+\.[xyz])`)
	productPattern  = regexp.MustCompile(`\b(?:mul|mad)[.\w]*\s+%\w+,\s*(%\w+),\s*(%\w+)`)
	requiredPattern = regexp.MustCompile(`\.reqntid\s+([\d\s,]+)`)
	loadPattern     = regexp.MustCompile(`\bld\.param\S*\s+(%\w+)\s*,\s*\[([\w$%]+)\]`)
	addressPattern  = regexp.MustCompile(`\bcvta\.to\.global\S*\s+%\w+\s*,\s*(%\w+)`)
	variablePattern = regexp.MustCompile(`(?m)^\s*(?:\.visible\s+|\.weak\s+)?\.(const|global)\s+(?:\.(?:align\s+\d+|attribute\([^)]*\)|v\d)\s+)*\.([usbf])(\d+)\s+([\w$%]+)\s*(?:\[(\d*)\])?(?:\[\d+\])*\s*([=;])`)
	debugPattern    = regexp.MustCompile(`(?m)^\s*\.target\b.*\bdebug\b`)
	dynamicPattern  = regexp.MustCompile(`\.extern\s+\.shared\b[^;]*?([\w$%]+)\s*\[\s*\]`)
)

// Entry describes a kernel by its entry name.
func (m Module) Entry(name string) (Entry, error) {
	kernel, err := m.Kernel(name)
	if err != nil {
		return Entry{}, err
	}
	body := m.At(kernel.Body)
	entry := Entry{Parameters: parameters(m.At(kernel.Parameters), body), Debug: debugPattern.MatchString(m.Text)}
	body = strings.Join(m.bodiesFrom(body), "\n")
	entry.Needs = m.needs(kernel)
	for _, match := range barrierPattern.FindAllStringSubmatch(body, -1) {
		// A number held in a register could be any barrier.
		entry.Barriers = max(entry.Barriers, numberOr(match[1], barriersPerBlock-1)+1)
	}
	entry.RequiredBlock = sides(requiredPattern, m.At(kernel.Directives))
	entry.BlockRank, entry.GridRank = ranks(body, entry.SyncsGrid)
	entry.ReadsBlockDim, entry.ReadsGridDim = strings.Contains(body, "%ntid"), strings.Contains(body, "%nctaid")
	entry.ReadsBlockIdx = strings.Contains(body, "%ctaid")
	mayRun := strings.Join(m.bodiesThatMayRun(m.At(kernel.Body)), "\n")
	for i, side := range []string{"%tid.x", "%tid.y", "%tid.z"} {
		entry.IgnoresSide[i] = !strings.Contains(mayRun, side) && strings.Count(mayRun, "%tid") == strings.Count(mayRun, "%tid.")
	}
	mentions := MentionsIn(body)
	entry.DynamicShared = slices.ContainsFunc(dynamicPattern.FindAllStringSubmatch(m.Text, -1), func(match []string) bool { return mentions[match[1]] > 0 })
	for _, v := range m.Variables() {
		if v.Constant && !v.Initialised && mentions[v.Name] > 0 {
			entry.UnsetConstants = append(entry.UnsetConstants, v)
		}
	}
	return entry, nil
}

// sides returns a directive's numbers, or nil if it is absent.
func sides(directive *regexp.Regexp, text string) (found []int) {
	if match := directive.FindStringSubmatch(text); match != nil {
		for side := range strings.SplitSeq(match[1], ",") {
			found = append(found, numberOr(strings.TrimSpace(side), 1))
		}
	}
	return found
}

// ranks passes over code that only flattens the indices, as the thread_rank of cooperative groups does.
func ranks(body string, syncsGrid bool) (block, grid int) {
	uses := func(register string) bool { return strings.Contains(body, register) }
	block, grid = 1, 1
	for i, side := range []string{".y", ".z"} {
		if uses("%tid" + side) {
			block = i + 2
		}
		if uses("%ctaid" + side) {
			grid = i + 2
		}
	}
	switch {
	// grid.sync() reads every index, so only a product such as blockIdx.y * blockDim.y tells.
	case syncsGrid && multipliesAlong(body, "z"):
		return 3, 3
	case syncsGrid && multipliesAlong(body, "y"):
		return 2, 2
	case syncsGrid, block == 3 && grid == 3 && uses("%nctaid.y") && !uses("%nctaid.z"):
		return 1, 1
	case block == 3 && grid < 3 && uses("%ntid.y"):
		return 1, grid
	}
	return block, grid
}

// multipliesAlong reports whether the code multiplies blockIdx by blockDim along a side.
func multipliesAlong(body, side string) bool {
	holds := map[string]string{}
	for _, match := range specialPattern.FindAllStringSubmatch(body, -1) {
		holds[match[1]] = match[2]
	}
	return slices.ContainsFunc(productPattern.FindAllStringSubmatch(body, -1), func(match []string) bool {
		a, b := holds[match[1]], holds[match[2]]
		return min(a, b) == "ctaid."+side && max(a, b) == "ntid."+side
	})
}

// bodiesFrom returns a body, and those of the device functions that it reaches.
func (m Module) bodiesFrom(body string) []string {
	unreached := map[string]Span{}
	for _, f := range m.Functions {
		if !f.Kernel {
			unreached[f.Name] = f.Body
		}
	}
	bodies := []string{body}
	for i := 0; i < len(bodies) && len(unreached) > 0; i++ {
		for name := range MentionsIn(bodies[i]) {
			if callee, ok := unreached[name]; ok {
				bodies = append(bodies, m.At(callee))
				delete(unreached, name)
			}
		}
	}
	return bodies
}

// ParameterNames are those of a kernel's parameters.
func (m Module) ParameterNames(kernel Function) (names []string) {
	for _, match := range parameterPattern.FindAllStringSubmatch(m.At(kernel.Parameters), -1) {
		names = append(names, match[4])
	}
	return names
}

func parameters(list, body string) (found []Parameter) {
	addresses, pointers := map[string]bool{}, map[string]bool{}
	for _, match := range addressPattern.FindAllStringSubmatch(body, -1) {
		addresses[match[1]] = true
	}
	for _, match := range loadPattern.FindAllStringSubmatch(body, -1) {
		pointers[match[2]] = pointers[match[2]] || addresses[match[1]]
	}
	for _, match := range parameterPattern.FindAllStringSubmatch(list, -1) {
		found = append(found, Parameter{
			Bytes: numberOr(match[2], 0) / 8 * numberOr(match[5], 1), Class: match[1][0],
			Pointer: pointers[match[4]] || strings.Contains(match[3], ".ptr"),
		})
	}
	return found
}

// Variables lists those that the host can set.
func (m Module) Variables() (found []Variable) {
	for _, at := range variablePattern.FindAllStringIndex(m.Text, -1) {
		match := variablePattern.FindStringSubmatch(m.Text[at[0]:at[1]])
		value, _, _ := strings.Cut(m.Text[at[1]-1:], ";")
		mentions := MentionsIn(value)
		found = append(found, Variable{
			Name: match[4], Bytes: numberOr(match[3], 0) / 8 * numberOr(match[5], 1), Class: match[2][0],
			Constant: match[1] == "const", Initialised: match[6] == "=",
			PointsToCode: slices.ContainsFunc(m.Functions, func(f Function) bool { return mentions[f.Name] > 0 }),
		})
	}
	return found
}

// MentionsIn counts the places where each name stands whole. A dot counts as part of one, so that x is not found in %tid.x.
func MentionsIn(text string) map[string]int {
	mentions := map[string]int{}
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool {
		return !strings.ContainsRune("_$%.", r) && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}) {
		mentions[name]++
	}
	return mentions
}

func numberOr(text string, fallback int) int {
	if n, ok := Integer(text); ok {
		return n
	}
	return fallback
}
