package tuning

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// Values are those of the tuned names in one configuration. Compare two with ==. The zero value has none.
// A name that is absent is left to the source.
type Values struct {
	text string // NAME=VALUE, a line for each, in the names' order
}

// ValuesOf takes values by name.
func ValuesOf(values map[string]string) Values {
	lines := lists.Map(slices.Sorted(maps.Keys(values)), func(name string) string { return name + "=" + values[name] })
	return Values{strings.Join(lines, "\n")}
}

// Map returns the values by name.
func (v Values) Map() map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(v.text) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		values[name] = value
	}
	return values
}

// IsZero reports whether there are none.
func (v Values) IsZero() bool { return v.text == "" }

// String lists them for people: tile_x=2 tile_y=4.
func (v Values) String() string { return strings.ReplaceAll(v.text, "\n", " ") }

// MarshalJSON writes an object of strings.
func (v Values) MarshalJSON() ([]byte, error) { return json.Marshal(v.Map()) }

// UnmarshalJSON reads that.
func (v *Values) UnmarshalJSON(data []byte) error {
	var values map[string]string
	err := json.Unmarshal(data, &values)
	*v = ValuesOf(values)
	return err
}

// GobEncode lets a configuration travel to the worker.
func (v Values) GobEncode() ([]byte, error) { return []byte(v.text), nil }

// GobDecode reads that.
func (v *Values) GobDecode(data []byte) error {
	v.text = string(data)
	return nil
}
