"""Judgeweb, Phoenix and MLflow, one after another on the same workload: `python -m benchmarks.peers`."""

import argparse
import os
import platform
import signal
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.peers.judgeweb import Judgeweb
from benchmarks.peers.measure import Figures, Workload, measure
from benchmarks.peers.mlflow import MLflow
from benchmarks.peers.phoenix import Phoenix
from benchmarks.peers.product import Product
from benchmarks.peers.report import table
from judgeweb.server.processes import cores

PRODUCTS: dict[str, type[Product]] = {"judgeweb": Judgeweb, "phoenix": Phoenix, "mlflow": MLflow}
MIN_SPANS = 500


def leave_the_network() -> None:
    """Start again with only loopback, because Phoenix's gRPC port listens on every address whatever it is told."""
    if {name for name, interface in psutil.net_if_stats().items() if interface.isup} == {"lo"}:
        return
    # Others need a user namespace for this. They keep their own id in it, since PostgreSQL refuses to run as root.
    user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    script = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"'
    os.execvp("unshare", ["unshare", "--net", *user, "sh", "-c", script, "sh", sys.executable, *sys.orig_argv[1:]])


def run(kind: type[Product], load: Workload) -> tuple[str, Figures]:
    """The product's name with its version, and its figures."""
    started = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="judgeweb-peers-") as folder:
        product = kind(Path(folder))
        title = f"{product.name} {product.version()}"
        print(f"Measuring {title}", file=sys.stderr)
        try:
            figures = measure(product, load)
        finally:
            product.stop()
    print(f"After {time.perf_counter() - started:.0f} s: {figures}", file=sys.stderr)
    return title, figures


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--spans", type=int, default=10_000)
    parser.add_argument("--only", choices=PRODUCTS, type=str.lower, action="append", help="may be repeated")
    options = parser.parse_args()
    if options.spans < MIN_SPANS:
        parser.error(f"--spans must be at least {MIN_SPANS}, to fill a page of traces")
    kinds = [kind for name, kind in PRODUCTS.items() if name in (options.only or PRODUCTS)]
    for kind in kinds:
        kind.install()
    leave_the_network()
    # As for Ctrl-C: stop the running product and delete its data.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    load = Workload(options.spans)
    results = {kind: run(kind, load) for kind in kinds}
    print(table(dict(results.values()), ours=results[Judgeweb][1] if Judgeweb in results else None))
    print(
        f"\n{options.spans:,} synthetic spans, sent as OTLP protobuf, 512 a request, by one sender. "
        f"Every product flagged the same number, {load.history.flagged:,}. "
        f"{cores()} cores, Python {platform.python_version()}.\n"
    )
    for kind in kinds:
        print(f"- **{kind.name}.** {kind.method}")


if __name__ == "__main__":
    main()
