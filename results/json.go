package results

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	fastjson "github.com/goccy/go-json" // it reads seven times as fast

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// FileName is the record's name inside a result folder.
const FileName = "result.json"

// WriteJSON writes the record. It adds the Summary and the Effects for scripts; Load ignores those and trusts the samples.
func (r *Run) WriteJSON(w io.Writer) error {
	var effects []Effect
	if !r.Partial { // which is saved often
		effects = Effects(r)
	}
	data, err := json.MarshalIndent(struct {
		*Run
		Summary Summary  `json:"summary"`
		Effects []Effect `json:"effects,omitempty"`
	}{r, r.Summarize(), effects}, "", "  ")
	if err != nil {
		return err
	}
	_, err = w.Write(joinNumberLines(data))
	return err
}

// joinNumberLines puts each array of numbers on one line. In indented JSON, only such an element starts a line with a digit.
func joinNumberLines(indented []byte) []byte {
	joined := make([]byte, 0, len(indented))
	inArray := false
	for line := range bytes.Lines(indented) {
		text := bytes.TrimSpace(line)
		isNumber := text[0] >= '0' && text[0] <= '9'
		if isNumber || inArray {
			joined = append(append(joined[:len(joined)-1], text...), '\n')
		} else {
			joined = append(joined, line...)
		}
		inArray = isNumber
	}
	return append(joined, '\n')
}

// Load reads a result folder or its result.json.
func Load(path string) (*Run, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, FileName)
	}
	data, err := plainfile.ReadFileOrPipe(path, limit.RecordBytes)
	if err != nil {
		return nil, err
	}
	var run Run
	if err := decodeRecord(data, &run, &run.Format, "sweep result", FileName); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &run, nil
}

type record interface{ validate() error }

// decodeRecord reads into a record, of which format is a field. The other two are what it is, and what the user should name.
func decodeRecord(data []byte, into record, format *int, noun, source string) error {
	err := unmarshal(data, into)
	if *format > FormatVersion {
		return fmt.Errorf("has format %d, and this sweep reads up to %d; use a newer sweep", *format, FormatVersion)
	}
	if err == nil {
		err = into.validate()
	}
	if err != nil {
		return fmt.Errorf("not a whole %s (%w); name a %s as sweep wrote it", noun, err, source)
	}
	return nil
}

// unmarshal keeps what it has read before an error. The format comes first, so a newer one is still recognised.
func unmarshal(data []byte, into record) error {
	data = plainfile.ToUTF8(data)
	if bytes.Count(data, []byte("{")) > limit.RecordObjects || bytes.Count(data, []byte(",")) > limit.RecordValues {
		return fmt.Errorf("it has more than the limit of %s or %s", count.Of(limit.RecordObjects, "object"), count.Of(limit.RecordValues, "value"))
	}
	err := fastjson.Unmarshal(data, into)
	at := func(offset int64) int { return plainfile.LineAt(string(data), min(int(offset), len(data))) }
	if syntax, ok := errors.AsType[*fastjson.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", at(syntax.Offset), err)
	} else if misfit, ok := errors.AsType[*fastjson.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: %s does not fit %s", at(misfit.Offset), misfit.Value, cmp.Or(misfit.Field, "here"))
	}
	return err
}
