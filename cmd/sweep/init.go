//go:build cgo

package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/cmdline"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/kernel/draft"
	"github.com/blocksweep/blocksweep/internal/kernel/t1"
	"github.com/blocksweep/blocksweep/internal/plainfile"
)

// draftSpec writes paths as seen from a folder, so that the spec keeps working when it is moved with its sources.
func draftSpec(c *cli.Context, folder string) (draft.Draft, error) {
	bar := cmdline.NewProgressBar()
	planner := newPlanner(c, bar.Show)
	defer planner.Runner.Close()
	asked := requestFromSourceFlags(c, c.Args().First())
	if t1.IsT1Path(asked.Kernel) {
		text, err := planner.SpecOfT1(c.Context, asked, folder)
		return draft.Draft{FileStem: plainfile.Stem(asked.Kernel), YAML: string(text)}, err
	}
	code, source, err := planner.CompileForSignature(c.Context, asked)
	if bar.Clear(); err != nil {
		return draft.Draft{}, err
	}
	source.Path = plainfile.RelativeToUnlessAbs(folder, source.Path)
	for i := range source.Include {
		source.Include[i] = plainfile.RelativeToUnlessAbs(folder, source.Include[i])
	}
	return draft.New(code, source), nil
}

func runInit(c *cli.Context) error {
	if c.NArg() != 1 {
		return usageError(c, "name one file, as in `sweep init model.cu`")
	}
	if out := c.String("out"); c.IsSet("out") && out != "-" && !plainfile.HasExtension(out, plainfile.SpecExtensions) {
		return fmt.Errorf("--out: %q is not the name of a spec; end it in .yaml", out)
	}
	folder := filepath.Dir(c.String("out"))
	d, err := draftSpec(c, folder)
	if err != nil {
		return err
	}
	path := cmp.Or(c.String("out"), d.FileStem+".yaml")
	if path == "-" {
		return printText(d.YAML)
	}
	if !store.IsMissing(path) && !c.Bool("force") {
		return fmt.Errorf("%s exists; choose another --out, or replace it with --force", path)
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return blameMachine(fmt.Errorf("cannot write the spec: %w; choose another --out", err))
	}
	if err := store.WriteFile(path, func(w io.Writer) error { _, err := io.WriteString(w, d.YAML); return err }); err != nil {
		return err
	}
	next := "Check it, then run"
	if len(d.TODOs) > 0 {
		next = "Fill in the lines marked TODO:\n  " + strings.Join(d.TODOs, "\n  ") + "\nThen run"
	}
	printNote(fmt.Sprintf("Saved %s. %s: sweep --kernel %s", path, next, shellescape.Quote(path)))
	return nil
}
