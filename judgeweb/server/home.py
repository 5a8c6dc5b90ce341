"""The data folder, and the secret key in it."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

SECRET_KEY_FILE = "secret_key"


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
        # Linked into place once complete, so two commands that start together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()
