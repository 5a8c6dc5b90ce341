from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from judgeweb.templatetags.formats import ago, duration, money, number, percent, when


@pytest.mark.parametrize(
    ("write", "value", "text"),
    [
        (number, 1234567, "1,234,567"),
        (number, 1000.0, "1,000"),
        (number, 0.0, "0"),
        (number, 0.00042, "0.00042"),
        (number, None, "–"),
        (percent, 0.951, "95.1%"),
        (percent, 1, "100%"),
        (percent, 0.999999, ">99.9%"),
        (percent, 0.000001, "<0.1%"),
        (money, 0.0042, "$0.0042"),
        (money, 1200, "$1,200.00"),
        (duration, 0.25, "250 ms"),
        (duration, 0.9999, "1 s"),
        (duration, 59.99, "1 min"),
        (duration, timedelta(hours=2, minutes=5, seconds=9), "2 h 5 min"),
    ],
)
def test_values_are_written_for_people(write, value, text):
    assert write(value) == text


def test_a_time_is_in_the_active_zone():
    with timezone.override("Asia/Tokyo"):
        assert strip_tags(when(datetime(2020, 3, 4, 20, 5, tzinfo=UTC))) == "Mar 5 2020, 05:05"


def test_a_near_time_is_relative():
    assert strip_tags(ago(timezone.now() - timedelta(minutes=5))) == "5 min ago"
    assert strip_tags(ago(timezone.now() + timedelta(hours=2.5))) == "in 2 h"
