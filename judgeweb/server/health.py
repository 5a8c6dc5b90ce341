from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from judgeweb.work import workers_alive


@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """200 when the database answers and some worker has been heard from lately."""
    try:
        database, workers = True, workers_alive()
    except (OperationalError, InterfaceError):
        database, workers = False, 0
    response = JsonResponse({"database": database, "workers": workers}, status=200 if workers else 503)
    # Otherwise each probe during a start would be logged as an error.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response
