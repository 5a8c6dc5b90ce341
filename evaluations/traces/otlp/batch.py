"""What both encodings share: the limits, the checks on ids and times, and the outcome of decoding."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from evaluations.traces.records import BadSpan, Origin, SpanRecord, build
from evaluations.traces.values import Attributes
from judgeweb.errors import TooLarge
from judgeweb.storable import TooDeep, clean_text

MB = 2**20
MAX_REQUEST_BYTES = 64 * MB
MAX_SPAN_BYTES = 16 * MB
MAX_SPANS = 100_000
MAX_RESOURCE_BYTES = 256 * MB
AT_ONCE = 128
STATUSES = {1: "OK", 2: "ERROR"}

_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


class Oversized(BadSpan):
    pass


@dataclass
class Batch:
    records: list[SpanRecord] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Why each of the other spans was rejected."""
    oversized: bool = False
    resource_bytes: int = 0

    def add(self, spans: Sequence[Any], read: Callable[[Any], dict[str, Any]], origin: Origin) -> None:
        """`read` gives the arguments of `build`."""
        seen = len(self.records) + len(self.problems)
        self.resource_bytes += len(origin.extra or b"") * len(spans)
        if seen + len(spans) > MAX_SPANS:
            raise TooLarge(f"The request has more spans than the limit of {MAX_SPANS:,}. Send smaller batches.")
        if self.resource_bytes > MAX_RESOURCE_BYTES:
            raise TooLarge(f"The resource, once for each span, is over the limit of {MAX_RESOURCE_BYTES // MB} MB.")
        # Taking several spans through each step in turn is a tenth quicker than taking each through both.
        for first in range(0, len(spans), AT_ONCE):
            decoded = self._each(enumerate(spans[first : first + AT_ONCE], seen + first + 1), read)
            self.records += [record for _, record in self._each(decoded, lambda span: build(**span, origin=origin))]

    def _each(self, numbered: Iterable[tuple[int, Any]], step: Callable[[Any], Any]) -> list[tuple[int, Any]]:
        done = []
        for number, span in numbered:
            try:
                done.append((number, step(span)))
            except ValueError as error:
                self.oversized |= isinstance(error, Oversized)
                self.problems.append(clean_text(f"span {number}: {error}"))
            except RecursionError:
                self.problems.append(f"span {number}: {TooDeep()}")
        return done

    def summary(self) -> str:
        more = f"; and {len(self.problems) - 5:,} more" if len(self.problems) > 5 else ""
        return "; ".join(self.problems[:5]) + more


def check_size(size: int) -> None:
    if size > MAX_SPAN_BYTES:
        raise Oversized(f"it is larger than the limit of {MAX_SPAN_BYTES // MB} MB for one span")


def hex_id(raw: bytes, size: int, what: str) -> str:
    if len(raw) != size:
        raise BadSpan(f"its {what} has {len(raw)} bytes instead of {size}" if raw else f"it has no {what}")
    if not any(raw):
        raise BadSpan(f"its {what} is all zeros")
    return raw.hex()


def parent_id(raw: bytes) -> str | None:
    return hex_id(raw, 8, "parent span id") if any(raw) else None


def moment(nanoseconds: int) -> datetime:
    return _EPOCH + _MICROSECOND * (nanoseconds // 1000)


def start_time(nanoseconds: int) -> datetime:
    if not nanoseconds:
        raise BadSpan("it has no start time")
    return moment(nanoseconds)


def event(name: str, nanoseconds: int, attributes: Attributes) -> dict[str, Any]:
    return {"name": name, "time": moment(nanoseconds).isoformat(), "attributes": attributes}


def link(trace_id: bytes, span_id: bytes, attributes: Attributes) -> dict[str, Any]:
    return {"trace_id": trace_id.hex(), "span_id": span_id.hex(), "attributes": attributes}
