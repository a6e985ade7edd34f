package program

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// This file finds the programs of a run whose calls on files do not go through the library. The library's note_start lists those that start.

// findUnhookedProgram names one, and says why it is. command is the first of the run.
func findUnhookedProgram(folder, command string) (string, error) {
	listed, err := os.ReadFile(filepath.Join(folder, "started"))
	for _, entry := range lists.SortedDistinct(strings.Split(string(listed)+"+"+command, "\x00")) {
		name := filepath.Base(entry[1:])
		if strings.HasPrefix(name, "ldconfig") || strings.HasPrefix(name, "ld-") { // Python and ldd ask these where a library is
			continue
		}
		if entry[0] == '-' {
			return name + " is started without LD_PRELOAD", err
		}
		if why := whyOwnSystemCalls(entry[1:]); why != "" {
			return name + why, err
		}
	}
	return "", err
}

func whyOwnSystemCalls(path string) string {
	file, err := elf.Open(path)
	if err != nil { // a script
		return ""
	}
	defer func() { _ = file.Close() }() // it was only read
	switch {
	case file.Section(".go.buildinfo") != nil:
		return " is written in Go"
	case !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }):
		return " is linked statically"
	}
	return ""
}
