"""Finds out whether this machine can confine code, by confining some."""

import sys
import tempfile
from time import monotonic

from judges.runtime.sandbox.pool import pool
from judges.runtime.sandbox.program import Program

RETRY_SECONDS = 60

PROBE = """
import _socket, os

def start_a_process():
    if os.fork() == 0:
        os._exit(0)

attempts = {{
    "read a file": lambda: open({path!r}),
    "write a file": lambda: open({path!r}, "a"),
    "open a socket": lambda: _socket.socket(_socket.AF_UNIX),
    "start a process": start_a_process,
    "signal its parent": lambda: os.kill(os.getppid(), 0),
}}
for what, attempt in attempts.items():
    try:
        attempt()
    except PermissionError:
        continue
    raise RuntimeError("confined code could " + what)

class Evaluator:
    def evaluate(self, span):
        return True
"""

_verdict: tuple[str | None, float] = (None, 0.0)


def unavailable() -> str | None:
    """Why code evaluators are off here, and what to do about it. None when they work."""
    global _verdict
    if monotonic() >= _verdict[1]:
        # A failure may be passing, such as a machine out of memory, so it is not remembered for good.
        cause = _probe()
        _verdict = (_advice(cause), monotonic() + RETRY_SECONDS) if cause else (None, float("inf"))
    return _verdict[0]


def _probe() -> str | None:
    if sys.platform != "linux":
        return "it is not running Linux"
    try:
        with tempfile.NamedTemporaryFile() as file:
            source = PROBE.format(path=file.name).encode()
            pool.start(Program("probe.py", {"probe.py": source}))[0].close()
    except Exception as error:
        return " ".join(str(error).split())
    return None


def _advice(cause: str) -> str:
    return (
        f"Code evaluators are off, because this machine cannot confine them ({cause}). Run Judgeweb on Linux 5.13 or "
        "newer with Landlock enabled and libseccomp installed, in a container or virtual machine if need be. "
        "Templates and LLM evaluators still work."
    )
