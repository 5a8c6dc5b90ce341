"""What the driver asks of each product."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.workload import COMPETITORS

RIVALS = [name.lower() for name in COMPETITORS]
PAGE_SIZE = 50
PROTOBUF = {"Content-Type": "application/x-protobuf"}


@dataclass
class Judged:
    """`spans` and `flagged` are counted from the stored results, after the clock has stopped."""

    seconds: float
    spans: int
    flagged: int


class Product(ABC):
    name: str
    method: str
    """The paths used and what they leave out, printed under the table."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    @abstractmethod
    def install(cls) -> None:
        """The only step that may use the network."""

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def start(self) -> None:
        """Start on the data in `folder`, and return once the first page is served."""

    @abstractmethod
    def stop(self) -> None:
        """Safe to call when it is not running."""

    @abstractmethod
    def processes(self) -> list[psutil.Process]: ...

    @abstractmethod
    def create_project(self, project: str) -> None: ...

    @abstractmethod
    def send(self, project: str, body: bytes) -> None:
        """Return once this OTLP request is acknowledged."""

    @abstractmethod
    def count(self, project: str) -> int:
        """How many spans a query finds."""

    @abstractmethod
    def list_page(self, project: str) -> int:
        """Fetch the newest `PAGE_SIZE` rows as JSON, and return how many came."""

    @abstractmethod
    def judge_history(self, project: str) -> Judged:
        """Look for `RIVALS` in every span's output, and store the results."""

    def rendered_page(self, project: str) -> int | None:
        """As `list_page`, if the server also renders the list as HTML."""
        return None

    def sandboxed_judge(self, project: str) -> Callable[[str], str] | None:
        """A function from an output to its label, "flagged" or "ok", if the product has a sandbox here."""
        return None
