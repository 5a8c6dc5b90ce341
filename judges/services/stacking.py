"""Judges whose filters or fields name other judges' results."""

from judges.filters import syntax
from judges.models import Judge, Version
from judgeweb.accounts.models import Project
from judgeweb.errors import Invalid


def current_versions(project: Project) -> dict[str, Version]:
    """Each judge's production version, or its latest if it has none, by the judge's name."""
    versions = Version.objects.filter(judge__project=project).select_related("judge", "implementation")
    latest = versions.filter(judge__production=None).order_by("judge_id", "-pk").distinct("judge_id")
    live = versions.filter(pk__in=project.judges.values("production"))
    return {version.judge.name: version for version in (*latest, *live)}


def downstream(judge: Judge) -> list[Version]:
    """The current versions that wait for this judge."""
    return [version for version in current_versions(judge.project).values() if judge.name in version.upstream]


def check(version: Version) -> None:
    """Refuse a version that waits for a judge that does not exist, or, by any way round, for itself."""
    if any(verdict.version for verdict in syntax.verdicts(*version.conditions, syntax.parse(version.span_filter))):
        raise Invalid("An evaluator's filter follows production: leave out the @version.", field="filter")
    if not version.upstream:
        return
    own = version.judge.name
    versions = current_versions(version.judge.project) | {own: version}
    if unknown := version.filters_on - versions.keys():
        raise Invalid(f"There is no evaluator “{min(unknown)}”.", field="filter")
    paths, seen = [[own]], set[str]()
    for path in paths:
        for name in sorted((versions[path[-1]].upstream & versions.keys()) - seen):
            if name == own:
                cycle = " → ".join([*path, own])
                raise Invalid(f"These evaluators would wait for each other in a cycle: {cycle}.", field="filter")
            seen.add(name)
            paths.append([*path, name])
