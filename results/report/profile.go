package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/explain"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// Profile reports a program's kernels, the launches to change, and why they are faster.
func Profile(p *results.Profile) *Document {
	d := &Document{title: words.ProfileFinding(p), details: words.ProfileDetails(p)}
	t := newTable("lrrlrrrrrr", "kernel", "share", "launches", "status", "block", "µs", "best", "µs", "gain", "of all")
	var remarks []string
	var sections []part
	unexplained := 0
	listed, rest, restUS := words.SplitListedKernels(p, len(p.Kernels))
	for i, k := range listed {
		row := addKernelRow(t, p, k)
		if k.Status == results.BlockIsFixed || k.Status == results.NotReplayed {
			remarks = append(remarks, fmt.Sprintf("%s%s is %s: %s.%s", words.ShortKernelName(k), libraryPhrase(k), strings.ReplaceAll(string(k.Status), "-", " "), k.Reason, adviceOnFixedBlock(p, k)))
		}
		if k.Status == results.BlockIsFixed && k.LeadingCandidate() != nil {
			remarks[len(remarks)-1] += " " + whyNotAdvisedSentences(p, k)
		}
		if k.Status == results.Swept && k.Run != nil && hasNothingToSay(k) {
			unexplained++
		} else if k.Status == results.Swept && k.Run != nil {
			row.sectionID = sectionID(i)
			sections = append(sections, part{Section: kernelSection(p, k, row.sectionID)})
		}
	}
	if rest != "" {
		t.addRow("", rest, words.Percent(p.PctOfKernelTime(restUS)))
	}
	remarks = append(remarks, lists.Map(p.SharedLines, func(line results.SharedLine) string { return sharedLineSentence(p, line) })...)
	if unexplained > 0 {
		remarks = append(remarks, fmt.Sprintf("To save time, %s with no gain that is worth an edit got no explanation; --match gives one.", count.Of(unexplained, "kernel")))
	}
	d.parts = slices.Concat([]part{{Table: t}, chartPart(chart.Profile, p)},
		paragraphParts(slices.Concat(profileWarnings(p), []string{proofSentence(p)}, remarks)...), sections)
	return d
}

// hasNothingToSay is true of a kernel whose row tells all that is known.
func hasNothingToSay(k *results.ProgramKernel) bool {
	c := k.LeadingCandidate()
	return k.Run.HasWarning(results.WarnNoEvidence) && (c == nil || c.Verdict == results.GainTooSmall)
}

func sharedLineSentence(p *results.Profile, line results.SharedLine) string {
	text := fmt.Sprintf("%s launches %s. ", line.Line, count.Of(line.Kernels, "kernel"))
	if i := slices.IndexFunc(p.Kernels, func(k results.ProgramKernel) bool { return k.Name == line.Obstacle }); i >= 0 {
		return text + fmt.Sprintf("No one edit suits them all, since %s is %s.", words.ShortKernelName(&p.Kernels[i]), strings.ReplaceAll(string(p.Kernels[i].Status), "-", " "))
	}
	return text + fmt.Sprintf("No one launch for them all saves %d%% of the GPU time, and is safe for each.", results.MinGainPct)
}

func addKernelRow(t *table, p *results.Profile, k *results.ProgramKernel) *tableRow {
	row := t.addRow("", words.ShortKernelName(k), words.Percent(p.PctOfKernelTime(k.TotalUS)), count.WithCommas(k.Launches), string(k.Status), k.Current.Block.String(), microsecondsOrDash(k.Current.US))
	switch c := k.LeadingCandidate(); {
	case c != nil && c.Verdict == results.Proved:
		row.cells = append(row.cells, k.Best.Block.String(), microsecondsOrDash(k.Best.US), words.Percent(*k.ReplayGainPct()), words.Percent(c.Gain.Pct))
		if c.GainCountedFor != "" {
			row.cells[len(row.cells)-1], row.note = "", "in the same edit"
		} else if !c.Launch.GridFormula.IsZero() {
			row.note = "grid " + c.Launch.GridFormula.String()
		}
		row.cssClass = goodClass
	case c != nil:
		row.note = words.WhyNotAdvised(p, *c)
	case k.IsLeftToItsLibrary():
		row.note = k.Library + "'s"
	case k.Status == results.Swept && k.Best != nil:
		row.cells = append(row.cells, k.Current.Block.String(), microsecondsOrDash(k.Current.US), words.Percent(0), words.Percent(0))
	}
	return row
}

func libraryPhrase(k *results.ProgramKernel) string {
	if k.Library == "" {
		return ""
	}
	return ", a kernel of " + k.Library + ","
}

func adviceOnFixedBlock(p *results.Profile, k *results.ProgramKernel) string {
	switch {
	case k.Status != results.BlockIsFixed, k.Run != nil && k.Run.Capture().LeavesResultPerBlock:
	case k.Library == "Triton", k.LaunchedBy == "Triton":
		return " Its size is set by num_warps."
	case k.Library == "" && p.CapturesRemoved:
		return fmt.Sprintf(" If a macro sets the size, profile again with --keep-captures, and sweep captures/%s with --source FILE -D MACRO=block.", k.Folder)
	case k.Library == "":
		return fmt.Sprintf(" If a macro sets the size, sweep captures/%s with --source FILE -D MACRO=block.", k.Folder)
	}
	return ""
}

func profileWarnings(p *results.Profile) (warnings []string) {
	if p.RankingRun.Failure != "" {
		warnings = append(warnings, "Warning: the program failed ("+p.RankingRun.Failure+"), so this covers what it did until then.")
	}
	if words.TriedNoKernel(p) {
		warnings = append(warnings, words.ShortKernelName(&p.Kernels[0])+" was not tried, since "+p.Kernels[0].Reason+".")
	}
	for _, warning := range slices.Concat(p.MissedLaunchReasons, p.Warnings) {
		warnings = append(warnings, "Warning: "+warning+".")
	}
	return warnings
}

func proofSentence(p *results.Profile) string {
	switch {
	case p.GainPct() > 0:
		return fmt.Sprintf("With the new launches in place, the program's kernels keep the GPU busy for %s, not %s.",
			words.Duration(p.Proof.BusyUS*(1-p.GainPct()/100)), words.Duration(p.Proof.BusyUS))
	case p.Proof == nil && words.CountUnprovedKernels(p) > 0:
		return "A block that is faster in a replay can still be wrong or slower in the program. Profile it with --confirm, the default, to find out."
	}
	return ""
}

func kernelSection(p *results.Profile, k *results.ProgramKernel, id string) *section {
	x := explain.Run(k.Run)
	points, folded := pointTable(k.Run, x)
	notes := []string{strings.Join(replayNotes(k.Run), " ")}
	for _, warning := range k.Run.Warnings {
		// Those are for the run's own report.
		if !slices.Contains([]results.WarningCode{results.WarnNoTelemetry, results.WarnNoAchievedOccupancy, results.WarnNoCounts, results.WarnReplayOnly}, warning.Code) {
			notes = append(notes, "Warning: "+warning.Message+".")
		}
	}
	causes := []part{chartPart(chart.Sweep, k.Run)}
	if advice := k.Advice(); advice != nil && !advice.Launch.GridFormula.IsZero() { // those are about blocks on the old grid
		causes = paragraphParts(whyGridIsFaster(k.Run, advice.Launch))
	} else if !k.Run.HasWarning(results.WarnNoEvidence) {
		causes = append(causes, explanationParts(x)...)
	}
	every := &section{ID: id + "-sizes", Title: "Every size", Parts: []part{{Table: points}, {Items: folded}}}
	return &section{ID: id, Title: words.Truncate(k.Name, 200), Notable: true, Parts: slices.Concat(
		[]part{{Items: launchAdviceLines(k)}}, paragraphParts(gainAndCheckParagraphs(p, k)...), gridParts(k.Run), problemSizeParts(k), paragraphParts(notes...),
		causes, []part{{Section: every}})}
}

// replayNotes says how a capture was checked, launched and timed.
func replayNotes(run *results.Run) (lines []string) {
	r := run.Capture()
	if !r.Result.Reproduced() {
		return nil
	}
	rule := map[string]string{
		"threads": "The threads are fixed, so the grid follows the block", "total-threads": "The threads in all are fixed, so the grid follows the block",
		"grid": "The grid is fixed, so the threads follow the block",
	}[r.GridRule]
	if r.Strides && rule != "" {
		rule = "Where no other grid is named, " + strings.ToLower(rule)
	}
	if rule != "" && r.SharedMemoryGrows {
		lines = append(lines, rule+", and shared memory grows with it.")
	} else if rule != "" {
		lines = append(lines, rule+".")
	}
	if r.Strides && r.Reason != "" {
		lines = append(lines, "Only its grid can change: "+r.Reason+".")
	}
	if r.CheckedArgumentSets > 0 {
		lines = append(lines, "The sizes were also checked with "+count.Of(r.CheckedArgumentSets, "other set")+" of arguments that the program passes.")
	}
	if r.UncheckedArgumentSets > 0 {
		lines = append(lines, "On the saved memory, "+count.Of(r.UncheckedArgumentSets, "other set")+" of the program's arguments could not be tried.")
	}
	if r.ColdUS != nil && r.WarmUS != nil {
		lines = append(lines, fmt.Sprintf("Timed with a %s L2: the launch takes %s in the program, %s cold and %s warm.",
			run.Settings.Cache, words.Duration(r.InProgramUS), words.Duration(*r.ColdUS), words.Duration(*r.WarmUS)))
	}
	return lines
}

// ProfileCSV writes a row for each kernel. Columns may be added at the end.
func ProfileCSV(w io.Writer, p *results.Profile) error {
	const header = `kernel launches share_pct status reason rule current_block current_us best_block best_us gain_pct program_gain_pct total_us
		current_grid best_grid current_shared_bytes best_shared_bytes cache replay owner site folder confirmed_total_us timing problem_sizes
		best_grid_formula`
	var rows [][]any
	for _, k := range p.Kernels {
		run, best, swept := cmp.Or(k.Run, &results.Run{}), k.Current, k.Best != nil
		if swept && k.Advice() != nil {
			best = *k.Best
		}
		rows = append(rows, []any{
			k.Name, k.Launches, p.PctOfKernelTime(k.TotalUS), k.Status, k.Reason, run.Capture().GridRuleText(""), k.Current.Block, k.Current.US,
			onlyIf(swept, best.Block), onlyIf(swept, best.US), k.ReplayGainPct(), onlyIf(swept, k.ProgramGainPct()), k.TotalUS,
			k.Current.Grid, onlyIf(swept, best.Grid), k.Current.DynamicSharedBytes, onlyIf(swept, best.DynamicSharedBytes),
			run.Settings.Cache, k.Replay, k.Library, k.MainSiteLine, k.Folder,
			onlyIf(k.Confirmed != nil, cmp.Or(k.Confirmed, &results.ConfirmedTiming{}).TotalUS), onlyIf(k.Run != nil, run.TimingMode()), len(k.ProblemSizes()),
			onlyIf(!best.GridFormula.IsZero(), best.GridFormula.String()),
		})
	}
	return writeCSV(w, strings.Fields(header), rows)
}
