"""Runs Kernel Tuner on a T1 file, and prints what it measured as JSON.

The arguments are the file, the strategy, its seconds (0 for no limit) and the launches to time for each configuration.
"""

import json
import sys
import time
from pathlib import Path

from kernel_tuner import tune_kernel_T1

if __name__ == "__main__":
    path, strategy, seconds, iterations = Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]), int(sys.argv[4])
    names = [parameter["Name"] for parameter in json.loads(path.read_text())["ConfigurationSpace"]["TuningParameters"]]
    began = time.perf_counter()
    results, _ = tune_kernel_T1(path, device=0, iterations=iterations, output_T4=False, strategy=strategy,
                                strategy_options={"time_limit": seconds} if seconds else {})
    took = time.perf_counter() - began
    # A search lists a configuration again each time that it looks it up.
    times = {json.dumps({name: result[name] for name in names}): result.get("time") for result in results}
    timed = {configuration: 1000 * ms for configuration, ms in times.items() if isinstance(ms, float)}
    print(json.dumps({"seconds": took, "tried": len(times), "us": timed}))
