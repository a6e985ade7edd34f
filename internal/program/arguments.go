package program

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
)

// readExtremeArguments sets each group's ExtremeArguments, from all the processes of a run.
func readExtremeArguments(folder string, groups []*LaunchGroup) error {
	return eachFile(folder, "arguments-", func(path string) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("reading the program's arguments: %w", err)
		}
		var all argumentRanges
		if binary.Read(bytes.NewReader(data), binary.NativeEndian, &all) != nil {
			return nil // the process was killed as it made the file, or the disk is full
		}
		if i := slices.IndexFunc(groups, func(g *LaunchGroup) bool { return g.key == all.Key }); i >= 0 {
			groups[i].ExtremeArguments = append(groups[i].ExtremeArguments, all.extremes()...)
		}
		return nil
	})
}

// extremes puts the greatest first, since a larger problem is the likelier to need a larger block.
func (a *argumentRanges) extremes() [][]byte {
	var greatest, least [][]byte
	for i := range min(a.Count, mostRanges) {
		greatest, least = append(greatest, encode(a.Ranges[i].Greatest)), append(least, encode(a.Ranges[i].Least))
	}
	// A process whose arguments never change has no ranges, but they can still differ from the saved launch's.
	return slices.Concat(greatest, least, [][]byte{encode(a.First)})
}
