// Package blame says whose fault an error is, which decides the exit code.
package blame

import (
	"context"
	"errors"
)

// Party is what must be mended. Of several, the lowest comes first.
type Party int

// The parties.
const (
	Interrupt Party = iota
	Input
	Machine
	Kernel
	Regression // the results are slower than their baseline
)

// ErrInput matches errors that are the Input's, whatever they have been wrapped in.
var ErrInput = errors.New("bad input")

type blamed struct {
	error
	party Party
}

func (e blamed) Is(target error) bool { return target == ErrInput && e.party == Input }
func (e blamed) Unwrap() error        { return e.error }

// On marks an error. It returns nil for nil.
func On(party Party, err error) error {
	if err == nil {
		return nil
	}
	return blamed{err, party}
}

// PartyOf takes an error that nobody has marked for the Input's.
func PartyOf(err error) Party {
	marked, ok := errors.AsType[blamed](err)
	switch {
	case errors.Is(err, context.Canceled):
		return Interrupt
	case !ok || errors.Is(err, ErrInput):
		return Input
	}
	return marked.party
}
