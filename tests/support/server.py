"""A real `judgeweb serve`, on a free port and with a data folder of its own, for tests and benchmarks."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from urllib.parse import urljoin

import psutil
import psycopg
import requests

from judgeweb.server.database import EmbeddedDatabase
from judgeweb.server.processes import signal_when_orphaned

ROOT = Path(__file__).resolve().parents[2]
PASSWORD = "a long test password"
SERVER_VARIABLES = ("JUDGEWEB_URL", "JUDGEWEB_SECRET_KEY", "DATABASE_URL", "CELERY_BROKER_URL", "EMAIL_URL")


def wait_until(condition, timeout=60, interval=0.05):
    """Call `condition` until it returns something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still {value!r} after {timeout} s")
        time.sleep(interval)
    return value


class Api(requests.Session):
    """`api.get("judges")` is under the project's routes; `api.post("/v1/traces")` starts from the server's root."""

    def __init__(self, base, key=None):
        super().__init__()
        self.base, self.trust_env = base, False
        if key:
            self.headers["Authorization"] = f"Bearer {key}"

    def request(self, method, url, **options):
        return super().request(method, urljoin(self.base, url), **{"timeout": 120, **options})


@dataclass
class Person:
    email: str
    cookie: dict
    password: str = PASSWORD


@dataclass
class Project:
    stack: "Stack"
    id: int
    slug: str
    keys: dict
    people: dict = field(default_factory=dict)

    @property
    def url(self):
        return f"{self.stack.url}/p/{self.slug}/"

    def api(self, role="admin"):
        return Api(f"{self.stack.url}/v1/projects/{self.slug}/", self.keys[role])

    def person(self, role="admin"):
        if role not in self.people:
            email = f"{role}@{self.slug}.example.com"
            cookie = self.stack.python("result = make_person(*details)", details=[self.id, role, email, PASSWORD])
            self.people[role] = Person(email, {**cookie, "url": self.stack.url})
        return self.people[role]

    def sign_in(self, page, role="admin"):
        """Sign a Playwright page in as the project's member with this role."""
        page.context.add_cookies([self.person(role).cookie])


class Stack:
    """Use as a context manager. `options` go to `serve`; a `home` that is given is kept afterwards."""

    wait_until = staticmethod(wait_until)

    def __init__(self, *options, home=None, env=None, command=(sys.executable, ROOT / "manage.py")):
        self.folder = Path(tempfile.mkdtemp(prefix="judgeweb-stack-"))
        self.home = Path(home or self.folder / "home").resolve()
        self.options, self.command = options, command
        self.env = {name: value for name, value in os.environ.items() if name not in SERVER_VARIABLES}
        self.env |= {"JUDGEWEB_HOME": str(self.home), "DJANGO_SETTINGS_MODULE": "judgeweb.settings"}
        # Stand-ins for model providers and webhook receivers listen on loopback.
        self.env |= {"JUDGEWEB_ALLOWED_PRIVATE_HOSTS": "127.0.0.1", **(env or {})}
        self.port, self.process, self._inside, self._numbers = 0, None, None, count(1)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *exception):
        if self._inside:
            self._inside.kill()
            self._inside.communicate()
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        """Start the server, on the same port as last time if there was one, and wait until it is healthy."""
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*self.command, "serve", "--port", str(self.port), *self.options],
                env=self.env,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                preexec_fn=partial(signal_when_orphaned, signal.SIGTERM),
            )
        address = wait_until(self._announced_address, timeout=300, interval=0.02)
        self.url, self.port = address[1], int(address[2])
        wait_until(self.healthy, interval=0.02)
        return self

    def _announced_address(self):
        assert self.process.poll() is None, f"The server ended:\n{self.log()}"
        return re.search(r"running at (http://\S+:(\d+))\n", self.log())

    def stop(self):
        """Ask the server to stop, and return its exit status."""
        if self.process:
            self.process.terminate()
            return self.process.wait(60)
        return None

    def log(self):
        """Everything that the server has printed since it last started."""
        return (self.folder / "log").read_text()

    def healthy(self):
        with suppress(requests.ConnectionError), Api(self.url) as api:
            return api.get("/healthz").status_code == 200
        return False

    def project(self, name=None):
        """A new project, with a key for each role."""
        made = self.python("result = make_project(name)", name=name or f"Project {next(self._numbers)}")
        return Project(self, **made)

    def manage(self, *arguments, check=True, **options):
        """Run a `judgeweb` command on this server's data."""
        done = subprocess.run([*self.command, *arguments], env=self.env, capture_output=True, text=True, **options)
        assert not check or done.returncode == 0, done.stderr
        return done

    def python(self, code, **values):
        """Run code with Django on this server's data. Models and `values` are in scope; returns `result`, by JSON."""
        self._inside = self._inside or subprocess.Popen(
            [sys.executable, "-m", "tests.support.inside"],
            env=self.env,
            cwd=ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        print(json.dumps([textwrap.dedent(code), values]), file=self._inside.stdin, flush=True)
        reply = json.loads(self._inside.stdout.readline())
        assert "error" not in reply, reply["error"]
        return reply["result"]

    def connect(self):
        """A psycopg connection to the server's database."""
        socket_folder = EmbeddedDatabase(self.home).socket_folder
        embedded = f"host={socket_folder} port=5432 dbname=postgres user=judgeweb"
        return psycopg.connect(self.env.get("DATABASE_URL", embedded), autocommit=True)

    @property
    def pids(self):
        """Process ids, in lists: `supervisor`, `postgres`, `workers`, `web` (gunicorn's master) and `web_workers`."""
        named = dict(re.findall(r"Started ([\w ]+) as process (\d+)", self.log()))
        children = {child.pid: child for child in psutil.Process(self.process.pid).children()}
        web = children.get(int(named["the web server"]))
        web_workers = []
        with suppress(psutil.NoSuchProcess):
            web_workers = web.children() if web else []
        postgres = EmbeddedDatabase(self.home).process()
        return {
            "supervisor": [self.process.pid],
            "postgres": [postgres.pid] if postgres else [],
            "workers": [int(pid) for name, pid in named.items() if name.startswith("worker") and int(pid) in children],
            "web": [web.pid] if web else [],
            "web_workers": [child.pid for child in web_workers],
        }

    def processes(self):
        """Every process of the server, sandboxes and PostgreSQL's own included."""
        roots = [psutil.Process(pid) for pid in self.pids["supervisor"] + self.pids["postgres"]]
        return list({process for root in roots for process in (root, *root.children(recursive=True))})

    def kill(self, part):
        """kill -9 the processes that `pids` lists under this name."""
        for pid in self.pids[part]:
            os.kill(pid, signal.SIGKILL)
