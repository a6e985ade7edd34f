"""What a program loses by launching through a header of `sweep choose`, and how long choosing takes.

The folder that --choices names holds:
  measured.yaml                  the suite that the header is made from
  all.yaml                       the same kernels at those problem sizes and at others, with a cold cache and single launches
  NAME_main.cu                   for each kernel, a program that includes HEADER and through_header.cuh
  measured/                      gets this GPU's results; put another GPU's there to make one header from both

"The best" is each problem's fastest configuration in a run of all.yaml. The same program times it, through a header made from that sweep alone.
"""

import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from runs import Check, Sweep

ROUNDS = 2


@dataclass(frozen=True)
class Problem:
    kernel: str
    arguments: str  # as the program takes them
    id: str
    folder: Path
    fastest: str


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def problems_of(sweep: Sweep, suite: Path, out: Path) -> list[Problem]:
    run(sweep.binary, "run", suite, "--out", out)
    problems = []
    for own in json.loads(Path(out, "suite.json").read_text())["sweeps"]:
        kernel = json.loads(run(sweep.binary, "choose", "--format", "json", out / own["folder"]))["kernels"][0]
        values = kernel["problems"][0]["parameters"]
        arguments = ",".join(str(values[name]) for name in kernel["arguments"])
        problems.append(Problem(own["kernel"], arguments, own["id"], out / own["folder"], json.dumps(kernel["launches"][0])))
    return problems


def build(sweep: Sweep, kernel: str, results: Path, program: Path) -> Path:
    header = program.with_suffix(".h")
    header.write_text(run(sweep.binary, "choose", "--format", "header", "--kernel", kernel, results))
    folder = Path(str(sweep.choices))
    run("nvcc", "-O2", "-arch=native", f'-DHEADER="{header}"', "-I", Path(__file__).parent, "-I", folder, "-o", program, folder / f"{kernel}_main.cu")
    return program


def timed(program: Path, problems: list[Problem]) -> list[tuple[float, float]]:
    """Each problem's microseconds, and the sum of its output."""
    lines = run(program, *(p.arguments for p in problems)).splitlines()
    return [(float(line.split()[0]), float(line.split()[1])) for line in lines]


def losses_pct(programs: dict[str, Path], best: dict[str, Path], problems: list[Problem]) -> dict[str, list[float]]:
    """By header, in the problems' order. The programs take turns, and each keeps its least time."""
    us = {name: [math.inf] * len(problems) for name in [*programs, "best"]}
    for _ in range(ROUNDS):
        sums = {}
        for fastest, program in best.items():
            own = [p for p in problems if p.fastest == fastest]
            for p, (took, total) in zip(own, timed(program, own), strict=True):
                us["best"][problems.index(p)], sums[p] = min(took, us["best"][problems.index(p)]), total
        for name, program in programs.items():
            for i, (took, total) in enumerate(timed(program, problems)):
                if not math.isclose(total, sums[problems[i]], rel_tol=1e-4):
                    raise SystemExit(f"{problems[i]} sums to {total} through the header, and to {sums[problems[i]]} at its best")
                us[name][i] = min(took, us[name][i])
    for i, p in enumerate(problems):
        print(p.kernel, p.arguments, {name: times[i] for name, times in us.items()}, file=sys.stderr)
    return {name: [100 * (ours / theirs - 1) for ours, theirs in zip(us[name], us["best"], strict=True)] for name in programs}


def table_of(sweep: Sweep, kernel: str, results: Path) -> str:
    answer = json.loads(run(sweep.binary, "choose", "--format", "json", "--kernel", kernel, results))["kernels"][0]
    return f"rows: {len(answer['table'])}; one configuration would lose {answer['overall']['worst_loss_pct']:.1f}%"


def choices(sweep: Sweep) -> Iterator[Check]:
    """A program that launches through the header, against the best configuration for each problem (its own timer, cold cache)"""
    if sweep.choices is None:
        yield Check("not measured", "name a folder with --choices")
        return
    folder = Path(sweep.choices).resolve()
    gpu = run("nvidia-smi", "--query-gpu=name", "--format=csv,noheader").splitlines()[0]
    headers = {"this GPU's results": folder / "measured" / gpu.replace(" ", "-")}
    run(sweep.binary, "run", folder / "measured.yaml", "--out", headers["this GPU's results"], "--force")
    if len(gpus := sorted(path.name for path in Path(folder, "measured").iterdir())) > 1:
        headers[" and ".join(gpus)] = folder / "measured"
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(os.cpu_count()) as pool:
        out = Path(temporary)
        ids = {own["id"] for own in json.loads(Path(headers["this GPU's results"], "suite.json").read_text())["sweeps"]}
        every = problems_of(sweep, folder / "all.yaml", out / "all")
        measured, left_out = [p for p in every if p.id in ids], [p for p in every if p.id not in ids]
        kernels = list(dict.fromkeys(p.kernel for p in measured))
        ours = {(k, name): pool.submit(build, sweep, k, results, out / f"{k}-{i}") for k in kernels for i, (name, results) in enumerate(headers.items())}
        examples = {(p.kernel, p.fastest): p for p in measured + left_out}
        best = {key: pool.submit(build, sweep, p.kernel, p.folder, out / f"best-{i}") for i, (key, p) in enumerate(examples.items())}
        pool.shutdown()
        for kernel in kernels:
            problems, count = [p for p in measured + left_out if p.kernel == kernel], sum(p.kernel == kernel for p in measured)
            own_best = {key[1]: made.result() for key, made in best.items() if key[0] == kernel}
            for name, pct in losses_pct({name: ours[kernel, name].result() for name in headers}, own_best, problems).items():
                worst, median = max(pct[:count]), statistics.median(pct[count:])
                yield Check(f"{kernel}, from {name}", table_of(sweep, kernel, headers[name]))
                yield Check(f"worst of {count} measured sizes", f"{worst:.1f}%", "≤ 3%", worst <= 3)
                yield Check(f"median of {len(pct) - count} left out", f"{median:.1f}% (worst {max(pct[count:]):.1f}%)", "≤ 5%", median <= 5)


def many_sweeps(sweep: Sweep) -> Iterator[Check]:
    """sweep choose on 10,000 sweeps of 32 block sizes (one run of saxpy, with its problem and its times changed by a rule)"""
    with tempfile.TemporaryDirectory() as temporary:
        out = Path(temporary)
        run(sweep.binary, "--kernel", "saxpy", "--threads", "2^22", "--out", out / "one")
        text = Path(out, "one", "result.json").read_text()
        for kernels, sides in ((100, (10, 10)), (1, (100, 100))):
            write_sweeps(text, out / "many", kernels, sides)
            began = time.perf_counter()
            run(sweep.binary, "choose", out / "many", "--format", "header")
            exported = time.perf_counter()
            run(sweep.binary, "choose", out / "many")
            header, charts = exported - began, time.perf_counter() - exported
            measured = f"{header:.1f} s; with the charts and the page {charts:.1f} s ({os.cpu_count()} cores)"
            yield Check(f"{kernels} × {sides[0] * sides[1]:,} problems in two parameters", measured, "≤ 5 s", header <= 5)
            shutil.rmtree(out / "many")


def write_sweeps(text: str, out: Path, kernels: int, sides: tuple[int, int]) -> None:
    """The best block grows with both parameters, so that every kernel needs a table."""
    # Only the lines that change are written anew, so that the files stay as sweep lays them out.
    head, *points = re.split(r'(?<=\n {6}"samples": \{)', text.replace('"name": "saxpy"', '"name": "NAME"'))
    record = json.loads(text)
    for x in range(sides[0]):
        for y in range(sides[1]):
            changed = re.sub(r'"parameters": \{[^}]*', f'"parameters": {{"a": {y}, "n": {2**22 - x}', head)
            for i, part in enumerate(points):
                if i < len(record["points"]):
                    point = record["points"][i]
                    times = point["samples"]["time_us"]
                    factor = 100 * len(times) / sum(times) * (1 + abs(math.log2(point["block"] / 64) - 2 * x / sides[0] - 2 * y / sides[1]) / 8)
                    part = re.sub(r'"time_us": \[[^]]*', '"time_us": [' + ",".join(f"{factor * us:.3f}" for us in times), part, count=1)
                changed += part
            for kernel in range(kernels):
                Path(out, f"{kernel}-{x}-{y}").mkdir(parents=True)
                Path(out, f"{kernel}-{x}-{y}", "result.json").write_text(changed.replace('"NAME"', f'"k{kernel}"'))
