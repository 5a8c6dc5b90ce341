import gzip
import io
import tarfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judges.runtime import bundles, code
from judges.runtime.sandbox.pool import pool


def archive(*members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as tar:
        for name, content, *kind in members:
            member = tarfile.TarInfo(name)
            member.size, member.type = len(content), kind[0] if kind else tarfile.REGTYPE
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def test_a_bundle_survives_the_round_trip_without_its_clutter():
    clutter = [(".", b"", tarfile.DIRTYPE), ("./._a.py", b"\0"), ("__pycache__/a.pyc", b"\0")]
    config = bundles.unpack(archive(*clutter, ("./a.py", "é\r\n".encode()), ("data/b.bin", b"\xff\0")))
    assert config == {"files": {"a.py": "é\r\n"}, "binary_files": {"data/b.bin": "/wA="}}
    assert bundles.unpack(bundles.pack(config)) == config


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([("/a.py", b"")], "'/a.py' is an absolute path"),
        ([("C:\\a.py", b"")], "is an absolute path"),
        ([("a/../../b.py", b"")], "'a/../../b.py' climbs"),
        ([("link", b"", tarfile.SYMTYPE)], "'link' is a link"),
        ([("link", b"", tarfile.LNKTYPE)], "'link' is a link"),
        ([("pipe", b"", tarfile.FIFOTYPE)], "'pipe' is not an ordinary file"),
        ([("a", b""), ("./a", b"")], "'a' is in the bundle twice"),
        ([("a", b""), ("a/b", b"")], "'a' is both a file and a folder"),
        ([("a" * 300, b"")], "longer than 255"),
        ([("big", bytes(30 * 2**20))], "at most 20 MB"),
        ([(f"{n}.py", b"") for n in range(501)], "at most 500 files"),
        ([], "at least one file"),
    ],
)
def test_a_bad_bundle_is_refused_by_name(members, message):
    with pytest.raises(ValueError) as caught:
        bundles.unpack(archive(*members))
    assert message in str(caught.value)


TAR = gzip.decompress(archive(("a.py", b"pass"), ("é" * 60, b"x")))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(0, 3000), st.binary(max_size=8), st.integers(0, 400))
def test_a_damaged_bundle_is_refused_or_safe(at, noise, keep):
    damaged = gzip.compress(TAR[:at] + noise + TAR[at + len(noise) :])[:keep]
    with suppress(ValueError):
        assert all(not name.startswith("/") for name in bundles.unpack(damaged)["files"])


MAIN = """
from pathlib import Path
import sibling
from judges.words import WORDS
from . import words

class Evaluator:
    def evaluate(self, span):
        data = (Path(__file__).parent.parent / "data.bin").read_bytes() + open("data.bin", "rb").read()
        return f"{sibling.check(span.output)} {WORDS is words.WORDS} {data.hex()}"
"""
FILES = {"judges/main.py": MAIN, "judges/words.py": "WORDS = []", "judges/sibling.py": "\ndef check(x): return int(x)"}
CONFIG = {"files": FILES, "binary_files": {"data.bin": "/wA="}, "entrypoint": "judges/main.py"}


def test_a_bundle_imports_its_modules_and_reads_its_data(spec_of, run, tmp_path, monkeypatch):
    monkeypatch.setenv("JUDGEWEB_CACHE", str(tmp_path))
    good, bad = run(spec_of(CONFIG), "1", "x")
    assert good.label == "1 True ff00ff00"
    assert bad.metadata == {"file": "judges/sibling.py", "line": 2}
    pool.reap()
    assert list((tmp_path / "bundles").iterdir()) == []


def test_an_error_in_another_file_names_that_file():
    with pytest.raises(code.CodeError) as caught:
        code.inspect(CONFIG | {"files": FILES | {"judges/words.py": "\n\nWORDS = ["}})
    assert (caught.value.file, caught.value.line) == ("judges/words.py", 3)


def test_an_entrypoint_must_be_in_the_bundle():
    with pytest.raises(code.CodeError, match=r"other\.py"):
        code.inspect(CONFIG | {"entrypoint": "other.py"})
