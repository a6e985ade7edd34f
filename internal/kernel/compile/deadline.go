package compile

import (
	"context"
	"fmt"
	"time"
)

// PastDeadline starts the log of a compilation that was ended.
const PastDeadline = "the compiler did not finish within"

type deadline struct{}

// WithDeadline bounds each compilation under the context. Its wait for a core does not count.
func WithDeadline(ctx context.Context, each time.Duration) context.Context {
	return context.WithValue(ctx, deadline{}, each)
}

func withinDeadline(ctx context.Context, u unit, compile func(context.Context) (artifact, error)) (artifact, error) {
	each, bounded := ctx.Value(deadline{}).(time.Duration)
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
