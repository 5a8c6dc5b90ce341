"""The `judgeweb` command, which is `manage.py` with a database made ready first."""

import os
import sys
from contextlib import nullcontext

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from judgeweb.server.database import DatabaseUnavailable, EmbeddedDatabase

# `serve` starts the database itself, in order to watch over it.
WITHOUT_DATABASE = {"help", "version", "--version", "check", "spectacular", "serve"}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "judgeweb.settings"
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    wants_database = command not in WITHOUT_DATABASE and not {"-h", "--help"} & set(sys.argv)
    try:
        with EmbeddedDatabase(settings.HOME) if settings.EMBEDDED_DATABASE and wants_database else nullcontext():
            execute_from_command_line(sys.argv)
    except (DatabaseUnavailable, ImproperlyConfigured) as error:
        sys.exit(str(error))
