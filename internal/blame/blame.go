// Package blame says whose fault an error is, which decides the exit code.
package blame

import (
	"context"
	"errors"
)

// Cause is what must be mended. Of several, the lowest comes first.
type Cause int

// The causes.
const (
	Interrupt Cause = iota
	Input
	Machine
	Kernel
	Regression // the results are slower than their baseline
)

// ErrInput matches errors that are the Input's, whatever they have been wrapped in.
var ErrInput = errors.New("bad input")

type blamedError struct {
	error
	cause Cause
}

func (e blamedError) Is(target error) bool { return target == ErrInput && e.cause == Input }
func (e blamedError) Unwrap() error        { return e.error }

// On marks an error. It returns nil for nil.
func On(cause Cause, err error) error {
	if err == nil {
		return nil
	}
	return blamedError{err, cause}
}

// CauseOf takes an error that nobody has marked for the Input's.
func CauseOf(err error) Cause {
	marked, ok := errors.AsType[blamedError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return Interrupt
	case !ok || errors.Is(err, ErrInput):
		return Input
	}
	return marked.cause
}
