"""What code cannot do, tried on files, listeners and processes that the tests set up."""

import os
import socket
import subprocess
import sys

import pytest

from judges.runtime import code, sandbox
from judges.runtime.sandbox import policy, selftest
from judges.runtime.types import Halt, Output, Spec


@pytest.fixture
def attempt(evaluator, run):
    """Run a statement in the sandbox, and give back the outcome."""
    spec = evaluator("exec(span.output)\nreturn True", head="import ctypes, fcntl, os, resource, socket, subprocess")
    return lambda statement: run(spec, statement)[0]


def assert_denied(outcome):
    assert outcome.status == "failed"
    assert outcome.explanation.startswith("PermissionError"), outcome.explanation


def test_this_machine_can_confine(attempt):
    assert sandbox.unavailable() is None
    assert attempt("import asyncio, decimal, sqlite3, ssl, uuid, zoneinfo; uuid.uuid4()").status == "scored"


def test_code_cannot_read_the_data_folder(attempt, settings):
    secret = settings.HOME / "sandbox-test"
    secret.write_text("secret")
    assert_denied(attempt(f"open({str(secret)!r})"))
    assert_denied(attempt(f"os.listdir({str(settings.HOME)!r})"))
    assert_denied(attempt(f"open({__file__!r})"))


def test_code_cannot_read_the_environment(evaluator, run, attempt, monkeypatch):
    monkeypatch.setenv("A_SECRET", "hunter2")
    body = "return EvaluationResult(1, explanation=repr((dict(os.environ), ctypes.CDLL(None).getenv(b'A_SECRET'))))"
    assert run(evaluator(body, head="import ctypes, os"), "")[0].explanation == "({}, 0)"
    assert_denied(attempt(f"open('/proc/{os.getpid()}/environ')"))


@pytest.mark.parametrize(
    "statement",
    [
        "open({new!r}, 'w')",
        "open({old!r}, 'a')",
        "os.open({old!r}, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate({old!r}, 0)",
        "os.remove({old!r})",
        "os.rename({old!r}, {new!r})",
        "os.chmod({old!r}, 0o777)",
        "os.mkdir({new!r})",
        "os.symlink({old!r}, {new!r})",
    ],
)
def test_code_cannot_write_or_change_a_file(attempt, tmp_path, statement):
    old = tmp_path / "old"
    old.write_text("kept")
    assert_denied(attempt(statement.format(old=str(old), new=str(tmp_path / "new"))))
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "kept")


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
def test_code_cannot_reach_a_listener(attempt, tmp_path_factory, family):
    with socket.socket(family) as listener:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else str(tmp_path_factory.mktemp("s") / "s"))
        listener.listen()
        listener.setblocking(False)
        assert_denied(attempt(f"socket.socket({family.value}).connect({listener.getsockname()!r})"))
        assert_denied(attempt("socket.socketpair(type=socket.SOCK_DGRAM)"))
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("statement", ["os.fork()", "subprocess.run([{python!r}])", "os.execv({python!r}, ['x'])"])
def test_code_cannot_start_a_process(attempt, statement):
    assert_denied(attempt(statement.format(python=sys.executable)))


def test_code_cannot_signal_or_limit_another_process(attempt):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        assert_denied(attempt(f"os.kill({bystander.pid}, 9)"))
        assert_denied(attempt(f"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {bystander.pid})"))
        assert_denied(attempt(f"resource.prlimit({bystander.pid}, resource.RLIMIT_NOFILE, (0, 0))"))
        assert bystander.poll() is None
    assert_denied(attempt("os.kill(os.getppid(), 0)"))


def test_code_cannot_lift_its_limits(attempt):
    assert attempt("resource.setrlimit(resource.RLIMIT_AS, (-1, -1))").status == "failed"
    assert attempt("assert ctypes.CDLL(None).prctl(1, 0, 0, 0, 0) == -1").status == "scored"


def test_where_code_cannot_be_confined_only_templates_run(evaluator, run, monkeypatch):
    def no_landlock(*_):
        raise OSError("Landlock has been disabled at boot time")

    monkeypatch.setattr(policy, "ruleset", no_landlock)
    monkeypatch.setattr(selftest, "_verdict", (None, 0))
    with pytest.raises(Halt, match=r"disabled at boot time.*Run Judgeweb on Linux"):
        run(evaluator("return True"), "")
    with pytest.raises(code.CodeError, match="Code evaluators are off"):
        code.inspect(evaluator("return True").config)
    expression = {"check": "json_schema", "field": "output", "schema": {"title": "unconfined", "type": "array"}}
    [outcome] = run(Spec("deterministic", "binary", {"expression": expression}, (Output("a"), Output("b"))), "[]")
    assert outcome.label == "a"


def test_the_self_test_notices_a_sandbox_that_leaks(monkeypatch):
    ruleset = policy.ruleset
    monkeypatch.setattr(policy, "ruleset", lambda *_: ruleset(["/"]))
    monkeypatch.setattr(selftest, "_verdict", (None, 0))
    assert "confined code could read a file" in sandbox.unavailable()
