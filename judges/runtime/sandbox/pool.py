"""Starts children, and keeps a few of them warm between batches."""

import atexit
import os
import threading
from concurrent.futures import Future
from itertools import accumulate
from queue import Empty, SimpleQueue
from time import monotonic
from typing import NamedTuple

from judges.runtime.sandbox.messages import Loaded
from judges.runtime.sandbox.process import Child
from judges.runtime.sandbox.program import Program
from judges.runtime.types import Halt

MAX_IDLE = 16
# Deno takes several times the memory of Python, and counts as that many.
DENO_WEIGHT = 4
IDLE_SECONDS = 30.0


class Idle(NamedTuple):
    key: str
    child: Child
    since: float


class Pool:
    def __init__(self) -> None:
        self._idle: list[Idle] = []
        self._reset()

    def _reset(self) -> None:
        for idle in self._idle:
            idle.child.disown()
        self._idle = []
        self._lock = threading.Lock()
        self._births: SimpleQueue[tuple[Child, Future[None]] | None] = SimpleQueue()
        self._keeper: threading.Thread | None = None

    def start(self, program: Program) -> tuple[Child, Loaded]:
        """A new child with the program loaded. The caller closes it or gives it back."""
        with self._lock:
            if self._keeper is None:
                self._keeper = threading.Thread(target=self._keep, name="sandbox-keeper", daemon=True)
                self._keeper.start()
        try:
            child, born = Child(program), Future[None]()
            try:
                self._births.put((child, born))
                born.result()
                return child, child.load()
            except BaseException:
                child.close()
                raise
        except OSError as error:
            raise Halt(f"The sandbox could not start: {error}") from error

    def take(self, key: str, program: Program) -> Child:
        with self._lock:
            warm = next((idle for idle in reversed(self._idle) if idle.key == key), None)
            if warm:
                self._idle.remove(warm)
        if warm and warm.child.process.poll() is None:
            return warm.child
        if warm:
            warm.child.close()
        return self.start(program)[0]

    def give_back(self, key: str, child: Child) -> None:
        with self._lock:
            self._idle.append(Idle(key, child, monotonic()))
            crowded = len(self._newest_that_fit()) < len(self._idle)
        if crowded:
            self._births.put(None)

    def reap(self, idle_for: float = 0) -> None:
        with self._lock:
            kept = [idle for idle in self._newest_that_fit() if monotonic() - idle.since < idle_for]
            ended, self._idle = [idle for idle in self._idle if idle not in kept], kept
        for idle in ended:
            idle.child.close()

    def _newest_that_fit(self) -> list[Idle]:
        weights = accumulate(DENO_WEIGHT if idle.child.is_deno else 1 for idle in reversed(self._idle))
        return self._idle[sum(weight > MAX_IDLE for weight in weights) :]

    def _keep(self) -> None:
        """A child is killed when the thread that started it ends, so all are started here, not by a request's."""
        while True:
            try:
                birth = self._births.get(timeout=IDLE_SECONDS / 4)
            except Empty:
                birth = None
            if birth:
                try:
                    birth[0].spawn()
                    birth[1].set_result(None)
                except Exception as error:
                    birth[1].set_exception(error)
            self.reap(IDLE_SECONDS)


pool = Pool()
os.register_at_fork(after_in_child=pool._reset)
atexit.register(pool.reap)
