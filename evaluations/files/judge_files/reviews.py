"""People's labels in a file. They name their units by the ids that an export of spans keeps."""

from evaluations.files.judge_files.document import MAX_REVIEWS, SavedReview
from evaluations.review.services import REPORTED, LabelReader, Opinion, add_reviews
from evaluations.scoring import selection
from evaluations.traces.models import Session, Span, Trace
from judges.models import Judge
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Project
from judgeweb.errors import Invalid

IDS = {"span": ("trace_id", "span_id"), "trace": ("trace_id",), "session": ("session_id",)}

Key = tuple[str, str, str]


def export_reviews(judge: Judge) -> list[SavedReview]:
    """The latest `MAX_REVIEWS`, oldest first, so that a new one is a new last entry."""
    reviews = [*judge.reviews.order_by("-pk")[:MAX_REVIEWS]][::-1]
    names: dict[int, dict[str, str]] = {}
    for scope, columns in IDS.items():
        units = selection.MODELS[scope].objects.filter(id__any=[each.unit_id for each in reviews])
        names |= {pk: dict(zip(columns, ids, strict=True)) for pk, *ids in units.values_list("pk", *columns)}
    return [
        SavedReview(**ids, label=each.label or each.score or 0.0, reviewer=each.reviewer, note=each.note)
        for each in reviews
        if (ids := names.get(each.unit_id))
    ]


def import_reviews(actor: Actor, judge: Judge, saved: list[SavedReview]) -> tuple[int, list[str]]:
    """How many were added, and notes on the rest. What a person has said of a unit here stays as it is."""
    units, reader = _units(actor.project, saved), LabelReader(judge)
    said = {(pk, name.removesuffix(REPORTED)) for pk, name in judge.reviews.values_list("unit_id", "reviewer")}
    opinions, absent, refusals = [], 0, []
    for review in saved:
        reviewer = review.reviewer.removesuffix(REPORTED)
        if (unit := units.get((review.session_id, review.trace_id, review.span_id))) is None:
            absent += 1
        elif (unit[1], reviewer) not in said:
            try:
                reader.read(review.label)
                opinions.append(Opinion(*unit, review.label, review.note, reviewer))
            except Invalid as refusal:
                refusals.append(refusal.message)
    notes = []
    if absent:
        notes.append(
            f"People's labels on spans, traces or sessions that this project lacks: {absent:,}. "
            "Import those, and then this file again."
        )
    if refusals:
        notes.append(f"People's labels that cannot be used: {len(refusals):,}. The first: {refusals[0]:.300}")
    return add_reviews(actor=actor, judge=judge, opinions=opinions), notes


def _units(project: Project, saved: list[SavedReview]) -> dict[Key, tuple[str, int]]:
    traces = Trace.objects.filter(project=project, trace_id__in={each.trace_id for each in saved})
    sessions = Session.objects.filter(project=project, session_id__in={each.session_id for each in saved})
    trace_ids = dict(traces.values_list("pk", "trace_id"))
    spans = Span.objects.filter(in_trace__any=trace_ids).values_list("pk", "trace_id", "span_id")
    return (
        {(name, "", ""): (Session.scope, pk) for pk, name in sessions.values_list("pk", "session_id")}
        | {("", trace, ""): (Trace.scope, pk) for pk, trace in trace_ids.items()}
        | {("", trace, span): (Span.scope, pk) for pk, trace, span in spans}
    )
