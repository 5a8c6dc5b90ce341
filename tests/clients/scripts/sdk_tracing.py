"""judgeval 1.6: send one three-span trace with a session, a tag and an async evaluation."""

import os

import judgeval
from judgeval import Tracer

tracer = Tracer.init(project_name=os.environ["PROJECT"], environment="production")
assert tracer.project_id, "project did not resolve"


@Tracer.observe(span_type="tool")
def find_policy(topic):
    return {"topic": topic, "days": 30}


@Tracer.observe(span_type="llm")
def draft(question):
    Tracer.recordLLMMetadata(
        {
            "model": "demo-model",
            "provider": "demo",
            "non_cached_input_tokens": 12,
            "output_tokens": 7,
            "total_cost_usd": 0.001,
        }
    )
    return "You can get a refund within 30 days."


@Tracer.observe(span_type="agent")
def answer(question):
    Tracer.set_session_id("session-1")
    Tracer.set_customer_id("customer-1")
    find_policy("returns")
    text = draft(question)
    Tracer.tag("driver")
    Tracer.async_evaluate("refund-check", {"input": question, "actual_output": text})
    return text


answer("What if the shoes do not fit?")
Tracer.force_flush()
judgeval.flush()
Tracer.shutdown()
