package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/explain"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// Profile reports a program's kernels, the launches to change, and why they are faster.
func Profile(p *results.Profile) *Document {
	d := &Document{title: words.ProfileFinding(p), details: words.ProfileDetails(p)}
	t := &table{align: "lrrlrrrrrr"}
	t.add("", "kernel", "share", "launches", "status", "block", "µs", "best", "µs", "gain", "of all")
	var remarks []string
	var sections []part
	listed, rest, restUS := words.Listed(p)
	for i, k := range listed {
		addKernelRow(t, p, k)
		if k.Status == results.Fixed || k.Status == results.NotReplayed {
			remarks = append(remarks, fmt.Sprintf("%s%s is %s: %s.%s", words.KernelName(k), whose(k), strings.ReplaceAll(string(k.Status), "-", " "), k.Reason, fixedAdvice(k)))
		}
		if k.Status == results.Swept && k.Run != nil {
			t.last().section = sectionID(i)
			sections = append(sections, kernelSection(p, k, sectionID(i)).part())
		}
	}
	if rest != "" {
		t.add("", rest, words.Percent(p.SharePct(restUS)))
	}
	d.parts = slices.Concat([]part{{table: t}, {chart: func(w io.Writer) error { return chart.Profile(w, chart.SVG, p) }}},
		paragraphParts(slices.Concat(profileWarnings(p), []string{confirmation(p)}, remarks)...), sections)
	if p.GainPct() > 0 {
		d.parts = append(d.parts, paragraphParts("Each size was checked on this input only: on each replayed launch's memory, and on a scrambled copy of it. "+
			"Another problem size may need a bounds check, or have another best size.")...)
	}
	return d
}

func addKernelRow(t *table, p *results.Profile, k *results.ProgramKernel) {
	cells := []string{words.KernelName(k), words.Percent(p.SharePct(k.TotalUS)), count.Format(k.Launches), string(k.Status), k.Current.Block.String(), timeCell(k.Current.US)}
	if k.Status == results.Swept && k.Best != nil {
		gain := words.Percent(*k.GainPct())
		if k.NoFasterInProgram() {
			gain = "not confirmed"
		}
		cells = append(cells, k.Best.Block.String(), timeCell(k.Best.US), gain, words.Percent(p.SharePct(k.SavedUS())))
	}
	if t.add("", cells...); k.SavedUS() > 0 {
		t.last().tone = good
	}
}

func whose(k *results.ProgramKernel) string {
	if k.Owner == "" {
		return ""
	}
	return ", a kernel of " + k.Owner + ","
}

func fixedAdvice(k *results.ProgramKernel) string {
	switch {
	case k.Status != results.Fixed:
	case k.Owner == "Triton":
		return " Its size is set by num_warps."
	case k.Owner == "":
		return fmt.Sprintf(" If a macro sets the size, sweep captures/%s with --source FILE -D MACRO=block.", k.Folder)
	}
	return ""
}

func profileWarnings(p *results.Profile) (warnings []string) {
	if p.Ranking.Failure != "" {
		warnings = append(warnings, "Warning: the program failed ("+p.Ranking.Failure+"), so this covers what it did until then.")
	}
	for _, warning := range p.Warnings {
		warnings = append(warnings, "Warning: "+warning+".")
	}
	return warnings
}

func confirmation(p *results.Profile) string {
	switch c := p.Confirmation; {
	case c == nil:
		return ""
	case words.ConfirmationFailed(p):
		return "With the faster launches in place the program failed (" + c.Failure + "). Do not make these changes."
	case c.Stopped || p.Ranking.Stopped:
		return "The runs were stopped part-way, so their totals are not compared; each kernel's mean time is, below."
	case !slices.ContainsFunc(p.Kernels, func(k results.ProgramKernel) bool { return k.Confirmed != nil && k.Confirmed.Replaced > 0 }):
		return "Warning: the last run made none of the launches that were to be replaced, so it confirms nothing; make the program repeat itself, as with a fixed seed."
	case math.Abs(float64(c.Launches-p.Ranking.Launches)) > 0.01*float64(p.Ranking.Launches):
		return fmt.Sprintf("Warning: with the faster launches in place the number of launches was %s, not %s, so the totals are not compared; each kernel's mean time is, below. "+
			"If that number never varies otherwise, the changes alter what the program does.", count.Format(c.Launches), count.Format(p.Ranking.Launches))
	default:
		return fmt.Sprintf("Run again with the faster launches in place, the program's kernels took %s, not %s: %s.",
			words.Duration(*c.KernelUS), words.Duration(*p.Ranking.KernelUS), words.Change(*c.KernelUS / *p.Ranking.KernelUS))
	}
}

func kernelSection(p *results.Profile, k *results.ProgramKernel, id string) *section {
	x := explain.Run(k.Run)
	points, folded := pointTable(k.Run, x)
	var warnings []string
	for _, warning := range k.Run.Warnings {
		// Those are about the explanation of a run, and its own report has them.
		if !slices.Contains([]results.WarningCode{results.WarnNoTelemetry, results.WarnNoAchieved, results.WarnNoCounts}, warning.Code) {
			warnings = append(warnings, "Warning: "+warning.Message+".")
		}
	}
	every := &section{id: id + "-sizes", title: "Every size", parts: []part{{table: points}, {items: folded}}}
	return &section{id: id, title: words.Shortened(k.Name, 200), notable: true, parts: slices.Concat(
		[]part{{items: change(k)}},
		paragraphParts(expectation(p, k)), sizeParts(k), paragraphParts(append([]string{strings.Join(replayed(k.Run), " ")}, warnings...)...),
		[]part{{chart: func(w io.Writer) error { return chart.Sweep(w, chart.SVG, k.Run) }}}, explanationParts(x), []part{every.part()})}
}

// change is the edit to make, and where.
func change(k *results.ProgramKernel) (lines []string) {
	if k.NoFasterInProgram() {
		return []string{"Keep " + chevrons(k.Current) + "."}
	}
	if k.SavedUS() == 0 && len(k.OtherSizes) > 0 {
		return []string{"Keep block " + k.Current.Block.String() + "."}
	}
	if k.SavedUS() == 0 {
		return []string{strings.TrimSuffix("Keep "+chevrons(k.Current)+": no other size is faster for it"+whose(k), ",") + "."}
	}
	lines = append(lines, "Change "+chevrons(k.Current), "    to "+chevrons(*k.Best))
	switch {
	case k.Owner != "":
		lines = append(lines, "The launch is "+k.Owner+"'s, so the change belongs there.")
	case k.Site != "":
		lines = append(lines, "    at "+k.Site)
	}
	return lines
}

func chevrons(l results.TimedLaunch) string {
	spell := func(d results.Dim) string {
		if d.Rank() == 1 {
			return d.String()
		}
		return "dim3(" + strings.ReplaceAll(d.String(), "x", ", ") + ")"
	}
	if l.SharedBytes > 0 {
		return fmt.Sprintf("<<<%s, %s, %d>>>", spell(l.Grid), spell(l.Block), l.SharedBytes)
	}
	return fmt.Sprintf("<<<%s, %s>>>", spell(l.Grid), spell(l.Block))
}

func expectation(p *results.Profile, k *results.ProgramKernel) string {
	if k.NoFasterInProgram() {
		return fmt.Sprintf("Block %s saves %s only in a replay.%s If the GPU was busy with other work, profile again on an idle one.", k.Best.Block, words.Percent(*k.GainPct()), inProgram(k))
	}
	if k.SavedUS() == 0 {
		return ""
	}
	text := fmt.Sprintf("That saves %s of this launch's time, and %s of the program's GPU time.", words.Percent(*k.GainPct()), words.Percent(p.SharePct(k.SavedUS())))
	if len(k.OtherSizes) > 0 {
		text = fmt.Sprintf("With the same change at the kernel's other sizes, that saves %s of the program's GPU time.", words.Percent(p.SharePct(k.SavedUS())))
	}
	if k.Current.SharedBytes > 0 {
		text += " Work out the shared memory for the new block as the program does, since no trial shows that a few bytes are too few."
	}
	share := 0.0
	for _, size := range k.Sizes() {
		share += 100 * size.AlikeUS / k.TotalUS
	}
	if share < 95 {
		text += fmt.Sprintf(" Launches like those replayed take %s of the kernel's time; the others have another block or a grid of another size, and were not tried.", words.Percent(share))
	}
	return text + inProgram(k)
}

// inProgram is a sentence to append, or empty with no third run.
func inProgram(k *results.ProgramKernel) string {
	c := k.Confirmed
	if c == nil || c.Launches == 0 || c.TotalUS == 0 {
		return ""
	}
	before, after := k.TotalUS/float64(k.Launches), c.TotalUS/float64(c.Launches)
	return fmt.Sprintf(" In the program, with %s of its %s replaced, the mean launch took %s, not %s: %s.",
		count.Format(c.Replaced), count.Format(c.Launches), words.Duration(after), words.Duration(before), words.Change(after/before))
}

// replayed says how a capture was checked, launched and timed.
func replayed(run *results.Run) (lines []string) {
	r := run.Replay
	if r == nil || !r.Result.Reproduced() {
		return nil
	}
	if rule := map[string]string{
		"threads": "The threads are fixed, so the grid follows the block", "total-threads": "The threads in all are fixed, so the grid follows the block",
		"grid": "The grid is fixed, so the threads follow the block",
	}[r.GridRule]; rule != "" && r.SharedGrows {
		lines = append(lines, rule+", and shared memory grows with it.")
	} else if rule != "" {
		lines = append(lines, rule+".")
	}
	if r.CheckedArguments > 0 {
		lines = append(lines, "The sizes were also checked with "+count.Of(r.CheckedArguments, "other set")+" of arguments that the program passes.")
	}
	if r.UncheckedArguments > 0 {
		lines = append(lines, "On the saved memory, "+count.Of(r.UncheckedArguments, "other set")+" of the program's arguments could not be tried, so check the program's results after a change.")
	}
	if r.ColdUS != nil && r.WarmUS != nil {
		lines = append(lines, fmt.Sprintf("Timed with a %s L2: the launch takes %s in the program, %s cold and %s warm.",
			run.Settings.Cache, words.Duration(r.ProgramUS), words.Duration(*r.ColdUS), words.Duration(*r.WarmUS)))
	}
	return lines
}

// ProfileCSV writes a row for each kernel. Columns may be added at the end.
func ProfileCSV(w io.Writer, p *results.Profile) error {
	records := [][]string{strings.Fields("kernel launches share_pct status reason rule current_block current_us best_block best_us gain_pct " +
		"program_gain_pct total_us current_grid best_grid current_shared_bytes best_shared_bytes cache replay owner site folder confirmed_total_us timing problem_sizes")}
	for i := range p.Kernels {
		k := &p.Kernels[i]
		var rule, cache, timing, bestBlock, bestGrid, bestShared, programGain, confirmed string
		if k.Run != nil && k.Run.Replay != nil {
			if rule, cache, timing = k.Run.Replay.GridRule, string(k.Run.Settings.Cache), string(k.Run.TimingMode()); k.Run.Replay.SharedGrows {
				rule += "+shared"
			}
		}
		if k.Best != nil {
			bestBlock, bestGrid, bestShared, programGain = k.Best.Block.String(), k.Best.Grid.String(), strconv.Itoa(k.Best.SharedBytes), exact(p.SharePct(k.SavedUS()))
		}
		if k.Confirmed != nil {
			confirmed = exact(k.Confirmed.TotalUS)
		}
		records = append(records, []string{
			inert(k.Name), strconv.FormatInt(k.Launches, 10), exact(p.SharePct(k.TotalUS)), inert(string(k.Status)), inert(k.Reason), inert(rule),
			k.Current.Block.String(), exactOrEmpty(k.Current.US), bestBlock, exactOrEmpty(cmp.Or(k.Best, &results.TimedLaunch{}).US), exactOrEmpty(k.GainPct()),
			programGain, exact(k.TotalUS), k.Current.Grid.String(), bestGrid, strconv.Itoa(k.Current.SharedBytes), bestShared,
			inert(cache), inert(string(k.Replay)), inert(k.Owner), inert(k.Site), k.Folder, confirmed, timing, strconv.Itoa(len(k.Sizes())),
		})
	}
	return csv.NewWriter(w).WriteAll(records)
}
