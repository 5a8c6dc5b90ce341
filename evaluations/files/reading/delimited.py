"""CSV, with commas, semicolons, tabs or bars."""

import csv
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

from evaluations.files.reading.rows import HEADER_WITHIN, MAX_ROW_CHARS, Row, filled, find_header, under_header

csv.field_size_limit(MAX_ROW_CHARS)


def read_delimited(lines: Iterator[str], known: Collection[str]) -> Iterator[Row]:
    top, size = [], 0
    for line in lines:
        top.append(line)
        if (size := size + len(line)) > 200_000:
            break
    delimiter = max(",;\t|", key=lambda delimiter: _fit(top, delimiter, known))
    # Typed by hand, with a space after each comma: the header tells.
    spaced = any(
        line.count(delimiter) == line.count(f"{delimiter} ") > 0 and find_header([line.split(delimiter)], known)[1] > 1
        for line in top[:5]
    )
    rows = under_header(_cells(chain(top, lines), delimiter, spaced), known)
    return (row._replace(decimal_comma=True) for row in rows) if delimiter == ";" else rows


def _fit(lines: list[str], delimiter: str, known: Collection[str]) -> tuple[int, int]:
    """How many column names this delimiter brings out, then how many rows it splits as it splits the header."""
    rows = [row.data for row in islice(_cells(lines, delimiter), 3 * HEADER_WITHIN) if row.data and filled(row.data)]
    if not rows:
        return 0, 0
    index, names = find_header(rows[:HEADER_WITHIN], known)
    width = len(rows[index])
    return names, Counter(map(len, rows))[width] if width > 1 else 0


def _cells(lines: Iterable[str], delimiter: str, spaced: bool = False) -> Iterator[Row]:
    """A stray quote swallows the lines after it, so after an error reading starts again from the row's second line."""
    source, again, taken, number = iter(lines), deque[str](), list[str](), 1

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(source, ""):
            taken.append(line)
            yield line

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, skipinitialspace=spaced, strict=True):
                yield Row(f"line {number}", cells)
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            yield Row(f"line {number}", problem='a cell that opens with a quote does not end with one; write " as ""')
            again.extendleft(reversed(taken[1:]))
            number += 1
            taken.clear()
