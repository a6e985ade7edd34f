"""Runs the sweep binary as a user would, or a command under Nsight Compute, and reads what they wrote."""

import csv
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    wall_seconds: float  # from starting the process to its exit, the worker's exit included
    peak_rss_mib: float  # of the larger of sweep and its worker
    mean_us: dict[int, float]
    joules: dict[int, float]  # empty without --energy
    best: int
    tied: set[int]
    retaken: int
    throttle_reasons: set[str]
    machine: str
    achieved_pct: dict[int, float]
    main_cause: dict[int, str]
    error: dict[str, float]  # of the prediction, as a share of the mean, by size or shape; anchors left out
    text: str


@dataclass(frozen=True)
class Check:
    what: str
    measured: str
    target: str = ""
    met: bool | None = None  # None for a figure that is given for context


def label(row: dict[str, str]) -> str:
    return row["block"] if row["block_x"] == row["block"] else f"{row['block_x']}x{row['block_y']}"


@dataclass(frozen=True)
class Sweep:
    binary: str
    whole_spaces: tuple[str, ...] = ()  # T1 files, to tune beside Kernel Tuner
    large_spaces: tuple[str, ...] = ()
    choices: str | None = None  # a folder of kernels, to launch through a header
    others: str | None = None  # a folder of kernels, to explain

    def __call__(self, kernel: str, *flags: str) -> Run:
        with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile("w+") as log:
            command = [self.binary, "--kernel", kernel, "--out", out, *flags]
            began = time.perf_counter()
            process = subprocess.Popen(command, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            wall_seconds = time.perf_counter() - began
            log.seek(0)
            text = log.read()
            if status != 0:
                raise SystemExit(f"{' '.join(command)} failed:\n{text}")
            record = json.loads(Path(out, "result.json").read_text())
            table = list(csv.DictReader(Path(out, "result.csv").read_text().splitlines()))
        rows = {int(row["block"]): row for row in table}
        summary, device = record["summary"], record["device"]
        return Run(
            wall_seconds=wall_seconds,
            peak_rss_mib=usage.ru_maxrss / 1024,
            mean_us={row["block"]: row["measured"]["mean_us"] for row in summary["rows"]},
            joules={block: float(row["joules"]) for block, row in rows.items() if row["joules"]},
            best=summary["best_block"],
            tied=set(summary["tied_blocks"]),
            retaken=sum(len(point["retaken"].get("time_us", [])) for point in record["points"]),
            throttle_reasons={reason for reading in record["telemetry"] for reason in reading["throttle_reasons"] or []},
            machine=f"{device['name']}, driver {device['driver_version']}, sweep {record['tool_version']}",
            achieved_pct={block: float(row["achieved_occupancy_pct"]) for block, row in rows.items()},
            main_cause={block: row["main_cause"] for block, row in rows.items()},
            error={label(row): float(row["predicted_us"]) / float(row["mean_us"]) - 1 for row in table if row["anchor"] == "false"},
            text=text,
        )


def ncu(kernel: str, metric: str, launches: int, command: list[str]) -> list[float]:
    """One metric for each of a command's first launches of a kernel."""
    with tempfile.NamedTemporaryFile("r") as log:
        subprocess.run(["ncu", "--target-processes", "all", "--clock-control", "none", "--kernel-name", kernel, "--launch-count", str(launches),
                        "--metrics", metric, "--csv", "--print-units", "base", "--log-file", log.name, *command], check=True, capture_output=True)
        values = [float(row["Metric Value"].replace(",", "")) for row in csv.DictReader(line for line in log if line.startswith('"'))]
    if len(values) != launches:
        raise SystemExit(f"ncu saw {len(values)} of {launches} launches")
    return values
