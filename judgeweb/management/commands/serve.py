import os
import sys
from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.urls import reverse

from judgeweb.accounts.services.people import invite_first_admin
from judgeweb.server.home import ADDRESS_FILE, sole_server
from judgeweb.server.prepare import prepare_database
from judgeweb.server.supervisor import Supervisor
from judgeweb.server.web import WebServer, listen
from judgeweb.server.worker import add_workers_option, start_workers
from judgeweb.wsgi import application


class Command(BaseCommand):
    help = "Run Judgeweb: the database, the web server and the workers. Ctrl-C stops them all."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="address to listen on (default: this machine only)")
        parser.add_argument("--port", type=int, default=8000, help="default: 8000; 0 picks a free one")
        parser.add_argument("--demo", action="store_true", help="add a project of synthetic traces and evaluators")
        parser.add_argument("--web-processes", type=int, default=2, help="default: 2")
        add_workers_option(parser)

    def handle(self, *, host: str, port: int, demo: bool, web_processes: int, workers: int, **options: Any) -> None:
        if web_processes < 1 or workers < 0:
            raise CommandError("--web-processes must be at least 1, and --workers at least 0.")
        with sole_server(settings.HOME), listen(host, port) as listener, Supervisor() as supervisor:
            self._settle_address(host, listener.getsockname()[1])
            prepare_database()
            reverse("healthz")  # Imports every view once, for all the processes.
            start_workers(supervisor, workers)
            if demo and not supervisor.run_once("the demo", partial(call_command, "demo")):
                raise CommandError("The demo project could not be made.")
            token = invite_first_admin()
            supervisor.start("the web server", lambda: WebServer(application, listener, web_processes).run())
            self._announce(token)
            supervisor.watch()

    def _settle_address(self, host: str, port: int) -> None:
        name = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
        self.address = f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
        (settings.HOME / ADDRESS_FILE).write_text(self.address)
        settings.PUBLIC_URL = settings.CONFIGURED_URL or self.address

    def _announce(self, token: str | None) -> None:
        lines = [f"Judgeweb is running at {self.address}"]
        if settings.CONFIGURED_URL:
            lines.append(f"Its public address is {settings.CONFIGURED_URL}")
        lines.append(f"Data is in {settings.HOME}. To stop, press Ctrl-C or end process {os.getpid()}.")
        if token:
            link = settings.PUBLIC_URL + reverse("accounts:join", args=[token])
            lines += ["", "Create the first admin with this one-time link:", link]
        self.stdout.write("\n" + "\n".join(lines) + "\n\n")
        sys.stdout.flush()
