package gpu

import (
	"encoding/gob"
	"reflect"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
)

// A Request is a piece of work on the GPU. The parent process sends it, and the worker runs it and sends its result back.
type Request[Result any] interface {
	run(s *Session) (Result, error)
}

// Done is the result of a Request that has none.
type Done struct{}

// requests has every kind, by its type.
var requests = map[reflect.Type]func(*Session, any) (any, error){}

// register lets a kind of request, and its result, pass between the processes.
func register[Result any](kinds ...Request[Result]) {
	gob.Register(*new(Result))
	for _, kind := range kinds {
		gob.Register(kind)
		requests[reflect.TypeOf(kind)] = func(s *Session, request any) (any, error) { return request.(Request[Result]).run(s) }
	}
}

func init() {
	register[Done](AddSetups{}, MakeInputsAndReference{}, KeepOutputs{}, SetCacheState{}, StartActivity{}, LaunchForProfiler{})
	register[bool](WritesOutside{}, TryOnBatchCopy{}, TryWithGuardPages{})
	register[check.Trial](TryLaunch{}, RetryWithScales{})
	register[[]int](FindPadding{}, FindOverwritten{})
	register(FitLaunches{})
	register(ReadOutput{})
	register(CheckBounds{})
	register(CalibrateReplay{})
	register(MakeSecondInput{})
	register(Replay{})
	register(TimeLaunches{})
	register(FindBatchSize{})
	register(RunSustained{})
	register(FinishActivity{})
	register(CountWork{})
	register(MeasureCeilings{})
}

// Run takes any Request.
func (s *Session) Run(request any) (any, error) { return requests[reflect.TypeOf(request)](s, request) }
