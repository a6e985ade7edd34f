// Package verify lists the kinds of subject. Each has a package here, with how it is built and how its launches are checked.
package verify

import (
	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/verify/buffers"
	"github.com/blocksweep/blocksweep/bench/internal/verify/snapshot"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// Kinds are asked in order whether a workload is theirs. The last takes any.
var Kinds = []func(*workload.Workload) (_ engine.Subject, isOwn bool){snapshot.Subject, buffers.Subject}

// SubjectOf is asked once for a plan.
func SubjectOf(w *workload.Workload) engine.Subject {
	for _, kind := range Kinds {
		if subject, isOwn := kind(w); isOwn {
			return subject
		}
	}
	panic("no kind of subject takes " + w.Name)
}
