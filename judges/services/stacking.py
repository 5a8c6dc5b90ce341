"""Judges whose filters or fields name other judges' results."""

from collections.abc import Iterator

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


def mismatches(version: Version) -> Iterator[str]:
    """With this version in production, who would look for results that never come: it, or those stacked on it."""
    own, others = version.judge.name, current_versions(version.judge.project)
    for name in sorted(version.upstream):
        if name in others and others[name].scope not in version.scopes_asked_of(name):
            scope = others[name].scope
            yield f"“{name}” judges {scope}s, so write {syntax.verdict_field(scope, name, 'label')} or the like."
        elif name not in others and name in version.filters_on:
            yield f"Its filter names “{name}”, which has been deleted. Promote a version that does without it."
    if (before := version.judge.production) is None or before.scope == version.scope:
        return
    for other in others.values():
        if other.is_production and own in other.upstream and version.scope not in other.scopes_asked_of(own):
            old, new = (syntax.verdict_field(each.scope, own, "label") for each in (before, version))
            yield (
                f"It judges {version.scope}s, and “{other.judge}” needs its verdicts on {before.scope}s. "
                f"First promote a version of that which names both, as in {old} and {new}, or neither."
            )
