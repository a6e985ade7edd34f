// Package mutants gives a fuzz target the same damaged inputs every time, so that a plain test run tries them too.
// Only tests import it.
package mutants

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	numberPattern = regexp.MustCompile(`\d+(?:\.\d+)?`)
	oddNumbers    = strings.Fields("0 1 -1 0.5 1e-300 1e300 65536 2147483648 9007199254740993 99999999999999999999 null")
	oddText       = []string{"{", "}", "[", "]", ",", ":", "\n", "\x00", "\xff", "*a", "&a ", "- ", "? ", "\"", "..", "x", "^", "<<", "|", "/*"}
)

// Add adds each sample, and so many mutants of it.
func Add(f *testing.F, each int, samples ...[]byte) {
	require.NotEmpty(f, samples)
	random := rand.New(rand.NewPCG(1, 2))
	for _, sample := range samples {
		f.Add(sample)
		for range each {
			f.Add(mutate(random, sample))
		}
	}
}

// Files reads those that match a pattern.
func Files(f testing.TB, pattern string) (samples [][]byte) {
	paths, err := filepath.Glob(pattern)
	require.NoError(f, err)
	require.NotEmpty(f, paths, pattern)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(f, err)
		samples = append(samples, data)
	}
	return samples
}

func mutate(random *rand.Rand, data []byte) []byte {
	from := random.IntN(len(data))
	to := min(len(data), from+1+random.IntN(40))
	with := func(from, to int, text string) []byte { return slices.Concat(data[:from], []byte(text), data[to:]) }
	switch number := numberPattern.FindIndex(data[from:]); random.IntN(8) {
	case 0:
		return data[:from]
	case 1:
		return with(from, to, "")
	case 2:
		return with(from, from, string(data[from:to]))
	case 3:
		return with(from, from+1, string([]byte{byte(random.Uint32())}))
	case 4, 5, 6:
		if number != nil {
			return with(from+number[0], from+number[1], oddNumbers[random.IntN(len(oddNumbers))])
		}
	}
	return with(from, from, oddText[random.IntN(len(oddText))])
}
