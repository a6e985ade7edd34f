package tuning

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValuesAreNumbersWordsOrRanges(t *testing.T) {
	for text, want := range map[string]string{
		"1, 2,4": "1|2|4", "1..8": "1|2|4|8", "3..12": "3|6|12", "0..3:1": "0|1|2|3", "32..100:32,256": "32|64|96|256", "2^4,1<<5,1_024": "16|32|1024",
		"float,unsigned int": "float|unsigned int", "k<float, 2>,k<pair<a,b>, 4>": "k<float, 2>|k<pair<a,b>, 4>", "0.5f,1.0,-1,010": "0.5f|1.0|-1|010",
	} {
		axis, err := ParseAxis(" x ", text)
		require.NoError(t, err, text)
		assert.Equal(t, Axis{"x", strings.Split(want, "|")}, axis)
	}
	for text, message := range map[string]string{
		"": "lacks a value", "1,,2": "lacks a value", "0..4": "0..4:1", "1..6": "1..6:1", "8..1": "no range", "1..4:0": "no range", "a..b": "no range",
		"1..2^53:1": "limit", "2,1..4": "twice", "a\nb": "one line", `a\`: "one line",
	} {
		_, err := ParseAxis("x", text)
		assert.ErrorContains(t, err, message, text)
	}
}

func TestValuesAreEqualInAnyOrderAndSurviveJSON(t *testing.T) {
	values := ValuesOf(map[string]string{"b": "x = <1, 2>", "a": "1"})
	var read Values
	require.NoError(t, json.Unmarshal([]byte(`{"a": "1", "b": "x = <1, 2>"}`), &read))
	assert.True(t, read == values)
	assert.Equal(t, "x = <1, 2>", read.Map()["b"])
	assert.True(t, ValuesOf(nil).IsZero())
}

func TestABudgetIsACountOrATime(t *testing.T) {
	for text, want := range map[string]Budget{"200": {Configurations: 200}, "2^10": {Configurations: 1024}, "90s": {Time: 90 * time.Second}, "1m30s": {Time: 90 * time.Second}} {
		got, err := ParseBudget(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"", "0", "-5s", "1.5", "30001"} {
		_, err := ParseBudget(text)
		assert.Error(t, err, text)
	}
}
