import subprocess

import sqlalchemy as sa
import yaml

from mishu import Mishu
from mishu.runtime.packing import ContentUnpacker
from mishu.store import tables


class Workspace:
    def __init__(self, path, **settings):
        self.path = path
        self.settings = {"embedder": {"provider": "none"}}
        path.mkdir(exist_ok=True)
        self.configure(**settings)

    def configure(self, **settings):
        self.settings.update(settings)
        self.write("mishu.yaml", yaml.safe_dump(self.settings, allow_unicode=True))

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def open(self):
        return Mishu.open(self.path)

    async def places_holding(self, text, database):
        """The files and tables in which the text can be found."""
        files = [file.name for file in self.path.rglob("*") if file.is_file() and text.encode() in _read(file)]

        def scan(connection):
            packed = connection.execute(sa.select(tables.contents).where(tables.contents.c.packed.is_not(None))).all()
            unpacked = [ContentUnpacker(connection, row.run_id).decompressed(row).decode() for row in packed]
            return ["contents"] * any(text in one for one in unpacked) + [
                table.name
                for table in tables.metadata.tables.values()
                if text in repr(list(map(tuple, connection.execute(sa.select(table)))))  # a row's own repr is cut short
            ]

        return files + await database.read(scan)


def _read(file):
    """In another process, because closing a file drops this one's SQLite locks on it."""
    return subprocess.run(["cat", file], capture_output=True, check=True).stdout
