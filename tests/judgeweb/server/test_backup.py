import zipfile

import pytest

from tests.judgeweb.server.helpers import count_spans, one_span
from tests.support.server import Stack


@pytest.fixture(scope="module")
def backup(stack, tmp_path_factory):
    project = stack.project()
    project.api().post("/v1/traces", json=one_span(1))
    secret = stack.python("from judgeweb.crypto import encrypt; result = encrypt('sk-provider')")
    path = tmp_path_factory.mktemp("backup") / "backup.zip"
    stack.manage("backup", path)
    return path, project, secret


def test_backup_is_private_and_overwrites_nothing(stack, backup):
    path, _, _ = backup
    assert path.stat().st_mode & 0o077 == 0
    assert "already exists" in stack.manage("backup", path, check=False).stderr


def test_round_trip_keeps_spans_keys_and_secrets_after_a_damaged_copy_kept_nothing(backup, tmp_path):
    path, project, secret = backup
    damaged = tmp_path / "damaged.zip"
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(damaged, "w") as copy:
        copy.writestr("secret_key", source.read("secret_key"))
        # Padded, so that the damage is found only after the tables have been made.
        copy.writestr("database.sql", source.read("database.sql") + b"\n" * 3_000_000 + b"-- the end")
    damaged.write_bytes(damaged.read_bytes().replace(b"-- the end", b"-- damaged"))

    restored = Stack()
    assert "is damaged" in restored.manage("restore", damaged, check=False).stderr
    restored.manage("restore", path)
    assert "not empty" in restored.manage("restore", path, check=False).stderr
    with restored:
        project.stack = restored
        assert project.api().post("/v1/traces", json=one_span(2)).status_code == 200
        assert count_spans(restored, project) == 2
        assert restored.python("from judgeweb.crypto import decrypt; result = decrypt(it)", it=secret) == "sk-provider"
