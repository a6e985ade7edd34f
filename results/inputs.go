package results

import (
	"cmp"
	"maps"
	"slices"
)

// Inputs identifies what a run measured. Resuming and choosing go by it, so that the results of other code never mix.
// The values are digests.
type Inputs struct {
	// Files are the sources and headers that the compiler read, but for the toolkit's and the system's, by their paths from the source's folder.
	Files map[string]string `json:"files,omitempty"`
	// Flags covers the compiler's version and options, also those that nvcc takes from the environment.
	Flags string `json:"flags,omitempty"`
	// Code is what the compiler made, by its entry and defines.
	Code map[string]string `json:"code"`
	// Data are the files that fill buffers or hold their expected content, by buffer.
	Data map[string]string `json:"data,omitempty"`
}

// ChangeSince names what differs from an earlier run's inputs, in words. It is empty if they agree on all that both have.
func (in Inputs) ChangeSince(earlier Inputs) string {
	if name, differs := firstChangedDigest(in.Files, earlier.Files); differs {
		return name + " has changed"
	}
	if name, differs := firstChangedDigest(in.Data, earlier.Data); differs {
		return "the data file for " + name + " has changed"
	}
	if in.Flags != "" && earlier.Flags != "" && in.Flags != earlier.Flags {
		return "the compiler or its options have changed"
	}
	if _, differs := firstChangedDigest(in.Code, earlier.Code); differs {
		return "the compiled code has changed"
	}
	return ""
}

func firstChangedDigest(a, b map[string]string) (name string, differs bool) {
	for _, name := range slices.Sorted(maps.Keys(b)) {
		if digest, both := a[name]; both && digest != b[name] {
			return name, true
		}
	}
	return "", false
}

// Add takes in other inputs that agree with these.
func (in *Inputs) Add(other Inputs) {
	add := func(to *map[string]string, from map[string]string) {
		if *to == nil && len(from) > 0 {
			*to = map[string]string{}
		}
		maps.Copy(*to, from)
	}
	add(&in.Files, other.Files)
	add(&in.Code, other.Code)
	add(&in.Data, other.Data)
	in.Flags = cmp.Or(other.Flags, in.Flags)
}
