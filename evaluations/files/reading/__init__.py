"""A file as a stream of rows. Its content decides the format, never its name."""

import gzip
import re
import zlib
from collections.abc import Callable, Collection, Iterator
from functools import partial
from io import TextIOWrapper
from typing import BinaryIO, TextIO, cast

from evaluations.files.reading import delimited, json_values, protobuf
from evaluations.files.reading.rows import MAX_ROW_CHARS, Row, column_key
from judgeweb.errors import Invalid, TooLarge

__all__ = ["Row", "Rows", "column_key"]

HEAD = 2**20
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp1251", "cp932", "cp949", "gb18030")
OTHER_FORMATS = {
    b"PAR1": "Parquet. Save it as JSON Lines: frame.to_json(path, orient='records', lines=True)",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook. Save it as .xlsx or CSV, with no password",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first",
    b"%PDF": "a PDF, which cannot be imported",
}
# A whole object on the first line, or on the second after a broken one; or one endless line.
_JSON_LINES = re.compile(r"(?:\{.*\n+)?\{.*\}[ \t,]*$|\{.*\Z", re.MULTILINE)


class Rows:
    """A seekable file's rows, from its start each time. `known` holds the `column_key` of names that mark a header."""

    def __init__(self, file: BinaryIO, *, known: Collection[str] = (), sheet: str = "", encoding: str = "") -> None:
        self.file, self.known, self.sheet, self.encoding = file, known, sheet, encoding
        self._read: Callable[[], Iterator[Row]] | None = None

    def __iter__(self) -> Iterator[Row]:
        try:
            self._read = self._read or self._open()
            yield from self._read()
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise Invalid("The gzip file is cut off or damaged.") from None

    def _open(self) -> Callable[[], Iterator[Row]]:
        """Done once, since opening a workbook can take as long as reading it."""
        file = self.file
        if _head(file).startswith(b"\x1f\x8b"):
            file = cast(BinaryIO, gzip.GzipFile(fileobj=file, mode="rb"))
        head = _head(file)
        if other := OTHER_FORMATS.get(head[:4]):
            raise Invalid(f"The file is {other}.")
        if head.startswith(b"PK\x03\x04"):
            from evaluations.files.reading import workbook

            return partial(workbook.read_sheet, workbook.open_sheet(file, self.known, self.sheet), self.known)
        if protobuf.is_protobuf(head):
            return partial(protobuf.read_protobuf, file)
        return partial(_decoded_rows, file, head, self.known, self.encoding or _encoding(head))


def _head(file: BinaryIO) -> bytes:
    file.seek(0)
    head = file.read(HEAD)
    file.seek(0)
    return head


def _encoding(head: bytes) -> str:
    import chardet

    found = chardet.detect(head, max_bytes=HEAD, include_encodings=ENCODINGS)["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found)


def _decoded_rows(file: BinaryIO, head: bytes, known: Collection[str], encoding: str) -> Iterator[Row]:
    file.seek(0)
    try:
        text = TextIOWrapper(file, encoding)
    except LookupError:
        raise Invalid(f"“{encoding}” is not the name of an encoding.", field="encoding") from None
    try:
        yield from _text_rows(text, head.decode(encoding, "ignore").lstrip().replace("\r", "\n"), known)
    except UnicodeError:
        advice = "Save it as UTF-8, or name its encoding (--encoding cp1252)"
        raise Invalid(f"The file is not all {encoding} text. {advice}.", field="encoding") from None
    finally:
        if not file.closed:
            text.detach()


def _text_rows(text: TextIO, start: str, known: Collection[str]) -> Iterator[Row]:
    start = re.sub(rf"\A(?:(?:{json_values.REMARK})\s*)*+", "", start)
    if _JSON_LINES.match(start):
        return json_values.read_lines(_lines(text))
    if re.match(r'\{\s*["}]|\[\s*[{\]]', start):
        return json_values.read_values(text)
    return delimited.read_delimited(_lines(text), known)


def _lines(text: TextIO) -> Iterator[str]:
    while line := text.readline(MAX_ROW_CHARS + 1):
        if len(line) > MAX_ROW_CHARS:
            raise TooLarge(f"A line is longer than the limit of {MAX_ROW_CHARS >> 20} MB.")
        yield line
