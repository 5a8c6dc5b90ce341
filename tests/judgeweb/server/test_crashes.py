from contextlib import suppress

import psutil
import pytest

from tests.judgeweb.server.helpers import count_spans, one_span, worker_answers
from tests.support.server import Stack, wait_until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    # Too long and too odd a path for a Unix socket.
    with Stack(home=tmp_path_factory.mktemp("crashes") / ("my data, " * 12 + "é")) as running:
        yield running


def still_running(processes):
    running = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                running.append(process)
    return running


@pytest.mark.parametrize("part", ["web_workers", "web", "workers", "postgres"])
def test_killed_part_comes_back_with_nothing_lost(server, part):
    project, before = server.project(), server.pids
    assert project.api().post("/v1/traces", json=one_span(1)).status_code == 200
    server.kill(part)
    wait_until(lambda: server.pids[part] and not set(server.pids[part]) & set(before[part]))
    wait_until(server.healthy)
    assert project.api().post("/v1/traces", json=one_span(2)).status_code == 200
    assert count_spans(server, project) == 2
    assert worker_answers(server)
    assert part == "workers" or server.pids["workers"] == before["workers"]


def test_killed_supervisor_leaves_nothing_in_the_way_of_the_next_start(server):
    project, processes = server.project(), server.processes()
    project.api().post("/v1/traces", json=one_span(1))
    server.kill("supervisor")
    server.process.wait()
    server.start()
    assert count_spans(server, project) == 1
    wait_until(lambda: not still_running(processes))


def test_stop_ends_every_process(server):
    processes = server.processes()
    assert server.stop() == 0
    assert still_running(processes) == []
