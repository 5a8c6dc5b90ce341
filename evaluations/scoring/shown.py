"""The result that a unit shows for each judge: production's, or else the most recent former production version's."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import msgspec
from django.db.models import Func

from evaluations.scoring.fetching import fetch
from evaluations.scoring.models import Result, Status
from judges.filters.syntax import VERDICT_PREFIXES
from judges.models import Version
from judgeweb.accounts.models import Project


class Shown(msgspec.Struct, gc=False):
    version: Version
    status: str
    label: str
    score: float | None
    passed: bool | None
    explanation: str


def lineage(project: Project) -> list[Version]:
    """Every version that is or has been in production, by its judge's name and then most recent first."""
    ids = project.judges.order_by().annotate(member=Func("lineage", function="unnest")).values("member")
    versions = Version.objects.filter(pk__in=ids).select_related("judge").defer("action_groups", "triggers")
    return sorted(versions, key=lambda version: (version.judge.name, version.judge.lineage.index(version.pk)))


def results(versions: list[Version], unit_ids: Collection[int]) -> dict[int, dict[str, Shown]]:
    """For each unit, of any scope, what it shows by judge name. `versions` come from `lineage`."""
    shown: dict[int, dict[str, Shown]] = defaultdict(dict)
    if not versions or not unit_ids:
        return shown
    rank = {version.pk: position for position, version in enumerate(versions)}
    names = [version.judge.name for version in versions]
    rows = Result.objects.filter(version__in=rank, unit_id__any=unit_ids).values_list(
        "version", "unit_id", "status", "label", "score", "passed", "explanation"
    )
    for row in sorted(fetch(rows), key=lambda row: rank[row[0]]):
        position = rank[row[0]]
        shown[row[1]].setdefault(names[position], Shown(versions[position], *row[2:]))
    return shown


def as_attributes(shown: Iterable[tuple[str, Shown]]) -> dict[str, Any]:
    """`eval.<name>.label` and the rest. A skip or a failure has a status and a reason, and never a label or score."""
    attributes: dict[str, Any] = {}
    for name, result in shown:
        key = f"{VERDICT_PREFIXES[result.version.scope]}.{name}."
        parts: dict[str, Any] = {"status": result.status, "version": f"{result.version.major}.{result.version.minor}"}
        if result.status == Status.SCORED:
            parts |= {"label": result.label, "score": result.score, "passed": result.passed}
            parts["explanation"] = result.explanation
        else:
            parts["reason"] = result.explanation
        attributes.update((key + part, value) for part, value in parts.items() if value is not None)
    return attributes
