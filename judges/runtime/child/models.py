"""`llm` and `embed`. The parent makes the calls, so no key or socket is needed here."""

from collections.abc import Iterable
from itertools import count
from typing import Any

from .. import limits
from . import turn
from .channel import Channel


class ModelError(Exception):
    """A call to a model failed."""


class Desk:
    """Lets one unit run at a time, and the next one start while that one waits for a model.

    So the calls overlap, yet evaluators need not be thread-safe and a hang can be traced to its unit.
    """

    def __init__(self, channel: Channel, progress: memoryview) -> None:
        import queue
        import threading

        self._channel, self._progress = channel, progress
        self._baton = threading.Lock()
        self._thread = threading.local()
        self._new_inbox = queue.SimpleQueue
        self._inboxes: dict[int, queue.SimpleQueue] = {}
        self._numbers = count()

    def __enter__(self) -> None:
        self._baton.acquire()
        self._thread.has_baton = True

    def __exit__(self, *_: object) -> None:
        self._baton.release()

    def ask(self, **question: Any) -> Any:
        mine, number = turn.current, next(self._numbers)
        inbox = self._inboxes[number] = self._new_inbox()
        if not self._channel.send(ask={"number": number, "unit": mine.index, **question}):
            raise ModelError(f"The request is over the limit of {limits.REPLY_BYTES // 2**20} MB.")
        if hasattr(self._thread, "has_baton"):
            self._baton.release()
            reply = inbox.get()
            self._baton.acquire()
            turn.current, self._progress[0] = mine, mine.index
        else:
            reply = inbox.get()
        if "error" in reply:
            raise ModelError(reply["error"])
        return reply["value"]

    def deliver(self, reply: dict[str, Any]) -> None:
        self._inboxes.pop(reply["answer"]).put(reply)


desk: Desk | None = None


def llm(prompt: str, *, system: str | None = None, level: str = "lite") -> str:
    """Ask the project's model."""
    if not isinstance(prompt, str) or not isinstance(system, str | None):
        raise TypeError(f"llm() takes text, not {type(system if isinstance(prompt, str) else prompt).__name__}")
    if level not in ("lite", "normal", "high"):
        raise ValueError("level must be 'lite', 'normal' or 'high'")
    return _ask(prompt=prompt, system=system, level=level)


def embed(texts: str | Iterable[str]) -> Any:
    """One vector for a text, or a list of vectors for a list of texts."""
    if isinstance(texts, str):
        return embed([texts])[0]
    texts = list(texts)
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(f"embed() takes text, not {type(text).__name__}")
    return _ask(texts=texts) if texts else []


def _ask(**question: Any) -> Any:
    if desk is None:
        raise ModelError("Call llm() and embed() by those names, and while scoring a unit rather than on import.")
    return desk.ask(**question)
