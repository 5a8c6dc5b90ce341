"""The result that a unit shows for each judge: production's, or else the most recent former production version's."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

import msgspec
from django.db.models import Func

from evaluations.scoring.fetching import fetch
from evaluations.scoring.models import Result, Status
from judges.filters.syntax import VERDICT_PREFIXES
from judges.models import Version
from judges.runtime.fields import RESULT_PARTS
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
        version = result.version
        label, score, passed, explanation, status, reason, number = _keys(version.scope, name)
        attributes[status], attributes[number] = result.status, f"{version.major}.{version.minor}"
        if result.status != Status.SCORED:
            attributes[reason] = result.explanation
            continue
        attributes[label] = result.label
        if result.score is not None:
            attributes[score] = result.score
        if result.passed is not None:
            attributes[passed] = result.passed
        attributes[explanation] = result.explanation
    return attributes


@lru_cache(4096)
def _keys(scope: str, name: str) -> list[str]:
    return [f"{VERDICT_PREFIXES[scope]}.{name}.{part}" for part in RESULT_PARTS]
