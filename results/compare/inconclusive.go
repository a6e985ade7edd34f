package compare

import "strings"

// obstacle is what keeps a size from being judged. Like a sentinel error, it is known by its address and never by its words.
type obstacle struct{ fact, advice string } // in the fact, %s stands for a value

var (
	oneSample        = &obstacle{"one sample shows no noise", "take more repeats"}
	sharedGPU        = &obstacle{fact: "another process was using the GPU in one of the runs"}
	singleFloor      = &obstacle{"the timer's floor hides a change below %s", "use batch timing, or a larger problem"}
	batchFloor       = &obstacle{"the timer's floor hides a change below %s", "use a larger problem"}
	noisy            = &obstacle{"noise hides a change below %s", "take more repeats"}
	clockMoved       = &obstacle{fact: "the SM clock could account for the change"}
	otherCard        = &obstacle{fact: "another card could account for the change"}
	floorMoved       = &obstacle{fact: "the timer's floor moved, which could account for the change"}
	lowBaselineClock = &obstacle{"the baseline's SM clock was lower, which could hide a slowdown of %s", "accept a run at this clock"}
	fewSlowLaunches  = &obstacle{"%s", "take more repeats"}
	winnerNotTried   = &obstacle{
		"the search did not try the baseline's winner", "raise the budget, or give --baseline to the run itself, which then starts from it",
	}
)

func (s *Size) setInconclusive(why *obstacle, value string) {
	s.obstacle, s.fact = why, strings.Replace(why.fact, "%s", value, 1)
	s.Verdict, s.Reason = Inconclusive, s.fact
	if why.advice != "" {
		s.Reason += "; " + why.advice
	}
}
