"""Measures sweep against its targets on this GPU, and prints the tables of docs/performance.md.

Needs CuPy, PyTorch, Triton and ncu. Exits 1 if a target is missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from batches import batches, energy, short_regressions
from choices import choices, many_sweeps
from driver import start_and_stop_seconds
from explanations import achieved, causes, prediction, uneven
from endurance import memory
from grids import grids
from nights import nightly, regressions, unchanged
from others import set_aside, shaped_on
from profiles import profiles
from runs import Check, Sweep, ncu
from suites import places, suites
from tuners import searches, whole_spaces

PEERS = [sys.executable, str(Path(__file__).with_name("peers.py"))]
EXPONENTS = (18, 22, 26)


def peer(job: str, *numbers: int) -> list[float]:
    output = subprocess.run([*PEERS, job, *map(str, numbers)], check=True, stdout=subprocess.PIPE, text=True)
    return json.loads(output.stdout.splitlines()[-1])


def speed(sweep: Sweep) -> Iterator[Check]:
    """Whole process against do_bench's loop alone (saxpy, 32 sizes; median of 5 runs)"""
    for exponent, theirs in zip(EXPONENTS, peer("do_bench_loop", *EXPONENTS)):
        walls = [sweep("saxpy", "--threads", f"2^{exponent}").wall_seconds for _ in range(5)]
        ours = statistics.median(walls)
        measured = f"{ours:.2f} s ({min(walls):.2f} to {max(walls):.2f}) against {theirs:.2f} s: {ours / theirs:.3f}×"
        target = 0.2 if exponent == 26 else 0.5
        yield Check(f"2^{exponent} threads", measured, f"≤ {target}×", ours <= target * theirs)
    driver = statistics.median(start_and_stop_seconds() for _ in range(5))
    yield Check("a process that only creates a context and releases it", f"{driver:.2f} s")


def ncu_durations_us(cases: list[tuple[int, int]], repeats: int = 15) -> list[float]:
    command = [*PEERS, "launches", str(repeats), *(str(number) for case in cases for number in case)]
    times = [ns / 1000 for ns in ncu("saxpy", "gpu__time_duration.sum", repeats * len(cases), command)]
    return [statistics.median(times[i:i + repeats]) for i in range(0, len(times), repeats)]


def truth(sweep: Sweep) -> Iterator[Check]:
    """sweep's mean against Nsight Compute's kernel duration (saxpy; ncu's median of 15)"""
    cases = [(exponent, block) for exponent in EXPONENTS for block in (64, 256, 1024)]
    runs = {exponent: sweep("saxpy", "--threads", f"2^{exponent}") for exponent in EXPONENTS}
    for (exponent, block), theirs in zip(cases, ncu_durations_us(cases)):
        ours, allowed = runs[exponent].mean_us[block], 0.02 * theirs + 3
        yield Check(f"2^{exponent} threads, block {block}", f"{ours:.2f} against {theirs:.2f} µs: {ours - theirs:+.2f}",
                    f"within {allowed:.2f}", abs(ours - theirs) <= allowed)


def stability(sweep: Sweep) -> Iterator[Check]:
    """Ten default runs in a row"""
    for kernel in ("saxpy", "moveout"):
        runs = [sweep(kernel) for _ in range(10)]
        means = {block: [run.mean_us[block] for run in runs] for block in runs[0].mean_us}
        spread, block = max((statistics.stdev(times) / statistics.mean(times), block) for block, times in means.items())
        yield Check(f"{kernel}: largest standard deviation of a size's mean", f"{spread:.2%} (block {block})", "≤ 1%", spread <= 0.01)
        agreeing = sum(all(run.best in other.tied for other in runs) for run in runs)
        picks = ", ".join(map(str, sorted({run.best for run in runs})))
        yield Check(f"{kernel}: recommendations in every run's tied set", f"{agreeing} of 10 (block {picks})", "10 of 10", agreeing == 10)


def power(sweep: Sweep) -> Iterator[Check]:
    """moveout with --repeats 200 against each size alone, 20 repeats, after a second's rest"""
    long = sweep("moveout", "--repeats", "200")
    errors = []
    for block, mean_us in long.mean_us.items():
        time.sleep(1)
        errors.append((mean_us / sweep("moveout", "--blocks", str(block), "--repeats", "20").mean_us[block] - 1, block))
    error, block = max(errors, key=lambda pair: abs(pair[0]))
    yield Check("largest difference", f"{error:+.2%} (block {block})", "within 2%", abs(error) <= 0.02)
    reasons = ", ".join(sorted(long.throttle_reasons)) or "none"
    yield Check("the long run", f"{long.wall_seconds:.1f} s, {long.retaken} samples retaken, throttle reasons: {reasons}")


def libraries(sweep: Sweep) -> Iterator[Check]:
    """saxpy-vec4 at sweep's recommended size against the libraries (2^26 elements; all three timed by do_bench)"""
    run = sweep("saxpy-vec4")
    ours, cublas, pytorch = peer("libraries", 26, run.best)
    yield Check("cuBLAS saxpy", f"{ours:.1f} against {cublas:.1f} µs: {ours / cublas:.3f}×", "≤ 1×", ours <= cublas)
    yield Check("PyTorch add_", f"{ours:.1f} against {pytorch:.1f} µs: {ours / pytorch:.3f}×", "≤ 1.02×", ours <= 1.02 * pytorch)
    yield Check("timed by sweep", f"{run.mean_us[run.best]:.1f} µs at block {run.best}")


def scaling(sweep: Sweep) -> Iterator[Check]:
    """Ten times the work (saxpy, from 2^26 threads and 32 sizes)"""
    base, threads = sweep("saxpy"), sweep("saxpy", "--threads", "10*2^26")
    points = sweep("saxpy", "--from", "32", "--to", "989", "--step", "3")
    for what, run in (("10× the threads", threads), ("10× the sizes", points)):
        ratio = run.wall_seconds / base.wall_seconds
        yield Check(f"time, {what}", f"{run.wall_seconds:.2f} against {base.wall_seconds:.2f} s: {ratio:.1f}×", "≤ 10×", ratio <= 10)
    yield Check("peak host memory, 10× the threads", f"{threads.peak_rss_mib:.0f} against {base.peak_rss_mib:.0f} MiB",
                "no growth (5% allowed for noise)", threads.peak_rss_mib <= 1.05 * base.peak_rss_mib)


def measure(section: Callable[[Sweep], Iterator[Check]], sweep: Sweep) -> Iterator[Check]:
    """A section that fails counts as a miss, and the others still run."""
    try:
        yield from section(sweep)
    except (SystemExit, subprocess.CalledProcessError) as failure:
        print(failure, file=sys.stderr, flush=True)
        yield Check("the rest of this section", "failed", "runs", False)


def main() -> int:
    sections = {section.__name__: section for section in (
        speed, truth, stability, power, libraries, scaling, prediction, uneven, causes, achieved, set_aside, shaped_on,
        suites, places, nightly, unchanged, regressions, memory,
        profiles, grids, batches, short_regressions, energy, whole_spaces, searches, choices, many_sweeps)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweep", default="bin/sweep", help="the binary to measure")
    parser.add_argument("--whole-spaces", nargs="+", default=[], metavar="T1", help="tuning problems to measure whole beside Kernel Tuner, as FILE or FILE:ITERATIONS")
    parser.add_argument("--large-spaces", nargs="+", default=[], metavar="T1", help="and those to search")
    parser.add_argument("--choices", metavar="DIR", help="kernels to launch through a header; choices.py says what the folder holds")
    parser.add_argument("--others", metavar="DIR", help="kernels to explain; others.py says what the folder holds")
    parser.add_argument("--only", nargs="+", choices=list(sections), default=list(sections))
    options = parser.parse_args()

    sweep = Sweep(options.sweep, tuple(options.whole_spaces), tuple(options.large_spaces), options.choices, options.others)
    first = sweep("saxpy")
    print(f"{first.machine}. The first run, which may have to compile the PTX, took {first.wall_seconds:.2f} s.", flush=True)
    missed = 0
    for name in options.only:
        print(f"\n### {sections[name].__doc__}\n\n| | measured | target | met |\n|---|---|---|---|")
        for check in measure(sections[name], sweep):
            verdict = {True: "yes", False: "**no**", None: ""}[check.met]
            print(f"| {check.what} | {check.measured} | {check.target} | {verdict} |", flush=True)
            missed += check.met is False
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
