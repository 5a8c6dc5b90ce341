"""The pipes to the parent. Requests come as marshal data; replies are JSON lines, which the parent can check."""

import _thread
import json
import marshal
import os
import re
from typing import Any

from .. import limits

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


class Channel:
    def __init__(self) -> None:
        self._requests = os.fdopen(os.dup(0), "rb")
        self._replies = os.fdopen(os.dup(1), "wb")
        self._lock = _thread.allocate_lock()
        self._null = os.open(os.devnull, os.O_RDWR)

    def silence_standard_streams(self) -> None:
        for stream in (0, 1, 2):
            os.dup2(self._null, stream)

    def receive(self) -> Any:
        size = int.from_bytes(self._requests.read(8), "little")
        if not size:
            os._exit(0)
        return marshal.loads(self._requests.read(size))

    def send(self, **message: Any) -> bool:
        """False if the message is too long to send."""
        text = _encode(message) + "\n"
        try:
            line = text.encode()
        except UnicodeEncodeError:
            line = re.sub("[\ud800-\udfff]", "\ufffd", text).encode()
        if len(line) > limits.REPLY_BYTES:
            return False
        with self._lock:
            self._replies.write(line)
            self._replies.flush()
        return True

    def send_rows(self, rows: list[Any]) -> None:
        if rows and not self.send(rows=rows):
            for row in rows:
                self.send(rows=[row])
        rows.clear()
