"""OTLP as protobuf: one request, several joined together, or the Collector's, each after its length."""

from collections.abc import Iterator
from itertools import count
from typing import BinaryIO

from evaluations.files.reading.rows import Row
from evaluations.traces.otlp import MAX_REQUEST_BYTES

RESOURCE_SPANS = b"\x0a"


def is_protobuf(head: bytes) -> bool:
    """The tag of `resource_spans` is also a newline, so it takes the control bytes of ids and lengths as well."""
    return RESOURCE_SPANS in (head[:1], head[4:5] if head[:1] < b"\x04" else b"") and b"\x0a\x10" in head


def read_protobuf(file: BinaryIO) -> Iterator[Row]:
    """A request is a run of `resource_spans` fields, and each of those is a whole request by itself."""
    file.seek(0)
    for number in count(1):
        if not (prefix := file.read(1)):
            return
        if prefix == RESOURCE_SPANS:
            while len(prefix) < 6 and (byte := file.read(1)):
                prefix += byte
                if byte < b"\x80":
                    break
            size = sum((part & 0x7F) << 7 * at for at, part in enumerate(prefix[1:]))
        else:
            size, prefix = int.from_bytes(prefix + file.read(3)), b""
        if size > MAX_REQUEST_BYTES or len(body := file.read(size)) < size:
            cause = f"it is cut off, damaged or over the limit of {MAX_REQUEST_BYTES >> 20} MB"
            yield Row(f"request {number}", problem=f"{cause}, and the rest of the file was not read")
            return
        yield Row(f"request {number}", prefix + body)
