from django.db import transaction
from django.db.models.functions import Now

from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Role, digest, new_token
from judgeweb.errors import Invalid, NotFound
from judgeweb.names import clean_name


@transaction.atomic
def create_key(*, actor: Actor, name: str, role: str) -> str:
    """Return the key itself, which is not stored and cannot be shown again."""
    actor.require(Role.ADMIN, "create an API key")
    if role not in Role.values:
        raise Invalid(f"The role must be one of {', '.join(Role.values)}.", field="role")
    token = new_token("jw_")
    key = actor.project.keys.create(name=clean_name(name), role=role, digest=digest(token), hint=token[-4:])
    actor.record("key.create", f"Created the {role} key “{key.name}” (…{key.hint})")
    return token


@transaction.atomic
def revoke_key(*, actor: Actor, key_id: int) -> None:
    actor.require(Role.ADMIN, "revoke an API key")
    key = actor.project.keys.filter(pk=key_id).first()
    if key is None:
        raise NotFound("This project has no such key.")
    if actor.project.keys.filter(pk=key_id, revoked_at=None).update(revoked_at=Now()):
        actor.record("key.revoke", f"Revoked the {key.role} key “{key.name}” (…{key.hint})")
