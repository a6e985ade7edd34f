"""Whole suites against their targets: their speed beside the first release's, and that sharing a worker moves no mean."""

import json
import math
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from nights import ROOT, call
from runs import Check, Sweep

Point = tuple[str, int]  # a sweep's ID, and a row of it
Means = dict[Point, float]

SMALL_SIZES = ", ".join(f"2^{exponent}" for exponent in range(14, 24))
SMALL = f"""blocks: 32,64,128,256,512,1024
kernels:
- {{kernel: saxpy, sizes: [{SMALL_SIZES}]}}
- {{kernel: saxpy-vec4, sizes: [{SMALL_SIZES}]}}
"""
# Each comes first once, and follows each of the others once. moveout reaches the power limit.
ORDERS = ("saxpy integrate stencil moveout", "integrate moveout saxpy stencil", "moveout stencil integrate saxpy", "stencil saxpy moveout integrate")


@dataclass(frozen=True)
class Night:
    seconds: float
    means_us: Means
    samples: int


def run_suite(binary: str, suite: Path) -> Night:
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        call(binary, "run", suite, "--out", out, allowed=(0,))
        seconds = time.perf_counter() - began
        rows = {
            (record.parent.name, i): row["measured"]
            for record in Path(out).glob("*/result.json")
            for i, row in enumerate(json.loads(record.read_text())["summary"]["rows"])
            if row["measured"]
        }
    return Night(seconds, {point: row["mean_us"] for point, row in rows.items()}, sum(row["samples"] for row in rows.values()))


def average(nights: Sequence[Night]) -> Means:
    return {point: statistics.mean(night.means_us[point] for night in nights) for point in nights[0].means_us}


def describe(means: Means, others: Means) -> tuple[str, bool]:
    """Says how far two sets of means are apart, and whether all are within 1%."""
    changes = {point: means[point] / others[point] - 1 for point in others}
    worst = max(changes, key=lambda point: abs(changes[point]))
    within = sum(abs(change) <= 0.01 for change in changes.values())
    text = (
        f"{within} of {len(changes)} within 1%; median {statistics.median(changes.values()):+.2%}, "
        f"worst {changes[worst]:+.2%} (of {others[worst]:.1f} µs)"
    )
    return text, within == len(changes)


def surely_moved(point: Point, ours: Sequence[Night], theirs: Sequence[Night]) -> bool:
    """A kernel of a few microseconds varies by more than 1% from one process to the next."""
    now, before = ([night.means_us[point] for night in nights] for nights in (ours, theirs))
    error = math.sqrt(statistics.variance(now) / len(now) + statistics.variance(before) / len(before))
    return abs(statistics.mean(now) - statistics.mean(before)) > 0.01 * statistics.mean(before) + 2 * error


def beside_earlier(name: str, suite: Path, binaries: tuple[str, str], runs: int, target: float) -> Iterator[Check]:
    turns = [[run_suite(binary, suite) for binary in binaries] for _ in range(runs)]
    ours, theirs = [turn[0] for turn in turns], [turn[1] for turn in turns]
    now, before = (statistics.median(night.seconds for night in nights) for nights in (ours, theirs))
    yield Check(f"{name}, {runs} runs of each", f"{now:.2f} against {before:.2f} s: {now / before:.2f}×", f"≤ {target}×", now <= target * before)
    samples = [round(statistics.mean(night.samples for night in nights)) for nights in (ours, theirs)]
    yield Check("its samples", f"{samples[0]:,} against {samples[1]:,}")
    yield Check("its means, averaged over the runs", describe(average(ours), average(theirs))[0])
    yield Check("half the first release's runs against its others", describe(average(theirs[::2]), average(theirs[1::2]))[0])
    means_now, means_before = average(ours), average(theirs)
    moved = [f"{point[0]}, row {point[1] + 1}: {means_now[point]:.2f} against {mean_us:.2f} µs"
             for point, mean_us in means_before.items() if surely_moved(point, ours, theirs)]
    yield Check("means beyond 1% by more than two standard errors", f"{len(moved)} of {len(theirs[0].means_us)}" + "".join(f"; {text}" for text in moved), "0", not moved)


def suites(sweep: Sweep) -> Iterator[Check]:
    """Suites beside the first release, in turns (whole process; the median time)"""
    if sweep.earlier is None:
        yield Check("not measured", "name its binary with --earlier")
        return
    binaries = (sweep.binary, sweep.earlier)
    with tempfile.TemporaryDirectory() as folder:
        small = Path(folder, "small.yaml")
        small.write_text(SMALL)
        yield from beside_earlier("20 small sweeps (saxpy and saxpy-vec4, 2^14 to 2^23 threads, 6 sizes)", small, binaries, 4, 0.33)
        # The first release times only single launches.
        nightly = Path(folder, "nightly.yaml")
        nightly.write_text((ROOT / "nightly" / "suite.yaml").read_text().replace(", timing: batch", ""))
        yield from beside_earlier("the nightly suite, with single launches", nightly, binaries, 4, 0.5)


def places(sweep: Sweep) -> Iterator[Check]:
    """A sweep's place in its suite (four kernels at their default sizes, in four orders)"""
    by_place: list[Means] = [{} for _ in ORDERS]
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "suite.yaml")
        for order in ORDERS:
            kernels = order.split()
            suite.write_text(f"kernels: [{', '.join(kernels)}]\n")
            for point, mean_us in run_suite(sweep.binary, suite).means_us.items():
                by_place[kernels.index(point[0])][point] = mean_us
    for place, means in zip(("second", "third", "fourth"), by_place[1:], strict=True):
        text, met = describe(means, by_place[0])
        yield Check(f"{place} against first", text, "all", met)
