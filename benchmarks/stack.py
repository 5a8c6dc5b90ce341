"""The real server for benchmarks, as the tests start it: default settings, fsync on.

Run as `python -m benchmarks.stack`, it measures the server itself: time to start, and memory and CPU when idle.
"""

import time
from contextlib import suppress

import psutil

from tests.support.server import Api, Project, Stack, wait_until

__all__ = ["Api", "Project", "Stack", "browser", "cpu_seconds", "idle", "memory_megabytes", "restart", "wait_until"]

IDLE_SECONDS = 20


def browser(project: Project) -> Api:
    """Signed in as the project's admin, and ready to post forms."""
    session, cookie = Api(project.url), project.person().cookie
    session.cookies[cookie["name"]] = cookie["value"]
    session.get("import/").raise_for_status()
    session.headers["X-CSRFToken"] = next(value for name, value in session.cookies.items() if "csrf" in name)
    return session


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


def restart(stack: Stack) -> None:
    stack.stop()
    started = time.perf_counter()
    stack.start()
    Api(stack.url).get("/").raise_for_status()
    print(f"Start to first page, existing data: {time.perf_counter() - started:.1f} s")


def idle(stack: Stack, settle: float = 5) -> None:
    time.sleep(settle)
    before = cpu_seconds(stack.processes())
    time.sleep(IDLE_SECONDS)
    share = (cpu_seconds(stack.processes()) - before) / IDLE_SECONDS
    print(f"Idle: {memory_megabytes(stack.processes()):.0f} MB, {share:.1%} of one core")


def main() -> None:
    started = time.perf_counter()
    with Stack() as stack:
        print(f"First start, to healthy: {time.perf_counter() - started:.1f} s")
        restart(stack)
        idle(stack)


if __name__ == "__main__":
    main()
