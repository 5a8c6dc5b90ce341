"""An evaluator's files, as a tar.gz and as the `files` and `binary_files` of its config."""

import base64
import gzip
import io
import posixpath
import re
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

MAX_FILES = 500
MAX_BYTES = 20 * 2**20
MAX_PATH_BYTES = 255

TOO_LARGE = f"An evaluator's files can add up to at most {MAX_BYTES // 2**20} MB."
TOO_MANY = f"An evaluator can have at most {MAX_FILES} files."

# What macOS and Python leave in a folder unasked.
_CLUTTER = re.compile(r"(^|/)(__pycache__/|__MACOSX/|\._|\.DS_Store$)")


def unpack(data: bytes) -> dict[str, Any]:
    """Raises ValueError that names the offending path or limit."""
    texts, binaries = {}, {}
    for name, content in _read(data).items():
        try:
            text = content.decode()
        except UnicodeDecodeError:
            text = None
        if text is None or "\x00" in text:
            binaries[name] = base64.b64encode(content).decode()
        else:
            texts[name] = text
    return {"files": texts, "binary_files": binaries} if binaries else {"files": texts}


def pack(config: Mapping[str, Any]) -> bytes:
    """The same files always give the same bytes."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in sorted(contents(config).items()):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), mtime=0)


def contents(config: Mapping[str, Any]) -> dict[str, bytes]:
    """Every file of a config, checked."""
    binaries = {name: base64.b64decode(text) for name, text in (config.get("binary_files") or {}).items()}
    files = binaries | dict(config.get("files") or {})
    check_files(files)
    return {name: content.encode() if isinstance(content, str) else content for name, content in files.items()}


def check_files(files: Mapping[str, str | bytes]) -> None:
    if not files:
        raise ValueError("An evaluator needs at least one file.")
    if len(files) > MAX_FILES:
        raise ValueError(TOO_MANY)
    size = 0
    for name, content in files.items():
        _check_path(name)
        if not isinstance(content, str | bytes) or (
            isinstance(content, str) and re.search("[\0\ud800-\udfff]", content)
        ):
            raise ValueError(f"{name!r} is not text: it holds a NUL or a broken character.")
        if clash := next((str(folder) for folder in PurePosixPath(name).parents if str(folder) in files), None):
            raise ValueError(f"{clash!r} is both a file and a folder.")
        size += len(content.encode() if isinstance(content, str) else content)
    if size > MAX_BYTES:
        raise ValueError(TOO_LARGE)


def _check_path(name: str) -> None:
    shown = repr(name[:100])
    if name.startswith("/") or re.match(r"[A-Za-z]:", name):
        raise ValueError(f"{shown} is an absolute path. Paths must be relative.")
    if ".." in re.split(r"[/\\]", name):
        raise ValueError(f"{shown} climbs out of the evaluator's folder.")
    if not name.isprintable() or "\\" in name or {"", ".", ".judgeweb"} & set(name.split("/")):
        raise ValueError(f"{shown} is not a usable path. Write it as folder/file.py.")
    if len(name.encode()) > MAX_PATH_BYTES:
        raise ValueError(f"{shown} is longer than {MAX_PATH_BYTES} bytes.")


def _read(data: bytes) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    # Inflated up front and to a limit, because tarfile reads a header of any size into memory.
    limit = MAX_BYTES + 8 * MAX_FILES * 1024
    with _reading():
        tar = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
    if len(tar) > limit:
        raise ValueError(TOO_LARGE)
    with _reading():
        archive = tarfile.TarFile(fileobj=io.BytesIO(tar))
        members = list(islice(archive, 4 * MAX_FILES + 1))
    if len(members) > 4 * MAX_FILES:
        raise ValueError(TOO_MANY)
    for member in members:
        if name := _file_name(member):
            if name in files:
                raise ValueError(f"{name!r} is in the bundle twice.")
            with _reading():
                files[name] = archive.extractfile(member).read()  # type: ignore[union-attr]
    check_files(files)
    return files


@contextmanager
def _reading() -> Iterator[None]:
    """tarfile lets all of these out of a damaged header."""
    try:
        yield
    except (
        OSError,
        EOFError,
        zlib.error,
        tarfile.TarError,
        RecursionError,
        OverflowError,
        IndexError,
        ValueError,
    ) as e:
        raise ValueError(f"The bundle is not a readable tar.gz archive ({e}).") from None


def _file_name(member: tarfile.TarInfo) -> str | None:
    """None for a member that is harmless and not wanted."""
    name = member.name if ".." in member.name.split("/") else posixpath.normpath(member.name)
    if member.isdir() and name == ".":
        return None
    _check_path(name)
    if member.issym() or member.islnk():
        raise ValueError(f"{name!r} is a link. A bundle can hold only ordinary files.")
    if member.isdir() or _CLUTTER.search(name):
        return None
    if not member.isfile() or member.issparse() or member.size < 0:
        raise ValueError(f"{name!r} is not an ordinary file.")
    return name
