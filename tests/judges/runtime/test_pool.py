import os
import select
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from judges.runtime.sandbox import pool as pools
from judges.runtime.sandbox.pool import pool


@pytest.fixture
def child_pid(evaluator, run):
    return lambda name="": int(run(evaluator(f"return os.getpid()  # {name}", head="import os"), "")[0].score)


def has_ended(pid, seconds=0):
    try:
        handle = os.pidfd_open(pid)
    except ProcessLookupError:
        return True
    with os.fdopen(handle) as process:
        return bool(select.select([process], [], [], seconds)[0])


def test_a_child_outlives_the_thread_that_first_used_it(child_pid):
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(child_pid, "thread").result()
    assert not has_ended(first, 0.1)
    assert child_pid("thread") == first


def test_threads_get_their_own_outcomes(evaluator, run):
    spec = evaluator("return int(span.output)")
    with ThreadPoolExecutor(4) as threads:
        batches = list(threads.map(lambda n: run(spec, *[str(n)] * 200), range(20)))
    assert [{outcome.score for outcome in batch} for batch in batches] == [{n} for n in range(20)]


def test_a_child_that_died_while_idle_is_replaced(child_pid):
    first = child_pid()
    os.kill(first, signal.SIGKILL)
    assert has_ended(first, 10)
    assert child_pid() != first


def test_idle_children_are_few_and_do_not_stay(child_pid, monkeypatch):
    monkeypatch.setattr(pools, "MAX_IDLE", 2)
    first, second, third = map(child_pid, "abc")
    assert has_ended(first, 10)
    assert not has_ended(second)
    pool.reap()
    assert has_ended(second) and has_ended(third)


PRELUDE = """
import os
from judges.runtime import code, scoring
from judges.runtime.sandbox.pool import pool
from judges.runtime.types import Spec

def score(source, output=""):
    return scoring.score(Spec("custom", "numeric", code.from_source(source), ()), [{"output": output}])[0].score
"""
PYTHON = """
class Evaluator:
    def evaluate(self, span):
        while span.output: pass
        return __import__("os").getpid()
"""
TYPESCRIPT = "export class S { scoreExample(e) { while (e.actualOutput); return { score: Deno.pid } } }"


@pytest.mark.parametrize("source", [PYTHON, TYPESCRIPT], ids=["python", "typescript"])
def test_a_busy_child_dies_with_its_parent(source):
    script = PRELUDE + f"print(int(score({source!r})), flush=True)\nscore({source!r}, 'hang')"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        assert not has_ended(child, 0.2)
        parent.kill()
    assert has_ended(child, 10)


def test_a_forked_process_starts_its_own_children():
    script = f"""{PRELUDE}
before = score({PYTHON!r})
if os.fork() == 0:
    raise SystemExit(score({PYTHON!r}) in (before, None))
assert os.wait()[1] == 0
assert score({PYTHON!r}) == before
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0
