package parse

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Percent reads 3% or 3. It refuses a bare 0.03, which could mean either.
func Percent(text string) (float64, error) {
	number, marked := strings.CutSuffix(strings.TrimSpace(text), "%")
	pct, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err == nil && !marked && pct > 0 && pct < 1 {
		return 0, fmt.Errorf("%q could be a share or a percentage; write %.4g%% or %g%%", text, 100*pct, pct)
	}
	if err != nil || !(pct >= 0 && pct <= 1000) {
		return 0, fmt.Errorf("%q is not a percentage up to 1000%%; write one such as 3%% or 0.5%%", text)
	}
	return pct, nil
}

// ThresholdPct reads a percentage above zero.
func ThresholdPct(text string) (float64, error) {
	pct, err := Percent(text)
	if err == nil && pct == 0 {
		err = fmt.Errorf("%q is no threshold; write one above zero, such as 3%%", text)
	}
	return pct, err
}

// Duration reads a time above zero.
func Duration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a duration above zero; write one with its unit, such as 30s", text)
	}
	return d, nil
}
