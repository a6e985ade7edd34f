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
	"slices"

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
		effects = r.Effects()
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
	data, err := plainfile.ReadStream(path, limit.RecordBytes)
	if err != nil {
		return nil, err
	}
	run, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return run, nil
}

func decode(data []byte) (*Run, error) {
	var run Run
	err := unmarshal(data, &run)
	if run.Format > Format {
		return nil, newerFormat(run.Format)
	}
	if err == nil {
		err = run.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("not a whole sweep result (%w); name a %s as sweep wrote it", err, FileName)
	}
	return &run, nil
}

// unmarshal keeps what it has read before an error. The format comes first, so a newer one is still recognised.
func unmarshal[T Run | Suite | Profile](data []byte, record *T) error {
	data = plainfile.UTF8(data)
	if bytes.Count(data, []byte("{")) > limit.RecordObjects || bytes.Count(data, []byte(",")) > limit.RecordValues {
		return fmt.Errorf("it has more than the limit of %s or %s", count.Of(limit.RecordObjects, "object"), count.Of(limit.RecordValues, "value"))
	}
	err := fastjson.Unmarshal(data, record)
	at := func(offset int64) int { return plainfile.LineAt(string(data), min(int(offset), len(data))) }
	if syntax, ok := errors.AsType[*fastjson.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", at(syntax.Offset), err)
	} else if misfit, ok := errors.AsType[*fastjson.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: %s does not fit %s", at(misfit.Offset), misfit.Value, cmp.Or(misfit.Field, "here"))
	}
	return err
}

func newerFormat(format int) error {
	return fmt.Errorf("has format %d, and this sweep reads up to %d; use a newer sweep", format, Format)
}

func (r *Run) validate() error {
	if r.Format < 1 {
		return errors.New(`no "format"`)
	}
	if len(r.Points) == 0 {
		return errors.New("no points")
	}
	if r.Started.IsZero() || r.Device.Name == "" || r.Kernel.Name == "" || r.Kernel.Threads < 1 {
		return errors.New("its date, device, kernel or thread count is missing")
	}
	if !slices.Contains(Axes(), r.Settings.Vary) {
		return fmt.Errorf("it varies %q, which is no axis", r.Settings.Vary)
	}
	if mode := r.TimingMode(); mode != Single && mode != Batch {
		return fmt.Errorf("its timing is %q, which is neither single nor batch", mode)
	}
	if r.Device.SMs < 1 || r.Device.Limits.WarpsPerSM < 1 {
		return errors.New("its GPU has no SMs or no warps")
	}
	if err := r.Timing.Floor.validate(); err != nil {
		return fmt.Errorf("its floor %w", err)
	}
	if r.Ceilings != nil && !r.Ceilings.Whole() {
		return errors.New("its ceilings are impossible")
	}
	seen := map[Configuration]bool{}
	for _, p := range r.Points {
		// The driver may keep as many blocks resident with two amounts of padding.
		c := p.Configuration(r.Settings.Vary)
		if seen[c] && !p.Padded() {
			return fmt.Errorf("%s is listed twice", r.Settings.Vary.Name(&p))
		}
		seen[c] = true
	}
	points := slices.Concat(r.Points, r.Padded)
	if r.Suggested != nil {
		points = append(points, *r.Suggested)
	}
	for _, p := range points {
		if err := p.validate(); err != nil {
			return fmt.Errorf("block %s %w", p.Label(), err)
		}
	}
	return r.validateTuning()
}

func (p Point) validate() error {
	switch {
	case min(p.BlockDim().X, p.BlockDim().Y, p.BlockDim().Z) < 1 || p.BlockDim().Count() != p.Block:
		return errors.New("is not a block size")
	case !slices.Contains([]Status{OK, Skipped, Wrong, Fault, Timeout, NotRun}, p.Status):
		return fmt.Errorf("has the unknown status %q", p.Status)
	case p.Status == OK && len(p.Samples.TimeUS) == 0:
		return errors.New("is ok but has no samples")
	case p.Status == OK && (p.Grid < 1 || p.Threads < 1 || p.Occupancy.BlocksPerSM < 1 || p.Occupancy.Percent <= 0):
		return errors.New("is ok but has no grid, threads or resident blocks")
	case p.Activity != nil && !p.Activity.possible():
		return errors.New("has an impossible achieved occupancy")
	case p.Counts != nil && !p.Counts.possible(), p.Counters != nil && !p.Counters.possible():
		return errors.New("has impossible counts")
	case p.Energy != nil && !p.Energy.possible():
		return errors.New("has an impossible energy")
	}
	return cmp.Or(p.Samples.validate(), p.Empty.validate())
}

func (a Activity) possible() bool {
	shares := []float64{a.AchievedPct, a.BarrierPct, *cmp.Or(a.SteadyPct, new(0.0))}
	return slices.Min(shares) >= 0 && slices.Max(shares) <= 100 && a.SpreadPct >= 0
}

func (e Energy) possible() bool {
	return min(e.Joules, e.Watts) >= 1e-12 && max(e.Joules, e.Watts) <= 1e12
}

// possibleTime is wider than any real time, and narrow enough that no statistic or axis overflows.
func possibleTime(us float64) bool { return us >= 1e-3 && us <= 1e12 }

func (s Samples) validate() error {
	switch times := s.TimeUS; {
	case len(s.Round) != len(times), len(s.SMMHz) != 0 && len(s.SMMHz) != len(times):
		return errors.New("has sample arrays of different lengths")
	case slices.ContainsFunc(times, func(us float64) bool { return !possibleTime(us) }), s.TickUS < 0 || s.TickUS > 1e6:
		return errors.New("has an impossible time")
	}
	return nil
}
