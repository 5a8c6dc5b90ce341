"""What django-axes needs to know in order to slow down the guessing of passwords."""

from typing import Any

from django.http import HttpRequest


def account_name(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """Sign-in ignores letter case, so the count of failures must too."""
    return ((credentials or {}).get("username") or request.POST.get("username", "")).strip().upper()[:255]
