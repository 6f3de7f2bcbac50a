"""The child process that reads files. It yields to the server, and ends with it."""

import json
import math
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from mishu.core import TooLarge, UnreadableFile
from mishu.documents.formats import parse

_NICENESS = 10
_GRACE_SECONDS = 10


def serve() -> None:
    # Whatever a library prints must not land among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    _give_way()
    requests: SimpleQueue[tuple[str, bytes, float]] = SimpleQueue()
    Thread(target=_listen, args=(requests,), daemon=True).start()
    replies.write(b"ready\n")
    while True:
        replies.flush()
        name, data, seconds = requests.get()
        _end_after(math.ceil(seconds) + _GRACE_SECONDS)
        refusal, body = _answer(name, data)
        _end_after(0)
        replies.write(json.dumps([refusal, len(body)]).encode() + b"\n" + body)
        del data, body


def _answer(name: str, data: bytes) -> tuple[str | None, bytes]:
    try:
        return None, "\n".join(block.model_dump_json(exclude_defaults=True) for block in parse(name, data)).encode()
    except (UnreadableFile, TooLarge) as refusal:
        return refusal.type, str(refusal).encode()


def _listen(requests: SimpleQueue[tuple[str, bytes, float]]) -> None:
    """The pipe closes however the server ends, and then so does this process, even in the middle of a file."""
    try:
        for line in sys.stdin.buffer:
            name, length, seconds = json.loads(line)
            requests.put((name, sys.stdin.buffer.read(length), seconds))
    finally:
        os._exit(0)


def _give_way() -> None:
    if sys.platform != "win32":
        os.nice(_NICENESS)
    with suppress(OSError):  # Linux then ends this process first when memory runs out.
        Path("/proc/self/oom_score_adj").write_text("1000")


def _end_after(seconds: int) -> None:
    """For native code that is stuck holding the interpreter, where `_listen` cannot see the server go."""
    if sys.platform != "win32":
        signal.alarm(seconds)
