"""Synthetic traces of an outdoor shop's support bot. Every name, order and reply is made up."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from math import cos, pi
from random import Random
from typing import Any

from evaluations.traces.records import SpanRecord, from_attributes

RIVALS = ("Globex", "Initech", "Hooli", "Umbrella Outfitters")

_SYSTEM = "You are the support agent of Acme Outdoor. Answer from the policy, be brief, and never name another shop."
_ITEMS = ("tent", "rain jacket", "pair of boots", "sleeping bag", "head torch", "backpack", "camp stove", "umbrella")
_TOPICS: tuple[tuple[tuple[str, ...], list[str], str, str], ...] = (
    (
        ("Where is my {item}? I ordered it last week, order {order}.", "Order {order} still says pending. Any news?"),
        ["lookup_order"],
        "Orders leave the warehouse within two working days. Tracking appears once the carrier has scanned the parcel.",
        "Your {item} left our warehouse this morning and should arrive in {days} days. I have sent the tracking link.",
    ),
    (
        ("The {item} arrived damaged. Can I have my money back?", "I'd like a refund for order {order}, please."),
        ["lookup_order", "issue_refund"],
        "Goods can be returned within 30 days. Refunds above $250 need a supervisor's approval.",
        "I'm sorry about the {item}. I have refunded ${amount}, which should reach your card in {days} days.",
    ),
    (
        ("Is the {item} waterproof?", "Can I take the {item} as hand luggage?", "How do I clean the {item}?"),
        [],
        "Each product page lists materials, dimensions and care instructions. Staff must not guess at them.",
        "The product page for the {item} has its materials, size and care instructions. Shall I send you the link?",
    ),
    (
        ("¿Pueden enviar el pedido {order} a otra dirección?", "注文 {order} の配送先を変更できますか？"),
        ["lookup_order"],
        "An address can be changed until the parcel is handed to the carrier.",
        "Yes, order {order} has not shipped yet, so I have opened it for you to enter the new address.",
    ),
)
_GRUMBLES = ("This is the third time I am asking. ", "That is ridiculous. ", "I want to speak to a human. ")
_PITCHES = ("Honestly, {rival} might have the {item} cheaper.", "If it is urgent, {rival} delivers the next day.")
_FILLER = "Please do not hesitate to get in touch if there is anything else at all that we can help you with today. "


def traffic(start: datetime, end: datetime, sessions: int, seed: int = 1) -> Iterator[SpanRecord]:
    """The same story whenever it starts, in daily waves. Two thirds through, a worse model takes over for a while."""
    draw = Random(seed)
    while sessions:
        progress = draw.random()
        at = start + (end - start) * progress
        if draw.random() > 0.6 + 0.4 * cos((end - at) / timedelta(hours=12) * pi):
            continue
        sessions -= 1
        session = {"session.id": f"chat-{draw.getrandbits(32):08x}", "user.id": f"customer-{draw.randint(1, 400)}"}
        for turn in range(draw.choice((1, 1, 2, 3, 4))):
            if (asked := at + timedelta(seconds=draw.uniform(30, 40) * turn)) < end:
                yield from _Trace(draw, asked, session).spans(turn, sloppy=0.62 < progress < 0.8)


class _Trace:
    def __init__(self, draw: Random, at: datetime, session: dict[str, str]) -> None:
        self.draw, self.start, self.clock, self.session = draw, at, at, session
        self.trace_id, self.root_id = draw.randbytes(16).hex(), draw.randbytes(8).hex()
        self.resource = {"service.name": "support-bot", "deployment.environment.name": "production"}

    def spans(self, turn: int, sloppy: bool) -> Iterator[SpanRecord]:
        draw = self.draw
        questions, tools, policy, reply = draw.choice(_TOPICS)
        amount = round(draw.lognormvariate(4.4, 0.7), 2)
        facts = {"item": draw.choice(_ITEMS), "order": draw.randint(10_000, 99_999), "days": draw.randint(2, 6)}
        facts |= {"amount": f"{amount:.2f}", "rival": draw.choice(RIVALS)}
        question = (draw.choice(_GRUMBLES) if draw.random() < 0.09 * turn else "") + draw.choice(questions)
        if draw.random() < (0.3 if sloppy else 0.04):
            reply += " " + draw.choice(_PITCHES)
        reply += " " + _FILLER * draw.choices((0, 1, 3), (4, 3, 3) if sloppy else (14, 5, 1))[0]
        question, reply = question.format(**facts), reply.format(**facts).strip()

        document = {"id": f"policy-{len(policy)}", "content": policy, "score": round(draw.uniform(0.6, 0.95), 3)}
        found = {f"retrieval.documents.0.document.{key}": value for key, value in document.items()}
        yield self._child("search_policy", "RETRIEVER", 80, {"input.value": question} | found)
        for tool in tools[-1:] if draw.random() < (0.25 if sloppy else 0.03) else tools:
            yield self._tool(tool, {"order": facts["order"]} | ({"amount": amount} if tool == "issue_refund" else {}))
        yield self._answer("acme-chat-lite" if sloppy else "acme-chat", f"{_SYSTEM}\n\n{policy}", question, reply)
        metadata = json.dumps({"channel": draw.choice(("web", "web", "app")), "synthetic": True})
        attributes = {"input.value": question, "output.value": reply, "metadata": metadata}
        yield self._span("support_agent", "AGENT", self.start, attributes, span_id=self.root_id)

    def _tool(self, name: str, arguments: dict[str, Any]) -> SpanRecord:
        attributes = {"tool.name": name, "input.value": json.dumps(arguments)}
        luck = self.draw.random()
        if luck < 0.015:
            return self._child(name, "TOOL", 5000, attributes, status="ERROR", status_message="The request timed out")
        output = "<html>502 Bad Gateway</html>" if luck < 0.05 else json.dumps(arguments | {"status": "ok"})
        return self._child(name, "TOOL", 220, attributes | {"output.value": output})

    def _answer(self, model: str, system: str, question: str, reply: str) -> SpanRecord:
        attributes: dict[str, Any] = {
            "llm.model_name": model,
            "llm.token_count.prompt": len(system + question) // 4,
            "llm.token_count.completion": len(reply) // 4,
            "output.value": reply,
        }
        for key, role, text in (
            ("input_messages.0", "system", system),
            ("input_messages.1", "user", question),
            ("output_messages.0", "assistant", reply),
        ):
            attributes |= {f"llm.{key}.message.role": role, f"llm.{key}.message.content": text}
        return self._child("answer", "LLM", 500 + 4 * len(reply), attributes)

    def _child(self, name: str, kind: str, ms: float, attributes: dict[str, Any], **fields: Any) -> SpanRecord:
        start = self.clock
        self.clock += timedelta(milliseconds=ms * self.draw.lognormvariate(0, 0.35))
        span_id = self.draw.randbytes(8).hex()
        return self._span(name, kind, start, attributes, span_id=span_id, parent_id=self.root_id, **fields)

    def _span(self, name: str, kind: str, start: datetime, attributes: dict[str, Any], **fields: Any) -> SpanRecord:
        return from_attributes(
            {"openinference.span.kind": kind} | self.session | attributes,
            name=name,
            trace_id=self.trace_id,
            start_time=start,
            end_time=self.clock,
            resource=self.resource,
            status=fields.pop("status", "OK"),
            **fields,
        )
