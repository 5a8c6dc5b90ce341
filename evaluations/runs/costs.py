"""What a run will cost, before it starts, and whether a cap on that can hold."""

from contextlib import suppress
from statistics import fmean
from typing import NamedTuple

from django.db.models import QuerySet

from evaluations.runs.models import Run
from evaluations.scoring import units as loading
from evaluations.scoring.models import Status
from judges import scoring
from judges.models import JudgeType, Version
from judges.providers import gateway, ledger, pins, prices
from judges.runtime import fields, prompts
from judges.runtime.types import Halt
from judgeweb.errors import Invalid
from judgeweb.templatetags.formats import money

SAMPLE = 25
USUAL_REPLY_TOKENS = 100


class Estimate(NamedTuple):
    """`cost` is in US dollars. Either figure is None if it cannot be known; `note` says why, or gives a warning."""

    tokens: int | None
    cost: float | None
    model: str = ""
    note: str = ""


def estimate(version: Version, units: QuerySet, count: int) -> Estimate:
    """For `count` units like the first few of `units`. Results and replies that are reused make the real cost lower."""
    if not scoring.calls_models(version):
        return Estimate(0, 0.0)
    try:
        if version.judge.judge_type == JudgeType.PROMPT:
            found = _from_prompts(version, units, count)
        else:
            found = _from_last_run(version, count)
    except Halt as halt:
        return Estimate(None, None, note=str(halt))
    standing = ledger.standing(version.judge.project)
    if found.cost and standing.daily_cap is not None and standing.spent_today + found.cost > standing.daily_cap:
        left = money(max(standing.daily_cap - standing.spent_today, 0))
        return found._replace(note=f"The project's daily cap has {left} left, so the run is likely to stop there.")
    return found


def checked_cap(version: Version, cap: float | None) -> float | None:
    """The cap to store. Infinity is no cap."""
    if cap is None or cap == float("inf") or not scoring.calls_models(version):
        return None
    if not cap > 0:
        raise Invalid("A cap is an amount in US dollars, above 0.", field="cost_cap")
    with suppress(Halt):
        if version.judge.judge_type == JudgeType.PROMPT and not prices.per_million(route := pins.main_route(version)):
            raise Invalid(gateway.unpriced(route), field="cost_cap")
    return cap


def calls_at_once(version: Version) -> int | None:
    with suppress(Halt):
        return pins.main_route(version).provider.concurrency
    return None


def _from_prompts(version: Version, units: QuerySet, count: int) -> Estimate:
    route = pins.main_route(version)
    ids = list(units.values_list("pk", flat=True)[:SAMPLE])
    sizes = []
    for unit in loading.load(version, units.model.scope, ids).values():
        with suppress(fields.Missing, prompts.TooLong):
            sizes.append(prices.rough_tokens(prompts.preview(version.spec, unit)))
    if not sizes and len(ids) < count:
        return Estimate(None, None, route.model, f"The first {len(ids)} all lack a field that the prompt needs.")
    calls = count * len(sizes) / len(ids) if ids else 0
    asked, answered = round(fmean(sizes or [0])), _reply_tokens(version)
    tokens, each = round(calls * (asked + answered)), prices.cost(route, asked, answered)
    if each is None:
        return Estimate(tokens, None, route.model, gateway.unpriced(route))
    return Estimate(tokens, calls * each, route.model)


def _reply_tokens(version: Version) -> int:
    """Models that reason write far more than others, so go by this version's own replies once it has some."""
    results = version.results.filter(status=Status.SCORED).values_list("metadata__completion_tokens", flat=True)
    seen = [tokens for tokens in results[:SAMPLE] if tokens] if version.pk else []
    return round(fmean(seen)) if seen else USUAL_REPLY_TOKENS


def _from_last_run(version: Version, count: int) -> Estimate:
    runs = Run.objects.filter(version__implementation=version.implementation_id, tokens__gt=0)
    last = runs.order_by("-created_at").first()
    if last is None or last.done <= last.reused:
        return Estimate(None, None, note="This code calls a model. Run it on a few units first to learn the cost.")
    scale = count / (last.done - last.reused)
    if last.cost is None:
        return Estimate(round(last.tokens * scale), None, note="A model that this code calls has no known price.")
    return Estimate(round(last.tokens * scale), last.cost * scale)
