// Package capture saves one launch of a running program in a folder, and produces workloads from it.
// docs/profile.md describes the folder.
package capture

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/plainfile"
)

// Format is the version of the folder that this package writes.
const Format = 1

// The files of a capture. The manifest is written last.
const (
	ManifestName                  = "capture.json"
	codeFileName                  = "code.bin"
	beforeFileName, afterFileName = "before.bin", "after.bin"
)

// Capture is a saved launch.
type Capture struct {
	Dir string `json:"-"`

	Symbol            string                    `json:"symbol"`
	Launch            workload.Geometry         `json:"launch"`
	Attributes        workload.LaunchAttributes `json:"attributes"`
	Arguments         [][]byte                  `json:"arguments"`
	Regions           []workload.Region         `json:"regions"`
	NotCaptured       string                    `json:"missing,omitempty"`
	LaunchInProgramUS float64                   `json:"program_us"`
	Files             map[string]fileSum        `json:"files"`

	// IgnoresThreadIdx has the sides of threadIdx that the code is known never to read.
	IgnoresThreadIdx [3]bool `json:"ignores_side,omitzero"`
	// OtherArgumentSets are those of some other launches with the same geometry, but with this one's pointers.
	OtherArgumentSets [][][]byte `json:"other_arguments,omitempty"`
	unreadWords       [][]bool   // of each argument; nil if that is not known
	hasPoolParts      bool       // in the place of whole allocations
	// FirstSweep is nil until the launch has been swept.
	FirstSweep *Findings `json:"found,omitempty"`
}

// Findings are what the first sweep learned, so that every later one measures the same.
type Findings struct {
	Rule          workload.GeometryRule `json:"rule"`
	CorrectBlocks []dim.Dim             `json:"blocks"` // that gave the program's result
	WarmCache     bool                  `json:"warm_cache"`
	Batched       bool                  `json:"batched,omitempty"`
}

type fileSum struct {
	Bytes int64  `json:"bytes"`
	CRC   uint32 `json:"crc32c"`
}

// manifest keeps the capture as text, so that its checksum does not depend on this release's fields.
type manifest struct {
	Format  int             `json:"format"`
	CRC     uint32          `json:"crc32c"`
	Capture json.RawMessage `json:"capture"`
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// IsFolderOrManifest reports whether a path names a capture, whole or not, or its manifest.
func IsFolderOrManifest(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (info.IsDir() || info.Name() == ManifestName)
}

// SaveManifest replaces the manifest.
func (c *Capture) SaveManifest() error {
	text, err := json.Marshal(c)
	if err == nil {
		text, err = json.MarshalIndent(manifest{Format, crc32.Checksum(text, castagnoli), text}, "", "  ")
	}
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(c.Dir, ManifestName), append(text, '\n'), 0o600, renameio.WithTempDir(c.Dir))
}

// Load reads a capture, and checks every byte of it.
func Load(path string) (*Capture, error) {
	c := &Capture{Dir: path}
	if filepath.Base(path) == ManifestName {
		c.Dir = filepath.Dir(path)
	}
	data, err := plainfile.Read(filepath.Join(c.Dir, ManifestName), limit.ManifestBytes)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%s is a folder with no %s; name a kernel's file, or one of the folders in `captures` that `sweep profile --keep-captures` writes", path, ManifestName)
	} else if err != nil {
		return nil, err
	}
	var m manifest
	if err = json.Unmarshal(plainfile.ToUTF8(data), &m); m.Format > Format {
		return nil, fmt.Errorf("the capture %s has format %d, and this sweep reads up to %d; use a newer sweep", c.Dir, m.Format, Format)
	}
	if err == nil {
		err = c.decode(m)
	}
	if err != nil {
		return nil, fmt.Errorf("the capture %s is damaged (%w); copy the whole folder again, or make a new one with `sweep profile`", c.Dir, err)
	}
	return c, nil
}

func (c *Capture) decode(m manifest) error {
	var text bytes.Buffer
	if m.Format < 1 || json.Compact(&text, m.Capture) != nil || crc32.Checksum(text.Bytes(), castagnoli) != m.CRC {
		return errors.New(ManifestName + " does not match its checksum")
	}
	if err := json.Unmarshal(m.Capture, c); err != nil {
		return err
	}
	if !c.isValid() {
		return errors.New(ManifestName + " describes no possible launch")
	}
	for _, name := range []string{codeFileName, beforeFileName, afterFileName} {
		if err := c.checkFile(name); err != nil {
			return err
		}
	}
	return nil
}

func (c *Capture) isValid() bool {
	within := func(at, bytes, room int64) bool { return at >= 0 && bytes > 0 && bytes <= room-at }
	fits := func(d dim.Dim, most int) bool { return min(d.X, d.Y, d.Z) >= 1 && max(d.X, d.Y, d.Z) <= most }
	var end uint64
	for _, r := range c.Regions {
		if !within(r.FileOffset, r.Bytes, c.Files[beforeFileName].Bytes) || r.GuessedFloatType != 0 && (!r.GuessedFloatType.IsFloat() || r.GuessedFloatType > element.F64) ||
			slices.ContainsFunc(r.Changes, func(d workload.ChangedRange) bool {
				return !within(d.RegionOffset, d.Bytes, r.Bytes) || !within(d.FileOffset, d.Bytes, c.Files[afterFileName].Bytes)
			}) {
			return false
		}
		if r.Symbol == "" {
			if r.Address < max(end, 1) || r.Address > highestAddress {
				return false
			}
			end = r.Address + uint64(r.Bytes)
		}
	}
	for _, other := range c.OtherArgumentSets {
		if !slices.EqualFunc(other, c.Arguments, func(a, b []byte) bool { return len(a) == len(b) }) {
			return false
		}
	}
	for option := range c.Attributes.JITOptions {
		if !slices.Contains(workload.NumericJITOptions, option) {
			return false
		}
	}
	if caches := c.Attributes.Caches; caches.CarveOutPct < 0 || caches.CarveOutPct > 100 || min(caches.Window.Bytes, caches.Window.PersistingL2Bytes) < 0 {
		return false
	}
	if cluster := c.Attributes.Cluster; cluster != (dim.Dim{}) && !fits(cluster, limit.ClusterSide) {
		return false
	}
	return c.Symbol != "" && fits(c.Launch.Block, dim.MaxBlockThreads) && fits(c.Launch.Grid, 1<<31-1) && c.Launch.SharedBytes >= 0
}

func (c *Capture) checkFile(name string) error {
	path := filepath.Join(c.Dir, name)
	info, err := plainfile.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return errors.New(name + " is missing")
	} else if err != nil {
		return err
	} else if want := c.Files[name].Bytes; info.Size() != want {
		return fmt.Errorf("%s has %d bytes, not %d", name, info.Size(), want)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	sum := crc32.New(castagnoli)
	if _, err = io.Copy(sum, file); err == nil && sum.Sum32() != c.Files[name].CRC {
		return errors.New(name + " does not match its checksum")
	}
	return err
}

// Remove takes away a capture's files, and then its folder if nothing else is in it.
func Remove(dir string) {
	for _, name := range []string{ManifestName, codeFileName, beforeFileName, afterFileName, ""} {
		_ = os.Remove(filepath.Join(dir, name)) // whoever needs the name reports what is left
	}
}
