"""A model provider on loopback that speaks OpenAI's and Anthropic's protocols to their real SDKs."""

import json
import threading
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-mock-7f3a9c"
MODELS = {"lite": "mock-small", "normal": "mock-medium", "high": "mock-large"}
PRICE = {"input": 10, "output": 50}
PROMPT_TOKENS, COMPLETION_TOKENS = 100, 20
COST = 0.002
"""Of one call, at PRICE."""


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    at: float = field(default_factory=time.monotonic)

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def schema(self):
        holder = self.body.get("response_format", {}).get("json_schema") or self.body.get("output_config", {})
        return holder.get("format", holder).get("schema")


@dataclass
class Error:
    status: int
    message: str = "Something went wrong"
    headers: dict = field(default_factory=dict)


class CutOff(str):
    """A reply that ran into the output limit."""


def verdict(request):
    """The first label, or the lowest score, for a prompt that mentions Hooli. Otherwise the last label, or 1."""
    mentioned = "hooli" in request.prompt.lower()
    explanation = "Mentions Hooli" if mentioned else "Nothing stands out"
    if not request.schema:
        return explanation
    if labels := request.schema["properties"].get("label", {}).get("enum"):
        return {"explanation": explanation, "label": labels[0 if mentioned else -1]}
    return {"explanation": explanation, "score": 0 if mentioned else 1}


class MockProvider(ThreadingHTTPServer):
    """Gives the answers in `script` first, then whatever `answer(request)` returns: text, a dict or an Error."""

    request_queue_size = 512

    def __init__(self, delay=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.delay, self.answer = f"http://127.0.0.1:{self.server_port}", delay, verdict
        self.script, self.requests = [], []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def settings(self, kind="openai", **changes):
        """The body of `POST providers`, and the arguments of `services.prepare`."""
        models = MODELS | ({"embedding": "mock-embedding"} if kind == "openai" else {})
        prices = dict.fromkeys(models.values(), PRICE)
        basics = {"name": "Mock", "kind": kind, "base_url": self.url, "api_key": KEY}
        return basics | {"models": models, "prices": prices} | changes

    def respond(self, request):
        with self.lock:
            self.requests.append(request)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
            scripted = self.script.pop(0) if self.script else None
        try:
            time.sleep(self.delay)
            sent = request.headers.get("x-api-key") or request.headers.get("authorization", "").removeprefix("Bearer ")
            if sent != KEY:
                return Error(401, f"Incorrect API key provided: {sent}")
            if request.path == "/v1/embeddings":
                return scripted or _embeddings(request.body["input"])
            if request.path not in ("/v1/chat/completions", "/v1/messages"):
                return Error(404, "No such route")
            answer = self.answer(request) if scripted is None else scripted
            return answer if isinstance(answer, Error) else _completion(request, answer)
        finally:
            with self.lock:
                self.in_flight -= 1


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def finish(self):
        with suppress(ConnectionError):
            super().finish()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.respond(Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        status, headers = 200, {}
        if isinstance(reply, Error):
            status, headers = reply.status, reply.headers
            reply = {"type": "error", "error": {"type": "error", "message": reply.message}}
        content = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


def _completion(request, answer):
    text, cut_off = answer if isinstance(answer, str) else json.dumps(answer), isinstance(answer, CutOff)
    common = {"id": "mock", "model": request.body["model"]}
    if request.path == "/v1/messages":
        return common | {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "text", "text": text}],
            "stop_reason": "max_tokens" if cut_off else "end_turn",
            "usage": {"input_tokens": PROMPT_TOKENS, "output_tokens": COMPLETION_TOKENS},
        }
    message = {"role": "assistant", "content": text}
    return common | {
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": "length" if cut_off else "stop"}],
        "usage": {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": COMPLETION_TOKENS},
    }


def _embeddings(texts):
    """Word counts in 64 buckets, so texts that share words are close."""
    buckets = [[zlib.crc32(word.encode()) % 64 for word in text.lower().split()] for text in texts]
    data = [{"index": n, "embedding": [float(used.count(i)) for i in range(64)]} for n, used in enumerate(buckets)]
    return {"object": "list", "data": data, "usage": {"prompt_tokens": PROMPT_TOKENS}}
