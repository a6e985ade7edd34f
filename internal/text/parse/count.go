// Package parse reads the numbers that users type: counts, percentages and durations.
package parse

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

var (
	factorPattern = regexp.MustCompile(`^\s*(\d+(?:_\d+)*)\s*(?:(\^|<<)\s*(\d+)\s*)?$`)
	// ErrNotCount matches the error for text that is no count at all.
	ErrNotCount = errors.New("is not a count; write a whole number such as 25600000, 25_600_000, 5000*5120, 2^26 or 1<<26")
	errTooLarge = errors.New("is too large; a count is at most 2^53")
)

// Count reads a product of factors, each a decimal number, a power (2^26) or a shift (1<<26).
func Count(text string) (int64, error) {
	product := big.NewInt(1)
	for factor := range strings.SplitSeq(text, "*") {
		value, err := parseFactor(factor)
		if err == nil && product.Mul(product, value).Cmp(big.NewInt(limit.Count)) > 0 {
			err = errTooLarge
		}
		if err != nil {
			return 0, fmt.Errorf("%q %w", text, err)
		}
	}
	return product.Int64(), nil
}

func parseFactor(text string) (*big.Int, error) {
	match := factorPattern.FindStringSubmatch(text)
	if match == nil {
		return nil, ErrNotCount
	}
	base, err := strconv.ParseInt(strings.ReplaceAll(match[1], "_", ""), 10, 64)
	if err != nil {
		return nil, errTooLarge
	}
	value := big.NewInt(base)
	if match[2] == "" {
		return value, nil
	}
	exponent, err := strconv.ParseUint(match[3], 10, 8)
	if err != nil {
		return nil, errTooLarge
	}
	if match[2] == "<<" {
		return value.Lsh(value, uint(exponent)), nil
	}
	return value.Exp(value, big.NewInt(int64(exponent)), nil), nil
}

// CountWithin is Count for a count that has bounds.
func CountWithin(text string, least, most int64) (int64, error) {
	n, err := Count(text)
	if err == nil && (n < least || n > most) {
		err = fmt.Errorf("%s is outside %s to %s", strings.TrimSpace(text), count.WithCommas(least), count.WithCommas(most))
	}
	return n, err
}
