"""Whether a version takes a unit, and if not, why not. The scheduler and every explanation of it both ask here."""

from collections.abc import Collection
from enum import StrEnum

from django.db import DataError, ProgrammingError
from django.db.models import BooleanField, Exists, ExpressionWrapper, OuterRef, Q, QuerySet, Value

from evaluations.live.lineup import calls_models
from evaluations.relatives import FROM_SPAN
from evaluations.scoring import selection
from evaluations.traces.models import Span
from judges.models import Version
from judges.runtime.types import OWN_PROMPT_MARK, OWN_TRACE_PREFIX
from judgeweb.errors import Invalid
from judgeweb.sql import time_limit

FILTER_SECONDS = 5


class Choice(StrEnum):
    UNFINISHED = "unfinished"
    OWN_CALL = "evaluator_call"
    OTHER_ENVIRONMENT = "other_environment"
    NO_MATCH = "filter_did_not_match"
    NOT_SAMPLED = "not_sampled"
    CHOSEN = "chosen"


def choose(version: Version, ids: Collection[int]) -> dict[int, Choice]:
    """For each unit that still exists, the first test that it fails. Raises `Refused` if the filter cannot run."""
    units = selection.MODELS[version.scope].objects.filter(id__any=ids)
    tests = {
        Choice.UNFINISHED: Q(finished=True) if version.scope == Span.scope else Q(),
        Choice.OWN_CALL: _not_own_call(version),
        Choice.OTHER_ENVIRONMENT: Q(environment__in=version.environments) if version.environments else Q(),
        Choice.NOT_SAMPLED: selection.sampled(version.sampling_rate),
    }
    passes = [ExpressionWrapper(test, BooleanField()) if test else Value(True) for test in tests.values()]
    outcomes = (*tests, Choice.CHOSEN)
    choices = {
        pk: outcomes[(*map(bool, passed), False).index(False)] for pk, *passed in units.values_list("id", *passes)
    }
    if conditions := version.conditions:
        matches = _matches(selection.matching(units, version.judge.project, conditions)[: len(ids)])
        for pk in choices.keys() - matches:
            if choices[pk] in (Choice.CHOSEN, Choice.NOT_SAMPLED):
                choices[pk] = Choice.NO_MATCH
    return choices


def _matches(units: QuerySet) -> set[int]:
    try:
        with time_limit(FILTER_SECONDS):
            return set(units.values_list("id", flat=True))
    except (DataError, ProgrammingError) as error:
        raise Invalid(f"The database refused it: {str(error).splitlines()[0]}") from error


def _not_own_call(version: Version) -> Q:
    """Only a judge that calls models can feed on itself, so only those pay for a search of the text."""
    own = Q(trace_id__startswith=OWN_TRACE_PREFIX)
    if not calls_models(version.uid):
        return Q() if version.scope == "session" else ~own
    own |= Q(input__contains=OWN_PROMPT_MARK)
    if version.scope == Span.scope:
        return ~own
    return ~Q(Exists(Span.objects.filter(own, **{FROM_SPAN[version.scope]: OuterRef("pk")})))
