from datetime import timedelta

from django.db.models.functions import Now

from judges.providers.ledger import CACHE_DAYS
from judges.providers.models import CachedReply
from judgeweb.accounts.models import Project
from judgeweb.work import every


@every(3600)
def forget_old_replies() -> None:
    """A reply can quote a span, so it is kept no longer than the project keeps spans."""
    CachedReply.objects.filter(created_at__lt=Now() - timedelta(days=CACHE_DAYS)).delete()
    for project in Project.objects.filter(retention_days__lt=CACHE_DAYS):
        project.cached_replies.filter(created_at__lt=Now() - timedelta(days=project.retention_days or 0)).delete()
