"""Storing an upload, reading it back as a file, and starting and stopping its import."""

import io
from functools import partial
from itertools import count
from typing import IO, Any, BinaryIO, cast

import msgspec
from django.db import connection, transaction
from django.utils import timezone

from evaluations.files.importing import label_reader
from evaluations.files.models import PendingImport, Piece, State, Upload
from evaluations.files.sources import Options, Source
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Role
from judgeweb.errors import Conflict, TooLarge
from judgeweb.storable import clean_text
from judgeweb.work import ring

MAX_BYTES = 2**30
PIECE = 2**20


@transaction.atomic
def store_upload(*, actor: Actor, name: str, size: int, file: IO[bytes]) -> Upload:
    actor.require(Role.DEVELOPER, "import a file")
    check_size(size)
    upload = actor.project.uploads.create(name=clean_text(name), size=size, actor=actor.name, role=actor.role)
    statement = f"COPY {Piece._meta.db_table} (upload_id, number, data) FROM STDIN (FORMAT BINARY)"
    with connection.wrap_database_errors, connection.cursor() as cursor, cursor.copy(statement) as copy:
        copy.set_types(["int8", "int4", "bytea"])
        for number, data in zip(count(), iter(partial(file.read, PIECE), b"")):
            copy.write_row((upload.pk, number, data))
    return upload


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge(
            f"An upload can be at most {MAX_BYTES >> 30} GB. Gzip it, or use “judgeweb import”.", field="file"
        )


def open_upload(upload: Upload) -> BinaryIO:
    return cast(BinaryIO, io.BufferedReader(_Content(upload), PIECE))


def start_import(*, actor: Actor, upload: Upload, options: Options) -> None:
    actor.require(Role.DEVELOPER, "import a file")
    source = Source(open_upload(upload), options)
    source.check()
    label_reader(actor, source)
    fresh = {"options": msgspec.to_builtins(options), "report": {}, "position": 0, "error": ""}
    with transaction.atomic():
        waiting = Upload.objects.filter(pk=upload.pk, state__in=[State.WAITING, State.STOPPED])
        if not waiting.update(
            state=State.IMPORTING, actor=actor.name, role=actor.role, started_at=timezone.now(), **fresh
        ):
            raise Conflict("The import of this file has already been started.")
        PendingImport.objects.create(upload=upload)
        ring("evaluations.files.tasks.work")


@transaction.atomic
def stop_import(*, actor: Actor, upload: Upload) -> None:
    """What has gone in stays. Starting again adds only the rest."""
    actor.require(Role.DEVELOPER, "stop an import")
    if PendingImport.objects.filter(upload=upload).delete()[0]:
        Upload.objects.filter(pk=upload.pk).update(state=State.STOPPED, error=f"{actor.name} stopped the import.")
        actor.record("file.stop", f"Stopped importing “{upload.name}”")


@transaction.atomic
def discard_upload(*, actor: Actor, upload: Upload) -> None:
    stop_import(actor=actor, upload=upload)
    upload.delete()


class _Content(io.RawIOBase):
    def __init__(self, upload: Upload) -> None:
        self.upload, self.position = upload, 0
        self.number, self.piece = -1, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = max(0, offset + (0, self.position, self.upload.size)[whence])
        return self.position

    def readinto(self, buffer: Any) -> int:
        if self.position >= self.upload.size:
            return 0
        number, start = divmod(self.position, PIECE)
        if number != self.number:
            if (data := self.upload.pieces.filter(number=number).values_list("data", flat=True).first()) is None:
                raise Conflict("The file is no longer here. Upload it again.")
            self.number, self.piece = number, bytes(data)
        data = self.piece[start : start + len(buffer)]
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)
