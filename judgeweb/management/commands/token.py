import json
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Role
from judgeweb.accounts.services.keys import create_key
from judgeweb.accounts.services.projects import ORGANIZATION_ID, ensure_project
from judgeweb.errors import Refused


class Command(BaseCommand):
    help = "Make an API key, and its project if that is missing. Prints one line of JSON."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--project", required=True, help="the project's name or id")
        parser.add_argument("--role", required=True, type=str.lower, choices=Role.values)
        parser.add_argument("--name", default="Command line", help="what the key is called in lists and the audit log")

    def handle(self, *, project: str, role: str, name: str, **options: Any) -> None:
        try:
            actor = Actor.for_command(ensure_project(name=project))
            token = create_key(actor=actor, name=name, role=role)
        except Refused as refusal:
            raise CommandError(refusal.message) from refusal
        reply = {"project_id": actor.project.slug, "organization_id": ORGANIZATION_ID, "api_key": token}
        self.stdout.write(json.dumps(reply))
