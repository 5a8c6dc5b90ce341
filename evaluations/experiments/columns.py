"""An example run's results, as a column for each judge or local scorer."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from evaluations.experiments.models import Experiment
from evaluations.runs.models import Run
from evaluations.scoring.models import Result, Status


@dataclass
class Column:
    name: str
    results: QuerySet[Any]
    """Results or local scores, which have the same fields. For a judge they include those on other units."""
    run: Run | None = None

    @property
    def is_active(self) -> bool:
        return self.run is not None and self.run.is_active

    @property
    def has_stopped(self) -> bool:
        return self.run is not None and not self.run.is_active

    def of(self, ids: list[int]) -> dict[int, Any]:
        """By example. Where a run stopped before it got there, a failure says why."""
        found = {result.unit_id: result for result in self.results.filter(unit_id__any=ids)}
        if self.run is None or self.is_active:
            return found
        reason = self.run.error or f"The run was {self.run.state}."
        unreached = Result(status=Status.FAILED, explanation=reason, created_at=self.run.progressed_at)
        return dict.fromkeys(ids, unreached) | found


def columns(experiment: Experiment) -> list[Column]:
    runs = experiment.runs.select_related("version__judge").order_by("created_at", "version__judge__name", "version")
    hosted = [Column(run.version.judge.name, Result.objects.filter(version=run.version), run) for run in runs]
    return hosted + [Column(name, experiment.scores.filter(name=name)) for name in experiment.scorers]
