"""How numbers, money and times are written. A missing value is a dash."""

from datetime import datetime, timedelta
from decimal import Decimal

from django import template
from django.utils import timezone
from django.utils.html import format_html

register = template.Library()

DASH = "–"
Number = int | float | Decimal


@register.filter
def number(value: Number | None) -> str:
    """Grouped, with two decimals at most; a value too small for those keeps two significant digits."""
    if not isinstance(value, Number):
        return DASH
    if value and -0.01 < value < 0.01:
        return f"{value:.2g}"
    return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}".rstrip("0").rstrip(".")


@register.filter
def percent(share: Number | None) -> str:
    """A share from 0 to 1. Only none is 0% and only all is 100%: one failure in a million must not round away."""
    if not isinstance(share, Number):
        return DASH
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


@register.filter
def money(dollars: Number | None) -> str:
    if not isinstance(dollars, Number):
        return DASH
    if 0 < dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:.4f}" if 0 < dollars < 0.1 else f"${dollars:,.2f}"


@register.filter
def duration(value: timedelta | Number | None) -> str:
    """A timedelta, or seconds."""
    if not isinstance(value, timedelta | Number):
        return DASH
    seconds = value.total_seconds() if isinstance(value, timedelta) else float(value)
    if seconds < 0.9995:
        return f"{seconds * 1000:.{2 if 0 < seconds < 0.001 else 0}f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f}".removesuffix(".0") + " s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (seconds, "s")]
    first = 0 if days else 1 if hours else 2
    return " ".join(f"{amount} {unit}" for amount, unit in parts[first : first + 2] if amount)


@register.filter
def milliseconds(value: Number | None) -> str:
    return duration(value / 1000) if isinstance(value, Number) else DASH


def _time(moment: datetime, text: str) -> str:
    title = f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), title, text)


@register.filter
def when(moment: datetime | None, precision: str = "minutes") -> str:
    """In the reader's zone: "Mar 4, 14:05", with the year unless it is this one."""
    if not moment:
        return DASH
    local = timezone.localtime(moment)
    year = "" if local.year == timezone.localtime().year else f" {local.year}"
    return _time(moment, f"{local:%b} {local.day}{year}, {local.time().isoformat(precision)}")


@register.filter
def ago(moment: datetime | None) -> str:
    """As "5 min ago" or "in 2 h"; further than a month away, the date."""
    if not moment:
        return DASH
    seconds = (timezone.now() - moment).total_seconds()
    if abs(seconds) > 30 * 86400:
        return when(moment)
    for size, unit in (86400, "d"), (3600, "h"), (60, "min"):
        if amount := int(abs(seconds) // size):
            return _time(moment, f"{amount} {unit} ago" if seconds > 0 else f"in {amount} {unit}")
    return _time(moment, "just now" if seconds > -1 else f"in {-seconds:.0f} s")
