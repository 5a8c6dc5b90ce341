"""The versions that score a project's traffic at this moment, and which of them wait for which."""

from copy import copy
from functools import cached_property, lru_cache
from uuid import UUID

from judges import scoring
from judges.models import Cadence, Version
from judgeweb.sql import run

_JUDGE_COLUMNS = ("name", "production_id", "shadow_id", "promoted_at", "paused")


@lru_cache(maxsize=512)
def stored_version(uid: UUID) -> Version:
    """Versions never change, so each is read once. Its `judge` is as it was then."""
    version = Version.objects.select_related("judge__project", "implementation").get(uid=uid)
    version.spec.digest  # noqa: B018 (worked out once, for every copy)
    return version


def current(project_id: int) -> "Lineup":
    """Asked at every step, which is how a promotion takes effect at once. It is built anew only after a change."""
    statement = f"""
        SELECT {", ".join(_JUDGE_COLUMNS)}, array_to_string(lineage, ' '),
            (SELECT uid FROM judges_version WHERE id = production_id),
            (SELECT uid FROM judges_version WHERE id = shadow_id)
        FROM judges_judge WHERE project_id = %s ORDER BY name
    """
    return _built(project_id, tuple(run(statement, project_id)))


@lru_cache(maxsize=64)
def _built(project_id: int, rows: tuple[tuple, ...]) -> "Lineup":
    versions = []
    for *columns, lineage, production_uid, shadow_uid in rows:
        for uid in filter(None, (production_uid, shadow_uid)):
            version = copy(stored_version(uid))
            version.judge = copy(version.judge)
            vars(version.judge).update(zip(_JUDGE_COLUMNS, columns, strict=True), lineage=[*map(int, lineage.split())])
            versions.append(version)
    return Lineup(project_id, versions)


class Lineup:
    """Shared between threads, so nothing in it may be changed."""

    def __init__(self, project_id: int, versions: list[Version]) -> None:
        self.project_id = project_id
        self.production = {version.judge.name: version for version in versions if version.is_production}
        self.versions = {version.pk: version for version in versions}
        """Production versions and shadows, by id."""

    def is_continuous(self, version: Version) -> bool:
        """A shadow is continuous if it or production is, or if there is no production."""
        production = self.production.get(version.judge.name)
        return production is None or Cadence.CONTINUOUS in (version.cadence, production.cadence)

    def upstream(self, version: Version) -> list[Version]:
        """The production versions to wait for. A rollback can close a cycle, and inside one nobody waits."""
        names = sorted(self._needs[version.pk] & self.production.keys())
        return [self.production[name] for name in names if not self._leads_to(name, version.judge.name)]

    def downstream(self, version: Version) -> list[Version]:
        return [other for other in self.versions.values() if version.is_production and version in self.upstream(other)]

    @cached_property
    def _needs(self) -> dict[int, set[str]]:
        return {pk: version.upstream for pk, version in self.versions.items()}

    def _leads_to(self, start: str, end: str) -> bool:
        reached = [start]
        for name in reached:
            reached += self._needs[self.production[name].pk] & self.production.keys() - set(reached)
        return end in reached


@lru_cache(maxsize=4096)
def calls_models(uid: UUID) -> bool:
    return scoring.calls_models(stored_version(uid))
