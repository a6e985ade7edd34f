package object

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATegraCubinRunsOnlyOnItsOwnChip(t *testing.T) {
	for _, c := range []struct {
		gpu          int
		cubins, want []int
	}{
		{89, []int{80, 86, 87}, []int{86}}, {103, []int{100, 101}, []int{100}}, {75, []int{70, 72}, []int{70}}, {89, []int{87}, nil},
		{87, []int{80, 86, 87}, []int{87}}, {87, []int{80, 86}, nil}, {101, []int{100}, nil}, {121, []int{120}, []int{120}},
	} {
		var members []fatbinMember
		for _, arch := range c.cubins {
			members = append(members, fatbinMember{kind: cubinMember, arch: arch})
		}
		var got []int
		for _, m := range newestRunnableOn(c.gpu, members) {
			got = append(got, m.arch)
		}
		assert.Equal(t, c.want, got, "sm_%d among %v", c.gpu, c.cubins)
	}
	assert.True(t, fatbinMember{kind: ptxMember, arch: 87}.runsOn(89), "its PTX is like any other")
	assert.True(t, fatbinMember{kind: ptxMember, arch: 80}.runsOn(87))
	assert.False(t, fatbinMember{kind: ptxMember, arch: 101, flags: familyOnlyFlag}.runsOn(103), "it is a family of its own")
}
