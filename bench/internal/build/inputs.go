package build

import (
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

const digestDigits = 16

// ShortDigest returns the start of a text's SHA-256, as records hold it.
func ShortDigest(text string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:digestDigits]
}

func inputDigestsOf(source workload.Source, code *compile.Code) results.Inputs {
	build := strings.Join(slices.Concat([]string{code.Name}, source.Defines), " ")
	in := results.Inputs{FileDigests: code.FileDigests(source), CodeDigests: map[string]string{build: code.Digest()[:digestDigits]}}
	for name, digest := range in.FileDigests {
		in.FileDigests[name] = digest[:digestDigits]
	}
	if code.Compiler != "" {
		in.CompilerDigest = ShortDigest(fmt.Sprintf("%q %q %q %q", code.Compiler, source.Options, os.Getenv("NVCC_PREPEND_FLAGS"), os.Getenv("NVCC_APPEND_FLAGS")))
	}
	return in
}

// referenceInputDigests has names of its own, since a reference in another folder may have the kernel's.
func referenceInputDigests(source workload.Source, code *compile.Code) results.Inputs {
	own, in := inputDigestsOf(source, code), results.Inputs{FileDigests: map[string]string{}, CodeDigests: map[string]string{}}
	for name, digest := range own.FileDigests {
		in.FileDigests["the reference's "+name] = digest
	}
	for build, digest := range own.CodeDigests {
		in.CodeDigests["the reference "+build] = digest
	}
	return in
}

// addDigestsIfUnedited refuses code that was compiled after an edit, since its times would mix with those from before.
func (b *Build) addDigestsIfUnedited(in results.Inputs) error {
	if change := b.InputDigests.ChangeSince(results.Inputs{FileDigests: in.FileDigests}); change != "" {
		return fmt.Errorf("%s while it was being measured; run sweep again, and edit a copy meanwhile", change)
	}
	b.InputDigests.Add(in)
	return nil
}

// dataFiles are by what they hold.
func dataFiles(w *workload.Workload) map[string]string {
	paths := map[string]string{}
	for _, b := range w.Buffers {
		if b.Fill.File != nil {
			paths[b.Name] = b.Fill.File.Path
		}
		if b.ExpectedFile != nil {
			paths["the expected "+b.Name] = b.ExpectedFile.Path
		}
	}
	return paths
}

// dataDigests uses a checksum that is as fast as the disk, since a data file may be as large as the GPU's memory.
func dataDigests(w *workload.Workload) map[string]string {
	digests := dataFiles(w)
	for name, path := range digests {
		digests[name] = "unreadable" // which the sweep reports
		if file, err := os.Open(path); err == nil {
			sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
			bytes, _ := io.Copy(sum, file) // a file that ends early has another length
			_ = file.Close()
			digests[name] = fmt.Sprintf("%08x-%d", sum.Sum32(), bytes)
		}
	}
	return digests
}
