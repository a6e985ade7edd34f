"""Runs the sweep binary as a user would, and reads what it wrote."""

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
    best: int
    tied: set[int]
    retaken: int
    throttle_reasons: set[str]
    machine: str


@dataclass(frozen=True)
class Check:
    what: str
    measured: str
    target: str = ""
    met: bool | None = None  # None for a figure that is given for context


@dataclass(frozen=True)
class Sweep:
    binary: str

    def __call__(self, kernel: str, *flags: str) -> Run:
        with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile("w+") as log:
            command = [self.binary, "--kernel", kernel, "--out", out, *flags]
            began = time.perf_counter()
            process = subprocess.Popen(command, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            wall_seconds = time.perf_counter() - began
            if status != 0:
                log.seek(0)
                raise SystemExit(f"{' '.join(command)} failed:\n{log.read()}")
            record = json.loads(Path(out, "result.json").read_text())
        summary, device = record["summary"], record["device"]
        return Run(
            wall_seconds=wall_seconds,
            peak_rss_mib=usage.ru_maxrss / 1024,
            mean_us={row["block"]: row["measured"]["mean_us"] for row in summary["rows"]},
            best=summary["best_block"],
            tied=set(summary["tied_blocks"]),
            retaken=sum(len(point["retaken"].get("time_us", [])) for point in record["points"]),
            throttle_reasons={reason for reading in record["telemetry"] for reason in reading["throttle_reasons"] or []},
            machine=f"{device['name']}, driver {device['driver_version']}, sweep {record['tool_version']}",
        )
