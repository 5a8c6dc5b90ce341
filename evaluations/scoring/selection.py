"""Which units a filter, a time range and a sample select. Lists, tests, runs, live scoring and export all ask here."""

from collections.abc import Iterable
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet, Sum

from evaluations.scoring.compiler import Compiler, is_about
from evaluations.traces.models import Session, Span, Trace
from judges.filters.syntax import Group, Node, parse, verdicts
from judges.models import Version
from judgeweb.accounts.models import Project
from judgeweb.sql import Has, setting

MODELS: dict[str, type[Span] | type[Trace] | type[Session]] = {"span": Span, "trace": Trace, "session": Session}
NEWEST_FIRST = ("-start_time", "-id")

_SPANS_OF = {"trace": "in_trace", "session": "in_trace__in_session"}


def units(
    project: Project,
    scope: str = "span",
    filter: str = "",
    *,
    start: datetime | None = None,
    end: datetime | None = None,
) -> QuerySet:
    """The project's spans, traces or sessions that match and started in [start, end), in no order."""
    found: QuerySet = MODELS[scope].objects.filter(project=project)
    if scope == "trace":
        found = found.filter(span_count__gt=0)
    if start:
        found = found.filter(start_time__gte=start)
    if end:
        found = found.filter(start_time__lt=end)
    return matching(found, project, [parse(filter)])


def judged_by(
    version: Version,
    filter: str = "",
    *,
    start: datetime | None = None,
    end: datetime | None = None,
    sampling_rate: float = 100,
) -> QuerySet:
    """The units that qualify for this version, narrowed further. An unfinished span never does."""
    project = version.judge.project
    found = matching(units(project, version.scope, filter, start=start, end=end), project, version.conditions)
    if version.scope == "span":
        found = found.filter(finished=True)
    return found.filter(sampled(sampling_rate))


def unscored(version: Version, found: QuerySet) -> QuerySet:
    """Those of the units that have no up-to-date result of this version."""
    return found.filter(~Has(version.results.filter(unit_id=OuterRef("pk"), revision__gte=OuterRef("revision"))))


def sampled(rate: float) -> Q:
    return Q() if rate >= 100 else Q(sample__lt=rate)


def matching(
    found: QuerySet, project: Project, conditions: Iterable[Node | None], exists: type[Exists] = Has
) -> QuerySet:
    """Keep the units that meet every condition. A trace or session meets one if any one of its spans does."""
    compiler, scope = Compiler(project, exists), found.model.scope
    for condition in filter(None, conditions):
        parts = _parts(condition)
        found = found.filter(*(compiler.compile(part, scope) for part in parts if is_about(part, scope)))
        if of_spans := [compiler.compile(part, "span") for part in parts if not is_about(part, scope)]:
            found = found.filter(Exists(Span.objects.filter(*of_spans, **{_SPANS_OF[scope]: OuterRef("pk")})))
    return found


def shortlist(project: Project, scope: str, filter: str) -> Q | None:
    """A few units that include all that match, if an index can tell. With it, all of history is quick to search."""
    compiler, condition = Compiler(project), parse(filter)
    lists = (compiler.shortlist(part, scope) for part in (_parts(condition) if condition else ()))
    return next((found for found in lists if found is not None), None)


def count(project: Project, scope: str, filter: str, **period: datetime | None) -> int:
    few, condition = shortlist(project, scope, filter), parse(filter)
    if scope == "span" and condition is None and not any(period.values()):
        return units(project, "trace").aggregate(spans=Sum("span_count", default=0))["spans"]
    if few is not None or any(period.values()) or not verdicts(condition):
        return units(project, scope, filter, **period).filter(few or Q()).count()
    # Over all of history, joins are several times quicker than `Has`, provided that none is a nested loop.
    with setting("enable_nestloop", "off"):
        return matching(units(project, scope), project, [condition], Exists).count()


def _parts(condition: Node) -> Iterable[Node]:
    return condition.nodes if isinstance(condition, Group) and not condition.any else (condition,)
