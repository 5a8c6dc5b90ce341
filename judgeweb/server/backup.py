"""A backup is a zip file of two things: the database as SQL, and the key that decrypts the secrets in it."""

import os
import shutil
import subprocess
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings
from django.core.management import CommandError
from psycopg.conninfo import make_conninfo

from judgeweb.server.connection import connect, connection_parameters
from judgeweb.server.database import program
from judgeweb.server.home import SECRET_KEY_FILE, replace_secret_key
from judgeweb.server.prepare import check_secret_key, check_server

DUMP = "database.sql"
PIECE = 2**20


def back_up(path: Path) -> None:
    """One consistent moment, also while the server runs. The file appears only once it is complete."""
    if path.exists():
        raise CommandError(f"{path} already exists. Choose another name.")
    with connect() as session:
        if session.execute("SELECT to_regclass('django_migrations')").fetchone() == (None,):
            raise CommandError("There is nothing to back up here. Check JUDGEWEB_HOME and DATABASE_URL.")
        check_secret_key(session, adopt=False)
    options = ["--no-owner", "--no-privileges", "--exclude-schema=pgmq"]
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                archive.writestr(SECRET_KEY_FILE, settings.SECRET_KEY)
                with (
                    archive.open(DUMP, "w", force_zip64=True) as dump,
                    _client("pg_dump", options, stdout=subprocess.PIPE) as pipe,
                ):
                    shutil.copyfileobj(pipe, dump, PIECE)
            file.flush()
            os.fsync(file.fileno())
        draft.rename(path)


def restore(path: Path) -> None:
    """All or nothing, and only into an empty database."""
    with connect() as session:
        check_server(session)
        if session.execute("SELECT FROM pg_tables WHERE schemaname = current_schema()").rowcount:
            raise CommandError(
                "This database is not empty, and restore overwrites nothing. "
                "Point JUDGEWEB_HOME at a new folder, or DATABASE_URL at a new database."
            )
        try:
            with ZipFile(path) as archive, archive.open(DUMP) as dump:
                key = archive.read(SECRET_KEY_FILE).decode()
                if os.environ.get("JUDGEWEB_SECRET_KEY", "").strip() not in ("", key):
                    raise CommandError("JUDGEWEB_SECRET_KEY is not the key in this backup. Unset it and try again.")
                _load(dump)
        except (BadZipFile, KeyError, EOFError, zlib.error) as error:
            raise CommandError(f"{path} is damaged, or is not a Judgeweb backup: {error}") from error
        replace_secret_key(settings.HOME, key)
        session.execute("VACUUM ANALYZE")


def _load(dump: IO[bytes]) -> None:
    options = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]
    with _client("psql", options, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as pipe:
        # Servers before PostgreSQL 17 reject this line of the preamble.
        pipe.write(b"BEGIN;\n" + dump.read(PIECE).replace(b"\nSET transaction_timeout = 0;", b"", 1))
        shutil.copyfileobj(dump, pipe, PIECE)
        # Reached only after the zip's checksum has been found right.
        pipe.write(b"\nCOMMIT;\n")


@contextmanager
def _client(name: str, options: list[str], **streams: Any) -> Iterator[IO[bytes]]:
    """Run one of PostgreSQL's clients, and yield the pipe to or from it."""
    # The bundled clients have no TLS, so the machine's own come first for another server.
    executable = (not settings.EMBEDDED_DATABASE and shutil.which(name)) or program(name)
    parameters = connection_parameters()
    # Other users can read a command line, but not an environment.
    password = {"PGPASSWORD": parameters.pop("password")} if "password" in parameters else {}
    command = [executable, *options, "--no-password", f"--dbname={make_conninfo('', **parameters)}"]
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        process = subprocess.Popen(command, env=os.environ | password, stderr=errors, **streams)
        pipe = process.stdin or process.stdout
        assert pipe
        with suppress(BrokenPipeError), process:
            yield pipe
        if process.wait():
            errors.seek(0)
            raise CommandError(f"{name} failed: {errors.read().strip()}")
