"""Importing uploads. Progress is committed with each batch, so another worker can carry on after a crash."""

import logging
from datetime import timedelta

import msgspec
from celery import shared_task
from django.db import InterfaceError, OperationalError, transaction
from django.db.models.functions import Now

from evaluations.files.importing import Report, import_source
from evaluations.files.models import PendingImport, State, Upload
from evaluations.files.sources import Options, Source
from evaluations.files.uploads import open_upload
from judgeweb.accounts.access import Actor
from judgeweb.errors import Conflict, Refused
from judgeweb.work import claimed, drain, every, ring, stopping

MAX_ATTEMPTS = 5
KEPT_FOR = timedelta(days=7)

log = logging.getLogger(__name__)


class Interrupted(Exception):
    """The import was stopped or taken over, or this worker is leaving."""


@shared_task
def work() -> None:
    drain("imports", step)


@every(5)
def sweep_imports() -> None:
    if PendingImport.objects.due().exists():
        ring("evaluations.files.tasks.work")


@every(3600)
def forget_old_uploads() -> None:
    Upload.objects.filter(created_at__lt=Now() - KEPT_FOR).exclude(state=State.IMPORTING).delete()


def step() -> bool:
    with claimed(PendingImport.objects.select_related("upload__project")) as claims:
        for pending in claims:
            try:
                _import(pending)
            except Interrupted:
                pending.postpone(0)
            except Refused as refusal:
                _end(pending, State.STOPPED, refusal.message)
            except (OperationalError, InterfaceError):
                raise
            except Exception as error:
                log.exception("Importing upload %s failed", pending.upload_id)
                _end(pending, State.STOPPED, f"The import failed ({type(error).__name__}). The server's log says more.")
            else:
                _end(pending, State.DONE)
    return bool(claims)


def _import(pending: PendingImport) -> None:
    upload = pending.upload
    if pending.attempts > MAX_ATTEMPTS:
        raise Conflict(f"The worker ended {MAX_ATTEMPTS} times at the same place in this file.")
    source = Source(open_upload(upload), msgspec.convert(upload.options, Options))

    def checkpoint(report: Report, problems: object) -> None:
        mine = PendingImport.objects.filter(pk=pending.pk, claim=pending.claim)
        if stopping.is_set() or not mine.update(attempts=1):
            raise Interrupted
        Upload.objects.filter(pk=upload.pk).update(report=msgspec.to_builtins(report), position=source.file.tell())

    actor, report = Actor(upload.project, upload.role, upload.actor), msgspec.convert(upload.report, Report)
    import_source(actor=actor, source=source, name=upload.name, checkpoint=checkpoint, report=report)


@transaction.atomic
def _end(pending: PendingImport, state: str, error: str = "") -> None:
    if pending.finish():
        Upload.objects.filter(pk=pending.upload_id).update(state=state, error=error)
        if state == State.DONE:
            pending.upload.pieces.all().delete()
