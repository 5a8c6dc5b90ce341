from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.forms import Form
from django.http import HttpRequest, QueryDict

from judgeweb.errors import Conflict, Invalid


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


@contextmanager
def refusals_on(form: Form) -> Iterator[None]:
    """Show a service's objection to the input on the form that sent it."""
    try:
        yield
    except (Conflict, Invalid) as refusal:
        form.add_error(refusal.field if refusal.field in form.fields else None, refusal.message)


def server_url(request: HttpRequest) -> str:
    """This server's address, for links and snippets that the reader passes on."""
    return settings.CONFIGURED_URL or f"{request.scheme}://{request.get_host()}"
