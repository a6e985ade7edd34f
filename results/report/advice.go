package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// This file says what to do about one kernel of a program, and how that is known.

func launchSyntax(l results.TimedLaunch) string {
	spell := func(d results.Dim, x string) string {
		if d.Rank() == 1 {
			return x
		}
		_, rest, _ := strings.Cut(d.String(), "x")
		return "dim3(" + x + ", " + strings.ReplaceAll(rest, "x", ", ") + ")"
	}
	blocks := strconv.Itoa(l.Grid.X)
	if !l.GridFormula.IsZero() {
		blocks = l.GridFormula.String()
	}
	text := spell(l.Grid, blocks) + ", " + spell(l.Block, strconv.Itoa(l.Block.X))
	if l.DynamicSharedBytes > 0 {
		text += ", " + strconv.Itoa(l.DynamicSharedBytes)
	}
	return "<<<" + text + ">>>"
}

// launchAdviceLines is the edit to make, and where.
func launchAdviceLines(k *results.ProgramKernel) []string {
	switch c := k.LeadingCandidate(); {
	case c == nil && len(k.OtherProblemSizes) == 0:
		return []string{strings.TrimSuffix("Keep "+launchSyntax(k.Current)+": no other "+searchedPhrase(k)+" that was timed is faster for it"+libraryPhrase(k), ",") + "."}
	case c != nil && c.Verdict == results.Proved:
		return slices.Concat([]string{"Change " + launchSyntax(k.Current), "    to " + launchSyntax(c.Launch)}, editSiteLines(k))
	case c != nil && c.Verdict == results.NotTried:
		return slices.Concat([]string{"Not proved: " + launchSyntax(c.Launch), "is faster than " + launchSyntax(k.Current) + " in a replay"}, editSiteLines(k))
	case len(k.OtherProblemSizes) > 0:
		return []string{"Keep block " + k.Current.Block.String() + "."}
	}
	return []string{"Keep " + launchSyntax(k.Current) + "."}
}

func searchedPhrase(k *results.ProgramKernel) string {
	if k.Run.Capture().Strides {
		return "size or grid"
	}
	return "size"
}

// editSiteLines are the lines of an edit.
func editSiteLines(k *results.ProgramKernel) (lines []string) {
	if k.Library != "" && k.MainSiteLine == "" {
		return []string{"The launch is " + k.Library + "'s, so the change belongs there."}
	} else if k.LaunchedBy != "" && len(k.Sites) == 0 {
		return []string{"Set it where you have " + k.LaunchedBy + " launch the kernel."}
	}
	edited := lists.Filter(k.Sites, func(s results.Site) bool { return s.NeedsEdit })
	if len(k.Sites) == 0 && k.MainSiteLine != "" { // a profile from before there were several
		edited = []results.Site{{Line: k.MainSiteLine}}
	}
	for _, site := range edited {
		line := "    at " + site.Line
		if site.Line == "" {
			line = "    in " + site.Function
		}
		if len(k.Sites) > 1 {
			line += fmt.Sprintf(" (%s of the kernel's time)", words.Percent(100*site.TotalUS/k.TotalUS))
		}
		lines = append(lines, line)
	}
	if launcher := cmp.Or(k.Library, k.LaunchedBy); launcher != "" {
		lines = append(lines, "The launch is "+launcher+"'s, so the block is set through that.")
	}
	if len(edited) == 0 || slices.ContainsFunc(edited, func(s results.Site) bool { return s.Line == "" }) {
		lines = append(lines, "Build with -g to get the line. Change it for this kernel alone.")
	}
	return lines
}

// commonLaunchLinePhrases has a phrase for each line that launches other kernels too.
func commonLaunchLinePhrases(k *results.ProgramKernel) (phrases []string) {
	for _, site := range k.Sites {
		phrase := fmt.Sprintf("the launch at %s is also that of %s", site.CommonLaunchLine, words.List(site.OtherKernels))
		if site.NeedsEdit && site.CommonLaunchLine != "" && !slices.Contains(phrases, phrase) {
			phrases = append(phrases, phrase)
		}
	}
	return phrases
}

// SweptKernelReason is a swept kernel's, in one line: why a faster block is no advice, and which kernels share its launch. It may be empty.
func SweptKernelReason(p *results.Profile, k *results.ProgramKernel) string {
	phrases := commonLaunchLinePhrases(k)
	if c := k.LeadingCandidate(); c != nil && c.Verdict != results.Proved {
		phrases = slices.Insert(phrases, 0, fmt.Sprintf("block %s %s", c.Launch.Choice(), whyNotAdvised(p, *c)))
	} else if c != nil && c.GainCountedFor != "" {
		phrases = append(phrases, "the edit's gain is in the row of "+c.GainCountedFor)
	}
	return strings.Join(phrases, "; ")
}

func gainIntervalText(g *results.Gain, sign float64) string {
	return fmt.Sprintf("%s to %s", words.Percent(min(sign*g.LowPct, sign*g.HighPct)), words.Percent(max(sign*g.LowPct, sign*g.HighPct)))
}

// whyNotAdvised completes "block 64 …".
func whyNotAdvised(p *results.Profile, c results.Candidate) string {
	hoped := words.Percent(p.PctOfKernelTime(c.ReplaySavedUS)) + " of the GPU time"
	inReplay := "would save " + hoped + " going by a replay, but "
	switch c.Verdict {
	case results.NotTried:
		return "would save " + hoped + " going by a replay, and is not proved in the program"
	case results.NeedsBoundsCheck:
		return "can leave surplus threads, which go out of bounds or were not shown to be harmless. The kernel needs a bounds check, and would then save about " + hoped
	case results.SurplusThreads:
		return inReplay + "can leave surplus threads, and the bounds check makes those skip a barrier or a store to shared memory. " +
			"Let every thread of a block reach those, and profile again"
	case results.NeedsPTX:
		return inReplay + "its addresses cannot be checked. That takes PTX with no calls through pointers, as -arch=sm_NN embeds and -arch=native does not"
	case results.SharedTooLarge:
		return inReplay + c.Detail + ". Raise that with cudaFuncSetAttribute, and profile again"
	case results.GridTooLarge:
		return inReplay + c.Detail + ", which no GPU takes"
	case results.LineLaunchesOtherKernels:
		return inReplay + "no line launches this kernel alone, and there is no one edit for all that share its line. Give it a call of its own, and profile again"
	case results.CannotBeChecked:
		return inReplay + "cannot be proved: " + c.Detail
	case results.ChangesResult:
		return "changes the program's result: " + c.Detail
	case results.OutOfBounds:
		return "goes out of bounds: " + c.Detail
	case results.Fails:
		return "fails in the program: " + c.Detail
	case results.GainTooSmall:
		if c.Gain != nil {
			hoped = words.Percent(c.Gain.Pct) + " of the GPU time"
		}
		return "saves only " + hoped + ", which is not worth an edit"
	case results.NoDifference:
		return inReplay + "in the program it makes no difference beyond noise (" + gainIntervalText(c.Gain, 1) + ")"
	case results.Slower:
		return inReplay + "in the program the GPU is busy " + words.Percent(-c.Gain.Pct) + " longer (" + gainIntervalText(c.Gain, -1) + ")"
	}
	return inReplay + cmp.Or(c.Detail, "is "+string(c.Verdict))
}

// whyNotAdvisedSentences has a sentence for each kind of candidate that is no advice.
func whyNotAdvisedSentences(p *results.Profile, k *results.ProgramKernel) string {
	var sentences []string
	var said []results.Verdict
	leading := k.LeadingCandidate()
	for _, c := range slices.Concat([]results.Candidate{*leading}, k.Candidates) {
		isSpare := c.Verdict == results.NotTried && leading.Verdict != results.NotTried
		if c.Verdict != results.Proved && !isSpare && !slices.Contains(said, c.Verdict) {
			sentences, said = append(sentences, fmt.Sprintf("Block %s %s.", c.Launch.Choice(), whyNotAdvised(p, c))), append(said, c.Verdict)
		}
	}
	return strings.Join(sentences, " ")
}

// gainAndCheckParagraphs follows the edit: what it gains, how it was checked, and what became of the other candidates.
func gainAndCheckParagraphs(p *results.Profile, k *results.ProgramKernel) []string {
	c := k.LeadingCandidate()
	if c == nil {
		return nil
	}
	if c.Verdict == results.NotTried {
		return []string{gridFormulaSentence(k, c.Launch), whyNotAdvisedSentences(p, k)}
	} else if c.Verdict != results.Proved {
		return []string{whyNotAdvisedSentences(p, k)}
	}
	if c.GainCountedFor != "" {
		return []string{"That is part of the edit for " + c.GainCountedFor + ", whose line it shares.", describeChecks(c.Checks)}
	}
	text := fmt.Sprintf("That saves %s of the program's GPU time (%s at 99%% confidence, from %s).",
		words.Percent(c.Gain.Pct), gainIntervalText(c.Gain, 1), gainSourcePhrase(c.Gain))
	if c.TogetherWith != nil {
		text += " The edit also changes " + words.List(c.TogetherWith) + ", which the same line launches, and the gain is theirs together."
	} else {
		for _, phrase := range commonLaunchLinePhrases(k) {
			text += " Pass the new block from the caller, and leave the others theirs: " + phrase + "."
		}
	}
	if c.Checks != nil && c.Checks.DistinctBlockSizes > 1 {
		text += " The program launches it from there with other blocks too; put the new one in the place of each."
	}
	if k.Current.DynamicSharedBytes > 0 {
		text += " Work out the shared memory for the new block as the program does."
	}
	return []string{gridFormulaSentence(k, c.Launch), text, describeChecks(c.Checks), whyNotAdvisedSentences(p, k)}
}

func gainSourcePhrase(g *results.Gain) string {
	if g.InTurns != nil {
		return fmt.Sprintf("launches that took %d turns with it and %[1]d without", g.InTurns.Pairs)
	}
	return fmt.Sprintf("%d runs with it and %d without", len(g.AfterUS), len(g.BeforeUS))
}

func countOfTotal(n, all int64, noun string) string {
	switch {
	case n == 0:
		return "none of " + count.Of(all, noun)
	case n < all:
		return count.WithCommas(n) + " of " + count.Of(all, noun)
	case all == 1:
		return "its one " + noun
	}
	return "all " + count.Of(all, noun)
}

// describeChecks says what a proof has compared.
func describeChecks(c *results.Checks) string {
	if c == nil {
		return ""
	}
	result, bounds := "the same result but for rounding or order", ""
	if c.BitExact {
		result = "the same bits"
	}
	if c.BoundsChecked {
		bounds = " and stayed in bounds"
	}
	text := fmt.Sprintf("In the program it gave %s%s at %s, with %s and %s of arguments.", result, bounds,
		countOfTotal(c.CheckedLaunches, c.ChangedLaunches, "launch"), count.Of(c.GridsTried, "grid"), count.Of(c.ArgumentSets, "set"))
	var compared []string
	if c.AllReadBacks > 0 {
		compared = append(compared, countOfTotal(int64(c.ComparedReadBacks), int64(c.AllReadBacks), "transfer")+" from the GPU")
	}
	if c.AllOutputLines > 0 {
		compared = append(compared, countOfTotal(int64(c.ComparedOutputLines), int64(c.AllOutputLines), "line")+" of output")
	}
	changed := "every launch"
	if c.OnlyInTurns {
		changed = "about half of those launches"
	}
	text += " With " + changed + " changed, the program ended as before"
	if compared != nil {
		text += ", with no difference in what was compared: " + strings.Join(compared, ", and ")
	}
	if c.ComparedReadBacks < c.AllReadBacks || c.ComparedOutputLines < c.AllOutputLines {
		text += ". The rest are times, differ between unchanged runs, or have no sample"
	}
	if c.UnseenCopies > 0 {
		text += ". " + count.Of(c.UnseenCopies, "other transfer") + " could not be compared"
	}
	return text + "."
}
