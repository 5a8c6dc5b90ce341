"""Times as tables spell them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from dateutil import parser

from judgeweb.errors import Invalid

EXCEL_EPOCH = datetime(1899, 12, 30)
ZONES = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EST": -5, "EDT": -4, "PST": -8, "PDT": -7, "JST": 9}

_DAY_AND_MONTH = re.compile(r"\s*(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(?:\d{4}|\d{2})(?!\d)")
_NUMBER = re.compile(r"\d+([.,]\d+)?")


@dataclass
class Clock:
    """Reads one file's times."""

    zone: tzinfo
    date_order: str

    def learn(self, column: Iterable[Any]) -> None:
        """Find out whether 01/02/2026 has the day first, from the first date in the column that can only be one way."""
        ambiguous = None
        for number, value in enumerate(() if self.date_order else column):
            if match := _DAY_AND_MONTH.match(str(value)):
                one, other = int(match[1]), int(match[3])
                if min(one, other) <= 12 < max(one, other) <= 31:
                    self.date_order = "dmy" if one > 12 else "mdy"
                    return
                ambiguous = ambiguous or (match[0] if one != other and match[2] != "." and one <= 12 else None)
            elif number > 1000 and not ambiguous:
                return
        if ambiguous:
            raise _ambiguous(ambiguous)

    def read(self, value: Any) -> datetime:
        """Raises ValueError for one bad time, and Invalid when the whole column is ambiguous."""
        text = " ".join(str(value).split())
        try:
            moment = self._count(text) if _NUMBER.fullmatch(text) else self._spelled(text)
            moment = (moment if moment.tzinfo else moment.replace(tzinfo=self.zone)).astimezone(UTC)
            if not 1970 <= moment.year < 2500:
                raise ValueError
        except (ValueError, ArithmeticError):
            raise ValueError(f"“{text:.60}” is not a time that can be read; write it as 2026-03-31 14:05:00") from None
        return moment

    def _count(self, text: str) -> datetime:
        if len(text) in (8, 14) and text.startswith(("19", "20")):
            return parser.parse(text)
        number = float(text.replace(",", "."))
        if 20_000 < number < 100_000:
            return EXCEL_EPOCH + timedelta(seconds=round(number * 86_400, 3))
        if not 1e8 <= number < 1e20:
            raise ValueError
        # Seconds, milliseconds, microseconds or nanoseconds since 1970: only one of them gives a year near ours.
        while number > 1e11:
            number /= 1000
        return datetime.fromtimestamp(number, UTC)

    def _spelled(self, text: str) -> datetime:
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
        day_first = self._day_first(match) if (match := _DAY_AND_MONTH.match(text)) else False
        # dateutil reads GMT+2 as POSIX does, as two hours behind.
        text = re.sub(r"(?:GMT|UTC)\s*(?=[+-]\d)| \([A-Za-z ]+\)$", "", text)
        # With two different defaults, a time that lacks part of its date comes out as two.
        one, other = (
            parser.parse(text, default=default, dayfirst=day_first, tzinfos=_offset)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        if one != other or (match and one.day != int(match[1 if day_first else 3])):
            raise ValueError
        return one

    def _day_first(self, match: re.Match[str]) -> bool:
        if self.date_order:
            return self.date_order == "dmy"
        one, other = int(match[1]), int(match[3])
        if match[2] != "." and one != other and max(one, other) <= 12:
            raise _ambiguous(match[0])
        return other <= 12


def _ambiguous(date: str) -> Invalid:
    return Invalid(
        f"“{date.strip()}” could have the day or the month first, and no other date settles it. "
        "Choose the date order (--date-order dmy or mdy).",
        field="date_order",
    )


def _offset(name: str | None, offset: int | None) -> int | None:
    if offset is None and name is not None:
        if name not in ZONES:
            raise ValueError
        return ZONES[name] * 3600
    return offset
