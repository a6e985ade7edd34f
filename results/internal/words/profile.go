package words

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// Duration prints a time that may be anything from microseconds to hours.
func Duration(us float64) string {
	switch {
	case us >= 1e6:
		return FourDigits(us/1e6) + " s"
	case us >= 1e3:
		return FourDigits(us/1e3) + " ms"
	}
	return Microseconds(us)
}

// Truncate cuts a text to this many characters.
func Truncate(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// ShortKernelName fits a table. A long one is cut to its folder's name, which no other kernel has, or loses its namespaces.
func ShortKernelName(k *results.ProgramKernel) string {
	const most = 44
	switch {
	case len(k.Name) <= most:
		return k.Name
	case k.Folder != "" && len(k.Folder) <= most:
		return k.Folder
	}
	return Truncate(k.Name[strings.LastIndex(k.Name[:strings.IndexAny(k.Name+"<", "<(")], ":")+1:], most)
}

// SplitListedKernels splits a profile's kernels into those that get a row, at most maxRows, and sums up the rest, which is empty if there is none.
func SplitListedKernels(p *results.Profile, maxRows int) (listed []*results.ProgramKernel, rest string, restUS float64) {
	const leastRows = 8
	for i := range p.Kernels {
		k := &p.Kernels[i]
		if len(listed) < maxRows && (i < leastRows || k.Folder != "" || k.Status != results.MinorKernel && k.TotalUS > 0) {
			listed = append(listed, k)
		} else {
			restUS += k.TotalUS
		}
	}
	if left := len(p.Kernels) - len(listed); left > 0 {
		rest = count.Of(left, "other kernel")
	}
	return listed, rest, restUS
}

// CountUnprovedKernels counts the kernels whose faster block has not been tried in the program.
func CountUnprovedKernels(p *results.Profile) int {
	return lists.Count(p.Kernels, func(k results.ProgramKernel) bool {
		return k.LeadingCandidate() != nil && k.LeadingCandidate().Verdict == results.NotTried
	})
}

// ProfileFinding is a profile in one line.
func ProfileFinding(p *results.Profile) string {
	proved := lists.Count(p.Kernels, func(k results.ProgramKernel) bool { return k.Advice() != nil })
	finding := "no kernel could be run at another block size"
	switch {
	case proved > 0:
		what := "block size"
		if slices.ContainsFunc(p.Kernels, func(k results.ProgramKernel) bool {
			return k.Advice() != nil && !k.Advice().Launch.GridFormula.IsZero()
		}) {
			what = "launch"
		}
		finding = fmt.Sprintf("a new "+what+" for %s saves %s of its GPU time", count.Of(proved, "kernel"), Percent(p.GainPct()))
	case CountUnprovedKernels(p) > 0:
		finding = fmt.Sprintf("another block size may suit %s, but is not proved", count.Of(CountUnprovedKernels(p), "kernel"))
	case slices.ContainsFunc(p.Kernels, func(k results.ProgramKernel) bool { return k.LeadingCandidate() != nil }):
		finding = "no other block size is both safe and clearly faster"
	case slices.ContainsFunc(p.Kernels, func(k results.ProgramKernel) bool { return k.Run != nil && k.Run.Capture().Strides }):
		finding = "no faster block size or grid was found"
	case slices.ContainsFunc(p.Kernels, func(k results.ProgramKernel) bool { return k.Status == results.Swept }):
		finding = "no faster block size was found"
	case TriedNoKernel(p):
		finding = fmt.Sprintf("no kernel was tried; the longest of %s has %s of its GPU time", count.WithCommas(len(p.Kernels)), Percent(p.PctOfKernelTime(p.Kernels[0].TotalUS)))
	}
	examined := Percent(p.ReplayedTimePct()) + " examined"
	if p.LibrariesTimePct() >= 1 {
		examined += "; libraries have " + Percent(p.LibrariesTimePct())
	}
	if p.MissedLaunchReasons != nil {
		examined = "not all launches were seen; of the rest, " + examined
	}
	return fmt.Sprintf("%s: %s (%s)", cmp.Or(p.Label, p.Program()), finding, examined)
}

// TriedNoKernel reports whether there are kernels, and all are minor.
func TriedNoKernel(p *results.Profile) bool {
	return len(p.Kernels) > 0 && !slices.ContainsFunc(p.Kernels, func(k results.ProgramKernel) bool { return k.Status != results.MinorKernel })
}

// WhyNotAdvised says in a few words why a candidate is no advice.
func WhyNotAdvised(p *results.Profile, c results.Candidate) string {
	text := map[results.Verdict]string{
		results.NotTried: "is not proved", results.NeedsBoundsCheck: "needs a bounds check", results.NeedsPTX: "needs PTX to be checked",
		results.SurplusThreads: "can leave surplus threads",
		results.GridTooLarge:   "needs too large a grid", results.SharedTooLarge: "needs more shared memory",
		results.LineLaunchesOtherKernels: "needs a line of its own", results.CannotBeChecked: "cannot be proved",
		results.ChangesResult: "changes the result", results.OutOfBounds: "goes out of bounds", results.Fails: "fails",
		results.GainTooSmall: "saves under 1%", results.NoDifference: "makes no difference", results.Slower: "slows the program",
	}[c.Verdict]
	if c.Verdict == results.NotTried {
		text += " (" + Percent(p.PctOfKernelTime(c.ReplaySavedUS)) + " in a replay)"
	}
	return "block " + c.Launch.Choice().String() + " " + cmp.Or(text, "is "+string(c.Verdict))
}

// SharedGPUNote is the short form of results.WarnSharedGPU, for the line under a title.
const SharedGPUNote = "another process was using the GPU"

// ProfileDetails go under the finding.
func ProfileDetails(p *results.Profile) []string {
	var details []string
	if p.Label != "" {
		details = append(details, p.Program())
	}
	for _, k := range p.Kernels {
		if k.Run != nil {
			details = append(details, k.Run.Device.Name)
			break
		}
	}
	details = append(details, Duration(*p.RankingRun.KernelUS)+" in "+count.Of(len(p.Kernels), "kernel"))
	if p.RankingRun.StoppedAtTimeLimit {
		details = append(details, fmt.Sprintf("stopped after %.1f s", p.RankingRun.WallSeconds))
	}
	if slices.ContainsFunc(p.Kernels, func(k results.ProgramKernel) bool { return k.Run != nil && k.Run.HasWarning(results.WarnSharedGPU) }) {
		details = append(details, SharedGPUNote)
	}
	return append(details, "measured "+Date(p.Started))
}

// GainSentence says what a run's recommendation saves against the block in use. It is empty if none was named, or it has no time.
func GainSentence(summary results.Summary) string {
	current, best := summary.Current(), summary.Best()
	switch {
	case summary.GainPct == nil:
		return ""
	case current == best && len(summary.Rows) > 1 && len(summary.Timed()) == 1:
		return fmt.Sprintf("only block %s, which is in use, has a time: %s", best.Point.BlockLabel(), MeanTime(best.Measured))
	case current == best:
		return fmt.Sprintf("no size is faster than block %s, which is in use: %s", best.Point.BlockLabel(), MeanTime(best.Measured))
	}
	return fmt.Sprintf("block %s saves %s against block %s, which is in use: %s, not %s",
		best.Point.BlockLabel(), Percent(*summary.GainPct), current.Point.BlockLabel(), MeanTime(best.Measured), MeanTime(current.Measured))
}
