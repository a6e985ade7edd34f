package compile

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

type tuningDeadlineKey struct{}

// ForTuning gives each compilation under the context a deadline, in which its wait for a core does not count.
// It also lets nvcc take a target such as sm_90a for code that needs it, since a tuning's answer says how to compile.
func ForTuning(ctx context.Context, each time.Duration) context.Context {
	return context.WithValue(ctx, tuningDeadlineKey{}, each)
}

// archOptionToRaiseSharedLimit is the option for this GPU alone, under which newer toolkits allow over 48 KB of static shared memory.
// It is empty if it cannot help, or may not be used.
func (u compileUnit) archOptionToRaiseSharedLimit(log string) string {
	if !u.isTuning || u.arch < 90 || !strings.Contains(log, "uses too much shared data") {
		return ""
	}
	return fmt.Sprintf("-arch=sm_%da", u.arch)
}

// compileWithRetries compiles again after a failure that may pass, such as a compiler that was killed for want of memory.
func compileWithRetries(ctx context.Context, u compileUnit, compile func(context.Context) (artifact, error)) (made artifact, err error) {
	for _, pause := range []time.Duration{0, 200 * time.Millisecond, 2 * time.Second} {
		select {
		case <-ctx.Done():
			return made, ctx.Err()
		case <-time.After(pause):
		}
		if made, err = compileWithDeadline(ctx, u, compile); !errors.Is(err, errTransient) {
			break
		}
	}
	return made, err
}

func compileWithDeadline(ctx context.Context, u compileUnit, compile func(context.Context) (artifact, error)) (artifact, error) {
	each, bounded := ctx.Value(tuningDeadlineKey{}).(time.Duration)
	if !bounded {
		return compile(ctx)
	}
	own, cancel := context.WithTimeout(ctx, each)
	defer cancel()
	made, err := compile(own)
	if err != nil && own.Err() != nil && ctx.Err() == nil {
		err = &Error{Path: u.source.Path, Log: fmt.Sprintf("the compiler did not finish within %v; raise --compile-timeout", each), TimedOut: true}
	}
	return made, err
}
