"""What an admin should know before promoting a version, and whether it passes the judge's gates."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from evaluations.review.agreement import ENOUGH_LABELS, Agreement, Gain
from evaluations.review.comparison import Comparison
from evaluations.review.models import Gates
from evaluations.scoring import selection, totals
from judges.filters import syntax
from judges.models import Version
from judges.services import stacking
from judges.services.releases import Assessment

ENOUGH_UNITS = 100


class Gate(NamedTuple):
    passed: bool
    rule: str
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
        rules = Gates.objects.filter(judge=self.candidate.judge).first() or Gates()
        gates = []
        if rules.min_agreement is not None:
            gates.append(self._agreement_gate(rules.min_agreement))
        if rules.no_regressions and self.production:
            gates.append(self._regression_gate())
        if rules.max_error_rate is not None:
            judged = self.totals.scored + self.totals.failed
            gates.append(self._ceiling(rules.max_error_rate, "of units give an error", self.totals.failed, judged))
        if rules.max_changed is not None and self.comparison:
            changed, compared = self.comparison.changed, self.comparison.compared
            gates.append(self._ceiling(rules.max_changed, "of verdicts change", changed, compared))
        return gates

    @cached_property
    def objections(self) -> list[str]:
        return [f"{gate.rule}: {gate.finding}." for gate in self.gates if not gate.passed]

    @cached_property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(_broken_dependants(self.candidate)))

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

    def _agreement_gate(self, minimum: float) -> Gate:
        rule, agreement = f"At least {minimum:g}% agreement with people", self.after
        if agreement.unscored:
            return Gate(False, rule, f"{self.candidate} has yet to score {agreement.unscored:,} of the labelled units")
        if not agreement.enough:
            return Gate(False, rule, f"too few labels ({agreement.n} of the {ENOUGH_LABELS} needed)")
        right = sum(case.is_right for case in agreement.scored.values())
        return Gate(right * 100 >= minimum * agreement.n, rule, _share(right, agreement.n))

    def _regression_gate(self) -> Gate:
        assert self.before and self.gain
        rule = "No labelled case that production gets right goes wrong"
        if unscored := self.after.unscored or self.before.unscored:
            version = self.candidate if self.after.unscored else self.production
            return Gate(False, rule, f"{version} has yet to score {unscored:,} of the labelled units")
        if not self.gain.n:
            return Gate(False, rule, "there is no labelled case that both have judged")
        return Gate(not self.gain.broken, rule, f"{len(self.gain.broken):,} of {self.gain.n:,} went wrong")

    def _ceiling(self, maximum: float, what: str, count: int, out_of: int) -> Gate:
        rule = f"At most {maximum:g}% {what}"
        if out_of < ENOUGH_UNITS and not (out_of and self._has_judged_everything):
            return Gate(False, rule, f"too little evidence ({out_of} of the {ENOUGH_UNITS} units needed)")
        return Gate(count * 100 <= maximum * out_of, rule, _share(count, out_of))

    @cached_property
    def _has_judged_everything(self) -> bool:
        """A small project cannot be asked for more units than it has."""
        versions = filter(None, (self.candidate, self.production))
        return not any(selection.unscored(version, selection.judged_by(version)).exists() for version in versions)


def check(candidate: Version, assessment: Assessment) -> None:
    """The promotion check: every route to production comes through here."""
    if candidate.judge.production or Gates.objects.filter(judge=candidate.judge).exists():
        evidence = Evidence(candidate)
        assessment.evidence |= evidence.as_json()
        assessment.objections += evidence.objections


def _share(count: int, out_of: int) -> str:
    return f"{count / out_of:.1%} ({count:,} of {out_of:,})"


def _broken_dependants(candidate: Version) -> Iterator[str]:
    labels = {output.name.casefold() for output in candidate.spec.outputs}
    for group in candidate.action_groups:
        for label in group["when"].get("values", ()):
            if group["enabled"] and label.casefold() not in labels:
                yield f"The action “{group['name'] or group['id']}” waits for the label “{label}”, which {candidate} lacks."
    for dependant in stacking.downstream(candidate.judge):
        for test in syntax.tests(*dependant.conditions, syntax.parse(dependant.span_filter)):
            if not isinstance(test.field, syntax.Verdict) or test.field.judge != candidate.judge.name:
                continue
            if test.field.scope != candidate.scope:
                yield f"“{dependant.judge}” needs a verdict on each {test.field.scope}; {candidate} judges {candidate.scope}s."
            elif test.field.part == "label" and test.operator == "=":
                for label in test.values:
                    if label.casefold() not in labels:
                        yield f"“{dependant.judge}” filters on the label “{label}”, which {candidate} lacks."
