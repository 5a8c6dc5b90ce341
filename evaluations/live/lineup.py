"""The versions that score a project's traffic at this moment, and which of them wait for which."""

from copy import copy
from functools import cached_property, lru_cache
from uuid import UUID

from django.db.models import F

from judges import scoring
from judges.models import Cadence, Judge, Version


@lru_cache(maxsize=512)
def stored_version(uid: UUID) -> Version:
    """Versions never change, so each is read once. Its `judge` is as it was then."""
    version = Version.objects.select_related("judge__project", "implementation").get(uid=uid)
    version.spec.digest  # noqa: B018 (worked out once, for every copy)
    return version


class Lineup:
    """Read afresh for every step, which is how a promotion takes effect at once."""

    def __init__(self, project_id: int) -> None:
        self.project_id = project_id
        self.production: dict[str, Version] = {}
        self.versions: dict[int, Version] = {}
        """Production versions and shadows, by id."""
        judges = Judge.objects.filter(project=project_id).select_related("project").defer("description")
        for judge in judges.annotate(production_uid=F("production__uid"), shadow_uid=F("shadow__uid")):
            for uid in filter(None, (judge.production_uid, judge.shadow_uid)):
                version = copy(stored_version(uid))
                version.judge = judge
                self.versions[version.pk] = version
                if version.is_production:
                    self.production[judge.name] = version

    def is_continuous(self, version: Version) -> bool:
        """A shadow follows its own cadence, or production's if that is the busier. With no production, it is."""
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
