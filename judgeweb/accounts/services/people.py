"""Invitations, and the members that they make."""

from datetime import timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone

from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Invitation, Membership, Project, Role, User, digest, new_token
from judgeweb.errors import Conflict, Invalid, NotFound

MEMBER_ROLES = [Role.VIEWER, Role.DEVELOPER, Role.ADMIN]
INVITATION_LIFE = timedelta(days=7)
DEAD_LINK = "This link has been used, has expired or was withdrawn. Ask an admin for a new one."


def invite_first_admin() -> str | None:
    """A token that makes the server's operator, unless there is one."""
    return None if User.objects.filter(is_operator=True).exists() else _issue(None, Role.ADMIN, "")


@transaction.atomic
def invite(*, actor: Actor, role: str) -> str:
    """Return a token that lets one person join. It is not stored and cannot be shown again."""
    actor.require(Role.ADMIN, "invite people")
    _check_role(role)
    actor.record("invitation.create", f"Made a link to join as {role}")
    return _issue(actor.project, role, actor.name)


@transaction.atomic
def withdraw_invitation(*, actor: Actor, invitation_id: int) -> None:
    actor.require(Role.ADMIN, "withdraw an invitation")
    invitation = actor.project.invitations.filter(pk=invitation_id).first()
    if invitation is None:
        raise NotFound("That invitation has already been used or withdrawn.")
    invitation.delete()
    actor.record("invitation.withdraw", f"Withdrew a link to join as {invitation.role}")


def find_invitation(token: str) -> Invitation:
    invitation = Invitation.objects.filter(digest=digest(token), expires_at__gt=timezone.now()).first()
    if invitation is None:
        raise NotFound(DEAD_LINK)
    return invitation


@transaction.atomic
def accept_invitation(*, invitation: Invitation, user: User) -> None:
    """Spend the invitation on `user`, who may be new and unsaved."""
    project = invitation.project
    # Each start of the server prints another link for the first admin. Using one spends them all.
    spent = Invitation.objects.filter(pk=invitation.pk) if project else Invitation.objects.filter(project=None)
    if not spent.delete()[0]:
        raise NotFound(DEAD_LINK)
    user.is_operator |= project is None
    try:
        user.save()
    except IntegrityError:
        raise Conflict("This address already has an account. Sign in to use the link.", field="email") from None
    if project is None:
        return
    if not project.memberships.get_or_create(user=user, defaults={"role": invitation.role})[1]:
        raise Conflict(f"You are already a member of {project}. The link still works for someone else.")
    summary = f"{user.email} joined as {invitation.role}, invited by {invitation.invited_by}"
    Actor(project, invitation.role, str(user), user).record("member.join", summary)


@transaction.atomic
def change_role(*, actor: Actor, membership_id: int, role: str) -> None:
    actor.require(Role.ADMIN, "change a role")
    _check_role(role)
    member = _locked_member(actor, membership_id)
    if member.role == role:
        return
    _step_down(member)
    actor.record("member.role", f"Changed {member.user.email} from {member.role} to {role}")
    member.role = role
    member.save(update_fields=["role"])


@transaction.atomic
def remove_member(*, actor: Actor, membership_id: int) -> None:
    actor.require(Role.ADMIN, "remove a member")
    member = _locked_member(actor, membership_id)
    _step_down(member)
    member.delete()
    actor.record("member.remove", f"Removed {member.user.email}, who was {member.role}")


def _issue(project: Project | None, role: str, by: str) -> str:
    token, expiry = new_token(), timezone.now() + INVITATION_LIFE
    Invitation.objects.create(project=project, role=role, digest=digest(token), invited_by=by, expires_at=expiry)
    return token


def _check_role(role: str) -> None:
    if role not in MEMBER_ROLES:
        raise Invalid(f"The role must be one of {', '.join(MEMBER_ROLES)}.", field="role")


def _locked_member(actor: Actor, membership_id: int) -> Membership:
    # All are locked, so that two admins cannot each demote the other.
    members = actor.project.memberships.select_for_update().order_by("pk")
    member = next((member for member in members if member.pk == membership_id), None)
    if member is None:
        raise NotFound("That person is no longer a member.")
    if member.user.is_operator:
        raise Conflict(f"{member.user} runs this server, and so is an admin of every project.")
    return member


def _step_down(member: Membership) -> None:
    if member.role != Role.ADMIN:
        return
    others = member.project.memberships.filter(role=Role.ADMIN).exclude(pk=member.pk)
    if not others.exists() and not User.objects.filter(is_operator=True).exists():
        raise Conflict("A project needs an admin. Make someone else one first.")
    # A link that they made and kept would let them back in.
    member.project.invitations.filter(invited_by=str(member.user)).delete()
