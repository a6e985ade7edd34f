package program

import (
	"debug/elf"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// harmlessProgramPattern matches what Python, ldd and the driver start to learn about the machine.
var harmlessProgramPattern = regexp.MustCompile(`^(?:ldconfig(?:\.real)?|ld-linux.*|nvidia-smi|nvidia-modprobe)$`)

// findUnhookedReason names a program whose calls on files do not go through the library, and says why. command is the one that sweep started.
func findUnhookedReason(folder, command string) (string, error) {
	listed, err := os.ReadFile(filepath.Join(folder, "programs"))
	withoutLibrary, files := map[string]int{filepath.Base(command): 1}, map[string]bool{}
	for entry := range strings.FieldsFuncSeq(string(listed), func(r rune) bool { return r == 0 }) {
		switch path := entry[1:]; entry[0] {
		case programStarting:
			withoutLibrary[filepath.Base(path)]++
		case programSafe:
			withoutLibrary[filepath.Base(path)]--
		case programFile:
			files[path] = true
		case programInGo:
			return filepath.Base(path) + " is written in Go", err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(withoutLibrary)) {
		if withoutLibrary[name] > 0 && !harmlessProgramPattern.MatchString(name) {
			if strings.Trim(name, "0123456789") == "" {
				name = "the program in file descriptor " + name
			}
			return name + " runs without sweep's library (it is static or setuid, or has no LD_PRELOAD)", err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if isGoProgram(path) {
			return filepath.Base(path) + " is written in Go", err
		}
	}
	return "", err
}

func isGoProgram(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // it was only read
	return file.Section(".go.buildinfo") != nil
}
