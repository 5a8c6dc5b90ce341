"""A file, with the choices made for it, as the things that it would add."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from itertools import islice
from typing import Any, BinaryIO, Literal
from zoneinfo import ZoneInfo

import msgspec

from evaluations.files import columns, span_exports
from evaluations.files.judge_files import is_judge_file
from evaluations.files.reading import Row, Rows, column_key
from evaluations.files.tables import Example, Table
from evaluations.files.times import Clock
from evaluations.traces import otlp
from evaluations.traces.records import SpanRecord
from judgeweb.errors import Invalid, Refused
from judgeweb.storable import clean_text

SAMPLE_ROWS = 100
OTLP_KEYS = {"resourceSpans", "resourceLogs", "resourceMetrics"}

Kind = Literal["otlp", "spans", "table", "judge"]
KIND_NAMES: dict[str, str] = {"otlp": "OTLP traces", "spans": "Span export", "table": "Table", "judge": "Evaluator"}


class Options(msgspec.Struct, kw_only=True):
    columns: dict[str, str] = {}
    """The column that was chosen for a part, or "" for none. The other parts go by their obvious names."""
    dataset: str = ""
    judge: str = ""
    """The name of the evaluator that the labels are for."""
    date_order: str = ""
    zone: str = "UTC"
    sheet: str = ""
    encoding: str = ""


@dataclass
class Entry:
    """What one row gives."""

    place: str
    spans: list[SpanRecord] = field(default_factory=list)
    example: Example | None = None
    label: Any = None
    problems: list[str] = field(default_factory=list)


class Source:
    def __init__(self, file: BinaryIO, options: Options) -> None:
        self.file, self.options = file, options
        self.columns: list[str] = []
        self.notes: dict[str, str] = {}
        known = columns.KNOWN | {column_key(name) for name in options.columns.values() if name}
        self.rows = Rows(file, known=known, sheet=options.sheet, encoding=options.encoding)
        self.kind = self._kind()
        self.mapping = columns.map_columns(self.columns, options.columns) if self.kind == "table" else {}

    def check(self) -> None:
        """Refuse choices that do not fit the file."""
        options = self.options
        if self.kind != "table":
            if options.dataset or options.judge or any(options.columns.values()):
                raise Invalid("Only a table has columns to map, labels to give, or rows for a dataset.")
        elif not self.mapping.keys() & {"input", "output"} and not (options.dataset and len(self.columns) > 1):
            raise Invalid(
                "No column is named like an input or an output. Say which they are (--input, --output). "
                f"The file has: {columns.listed(self.columns)}."
            )
        elif options.judge and options.dataset:
            raise Invalid("People's labels go with spans. In a dataset they stay a column.", field="judge")
        elif options.judge and "label" not in self.mapping:
            raise Invalid("Say which column has the labels (--label).", field="label")

    def entries(self) -> Iterator[Entry]:
        # Settling the order of day and month reads the file, so it cannot wait until the rows are being read.
        clock = Clock(self._zone(), self.options.date_order)
        if self.kind != "otlp" and (self.kind == "spans" or "time" in self.mapping):
            clock.learn(self._times())
        table = Table(self.mapping, clock, keep_labels=not self.options.judge, notes=self.notes)
        for row in self.rows:
            entry, table.decimal_comma, table.texts = Entry(row.place), row.decimal_comma, row.texts
            try:
                self._fill(entry, row, table)
            except Invalid:
                raise
            except (ValueError, Refused) as error:
                entry.problems.append(str(error))
            entry.problems = [clean_text(problem) for problem in entry.problems]
            yield entry

    def _fill(self, entry: Entry, row: Row, table: Table) -> None:
        if row.problem:
            entry.problems.append(row.problem)
        elif self.kind == "otlp":
            batch = otlp.decode_protobuf(row.data) if isinstance(row.data, bytes) else otlp.read_request(row.data)
            entry.spans, entry.problems = batch.records, batch.problems
        elif self.kind == "spans":
            entry.spans = span_exports.read_spans(row.data, table.clock)
        elif row.short and {self.mapping.get("input"), self.mapping.get("output")} - {None, *row.data}:
            entry.problems.append("it has too few cells to reach the input and the output")
        elif self.options.dataset:
            entry.example = table.example(row.data)
        else:
            span, entry.label = table.span(row.data)
            entry.spans.append(span)

    def _kind(self) -> Kind:
        if is_judge_file(self.file):
            return "judge"
        found: dict[str, None] = {}
        problem = "it has no rows"
        for row in islice(self.rows, SAMPLE_ROWS):
            if isinstance(row.data, bytes) or not OTLP_KEYS.isdisjoint(row.data or ()):
                return "otlp"
            found |= dict.fromkeys(map(clean_text, row.data or ()))
            problem = f"{row.place}: {row.problem}" if row.problem and problem == "it has no rows" else problem
        if not found:
            raise Invalid(f"There is nothing to import in the file: {problem}.")
        self.columns = list(found)
        as_table = self.options.dataset or any(self.options.columns.values())
        return "spans" if span_exports.is_span_export(found) and not as_table else "table"

    def _times(self) -> Iterator[Any]:
        key = column_key(self.mapping.get("time", "start_time"))
        name = next(column for column in self.columns if column_key(column) == key)
        return (row.data.get(name) for row in self.rows if row.data)

    def _zone(self) -> tzinfo:
        if self.kind != "table":
            return UTC
        try:
            return ZoneInfo(self.options.zone)
        except (KeyError, ValueError, OSError):
            raise Invalid(f"“{self.options.zone}” is not a time zone such as Europe/Paris.", field="zone") from None
