package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBadInputExitsBeforeTheDriverIsLoaded(t *testing.T) {
	m := newMachine(t).without("libcuda.so.1")
	for flags, message := range map[string]string{
		"":                                                  "name a kernel",
		"saxpy":                                             `"saxpy" is neither a command nor a flag; to sweep it, write --kernel saxpy`,
		"--kernel nope":                                     "saxpy-vec4",
		"--kernel saxpy --nope":                             "unknown flag --nope; see `sweep --help`",
		"--kernel saxpy --from 512 --to 32":                 "--from 512 is above --to 32",
		"--kernel saxpy --step 0":                           "--step: 0 is outside",
		"--kernel saxpy --blocks 32,x":                      "--blocks",
		"--kernel saxpy --blocks 32,32":                     "32 is listed twice",
		"--kernel saxpy --blocks 32 --to 64":                "give one of them",
		"--kernel saxpy --to 65536 --step 1":                "more than the limit",
		"--kernel saxpy --threads -4":                       "--threads",
		"--kernel saxpy --threads 2^99":                     "--threads",
		"--kernel saxpy --threads 2^31":                     "at most 2147483647",
		"--kernel saxpy --threads 8 --set n=8":              "give one of them",
		"--kernel saxpy --set n":                            "write NAME=VALUE",
		"--kernel saxpy --set m=1":                          `"m"`,
		"--kernel saxpy --set a=NaN":                        "NaN",
		"--kernel moveout --set fold=0":                     "fold",
		"--kernel saxpy --cache hot":                        "neither cold nor warm",
		"--kernel saxpy --repeats 0":                        "--repeats: 0 is outside",
		"--kernel saxpy --timeout 10":                       "such as 30s",
		"--kernel saxpy --timeout 0s":                       "--timeout",
		"--kernel saxpy --device first":                     "neither an index nor a UUID",
		"--kernel saxpy-vec4 --threads 2^40":                "needs a grid of",
		"--kernel saxpy --vary warps":                       "choose block, grid, occupancy or registers",
		"--kernel saxpy --vary grid --blocks 32,64":         "takes one block size, not 2",
		"--kernel saxpy --vary grid --threads 99":           "--blocks-per-sm, not --threads",
		"--kernel saxpy --vary grid --set n=99":             "varying the grid sets the thread count",
		"--kernel saxpy --blocks-per-sm 4":                  "add --vary grid",
		"--kernel saxpy --registers 32":                     "add --vary registers",
		"--kernel saxpy --vary registers --registers 8":     "outside 16 to 255",
		"--kernel saxpy --vary registers --registers 32,32": "listed twice",
		"occupancy":                                         "name a GPU",
		"occupancy --gpu sm_11":                             "sm_20, sm_21",
		"occupancy --gpu sm_90 --registers 256":             "--registers: 256 is outside",
		"report":                                            "name one result folder",
		"report nowhere":                                    "no such file",
		"report nowhere --out":                              "--out needs a value",
		"--out elsewhere report results/examples":           "a command's flags go after it",
		"--kernel saxyp":                                    "(did you mean saxpy?)",
		"--kernal saxpy":                                    "unknown flag --kernal (did you mean --kernel?)",
		"--Kernel=saxpy":                                    "(did you mean --kernel?)",
		"—kernel saxpy":                                     "(did you mean --kernel?)",
		"--kernel saxpy --out --force":                      "--out needs a value",
		"--kernel saxpy --list":                             "--list is a flag of `sweep run`",
		"--kernel moveout --set Jobs=1":                     "(did you mean jobs?)",
		"--kernel saxpy --from -32":                         `--from: "-32"`,
		"--kernel saxpy --to 99999999999999999999":          "99999999999999999999 is outside",
		"--kernel saxpy --blocks 64..32":                    "64..32 must go upwards",
		"--kernel saxpy --blocks 32..64:0":                  "0 is outside",
		"--kernel saxpy --repeats 1000000":                  "1,000,000 repeats of up to 32 points is more than the limit",
		"compar a b --threshold 5%":                         "(did you mean compare?)",
		"report nowhere --fromat csv":                       "(did you mean --format?); see `sweep report --help`",
		"occupancy --gpu H10O":                              "(did you mean H100?)",
		"--kernel saxpy --blocks 128 --blocks=256":          "--blocks is given twice",
		"--kernel saxpy --blocks 128 256":                   "a list has commas and no spaces",
		"--kernel saxpy --out=":                             "--out needs a value",
		"--kernel saxpy --out . --baseline ./":              "are one folder",
		"version":                                           "(did you mean --version?)",
		"devices all":                                       "neither a command nor a flag",
	} {
		o := m.run(list(flags)...).exits(2, message)
		assert.Empty(t, o.stdout, flags)
	}
	assert.Empty(t, m.files())
}

func TestCountsMayBeWrittenInSeveralWays(t *testing.T) {
	m := newMachine(t)
	for _, threads := range []string{"4096", "4_096", "64*64", "2^12", "1<<12"} {
		m.sweep("--force --blocks 2^8 --repeats 1 --threads " + threads).exits(0)
		assert.Equal(t, list("16"), m.column("grid"), threads)
	}
}

func TestFlagsGoBeforeBetweenAndAfterArguments(t *testing.T) {
	m := newMachine(t)
	m.write("-old/result.json", string(example(t, "hoard-before"))).write("new/result.json", string(example(t, "hoard-after")))
	want := m.do("compare --format csv --threshold 50% ./-old new").exits(4).stdout
	for _, command := range []string{"compare ./-old --format=csv new -threshold 50%", "compare --threshold=50% --format CSV -- -old new"} {
		assert.Equal(t, want, m.do(command).exits(4).stdout, command)
	}
}

func TestAProblemTooLargeIsRefusedBeforeAnyAllocation(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=trace:1")
	// The CPU would add up this one's reference for hours.
	m.sweep("--kernel reduce --threads 2^30 --set items=1024").exits(3, "reduce needs 4096.", "GiB of GPU memory", "more than the 1 GiB that is free")
	assert.NotEmpty(t, m.logLines("call cuMemGetInfo"))
	assert.Empty(t, m.logLines("call cuMemAlloc"))
}
