"""A worker process: Celery's thread pool for the work, beside the schedule's threads."""

import os
import socket
import sys
import warnings
from argparse import ArgumentParser
from importlib.util import find_spec

from celery.signals import worker_shutting_down
from django.conf import settings
from django.core.management import CommandError

from judgeweb.celery import app
from judgeweb.server.processes import cores
from judgeweb.server.supervisor import Supervisor
from judgeweb.work import run_schedule, stopping

# Threads are made on demand. Most wait for a sandbox, a model provider or the database.
THREADS = 64


def add_workers_option(parser: ArgumentParser) -> None:
    # Each worker keeps a second core busy with its sandboxes and queries.
    default = min(max(cores() // 2, 1), 8)
    parser.add_argument("--workers", type=int, default=default, help=f"worker processes (default here: {default})")


def start_workers(supervisor: Supervisor, count: int) -> None:
    if settings.CELERY_BROKER_URL.startswith("redis") and not find_spec("redis"):
        raise CommandError("CELERY_BROKER_URL names Redis. Install Judgeweb with its extra: pip install '.[redis]'")
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    # Imported before the fork, so that the workers share the memory.
    app.loader.import_default_modules()
    for number in range(1, count + 1):
        supervisor.start(f"worker {number}", run_worker)


def run_worker() -> None:
    # A thread that comes back from the database should not wait the usual 5 ms behind one that is computing.
    sys.setswitchinterval(0.001)
    # The warning is about pickled messages, which are not accepted, and names an option that `judgeweb` lacks.
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
    run_schedule()
    worker = app.Worker(
        hostname=f"{os.getpid()}@{socket.gethostname()}",
        pool_cls="threads",
        concurrency=THREADS,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        redirect_stdouts=False,
        quiet=True,
    )
    worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
    worker.start()
