// Package count prints counts and sizes for people.
package count

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// WithCommas groups the digits of a count in threes: 67,108,864.
func WithCommas[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// Of joins a count to a noun whose plural ends in s or es: "1 sample", "1,200 launches".
func Of[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if strings.HasSuffix(noun, "ch") {
		noun += "e"
	}
	return WithCommas(n) + " " + noun + "s"
}

// Bytes prints a size in KiB, MiB or GiB.
func Bytes(n int64) string {
	size, unit := float64(n)/(1<<10), "KiB"
	for _, larger := range []string{"MiB", "GiB"} {
		if size >= 1<<10 {
			size, unit = size/(1<<10), larger
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + " " + unit
}

// PowerOfTwoOrDigits writes a large power of two as 2^26, and any other count in full.
func PowerOfTwoOrDigits(n int64) string {
	if n >= 1<<16 && bits.OnesCount64(uint64(n)) == 1 {
		return "2^" + strconv.Itoa(bits.TrailingZeros64(uint64(n)))
	}
	return strconv.FormatInt(n, 10)
}
