import json

import pytest
from django.contrib import messages
from django.contrib.messages.storage.cookie import CookieStorage
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string

from judgeweb.htmx import feedback_middleware
from judgeweb.templatetags.charts import diff, mix_bar, sparkline
from judgeweb.templatetags.ui import verdict


@pytest.mark.parametrize(
    ("status", "passed", "tone", "icon", "text"),
    [
        ("scored", True, "pass", "check", "calm"),
        ("scored", False, "fail", "x", "calm"),
        ("scored", None, "neutral", "dot", "calm"),
        ("skipped", None, "skipped", "minus", "skipped"),
        ("failed", None, "error", "alert", "error"),
    ],
)
def test_a_verdict_differs_by_more_than_colour(status, passed, tone, icon, text):
    html = verdict({"status": status, "label": "calm", "passed": passed})
    assert f'"chip {tone}"' in html and f'#{icon}"' in html and f"<span>{text}</span>" in html


def test_a_diff_numbers_both_sides():
    assert diff("a\nb\nc", "new\na\nc")["lines"] == [
        ("ins", "", 1, "+", "new"),
        ("div", 1, 2, "", "a"),
        ("del", 2, "", "−", "b"),
        ("div", 3, 3, "", "c"),
    ]


def test_a_mix_bar_shares_out_its_width():
    parts = mix_bar([("ok", 3, "pass"), ("odd", 0, "warn"), ("bad", 1, "fail")])["parts"]
    assert [(part["x"], part["width"]) for part in parts] == [("0.00%", "75.00%"), ("75.00%", "25.00%")]


def test_a_sparkline_passes_over_gaps():
    assert 'd="M0.0 22.0L96.0 2.0h0"' in sparkline([0, None, 1])
    assert sparkline([None]) == ""


def test_the_server_error_page_needs_no_request():
    assert "Something went wrong" in render_to_string("500.html")


@pytest.fixture
def answer(rf):
    """What an htmx request gets from a view that leaves a message and gives this response."""

    def run(response):
        request = rf.post("/", headers={"HX-Request": "true"})
        request._messages = CookieStorage(request)
        messages.success(request, "Saved “tone”.")
        return feedback_middleware(lambda request: response)(request)

    return run


def test_messages_travel_with_a_fragment(answer):
    assert json.loads(answer(HttpResponse())["X-Messages"]) == [{"text": "Saved “tone”.", "level": "success"}]


def test_a_redirect_moves_the_whole_page_and_leaves_the_messages_for_it(answer):
    response = answer(redirect("/next/"))
    assert (response.status_code, response["HX-Redirect"]) == (200, "/next/")
    assert "X-Messages" not in response
