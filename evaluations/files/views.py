from itertools import islice
from pathlib import PurePath
from typing import Any
from uuid import UUID

import msgspec
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.dateparse import parse_datetime
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from evaluations.files import exporting, importing, judge_files, uploads
from evaluations.files.forms import ExportForm, OptionsForm, UploadForm, options_from
from evaluations.files.importing import Report
from evaluations.files.models import State, Upload
from evaluations.files.sources import KIND_NAMES, Options, Source
from evaluations.traces.records import SpanRecord
from judges.pages.lookup import find_judge
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role
from judgeweb.errors import Refused
from judgeweb.work import workers_alive

PREVIEW_ROWS = 100
PREVIEW_SHOWN = 8


@page(Role.DEVELOPER)
def new_upload(request: PageRequest) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        try:
            upload = uploads.store_upload(actor=request.actor, name=file.name, size=file.size, file=file)
            # A dataset's page links here with its name.
            query = {"target": "dataset", "dataset": request.GET["dataset"]} if "dataset" in request.GET else None
            return redirect(reverse("files:upload", args=[request.project.slug, upload.pk], query=query))
        except Refused as refusal:
            form.add_error("file", refusal.message)
    recent = [(upload, _report(upload)) for upload in request.project.uploads.order_by("-pk")[:50]]
    return render(request, "files/import.html", {"form": form, "recent": recent})


@page(Role.DEVELOPER)
def upload_page(request: PageRequest, pk: int) -> HttpResponse:
    upload = get_object_or_404(request.project.uploads, pk=pk)
    if upload.state in (State.IMPORTING, State.DONE):
        return render(request, "files/progress.html", _progress(upload))
    given = (request.POST if request.method == "POST" else request.GET).dict()
    options = options_from(given, PurePath(upload.name).stem)
    if upload.options and not given:
        options = msgspec.convert(upload.options, Options)
    context = _preview(request, upload, options)
    if request.method == "POST" and "error" not in context:
        uploads.start_import(actor=request.actor, upload=upload, options=options)
        return redirect(upload)
    return render(request, "files/preview.html", context)


@page(Role.DEVELOPER)
@require_POST
def stop(request: PageRequest, pk: int) -> HttpResponse:
    upload = get_object_or_404(request.project.uploads, pk=pk)
    uploads.stop_import(actor=request.actor, upload=upload)
    return redirect(upload)


@page(Role.DEVELOPER)
@require_POST
def discard(request: PageRequest, pk: int) -> HttpResponse:
    uploads.discard_upload(actor=request.actor, upload=get_object_or_404(request.project.uploads, pk=pk))
    return redirect("files:import", request.project.slug)


@page(Role.VIEWER)
def export(request: PageRequest) -> HttpResponseBase:
    form = ExportForm(request.GET)
    choice: dict[str, Any] = form.valid_selection() | {"format": form.cleaned_data["format"] or "csv"}
    content = exporting.export_units(actor=request.actor, **choice)
    name = f"{request.project.slug}-{choice['scope']}s-{timezone.localdate()}.{choice['format']}"
    return StreamingHttpResponse(content, exporting.FORMATS[choice["format"]], headers=_download(name))


@page(Role.VIEWER)
def export_judge(request: PageRequest, pk: UUID) -> HttpResponse:
    judge = find_judge(request, pk)
    name = f"{slugify(judge.name, allow_unicode=True) or 'evaluator'}.yaml"
    return HttpResponse(judge_files.export_judge(judge), "application/yaml", headers=_download(name))


def _download(name: str) -> dict[str, Any]:
    return {"Content-Disposition": content_disposition_header(True, name)}


def _report(upload: Upload) -> Report:
    return msgspec.convert(upload.report, Report)


def _preview(request: PageRequest, upload: Upload, options: Options) -> dict[str, Any]:
    context: dict[str, Any] = {"upload": upload, "report": _report(upload), "options": options}
    source = None
    try:
        source = context["source"] = Source(uploads.open_upload(upload), options)
        context["kind"] = KIND_NAMES[source.kind]
        source.check()
        context |= {"document": judge_files.read(source.file)} if source.kind == "judge" else _sample(request, source)
    except Refused as refusal:
        context["error"] = refusal.message
    columns, mapping = (source.columns, source.mapping) if source else ([], {})
    return context | {"form": OptionsForm(request.project, columns, options, mapping)}


def _sample(request: PageRequest, source: Source) -> dict[str, Any]:
    rows: list[dict[str, Any]] = []
    problems: list[tuple[str, str]] = []
    entries = importing.checked_entries(request.actor, source, importing.label_reader(request.actor, source))
    for entry in islice(entries, PREVIEW_ROWS):
        problems += [(entry.place, problem) for problem in entry.problems]
        rows += [_shown(span) | {"label": entry.label} for span in entry.spans[:PREVIEW_ROWS]]
        if example := entry.example and entry.example.data:
            rows.append({part: example.get(part, example.get(column)) for part, column in source.mapping.items()})
            rows[-1]["time"] = parse_datetime(rows[-1].get("time") or "")
        if len(rows) + len(problems) >= PREVIEW_ROWS:
            break
    return {"rows": rows[:PREVIEW_SHOWN], "problems": problems[:PREVIEW_SHOWN], "problem_count": len(problems)}


def _shown(span: SpanRecord) -> dict[str, Any]:
    facts = {"reference": span.attributes.get("expected_output"), "session": span.session_id, "time": span.start_time}
    return facts | {key: getattr(span, key) for key in ("name", "kind", "input", "output")}


def _progress(upload: Upload) -> dict[str, Any]:
    report = _report(upload)
    context = {"upload": upload, "report": report}
    if upload.state != State.IMPORTING or upload.started_at is None:
        return context
    elapsed, share = (timezone.now() - upload.started_at).total_seconds(), upload.position / upload.size
    return context | {
        "share": share,
        "rate": round((report.added + report.repeated) / elapsed),
        "left": elapsed * (1 - share) / share if 0 < share < 1 else None,
        "no_worker": not workers_alive(),
    }
