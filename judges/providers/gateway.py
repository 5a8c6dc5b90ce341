"""Every call to a model goes through here: the cache, the caps, the provider's limit, and retries."""

import json
import random
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from time import monotonic, sleep
from typing import NamedTuple
from uuid import UUID

import msgspec
from celery import current_task

from judges.models import Version
from judges.providers import ledger, pins, prices, slots
from judges.providers.models import DEFAULT_MAX_TOKENS, EMBEDDING, MAX_CONCURRENCY
from judges.providers.slots import Urgency
from judges.runtime.types import Halt, Interrupted, ModelError, Question, Reply
from judgeweb.accounts.models import Project
from judgeweb.templatetags.formats import money
from judgeweb.work import release_connection


class Patience(NamedTuple):
    attempts: int
    attempts_if_throttled: int
    longest_wait: float


PATIENT = Patience(5, 12, 300)
IMPATIENT = Patience(3, 3, 10)
FIRST_WAIT = 0.5
LONGEST_BACK_OFF = 20
NEAR_CAP_WAIT = 0.05

# Hundreds of calls can end together, and must leave the pool to the rest of the process.
_at_the_database = threading.BoundedSemaphore(4)


@dataclass(frozen=True)
class Payer:
    """Background work with its own account. `check` raises Halt once it should stop, and is called often."""

    id: UUID
    cost_cap: float | None
    check: Callable[[], None]


class _Call(NamedTuple):
    route: pins.Route
    request: Question | tuple[str, ...]
    key: bytes

    def highest_cost(self) -> float:
        """No token is shorter than a byte."""
        written = (self.request.max_tokens or DEFAULT_MAX_TOKENS) if isinstance(self.request, Question) else 0
        return prices.counted(self.route, len(json.dumps(msgspec.to_builtins(self.request))), written)


Answer = Reply | ModelError


@contextmanager
def database() -> Iterator[None]:
    """A pooled connection, for no longer than the block."""
    with _at_the_database:
        try:
            yield
        finally:
            release_connection()


class Gateway:
    """A project's models, as a version has pinned them or else by default. Make one for each batch."""

    def __init__(self, project: Project, version: Version | None = None, payer: Payer | None = None) -> None:
        self._project, self._version, self._payer = project, version, payer
        self._urgency = Urgency.RUN if payer else Urgency.LIVE if current_task else Urgency.INTERACTIVE
        self._patience = IMPATIENT if self._urgency == Urgency.INTERACTIVE else PATIENT
        self._since = monotonic()
        self._routes: dict[str, pins.Route] = {}
        self._stopped_by: Exception | None = None
        self._one_asks_again = threading.Lock()

    def llm(self, prompt: str, *, system: str | None = None, level: str = "lite") -> str:
        return self.ask(Question(prompt, system, level)).text

    def ask(self, question: Question) -> Reply:
        """A whole reply, or ModelError."""
        reply = self._one(self._call(question.level, question))
        if reply.ending == "cut_off":
            raise ModelError(f"The reply was cut off at the output limit, after {reply.completion_tokens:,} tokens.")
        if reply.ending == "refused":
            raise ModelError(f"The model declined to answer. {reply.text}".strip())
        return reply

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        return json.loads(self._one(self._call(EMBEDDING, tuple(texts))).text)

    def ask_all(self, questions: Sequence[Question], usable: Callable[[Reply], bool]) -> list[Answer]:
        calls = [self._call(question.level, question) for question in questions]
        answers = self._answer(calls, usable)
        if isinstance(self._stopped_by, Halt):
            raise Interrupted(self._stopped_by, [answers.get(call.key) for call in calls])
        if self._stopped_by:
            raise self._stopped_by
        return [answers[call.key] for call in calls]

    def _one(self, call: _Call) -> Reply:
        answer = self._answer([call], lambda reply: reply.ending == "done").get(call.key, self._stopped_by)
        if isinstance(answer, Exception):
            raise answer
        assert answer is not None
        return answer

    def _call(self, purpose: str, request: Question | tuple[str, ...]) -> _Call:
        if purpose not in self._routes:
            with database():
                self._routes[purpose] = pins.route(self._project, purpose, self._version)
        route = self._routes[purpose]
        # Two levels that name one model make the same request.
        content = msgspec.structs.replace(request, level="") if isinstance(request, Question) else request
        whole = [self._project.pk, route.provider.kind, route.provider.base_url, route.model, content]
        return _Call(route, request, sha256(json.dumps(msgspec.to_builtins(whole)).encode()).digest())

    def _answer(self, calls: list[_Call], usable: Callable[[Reply], bool]) -> dict[bytes, Answer]:
        """By key. Some are left out if something stopped the batch; calls already made are still awaited."""
        with database():
            answers: dict[bytes, Answer] = dict(ledger.cached([call.key for call in calls]))

        def carry_out(call: _Call, slot: int) -> None:
            try:
                answers[call.key] = self._pay_for(call, slot, usable)
            except ModelError as error:
                answers[call.key] = error
            except Exception as error:
                self._stopped_by = self._stopped_by or error
            finally:
                slots.of(call.route.provider.pk).give_back(call.key, slot)

        with ThreadPoolExecutor(MAX_CONCURRENCY, thread_name_prefix="provider") as threads:
            try:
                for call in {call.key: call for call in calls if call.key not in answers}.values():
                    provider = call.route.provider
                    line = slots.of(provider.pk)
                    slot = line.take(call.key, provider.concurrency, self._urgency, self._since, self._check)
                    threads.submit(carry_out, call, slot)
            except Exception as error:
                self._stopped_by = self._stopped_by or error
        return answers

    def _check(self) -> None:
        if self._stopped_by:
            raise self._stopped_by
        if self._payer:
            self._payer.check()

    def _pay_for(self, call: _Call, slot: int, usable: Callable[[Reply], bool]) -> Reply:
        job = self._payer.id if self._payer else None
        if cached := self._wait_for_room(call, job):
            return cached
        reply = self._send_until_answered(call)
        key = call.key if usable(reply) else None
        with database():
            ledger.record(call.route, reply, key=key, job=job, slot=slot)
        return reply

    def _wait_for_room(self, call: _Call, job: UUID | None) -> Reply | None:
        """Wait until the calls in flight cannot use up a cap, so that only one call can pass it. Or a cached reply."""
        cost = call.highest_cost()
        with ExitStack() as waiting:
            for attempt in count():
                with database(), ledger.exclusive_standing(self._project, call.key, job) as standing:
                    if standing.cached or not cost:
                        return standing.cached
                    if self._has_room(call.route, standing):
                        ledger.hold(self._project, call.key, job, cost)
                        break
                # Not before the first attempt, which drops any hold that this request left behind in a crash.
                if not attempt:
                    waiting.enter_context(self._one_asks_again)
                self._wait(NEAR_CAP_WAIT)
        return None

    def _has_room(self, route: pins.Route, standing: ledger.Standing) -> bool:
        """Raises Halt once a cap is reached."""
        daily_cap, run_cap = standing.daily_cap, self._payer.cost_cap if self._payer else None
        if standing.cap_reached:
            raise Halt(
                f"The project has reached its daily cap of {money(daily_cap)}. Calls can start again at "
                "midnight UTC, or when an admin raises the cap in Settings, under Providers."
                + ("" if prices.per_million(route) else f" {unpriced(route)}")
            )
        if run_cap is not None:
            if not prices.per_million(route):
                raise Halt(unpriced(route))
            if standing.spent_on_job >= run_cap:
                raise Halt(f"The run has reached its cap of {money(run_cap)}. Resume it with a higher one.")
            if standing.spent_on_job + standing.held_for_job >= run_cap:
                return False
        return daily_cap is None or standing.spent_today + standing.held < daily_cap

    def _send_until_answered(self, call: _Call) -> Reply:
        """The slot is kept between attempts, so a struggling provider gets fewer calls, not more."""
        from judges.providers import failures, protocols

        client, line, patience = protocols.client_for(call.route), slots.of(call.route.provider.pk), self._patience
        attempts = count(1)
        while True:
            if (pause := line.paused_until - monotonic()) > patience.longest_wait:
                raise Halt(f"“{call.route.provider}” has asked for a pause. Try again in {pause:,.0f} seconds.")
            self._wait(pause)
            try:
                if isinstance(call.request, Question):
                    return client.ask(call.route, call.request)
                return client.embed(call.route, call.request)
            except failures.Transient as failure:
                if failure.wait:
                    line.paused_until = max(line.paused_until, monotonic() + min(failure.wait, 3600))
                attempt = next(attempts)
                if attempt >= (patience.attempts_if_throttled if failure.throttled else patience.attempts):
                    raise failure.final from None
                self._wait(min(FIRST_WAIT * 2 ** (attempt - 1), LONGEST_BACK_OFF) * random.uniform(0.75, 1))

    def _wait(self, seconds: float) -> None:
        until = monotonic() + seconds
        self._check()
        while (left := until - monotonic()) > 0:
            sleep(min(left, slots.CHECK_SECONDS))
            self._check()


def unpriced(route: pins.Route) -> str:
    return (
        f"The price of {route.model} is not known, so a run cannot be capped, and the daily cap counts a million "
        f"tokens as ${prices.ASSUMED['input']} in and ${prices.ASSUMED['output']} out. "
        "An admin can give its price, or 0, in Settings, under Providers."
    )
