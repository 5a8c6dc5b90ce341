"""A web server and two workers that share only a PostgreSQL and a Redis, both from the system's packages."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import pytest

from benchmarks.faults import SLOW_SOURCE
from tests.support.server import Api, Stack, wait_until
from tests.system.runs import assert_whole, start_slow_run

POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin/postgres"), default=None)
UNITS = 12_000

pytestmark = pytest.mark.skipif(
    not (POSTGRES and shutil.which("redis-server")), reason="needs the packages postgresql and redis-server"
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, stop=signal.SIGTERM, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.send_signal(stop)


@pytest.fixture
def database_url():
    """As the manual has it: a database owned by a user who is no superuser."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.getuid() == 0:
            shutil.chown(folder, "postgres")
            options["user"] = "postgres"
        subprocess.run([POSTGRES.with_name("initdb"), "-NU", "postgres", "-A", "trust", folder], check=True, **options)
        command = [POSTGRES, "-D", folder, "-F", "-k", folder, "-h", "127.0.0.1", "-p", port]
        with running(command, signal.SIGQUIT, **options):

            def connect():
                with suppress(psycopg.OperationalError):
                    return psycopg.connect(host=folder, port=port, user="postgres", autocommit=True)

            with wait_until(connect) as admin:
                admin.execute("CREATE USER judgeweb")
                admin.execute(
                    "CREATE DATABASE judgeweb OWNER judgeweb TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C.UTF-8'"
                )
            yield f"postgresql://judgeweb@127.0.0.1:{port}/judgeweb"


@pytest.fixture
def broker_url(tmp_path):
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--logfile", "redis.log"]
    with running(command, cwd=tmp_path):
        log = tmp_path / "redis.log"
        wait_until(lambda: log.exists() and "Ready to accept" in log.read_text())
        yield f"redis://127.0.0.1:{port}"


def is_scoring(machine):
    """Only a worker that has taken a part of the run has started a sandbox for it."""
    with suppress(psutil.NoSuchProcess):
        return any(worker.children() for worker in psutil.Process(machine.pid).children())


def test_two_workers_share_a_run_and_it_ends_though_one_dies(database_url, broker_url, tmp_path):
    shared = {"DATABASE_URL": database_url, "CELERY_BROKER_URL": broker_url, "JUDGEWEB_SECRET_KEY": "k" * 50}
    web = Stack("--workers", "0", env=shared)

    def machine(name):
        own = {"JUDGEWEB_HOME": str(tmp_path / name / "home"), "JUDGEWEB_CACHE": str(tmp_path / name / "cache")}
        return running([*web.command, "worker", "--workers", 1], env=web.env | own)

    with machine("first") as first, machine("second") as second, web:
        wait_until(lambda: Api(web.url).get("/healthz").json()["workers"] == 2)
        project = web.project()
        run = start_slow_run(project, UNITS, SLOW_SOURCE.replace("0.005", "0.001"))
        wait_until(lambda: is_scoring(first) and is_scoring(second) and run()["scored"])
        for process in (*psutil.Process(first.pid).children(), first):
            process.kill()
        assert run()["scored"] < UNITS
        assert_whole(project, run, UNITS)
        assert second.poll() is None
        assert "judgeweb_results{" in project.api("viewer").get("metrics").text
        assert not any(tmp_path.glob("*/home/postgres")) and not (web.home / "postgres").exists()
