import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterable
from datetime import UTC
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from evaluations.files import exporting, judge_files
from evaluations.files.times import Clock
from judges.models import Scope
from judgeweb.accounts.access import Actor
from judgeweb.accounts.services.projects import find_project
from judgeweb.errors import Refused


class Command(BaseCommand):
    help = "Export spans, traces or sessions with their results, or one evaluator."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--project", required=True, help="the project's name or id")
        parser.add_argument("--output", "-o", metavar="FILE", help="default: standard output")
        parser.add_argument(
            "--format", type=str.lower, choices=exporting.FORMATS, help="default: csv for a .csv file, else jsonl"
        )
        parser.add_argument("--scope", type=str.lower, choices=Scope.values, default="span")
        parser.add_argument("--filter", default="", help="as in the span list")
        parser.add_argument("--start", metavar="TIME", help="from this time on; UTC unless it names a zone")
        parser.add_argument("--end", metavar="TIME", help="up to, and not including, this time")
        parser.add_argument("--judge", "--evaluator", metavar="NAME", help="export this evaluator as YAML instead")

    def handle(self, *, project: str, output: str | None, **given: Any) -> None:
        if (found := find_project(project)) is None:
            raise CommandError(f"There is no project “{project}”.")
        given["format"] = given["format"] or ("csv" if (output or "").lower().endswith(".csv") else "jsonl")
        try:
            content = self._content(Actor.for_command(found), given)
            if output in (None, "-"):
                sys.stdout.buffer.writelines(content)
                sys.stdout.buffer.flush()
            else:
                with Path(output).open("wb") as file:
                    file.writelines(content)
        except BrokenPipeError:
            # The reader has had enough, as `head` does. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (Refused, OSError) as error:
            raise CommandError(str(error)) from error

    def _content(self, actor: Actor, given: dict[str, Any]) -> Iterable[bytes]:
        if given["judge"]:
            return [judge_files.export_judge(judge_files.find_judge(actor.project, given["judge"])).encode()]
        try:
            start, end = (Clock(UTC, "").read(given[key]) if given[key] else None for key in ("start", "end"))
        except (ValueError, Refused):
            raise CommandError("Write --start and --end as 2026-03-31 or 2026-03-31T14:05:00Z.") from None
        choice = {key: given[key] for key in ("format", "scope", "filter")}
        return exporting.export_units(actor=actor, start=start, end=end, **choice)
