"""A backup's format: a ZIP of paths in the workspace, with a manifest of their checksums."""

import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path, PurePath
from typing import IO

from mishu.core import InvalidInput, Value, now, storable
from mishu.store.files import sync_folder
from mishu.store.opening import REVISIONS

FORMAT = 1
MANIFEST = "manifest.json"

_FOLDER = "workspace/"
_MARK = b"Mishu backup"
_CHUNK = 2**20
_LARGEST_MANIFEST = 2**29


class ArchiveMember(Value):
    sha256: str
    size: int
    executable: bool = False


class Manifest(Value):
    format: int = FORMAT
    revision: str
    created_at: datetime
    database: str
    files: dict[str, ArchiveMember]


def is_safe(name: str) -> bool:
    """Whether it can only mean a file inside the workspace, and none of git's own, which git would run."""
    odd = {"", ".", "..", ".git"} & set(name.lower().split("/"))
    return not odd and "\\" not in name and not PurePath(name).drive and storable(name) == name


def is_backup(file: Path) -> bool:
    with file.open("rb") as opened:
        opened.seek(max(0, file.stat().st_size - len(_MARK)))
        return opened.read(len(_MARK)) == _MARK and zipfile.is_zipfile(opened)


def checksum(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


class Packer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._began = now()
        self._files: dict[str, ArchiveMember] = {}

    def add(self, name: str, file: Path) -> None:
        with file.open("rb") as source, self._archive.open(_FOLDER + name, "w", force_zip64=True) as target:
            executable = bool(os.fstat(source.fileno()).st_mode & 0o100)
            sha256, size = _pour(source, target)
        self._files[name] = ArchiveMember(sha256=sha256, size=size, executable=executable)

    def finish(self, database: str, revision: str) -> Manifest:
        manifest = Manifest(revision=revision, created_at=self._began, database=database, files=self._files)
        self._archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
        self._archive.comment = _MARK
        return manifest


@contextmanager
def packing(file: Path) -> Iterator[Packer]:
    """The file takes its name only when it is whole, and nobody else can read it at any moment."""
    partial = file.with_name(f".{file.name}.partial")
    partial.unlink(missing_ok=True)
    try:
        with _create(partial, 0o600) as opened, zipfile.ZipFile(opened, "w", zipfile.ZIP_DEFLATED, True, 1) as archive:
            yield Packer(archive)
        partial.rename(file)
        sync_folder(file.parent)
    finally:
        partial.unlink(missing_ok=True)


def unpack(file: Path, folder: Path) -> Manifest:
    """Into an empty folder, which the caller discards unless every check has passed."""
    with file.open("rb") as opened:
        try:
            with zipfile.ZipFile(opened) as archive:
                manifest = _manifest(file, archive)
                for name, member in manifest.files.items():
                    _extract(archive, name, member, folder / name)
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError) as error:
            cause = str(error).partition("\n")[0][:200] or "it ends early"
            raise InvalidInput(f"{file} is damaged or is no Mishu backup ({cause}). Use another copy.") from None
    return manifest


def _manifest(file: Path, archive: zipfile.ZipFile) -> Manifest:
    if archive.getinfo(MANIFEST).file_size > _LARGEST_MANIFEST:
        raise ValueError("its manifest is too large")
    said = json.loads(archive.read(MANIFEST))
    newer = InvalidInput(f"{file} was written by a newer Mishu. Upgrade Mishu to restore it.")
    # Before validation, since a newer format may have other fields.
    if isinstance(said, dict) and isinstance(said.get("format"), int) and said["format"] > FORMAT:
        raise newer
    manifest = Manifest.model_validate(said)
    if manifest.revision not in REVISIONS:
        raise newer
    if unsafe := [name for name in (*manifest.files, *archive.namelist()) if not is_safe(name)]:
        raise InvalidInput(f"{file} holds the unsafe name {unsafe[0]!r}, which Mishu never writes. Use another copy.")
    listed = [MANIFEST, *(_FOLDER + name for name in manifest.files)]
    if sorted(listed) != sorted(archive.namelist()) or manifest.database not in manifest.files:
        raise ValueError("its files are not those of its manifest")
    return manifest


def _extract(archive: zipfile.ZipFile, name: str, member: ArchiveMember, file: Path) -> None:
    if archive.getinfo(_FOLDER + name).file_size != member.size:
        raise ValueError(f"{name} has the wrong size")
    file.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(_FOLDER + name) as source, _create(file, 0o700 if member.executable else 0o600) as target:
        if _pour(source, target) != (member.sha256, member.size):
            raise ValueError(f"{name} has the wrong checksum")


@contextmanager
def _create(file: Path, mode: int) -> Iterator[IO[bytes]]:
    with open(file, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as opened:
        yield opened
        opened.flush()
        os.fsync(opened.fileno())


def _pour(source: IO[bytes], target: IO[bytes]) -> tuple[str, int]:
    digest, size = hashlib.sha256(), 0
    while chunk := source.read(_CHUNK):
        digest.update(chunk)
        size += len(chunk)
        target.write(chunk)
    return digest.hexdigest(), size
