"""The model's targets, on kernels that are not this project's.

The folder that --others names holds:
  shaped/, aside/     specs and captures: those that the model was shaped on, and those that were set aside before that
  measured/           gets the results

Each sweep runs with --counters. The counters are then taken out of its record, so that they judge an explanation that has not seen them.
"""

import csv
import json
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from runs import Check, Sweep, label

LEAST_US, LEAST_LOSS_PCT, NEGLIGIBLE_PCT, BUSY_PCT = 50, 10, 3, 70


class Counters(TypedDict):
    busy_pct: dict[str, float]
    stall_pct: dict[str, float]
    l2_link_pct: float
    achieved_pct: float
    active_pct: float
    instructions: int
    lane_instructions: int
    sectors: int
    wavefronts: int
    l2_sectors: int
    dram_sectors: int


@dataclass(frozen=True)
class Size:
    row: dict[str, str]  # of result.csv
    counted_sectors: int
    counters: Counters | None

    def number(self, column: str) -> float:
        return float(self.row[column])


@dataclass(frozen=True)
class Kernel:
    name: str
    sizes: list[Size]
    best: Size

    def counts(self) -> bool:
        return self.best.number("mean_us") >= LEAST_US and max(size.number("loss_pct") for size in self.sizes) >= LEAST_LOSS_PCT

    def errors_pct(self) -> list[float]:
        return [100 * abs(size.number("predicted_us") / size.number("mean_us") - 1) for size in self.sizes if size.row["anchor"] == "false"]

    def unexplained_pct(self) -> float:
        slower = [size for size in self.sizes if size.number("loss_pct") > NEGLIGIBLE_PCT]
        return 100 * sum(max(0, size.number("loss_unexplained_pct")) for size in slower) / sum(size.number("loss_pct") for size in slower)


def read(binary: str, folder: Path) -> Kernel:
    record = json.loads((folder / "result.json").read_text())
    counters = [point.pop("counters", None) for point in record["points"]]
    with tempfile.TemporaryDirectory() as blind:
        Path(blind, "result.json").write_text(json.dumps(record))
        subprocess.run([binary, "report", blind], check=True, capture_output=True)
        rows = list(csv.DictReader(Path(blind, "result.csv").read_text().splitlines()))
    sizes = [Size(row, point.get("counts", {}).get("sectors", 0), seen) for row, point, seen in zip(rows, record["points"], counters, strict=True)]
    return Kernel(folder.name, [size for size in sizes if size.row["status"] == "ok"], sizes[record["summary"]["best_row"]])


def measure(sweep: Sweep, half: Path) -> list[Kernel]:
    out = half.parent / "measured" / half.name
    shutil.rmtree(out, ignore_errors=True)
    kernels = sorted([*half.glob("*.yaml"), *(manifest.parent for manifest in half.glob("*/capture.json"))])
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as suite:
        json.dump({"counters": True, "kernels": [str(kernel.resolve()) for kernel in kernels]}, suite)
        suite.flush()
        done = subprocess.run([sweep.binary, "run", suite.name, "--out", out], check=False, capture_output=True, text=True)
    if done.returncode > 1:  # with 1 some size was wrong, and the others still count
        raise SystemExit(done.stdout + done.stderr)
    return [read(sweep.binary, record.parent) for record in sorted(out.glob("*/result.json"))]


def contradicted(cause: str, size: Size, best: Size) -> bool:
    """Whether the counters show a size to have no more than the best of what its cause is said to be."""
    own, other = size.counters, best.counters
    assert own and other

    def more(amount: Callable[[Counters], float]) -> bool:
        return amount(own) > 1.01 * amount(other)

    def slots_used(s: Size, c: Counters) -> float:
        return c["achieved_pct"] / s.number("occupancy_pct") * (1 - c["stall_pct"].get("barrier", 0) / 100)

    waits_for_blocks = best.number("empty_kernel_us") > 0.7 * best.number("mean_us")
    return not {
        "dispatch": slots_used(size, own) < 0.95,
        "partial-warps": more(lambda c: c["instructions"] / c["lane_instructions"]),
        "idle-threads": more(lambda c: c["instructions"]) or slots_used(size, own) < slots_used(best, other),
        "extra-work": more(lambda c: c["instructions"]) or more(lambda c: c["wavefronts"]) or more(lambda c: c["sectors"]),
        "memory-access": more(lambda c: c["sectors"]) or more(lambda c: c["wavefronts"]) or more(lambda c: c["l2_sectors"]) or more(lambda c: c["dram_sectors"]),
        "l2-cache": more(lambda c: c["dram_sectors"]),
        "occupancy": own["achieved_pct"] < other["achieved_pct"],
        "contention": own["achieved_pct"] > other["achieved_pct"],
        "imbalance": own["active_pct"] < other["active_pct"] or slots_used(size, own) < slots_used(best, other),
        "drain": slots_used(size, own) < slots_used(best, other) + 0.05 or waits_for_blocks,
    }[cause]


def bounds(kernels: list[Kernel], what: str, link_is_l2: bool) -> Check:
    busy = {}
    for kernel in kernels:
        if counters := kernel.best.counters:
            units = dict(counters["busy_pct"])
            if link_is_l2:
                units["cache"] = max(units["cache"], counters.get("l2_link_pct", 0))
            if max(units.values()) > BUSY_PCT:
                busy[kernel.name] = (kernel.best.row["bound_by"], max(units, key=units.__getitem__))
    wrong = [f"{name} ({ours} for {theirs})" for name, (ours, theirs) in busy.items() if ours != theirs]
    return Check(what, f"{len(busy) - len(wrong)} of {len(busy)}" + (f"; not {', '.join(wrong)}" if wrong else ""), "4 in 5", 5 * len(wrong) <= len(busy))


def judge(kernels: list[Kernel]) -> Iterator[Check]:
    kernels, met = [kernel for kernel in kernels if kernel.counts()], 0
    for kernel in kernels:
        median, worst, unexplained = statistics.median(kernel.errors_pct()), max(kernel.errors_pct()), kernel.unexplained_pct()
        good = median <= 3 and worst <= 12 and unexplained <= 15
        met += good
        figures = f"{median:.1f}%, {worst:.0f}%, {unexplained:.0f}%"
        yield Check(f"{kernel.name} ({kernel.best.number('mean_us'):.0f} µs, {kernel.best.row['bound_by']})", figures if good else f"**{figures}**")
    yield Check("kernels within 3%, 12% and 15%", f"{met} of {len(kernels)}", "3 in 4", 4 * met >= 3 * len(kernels))

    seen = [(kernel, size, size.counters) for kernel in kernels for size in kernel.sizes if size.counters]
    stated = [(kernel, size) for kernel, size, _ in seen if size.row["main_cause"] not in ("none", "unexplained")]
    wrong = [f"{kernel.name} at {label(size.row)} ({size.row['main_cause']})" for kernel, size in stated if contradicted(size.row["main_cause"], size, kernel.best)]
    yield Check("causes that the counters contradict", f"{len(wrong)} of {len(stated)}" + (f": {', '.join(wrong)}" if wrong else ""), "0", not wrong)
    yield bounds(kernels, "`bound_by` is the busiest unit, where that is above 70%", link_is_l2=True)
    yield bounds(kernels, "the same, leaving out the link between L2's halves", link_is_l2=False)
    gap = max(abs(size.counted_sectors / counters["sectors"] - 1) for _, size, counters in seen)
    yield Check("counted sectors against the counters'", f"{gap:.1%} at most, over {len(seen)} sizes", "within 5%", gap <= 0.05)


def half(sweep: Sweep, name: str) -> Iterator[Check]:
    if sweep.others is None:
        yield Check("not measured", "name the folder with --others")
    else:
        yield from judge(measure(sweep, Path(sweep.others, name)))


def set_aside(sweep: Sweep) -> Iterator[Check]:
    """Others' kernels that were set aside: the prediction's median error, its worst, and the unexplained share of the loss"""
    return half(sweep, "aside")


def shaped_on(sweep: Sweep) -> Iterator[Check]:
    """Others' kernels that the model was shaped on: the same"""
    return half(sweep, "shaped")
