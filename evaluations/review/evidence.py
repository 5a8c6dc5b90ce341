"""What an admin should know before promoting a version, and whether it passes the judge's gates."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from evaluations.review.agreement import ENOUGH_LABELS, Agreement, Gain, applies_to
from evaluations.review.comparison import Comparison
from evaluations.review.models import Gates
from evaluations.scoring import selection, totals
from judges.filters import syntax
from judges.models import Version
from judges.services import stacking
from judges.services.releases import Assessment

ENOUGH_UNITS = 100


class Gate(NamedTuple):
    rule: str
    passed: bool
    finding: str


class Evidence:
    """Read from stored results alone. What is missing is never assumed."""

    def __init__(self, candidate: Version) -> None:
        self.candidate, self.production = candidate, candidate.judge.production
        self.after = Agreement(candidate)
        self.before = Agreement(self.production) if self.production else None
        self.gain = Gain.between(self.before, self.after) if self.before else None
        self.comparison = Comparison(self.production, candidate) if self.production else None
        self.totals = totals.of([candidate])[candidate.pk]

    @cached_property
    def gates(self) -> list[Gate]:
        gates = Gates.objects.filter(judge=self.candidate.judge).first() or Gates()
        tests = {"min_agreement": self._agrees, "max_error_rate": self._errs_little}
        if self.production:
            tests |= {"no_regressions": self._breaks_nothing, "max_changed": self._changes_little}
        return [Gate(rule, *tests[name](getattr(gates, name))) for name, rule in gates.rules.items() if name in tests]

    @cached_property
    def objections(self) -> list[str]:
        return [f"{gate.rule}: {gate.finding}." for gate in self.gates if not gate.passed]

    @cached_property
    def warnings(self) -> list[str]:
        dropped = [f"{self._dropped}. They are left out of its agreement."] if self._dropped else []
        return [*stacking.mismatches(self.candidate), *dict.fromkeys(_broken_dependants(self.candidate)), *dropped]

    @cached_property
    def _dropped(self) -> str:
        """What a narrower filter or another scope leaves out, if anything."""
        cases = self.before.cases if self.before else {}
        count = sum(case.is_right and pk not in self.after.opinions for pk, case in cases.items())
        return (
            f"{self.candidate} does not take {count:,} of the labelled units that production gets right"
            if count
            else ""
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "comparison": self.comparison and self.comparison.as_json(),
            "agreement_before": self.before and self.before.as_json(),
            "agreement_after": self.after.as_json(),
            "gain": self.gain and self.gain.as_json(),
            "error_rate": self.totals.error_rate,
            "gates": [gate._asdict() for gate in self.gates],
            "warnings": self.warnings,
        }

    def _agrees(self, minimum: float) -> tuple[bool, str]:
        if self.after.unscored:
            return False, _unscored(self.after)
        if not self.after.enough:
            return False, f"too few labels ({self.after.n} of the {ENOUGH_LABELS} needed)"
        right = sum(case.is_right for case in self.after.scored.values())
        return right * 100 >= minimum * self.after.n, _share(right, self.after.n)

    def _breaks_nothing(self, _: float) -> tuple[bool, str]:
        assert self.before and self.gain
        if self.after.unscored or self.before.unscored:
            return False, _unscored(self.after if self.after.unscored else self.before)
        if not self.gain.n:
            return False, "there is no labelled case that both have judged"
        if self._dropped:
            return False, self._dropped
        return not self.gain.broken, f"{len(self.gain.broken):,} of {self.gain.n:,} went wrong"

    def _errs_little(self, maximum: float) -> tuple[bool, str]:
        return self._at_most(maximum, self.totals.failed, self.totals.scored + self.totals.failed)

    def _changes_little(self, maximum: float) -> tuple[bool, str]:
        assert self.comparison
        return self._at_most(maximum, self.comparison.changed, self.comparison.compared)

    def _at_most(self, maximum: float, count: int, out_of: int) -> tuple[bool, str]:
        if out_of < ENOUGH_UNITS and not (out_of and self._has_judged_everything):
            return False, f"too little evidence ({out_of} of the {ENOUGH_UNITS} units needed)"
        return count * 100 <= maximum * out_of, _share(count, out_of)

    @cached_property
    def _has_judged_everything(self) -> bool:
        """A small project cannot be asked for more units than it has."""
        versions = filter(None, (self.candidate, self.production))
        return not any(selection.unscored(version, applies_to(version)).exists() for version in versions)


def check(candidate: Version, assessment: Assessment) -> None:
    """The promotion check: every route to production comes through here."""
    if candidate.judge.production or Gates.objects.filter(judge=candidate.judge).exists():
        evidence = Evidence(candidate)
        assessment.evidence |= evidence.as_json()
        assessment.objections += evidence.objections


def _unscored(agreement: Agreement) -> str:
    return f"{agreement.version} has yet to score {agreement.unscored:,} of the labelled units"


def _share(count: int, out_of: int) -> str:
    return f"{count / out_of:.1%} ({count:,} of {out_of:,})"


def _broken_dependants(candidate: Version) -> Iterator[str]:
    labels = {output.name.casefold() for output in candidate.spec.outputs}
    for group in candidate.action_groups:
        for label in group["when"].get("values", ()):
            if group["enabled"] and label.casefold() not in labels:
                yield f"The action “{group['name'] or group['id']}” waits for “{label}”, which {candidate} lacks."
    for dependant in stacking.downstream(candidate.judge):
        for test in syntax.tests(*dependant.conditions, syntax.parse(dependant.span_filter)):
            if not isinstance(test.field, syntax.Verdict) or test.field.judge != candidate.judge.name:
                continue
            if test.field.part == "label" and test.operator == "=":
                for label in test.values:
                    if label.casefold() not in labels:
                        yield f"“{dependant.judge}” filters on “{label}”, which {candidate} lacks."
