"""What changes between two versions, on the units that both have judged."""

from collections import Counter
from typing import Any, NamedTuple

from django.db.models import OuterRef, Q, QuerySet

from evaluations.scoring import totals
from evaluations.scoring.models import Result, Status
from judges.models import Version
from judgeweb.sql import Has, run, setting

_LOOKUP_COST = 2
_RESULTS = "SELECT * FROM scoring_result WHERE version_id = %s AND unit_time IS NOT NULL"


class Verdict(NamedTuple):
    status: str
    label: str
    passed: bool | None


class Comparison:
    """`compared` counts the units that both scored. A verdict has changed if its label has, or whether it passes."""

    def __init__(self, before: Version, after: Version) -> None:
        self.before, self.after = before, after
        self.cells: Counter[tuple[Verdict, Verdict]] = Counter()
        self.score_pairs = self.scores_up = self.scores_down = 0
        shift = 0.0
        for *verdicts, count, pairs, total, up, down in _joined(before, after):
            self.cells[Verdict(*verdicts[:3]), Verdict(*verdicts[3:])] = count
            self.score_pairs += pairs
            self.scores_up += up
            self.scores_down += down
            shift += total or 0
        self.mean_shift = shift / self.score_pairs if self.score_pairs else None
        both = {(a, b): count for (a, b), count in self.cells.items() if a.status == b.status == Status.SCORED}
        self.compared = sum(both.values())
        self.changed = sum(count for (a, b), count in both.items() if a != b)
        self.changed_share = self.changed / self.compared if self.compared else None
        self.newly_failing = sum(count for (a, b), count in both.items() if b.passed is False and a.passed is not False)
        self.newly_passing = sum(count for (a, b), count in both.items() if a.passed is False and b.passed is not False)
        self.new_errors = self._newly(Status.FAILED)
        self.new_skips = self._newly(Status.SKIPPED)

    def as_json(self) -> dict[str, Any]:
        counts = ("compared", "changed", "changed_share", "newly_failing", "newly_passing", "new_errors", "new_skips")
        return {name: getattr(self, name) for name in counts} | {
            "scores": {"mean_shift": self.mean_shift, "up": self.scores_up, "down": self.scores_down},
            "matrix": [{"from": a._asdict(), "to": b._asdict(), "count": n} for (a, b), n in self.cells.most_common()],
        }

    def _newly(self, status: str) -> int:
        return sum(count for (a, b), count in self.cells.items() if b.status == status != a.status)


def pairs(before: Version, after: Version, cells: list[tuple[Verdict, Verdict]]) -> QuerySet[Result]:
    """The later version's results on the units in these cells, the latest to arrive first."""
    chosen = Q(pk__in=[])
    for old, new in cells:
        earlier = before.results.filter(unit_id=OuterRef("unit_id"), revision=OuterRef("revision"), **old._asdict())
        chosen |= Q(Has(earlier), **new._asdict())
    return after.results.filter(chosen, unit_time__isnull=False).order_by("-unit_id")


def _joined(before: Version, after: Version) -> list[tuple]:
    """The results of both on each unit, counted by pair of verdicts.

    Just after a run, PostgreSQL's statistics still say that its version has next to no results. So the tallies choose
    the plan, and each is written in a form that allows no other.
    """
    sizes = totals.of([before, after])
    sides = sorted([("a", before.pk), ("b", after.pk)], key=lambda side: sizes[side[1]].count)
    (few, few_id), (many, many_id) = sides
    if sizes[few_id].count * _LOOKUP_COST < sizes[many_id].count:
        join = f", LATERAL ({_RESULTS} AND unit_id = {few}.unit_id OFFSET 0) {many}"
    else:
        join = f"FULL JOIN ({_RESULTS}) {many} USING (unit_id)"
    statement = f"""
        SELECT a.revision = b.revision, a.status, a.label, a.passed, b.status, b.label, b.passed, count(*),
               count(b.score - a.score), sum(b.score - a.score),
               count(*) FILTER (WHERE b.score > a.score), count(*) FILTER (WHERE b.score < a.score)
        FROM ({_RESULTS}) {few} {join}
        GROUP BY 1, 2, 3, 4, 5, 6, 7
    """
    # Both sides come in the order of the index, so merging them takes half the work of a hash, and no memory.
    with setting("enable_hashjoin", "off"):
        return [row[1:] for row in run(statement, few_id, many_id) if row[0]]
