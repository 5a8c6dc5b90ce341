"""What many pages need: forms, paging and the server's address."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db.models import QuerySet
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


def whole_number(text: str | None) -> int:
    """An id from an address or a form, or 0 for anything else."""
    return int(text[:18]) if text and text.isdecimal() else 0


def one_page(rows: QuerySet, cursor: str | None, size: int, order: str = "-pk") -> tuple[list, int | None]:
    """The rows after the cursor, and the cursor of the next page. `order` names a unique column of whole numbers."""
    column = order.removeprefix("-")
    if last := whole_number(cursor):
        rows = rows.filter(**{f"{column}__{'gt' if column == order else 'lt'}": last})
    found = list(rows.order_by(order)[: size + 1])
    return found[:size], getattr(found[size - 1], column) if found[size:] else None
