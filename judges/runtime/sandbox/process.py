"""One child process, and the pipes to it."""

import marshal
import os
import select
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from time import monotonic
from typing import Any

import msgspec

from judges.runtime import limits, packages
from judges.runtime.sandbox import deno, messages, policy
from judges.runtime.sandbox.folders import Folder
from judges.runtime.sandbox.program import CodeError, Program

PIPE_BYTES = 2**20
OUT_OF_MEMORY = f"The evaluator used more than {limits.MEMORY_BYTES // 2**20:,} MB of memory."


class Lost(Exception):
    """The child hung, died or broke a limit, and is of no more use."""

    def __init__(self, reason: str, position: int | None = None) -> None:
        super().__init__(reason)
        self.position = position


class Garbled(Lost):
    """The child talked nonsense. It may since have moved on, so its position does not tell which unit did."""

    def __init__(self) -> None:
        super().__init__("The evaluator wrote something other than a result.")


class Child:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.is_deno = program.language == "typescript"
        self.packages = [str(packages.ensure(program.packages))] if program.packages else []
        files = deno.files(program) if self.is_deno else program.files
        self.folder = Folder(files) if len(files) > 1 else None
        self._outgoing = bytearray()
        self._incoming = bytearray()

    def spawn(self) -> None:
        """The kernel kills the child when the calling thread ends, so call this from one that lasts."""
        self._progress = _scratch_file()
        plan = self._plan()
        passed = [descriptor for descriptor in (plan["progress"], plan["ruleset"]) if descriptor is not None]
        # A fixed hash seed keeps the order of sets, and so verdicts, the same in every process.
        environment = {"PYTHONHASHSEED": "0", "MALLOC_ARENA_MAX": "1", "TZ": "UTC"}
        if "LD_LIBRARY_PATH" in os.environ:
            environment["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH"]
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-sSP", "-Xutf8", policy.RUNTIME / "child/boot.py", marshal.dumps(plan).hex()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                cwd=self.folder.path if self.folder else "/",
                env=environment,
                pass_fds=passed,
                start_new_session=True,
            )
        finally:
            if plan["ruleset"] is not None:
                os.close(plan["ruleset"])
        self._pipes: list[Any] = [self.process.stdin, self.process.stdout, self.process.stderr]
        self._requests, self._replies, self._errors = (pipe.fileno() for pipe in self._pipes)
        os.set_blocking(self._requests, False)
        os.set_blocking(self._errors, False)
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(self._requests, fcntl.F_SETPIPE_SZ, PIPE_BYTES)

    def _plan(self) -> dict[str, Any]:
        own = [str(self.folder.path)] if self.folder else []
        command = deno.command() if self.is_deno else []
        # V8 reserves far more address space than it uses, so Deno's limit is on what it can write.
        memory = "RLIMIT_DATA" if self.is_deno else "RLIMIT_AS"
        plan = {
            "parent": os.getpid(),
            "runtime": str(policy.RUNTIME),
            "progress": self._progress.fileno(),
            "rlimits": {memory: limits.MEMORY_BYTES, "RLIMIT_NOFILE": 256, "RLIMIT_CORE": 0, "RLIMIT_FSIZE": 0},
            "command": command,
            "environment": deno.ENVIRONMENT if self.is_deno else {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
            "ruleset": None,
        }
        if self.program.confined:
            plan["filter"] = policy.syscall_filter(may_exec=self.is_deno)
            readable = own if self.is_deno else [*own, *self.packages, *policy.python_paths()]
            plan["ruleset"] = policy.ruleset(readable, command[0] if command else None)
        return plan

    def load(self) -> messages.Loaded:
        program = self.program
        self.send(
            self.encode(
                {
                    "folder": str(self.folder.path) if self.folder else "/evaluator",
                    "names": list(program.files),
                    "entrypoint": program.entrypoint,
                    "source": program.files[program.entrypoint].decode("utf-8-sig"),
                    "class_name": program.class_name,
                    "mapping": program.mapping,
                    "parameters": program.parameters,
                    "threshold": program.threshold,
                    "calls_models": program.calls_models,
                    "packages": self.packages,
                    "provided": policy.provided_packages(),
                }
            )
        )
        try:
            reply = self.receive(monotonic() + limits.LOAD_SECONDS)
        except Lost as lost:
            raise CodeError(f"{lost} This happened while its code was loading.") from None
        if reply is None:
            raise CodeError(f"The code took more than {limits.LOAD_SECONDS:g} seconds to load.")
        if reply.loaded is None:
            fault = reply.fault or messages.Fault("The code did not load.")
            raise CodeError(fault.message, fault.file, fault.line)
        return reply.loaded

    def encode(self, request: dict[str, Any]) -> bytes:
        if self.is_deno:
            return deno.encode(request)
        try:
            return marshal.dumps(request)
        except ValueError:
            return marshal.dumps(msgspec.to_builtins(request, enc_hook=str))

    def send(self, request: bytes) -> None:
        """Queue a request. `receive` writes it, so a child that does not read cannot block us."""
        self._outgoing += len(request).to_bytes(8, "little")
        self._outgoing += request

    def receive(self, deadline: float | None, doorbell: int | None = None) -> messages.Message | None:
        """The next reply, or None once the deadline passes or the doorbell can be read."""
        while (end := self._incoming.find(b"\n")) < 0:
            if len(self._incoming) > limits.REPLY_BYTES:
                raise Garbled
            if not self._exchange(deadline, doorbell):
                return None
        line = self._incoming[:end]
        del self._incoming[: end + 1]
        try:
            return messages.decode(line)
        except (ValueError, msgspec.DecodeError, RecursionError):
            raise Garbled from None

    def _exchange(self, deadline: float | None, doorbell: int | None) -> bool:
        poll = select.poll()
        poll.register(self._replies, select.POLLIN)
        if doorbell is not None:
            poll.register(doorbell, select.POLLIN)
        if self._outgoing:
            try:
                del self._outgoing[: os.write(self._requests, self._outgoing)]
            except BlockingIOError:
                pass
            except BrokenPipeError:
                self._outgoing.clear()
            if self._outgoing:
                poll.register(self._requests, select.POLLOUT)
        ready = dict(poll.poll(None if deadline is None else max(0, deadline - monotonic()) * 1000))
        if self._replies not in ready:
            return self._requests in ready
        data = os.read(self._replies, 2**16)
        if not data:
            raise Lost(self._cause_of_death())
        self._incoming += data
        return True

    def _cause_of_death(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        status, last_words = self.process.returncode, ""
        with suppress(BlockingIOError):
            last_words = os.read(self._errors, 2**16).decode(errors="replace").strip()
        if status == limits.OUT_OF_MEMORY_STATUS or "out of memory" in last_words.lower():
            return OUT_OF_MEMORY
        if status is not None and status < 0:
            return f"The evaluator crashed ({signal.strsignal(-status)})."
        return f"The evaluator exited with status {status}. {last_words[-500:]}".strip()

    @property
    def position(self) -> int:
        """Where in its batch the child says that it is."""
        return int.from_bytes(os.pread(self._progress.fileno(), 4, 0), sys.byteorder)

    def close(self) -> None:
        if hasattr(self, "process"):
            self.process.kill()
            self.process.wait()
            self.disown()
        if self.folder:
            self.folder.remove()

    def disown(self) -> None:
        """Let go of the child without touching it, as a forked copy of its parent must."""
        self.process.returncode = self.process.returncode or 0
        for file in (*self._pipes, self._progress):
            file.close()


def _scratch_file() -> Any:
    file = os.fdopen(os.memfd_create("progress"), "r+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()  # noqa: SIM115
    file.truncate(4)
    return file
