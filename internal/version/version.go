// Package version says which build of sweep this is.
package version

import "runtime/debug"

// stamped is set by the Makefile from git describe.
var stamped string

// String returns the stamped version, or else the one that Go recorded for the module.
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/blocksweep/blocksweep" {
				return module.Version
			}
		}
	}
	return "unknown"
}
