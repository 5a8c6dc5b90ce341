"""The Compare page and the Agreement tab."""

from collections import Counter
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render

from evaluations.browse import excerpts
from evaluations.review import comparison, services
from evaluations.review.agreement import ENOUGH_LABELS, Agreement, Gain
from evaluations.review.comparison import Comparison, Verdict
from evaluations.review.models import Gates
from evaluations.runs import costs
from evaluations.runs.models import Run, State
from evaluations.scoring import selection
from evaluations.scoring.models import Status
from judges import scoring
from judges.models import Version
from judges.pages.lookup import find_judge, find_version, shown_version
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role

PAGE_SIZE = 25
MATRIX_SIZE = 12


@page(Role.VIEWER)
def compare(request: PageRequest, judge_id: UUID) -> HttpResponse:
    judge = find_judge(request, judge_id)
    after = find_version(judge, request.GET.get("to"))
    before = find_version(judge, request.GET["from"]) if request.GET.get("from") else services.baseline(after) or after
    context = gathering(request, [before, after])
    compared = Comparison(before, after)
    cell = request.GET.get("was"), request.GET.get("now")
    cells = [(a, b) for a, b in compared.cells if (cell == (_key(a), _key(b)) if cell[0] else a != b)]
    rows, cursor = changed_rows(before, after, cells, request.GET.get("cursor"), PAGE_SIZE)
    context |= {
        "judge": judge,
        "versions": judge.versions.order_by("-pk"),
        "before": before,
        "after": after,
        "comparison": compared,
        "matrix": _matrix(compared.cells, cell),
        "rows": rows,
        "cursor": cursor,
    }
    return render(request, "review/compare.html", context)


@page(Role.VIEWER)
def agreement(request: PageRequest, judge_id: UUID) -> HttpResponse:
    judge = find_judge(request, judge_id)
    version = shown_version(request, judge)
    production = None if version.is_production else judge.production
    context = gathering(request, [version, *filter(None, [production])], labelled_only=True)
    agreed = Agreement(version)
    passes = {output.name: output.passes for output in version.spec.outputs}
    cells = Counter(
        {
            (Verdict(Status.SCORED, truth, passes.get(truth)), Verdict(Status.SCORED, label, passes.get(label))): count
            for (truth, label), count in agreed.matrix.items()
        }
    )
    cell = request.GET.get("was"), request.GET.get("now")
    keys = {(a.label, b.label) for a, b in cells if (cell == (_key(a), _key(b)) if cell[0] else a != b)}
    ids = [pk for pk, case in agreed.scored.items() if (case.truth, case.label) in keys]
    found = version.results.filter(unit_id__any=ids)
    rows, cursor = excerpts.page(version.scope, found, request.GET.get("cursor"), PAGE_SIZE)
    noted = judge.reviews.filter(unit_id__any=[result.unit_id for result, _ in rows]).exclude(note="")
    notes = dict(noted.values_list("unit_id", "note"))
    context |= {
        "judge": judge,
        "versions": judge.versions.order_by("-pk"),
        "version": version,
        "agreement": agreed,
        "enough_labels": ENOUGH_LABELS,
        "gain": production and Gain.between(Agreement(production), agreed),
        "gates": Gates.objects.filter(judge=judge).first(),
        "matrix": _matrix(cells, cell),
        "rows": [
            (result, excerpt, case := agreed.cases[result.unit_id], passes.get(case.truth), notes.get(result.unit_id))
            for result, excerpt in rows
        ],
        "cursor": cursor,
    }
    return render(request, "review/agreement.html", context)


def gathering(request: PageRequest, versions: Sequence[Version], *, labelled_only: bool = False) -> dict[str, Any]:
    """The context of review/gathering.html: what is being scored, or else what is still to score. A POST scores it."""
    versions = list(dict.fromkeys(versions))
    if request.method == "POST":
        services.gather(actor=request.actor, versions=versions, labelled_only=labelled_only)
    if running := list(services.gathering_runs(versions)):
        return {"running": running, "patient": any(run.elapsed.total_seconds() > 2 for run in running)}
    lacking = services.missing(versions, labelled_only=labelled_only)
    last = Run.objects.filter(version__in=[version for version, _ in lacking]).order_by("created_at").last()
    return {
        "lacking": [(version, len(ids)) for version, ids in lacking],
        "estimates": [
            costs.estimate(version, selection.MODELS[version.scope].objects.filter(id__any=ids), len(ids))
            for version, ids in lacking
            if scoring.calls_models(version)
        ],
        "stopped": last if last and last.state == State.FAILED else None,
    }


def changed_rows(
    before: Version, after: Version, cells: list[tuple[Verdict, Verdict]], cursor: str | None, size: int
) -> tuple[list[tuple], int | None]:
    """(earlier result, later result, excerpt) for the units in these cells."""
    rows, following = excerpts.page(after.scope, comparison.pairs(before, after, cells), cursor, size)
    earlier = before.results.filter(unit_id__any=[result.unit_id for result, _ in rows]).defer("metadata")
    by_unit = {result.unit_id: result for result in earlier}
    return [(by_unit.get(result.unit_id), result, excerpt) for result, excerpt in rows], following


def _key(verdict: Verdict) -> str:
    return f"{verdict.label}:{verdict.passed}" if verdict.label else verdict.status


def _matrix(cells: Counter[tuple[Verdict, Verdict]], chosen: tuple) -> dict[str, Any]:
    """A table of the commonest verdicts, in the same order down and across."""
    sizes = Counter[Verdict]()
    for (first, second), count in cells.items():
        sizes.update({first: count})
        sizes.update({second: count})
    order = sorted((verdict for verdict, _ in sizes.most_common(MATRIX_SIZE)), key=lambda verdict: not verdict.label)

    def cell(a: Verdict, b: Verdict) -> dict[str, Any]:
        keys = _key(a), _key(b)
        return {"count": cells[a, b], "was": keys[0], "now": keys[1], "same": a == b, "chosen": keys == chosen}

    return {"columns": order, "rows": [(a, [cell(a, b) for b in order]) for a in order]}
