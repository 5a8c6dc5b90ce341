from typing import Any

from django.contrib import messages
from django.db.models.functions import Lower, Now
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.forms import RoleForm
from judgeweb.accounts.models import Role, User
from judgeweb.accounts.services import passwords, people
from judgeweb.pages import server_url


@page(Role.VIEWER)
@never_cache
def members(request: PageRequest) -> HttpResponse:
    if request.method != "POST":
        return _members_page(request)
    role = request.POST.get("role", "")
    path = reverse("accounts:join", args=[people.invite(actor=request.actor, role=role)])
    return _members_page(request, invitation_link=server_url(request) + path, invited_role=role)


@page(Role.ADMIN)
@require_POST
def withdraw_invitation(request: PageRequest, invitation_id: int) -> HttpResponse:
    people.withdraw_invitation(actor=request.actor, invitation_id=invitation_id)
    return _done(request, "The link no longer works.")


@page(Role.ADMIN)
@require_POST
def change_role(request: PageRequest, membership_id: int) -> HttpResponse:
    people.change_role(actor=request.actor, membership_id=membership_id, role=request.POST.get("role", ""))
    return _done(request, "The role is changed.")


@page(Role.ADMIN)
@require_POST
def remove_member(request: PageRequest, membership_id: int) -> HttpResponse:
    people.remove_member(actor=request.actor, membership_id=membership_id)
    return _done(request, "The member is removed.")


@page(Role.ADMIN)
@require_POST
@never_cache
def password_link(request: PageRequest, membership_id: int) -> HttpResponse:
    path = passwords.reset_path_for_member(actor=request.actor, membership_id=membership_id)
    member = request.project.memberships.get(pk=membership_id).user
    return _members_page(request, password_link=server_url(request) + path, password_for=member)


def _members_page(request: PageRequest, **shown_once: Any) -> HttpResponse:
    project = request.project
    context = {
        "operators": User.objects.filter(is_operator=True),
        "members": project.memberships.filter(user__is_operator=False)
        .select_related("user")
        .order_by(Lower("user__name")),
        "invitations": project.invitations.filter(expires_at__gt=Now()).order_by("-pk"),
        "roles": people.MEMBER_ROLES,
        "form": RoleForm(),
    }
    return render(request, "accounts/members.html", context | shown_once)


def _done(request: PageRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    if not request.user.projects().filter(pk=request.project.pk).exists():
        return redirect("accounts:start")
    return redirect("accounts:members", request.project.slug)
