"""Runs evaluators in confined child processes. This is the parent's side; `judges.runtime.child` is the other."""

from judges.runtime.sandbox.selftest import unavailable

__all__ = ["unavailable"]
