package compare

import "strings"

// inconclusiveReason is what keeps a size from being judged. Like a sentinel error, it is known by its address and never by its words.
type inconclusiveReason struct{ fact, advice string } // in the fact, %s stands for a value

var (
	oneSample                = &inconclusiveReason{"one sample shows no noise", "take more repeats"}
	sharedGPU                = &inconclusiveReason{fact: "another process was using the GPU in one of the runs"}
	singleTimingFloor        = &inconclusiveReason{"the timer's floor hides a change below %s", "use batch timing, or a larger problem"}
	batchTimingFloor         = &inconclusiveReason{"the timer's floor hides a change below %s", "use a larger problem"}
	noisy                    = &inconclusiveReason{"noise hides a change below %s", "take more repeats"}
	clockMoved               = &inconclusiveReason{fact: "the SM clock could account for the change"}
	otherCard                = &inconclusiveReason{fact: "another card could account for the change"}
	timerFloorMoved          = &inconclusiveReason{fact: "the timer's floor moved, which could account for the change"}
	lowBaselineClock         = &inconclusiveReason{"the baseline's SM clock was lower, which could hide a slowdown of %s", "accept a run at this clock"}
	tooFewSlowLaunchesToTell = &inconclusiveReason{"%s", "take more repeats"}
	oldWinnerNotTried        = &inconclusiveReason{
		"the search did not try the baseline's winner", "raise the budget, or give --baseline to the run itself, which then starts from it",
	}
)

func (s *Size) setInconclusive(why *inconclusiveReason, value string) {
	s.whyInconclusive, s.reasonWithoutAdvice = why, strings.Replace(why.fact, "%s", value, 1)
	s.Verdict, s.Reason = Inconclusive, s.reasonWithoutAdvice
	if why.advice != "" {
		s.Reason += "; " + why.advice
	}
}
