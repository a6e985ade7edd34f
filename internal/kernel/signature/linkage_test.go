package signature

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExternCListsWhatTheLinkerKnowsByAPlainName(t *testing.T) {
	for source, want := range map[string]string{
		`extern "C" __constant__ float w[4] = {1, 2}; __device__ int other;`:                        "w",
		`extern "C" { __device__ __align__(16) int a, *b = f(c, d), e{1}; } __device__ int other;`:  "a b e",
		`extern "C" __global__ void __launch_bounds__(64) k(int n) { int local = '}'; }`:            "k()",
		`namespace a { namespace b { extern "C" __managed__ pair<int, int> v; } } int other;`:       "a::b::v",
		`extern "C" { struct s { int field; }; struct t; enum e : int { one }; __device__ s v; }`:   "v",
		`extern "C" { static __device__ int own; const int n = 1; typedef int i; int calls; }`:      "calls",
		`extern "C" int printf(const char *, ...); extern "C" int elsewhere; extern "C" int h = 1;`: "h",
		`extern "C" { extern __shared__ float tile[]; inline __device__ int f() { return 1; } }`:    "f()",
		"#ifdef __cplusplus\nextern \"C\" {\n#endif\n// int no;\n__device__ int yes;\n}":            "yes",
		`} extern "C" { __device__ int (`: "",
	} {
		assert.Equal(t, want, strings.Join(ExternCNames(source), " "), source)
	}
}
