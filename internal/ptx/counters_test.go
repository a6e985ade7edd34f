package ptx

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyACounterThatIsReadSteersTheWork(t *testing.T) {
	m := Scan(`
.global .align 4 .u32 next;
.global .align 4 .u32 done;
.global .align 4 .u32 hits;
.global .align 4 .u32 finished;
.global .align 4 .u32 best;
.global .align 4 .f32 total;
.visible .entry k()
{
	mov.u64 %rd1, next;
	cvta.global.u64 %rd2, %rd1;
	atom.add.u32 %r1, [%rd2], 1;
	atom.global.inc.u32 %r2, [done], %r1;
	atom.global.add.u32 %r3, [hits], %r2;
	ld.volatile.global.u32 %r5, [finished];
	atom.global.add.u32 %r6, [finished], 1;
	atom.global.cas.b32 %r4, [best], %r1, %r2;
	atom.global.add.f32 %f1, [total], 0f3F800000;
	st.global.v2.b32 [%rd3], {%r4, %f1};
	ret;
}`)
	assert.Equal(t, []string{"next", "done", "finished"}, m.WorkCounters("k"))
	assert.Empty(t, Scan("").WorkCounters("k"))
}
