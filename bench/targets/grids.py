"""How near the launch that `sweep profile` advises comes to the best of all grids and blocks."""

import csv
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from runs import Check, Sweep

KERNELS = ("triad", "copy4", "smooth", "gather", "waves", "dot", "largest", "histogram", "escapes", "row_sums")


def grids(sweep: Sweep) -> Iterator[Check]:
    """The advised launch against an exhaustive search, on bench/targets/grids.cu"""
    with tempfile.TemporaryDirectory() as folder:
        program = str(Path(folder, "grids"))
        # -arch=native embeds no PTX, and a kernel that has shared memory then gets no larger block.
        capability = subprocess.check_output(["nvidia-smi", "--id=0", "--query-gpu=compute_cap", "--format=csv,noheader"], text=True)
        subprocess.run(["nvcc", "-O3", "-arch=sm_" + capability.strip().replace(".", ""), "-o", program, str(Path(__file__).with_name("grids.cu"))], check=True)
        for kernel in KERNELS:
            out = Path(folder, kernel)
            subprocess.run([sweep.binary, "profile", "--out", str(out), "--", program, kernel], check=True, capture_output=True)
            row = next(csv.DictReader((out / "profile.csv").read_text().splitlines()))
            grid, block = row["best_grid"] or row["current_grid"], row["best_block"] or row["current_block"]
            best_grid, best_block, best_us, us = subprocess.check_output([program, kernel, grid, block], text=True).split()
            loss = float(us) / float(best_us) - 1
            measured = f"<<<{grid}, {block}>>> {float(us):.1f} µs against <<<{best_grid}, {best_block}>>> {float(best_us):.1f}: {loss:+.1%} {row['reason']}"
            yield Check(kernel, measured.strip(), "≤ 3%", loss <= 0.03)
