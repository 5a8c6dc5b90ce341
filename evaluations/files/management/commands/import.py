import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from django.core.management import BaseCommand, CommandError

from evaluations.files.columns import PARTS
from evaluations.files.importing import Report, import_source
from evaluations.files.sources import Options, Source
from judgeweb.accounts.access import Actor
from judgeweb.accounts.services.projects import ensure_project
from judgeweb.errors import Refused

CHOICES = ("dataset", "judge", "date_order", "zone", "sheet", "encoding")


class Command(BaseCommand):
    help = "Import OTLP traces, a span export, a table (CSV, JSON Lines, xlsx) or an evaluator's file."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", metavar="FILE", help="a path, or - for standard input")
        parser.add_argument("--project", required=True, help="the project's name or id; it is made if missing")
        for part in PARTS:
            parser.add_argument(f"--{part}", metavar="COLUMN", help=f"the table's column for the {part}; '' for none")
        parser.add_argument("--dataset", metavar="NAME", help="add a table's rows to this dataset, and not as spans")
        parser.add_argument("--judge", "--evaluator", metavar="NAME", help="the evaluator that the labels are for")
        parser.add_argument("--date-order", type=str.lower, choices=["dmy", "mdy"], help="how to read 01/02/2026")
        parser.add_argument("--zone", help="the time zone of a table's times that name none (default: UTC)")
        parser.add_argument("--sheet", metavar="NAME", help="the workbook's sheet to read")
        parser.add_argument("--encoding", help="the text's encoding, such as cp1250, if it is not recognised")

    def handle(self, *, files: list[str], project: str, **given: Any) -> None:
        columns = {part: given[part] for part in PARTS if given[part] is not None}
        options = Options(columns=columns, **{name: given[name] for name in CHOICES if given[name]})
        for path in files:
            try:
                with _opened(path) as file:
                    self._import(Source(file, options), project, Path(path).name)
            except Refused as refusal:
                raise CommandError(f"{path}: {refusal.message}") from refusal
            except OSError as error:
                raise CommandError(f"{path}: {error.strerror or error}") from error

    def _import(self, source: Source, project: str, name: str) -> None:
        def checkpoint(report: Report, problems: list[tuple[str, str]]) -> None:
            for place, problem in problems:
                self.stderr.write(f"{name}, {place}: {problem}")
            if sys.stderr.isatty():
                print(f"{report}\033[K", end="\r", file=sys.stderr)

        source.check()
        actor = Actor.for_command(ensure_project(name=project))
        if source.mapping:
            self.stdout.write("Columns: " + ", ".join(f"{part} = {column}" for part, column in source.mapping.items()))
        report = import_source(actor=actor, source=source, name=name, checkpoint=checkpoint)
        if report.rejected and not (report.added or report.repeated):
            raise CommandError(f"{name}: {report}")
        self.stdout.write("\n".join([f"{name}: {report}", *report.notes]))


@contextmanager
def _opened(path: str) -> Iterator[BinaryIO]:
    with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
        if file.seekable():
            yield file
            return
        with TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            yield copy
