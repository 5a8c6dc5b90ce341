"""Excel workbooks."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import date
from itertools import islice
from typing import Any, BinaryIO
from zipfile import ZipFile

from django.db import DatabaseError
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from evaluations.files.reading.rows import HEADER_WITHIN, Row, filled, find_header, under_header
from judgeweb.errors import Invalid, Refused, TooLarge

MAX_UNPACKED = 2**30
MAX_SHARED = 256 * 2**20

warnings.filterwarnings("ignore", module="openpyxl")


def open_sheet(file: BinaryIO, known: Collection[str], sheet: str) -> Any:
    """The named sheet, or else the first that has the most known column names."""
    with _reporting_damage():
        _check_size(file)
        sheets = load_workbook(file, read_only=True, data_only=True).worksheets
        if sheet:
            names = ", ".join(found.title for found in sheets)
            if not (sheets := [found for found in sheets if found.title.casefold() == sheet.strip().casefold()]):
                raise Invalid(f"The workbook has no sheet “{sheet}”. It has: {names}.", field="sheet")
        return max(sheets, key=lambda found: _fit(found, known))


def read_sheet(sheet: Any, known: Collection[str]) -> Iterator[Row]:
    with _reporting_damage():
        yield from under_header(_cells(sheet), known)


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (Refused, DatabaseError):
        raise
    except Exception as error:
        # For a damaged file, openpyxl lets through whatever its zip and XML readers raise.
        raise Invalid(f"The file is not an Excel workbook that can be read: {error}") from error


def _check_size(file: BinaryIO) -> None:
    parts = ZipFile(file).infolist()
    # Only the sheets are streamed. The rest, with the text that cells share, is held in memory.
    held = sum(part.file_size for part in parts if "worksheets/" not in part.filename)
    if held > MAX_SHARED or sum(part.file_size for part in parts) > MAX_UNPACKED:
        limits = f"{MAX_UNPACKED >> 20:,} MB, of which {MAX_SHARED >> 20} MB may be text"
        raise TooLarge(f"Unpacked, the workbook is over the limit of {limits}. Save it as CSV.")


def _fit(sheet: Any, known: Collection[str]) -> tuple[bool, int, bool]:
    rows = [row.data for row in islice(_cells(sheet), 3 * HEADER_WITHIN) if filled(row.data)]
    return sheet.sheet_state == "visible", find_header(rows[:HEADER_WITHIN], known)[1], len(rows) > 1


def _cells(sheet: Any) -> Iterator[Row]:
    # Some programs write a wrong size, which would cut the table short.
    sheet.reset_dimensions()
    width = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        width = max(width, len(values))
        cells = [*map(_text, values), *[""] * (width - len(values))]
        yield Row(f"row {number} of “{sheet.title}”", cells, texts=values)


def _text(value: Any) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return unescape(value)
    return "" if value is None else str(value)
