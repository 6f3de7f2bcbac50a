"""A PostgreSQL of a test's own, which it may restart."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path


class Postgres:
    def __init__(self, programs):
        self._programs = Path(programs)
        self._folder = Path(tempfile.mkdtemp(prefix="mishu-cluster."))
        self._owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
        self.url = f"postgresql://mishu@/postgres?host={self._folder}"

    def __enter__(self):
        if self._owner:
            shutil.chown(self._folder, "nobody")
        self._run("initdb", "--username", "mishu", "--auth", "trust", "--encoding", "UTF8", "--locale", "C.UTF-8", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        if (self._folder / "data" / "postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-c listen_addresses= -c unix_socket_directories={self._folder} -c max_connections=200 -c fsync=off"
        self._run("pg_ctl", "--wait", "--log", self._folder / "log", "--options", options, "start")

    def crash(self):
        """With no checkpoint, so the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "--wait", "--mode", "immediate", "stop")

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata", self._folder / "data", *arguments]
        subprocess.run(command, cwd="/", check=True, stdout=subprocess.DEVNULL, **self._owner)
