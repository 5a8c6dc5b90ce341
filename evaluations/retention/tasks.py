from celery import shared_task

from evaluations.retention import passes
from evaluations.retention.models import Cleanup
from judgeweb.work import claimed, drain, every, ring

EVERY_SECONDS = 3600


@shared_task
def clean() -> None:
    drain("cleanups", step, threads=2)


@every(5)
def sweep_cleanups() -> None:
    if Cleanup.objects.due().exists():
        ring("evaluations.retention.tasks.clean")


def step() -> bool:
    """Make one pass that is due. False when there is none."""
    with claimed(Cleanup.objects.select_related("project")) as cleanups:
        for cleanup in cleanups:
            try:
                if cleanup.project.deleted:
                    passes.purge(cleanup.project)
                else:
                    passes.expire(cleanup.project)
                    cleanup.postpone(EVERY_SECONDS, attempts=0)
            except passes.Stopped:
                cleanup.postpone(0)
    return bool(cleanups)
