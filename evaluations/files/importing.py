"""Putting what a file holds into a project, a batch to a transaction. Nothing scores it live."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import msgspec
from django.db import transaction

from evaluations.datasets import services as datasets
from evaluations.datasets.rows import checked
from evaluations.files import judge_files
from evaluations.files.sources import Entry, Source
from evaluations.relatives import FROM_SPAN
from evaluations.review.services import LabelReader, Opinion, add_reviews
from evaluations.traces.ingest import ingest
from evaluations.traces.models import Span
from judges.models import Judge
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Role
from judgeweb.errors import Invalid
from judgeweb.storable import clean_text

BATCH = 1000
BATCH_BYTES = 16 * 2**20
MAX_LISTED = 1000
REVIEWER = "A file"


class Report(msgspec.Struct, kw_only=True):
    """How far an import has come. Given back, it makes the import go on from there."""

    noun: str = "span"
    rows: int = 0
    added: int = 0
    repeated: int = 0
    labelled: int = 0
    rejected: int = 0
    problems: list[tuple[str, str]] = []
    """The place and the cause of the first `MAX_LISTED` that were rejected."""
    notes: list[str] = []
    link: str = ""
    """The id of the dataset or judge that was added to."""

    def __str__(self) -> str:
        counts = {"already there": self.repeated, "labelled": self.labelled, "rejected": self.rejected}
        added = f"{self.added:,} {self.noun}{'' if self.added == 1 else 's'} added"
        return ", ".join([added, *(f"{count:,} {words}" for words, count in counts.items() if count)])


Checkpoint = Callable[[Report, list[tuple[str, str]]], None]
"""Called inside each batch's transaction, with the totals so far and that batch's problems."""


def import_source(
    *, actor: Actor, source: Source, name: str, checkpoint: Checkpoint, report: Report | None = None
) -> Report:
    actor.require(Role.DEVELOPER, "import a file")
    source.check()
    report = report or Report()
    if source.kind == "judge":
        with transaction.atomic():
            done = judge_files.import_judge(actor=actor, document=judge_files.read(source.file))
            report = Report(noun="version", added=done.added, repeated=done.repeated, notes=done.notes)
            report.labelled, report.link = done.labelled, str(done.judge.pk)
            checkpoint(report, [])
    else:
        labels = label_reader(actor, source)
        for batch in _batches(islice(checked_entries(actor, source, labels), report.rows, None)):
            with transaction.atomic():
                (_add_examples if source.options.dataset else _add_spans)(actor, source, batch, report)
                if labels:
                    report.labelled += _add_labels(actor, labels.judge, batch)
                problems = [(entry.place, problem) for entry in batch for problem in entry.problems]
                report.rows, report.rejected = report.rows + len(batch), report.rejected + len(problems)
                report.problems += problems[: MAX_LISTED - len(report.problems)]
                report.notes = [*source.notes.values()]
                checkpoint(report, problems)
    actor.record("file.import", clean_text(f"Imported “{name}”: {report}"))
    return report


def label_reader(actor: Actor, source: Source) -> LabelReader | None:
    return LabelReader(judge_files.find_judge(actor.project, source.options.judge)) if source.options.judge else None


def checked_entries(actor: Actor, source: Source, labels: LabelReader | None) -> Iterator[Entry]:
    """A row whose label cannot be used stays out whole, so that the corrected file brings in both."""
    needs_session = labels and labels.judge.current().scope == "session"
    dataset = actor.project.datasets.filter(name=source.options.dataset.strip()).first()
    for entry in source.entries():
        try:
            if dataset and entry.example:
                next(checked(dataset, [entry.example]))
            if labels and entry.label is not None:
                labels.read(entry.label)
                if needs_session and not entry.spans[0].session_id:
                    raise Invalid(f"“{labels.judge}” judges sessions, and the row names none")
        except Invalid as error:
            entry = Entry(entry.place, problems=[f"{error.message:.500}".removesuffix(".")])
        yield entry


def _batches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    count = size = 0
    for entry in entries:
        batch.append(entry)
        count += len(entry.spans) or 1
        size += sum(len(span.attributes_json) + len(span.extra_json or b"") for span in entry.spans)
        size += len(msgspec.json.encode(entry.example))
        if count >= BATCH or size >= BATCH_BYTES:
            yield batch
            batch, count, size = [], 0, 0
    if batch:
        yield batch


def _add_spans(actor: Actor, source: Source, batch: list[Entry], report: Report) -> None:
    records = [span for entry in batch for span in entry.spans]
    # An export is a retelling, which must not take the place of a span as its SDK sent it.
    done = ingest(project=actor.project, records=records, live=False, replace=source.kind == "otlp")
    report.added += done.new + done.replaced
    report.repeated += done.unchanged


def _add_examples(actor: Actor, source: Source, batch: list[Entry], report: Report) -> None:
    report.noun = "example"
    if rows := [entry.example for entry in batch if entry.example]:
        dataset = datasets.ensure_dataset(actor=actor, name=source.options.dataset)
        added = datasets.add_rows(actor=actor, dataset=dataset, rows=rows).added
        report.added, report.repeated = report.added + added, report.repeated + len(rows) - added
        report.link = str(dataset.pk)


def _add_labels(actor: Actor, judge: Judge, batch: list[Entry]) -> int:
    labels = {entry.spans[0].trace_id: entry.label for entry in batch if entry.label is not None}
    scope = judge.current().scope
    spans = Span.objects.filter(in_trace__project=actor.project, in_trace__trace_id__in=labels)
    units = dict(spans.values_list("trace_id", FROM_SPAN[scope]))
    opinions = [Opinion(scope, units[trace_id], label, reviewer=REVIEWER) for trace_id, label in labels.items()]
    return add_reviews(actor=actor, judge=judge, opinions=opinions)
