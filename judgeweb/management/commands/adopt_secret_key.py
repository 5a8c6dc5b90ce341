from typing import Any

from django.core.management.base import BaseCommand

from judgeweb.server.prepare import prepare_database


class Command(BaseCommand):
    help = "Use this machine's secret key with the database from now on, when the former key is lost."
    requires_system_checks = []

    def handle(self, **options: Any) -> None:
        prepare_database(adopt_secret_key=True)
        self.stdout.write("Done. Everyone must sign in again, and provider keys and webhook secrets must be set again.")
