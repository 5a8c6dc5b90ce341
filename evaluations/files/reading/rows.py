"""What every format is read into."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

from judgeweb.errors import Invalid

MAX_ROW_CHARS = 64 * 2**20
MAX_COLUMNS = 2000
HEADER_WITHIN = 30


class Row(NamedTuple):
    """One record of a file, or why it cannot be read. `place` says where it is, as in “line 7”."""

    place: str
    data: Any = None
    problem: str = ""
    short: bool = False
    """It has fewer cells than the header."""
    decimal_comma: bool = False
    """It comes from a spreadsheet that writes 4,5 for 4.5."""
    texts: Collection[Any] = ()
    """A workbook's own values, which tell a number from text that is spelled like it."""


@lru_cache(4096)
def column_key(name: str) -> str:
    """A column's name as it is compared: `Session ID`, `sessionId` and `session_id` are the same."""
    return re.sub(r"[\W_]+", "", name.casefold())


def filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def find_header(rows: list[list[str]], known: Collection[str]) -> tuple[int, int]:
    """The index of the header among a table's first rows, which may include a title, and how many names we know."""
    rows = [cells[:MAX_COLUMNS] for cells in rows]
    widths = sorted(map(filled, rows))
    usual = widths[len(widths) * 3 // 4] if rows else 0
    first = next((index for index, cells in enumerate(rows) if filled(cells) >= usual), 0)
    counts = [len({column_key(cell[:200]) for cell in cells}.intersection(known)) for cells in rows]
    # A cell of data may happen to read “answer”, so below the first full row it takes two names to make a header.
    scores = [
        count if count > 1 or (index <= first and filled(rows[index]) * 2 > usual) else 0
        for index, count in enumerate(counts)
    ]
    best = max(scores, default=0)
    return scores.index(best) if best else first, best


def under_header(rows: Iterable[Row], known: Collection[str]) -> Iterator[Row]:
    """Turn rows of cells into rows of named values. A row lacks the columns that it stops short of."""
    rows = (row for row in rows if row.problem or filled(row.data))
    top = list(islice(rows, HEADER_WITHIN))
    if not (readable := [row for row in top if not row.problem]):
        yield from top
        return
    header = readable[find_header([row.data for row in readable], known)[0]]
    names = _names(header)
    for row in chain(top[top.index(header) + 1 :], rows):
        if row.problem:
            yield row
        elif filled(row.data[len(names) :]):
            yield Row(row.place, problem=f"it has more cells than the header's {len(names)}; is a cell missing quotes?")
        elif row.data != header.data:
            pairs = enumerate(zip(names, row.data, strict=False), 1)
            named = {name or f"column {at}": cell for at, (name, cell) in pairs if name or cell.strip()}
            yield Row(row.place, named, short=len(row.data) < len(names), texts=row.texts)


def _names(header: Row) -> list[str]:
    names = [cell.strip() for cell in header.data]
    if len(names) > MAX_COLUMNS:
        raise Invalid(f"The table has more columns than the limit of {MAX_COLUMNS:,}.")
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise Invalid(f"The header, on {header.place}, has two columns named “{twice:.80}”. Rename one.")
    return names
