"""The targets for the model and its evidence."""

import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from runs import Check, Sweep, ncu

# The model was shaped on other thread counts than these.
UNSEEN = [("saxpy", "23_456_789"), ("saxpy", "150_000_000"), ("integrate", "412_345"), ("integrate", "3_333_333")]


def error_check(sweep: Sweep, *command: str) -> Check:
    run = sweep(*command)
    median = statistics.median(map(abs, run.error.values()))
    block, worst = max(run.error.items(), key=lambda pair: abs(pair[1]))
    return Check(f"{' '.join((Path(command[0]).stem, *command[1:]))} ({run.mean_us[run.best]:.0f} µs)",
                 f"median {median:.1%}, worst {worst:+.1%} (block {block})", "3%, 10%", median <= 0.03 and abs(worst) <= 0.10)


def prediction(sweep: Sweep) -> Iterator[Check]:
    """The prediction's error over the default sizes, without the anchors"""
    listing = subprocess.run([sweep.binary, "kernels"], check=True, capture_output=True, text=True).stdout
    builtins = [(line.split(":")[0],) for line in listing.splitlines() if not line.startswith(" ")]
    for command in builtins + [(kernel, "--threads", threads) for kernel, threads in UNSEEN] + [("stencil", "--from", "32", "--to", "1024")]:
        yield error_check(sweep, *command)


def uneven(sweep: Sweep) -> Iterator[Check]:
    """The same where warps run for very different times (the specs are in bench/testdata)"""
    testdata = Path(__file__).parent.parent / "testdata"
    warps, escape = str(testdata / "uneven_warps.yaml"), str(testdata / "escape_time.yaml")
    # The model was not shaped on the second size of each.
    for command in ([warps], [warps, "--threads", "3_456_789"], [escape], [escape, "--set", "width=1920", "--set", "height=1080"]):
        yield error_check(sweep, *command)
    one_wave = error_check(sweep, warps, "--threads", "300000")
    yield Check(one_wave.what + ": little more than one wave, a known limit", one_wave.measured)


def causes(sweep: Sweep) -> Iterator[Check]:
    """Known causes"""
    for command, expected in (
        (["saxpy"], {"dispatch": [32, 64, 96, 128], "occupancy": [704], "drain": [1024]}),
        (["integrate", "--blocks", "8,32,128,256"], {"partial-warps": [8]}),
        (["integrate", "--threads", "300000"], {"imbalance": [1024]}),
    ):
        run = sweep(*command)
        for cause, blocks in expected.items():
            found = {run.main_cause[block] for block in blocks}
            yield Check(f"{' '.join(command)}: {', '.join(map(str, blocks))}", ", ".join(sorted(found)), cause, found == {cause})
    flat = "the block size does not matter here"
    said = flat in " ".join(sweep("saxpy-vec4", "--from", "64").text.split())
    yield Check("saxpy-vec4 --from 64", flat if said else "a cause", flat, said)


def achieved(sweep: Sweep) -> Iterator[Check]:
    """Achieved occupancy against Nsight Compute's sm__warps_active, at all 32 sizes"""
    for kernel, allowed in (("moveout", 4), ("integrate", 4), ("saxpy", 10)):
        ours = sweep(kernel).achieved_pct
        with tempfile.TemporaryDirectory() as out:
            # A sweep's first launches are its checks: the kernel as it is, at each size in order.
            theirs = ncu(kernel, "sm__warps_active.avg.pct_of_peak_sustained_active", len(ours),
                         [sweep.binary, "--kernel", kernel, "--repeats", "1", "--out", out])
        gaps = {block: pct - reference for (block, pct), reference in zip(ours.items(), theirs)}
        block, worst = max(gaps.items(), key=lambda pair: abs(pair[1]))
        yield Check(kernel, f"median {statistics.median(map(abs, gaps.values())):.1f} points, worst {worst:+.1f} (block {block})",
                    f"within {allowed}", abs(worst) <= allowed)
