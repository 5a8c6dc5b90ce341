from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from judgeweb.server.backup import restore
from judgeweb.server.home import sole_server


class Command(BaseCommand):
    help = "Load a backup into a new data folder or an empty database."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a file that `judgeweb backup` wrote")

    def handle(self, *, file: Path, **options: Any) -> None:
        try:
            with sole_server(settings.HOME):
                restore(file)
        except OSError as error:
            raise CommandError(f"Cannot read {file}: {error.strerror}.") from error
        self.stdout.write(f"Restored. The secret key is in {settings.HOME}. Start with: judgeweb serve")
