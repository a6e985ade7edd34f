package results

// Output describes what the kernel wrote to one buffer, so that a later run can be held against it. Counts are of a vector's lanes.
type Output struct {
	Name       string  `json:"name"`
	Type       string  `json:"type"`
	Check      string  `json:"check"` // as in the spec: elements, sum, min, max or none
	Tolerance  float64 `json:"tolerance"`
	InPlace    bool    `json:"in_place"` // so an element that keeps its value does not count as written
	BlockLabel string  `json:"block"`    // the size whose launch this describes

	Elements          int64 `json:"elements"`
	WrittenElements   int64 `json:"written"`
	NotFiniteElements int64 `json:"not_finite"` // among Written: NaN or infinite

	// Checksum covers every bit. It is empty unless two launches gave the same.
	Checksum string `json:"checksum,omitempty"`
	// TypicalMagnitude is about the geometric mean size of the elements, or for a sum the root of its terms' squares.
	TypicalMagnitude float64    `json:"typical"`
	SampledValues    []*float64 `json:"sample,omitempty"`  // at places that depend only on Elements; nil for a value that is not finite
	ReducedValue     *float64   `json:"reduced,omitempty"` // the sum, minimum or maximum, if that is what is checked and it is finite
}

// MostlyNotFinite reports whether so many values are NaN or infinite that comparing them proves little.
func (o Output) MostlyNotFinite() bool { return 2*o.NotFiniteElements > o.WrittenElements }

// RestoredBySpec is the Reason of a buffer that has `restore: true`.
const RestoredBySpec = "the spec says so"

// RestoredBuffer is a buffer or a __device__ variable that got its first content back before every sample.
type RestoredBuffer struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// AutoDetected reports whether sweep found the need by itself.
func (r RestoredBuffer) AutoDetected() bool { return r.Reason != RestoredBySpec }
