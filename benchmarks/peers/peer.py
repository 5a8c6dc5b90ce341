"""A product that is installed from its package into an environment of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
from abc import abstractmethod
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import requests
from platformdirs import user_cache_path
from uv import find_uv_bin

from benchmarks.peers.product import RIVALS, Product
from benchmarks.stack import Api, wait_until
from judgeweb.server.processes import signal_when_orphaned

CACHE = user_cache_path("judgeweb") / "peers"
CLIENTS = Path(__file__).with_name("clients")


def kill(processes: list[psutil.Process]) -> None:
    """kill -9, freezing all of them first so that none reacts to another's end."""
    for signum in (signal.SIGSTOP, signal.SIGKILL):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signum)
    psutil.wait_procs(processes, timeout=10)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Peer(Product):
    package: str
    pins: tuple[str, ...] = ()
    process: subprocess.Popen | None = None

    @abstractmethod
    def command(self) -> list[str]:
        """The server's program, by its name in the environment, and its arguments."""

    @abstractmethod
    def settings(self) -> dict[str, str]:
        """Environment variables for the server and its client."""

    @classmethod
    def program(cls, name: str) -> Path:
        return CACHE / cls.name.lower() / "bin" / name

    @classmethod
    def install(cls) -> None:
        """The newest release, kept until its folder is deleted."""
        environment, uv = CACHE / cls.name.lower(), find_uv_bin()
        if (finished := environment / "installed").exists():
            return
        print(f"Installing {cls.package} into {environment}", file=sys.stderr)
        subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, environment], check=True)
        # Without bytecode, the peer's timings would include compiling it.
        install = [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", environment]
        subprocess.run([*install, cls.package, *cls.pins], check=True)
        finished.touch()

    def version(self) -> str:
        code = f"from importlib.metadata import version; print(version({self.package!r}))"
        return subprocess.check_output([self.program("python"), "-c", code], text=True).strip()

    def _options(self) -> dict:
        path = f"{self.program('python').parent}:{os.defpath}"
        env = {"PATH": path, "HOME": str(self.folder), "LANG": "C.UTF-8", "DO_NOT_TRACK": "true"}
        return {"cwd": self.folder, "env": env | self.settings()}

    def start(self) -> None:
        self.port = free_port()
        self.api = Api(f"http://127.0.0.1:{self.port}")
        name, *arguments = self.command()
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [self.program(name), *arguments],
                stdout=log,
                stderr=log,
                preexec_fn=partial(signal_when_orphaned, signal.SIGTERM),
                **self._options(),
            )
        wait_until(self._serves_first_page, timeout=300)

    def _serves_first_page(self) -> bool:
        assert self.process and self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(requests.ConnectionError):
            return self.api.get("/").ok
        return False

    def processes(self) -> list[psutil.Process]:
        if not self.process or self.process.poll() is not None:
            return []
        root = psutil.Process(self.process.pid)
        return [root, *root.children(recursive=True)]

    def stop(self) -> None:
        if processes := self.processes():
            processes[0].terminate()
            psutil.wait_procs(processes[:1], timeout=30)
            kill(processes)

    def call(self, method: str, path: str, **options: object) -> requests.Response:
        reply = self.api.request(method, path, **options)
        assert reply.status_code == 200, f"{path}: {reply.status_code} {reply.text}"
        return reply

    def run_client(self, script: str, *arguments: str) -> dict:
        """Run a script from `clients/` with the peer's own library. It times itself, so its imports are not counted."""
        command = [self.program("python"), CLIENTS / script, *arguments, *RIVALS]
        done = subprocess.run(command, capture_output=True, text=True, **self._options())
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])
