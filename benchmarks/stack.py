"""The real server for benchmarks, as the tests start it: default settings, fsync on.

Run as `python -m benchmarks.stack`, it measures the server itself: time to start, and memory and CPU when idle.
"""

import time
from contextlib import suppress

import psutil

from tests.support.server import Api, Project, Stack, wait_until

__all__ = ["Api", "Project", "Stack", "cpu_seconds", "memory_megabytes", "wait_until"]

IDLE_SECONDS = 20


def memory_megabytes(processes: list[psutil.Process]) -> float:
    """Proportional set size, which counts a shared page once."""
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20


def cpu_seconds(processes: list[psutil.Process]) -> float:
    """Includes children that have ended."""
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def main() -> None:
    started = time.perf_counter()
    with Stack() as stack:
        print(f"First start, to healthy: {time.perf_counter() - started:.1f} s")
        stack.stop()
        started = time.perf_counter()
        stack.start()
        Api(stack.url).get("/").raise_for_status()
        print(f"Later start, to first page: {time.perf_counter() - started:.1f} s")
        time.sleep(5)
        before = cpu_seconds(stack.processes())
        time.sleep(IDLE_SECONDS)
        print(f"Idle CPU: {(cpu_seconds(stack.processes()) - before) / IDLE_SECONDS:.1%} of one core")
        print(f"Idle memory: {memory_megabytes(stack.processes()):.0f} MB")


if __name__ == "__main__":
    main()
