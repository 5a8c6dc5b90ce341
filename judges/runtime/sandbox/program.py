"""What a child runs, and the error for code that does not load."""

from typing import Any

import msgspec


class CodeError(ValueError):
    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message, file, line)
        self.message, self.file, self.line = message, file, line

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.message}" if self.line else self.message


class Program(msgspec.Struct, frozen=True):
    entrypoint: str
    files: dict[str, bytes]
    language: str = "python"
    class_name: str = ""
    packages: tuple[str, ...] = ()
    mapping: dict[str, str] = {}
    parameters: dict[str, Any] = {}
    calls_models: bool = False
    # The version's, for a scorer that decides by its own `threshold` whether a unit passes.
    threshold: float | None = None
    # False only for a template, whose code is ours, on a machine that cannot confine.
    confined: bool = True
