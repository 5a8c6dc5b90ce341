"""The components that pages are built from. A template builtin, as are `charts` and `formats`."""

import re
from functools import cache, lru_cache
from html import escape
from typing import Any

from django import template
from django.forms import BaseForm, BoundField
from django.template import Context
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from judgeweb.templatetags.formats import number

register = template.Library()

VERDICT_ICONS = {"pass": "check", "fail": "x", "neutral": "dot", "skipped": "minus", "error": "alert"}
BANNER_ICONS = {"accent": "info", "pass": "check-circle", "warn": "alert", "fail": "x-circle"}
TOOLTIP_LENGTH = 400
KINDS = {
    "LLM": ("sparkles", "series-1"),
    "AGENT": ("bot", "series-3"),
    "CHAIN": ("link", "series-5"),
    "TOOL": ("tool", "series-4"),
    "RETRIEVER": ("search", "series-2"),
    "RERANKER": ("filter", "series-2"),
    "EMBEDDING": ("hash", "series-6"),
    "GUARDRAIL": ("shield", "series-6"),
    "EVALUATOR": ("scale", "series-6"),
    "PROMPT": ("text", "series-5"),
    "TRACE": ("spans", "skipped"),
    "SESSION": ("chat", "series-1"),
}
OTHER_KIND = ("box", "skipped")

# Label, icon, page, and the URL namespaces that belong under the entry.
SECTIONS = [
    ("Evaluators", "scale", "overview:home", {"overview", "judges"}),
    ("Spans", "spans", "browse:spans", {"browse"}),
    ("Runs", "play", "runs:list", {"runs"}),
    ("Review", "review", "review:home", {"review"}),
    ("Datasets", "database", "datasets:list", {"datasets", "experiments"}),
    ("Alerts", "bell", "alerts:list", {"alerts"}),
    ("Settings", "settings", "accounts:settings", {"accounts", "providers", "retention", "files"}),
]


@register.simple_tag(takes_context=True)
def sections(context: Context) -> list[dict[str, Any]]:
    """The sidebar's entries. Every page of one evaluator is under Evaluators, whichever app serves it."""
    request = context["request"]
    here = "judges" if request.path.split("/")[3:4] == ["evaluators"] else request.resolver_match.namespace
    slug = context["project"].slug
    return [
        {"label": label, "icon": symbol, "href": reverse(page, args=[slug]), "current": here in namespaces}
        for label, symbol, page, namespaces in SECTIONS
    ]


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name)


def _get(result: Any, name: str) -> Any:
    return result.get(name) if isinstance(result, dict) else getattr(result, name, None)


@register.filter
def tone(result: Any) -> str:
    """The tone class of anything that has `status` and `passed`."""
    unscored = {"skipped": "skipped", "failed": "error"}
    return (
        unscored.get(_get(result, "status")) or {True: "pass", False: "fail", None: "neutral"}[_get(result, "passed")]
    )


@register.simple_tag
def chip(label: str, passes: bool | None = None) -> SafeString:
    """A label by itself, with no result behind it."""
    return verdict({"label": label, "passed": passes})


@register.simple_tag
def verdict(
    result: Any, version: Any = "", score: bool | None = None, explain: bool = False, judge: str = ""
) -> SafeString:
    """A result as a chip. Its score shows when it says more than the label does, unless `score` decides."""
    if not result:
        return SafeString("")
    kind, value = tone(result), _get(result, "score")
    label = kind if kind in ("skipped", "error") else _get(result, "label")
    label = f"{judge}: {label}" if judge else label
    explanation = _get(result, "explanation") or ""
    title = escape(f"{label}: {explanation[:TOOLTIP_LENGTH]}" if explanation else str(label))
    show_score = value not in (0, 1) if score is None else score
    face = _chip_face(kind, label, value if show_score else None, str(version or ""))
    # A list draws hundreds of chips, and format_html would take most of its time.
    html = SafeString(f'<span class="chip {kind}" title="{title}">{face}</span>')
    if explain and explanation:
        return format_html('{} <span class="muted text" hx-disable>{}</span>', html, explanation)
    return html


@lru_cache(maxsize=1024, typed=True)
def _chip_face(kind: str, label: str, score: float | None, version: str) -> SafeString:
    return format_html(
        "{}<span>{}</span>{}{}",
        icon(VERDICT_ICONS[kind]),
        label,
        "" if score is None else format_html("<small>{}</small>", number(score)),
        version and format_html('<small class="version">v{}</small>', version),
    )


@register.filter
def breaking_at_dots(name: str) -> SafeString:
    """An attribute's name, which wraps between its parts and not within a word."""
    return SafeString(escape(str(name)).replace(".", ".<wbr>"))


@register.filter
def kind_tone(kind: str) -> str:
    return KINDS.get(kind, OTHER_KIND)[1]


@register.simple_tag
@lru_cache(maxsize=64)
def kind_tile(kind: str, failed: bool = False) -> SafeString:
    """A span's kind as an icon, which gives way to a warning if the span ended in an error."""
    symbol, tone = ("alert", "fail") if failed else KINDS.get(kind, OTHER_KIND)
    label = f"{kind}, ended with an error" if failed else kind
    return format_html(
        '<span class="tile kind {0}" role="img" aria-label="{1}" title="{1}">{2}</span>', tone, label, icon(symbol)
    )


@register.simple_tag
def stat(label: str, value: Any, note: str = "", tone: str = "") -> SafeString:
    shown = value if isinstance(value, str) else number(value)
    return format_html(
        '<div class="stat"><span>{}</span><strong class="{}">{}</strong><small>{}</small></div>',
        label,
        tone,
        shown,
        note,
    )


@register.simple_tag(takes_context=True)
def tab(context: Context, label: str, page: str, *args: Any, count: int | None = None, also: str = "") -> SafeString:
    """A link in a row of tabs, marked when it leads to the page being shown, or when that is the page `also`."""
    href, request = reverse(page, args=args), context["request"]
    current = href == request.path or (also and also == request.resolver_match.view_name)
    return format_html(
        '<a href="{}"{}>{}{}</a>',
        href,
        SafeString(' aria-current="page"' if current else ""),
        label,
        format_html('<span class="badge">{}</span>', number(count)) if count else "",
    )


@register.simple_block_tag
def page_header(content: str, title: str, description: str = "", parent: str = "", parent_href: str = "") -> str:
    return render_to_string(
        "components/page_header.html",
        {"content": content, "title": title, "description": description, "parent": parent, "parent_href": parent_href},
    )


@register.simple_block_tag
def banner(content: str, tone: str = "accent") -> SafeString:
    role = "alert" if tone == "fail" else "status"
    return format_html(
        '<div class="banner {}" role="{}">{}<div>{}</div></div>', tone, role, icon(BANNER_ICONS[tone]), content
    )


@register.simple_block_tag
def empty_state(content: str, title: str, symbol: str = "search") -> SafeString:
    return format_html(
        '<div class="empty"><span class="tile accent">{}</span><h2>{}</h2>{}</div>', icon(symbol), title, content
    )


@register.simple_block_tag
def snippet(content: str) -> SafeString:
    return format_html(
        '<div class="snippet"><pre>{}</pre>{}</div>', SafeString(content.strip("\n").rstrip()), copy_button("")
    )


@register.simple_tag
def copy_button(text: str, label: str = "Copy") -> SafeString:
    return format_html(
        '<button type="button" class="button ghost small square" data-copy="{0}" '
        'aria-label="{1}" title="{1}">{2}</button>',
        text,
        label,
        icon("copy"),
    )


@register.simple_block_tag
def menu(content: str, label: str = "", symbol: str = "") -> SafeString:
    """A dropdown. With no label its button is three dots."""
    if label:
        face = format_html(
            '<summary class="button">{}{}{}</summary>', symbol and icon(symbol), label, icon("chevron-down")
        )
    else:
        face = format_html('<summary class="button ghost square" aria-label="More actions">{}</summary>', icon("more"))
    return format_html('<details class="menu">{}<div class="menu-items">{}</div></details>', face, content)


@register.simple_tag
def dialog_head(title: str, wide: bool = False) -> SafeString:
    return format_html(
        '<div class="dialog-head{}"><h2 id="dialog-title">{}</h2>'
        '<button type="button" class="button ghost small square" data-close aria-label="Close">{}</button></div>',
        " wide" if wide else "",
        title,
        icon("x"),
    )


@register.inclusion_tag("components/pager.html", takes_context=True)
def pager(context: Context, next_cursor: Any) -> dict[str, Any]:
    return {"request": context["request"], "next_cursor": next_cursor}


@register.inclusion_tag("components/form.html")
def form_fields(form: BaseForm) -> dict[str, Any]:
    return {"form": form}


@register.inclusion_tag("components/field.html")
def field(field: BoundField, look: str = "", label: str = "", **attrs: Any) -> dict[str, Any]:
    """A field with its label, help and errors. `look` is "switch" or "segmented"; the rest become attributes."""
    attrs = {name.replace("_", "-"): value for name, value in attrs.items()}
    if look == "switch":
        attrs["role"] = "switch"
    return {"field": field, "look": look, "label": label or field.label, "control": field.as_widget(attrs=attrs)}


@register.inclusion_tag("components/filter.html", takes_context=True)
def filter_input(
    context: Context, value: str | None = "", name: str = "filter", error: Any = None, **options: str
) -> dict[str, Any]:
    """A filter box with completion. An error that names a column is shown with that part of the filter marked."""
    fault = None
    if value and (column := re.search(r"\bcolumn (\d+)", str(error or ""), re.IGNORECASE)):
        start = int(column[1]) - 1
        word = re.split(r"(?<=.)\s", value[start:], maxsplit=1)[0]
        fault = (value[:start], word or "\N{NO-BREAK SPACE}" * 3, value[start + len(word) :])
    defaults = {"id": f"id_{name}", "label": "Filter", "placeholder": "kind = 'LLM' AND latency_ms > 800"}
    return (
        defaults
        | options
        | {"project": context["project"], "name": name, "value": value, "error": error, "fault": fault}
    )
