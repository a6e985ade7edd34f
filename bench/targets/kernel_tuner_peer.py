"""Runs Kernel Tuner on a T1 file, and prints what it measured as JSON.

The arguments are the file, the strategy, its seconds (0 for no limit) and the launches to time for each configuration.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from cuda.bindings import driver
from kernel_tuner import tune_kernel_T1

FAILED_MS = 1e20  # and above


def notice_failed_launches() -> None:
    """Version 1.4 misses a launch that the driver refuses, times nothing instead, and calls that the fastest."""
    launch = driver.cuLaunchKernel

    def checked(*arguments: object) -> object:
        (status,) = launch(*arguments)
        if status != driver.CUresult.CUDA_SUCCESS:
            raise RuntimeError("too many resources requested for launch")  # which it skips
        return status

    driver.cuLaunchKernel = checked


if __name__ == "__main__":
    notice_failed_launches()
    path, strategy, seconds, iterations = Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]), int(sys.argv[4])
    problem = json.loads(path.read_text())
    names = [parameter["Name"] for parameter in problem["ConfigurationSpace"]["TuningParameters"]]
    # Of T1's arrays, Kernel Tuner reads only those of floats, and it knows a symbol only as an argument.
    for argument in problem["KernelSpecification"]["Arguments"]:
        if argument["MemoryType"] == "Symbol":
            argument |= {"MemoryType": "Vector", "MemType": "Constant"}
        if argument["MemoryType"] == "Vector" and argument["Type"] == "int32":
            argument["Type"] = "float"
    with tempfile.NamedTemporaryFile("w", suffix=".json", dir=path.parent) as file:
        json.dump(problem, file)
        file.flush()
        began = time.perf_counter()
        results, _ = tune_kernel_T1(Path(file.name), device=0, iterations=iterations, output_T4=False, strategy=strategy,
                                    strategy_options={"time_limit": seconds} if seconds else {})
        took = time.perf_counter() - began
    # A search lists a configuration again each time that it looks it up.
    times = {json.dumps({name: result[name] for name in names}): result.get("time") for result in results}
    timed = {configuration: 1000 * ms for configuration, ms in times.items() if isinstance(ms, float) and ms < FAILED_MS}
    print(json.dumps({"seconds": took, "tried": len(times), "us": timed}))
