"""Scores a batch in a child, replacing the child whenever a unit hangs or kills it."""

import json
import random
from collections.abc import Sequence
from time import monotonic
from typing import Any

from judges.runtime import limits, verdicts
from judges.runtime.child.results import SCORED, SKIPPED
from judges.runtime.sandbox.calls import Calls
from judges.runtime.sandbox.messages import Row
from judges.runtime.sandbox.pool import pool
from judges.runtime.sandbox.process import Child, Garbled, Lost
from judges.runtime.sandbox.program import CodeError, Program
from judges.runtime.types import Models, Outcome, Spec, Unit

UNITS_PER_REQUEST = 1000
BYTES_PER_REQUEST = 16 * 2**20

# How much time, counted in time limits, a batch may lose to hangs and crashes before the rest is given up.
PATIENCE_IN_A_ROW = 4
PATIENCE_IN_ALL = 20
PATIENCE_IN_THE_EDITOR = 2


class Batch:
    def __init__(self, spec: Spec, program: Program, units: Sequence[Unit], models: Models | None, debug: bool) -> None:
        self.spec, self.program, self.units, self.models, self.debug = spec, program, units, models, debug
        self.outcomes: list[Any] = [None] * len(units)
        self.sent: Sequence[int] = ()
        # Whether the child replies to each unit before it starts the next.
        self.careful = program.calls_models or program.language != "python"
        self.lost_in_a_row = self.lost_in_all = 0.0
        self.last_result = monotonic()

    def score(self) -> list[Outcome]:
        pending: Sequence[int] = range(len(self.units))
        while pending:
            try:
                child = pool.take(self.spec.digest, self.program)
            except CodeError as error:
                return self._fail_the_rest(
                    error.message, {"file": error.file, "line": error.line} if error.line else None
                )
            try:
                while pending:
                    self._score_some(child, pending[:UNITS_PER_REQUEST])
                    pending = pending[len(self.sent) :]
            except Lost as lost:
                self._blame(child, lost)
                if self._out_of_patience():
                    return self._fail_the_rest(f"Not tried, because too many units before it were lost. {lost}")
                pending = [index for index, outcome in enumerate(self.outcomes) if outcome is None]
                # Troublesome units come in clusters, and a cluster must not pass for the whole batch.
                random.Random(0).shuffle(pending)
            except BaseException:
                child.close()
                raise
            else:
                pool.give_back(self.spec.digest, child)
        return self.outcomes

    def _score_some(self, child: Child, indexes: Sequence[int]) -> None:
        while True:
            units = [self.units[index] for index in indexes]
            request = child.encode({"units": units, "debug": self.debug, "careful": self.careful})
            if len(request) <= BYTES_PER_REQUEST or len(indexes) == 1:
                break
            indexes = indexes[: max(1, len(indexes) * BYTES_PER_REQUEST // len(request) // 2)]
        self.sent = indexes
        child.send(request)
        calls = Calls(self.models) if self.program.calls_models else None
        try:
            self._collect(child, calls)
        finally:
            if calls:
                calls.close()

    def _collect(self, child: Child, calls: Calls | None) -> None:
        remaining = len(self.sent)
        deadline = monotonic() + limits.UNIT_SECONDS
        while remaining:
            # The clock stops while a model is thinking.
            waiting = calls if calls and calls.waiting else None
            reply = child.receive(None, waiting.doorbell) if waiting else child.receive(deadline)
            if reply is None and waiting:
                for answer in waiting.answers():
                    child.send(child.encode(answer))
            elif reply is None:
                raise Lost(f"The evaluator took more than {limits.UNIT_SECONDS:g} seconds.")
            elif reply.rows:
                self._record(reply.rows)
                remaining -= len(reply.rows)
            elif reply.ask and calls and 0 <= reply.ask.unit < len(self.sent):
                calls.start(reply.ask)
            else:
                raise Garbled
            deadline = monotonic() + limits.UNIT_SECONDS

    def _record(self, rows: list[Row]) -> None:
        spec, sent, outcomes, count = self.spec, self.sent, self.outcomes, len(self.sent)
        for row in rows:
            if not 0 <= row.index < count or outcomes[index := sent[row.index]] is not None:
                raise Garbled
            metadata = _metadata(row.metadata) if row.metadata else None
            if row.status == SCORED:
                outcome = verdicts.scored(spec, row.label, row.score, row.passed, row.explanation, metadata)
            elif row.status == SKIPPED:
                outcome = verdicts.skipped(row.explanation)
            else:
                outcome = verdicts.failed(row.explanation, metadata)
            if row.logs and self.debug:
                outcome.logs = verdicts.clean(row.logs, 2 * limits.LOG_CHARS)
            outcomes[index] = outcome
        self.lost_in_a_row, self.last_result = 0, monotonic()

    def _blame(self, child: Child, lost: Lost) -> None:
        position = child.position if lost.position is None else lost.position
        child.close()
        suspects = [*self.sent[position : position + 1], *self.sent]
        if isinstance(lost, Garbled) and not self.program.calls_models:
            suspects = [*self.sent] if self.careful else []
        for index in suspects:
            if self.outcomes[index] is None:
                self.outcomes[index] = verdicts.failed(str(lost))
                break
        cost = min((monotonic() - self.last_result) / limits.UNIT_SECONDS, 1)
        self.lost_in_a_row += cost
        self.lost_in_all += cost
        self.careful, self.last_result = True, monotonic()

    def _out_of_patience(self) -> bool:
        if self.debug:
            return self.lost_in_all >= PATIENCE_IN_THE_EDITOR
        return self.lost_in_a_row >= PATIENCE_IN_A_ROW or self.lost_in_all >= PATIENCE_IN_ALL

    def _fail_the_rest(self, error: str, place: dict[str, Any] | None = None) -> list[Outcome]:
        return [outcome or verdicts.failed(error, place) for outcome in self.outcomes]


def _metadata(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
