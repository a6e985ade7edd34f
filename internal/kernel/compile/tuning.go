package compile

import (
	"bytes"
	"context"
	"fmt"
	"time"
)

// PastDeadline starts the log of a compilation that was ended.
const PastDeadline = "the compiler did not finish within"

type forTuning struct{}

// ForTuning gives each compilation under the context a deadline, in which its wait for a core does not count.
// It also lets nvcc take a target such as sm_90a for code that needs it, since a tuning's answer says how to compile.
func ForTuning(ctx context.Context, each time.Duration) context.Context {
	return context.WithValue(ctx, forTuning{}, each)
}

// ownTarget is the option for this GPU alone, under which newer toolkits allow over 48 KB of static shared memory.
// It is empty if it cannot help, or may not be used.
func (u unit) ownTarget(log []byte) string {
	if !u.tuned || u.arch < 90 || !bytes.Contains(log, []byte("uses too much shared data")) {
		return ""
	}
	return fmt.Sprintf("-arch=sm_%da", u.arch)
}

func withinDeadline(ctx context.Context, u unit, compile func(context.Context) (artifact, error)) (artifact, error) {
	each, bounded := ctx.Value(forTuning{}).(time.Duration)
	if !bounded {
		return compile(ctx)
	}
	own, cancel := context.WithTimeout(ctx, each)
	defer cancel()
	made, err := compile(own)
	if err != nil && own.Err() != nil && ctx.Err() == nil {
		err = &Error{Path: u.source.Path, Log: fmt.Sprintf("%s %v; raise --compile-timeout", PastDeadline, each)}
	}
	return made, err
}
