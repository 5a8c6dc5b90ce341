"""Installing an evaluator's requirements, while the editor shows how it goes."""

import json
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

from django.http import StreamingHttpResponse
from django.views.decorators.http import require_POST

from judges.runtime import packages
from judges.runtime.types import Halt
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role


@page(Role.DEVELOPER)
@require_POST
def install(request: PageRequest) -> StreamingHttpResponse:
    """Lines of JSON: each `{progress}`, then `{packages}` or `{error}`."""
    lines = (json.dumps(event) + "\n" for event in _events(request.POST.get("requirements", "")))
    return StreamingHttpResponse(lines, content_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"})


def _events(requirements: str) -> Iterator[Mapping[str, object]]:
    said: SimpleQueue[str | None] = SimpleQueue()

    def work() -> list[str]:
        pins = packages.resolve(requirements, said.put)
        packages.ensure(pins, said.put)
        return pins

    with ThreadPoolExecutor(1) as thread:
        job = thread.submit(work)
        job.add_done_callback(lambda _: said.put(None))
        yield from ({"progress": line} for line in iter(said.get, None))
    try:
        yield {"packages": job.result()}
    except (ValueError, Halt) as error:
        yield {"error": str(error)}
