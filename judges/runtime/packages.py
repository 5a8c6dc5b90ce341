"""An evaluator's requirements: resolved to pins when it is saved, and installed wherever it runs.

Only wheels are used, so nothing of a package runs outside the sandbox.
"""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path

from judges.runtime.types import Halt

MAX_REQUIREMENTS = 200
TIMEOUT_SECONDS = 600
STAND_INS = ("arize", "judgeval", "judgeweb")

Progress = Callable[[str], None]


def cache_folder(name: str) -> Path:
    from platformdirs import user_cache_path

    folder = Path(os.environ.get("JUDGEWEB_CACHE") or user_cache_path("judgeweb")).resolve() / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def resolve(requirements_text: str, progress: Progress | None = None) -> list[str]:
    """Exact versions of the requirements and all that they need. Raises ValueError that names the line."""
    wanted = _parse(requirements_text)
    if not wanted:
        return []
    if progress:
        progress(f"Resolving {', '.join(wanted)}")
    try:
        output = _uv(["compile", "-", "--no-header", "--no-annotate", "--quiet"], list(wanted), None)
    except ValueError as error:
        named = (line for text, line in wanted.items() if re.search(rf"\b{re.escape(_name(text))}\b", str(error)))
        where = f"Requirements, line {line}" if (line := next(named, None)) else "Requirements"
        raise ValueError(f"{where}: {error}") from None
    return list(_parse(output, limit=5 * MAX_REQUIREMENTS))


def ensure(pins: Sequence[str], progress: Progress | None = None) -> Path:
    """The folder that holds these packages, installed now if no process has done so. Raises Halt."""
    identity = "\n".join([sys.implementation.cache_tag, sysconfig.get_platform(), *sorted(pins)])
    folder = cache_folder("packages") / sha256(identity.encode()).hexdigest()[:32]
    if folder.exists():
        return folder
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            try:
                _install(list(_parse("\n".join(pins), limit=5 * MAX_REQUIREMENTS)), folder, progress)
            except (ValueError, OSError) as error:
                raise Halt(f"The evaluator's packages could not be installed. {error}") from None
    return folder


def _install(pins: list[str], folder: Path, progress: Progress | None) -> None:
    unfinished = folder.with_suffix(".partial")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir()
    if pins:
        if progress:
            progress(f"Installing {', '.join(pins)}")
        # The sandbox cannot write bytecode, and would otherwise compile each package on every start.
        options = ["--no-deps", "--compile-bytecode", "--target", str(unfinished)]
        _uv(["install", "--requirements", "-", *options], pins, progress)
    unfinished.rename(folder)


def _parse(text: str, limit: int = MAX_REQUIREMENTS) -> dict[str, int]:
    """Each requirement in its standard form, with its line."""
    from packaging.requirements import InvalidRequirement, Requirement

    wanted, listed = {}, 0
    for number, raw in enumerate(text.lstrip("\ufeff").splitlines(), start=1):
        # Hashes, as pip-compile and uv export write them, add nothing to a name and a version.
        line = re.sub(r"(^|\s)#.*|--hash[= ]\S+|\\$", "", raw[:1000].strip()).strip()
        if not line:
            continue
        try:
            requirement = Requirement(line)
        except (InvalidRequirement, RecursionError):
            requirement = None
        if requirement is None or requirement.url or re.search(r"\.(whl|zip|t[gblx]z|tar(\.\w+)?)$", requirement.name):
            raise ValueError(
                f"Requirements, line {number}: “{line[:100]}” is not a package name with an optional version, "
                "such as numpy>=2. Addresses, paths and pip's options are not accepted."
            )
        if _name(line) not in STAND_INS:
            wanted[str(requirement)] = number
        if (listed := listed + 1) > limit:
            raise ValueError(f"Requirements, line {number}: there can be at most {limit} requirements.")
    return wanted


def _name(requirement: str) -> str:
    return re.sub(r"[_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def _uv(arguments: list[str], requirements: list[str], progress: Progress | None) -> str:
    """Run `uv pip`, which takes its index and certificates from the operator's environment and uv.toml."""
    from uv import find_uv_bin

    cache = cache_folder("uv")
    options = ["--only-binary", ":all:", "--python", sys.executable, "--cache-dir", str(cache), "--color", "never"]
    pipe, said = subprocess.PIPE, []
    command = [find_uv_bin(), "pip", *arguments, *options]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8", cwd=cache.parent) as process:
        assert process.stdin and process.stdout and process.stderr
        timer = threading.Timer(TIMEOUT_SECONDS, process.kill)
        timer.start()
        try:
            process.stdin.write("\n".join(requirements))
            process.stdin.close()
            for line in process.stderr:
                said.append(line.strip().removeprefix("error: ").removeprefix("cause: "))
                if progress and said[-1] and not said[-1].startswith("Using "):
                    progress(said[-1])
            output = process.stdout.read()
        finally:
            timer.cancel()
    if process.returncode < 0:
        raise ValueError(f"uv did not finish within {TIMEOUT_SECONDS // 60} minutes.")
    if process.returncode:
        raise ValueError(
            " ".join(line.rstrip(".") + "." for line in said if line and not line.startswith("Using "))[:2000]
        )
    return output
