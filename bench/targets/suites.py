"""Whole suites: their speed, and that sharing a worker moves no mean."""

import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nights import call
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
    return Night(seconds, {point: row["mean_us"] for point, row in rows.items()})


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


def suites(sweep: Sweep) -> Iterator[Check]:
    """A suite (whole process; the median of 4 runs)"""
    with tempfile.TemporaryDirectory() as folder:
        small = Path(folder, "small.yaml")
        small.write_text(SMALL)
        seconds = statistics.median(run_suite(sweep.binary, small).seconds for _ in range(4))
    yield Check("20 small sweeps (saxpy and saxpy-vec4, 2^14 to 2^23 threads, 6 sizes)", f"{seconds:.2f} s")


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
