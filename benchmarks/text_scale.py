"""Time and memory of the text test as items grow. Each size runs in a process of its own."""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks._process import report_targets
from benchmarks.text_power import UPDATES, recorded
from llmdrift.text.compare import compare

_MEGABYTE = 1 << (20 if sys.platform == "darwin" else 10)  # in the unit of `ru_maxrss`


def measure(items: int) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes. The 805 real items are used in turn."""
    real = recorded(*UPDATES[3])
    cases = [real[at % len(real)]._replace(id=str(at)) for at in range(items)]
    started, cpu = time.perf_counter(), time.process_time()
    assert compare(cases).differences
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _MEGABYTE
    return time.perf_counter() - started, time.process_time() - cpu, peak


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    most = parser.parse_args().items
    print("| Items | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|")
    found = []
    for items in (805, most // 10, most):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            found.append(figures := pool.submit(measure, items).result())
        print("| {:,} | {:.1f} | {:.1f} | {:.0f} |".format(items, *figures), flush=True)
    real, tenth, whole = found
    report_targets(
        {
            "805 items take under 5 s": real[0] < 5,
            "ten times the items take at most 12 times as long": whole[1] <= 12 * tenth[1],
            "and at most ten times the memory": whole[2] <= 10 * tenth[2],
        }
    )
