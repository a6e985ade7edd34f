"""What `sweep profile` costs a program, and how its shares compare with Nsight Compute's."""

import csv
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from runs import Check, Sweep, ncu

NO_KERNEL = "^$"  # so the program is only ranked


@dataclass(frozen=True)
class Launched:
    seconds: float  # of the program's launches, in its first run
    program_mib: float
    largest_mib: float  # of the largest process, be it sweep, a worker or the program
    wall_seconds: float


def launch(command: list[str]) -> Launched:
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=log, stderr=log).pid, 0)
        wall_seconds = time.perf_counter() - began
        log.seek(0)
        text = log.read()
    said = re.search(r"^launched (\S+) (\d+)$", text, re.MULTILINE)
    if status != 0 or said is None:
        raise SystemExit(f"{' '.join(command)} failed:\n{text}")
    return Launched(float(said[1]), int(said[2]) / 1024, usage.ru_maxrss / 1024, wall_seconds)


@dataclass(frozen=True)
class Profiler:
    binary: str
    program: str
    out: Path

    def __call__(self, match: str, job: str, count: int) -> Launched:
        return launch([self.binary, "profile", "--confirm=false", "--force", "--out", str(self.out), "--match", match, "--", self.program, job, str(count)])


def overhead(profile: Profiler) -> Iterator[Check]:
    for job, how in (("queued", "queued ahead"), ("waited", "each waited for"), ("graph", "in a graph of 20")):
        pairs = [(launch([profile.program, job, "20000"]).seconds, profile(NO_KERNEL, job, 20000).seconds) for _ in range(5)]
        alone, ranked = (statistics.median(times) for times in zip(*pairs, strict=True))
        yield Check(f"20,000 launches of 20 µs, {how}", f"{ranked:.3f} against {alone:.3f} s: {ranked / alone - 1:+.1%}", "≤ 5%", ranked <= 1.05 * alone)
    few, many = (profile(NO_KERNEL, "short", count) for count in (1000, 1_000_000))
    yield Check("peak memory, a million launches against a thousand",
                f"the program {many.program_mib:.0f} against {few.program_mib:.0f} MiB; the largest process {many.largest_mib:.0f} against {few.largest_mib:.0f}",
                "no growth (5% allowed for noise)", many.program_mib <= 1.05 * few.program_mib and many.largest_mib <= 1.05 * few.largest_mib)


def shares(profile: Profiler) -> Iterator[Check]:
    rounds = 60
    profile(NO_KERNEL, "mixed", rounds)
    totals = {row["kernel"]: float(row["total_us"]) for row in csv.DictReader((profile.out / "profile.csv").read_text().splitlines())}
    ours = [totals[f"wait<{us}>"] for us in (19, 5, 100)]
    times = ncu("wait", "gpu__time_duration.sum", 3 * rounds, [profile.program, "mixed", str(rounds)])
    gap = max(abs(100 * total / sum(ours) - 100 * sum(times[i::3]) / sum(times)) for i, total in enumerate(ours))
    yield Check("shares of kernels of 5, 20 and 100 µs, against Nsight Compute's", f"{gap:.1f} points at most", "≤ 3", gap <= 3)


def replaying(profile: Profiler) -> Iterator[Check]:
    for job, what in (("triad", "that is swept"), ("rows", "that faults at every larger size"), ("tiles", "that is swept, and faults three times")):
        wall_seconds = profile(job, job, 3).wall_seconds
        record = json.loads((profile.out / "profile.json").read_text())
        run = json.loads((profile.out / job / "result.json").read_text())
        # Only the timed samples are taken off, though the checks launch too.
        launches = sum(sum(point["samples"].get("time_us", [])) for point in run["points"] + run["padded"]) / 1e6
        first, second = record["ranking"]["wall_seconds"], record["capturing"]["wall_seconds"]
        beyond = wall_seconds - first - second - launches
        yield Check(f"a kernel with 1 GB {what}: beyond the program's runs and the samples", f"{beyond:.2f} s", "≤ 2 s", beyond <= 2)
        yield Check("saving it lengthens the second run by", f"{second - first:.2f} s")


def whole_profiles(profile: Profiler) -> Iterator[Check]:
    def timed(job: str, count: int, *flags: str) -> Launched:
        return launch([profile.binary, "profile", "--force", "--out", str(profile.out), *flags, "--", profile.program, job, str(count)])

    for job, count in (("long", 1), ("tiny", 40)):
        run = timed(job, count)
        yield Check(f"a default profile of {count} launches that take {1000 * run.seconds:.1f} ms in all", f"{run.wall_seconds:.1f} s")
    budget_seconds = 4
    run = timed("long", 1, "--budget", f"{budget_seconds}s")
    one_run = json.loads((profile.out / "profile.json").read_text())["ranking"]["wall_seconds"]
    yield Check(f"the long launch with --budget {budget_seconds}s", f"{run.wall_seconds:.1f} s; a run takes {one_run:.1f}", "within 10% or one run",
                run.wall_seconds <= budget_seconds + max(0.1 * budget_seconds, one_run))
    small, large = (profile("triad", job, 3).largest_mib for job in ("triad", "huge"))
    yield Check("the largest process, with a capture of 4 GB against one of 1 GB", f"{large:.0f} against {small:.0f} MiB",
                "no growth (5% allowed for noise)", large <= 1.05 * small)


def profiles(sweep: Sweep) -> Iterator[Check]:
    """sweep profile, on bench/targets/launches.cu"""
    with tempfile.TemporaryDirectory() as folder:
        profile = Profiler(sweep.binary, str(Path(folder, "launches")), Path(folder, "out"))
        subprocess.run(["nvcc", "-O3", "-arch=native", "-o", profile.program, str(Path(__file__).with_name("launches.cu"))], check=True)
        for part in (overhead, shares, replaying, whole_profiles):
            yield from part(profile)
