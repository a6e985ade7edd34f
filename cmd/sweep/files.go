package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/blocksweep/blocksweep/internal/printable"
	"github.com/blocksweep/blocksweep/results/chart"
)

// file is one to be written.
type file struct {
	name   string
	render func(io.Writer) error
}

// writeFile replaces a file whole or not at all.
func writeFile(path string, render func(io.Writer) error) error {
	return replaceFile(path, render, func() error { return nil })
}

// replaceFile calls makeWay once the new content is on the disk, and before it takes the old one's place.
func replaceFile(path string, render func(io.Writer) error, makeWay func() error) (err error) {
	defer func() {
		if cause, ok := errors.AsType[*fs.PathError](err); ok { // whose path is the temporary file's
			err = fmt.Errorf("cannot write %s: %w; check the disk and the folder, or choose another", path, cause.Err)
		} else if err != nil {
			err = fmt.Errorf("cannot write %s: %w", path, err)
		}
	}()
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }() // the error before it is the one that explains
	content := bufio.NewWriterSize(pending, 1<<16)
	if err = cmp.Or(render(content), content.Flush(), pending.Sync()); err != nil {
		return err
	}
	if err := makeWay(); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

// leftoverPattern matches the temporary files of a sweep that was killed while it wrote.
var leftoverPattern = regexp.MustCompile(`^\.(?:probe\d+|(?:result|suite|chart|overview|report|summary|junit|benchstat|github-benchmark|compar.*)\.[a-z]{2,4}\d{12,})$`)

// removeLeftovers is for a folder that no other sweep can be writing into.
func removeLeftovers(dir string) {
	entries, _ := os.ReadDir(dir) // a leftover does no harm
	for _, entry := range entries {
		if leftoverPattern.MatchString(entry.Name()) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// writeFiles renders them side by side, and writes all that it can.
func writeFiles(dir string, files []file) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range files {
		group.Go(func() error { return writeFile(filepath.Join(dir, f.name), f.render) })
	}
	return group.Wait()
}

func makeFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return unwritable(err)
	}
	return nil
}

// saveAndSay is for a few files that belong to no record, so their folder needs no lock.
func saveAndSay(dir string, files []file) error {
	if err := makeFolder(dir); err != nil {
		return err
	}
	if err := writeFiles(dir, files); err != nil {
		return environment(err)
	}
	var paths []string
	for _, f := range files {
		paths = append(paths, filepath.Join(dir, f.name))
	}
	printNote("Saved " + strings.Join(paths, ", "))
	return nil
}

func removeFiles(dir string, names []string) (err error) {
	for _, name := range names {
		if info, statErr := os.Lstat(filepath.Join(dir, name)); statErr == nil && !info.IsDir() {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		}
	}
	return err
}

// removeFolder takes away what an earlier run wrote, and then the folder if nothing else is in it.
func removeFolder(dir string, names []string) error {
	err := removeFiles(dir, names)
	removeLeftovers(dir)
	_ = syscall.Rmdir(dir) // refuses one that holds anything
	return err
}

func chartFlag() cli.Flag {
	return &cli.StringFlag{Name: "chart", Usage: "also draw the charts in these `FORMATS`: svg, pdf or svg,pdf"}
}

// charts always has PNG.
func (r *flagReader) charts() []chart.Format {
	formats := []chart.Format{chart.PNG}
	for name := range strings.FieldsFuncSeq(strings.ToLower(r.c.String("chart")), func(r rune) bool { return r == ',' || r == ' ' }) {
		if !slices.Contains(chart.Formats(), chart.Format(name)) {
			r.fail(fmt.Errorf("--chart: %q is no format; choose svg, pdf or svg,pdf", name))
		} else if !slices.Contains(formats, chart.Format(name)) {
			formats = append(formats, chart.Format(name))
		}
	}
	return formats
}

func chartFiles(stem string, formats []chart.Format, draw func(io.Writer, chart.Format) error) (files []file) {
	for _, format := range formats {
		files = append(files, file{stem + "." + string(format), func(w io.Writer) error { return draw(w, format) }})
	}
	return files
}

// withHeld adds the formats that a folder has a chart in already, so that none is left stale.
func withHeld(formats []chart.Format, dir, stem string) []chart.Format {
	return slices.DeleteFunc(chart.Formats(), func(f chart.Format) bool {
		return !slices.Contains(formats, f) && missing(filepath.Join(dir, stem+"."+string(f)))
	})
}

func printNote(note string) {
	if note != "" {
		fmt.Fprintln(os.Stderr, printable.Text(note))
	}
}
