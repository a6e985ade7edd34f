package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/bench/internal/tune/search"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/tuning"
)

// recordedSpace is a space with the time of every allowed combination.
type recordedSpace struct {
	search.Space
	times    map[search.Index]float64 // +Inf for one that failed
	bestTime float64
}

// load reads a column for each parameter, and then time_ms and status.
func load(path string) (recordedSpace, error) {
	r := recordedSpace{times: map[search.Index]float64{}, bestTime: math.Inf(1)}
	data, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	rows, err := csv.NewReader(strings.NewReader(plainfile.NormalizedText(data))).ReadAll()
	if err != nil {
		return r, err
	}
	if len(rows) < 2 || slices.Index(rows[0], "time_ms") < 1 {
		return r, errors.New("it needs a header with the parameters and then time_ms, and a row for each configuration")
	}
	parameters, rows := slices.Index(rows[0], "time_ms"), rows[1:]
	texts := make([][]string, parameters)
	r.Values = make([][]float64, parameters)
	places := make([][]int, len(rows))
	for i, row := range rows {
		for p, text := range row[:parameters] {
			if !slices.Contains(texts[p], text) {
				texts[p], r.Values[p] = append(texts[p], text), append(r.Values[p], tuning.NumberOrNaN(text))
			}
			places[i] = append(places[i], slices.Index(texts[p], text))
		}
	}
	for i, row := range rows {
		time := math.Inf(1)
		if text := row[parameters]; text != "" {
			if time, err = strconv.ParseFloat(text, 64); err != nil || !(time > 0) {
				return r, fmt.Errorf("line %d: %q is no time", i+2, text)
			}
		}
		r.times[r.Index(places[i])], r.bestTime = time, min(r.bestTime, time)
	}
	r.Allowed = func(places []int) bool { return r.times[r.Index(places)] > 0 }
	return r, nil
}
