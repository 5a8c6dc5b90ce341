"""One request to a provider, through its official SDK. Retrying is the gateway's job."""

import json
import re
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib import import_module
from typing import Any, ClassVar

import httpx2

from judges.providers import failures, prices, transport
from judges.providers.models import DEFAULT_MAX_TOKENS, DEFAULT_URLS, Kind
from judges.providers.pins import Route
from judges.runtime import verdicts
from judges.runtime.types import Halt, ModelError, Question, Reply
from judgeweb import crypto
from judgeweb.errors import Conflict

TIMEOUT = httpx2.Timeout(180, connect=10)

_ENDINGS = {
    **dict.fromkeys(("length", "max_tokens", "model_context_window_exceeded"), "cut_off"),
    **dict.fromkeys(("content_filter", "refusal"), "refused"),
}
_NOTES = {
    "temperature": "The model does not accept this temperature, so none was sent.",
    "schema": "The model does not offer structured output, so its reply was read as text.",
}
_lock = threading.Lock()


class Client:
    """The part that both protocols share. `_refused` remembers what a model turned down, given these settings."""

    options: ClassVar[dict[str, str]]

    def __init__(self, key: str, sdk: Any, client: Any) -> None:
        self._key, self._sdk, self._client = key, sdk, client
        self._refused: dict[str, frozenset[str]] = {}

    def ask(self, route: Route, question: Question) -> Reply:
        settings = repr((route.model, question.temperature, question.max_tokens, question.schema))
        without = self._refused.get(settings, frozenset())
        while True:
            try:
                reply = self._chat(route, question, without)
                break
            except failures.Rejected as rejection:
                if (option := self._blamed(rejection.said, question, without)) is None:
                    raise
                without |= {option}
        if without:
            self._refused[settings] = without
        wanted = {"temperature": question.temperature, "schema": question.schema}
        reply.notes += tuple(note for name, note in _NOTES.items() if name in without and wanted[name] is not None)
        return _priced(route, reply, (question.system or "") + question.prompt)

    def embed(self, route: Route, texts: Sequence[str]) -> Reply:
        raise Halt(f"“{route.provider}” offers no embeddings. Add an OpenAI-compatible provider that does.")

    def _chat(self, route: Route, question: Question, without: frozenset[str]) -> Reply:
        raise NotImplementedError

    def _blamed(self, said: str, question: Question, without: frozenset[str]) -> str | None:
        sent = {
            "temperature": question.temperature is not None,
            "schema": question.schema is not None,
            "default_limit": question.max_tokens is None,
        }
        suspects = (name for name in self.options if name not in without and sent.get(name, True))
        return next((name for name in suspects if re.search(self.options[name], said, re.IGNORECASE)), None)

    def _send(self, route: Route, path: str, read: Callable[[Any], Reply], **request: Any) -> Reply:
        try:
            # The SDKs' typed methods take more CPU, and compatible servers' replies often miss their types.
            body = self._client.post(path, body={"model": route.model, **request}, cast_to=httpx2.Response).content
        except self._sdk.APIStatusError as error:
            raise failures.of_status(route, error.response, self._key) from None
        except (self._sdk.APIConnectionError, httpx2.HTTPError) as error:
            raise failures.of_connection(route, error) from None
        try:
            return read(json.loads(body))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            problem = f"“{route.provider}” did not answer in the {Kind(route.provider.kind).label} format."
            raise failures.Transient(ModelError(f"{problem} Check its address.")) from None


class OpenAIClient(Client):
    options = {
        "temperature": "temperature",
        "schema": "response.format|json.schema|structured|grammar",
        "old_limit_name": "unsupported.*max_tokens|max_tokens.*(not supported|unsupported)",
        "default_limit": "max_(completion_)?tokens|in the completion",
    }

    def __init__(self, base_url: str, key: str, may_be_private: bool) -> None:
        import openai

        http = transport.client({"authorization": f"Bearer {key}"} if key else {}, may_be_private=may_be_private)
        client = openai.OpenAI(api_key="unused", base_url=base_url, http_client=http, max_retries=0, timeout=TIMEOUT)
        super().__init__(key, openai, client)

    def embed(self, route: Route, texts: Sequence[str]) -> Reply:
        def read(body: Any) -> Reply:
            vectors = [item["embedding"] for item in sorted(body["data"], key=lambda item: item.get("index", 0))]
            if len(vectors) != len(texts):
                raise ValueError
            text = json.dumps([[float(number) for number in vector] for vector in vectors], allow_nan=False)
            return Reply(text, route.model, _count(body, "prompt_tokens") or sum(map(prices.rough_tokens, texts)))

        reply = self._send(route, "/embeddings", read, input=list(texts), encoding_format="float")
        reply.cost = prices.cost(route, reply.prompt_tokens, 0)
        return reply

    def _chat(self, route: Route, question: Question, without: frozenset[str]) -> Reply:
        said = (("system", question.system), ("user", question.prompt))
        request: dict[str, Any] = {"messages": [{"role": role, "content": text} for role, text in said if text]}
        # OpenAI's newer models take only the new name, and several other servers silently ignore it.
        renamed = "old_limit_name" in without or route.provider.base_url == DEFAULT_URLS[Kind.OPENAI]
        if question.max_tokens or "default_limit" not in without:
            request["max_completion_tokens" if renamed else "max_tokens"] = question.max_tokens or DEFAULT_MAX_TOKENS
        if question.temperature is not None and "temperature" not in without:
            request["temperature"] = question.temperature
        if question.schema and "schema" not in without:
            schema = {"name": "answer", "strict": True, "schema": question.schema}
            request["response_format"] = {"type": "json_schema", "json_schema": schema}

        def read(body: Any) -> Reply:
            first = body["choices"][0]
            content, refusal = first["message"].get("content") or "", first["message"].get("refusal")
            text = refusal or (content if isinstance(content, str) else _joined(content))
            tokens = _count(body, "prompt_tokens"), _count(body, "completion_tokens")
            return _reply(route, text, tokens, "refusal" if refusal else first.get("finish_reason"))

        return self._send(route, "/chat/completions", read, **request)


class AnthropicClient(Client):
    options = {"temperature": "temperature", "schema": "output.(config|format)|schema|structured"}

    def __init__(self, base_url: str, key: str, may_be_private: bool) -> None:
        import anthropic

        http = transport.client({"x-api-key": key} if key else {}, may_be_private=may_be_private)
        # Untraced, or a judge could be set to score its own calls.
        client = anthropic.Anthropic(
            api_key="unused", base_url=base_url, http_client=http, max_retries=0, timeout=TIMEOUT, open_telemetry=False
        )
        super().__init__(key, anthropic, client)

    def _chat(self, route: Route, question: Question, without: frozenset[str]) -> Reply:
        request: dict[str, Any] = {
            "messages": [{"role": "user", "content": question.prompt}],
            "max_tokens": question.max_tokens or DEFAULT_MAX_TOKENS,
        }
        if question.system:
            request["system"] = question.system
        if question.temperature is not None and "temperature" not in without:
            request["temperature"] = question.temperature
        if question.schema and "schema" not in without:
            request["output_config"] = {"format": {"type": "json_schema", "schema": question.schema}}

        def read(body: Any) -> Reply:
            tokens = _count(body, "input_tokens"), _count(body, "output_tokens")
            return _reply(route, _joined(body["content"]), tokens, body.get("stop_reason"))

        return self._send(route, "/v1/messages", read, **request)


def client_for(route: Route) -> Client:
    provider = route.provider
    with _lock:
        return _client(provider.kind, provider.base_url, provider.encrypted_key, provider.may_be_private)


def preload(kind: str) -> None:
    with _lock:
        import_module("anthropic" if kind == Kind.ANTHROPIC else "openai")


@lru_cache(64)
def _client(kind: str, base_url: str, encrypted_key: str, may_be_private: bool) -> Client:
    try:
        key = encrypted_key and crypto.decrypt(encrypted_key)
    except Conflict as error:
        raise Halt(f"The provider's API key cannot be read. {error.message}") from None
    return (AnthropicClient if kind == Kind.ANTHROPIC else OpenAIClient)(base_url, key, may_be_private)


def _joined(blocks: list[dict[str, Any]]) -> str:
    return "".join(block["text"] for block in blocks if block["type"] == "text")


def _count(body: Any, name: str) -> int:
    count = (body.get("usage") or {}).get(name)
    return count if type(count) is int and 0 <= count < 2**31 else 0


def _reply(route: Route, text: str, tokens: tuple[int, int], reason: Any) -> Reply:
    ending: Any = _ENDINGS.get(reason, "done")
    return Reply(verdicts.clean(text, len(text)), route.model, *tokens, ending=ending)


def _priced(route: Route, reply: Reply, prompt: str) -> Reply:
    if not reply.prompt_tokens:
        reply.prompt_tokens, reply.completion_tokens = prices.rough_tokens(prompt), prices.rough_tokens(reply.text)
        reply.notes += ("The provider reported no usage, so the tokens are estimated.",)
    reply.cost = prices.cost(route, reply.prompt_tokens, reply.completion_tokens)
    return reply
