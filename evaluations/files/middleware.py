from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from evaluations.files.uploads import check_size
from judgeweb.errors import TooLarge

FORM_BYTES = 2**16
"""Room for what a browser sends around the file."""

Handler = Callable[[HttpRequest], HttpResponse]


def refuse_large_uploads(get_response: Handler) -> Handler:
    """By the declared length. Django would first write all of the body to disk, to look for the CSRF token."""

    def handle(request: HttpRequest) -> HttpResponse:
        length = request.META.get("CONTENT_LENGTH", "")
        if request.content_type == "multipart/form-data" and length.isdecimal():
            try:
                check_size(int(length) - FORM_BYTES)
            except TooLarge as error:
                context = {"message": error.message, "status": error.status}
                return render(request, "refused.html", context, status=error.status)
        return get_response(request)

    return handle
