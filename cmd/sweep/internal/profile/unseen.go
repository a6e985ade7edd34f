package profile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// whyLaunchesUnseen says which of a run's launches are, or may be, missing, and what to do.
func whyLaunchesUnseen(o program.Outcome) (reasons []string) {
	if o.LackedDiskSpace {
		reasons = append(reasons, "TMPDIR had no room to record all the launches; set it to a folder with room")
	} else if o.UnrecordedLaunches > 0 {
		reasons = append(reasons, "a process has more different launches than sweep has room for, so "+count.WithCommas(o.UnrecordedLaunches)+" are left out; profile a shorter run")
	}
	if o.UntimedGraphLaunches > 0 {
		reasons = append(reasons, "the kernels of "+count.Of(o.UntimedGraphLaunches, "graph run")+" are left out, since such a graph allocates memory, has conditions, "+
			"is launched from the device, has a child graph replaced or has nodes that kernels may edit; profile the program without its graphs")
	}
	if o.ProgramsWithoutPreload != nil {
		reasons = append(reasons, strings.Join(o.ProgramsWithoutPreload, " and ")+" used the driver without sweep's library; let it inherit the environment, or run sweep on it")
	}
	if o.RemoteLaunchers != nil {
		reasons = append(reasons, "what the program starts through "+strings.Join(o.RemoteLaunchers, " and ")+" is out of sweep's sight; run sweep there")
	}
	if o.HasUnhookedPlugin {
		reasons = append(reasons, "the launches of a library that is opened with RTLD_DEEPBIND cannot be seen here; open it without that flag")
	}
	if o.StoppedLeftover != "" {
		reasons = append(reasons, fmt.Sprintf("%s outlived the program, and was stopped after it had been idle for %v; "+
			"make the program wait for it or end it", o.StoppedLeftover, program.MaxLeftoverIdleWait))
	}
	return reasons
}

func noLaunchesError(o program.Outcome) error {
	switch unseen := whyLaunchesUnseen(o); {
	case o.LackedDiskSpace:
		return blame.On(blame.Machine, errors.New("nothing was timed: "+unseen[0]))
	case unseen != nil:
		return errors.New("nothing was timed: " + unseen[0])
	case o.Failure != "":
		return blame.On(blame.Kernel, fmt.Errorf("the program failed (%s) before it launched a kernel; run it by itself to see why. "+
			"If it works then, it may have a global variable with the name of a driver call, as with cuew; build it with -fvisibility=hidden", o.Failure))
	case o.StoppedAtDuration:
		return errors.New("the program launched no kernel before it was stopped; raise --duration")
	}
	return errors.New("the program launched no kernel; check that this command uses the GPU. " +
		"sweep does not see into a container, sudo or another machine, or a process that drops LD_PRELOAD; run sweep there")
}
