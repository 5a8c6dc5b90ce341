"""Tests get a data folder and a PostgreSQL of their own, or a database on the server that DATABASE_URL names."""

import os
import shutil
import tempfile
from contextlib import nullcontext

import django
import pytest
from django.conf import settings

from judgeweb.server.database import EmbeddedDatabase

for name in ("JUDGEWEB_URL", "JUDGEWEB_SECRET_KEY", "JUDGEWEB_DEBUG", "EMAIL_URL", "CELERY_BROKER_URL"):
    os.environ.pop(name, None)
os.environ["JUDGEWEB_HOME"] = tempfile.mkdtemp(prefix="judgeweb-test-")
os.environ["DJANGO_SETTINGS_MODULE"] = "judgeweb.settings"
# No worker listens here. Tests that need one use the `stack` fixture.
settings.CELERY_BROKER_URL, settings.CELERY_BROKER_TRANSPORT = "memory://", None
settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
settings.DATABASES["default"].setdefault("TEST", {})["NAME"] = f"test_judgeweb_{os.getpid()}"
django.setup()

pytest_plugins = [
    "tests.fixtures",
    "tests.support.plugin",
    "tests.support.model_fixtures",
    "tests.support.live_fixtures",
]


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    embedded = EmbeddedDatabase(settings.HOME, tied=True, options={"fsync": "off"})
    with embedded if settings.EMBEDDED_DATABASE else nullcontext():
        yield


def pytest_unconfigure():
    shutil.rmtree(settings.HOME, ignore_errors=True)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    # pytest-django would load a worker's settings before this file has given it a folder of its own.
    del os.environ["DJANGO_SETTINGS_MODULE"]
