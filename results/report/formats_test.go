package report

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/compare"
)

func of(write func(io.Writer, *results.Suite) error, suite *results.Suite) func(io.Writer) error {
	return func(w io.Writer) error { return write(w, suite) }
}

func TestTheRealBenchstatReadsAndComparesThem(t *testing.T) {
	file := func(name string, suite *results.Suite) string {
		return name + "=" + saved(t, name, written(t, of(Benchstat, suite)))
	}
	others := []string{"stencil", "latency-grid", "polynomial-occupancy", "polynomial-registers"}
	old, now := suiteOf(t, append(others, "hoard-before")...), suiteOf(t, append(others, "hoard-after")...)
	output, err := exec.Command(needProgram(t, "benchstat"), file("old", old), file("new", now)).CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Regexp(t, `kernel=hoard/n=2\^25/block=256 +15\d\.\dµ ± +\d% +2\d\d\.\dµ ± +\d% +\+\d\d\.\d\d% \(p=0\.000`, string(output))
	points := 0
	for _, s := range now.Sweeps[:5] {
		points += len(s.Run.Points)
	}
	assert.Equal(t, points, strings.Count(string(output), "Sweep/kernel="), "each point has its own name")

	output, err = exec.Command(needProgram(t, "benchstat"), "-row", "/block", "-filter", "/block:32", file("odd", hostileSuite(t))).CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Regexp(t, `(?m)^32 +1\.2\d\dm`, string(output))
}

func readJUnit(t *testing.T, write func(io.Writer) error) (file junitFile) {
	require.NoError(t, xml.Unmarshal([]byte(written(t, write)), &file))
	return file
}

func TestJUnitCountsSizes(t *testing.T) {
	suite := hostileSuite(t)
	file := readJUnit(t, of(JUnit, suite))
	assert.Equal(t, junitCounts{Tests: 16 + len(suite.Sweeps[1].Run.Points) + 1, Failures: 1, Errors: 1}, file.junitCounts)
	assert.Equal(t, strings.ReplaceAll(hostile, "\x1b", "\ufffd"), file.Suites[0].Cases[1].Failure.Message)
	assert.Regexp(t, `^0\.00126\d{4}$`, file.Suites[0].Cases[0].Seconds)

	c := regression(t)
	file = readJUnit(t, func(w io.Writer) error { return ComparisonJUnit(w, c) })
	assert.Equal(t, len(c.Sweeps[1].With(compare.Slower))+2, file.Failures, "with the sweep that could not run, and the one that left")
	assert.Contains(t, file.Suites[1].Cases[7].Failure.Text, "registers rose")
}

func TestJUnitHasOnlyTheAttributesThatJenkinsAllows(t *testing.T) {
	text := written(t, of(JUnit, hostileSuite(t)))
	assert.Regexp(t, `<testsuites name="[^"]*" tests="\d+" failures="\d+" errors="\d+">`, text)
	assert.Regexp(t, `<testsuite name=.* skipped="\d+">`, text)
}

func TestGitHubBenchmarkHasEachFinishedSweep(t *testing.T) {
	var entries []map[string]any
	require.NoError(t, json.Unmarshal([]byte(written(t, of(GitHubBenchmark, suiteOf(t, "saxpy")))), &entries))
	require.Len(t, entries, 1)
	assert.Equal(t, "saxpy a=2 n=2^26 on NVIDIA H200", entries[0]["name"])
	assert.Equal(t, "us", entries[0]["unit"])
	assert.InDelta(t, recorded(t, "saxpy").Summarize().Best().Measured.MeanUS, entries[0]["value"], 2)
	assert.Regexp(t, `^± \d`, entries[0]["range"])
	assert.Equal(t, "[]\n", written(t, of(GitHubBenchmark, suiteOf(t))))
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	text := written(t, Suite(hostileSuite(t)).Markdown)
	assert.Contains(t, text, `=\<script\>document.title="ran"\</script\>\|\*a\* \[b\](c) \`+"`d\\` \\&amp;")
	assert.NotContains(t, text, "\x1b")
	var widths []int
	for line := range strings.Lines(strings.ReplaceAll(text, `\|`, "")) {
		if strings.HasPrefix(line, "|") {
			widths = append(widths, strings.Count(line, "|"))
		}
	}
	assert.Len(t, widths, 5)
	assert.Len(t, slices.Compact(widths), 1)
	assert.Equal(t, []string{`1\. a`, `\- b`, `-3.0%`, `a b`}, []string{escapeMarkdown("1. a"), escapeMarkdown("- b"), escapeMarkdown("-3.0%"), escapeMarkdown("a\nb")})
}

func TestASummaryFitsAJobs(t *testing.T) {
	c := regression(t)
	for range 1000 {
		c.Sweeps = append(c.Sweeps, c.Sweeps[1])
	}
	text := written(t, Comparison(c).Markdown)
	assert.Less(t, len(text), 1<<19)
	assert.Contains(t, text, "report.html has it all")
}

func TestAComparisonDetailsOnlyWhatIsWrong(t *testing.T) {
	text := written(t, Comparison(regression(t)).Text)
	assert.Contains(t, text, "Failure: 2 failed, 1 slower, 2 same of 5 sweeps")
	assert.Regexp(t, `(?m)^big +failed +it needs 200 GiB$`, text)
	assert.Contains(t, text, "no longer in the suite")
	assert.Contains(t, text, "Likely cause: registers rose")
	assert.Equal(t, 1, strings.Count(text, "\n== "))
}

func TestNoCSVCellIsAFormula(t *testing.T) {
	suite := hostileSuite(t)
	for _, write := range []func(io.Writer) error{
		of(CSV, suite), func(w io.Writer) error { return ComparisonCSV(w, compare.Suites(suite, suite, compare.Options{})) },
	} {
		records, err := csv.NewReader(strings.NewReader(written(t, write))).ReadAll()
		require.NoError(t, err)
		cells := slices.Concat(records...)
		assert.Contains(t, cells, "'"+hostile)
		assert.NotContains(t, cells, hostile)
	}
}
