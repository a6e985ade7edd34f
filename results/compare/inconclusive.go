package compare

import "strings"

// obstacle is what keeps a size from being judged.
type obstacle int

const (
	oneSample obstacle = iota + 1
	sharedGPU
	singleFloor
	batchFloor
	noisy
	clockMoved
	otherCard
	floorMoved
	lowBaselineClock
	fewSlowLaunches
	winnerNotTried
)

// In a fact, %s stands for the value that comes with the obstacle.
var obstacles = map[obstacle]struct{ fact, advice string }{
	oneSample:        {"one sample shows no noise", "take more repeats"},
	sharedGPU:        {fact: "another process was using the GPU in one of the runs"},
	singleFloor:      {"the timer's floor hides a change below %s", "use batch timing, or a larger problem"},
	batchFloor:       {"the timer's floor hides a change below %s", "use a larger problem"},
	noisy:            {"noise hides a change below %s", "take more repeats"},
	clockMoved:       {fact: "the SM clock could account for the change"},
	otherCard:        {fact: "another card could account for the change"},
	floorMoved:       {fact: "the timer's floor moved, which could account for the change"},
	lowBaselineClock: {"the baseline's SM clock was lower, which could hide a slowdown of %s", "accept a run at this clock"},
	fewSlowLaunches:  {"%s", "take more repeats"},
	winnerNotTried: {
		"the search did not try the baseline's winner", "raise the budget, or give --baseline to the run itself, which then starts from it",
	},
}

// setInconclusive gives the verdict and its reason.
func (s *Size) setInconclusive(why obstacle, value string) {
	text := obstacles[why]
	s.obstacle, s.fact = why, strings.Replace(text.fact, "%s", value, 1)
	s.Verdict, s.Reason = Inconclusive, s.fact
	if text.advice != "" {
		s.Reason += "; " + text.advice
	}
}
