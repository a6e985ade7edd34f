package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/compare"
	"github.com/blocksweep/blocksweep/results/internal/headline"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitFile struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped int         `xml:"skipped,attr"` // Jenkins's schema has no such count for the whole file
	Cases   []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Seconds string        `xml:"time,attr,omitempty"` // of one launch
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Type    string `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// wholeSweepCase names the case for what befell no one size.
const wholeSweepCase = "the sweep"

func (f *junitFile) addSuite(label string, cases []junitCase) {
	for i := range cases {
		cases[i].Class = label
	}
	failures := lists.Count(cases, func(c junitCase) bool { return c.Failure != nil })
	errors := lists.Count(cases, func(c junitCase) bool { return c.Error != nil })
	skipped := lists.Count(cases, func(c junitCase) bool { return c.Skipped != nil })
	f.Suites = append(f.Suites, junitSuite{label, junitCounts{len(cases), failures, errors}, skipped, cases})
	f.junitCounts = junitCounts{f.Tests + len(cases), f.Failures + failures, f.Errors + errors}
}

func (f *junitFile) write(w io.Writer) error {
	data, err := xml.MarshalIndent(f, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	}
	return err
}

func junitSeconds(us *float64) string {
	if us == nil {
		return ""
	}
	return fmt.Sprintf("%.9f", *us/1e6)
}

// JUnit writes a test suite for each sweep of the held shards, and a test case for each size.
func JUnit(w io.Writer, suite *results.Suite) error {
	file := junitFile{Name: cmp.Or(suite.Name, "sweep")}
	for _, s := range suite.HeldSweeps() {
		var cases []junitCase
		if s.Run != nil {
			for _, row := range s.Run.Summarize().Rows {
				if !row.Point.BrieflyTimed || row.Point.Status.Failed() { // a search tries others each night
					cases = append(cases, junitCaseOf(s.Run.Settings.Vary, row))
				}
			}
		}
		whole := &junitOutcome{string(s.State), s.Reason, s.Reason}
		switch {
		case s.State == results.Finished || slices.ContainsFunc(cases, func(c junitCase) bool { return c.Failure != nil }):
		case s.State == results.KernelFailed:
			cases = append(cases, junitCase{Name: wholeSweepCase, Failure: whole})
		default:
			cases = append(cases, junitCase{Name: wholeSweepCase, Error: whole})
		}
		file.addSuite(s.Label(), cases)
	}
	return file.write(w)
}

func junitCaseOf(axis results.Axis, row results.Row) junitCase {
	p := row.Point
	c := junitCase{Name: axis.PointName(p)}
	switch {
	case row.Measured != nil:
		c.Seconds, c.Output = junitSeconds(&row.Measured.MeanUS), words.MeanTime(row.Measured)
	case p.Status.Failed():
		c.Failure = &junitOutcome{string(p.Status), p.Reason, p.Reason}
	default:
		c.Skipped = &junitOutcome{Message: p.Reason}
	}
	return c
}

// ComparisonJUnit is like JUnit. A slower size fails, and one with no clear verdict is skipped unless it fails a strict comparison.
func ComparisonJUnit(w io.Writer, c *compare.Comparison) error {
	file := junitFile{Name: cmp.Or(c.New.Name, "sweep")}
	for _, s := range c.Sweeps {
		var cases []junitCase
		for _, size := range sizesPlusWholeSweep(s) {
			one := junitCase{Name: cmp.Or(size.Name, wholeSweepCase), Seconds: junitSeconds(size.NewUS)}
			tooLittle := c.Strict && (size.MayBeSlower || s.NotJudgedBecause != "" && !s.MayBeSlower())
			switch message := string(size.Verdict) + ": " + headline.SizeChange(size); {
			case size.Verdict == compare.Failed || size.Verdict == compare.Slower || tooLittle:
				one.Failure = &junitOutcome{string(size.Verdict), message, s.Reason}
			case size.Verdict == compare.Inconclusive || size.Verdict == compare.NotJudged:
				one.Skipped = &junitOutcome{Message: message}
			default:
				one.Output = message
			}
			cases = append(cases, one)
		}
		file.addSuite(s.Label, cases)
	}
	return file.write(w)
}
