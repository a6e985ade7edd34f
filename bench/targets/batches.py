"""Batch timing and energy against a plain CUDA program."""

import json
import statistics
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nights import REGRESSED, REGRESSION, call, read, tally
from runs import Check, Sweep


@contextmanager
def plain_program() -> Iterator[Callable[[str], float]]:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "plain")
        call("nvcc", "-O2", "-arch=native", "-o", program, Path(__file__).with_name("plain.cu"), "-lnvidia-ml", allowed=(0,))
        yield lambda words: float(subprocess.check_output([program, *words.split()]))


def batches(sweep: Sweep) -> Iterator[Check]:
    """--timing batch against a plain CUDA program's graph (saxpy; `bench/targets/plain.cu`)"""
    with plain_program() as plain:
        for cache in ("warm", "cold"):
            for exponent in (12, 18, 22):
                run = sweep("saxpy", "--threads", f"2^{exponent}", "--timing", "batch", "--cache", cache)
                for block in (256, 1024):
                    ours, theirs = run.mean_us[block], plain(f"graph {cache} {exponent} {block}")
                    allowed = max(0.05 * theirs, 0.1)
                    yield Check(f"2^{exponent} threads, block {block}, {cache}", f"{ours:.3f} against {theirs:.3f} µs: {ours - theirs:+.3f}",
                                f"within {allowed:.2f}", abs(ours - theirs) <= allowed)
    for cache in ("warm", "cold"):
        runs = [sweep("saxpy", "--threads", "2^18", "--timing", "batch", "--cache", cache) for _ in range(10)]
        means = {block: [run.mean_us[block] for run in runs] for block in runs[0].mean_us}
        furthest, block = max((max(abs(us / statistics.mean(times) - 1) for us in times), block) for block, times in means.items())
        widest = max(max(times) / min(times) - 1 for times in means.values())
        yield Check(f"ten runs at 2^18, {cache}: the furthest of any size's means from their average",
                    f"{furthest:.2%} (block {block}); lowest to highest {widest:.2%}", "≤ 1%", furthest <= 0.01)
    yield Check("a whole sweep of those 32 sizes, cold", f"{statistics.median(run.wall_seconds for run in runs):.2f} s")


def short_regressions(sweep: Sweep) -> Iterator[Check]:
    """A kernel of 5 µs with --timing batch (`chain` of `bench/targets/regressed.cu`, 2^12 threads; each run a new process)"""
    command = [sweep.binary, "--kernel", REGRESSED, "--entry", "chain", "--threads", "2^12", "--blocks", "32..256:32", "--timing", "batch", "-DLIVE=4"]

    def best_us(steps: int, out: Path) -> float:
        call(*command, f"-DSTEPS={steps}", "--out", out)
        summary = json.loads((out / "result.json").read_text())["summary"]
        return float(summary["rows"][summary["best_row"]]["measured"]["mean_us"])

    def pair(old_steps: int, new_steps: int) -> tuple[int, Counter[str], list[float], float]:
        with tempfile.TemporaryDirectory() as folder:
            old, new = Path(folder, "old"), Path(folder, "new")
            us = best_us(old_steps, old)
            code, c = call(*command, f"-DSTEPS={new_steps}", "--out", new, "--baseline", old), read(new)
            return code, c.sizes, c.changes_pct, us

    # A launch has a cost of its own, so the steps for a time are read from a line. The loop is unrolled by 10.
    with tempfile.TemporaryDirectory() as folder:
        line = statistics.linear_regression([best_us(steps, Path(folder, str(steps))) for steps in (1000, 2000)], (1000, 2000))
    usual, slower = (10 * round((line.intercept + line.slope * us) / 10) for us in (5, 5.25))
    for what, steps, trials, wanted in (("5% slower", slower, 10, 10), ("unchanged", usual, 20, 0)):
        codes, sizes, changes, times = zip(*(pair(usual, steps) for _ in range(trials)), strict=True)
        raised, pcts = codes.count(REGRESSION), [pct for some in changes for pct in some]
        yield Check(what, f"raised in {raised} of {trials}; from {statistics.median(times):.2f} µs by {statistics.median(pcts):+.1f}% "
                    f"({min(pcts):+.1f} to {max(pcts):+.1f}); sizes: {tally(sum(sizes, Counter()))}", f"{wanted} of {trials}", raised == wanted)


def energy(sweep: Sweep) -> Iterator[Check]:
    """--energy over 8 sizes, against a plain program's five seconds at one size (`bench/targets/plain.cu`)"""
    flags = ("--blocks", "32,64,128,256,384,512,704,1024")
    with plain_program() as plain:
        for kernel in ("saxpy", "moveout"):
            without, run = sweep(kernel, *flags), sweep(kernel, *flags, "--energy")
            for block in (32, 256, 704):
                ours, theirs = run.joules[block], plain(f"energy {kernel} {block}")
                yield Check(f"{kernel}, block {block}", f"{1e3 * ours:.1f} against {1e3 * theirs:.1f} mJ: {ours / theirs - 1:+.1%}",
                            "within 5%", abs(ours / theirs - 1) <= 0.05)
            each = (run.wall_seconds - without.wall_seconds) / len(run.joules)
            yield Check(f"{kernel}: the time that it adds", f"{each:.3f} s a size", "≤ 0.5 s", each <= 0.5)
