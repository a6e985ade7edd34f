package proof

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
)

// outputLine is one that a program prints. Lines with the same words are compared in their order.
type outputLine struct {
	number             int
	wordsWithoutValues string   // with a mark for each value
	values             []string // the words with a digit in them; empty for a time or a rate
}

const unitRegexp = `(?:[nuµm]?s|[nuµm]?secs?|(?:nano|micro|milli)?seconds?|[kmgt]?i?flops?|[kmgt]?hz|[kmgt]?i?bps|fps|\pL*/[nuµm]?s(?:ec)?)`

var (
	unitPattern = regexp.MustCompile(`(?i)^` + unitRegexp + `\.?$`)
	// An edit is meant to change times and rates, though unchanged runs may agree on their few digits.
	valueWithUnitPattern = regexp.MustCompile(`(?i)^[-+]?[\d.]+(?:e[-+]?\d+)?` + unitRegexp + `\.?$`)
	timeLabelPattern     = regexp.MustCompile(`(?i)^(?:\w*time|timing|elapsed|took|duration|latency|speed-?up|throughput|bandwidth|perf|performance|[kmgt]?flops?)$`)
	errorLabelPattern    = regexp.MustCompile(`(?i)err|diff|resid|rms|norm`)
)

func stdoutLinesOf(o program.Outcome) (lines []outputLine) {
	texts := strings.Split(o.Stdout, "\n")
	if o.StoppedAtDuration {
		texts = texts[:len(texts)-1] // it may be cut short
	}
	kinds := wordKinds{}
	for i, text := range texts {
		for part := range strings.SplitSeq(text, "\r") {
			if l := parseLine(part, kinds); l.wordsWithoutValues != "" {
				l.number = i + 1
				lines = append(lines, l)
			}
		}
	}
	return lines
}

type wordKind int

const (
	plainWord wordKind = iota
	valueWord
	valueWithUnit
	unitWord
	timeLabelWord // says that a time or a rate follows
)

func (k wordKind) isValue() bool { return k == valueWord || k == valueWithUnit }

// wordKinds remembers the words with no digit, since a long output repeats a few and the patterns are slow.
type wordKinds map[string]wordKind

func (known wordKinds) of(word string) wordKind {
	if strings.ContainsAny(word, "0123456789") {
		if endsInDigit := unicode.IsDigit(rune(word[len(word)-1])); !endsInDigit && valueWithUnitPattern.MatchString(word) {
			return valueWithUnit
		}
		return valueWord
	}
	kind, isKnown := known[word]
	if !isKnown {
		if unitPattern.MatchString(word) {
			kind = unitWord
		} else if timeLabelPattern.MatchString(word) {
			kind = timeLabelWord
		}
		known[word] = kind
	}
	return kind
}

func separatesWords(r rune) bool { return strings.ContainsRune(" \t\f=:,;()[]{}|\"'*", r) }

func parseLine(text string, kinds wordKinds) (l outputLine) {
	words, isTime := strings.FieldsFunc(text, separatesWords), false
	var kept []string
	for i, word := range words {
		switch kind := kinds.of(word); {
		case kind.isValue():
			if isTime || kind == valueWithUnit || i+1 < len(words) && kinds.of(words[i+1]) == unitWord {
				word = ""
			}
			kept, l.values, isTime = append(kept, "#"), append(l.values, word), false
		case kind == unitWord: // a faster run may print another
			isLabel := i == 0 || !kinds.of(words[i-1]).isValue()
			isTime = isTime || isLabel && len(word) > 1 // "s = 5" may be anything
		default:
			kept, isTime = append(kept, word), isTime || kind == timeLabelWord
		}
	}
	l.wordsWithoutValues = strings.Join(kept, " ")
	return l
}

// usualStdout is what unchanged runs print.
type usualStdout struct {
	// byWords has the lines that every run prints, without the values that vary.
	byWords map[string][]outputLine
	// hasFixedCount says which every run prints equally often, and hasFixedSetOfLines that no run prints any others.
	hasFixedCount      map[string]bool
	hasFixedSetOfLines bool
	lineCount          int
}

func groupByWords(lines []outputLine) map[string][]outputLine {
	grouped := map[string][]outputLine{}
	for _, l := range lines {
		grouped[l.wordsWithoutValues] = append(grouped[l.wordsWithoutValues], l)
	}
	return grouped
}

func learnUsualStdout(runs [][]outputLine) usualStdout {
	if len(runs) == 0 {
		return usualStdout{}
	}
	last := runs[len(runs)-1]
	o := usualStdout{byWords: groupByWords(last), hasFixedCount: map[string]bool{}, hasFixedSetOfLines: true, lineCount: len(last)}
	for words := range o.byWords {
		o.hasFixedCount[words] = true
	}
	for _, run := range runs[:len(runs)-1] {
		other := groupByWords(run)
		o.hasFixedSetOfLines = o.hasFixedSetOfLines && len(other) == len(o.byWords)
		for words, lines := range o.byWords {
			o.hasFixedCount[words] = o.hasFixedCount[words] && len(other[words]) == len(lines)
			if lines = lists.First(lines, len(other[words])); len(lines) == 0 {
				delete(o.byWords, words)
				o.hasFixedSetOfLines = false
				continue
			}
			for i := range lines {
				lines[i].blankDifferingValues(other[words][i].values)
			}
			o.byWords[words] = lines
		}
	}
	return o
}

func (l *outputLine) blankDifferingValues(values []string) {
	l.values = slices.Clone(l.values) // the run's own lines are used again
	for i := range l.values {
		if i >= len(values) || l.values[i] != values[i] {
			l.values[i] = ""
		}
	}
}

func (o usualStdout) countComparedLines() (compared, all int) {
	for _, lines := range o.byWords {
		compared += lists.Count(lines, func(l outputLine) bool { return len(l.values) == 0 || slices.Max(l.values) != "" })
	}
	return compared, o.lineCount
}

// difference is empty if a trial prints what unchanged runs do.
func (o usualStdout) difference(trial []outputLine, isExact bool) string {
	seen := map[string]int{}
	for _, l := range trial {
		usual, nth := o.byWords[l.wordsWithoutValues], seen[l.wordsWithoutValues]
		seen[l.wordsWithoutValues]++
		isNew := usual == nil && o.hasFixedSetOfLines || nth >= len(usual) && o.hasFixedCount[l.wordsWithoutValues]
		if isNew || nth < len(usual) && !usual[nth].agrees(l, isExact) {
			return fmt.Sprintf("line %d of the program's output differs", l.number)
		}
	}
	missing := math.MaxInt
	for words, usual := range o.byWords {
		if seen[words] == 0 || seen[words] < len(usual) && o.hasFixedCount[words] {
			missing = min(missing, usual[seen[words]].number)
		}
	}
	if missing < math.MaxInt {
		return fmt.Sprintf("line %d of the program's output is missing", missing)
	}
	return ""
}

func (l outputLine) agrees(trial outputLine, isExact bool) bool {
	for i, value := range lists.First(l.values, len(trial.values)) {
		if other := trial.values[i]; value != "" && value != other && (isExact || !agreeWithinRounding(value, other, errorLabelPattern.MatchString(l.wordsWithoutValues))) {
			return false
		}
	}
	return true
}

// agreeWithinRounding is for printed floats. An error that a program prints of its own result is all rounding if it is tiny.
func agreeWithinRounding(a, b string, isError bool) bool {
	x, errX := strconv.ParseFloat(strings.TrimRight(a, ".%"), 64)
	y, errY := strconv.ParseFloat(strings.TrimRight(b, ".%"), 64)
	if errX != nil || errY != nil || !strings.ContainsAny(a+b, ".e") {
		return false
	}
	tolerance := wholeRunToleranceFactor * element.F32.DefaultTolerance()
	return math.Abs(x-y) <= tolerance*min(math.Abs(x), math.Abs(y))+lastDigitTolerance(a) || isError && max(math.Abs(x), math.Abs(y)) <= tolerance
}

// lastDigitTolerance is a little more than what the last printed digit of a fraction is worth.
func lastDigitTolerance(number string) float64 {
	digits, exponent, _ := strings.Cut(strings.ToLower(number), "e")
	_, fraction, _ := strings.Cut(digits, ".")
	power, _ := strconv.Atoi(exponent) // 0 if there is none
	if fraction == "" {
		return 0
	}
	return 1.01 * math.Pow10(power-len(fraction))
}
