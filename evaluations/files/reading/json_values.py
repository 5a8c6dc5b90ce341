"""JSON Lines, a JSON array, or JSON objects one after another, read a value at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from evaluations.files.reading.rows import MAX_ROW_CHARS, Row
from judgeweb.storable import TooDeep, TooMany, check_containers, loads

CHUNK = 2**18
WRAPPERS = ("data", "rows", "records", "items", "examples", "spans")

REMARK = r"//.*\n|```.*\n|```\Z"
"""A comment, or the fence around text that was copied from a chat."""

_REMARK = re.compile(REMARK)
_BETWEEN = re.compile(rf"(?:[\s,\[\]]+|{REMARK})*+")


def read_lines(lines: Iterator[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip() and not _REMARK.match(line):
            try:
                yield from _objects(f"line {number}", loads(line.strip().removesuffix(",")))
            except (TooDeep, TooMany) as error:
                yield Row(f"line {number}", problem=str(error))
            except ValueError as error:
                yield Row(f"line {number}", problem=f"it is not JSON: {getattr(error, 'msg', error)}")


def read_values(text: TextIO) -> Iterator[Row]:
    """Nothing says where the next value starts after a broken one, so that is where reading ends."""
    decoder, buffer, at, line, count = json.JSONDecoder(), "", 0, 1, 0
    unfinished = ""
    while True:
        start = _BETWEEN.match(buffer, at).end()  # type: ignore[union-attr]
        line, at = line + buffer.count("\n", at, start), start
        try:
            # A value is refused at the first buffer that shows too much of it, so never past twice the limit.
            check_containers(unfinished)
            value, end = decoder.raw_decode(buffer, at)
            check_containers(buffer[at:end])
            unfinished = ""
        except TooMany as error:
            yield Row(f"line {line}", problem=f"{error}, and the rest of the file was not read")
            return
        except (ValueError, RecursionError) as error:
            held = len(buffer) - at
            if held <= MAX_ROW_CHARS and (more := text.read(max(CHUNK, held))):
                unfinished = buffer[at:]
                buffer, at = unfinished + more, 0
                continue
            if held:
                cause = f"{getattr(error, 'msg', 'nested too deeply')}"
                cause += f", or a value is over the limit of {MAX_ROW_CHARS >> 20} MB" if held > MAX_ROW_CHARS else ""
                line += buffer.count("\n", at, getattr(error, "pos", at))
                yield Row(f"line {line}", problem=f"it is not JSON ({cause}), and the rest of the file was not read")
            return
        count += 1
        yield from _objects(f"line {line}" if line > 1 else f"item {count}", value)
        line, at = line + buffer.count("\n", at, end), end


def _objects(place: str, value: Any) -> Iterator[Row]:
    if isinstance(value, dict) and not any(
        isinstance(item, str) and key != "next_cursor" for key, item in value.items()
    ):
        # An API's reply, saved as it came: the records are in its one list.
        value = next((value[key] for key in WRAPPERS if isinstance(value.get(key), list)), value)
    for number, item in enumerate(value, 1) if isinstance(value, list) else [(0, value)]:
        where = f"{place}, entry {number}" if number else place
        yield Row(where, item) if isinstance(item, dict) else Row(where, problem="it is not a JSON object")
