"""Temporary links to a judge's code. The signature stands in for a key."""

from django.conf import settings
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from judges.models import Implementation, Version
from judges.runtime import bundles
from judgeweb.api import error_response

LINK_MINUTES = 15
_SALT = "judges.code_url"


def code_url(version: Version) -> str:
    token = signing.TimestampSigner(salt=_SALT).sign(str(version.implementation_id))
    return settings.PUBLIC_URL + reverse("code_download", args=[token])


@require_safe
@never_cache
def download(request: HttpRequest, token: str) -> HttpResponse:
    try:
        pk = signing.TimestampSigner(salt=_SALT).unsign(token, max_age=LINK_MINUTES * 60)
    except signing.BadSignature:
        return error_response(403, "forbidden", f"This link is wrong, or is more than {LINK_MINUTES} minutes old.")
    archive = bundles.pack(get_object_or_404(Implementation, pk=pk).config)
    headers = {"Content-Disposition": 'attachment; filename="bundle.tar.gz"'}
    return HttpResponse(archive, content_type="application/gzip", headers=headers)


urlpatterns = [path("code/<str:token>", download, name="code_download")]
