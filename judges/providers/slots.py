"""A provider's limit on calls at once, held across every process.

A slot is a PostgreSQL advisory lock, so the slots of a process that dies are free at once. They are held on one
connection for each provider, outside the pool and open only while there are calls.
"""

import threading
from bisect import insort
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from time import monotonic, sleep
from typing import Any

import psycopg
from django.db import OperationalError, connection

from judges.providers.models import MAX_CONCURRENCY
from judgeweb.sql import id_array

POLL_SECONDS = 0.025
CHECK_SECONDS = 0.25
OVERDUE_SECONDS = 3

_NAMESPACE = 0x4A57 << 48


class Urgency(IntEnum):
    """A free slot goes to the most urgent caller, in whichever process. The odd values are for the overdue."""

    INTERACTIVE = 1
    LIVE = 3
    RUN = 5


@dataclass(order=True)
class _Waiter:
    urgency: int
    since: float
    woken: threading.Event = field(default_factory=threading.Event, compare=False)


class Slots:
    def __init__(self, provider_id: int) -> None:
        self._base = _NAMESPACE | provider_id << 16
        self._lock = threading.Lock()
        self._database: psycopg.Connection | None = None
        # A session may take its own lock again, so the threads of one process are kept apart here.
        self._held: set[int] = set()
        self._claimed: set[int] = set()
        self._waiting: list[_Waiter] = []
        self._announced: int | None = None
        self.paused_until = 0.0

    def take(self, request: bytes, limit: int, urgency: Urgency, since: float, check: Callable[[], None]) -> int:
        """Wait until no identical request is in flight, then for a slot. `check` raises to give up."""
        while not self._claim(lock_of(request)):
            check()
            sleep(POLL_SECONDS)
        try:
            return self._wait(_Waiter(urgency, since), limit, check)
        except BaseException:
            self.give_back(request, None)
            raise

    def give_back(self, request: bytes, slot: int | None) -> None:
        locks = [lock_of(request)] if slot is None else [lock_of(request), self._base + slot]
        with self._lock:
            self._claimed.discard(locks[0])
            self._held.discard(slot)
            with suppress(OperationalError):
                self._ask("SELECT count(pg_advisory_unlock(key)) FROM unnest(%s::bigint[]) AS key", id_array(locks))
            self._move_on()

    def _claim(self, key: int) -> bool:
        with self._lock:
            if key in self._claimed or not self._ask("SELECT pg_try_advisory_lock(%s)", key):
                self._hang_up_if_idle()
                return False
            self._claimed.add(key)
            return True

    def _wait(self, waiter: _Waiter, limit: int, check: Callable[[], None]) -> int:
        with self._lock:
            insort(self._waiting, waiter)
        overdue_at = monotonic() + OVERDUE_SECONDS
        try:
            while True:
                check()
                with self._lock:
                    waiter.woken.clear()
                    if first := self._waiting[0] is waiter:
                        # A process that frees a slot is the quickest to take it again, and would keep it for good.
                        rank = waiter.urgency - (monotonic() > overdue_at)
                        if (slot := self._try(limit, rank)) is not None:
                            self._held.add(slot)
                            return slot
                        self._announce(rank)
                waiter.woken.wait(POLL_SECONDS if first else CHECK_SECONDS)
        finally:
            with self._lock:
                self._waiting = [other for other in self._waiting if other is not waiter]
                self._move_on()

    def _try(self, limit: int, rank: int) -> int | None:
        if len(self._held) >= limit:
            return None
        taken = self._ask(
            """
            SELECT CASE
            WHEN (SELECT bool_and(pg_try_advisory_xact_lock(key)) FROM unnest(%s::bigint[]) AS key) IS NOT FALSE
            THEN (SELECT key FROM unnest(%s::bigint[]) AS key WHERE pg_try_advisory_lock(key) LIMIT 1) END
            """,
            id_array(self._flag(ahead) for ahead in range(rank)),
            id_array(self._base + slot for slot in range(limit) if slot not in self._held),
        )
        return None if taken is None else taken - self._base

    def _announce(self, rank: int | None) -> None:
        """Show other processes how urgent our first waiter is, by a shared lock that the less urgent test."""
        if rank != self._announced:
            if rank is not None:
                self._ask("SELECT pg_advisory_lock_shared(%s)", self._flag(rank))
            if self._announced is not None:
                self._ask("SELECT pg_advisory_unlock_shared(%s)", self._flag(self._announced))
            self._announced = rank

    def _move_on(self) -> None:
        first = self._waiting[0] if self._waiting else None
        if self._announced is not None:
            with suppress(OperationalError):
                self._announce(first.urgency if first else None)
        if first:
            first.woken.set()
        self._hang_up_if_idle()

    def _flag(self, rank: int) -> int:
        return self._base + MAX_CONCURRENCY + rank

    def _ask(self, query: str, *params: Any) -> Any:
        try:
            if self._database is None:
                self._database = psycopg.connect(**connection.get_connection_params(), autocommit=True)
            return self._database.execute(query, params).fetchall()[0][0]
        except psycopg.Error as error:
            self._hang_up()
            raise OperationalError(str(error)) from error

    def _hang_up_if_idle(self) -> None:
        if not self._claimed:
            self._hang_up()

    def _hang_up(self) -> None:
        if self._database:
            self._database.close()
        self._database = self._announced = None


_of_provider: dict[int, Slots] = {}


def of(provider_id: int) -> Slots:
    return _of_provider.get(provider_id) or _of_provider.setdefault(provider_id, Slots(provider_id))


def lock_of(request: bytes) -> int:
    """Negative, so that it cannot be a slot's."""
    return -1 - int.from_bytes(request[:7])
