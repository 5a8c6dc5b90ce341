from datetime import timedelta

from django.db.models.functions import Now

from judges.providers.ledger import CACHE_DAYS
from judges.providers.models import CachedReply, Provider
from judgeweb.work import every


@every(5)
def load_sdks() -> None:
    """An SDK takes a second or two to import, which a worker had better not spend while holding a provider's slots."""
    for kind in Provider.objects.order_by().values_list("kind", flat=True).distinct():
        from judges.providers import protocols

        protocols.preload(kind)


@every(3600)
def forget_old_replies() -> None:
    CachedReply.objects.filter(created_at__lt=Now() - timedelta(days=CACHE_DAYS)).delete()
