package ptx

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhichWordsOfAStructAreNeverRead(t *testing.T) {
	for body, want := range map[string][]bool{
		"":                                      {true, true, true, true},
		"ld.param.u64 %rd1, [p+8];":             {true, false, true, true},
		"ld.param.v2.u64 {%rd1, %rd2}, [p+16];": {true, true, false, false},
		"ld.param.u32 %r1, [p+4];":              {false, true, true, true},
		"mov.b64 %rd1, p; ld.param.u64 %rd2, [%rd1+24];":                        {true, true, true, false},
		"mov.b64 %rd1, p; mov.u64 %rd3, %rd1; ld.param.u64 %rd2, [%rd3];":       {false, true, true, true},
		"mov.b64 %rd1, p; add.s64 %rd3, %rd1, %rd9; ld.param.u64 %rd2, [%rd3];": {false, false, false, false},
		"mov.b64 %rd1, p; cvta.param.u64 %rd3, %rd1;":                           {false, false, false, false},
		"mov.b64 %rd1, p; mov.b64 %rd1, %rd9; ld.param.u64 %rd2, [%rd1+8];":     {false, false, false, false},
	} {
		unread, err := Parse(".version 8.0\n.entry k(.param .align 8 .b8 p[32], .param .u32 n) {\n" + body + "\n}\n").UnreadParameterWords("k")
		require.NoError(t, err)
		assert.Equal(t, [][]bool{want, {}}, unread, body)
	}
}
