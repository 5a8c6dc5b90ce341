"""The `judgeweb` command, which is `manage.py` with the database made ready first."""

import gc
import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands

from judgeweb.server.connection import embedded_database
from judgeweb.server.database import DatabaseUnavailable

WITHOUT_DATABASE = {"help", "version", "check", "spectacular"}
PREPARE_THEIR_OWN = {"serve", "backup", "restore", "adopt_secret_key"}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "judgeweb.settings"
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    try:
        if command in WITHOUT_DATABASE or {"-h", "--help", "--version"} & set(sys.argv):
            execute_from_command_line()
        else:
            _execute_with_database(command)
    except (DatabaseUnavailable, ImproperlyConfigured) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _execute_with_database(command: str) -> None:
    database = embedded_database()
    try:
        if database:
            database.tied = command == "serve"
            database.launch()
        _set_up()  # While PostgreSQL starts.
        if database:
            database.wait()
        ours = get_commands().get(command, "").startswith(("judgeweb", "judges", "evaluations"))
        if ours and command not in PREPARE_THEIR_OWN:
            from judgeweb.server.prepare import prepare_database

            prepare_database()
        execute_from_command_line()
    finally:
        if database:
            database.release()


def _set_up() -> None:
    """What is imported stays for good, so the garbage collector is spared going through it, now and later."""
    gc.disable()
    django.setup()
    gc.freeze()
    gc.enable()
