"""How well a version agrees with people's labels, and whether it does better than another."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from statistics import fmean
from typing import Any, NamedTuple

from django.db.models import QuerySet

from evaluations.review import statistics
from evaluations.review.models import Source
from evaluations.review.statistics import Estimate
from evaluations.scoring import selection
from evaluations.scoring.models import Status
from judges.filters.syntax import FilterError
from judges.models import ScoreType, Version
from judges.runtime.verdicts import meets_threshold

ENOUGH_LABELS = 20
SIGNIFICANCE = 0.05


class Opinion(NamedTuple):
    label: str
    score: float | None
    source: str


class Case(NamedTuple):
    """What people said of a unit (their majority, or mean score), and what the version did. `status` None: nothing."""

    truth: str
    true_score: float | None
    status: str | None
    label: str
    score: float | None

    @property
    def is_right(self) -> bool:
        return self.status == Status.SCORED and self.label == self.truth


class LabelFigures(NamedTuple):
    label: str
    support: int
    precision: Estimate | None
    recall: Estimate | None


def applies_to(version: Version) -> QuerySet:
    """None, if its filter names a judge that is gone. Such a production version must still be replaceable."""
    try:
        return selection.judged_by(version)
    except FilterError:
        return selection.MODELS[version.scope].objects.none()


class Agreement:
    """Over the labelled units that the version applies to."""

    def __init__(self, version: Version) -> None:
        self.version = version
        self.is_numeric = version.judge.score_type == ScoreType.NUMERIC
        reviews = version.judge.reviews.filter(scope=version.scope)
        units = applies_to(version).filter(id__any=set(reviews.values_list("unit_id", flat=True)))
        revisions = dict(units.values_list("pk", "revision"))
        self.opinions: dict[int, list[Opinion]] = defaultdict(list)
        for pk, label, score, source in reviews.values_list("unit_id", "label", "score", "source"):
            if pk in revisions:
                self.opinions[pk].append(Opinion(label or self._by_threshold(score), score, source))
        rows = version.results.filter(unit_id__any=revisions).values_list(
            "unit_id", "revision", "status", "label", "score", "passed"
        )
        results = {row[0]: row[2:] for row in rows if row[1] >= revisions[row[0]]}
        cases = {pk: self._case(opinions, results.get(pk)) for pk, opinions in self.opinions.items()}
        self.cases = {pk: case for pk, case in cases.items() if case}
        self.scored = {pk: case for pk, case in self.cases.items() if case.status == Status.SCORED}
        self.n = len(self.scored)
        self.enough = self.n >= ENOUGH_LABELS
        self.tied = len(self.opinions) - len(self.cases)
        self.unscored = sum(case.status is None for case in self.cases.values())
        self.errors = len(self.cases) - self.n - self.unscored
        self.matrix = Counter((case.truth, case.label) for case in self.scored.values())

    @cached_property
    def accuracy(self) -> Estimate | None:
        return statistics.share(sum(case.is_right for case in self.scored.values()), self.n)

    @cached_property
    def kappa(self) -> Estimate | None:
        return statistics.kappa(list(self.matrix.elements()))

    @cached_property
    def labels(self) -> list[str]:
        declared = [output.name for output in self.version.spec.outputs]
        return declared + sorted({label for pair in self.matrix for label in pair} - set(declared))

    @cached_property
    def per_label(self) -> list[LabelFigures]:
        figures = []
        for label in self.labels:
            hits = self.matrix[label, label]
            said = sum(count for (_, judged), count in self.matrix.items() if judged == label)
            true = sum(count for (truth, _), count in self.matrix.items() if truth == label)
            figures.append(LabelFigures(label, true, statistics.share(hits, said), statistics.share(hits, true)))
        return figures

    @cached_property
    def score_pairs(self) -> dict[int, tuple[float, float]]:
        pairs = {pk: (case.true_score, case.score) for pk, case in self.scored.items()}
        return {pk: (true, score) for pk, (true, score) in pairs.items() if true is not None and score is not None}

    @cached_property
    def mean_absolute_error(self) -> Estimate | None:
        return statistics.mean_absolute_error(list(self.score_pairs.values()))

    @cached_property
    def rank_correlation(self) -> Estimate | None:
        return statistics.rank_correlation(list(self.score_pairs.values()))

    @cached_property
    def hand_picked(self) -> int:
        """How many of the n did not come from the random sample."""
        return sum(all(opinion.source != Source.SAMPLE for opinion in self.opinions[pk]) for pk in self.scored)

    @cached_property
    def between_people(self) -> dict[str, Any] | None:
        """Over every pair of people on the same unit."""
        shared = [opinions for opinions in self.opinions.values() if len(opinions) > 1]
        pairs = [(first.label, second.label) for opinions in shared for first, second in permutations(opinions, 2)]
        if not pairs:
            return None
        kappa = statistics.kappa(pairs)
        agreement = fmean(first == second for first, second in pairs)
        return {"n": len(shared), "agreement": agreement, "kappa": kappa.value if kappa else None}

    def as_json(self) -> dict[str, Any]:
        figures: dict[str, Any] = {}
        for name in ("accuracy", "kappa", "mean_absolute_error", "rank_correlation"):
            figures |= _with_interval(name, getattr(self, name))
        return figures | {
            "n": self.n,
            "enough_labels": self.enough,
            **{name: getattr(self, name) for name in ("unscored", "errors", "tied", "hand_picked", "between_people")},
            "labels": [
                {"label": row.label, "support": row.support}
                | _with_interval("precision", row.precision)
                | _with_interval("recall", row.recall)
                for row in self.per_label
            ],
            "confusion": [{"people": a, "judge": b, "count": count} for (a, b), count in sorted(self.matrix.items())],
        }

    def _case(self, opinions: list[Opinion], result: tuple | None) -> Case | None:
        scores = [opinion.score for opinion in opinions if opinion.score is not None]
        true_score = fmean(scores) if scores else None
        votes = Counter(opinion.label for opinion in opinions).most_common(2)
        if len(scores) == len(opinions):
            truth = self._by_threshold(true_score)
        elif len(votes) > 1 and votes[0][1] == votes[1][1]:
            return None
        else:
            truth = votes[0][0]
        status, label, score, passed = result or (None, "", None, None)
        if self.is_numeric and passed is not None:
            label = self.version.spec.outputs[not passed].name
        return Case(truth, true_score, status, label, score)

    def _by_threshold(self, score: Any) -> str:
        spec = self.version.spec
        return spec.outputs[not meets_threshold(spec, score)].name


@dataclass
class Gain:
    """A candidate against a baseline, on the labelled units that both have judged."""

    n: int
    fixed: list[int]
    broken: list[int]
    p_value: float

    @classmethod
    def between(cls, before: Agreement, after: Agreement) -> "Gain":
        both = [pk for pk, case in after.cases.items() if case.status and pk in before.scored]
        fixed = [pk for pk in both if after.cases[pk].is_right and not before.cases[pk].is_right]
        broken = [pk for pk in both if before.cases[pk].is_right and not after.cases[pk].is_right]
        return cls(len(both), fixed, broken, statistics.sign_test(len(fixed), len(broken)))

    @property
    def verdict(self) -> str:
        if self.p_value >= SIGNIFICANCE:
            return "noise"
        return "better" if len(self.fixed) > len(self.broken) else "worse"

    def as_json(self) -> dict[str, Any]:
        counts = {"n": self.n, "fixed": len(self.fixed), "broken": len(self.broken)}
        return counts | {"p_value": self.p_value, "verdict": self.verdict}


def _with_interval(name: str, estimate: Estimate | None) -> dict[str, Any]:
    return {name: estimate and estimate.value, f"{name}_interval": estimate and [estimate.low, estimate.high]}
