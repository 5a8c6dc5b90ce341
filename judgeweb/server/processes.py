"""Small pieces of process control."""

import ctypes
import sys

PR_SET_PDEATHSIG = 1


def signal_when_orphaned(signum: int) -> None:
    """Have Linux send this process a signal when its parent dies, even by kill -9."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signum))
