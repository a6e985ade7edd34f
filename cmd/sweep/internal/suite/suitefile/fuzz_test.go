package suitefile

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/internal/testkit/mutants"
	"github.com/blocksweep/blocksweep/internal/text/slug"
)

func FuzzSuite(f *testing.F) {
	mutants.Add(f, 300, slices.Concat(mutants.Files(f, "../../../../../nightly/suite.yaml"), mutants.Files(f, "../../../../../testdata/format-1/suite.yaml"))...)
	f.Fuzz(func(t *testing.T, data []byte) {
		suite, err := parseSuite(data, "s.yaml")
		if err != nil {
			return
		}
		ids := map[string]bool{}
		for _, s := range suite.Sweeps {
			assert.True(t, filepath.IsLocal(s.ID) && filepath.Base(s.ID) == s.ID && slug.Of(s.ID) == s.ID, s.ID)
			ids[strings.ToLower(s.ID)] = true
		}
		assert.Len(t, ids, max(1, len(suite.Sweeps)))
	})
}
