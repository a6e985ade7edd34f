package ptx

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABoundsCheckThatSkipsSharingIsFound(t *testing.T) {
	const start = `.entry k(.param .u32 n) { ld.param.u32 %n, [n]; mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mad.lo.s32 %i, %b, 256, %t;
		setp.ge.s32 %beyond, %i, %n; setp.ge.s32 %late, %t, 32; setp.ge.s32 %last, %b, %n; `
	const store, barrier = "st.shared.f32 [%t], %v; ", "bar.sync 0; "
	for body, want := range map[string]bool{
		"@%beyond ret; " + store + barrier: true,
		"@%beyond bra END; LOOP: @%late bra NEXT; " + store + "NEXT: " + barrier + "@%more bra LOOP; END: ret;": true,
		"@%beyond bra NEXT; " + store + "NEXT: " + barrier:                                                      true,
		"@!%beyond " + store + barrier:                                                                          true,

		"@%beyond bra NEXT; ld.global.f32 %v, [%i]; NEXT: " + store + barrier + "@%late bra END; " + store + "END: ret;": false,
		"@%beyond bra ELSE; " + store + "bra NEXT; ELSE: " + store + "NEXT: " + barrier:                                  false,
		barrier + "@%beyond bra NEXT; atom.shared.add.u32 %v, [%t], 1; NEXT: " + barrier:                                 false,
		store + barrier + "@%beyond ret; st.global.f32 [%i], %v;":                                                        false,
		"@%last ret; " + store + barrier:                                                                                 false,
		"@%beyond ret; " + store:                                                                                         false,
	} {
		got, err := Parse(start + body + "}").BoundsCheckSkipsSharing("k")
		require.NoError(t, err)
		assert.Equal(t, want, got, body)
	}
}
