"""The unit whose turn it is: what it printed, and which of its fields were found empty."""

import io

from .. import limits


class Skip(Exception):
    """Raised by an evaluator that does not apply to this unit."""


class TooMuchOutput(BaseException):
    def __str__(self) -> str:
        return f"The evaluator printed more than {limits.PRINTED_CHARS:,} characters."


class Turn:
    __slots__ = ("index", "lacking", "logs", "printed")

    def __init__(self) -> None:
        self.index = 0
        self.lacking = ""
        self.logs = ""
        self.printed = 0


current = Turn()


def lacks(field: str) -> None:
    """Note that code was given None for a field, so that tripping over it is a skip rather than a failure."""
    current.lacking = field


class Printer(io.TextIOBase):
    encoding = "utf-8"

    def write(self, text: str) -> int:
        if current.printed < limits.LOG_CHARS:
            current.logs += text[: limits.LOG_CHARS - current.printed]
        current.printed += len(text)
        if current.printed > limits.PRINTED_CHARS:
            raise TooMuchOutput
        return len(text)
