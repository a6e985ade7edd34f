package program

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// readArguments gives each group the extremes that the run's processes saw.
func readArguments(folder string, groups []*Group) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if isRanges, _ := filepath.Match("arguments-*", entry.Name()); !isRanges {
			continue
		}
		data, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			return fmt.Errorf("reading the program's arguments: %w", err)
		}
		var all argumentRanges
		if _, err := binary.Decode(data, binary.NativeEndian, &all); err != nil {
			continue // the process was killed as it made the file, or the disk is full
		}
		if i := slices.IndexFunc(groups, func(g *Group) bool { return g.key == all.Key }); i >= 0 {
			groups[i].ExtremeArguments = append(groups[i].ExtremeArguments, all.extremes()...)
		}
	}
	return err
}

// extremes puts the greatest first, since a larger problem is the likelier to need a larger block.
func (a *argumentRanges) extremes() [][]byte {
	var greatest, least [][]byte
	for i := range min(a.Count, mostRanges) {
		greatest, least = append(greatest, slices.Clone(a.Ranges[i].Greatest[:])), append(least, slices.Clone(a.Ranges[i].Least[:]))
	}
	// In another process nothing may vary, and yet differ from the saved launch.
	return slices.Concat(greatest, least, [][]byte{slices.Clone(a.First[:])})
}
