// Package preload holds the C library that `sweep profile` loads into a program.
package preload

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// The Makefile builds the library into this folder, as SOURCES-ARCHITECTURE-COMPILER.so, so that a stale or a foreign one is never taken.
//
//go:embed library
var files embed.FS

const libraryName = "libsweep.so"

// Install writes the library into an empty folder, and returns its path. A binary that make did not build
// holds only the sources, and compiles them with cc.
func Install(ctx context.Context, dir string) (path string, err error) {
	path = filepath.Join(dir, libraryName)
	if names, _ := fs.Glob(files, prebuiltLibraryGlob()); len(names) > 0 { // the pattern is well formed
		built, _ := files.ReadFile(names[0]) // it is embedded
		return path, os.WriteFile(path, built, 0o600)
	}
	return path, compile(ctx, dir)
}

// prebuiltLibraryGlob matches a library that was built from these sources for this architecture.
func prebuiltLibraryGlob() string {
	sources, _ := fs.Glob(files, "library/*.[cht]*") // the pattern is well formed
	hash := sha256.New()
	for _, name := range sources {
		data, _ := files.ReadFile(name) // it is embedded
		hash.Write(data)
	}
	return fmt.Sprintf("library/%x-%s-*.so", hash.Sum(nil), runtime.GOARCH)
}

func compile(ctx context.Context, dir string) error {
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	// A warning that only a newer compiler knows is no reason to refuse a user.
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", "cc @compile_flags.txt -Wno-error -shared -static-libgcc -Wl,-Bsymbolic -o ../"+libraryName+" *.c -ldl")
	cmd.Dir = filepath.Join(dir, "library")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("this sweep was built without make, so it needs cc for the library that it loads into a program (%w)\n%s"+
			"Install gcc, or build sweep with `make install`", err, output)
	}
	return nil
}
