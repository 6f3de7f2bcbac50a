"""The `mishu` command as real processes."""

import os
import re
import socket
import subprocess
import sys
import time
from dataclasses import dataclass

SERVING = r"serving .* at (http://\S+)\n"


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    output: str

    def kill(self):
        self.process.kill()
        self.process.wait()


class Processes:
    def __init__(self, folder):
        self._folder = folder
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.kill()
            process.wait()

    def run(self, *arguments, input="", **environment):
        done = subprocess.run(
            [sys.executable, "-m", "mishu", *map(str, arguments)],
            cwd=self._folder,
            env={**os.environ, **environment},
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def start(self, *command, **environment):
        log = self._folder / f"process-{len(self._started)}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=self._folder,
                env={**os.environ, **environment},
                stdout=output,
                stderr=output,
            )
        self._started.append(process)
        return process, log

    def serve(self, *arguments, **environment):
        process, log = self.start(sys.executable, "-m", "mishu", *arguments, "--port", 0, **environment)
        found = printed(process, log, SERVING)
        return Server(process, found[1], found.string)


def printed(process, log, pattern):
    """Waits for a living process to print this."""
    give_up = time.monotonic() + 120
    while not (found := re.search(pattern, output := log.read_text(encoding="utf-8"))):
        assert process.poll() is None and time.monotonic() < give_up, output
        time.sleep(0.05)
    return found


def closed_port(stack):
    """The address of a port that is ours, and on which nothing listens."""
    reserved = stack.enter_context(socket.socket())
    reserved.bind(("127.0.0.1", 0))
    return f"127.0.0.1:{reserved.getsockname()[1]}"
