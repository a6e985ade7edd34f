package results

import (
	"cmp"
	"maps"
	"slices"
)

// Inputs identifies what a run measured. Resuming and choosing go by it, so that the results of other code never mix.
// The values are digests.
type Inputs struct {
	// FileDigests are the sources and headers that the compiler read, but for the toolkit's and the system's, by their paths from the source's folder.
	FileDigests map[string]string `json:"files,omitempty"`
	// CompilerDigest covers the compiler's version and options, also those that nvcc takes from the environment.
	CompilerDigest string `json:"flags,omitempty"`
	// CodeDigests is what the compiler made, by its entry and defines.
	CodeDigests map[string]string `json:"code"`
	// DataDigests are the files that fill buffers or hold their expected content, by buffer.
	DataDigests map[string]string `json:"data,omitempty"`
}

// ChangeSince names what differs from an earlier run's inputs, in words. It is empty if they agree on all that both have.
func (in Inputs) ChangeSince(earlier Inputs) string {
	if name, differs := firstChangedDigest(in.FileDigests, earlier.FileDigests); differs {
		return name + " has changed"
	}
	if name, differs := firstChangedDigest(in.DataDigests, earlier.DataDigests); differs {
		return "the data file for " + name + " has changed"
	}
	if in.CompilerDigest != "" && earlier.CompilerDigest != "" && in.CompilerDigest != earlier.CompilerDigest {
		return "the compiler or its options have changed"
	}
	if _, differs := firstChangedDigest(in.CodeDigests, earlier.CodeDigests); differs {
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
	add(&in.FileDigests, other.FileDigests)
	add(&in.CodeDigests, other.CodeDigests)
	add(&in.DataDigests, other.DataDigests)
	in.CompilerDigest = cmp.Or(other.CompilerDigest, in.CompilerDigest)
}
