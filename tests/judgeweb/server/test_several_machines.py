import shutil
import subprocess

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from judgeweb.server.database import DatabaseUnavailable, EmbeddedDatabase
from judgeweb.server.prepare import check_server
from tests.support.server import Api, Stack, wait_until


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    """A server that Judgeweb does not manage."""
    with EmbeddedDatabase(tmp_path_factory.mktemp("pg"), tied=True, options={"fsync": "off"}) as database:
        yield f"postgresql://judgeweb@/postgres?host={database.socket_folder}"


@pytest.fixture
def redis(tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    path = tmp_path.parent / "redis.sock"
    command = ["redis-server", "--port", "0", "--unixsocket", path, "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        wait_until(path.exists)
        yield path
        server.terminate()


def test_worker_with_its_own_disk_serves_through_redis(postgres, redis):
    from redis import Redis

    shared = {"DATABASE_URL": postgres, "CELERY_BROKER_URL": f"redis+socket://{redis}"}
    web = Stack("--workers", "0", env=shared | {"JUDGEWEB_SECRET_KEY": "k" * 50})
    elsewhere = Stack(env=shared | {"JUDGEWEB_SECRET_KEY": "k" * 50})
    with subprocess.Popen([*elsewhere.command, "worker"], env=elsewhere.env) as worker:
        try:
            with web:
                assert Api(web.url).get("/healthz").json()["workers"] >= 1
                web.python("from judgeweb.work import ring; ring('evaluations.runs.tasks.work', False)")
                broker = Redis(unix_socket_path=str(redis))
                assert "cmdstat_lpush" in broker.info("commandstats")
                wait_until(lambda: broker.llen("celery") == 0)
                assert not (web.home / "postgres").exists()
        finally:
            worker.terminate()
    assert worker.returncode == 0

    del elsewhere.env["JUDGEWEB_SECRET_KEY"]
    assert "another secret key" in elsewhere.manage("worker", check=False, timeout=60).stderr
    shutil.rmtree(elsewhere.folder)


def test_database_that_would_miss_matches_is_refused(postgres):
    with psycopg.connect(postgres, autocommit=True) as session:
        check_server(session)
        session.execute("CREATE DATABASE ascii TEMPLATE template0 LOCALE_PROVIDER libc LOCALE 'C'")
    ascii_only = psycopg.connect(make_conninfo(postgres, dbname="ascii"))
    with ascii_only, pytest.raises(DatabaseUnavailable, match="beyond ASCII"):
        check_server(ascii_only)
