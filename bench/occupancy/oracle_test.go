package occupancy

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type oracleCase struct {
	usage Usage
	block int
}

func randomCase(random *rand.Rand, l Limits) oracleCase {
	// Half of the draws are small, so that every resource gets to be the limiter.
	draw := func(small, large int) int { return random.IntN([]int{small, large}[random.IntN(2)] + 1) }
	return oracleCase{block: 1 + draw(128, 1040), usage: Usage{
		Registers:          draw(48, l.allocationRules().maxRegistersPerThread),
		StaticSharedBytes:  draw(0, draw(2048, 48<<10)),
		DynamicSharedBytes: draw(0, draw(8192, l.SharedBytesPerBlock+2048)),
		Barriers:           draw(1, 16),
	}}
}

func TestAgreesWithNVIDIAsHeader(t *testing.T) {
	include := os.Getenv("SWEEP_CUDA13_INCLUDE")
	if include == "" {
		t.Skip("set SWEEP_CUDA13_INCLUDE to the folder of CUDA 13.0's cuda_occupancy.h, as .ci/run does")
	}
	oracle := filepath.Join(t.TempDir(), "oracle")
	output, err := exec.Command("g++", "-I", include, "-o", oracle, "testdata/oracle.cpp").CombinedOutput()
	require.NoError(t, err, "%s", output)

	for _, l := range architectures {
		t.Run(l.Arch(), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(l.Major), uint64(l.Minor)))
			cases := make([]oracleCase, 20000)
			var input strings.Builder
			for i := range cases {
				c := randomCase(random, l)
				cases[i] = c
				fmt.Fprintln(&input, l.Major, l.Minor, l.WarpsPerSM*WarpSize, l.RegistersPerSM, l.RegistersPerBlock,
					l.SharedBytesPerSM, l.SharedBytesPerBlock, l.ReservedSharedBytes,
					c.usage.Registers, c.usage.StaticSharedBytes, c.usage.DynamicSharedBytes, c.usage.Barriers, c.block)
			}
			command := exec.Command(oracle)
			command.Stdin = strings.NewReader(input.String())
			output, err := command.Output()
			require.NoError(t, err)
			answers := strings.Split(strings.TrimSpace(string(output)), "\n")
			require.Len(t, answers, len(cases))
			if l.Major == 2 {
				assert.Equal(t, "unknown", answers[0], "the header has dropped Fermi")
				return
			}
			for i, c := range cases {
				blocks, limiters := parseAnswer(t, answers[i])
				got := l.At(c.usage, c.block)
				require.Equal(t, blocks, got.BlocksPerSM, "%+v", c)
				require.Equal(t, limiters, got.Limiters, "%+v", c)
			}
		})
	}
}

func parseAnswer(t *testing.T, line string) (blocks int, limiters []Resource) {
	var room [5]int
	_, err := fmt.Sscan(line, &blocks, &room[0], &room[1], &room[2], &room[3], &room[4])
	require.NoError(t, err, line)
	for i, resource := range []Resource{Warps, Blocks, Registers, SharedMemory, Barriers} {
		if room[i] == blocks {
			limiters = append(limiters, resource)
		}
	}
	return blocks, limiters
}
