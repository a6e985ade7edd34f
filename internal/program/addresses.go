package program

import (
	"fmt"
	"os"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/capture"
)

// AddressSpace lists what the process has mapped or reserved.
func (p *Paused) AddressSpace() (spans []capture.Span, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.pid))
	for line := range strings.Lines(string(text)) {
		var mapping capture.Span
		if _, err := fmt.Sscanf(line, "%x-%x", &mapping.Start, &mapping.End); err != nil {
			return nil, err
		}
		if last := len(spans) - 1; last >= 0 && spans[last].End == mapping.Start {
			spans[last].End = mapping.End
		} else {
			spans = append(spans, mapping)
		}
	}
	return spans, err
}
