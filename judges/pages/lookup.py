"""Finding the judge and the version that a page's address names."""

from uuid import UUID

from django.shortcuts import get_object_or_404

from judges.models import Judge, Number, Version
from judgeweb.accounts.access import PageRequest


def find_judge(request: PageRequest, judge_id: UUID) -> Judge:
    return get_object_or_404(request.project.judges.select_related("production", "shadow"), pk=judge_id)


def find_version(judge: Judge, number: str | None) -> Version:
    """The latest version, unless a number is given."""
    return judge.version(Number.parse(number)) if number else judge.latest()


def shown_version(request: PageRequest, judge: Judge) -> Version:
    """The version that the address names, or else production, or else the latest."""
    number = request.GET.get("version")
    return find_version(judge, number) if number else judge.current()
