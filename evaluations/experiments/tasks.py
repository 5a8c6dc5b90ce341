from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from evaluations.traces.models import Session, Trace
from judgeweb.accounts.models import Project
from judgeweb.work import every


@every(3600)
def expire_outside_scores() -> None:
    """Past the project's retention, a score lasts only as long as its trace or session."""
    for project in Project.objects.all():
        if project.retention_days:
            old = project.outside_scores.filter(created_at__lt=timezone.now() - timedelta(project.retention_days))
            trace = Trace.objects.filter(project=project, trace_id=OuterRef("target"))
            session = Session.objects.filter(project=project, session_id=OuterRef("target"))
            old.filter(~Exists(trace), ~Exists(session)).delete()
