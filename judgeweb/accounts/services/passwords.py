"""Links that set a new password. One stops working once it is used, or its person signs in."""

import logging

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.core.cache import cache
from django.core.mail import send_mail
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import User
from judgeweb.errors import Forbidden, NotFound

logger = logging.getLogger(__name__)


def reset_path(user: User) -> str:
    user_id = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("accounts:set_password", args=[user_id, default_token_generator.make_token(user)])


def reset_path_for_member(*, actor: Actor, membership_id: int) -> str:
    # An account reaches other projects too, so no admin of one project may take it over.
    if not (actor.user and actor.user.is_operator):
        raise Forbidden("Only the person who runs this server can make a password link.")
    member = actor.project.memberships.filter(pk=membership_id).first()
    if member is None:
        raise NotFound("That person is no longer a member.")
    actor.record("member.password_link", f"Made a password link for {member.user.email}")
    return reset_path(member.user)


def email_reset_link(*, email: str) -> None:
    """Says nothing of whether the address has an account, and mails it at most once a minute."""
    user = User.objects.filter(email__iexact=email).first()
    if user is None or not cache.add(f"password-mail-{user.pk}", True, 60):
        return
    body = render_to_string("accounts/reset_email.txt", {"link": settings.PUBLIC_URL + reset_path(user)})
    try:
        send_mail("Choose a new Judgeweb password", body, None, [user.email])
    except OSError as error:
        logger.error("The password link could not be mailed; check EMAIL_URL. %s", error)
