"""sweep's tuning beside Kernel Tuner's, on tuning problems in the T1 format that both read.

Each run starts with empty compiler caches. Kernel Tuner's time leaves out Python's start and its imports; sweep's is the whole process.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from runs import Check, Sweep

PEER = [sys.executable, str(Path(__file__).with_name("kernel_tuner_peer.py"))]
BEST_STRATEGY = "adaptive_tabu_greywolf"  # of Kernel Tuner's, on the spaces of `make bench-search`
SEARCH_SECONDS = 60
TIED = 1.01  # sweep's own margin for a tie

Configuration = dict[str, int | float | str]


@dataclass(frozen=True)
class Tuning:
    seconds: float
    tried: int
    us: dict[str, float]  # by the configuration's JSON
    winner: Configuration
    wrong: int = 0

    def __str__(self) -> str:
        return f"{self.tried} in {self.seconds:.1f} s"


@dataclass(frozen=True)
class Problem:
    path: Path
    iterations: int  # Kernel Tuner's

    @staticmethod
    def named(argument: str) -> "Problem":
        """Reads FILE, or FILE:ITERATIONS."""
        path, _, iterations = argument.partition(":")
        return Problem(Path(path).resolve(), int(iterations or 7))


def theirs(problem: Problem, strategy: str = "brute_force", seconds: int = 0) -> Tuning:
    with tempfile.TemporaryDirectory() as cache:
        output = subprocess.run([*PEER, str(problem.path), strategy, str(seconds), str(problem.iterations)], check=True, stdout=subprocess.PIPE, text=True,
                                env=os.environ | {"CUDA_CACHE_PATH": cache})
    answer = json.loads(output.stdout.splitlines()[-1])
    return Tuning(answer["seconds"], answer["tried"], answer["us"], json.loads(min(answer["us"], key=answer["us"].get)))


def ours(sweep: Sweep, problem: Problem, *flags: str) -> Tuning:
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        process = subprocess.run([sweep.binary, "--kernel", str(problem.path), "--out", out, *flags], capture_output=True, text=True, check=False,
                                 env=os.environ | {"XDG_CACHE_HOME": out, "CUDA_CACHE_PATH": out})
        seconds = time.perf_counter() - began
        if process.returncode > 1:  # 1 is for wrong configurations, which are counted
            raise SystemExit(process.stderr)
        record, results = json.loads(Path(out, "result.json").read_text()), json.loads(Path(out, "t4.json").read_text())["results"]
    us = {json.dumps(r["configuration"]): 1000 * r["measurements"][0]["value"] for r in results if r["correctness"]}
    best = record["summary"]["best_row"]
    return Tuning(seconds, record["tuning"]["tried"], us, {} if best is None else results[best]["configuration"], sum(r["invalidity"] == "correctness" for r in results))


def time_of(wanted: Configuration, tuning: Tuning) -> float:
    """It is NaN for a configuration with no time."""
    return next((us for text, us in tuning.us.items() if json.loads(text) == wanted), math.nan)


def timed_again(sweep: Sweep, problem: Problem, what: str, our: Tuning, their: Tuning) -> Check:
    """Times the two winners alone, in turns, as nvcc compiles them."""
    print(f"{our.winner} at {time_of(our.winner, our):.1f} µs, against {their.winner} at {time_of(their.winner, their):.1f} µs", file=sys.stderr)
    if our.winner == their.winner:
        return Check(what, "the same configuration", "no slower", True)
    narrowed = json.loads(problem.path.read_text())
    either = " or ".join(" and ".join(f"{name} == {winner[name]!r}" for name in winner) for winner in (our.winner, their.winner))
    narrowed["ConfigurationSpace"]["Conditions"] = [{"Expression": either, "Parameters": []}]
    for parameter in narrowed["ConfigurationSpace"]["TuningParameters"]:
        parameter["Default"] = their.winner[parameter["Name"]]  # which makes it a finalist, however slow
    with tempfile.NamedTemporaryFile("w", suffix=".json", dir=problem.path.parent) as file:
        json.dump(narrowed, file)
        file.flush()
        again = ours(sweep, Problem(Path(file.name), problem.iterations), "--repeats", "50", "--budget", "2")
    our_us, their_us = time_of(our.winner, again), time_of(their.winner, again)
    return Check(what, f"{our_us:.1f} against {their_us:.1f} µs: {our_us / their_us:.3f}×", "no slower (1% is a tie)", our_us <= TIED * their_us)


def whole_spaces(sweep: Sweep) -> Iterator[Check]:
    """Whole spaces beside Kernel Tuner (sweep checks each configuration, and Kernel Tuner none)"""
    for problem in map(Problem.named, sweep.whole_spaces):
        their = theirs(problem)
        for compiler in ("nvrtc", "nvcc"):
            our = ours(sweep, problem, "--compiler", compiler)
            ratio = our.tried / our.seconds / (their.tried / their.seconds)
            yield Check(f"{problem.path.stem}, {compiler}: configurations a second", f"{our} ({our.wrong} wrong) against {their}: {ratio:.1f}×", "≥ 8×", ratio >= 8)
        yield timed_again(sweep, problem, f"{problem.path.stem}, nvcc: the winners, timed again", our, their)


def searches(sweep: Sweep) -> Iterator[Check]:
    """Searches of 60 s beside Kernel Tuner's best strategy"""
    for problem in map(Problem.named, sweep.large_spaces):
        for seed in (1, 2, 3):
            our, their = ours(sweep, problem, "--budget", f"{SEARCH_SECONDS}s", "--seed", str(seed)), theirs(problem, BEST_STRATEGY, SEARCH_SECONDS)
            yield timed_again(sweep, problem, f"{problem.path.stem}, run {seed}: {our} against {their}", our, their)
