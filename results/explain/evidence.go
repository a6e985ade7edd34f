package explain

import "fmt"

// basis is how a statement is known.
type basis string

const (
	measured   basis = "Measured"
	calculated basis = "Calculated"
	counted    basis = "Counted"
	inferred   basis = "Inferred"
)

type evidence struct {
	basis basis
	text  string // may be empty
}

func (b basis) say(format string, values ...any) evidence {
	return evidence{b, fmt.Sprintf(format, values...)}
}

func (e evidence) String() string {
	if e.text == "" {
		return ""
	}
	return string(e.basis) + ": " + e.text
}
