"""Django reads a request with no Content-Length as empty, and Node's exporters send theirs in chunks, with none."""

import json
from collections.abc import Iterable
from tempfile import SpooledTemporaryFile
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

MEGABYTE = 2**20
MAX_CHUNKED_MEGABYTES = 128


def with_content_length(application: WSGIApplication) -> WSGIApplication:
    def measured(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if "chunked" not in environ.get("HTTP_TRANSFER_ENCODING", "").lower():
            return application(environ, start_response)
        with SpooledTemporaryFile(max_size=4 * MEGABYTE) as body:
            while piece := environ["wsgi.input"].read(MEGABYTE):
                body.write(piece)
                if body.tell() > MAX_CHUNKED_MEGABYTES * MEGABYTE:
                    start_response("413 Content Too Large", [("Content-Type", "application/json")])
                    message = f"A request sent in chunks can be at most {MAX_CHUNKED_MEGABYTES} MB."
                    return [json.dumps({"error": "too_large", "message": message, "detail": message}).encode()]
            del environ["HTTP_TRANSFER_ENCODING"]
            environ.update({"CONTENT_LENGTH": str(body.tell()), "wsgi.input": body})
            body.seek(0)
            return application(environ, start_response)

    return measured
