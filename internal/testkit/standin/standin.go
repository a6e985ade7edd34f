// Package standin builds stand-ins for the NVIDIA libraries, so that tests without a GPU can drive the real bridge.
// Only tests import it. testdata/libcuda.c lists the variables that make a stand-in misbehave.
package standin

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// asC spells in C what the macros of device.h cannot.
var asC = strings.NewReplacer(`extern "C" `, "static ", "extern __shared__ float partial[]", "float *partial = dynamic_shared")

// Build compiles libcuda.so.1 and libnvidia-ml.so.1 into dir, for LD_LIBRARY_PATH. root is the repository.
func Build(root, dir string) error {
	// The stand-in runs the kernels' own source on the CPU. That source is nearly C.
	sources, err := filepath.Glob(filepath.Join(root, "kernels", "*", "*.cu"))
	if err != nil {
		return err
	}
	var kernels strings.Builder
	for _, source := range append(sources, filepath.Join(root, "bench", "internal", "gpu", "helpers", "helpers.cu"), filepath.Join(root, "bench", "testdata", "own.cu"),
		filepath.Join(root, "bench", "testdata", "captured.cu")) {
		text, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		kernels.WriteString(asC.Replace(string(text)))
	}
	if err := os.WriteFile(filepath.Join(dir, "kernels.inc"), []byte(kernels.String()), 0o600); err != nil {
		return err
	}
	for _, name := range []string{"libcuda", "libnvidia-ml"} {
		output, err := exec.Command("gcc", "-shared", "-fPIC", "-O2", "-fno-strict-aliasing", "-Wall", "-Werror", "-Wno-unknown-pragmas", "-Wl,-Bsymbolic",
			"-I", dir, "-I", filepath.Join(root, "cgo", "cuda"), "-o", filepath.Join(dir, name+".so.1"),
			filepath.Join(root, "internal", "testkit", "standin", "testdata", name+".c"), "-lm").CombinedOutput()
		if err != nil {
			return fmt.Errorf("building the stand-in %s: %w\n%s", name, err, output)
		}
	}
	return nil
}
