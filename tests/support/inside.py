"""Runs beside a real server, on its database: executes each line of code that it is sent, and answers in JSON."""

import json
import sys
import traceback
from functools import cache
from importlib import import_module

import django


@cache
def _hashed(password):
    from django.contrib.auth.hashers import make_password

    return make_password(password)


def make_project(name):
    from judgeweb.accounts.access import Actor
    from judgeweb.accounts.models import Role
    from judgeweb.accounts.services.keys import create_key
    from judgeweb.accounts.services.projects import ensure_project

    project = ensure_project(name=name)
    keys = {role: create_key(actor=Actor.for_command(project), name=role, role=role) for role in Role.values}
    return {"id": project.pk, "slug": project.slug, "keys": keys}


def make_person(project_id, role, email, password):
    """Returns the cookie of a session in which the person is signed in."""
    from django.conf import settings
    from django.contrib.auth import BACKEND_SESSION_KEY, HASH_SESSION_KEY, SESSION_KEY

    from judgeweb.accounts.models import User

    user, _ = User.objects.get_or_create(email=email, defaults={"name": role.title(), "password": _hashed(password)})
    user.memberships.get_or_create(project_id=project_id, role=role)
    session = import_module(settings.SESSION_ENGINE).SessionStore()
    session[SESSION_KEY], session[HASH_SESSION_KEY] = str(user.pk), user.get_session_auth_hash()
    session[BACKEND_SESSION_KEY] = settings.AUTHENTICATION_BACKENDS[-1]
    session.save()
    return {"name": settings.SESSION_COOKIE_NAME, "value": session.session_key}


def main():
    replies, sys.stdout = sys.stdout, sys.stderr
    django.setup()
    from django.apps import apps
    from django.db import connection

    known = {"make_project": make_project, "make_person": make_person}
    known |= {model.__name__: model for model in apps.get_models() if model._meta.app_label != "sessions"}
    for line in sys.stdin:
        code, values = json.loads(line)
        names = {**known, **values}
        try:
            exec(code, names)
            reply = {"result": names.get("result")}
        except Exception:
            reply = {"error": traceback.format_exc()}
        connection.close()
        print(json.dumps(reply, default=str), file=replies, flush=True)


if __name__ == "__main__":
    main()
