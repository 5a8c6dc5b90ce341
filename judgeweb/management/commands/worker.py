from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from judgeweb.server.supervisor import Supervisor
from judgeweb.server.worker import add_workers_option, start_workers


class Command(BaseCommand):
    help = "Run workers alone, to share the scoring with the other machines on the same DATABASE_URL."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_workers_option(parser)

    def handle(self, *, workers: int, **options: Any) -> None:
        if workers < 1:
            raise CommandError("--workers must be at least 1.")
        with Supervisor() as supervisor:
            start_workers(supervisor, workers)
            self.stdout.write(f"Workers running: {workers}. Ctrl-C stops them.")
            self.stdout.flush()
            supervisor.watch()
