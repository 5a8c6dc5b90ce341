from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from judgeweb.accounts.models import User
from judgeweb.accounts.services.passwords import reset_path


class Command(BaseCommand):
    help = "Print a one-time link with which a person chooses a new password."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")

    def handle(self, *, email: str, **options: Any) -> None:
        user = User.objects.filter(email__iexact=email.strip()).first()
        if user is None:
            raise CommandError(f"No account has the address {email}.")
        self.stdout.write(settings.PUBLIC_URL + reset_path(user))
