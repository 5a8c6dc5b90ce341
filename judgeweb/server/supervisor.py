"""Forks the server's processes from one warm image, restarts any that dies, and stops them all together."""

import gc
import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn, Self

from django.db import connection

from judgeweb.server.connection import embedded_database
from judgeweb.server.processes import die_with

logger = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRACE_SECONDS = 7
RESTART_SECONDS = 1


@dataclass
class Child:
    name: str
    target: Callable[[], object]
    pid: int | None = None
    started: float = 0
    exit_code: int | None = None

    def start(self) -> None:
        # A pool's connections and threads must not cross a fork.
        connection.close()
        connection.close_pool()  # type: ignore[attr-defined]
        sys.stdout.flush()
        # The collector writes to each object that it visits, which would copy the shared pages into every child.
        gc.freeze()
        # A batch of spans is thousands of objects, none in a cycle. By default every 700 would start a collection.
        gc.set_threshold(20_000)
        parent = os.getpid()
        self.started = time.monotonic()
        self.pid = os.fork()
        if self.pid == 0:
            self._run(parent)
        logger.info("Started %s as process %d.", self.name, self.pid)

    def _run(self, parent: int) -> NoReturn:
        code = 1
        try:
            for signum in STOP_SIGNALS:
                signal.signal(signum, signal.SIG_DFL)
            # Ctrl-C then reaches the supervisor alone, which stops things in order.
            os.setsid()
            die_with(parent)
            self.target()
            code = 0
        except SystemExit as stop:
            code = int(bool(stop.code))
        except Exception:
            logger.exception("Failure in %s.", self.name)
        finally:
            with suppress(OSError):
                sys.stdout.flush()
            os._exit(code)

    def alive(self) -> bool:
        if self.pid is None:
            return False
        pid, status = os.waitpid(self.pid, os.WNOHANG)
        if pid:
            self.exit_code = os.waitstatus_to_exitcode(status)
            self.kill()
            self.pid = None
        return not pid

    def kill(self) -> None:
        """End the child together with whatever it started."""
        if self.pid:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)

    def wait(self, seconds: float = float("inf")) -> None:
        deadline = time.monotonic() + seconds
        while self.alive() and time.monotonic() < deadline:
            time.sleep(0.02)


class Supervisor:
    """Inside its `with` block, a stop signal ends the block, and leaving the block stops the children."""

    def __init__(self) -> None:
        self.children: list[Child] = []

    def __enter__(self) -> Self:
        for signum in STOP_SIGNALS:
            if signum != signal.SIGHUP or signal.getsignal(signum) != signal.SIG_IGN:  # As under nohup.
                signal.signal(signum, lambda *_: sys.exit(0))
        return self

    def __exit__(self, *exception: object) -> None:
        for signum in STOP_SIGNALS:
            signal.signal(signum, signal.SIG_IGN)
        deadline = time.monotonic() + GRACE_SECONDS
        for child in self.children:
            if child.alive() and child.pid:
                os.kill(child.pid, signal.SIGTERM)
        for child in self.children:
            child.wait(deadline - time.monotonic())
            child.kill()
            child.wait()

    def start(self, name: str, target: Callable[[], object]) -> Child:
        child = Child(name, target)
        self.children.append(child)
        child.start()
        return child

    def run_once(self, name: str, target: Callable[[], object]) -> bool:
        """Run a job in a child, so that its memory and threads stay out of the image. True if it succeeds."""
        child = self.start(name, target)
        child.wait()
        self.children.remove(child)
        return child.exit_code == 0

    def watch(self) -> NoReturn:
        database = embedded_database()
        while True:
            time.sleep(0.25)
            if database and database.process() is None:
                logger.error("PostgreSQL stopped (see %s). Starting it again.", database.log)
                database.tied = True
                database.launch()
                time.sleep(RESTART_SECONDS)
            for child in self.children:
                if not child.alive() and time.monotonic() - child.started > RESTART_SECONDS:
                    logger.error("Lost %s, which ended with status %s.", child.name, child.exit_code)
                    child.start()
