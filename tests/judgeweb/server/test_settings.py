import os
import re
import subprocess
import sys
import tomllib

import pytest
from django.core.management import call_command
from packaging.requirements import Requirement

from tests.support.server import ROOT


def manage(*arguments, **variables):
    command = [sys.executable, ROOT / "manage.py", *arguments]
    variables["DJANGO_ALLOW_ASYNC_UNSAFE"] = ""
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_deployment_check_is_clean_behind_a_tls_proxy():
    checked = manage("check", "--deploy", "--fail-level", "WARNING", JUDGEWEB_URL="https://judge.example.com")
    assert checked.returncode == 0, checked.stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("JUDGEWEB_URL", "judge.example.com"),
        ("DATABASE_URL", "sqlite:///db"),
        ("DATABASE_URL", "postgresql://user:pass@localhost:port/db"),
        ("CELERY_BROKER_URL", "localhost:6379"),
        ("JUDGEWEB_HOME", "/dev/null/home"),
    ],
)
def test_bad_value_stops_the_start_with_one_line_that_names_it(name, value):
    [line] = manage("serve", "--port", "0", **{name: value}).stderr.splitlines()
    assert name in line


def test_pinned_requirements_satisfy_the_project():
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE))
    wanted = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    stale = [one.name for one in wanted if one.name not in pins or pins[one.name] not in one.specifier]
    assert stale == [], "Run bin/lock"


def test_models_match_their_migrations(db):
    call_command("makemigrations", check=True, dry_run=True)
