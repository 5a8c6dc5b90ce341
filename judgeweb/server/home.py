"""The data folder, and what the server keeps in it beside the database."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError

SECRET_KEY_FILE = "secret_key"
ADDRESS_FILE = "address"


def make_home(path: str) -> Path:
    home = Path(path).expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"JUDGEWEB_HOME: cannot make the folder {home}: {error.strerror}.") from error
    if not os.access(home, os.R_OK | os.W_OK | os.X_OK):
        raise ImproperlyConfigured(f"JUDGEWEB_HOME: this user cannot write to {home}.")
    return home


def stored_secret_key(home: Path) -> str:
    """The key in the data folder, made on first use."""
    path = home / SECRET_KEY_FILE
    if not path.exists():
        _store_once(path, secrets.token_urlsafe(48))
    return path.read_text().strip()


def replace_secret_key(home: Path, key: str) -> None:
    path = home / SECRET_KEY_FILE
    with suppress(FileNotFoundError):
        path.rename(path.with_suffix(".former"))
    _store_once(path, key)


def _store_once(path: Path, key: str) -> None:
    # Linked into place once complete, so two commands that start together agree on one key.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(key)
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, path)


def last_address(home: Path) -> str:
    """Where `serve` listens, or last did, so that the links that other commands print lead there."""
    path = home / ADDRESS_FILE
    return path.read_text() if path.exists() else "http://127.0.0.1:8000"


@contextmanager
def sole_server(home: Path) -> Iterator[None]:
    with (home / "serve.lock").open("w") as lock:
        try:
            # Unlike flock, this lock is not passed to children, so it ends with the supervisor, however that ends.
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise CommandError(f"Judgeweb is already running on the data in {home}, at {last_address(home)}") from None
        yield
