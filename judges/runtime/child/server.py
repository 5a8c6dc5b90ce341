"""Loads one evaluator, then scores each batch that the parent sends."""

import gc
import mmap
import os
import sys
from collections.abc import Iterator
from time import monotonic
from typing import Any

from .. import limits
from . import loading, models, results, shapes, turn
from .channel import Channel

# Replying to each unit would cost more than scoring it. Rows that a crash loses are scored again.
ROWS_PER_REPLY = 256
SECONDS_PER_REPLY = 0.02

Numbered = Iterator[tuple[int, dict[str, Any]]]


class Server:
    def __init__(self, progress_file: int) -> None:
        self.channel = Channel()
        # Shared with the parent, which reads here which unit hung or crashed.
        self.progress = memoryview(mmap.mmap(progress_file, 4)).cast("I")
        os.close(progress_file)
        self.files: dict[str, str] = {}

    def serve(self) -> None:
        self.channel.silence_standard_streams()
        sys.stdout = sys.stderr = turn.Printer()
        program = self.channel.receive()
        self.load(program)
        # A batch is thousands of containers, none of them garbage until it ends.
        gc.freeze()
        gc.set_threshold(10_000)
        if program["calls_models"]:
            self.serve_with_models()
        while True:
            batch = self.channel.receive()
            self.score(enumerate(batch["units"]), batch["debug"], batch["careful"])
            del batch

    def load(self, program: dict[str, Any]) -> None:
        self.files = loading.file_names(program)
        try:
            self.judge = shapes.adapt(loading.load(program), program)
            self.printed_on_import = turn.current.logs
            self.channel.send(loaded=self.judge.info)
        except MemoryError:
            results.leave_for_lack_of_memory()
        except BaseException as error:
            self.channel.send(fault=results.describe(error, self.files))
            os._exit(0)

    def serve_with_models(self) -> None:
        """Each unit in flight has a thread, and this one hands them their answers."""
        import threading

        desk = models.desk = models.Desk(self.channel, self.progress)
        threading.stack_size(4 * 2**20)

        def work(units: Numbered, debug: bool) -> None:
            with desk:
                self.score(units, debug, careful=True)

        while True:
            request = self.channel.receive()
            if "answer" in request:
                desk.deliver(request)
                continue
            units = enumerate(request["units"])
            for _ in range(min(len(request["units"]), limits.MODEL_CALLS_AT_ONCE)):
                threading.Thread(target=work, args=(units, request["debug"]), daemon=True).start()

    def score(self, units: Numbered, debug: bool, careful: bool) -> None:
        work = self.work(units, debug, 1 if careful else ROWS_PER_REPLY)
        if self.judge.is_async:
            import asyncio

            asyncio.run(work)
        else:
            # Nothing in it waits, and with no loop running the evaluator is free to start its own.
            next(work.__await__(), None)

    async def work(self, units: Numbered, debug: bool, rows_per_reply: int) -> None:
        judge, is_async, progress, scored = self.judge.call, self.judge.is_async, self.progress, results.scored
        mine = turn.current = turn.Turn()
        mine.logs = self.printed_on_import
        rows: list[results.Row] = []
        due = monotonic() + SECONDS_PER_REPLY
        for index, unit in units:
            progress[0] = mine.index = index
            mine.lacking = ""
            try:
                row = scored(index, await judge(unit) if is_async else judge(unit))
            except MemoryError:
                results.leave_for_lack_of_memory()
            except BaseException as error:
                row = results.unscored(mine, error, self.files, debug)
            if mine.logs:
                row = (*row, mine.logs) if debug else row
                mine.logs, mine.printed = "", 0
            rows.append(row)
            if len(rows) >= rows_per_reply or monotonic() > due:
                self.channel.send_rows(rows)
                due = monotonic() + SECONDS_PER_REPLY
        self.channel.send_rows(rows)
