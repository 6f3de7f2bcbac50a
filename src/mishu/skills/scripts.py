"""Running a skill's script. This is no sandbox: the script has all the rights of the server's user."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from mishu.runtime import Uncertain
from mishu.skills.files import locate
from mishu.tools import ToolError

MAX_OUTPUT_BYTES = 200_000

_MAX_ERROR_BYTES = 1500
_DRAIN_SECONDS = 1
_INTERPRETERS = {".py": [sys.executable], ".sh": ["sh"]}


class _Output(asyncio.SubprocessProtocol):
    """Keeps the start of stdout and the end of stderr. Unlike `Process.wait`, it tells exit from the pipes' end."""

    def __init__(self) -> None:
        self.stdout = self.stderr = b""
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        if fd == 2:
            self.stderr = (self.stderr + data)[-_MAX_ERROR_BYTES:]
        elif len(self.stdout) <= MAX_OUTPUT_BYTES:
            self.stdout += data

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def run_script(root: Path, script: str, arguments: list[str], seconds: float) -> str:
    command = [*await asyncio.to_thread(_command, root, script), *arguments]
    with TemporaryDirectory(prefix="mishu-skill-", ignore_cleanup_errors=True) as home:
        try:
            process, output = await _start(command, root, home)
        except (OSError, ValueError) as error:
            raise ToolError(f"{script!r} could not start: {error}. Check its `#!` line and the arguments.") from None
        try:
            await asyncio.wait_for(output.exited.wait(), seconds)
        except TimeoutError:
            raise Uncertain(
                f"{script!r} was stopped after {seconds:g} s, perhaps with part of its work done."
            ) from None
        finally:
            await _end(process, output)
    if status := process.get_returncode():
        said = (output.stderr or output.stdout[-_MAX_ERROR_BYTES:]).decode(errors="replace").strip()
        raise ToolError(f"{script!r} ended with status {status}: {said or 'it printed nothing.'}")
    text = output.stdout[:MAX_OUTPUT_BYTES].decode(errors="replace")
    if len(output.stdout) > MAX_OUTPUT_BYTES:
        return f"{text}\n[The rest was not kept: it is too long.]"
    return text or "The script succeeded and printed nothing."


def _command(root: Path, script: str) -> list[str]:
    """`script` is named from the skill's folder, as SKILL.md does, or from scripts/."""
    file = locate(root, script if "/" in script else f"scripts/{script}")
    if not file.is_relative_to(root / "scripts"):
        raise ToolError(f"{script!r} is not under scripts/, and nothing else can be run.")
    if file.suffix not in _INTERPRETERS and not os.access(file, os.X_OK):
        raise ToolError(f"{script!r} is neither .py nor .sh, and is not executable. It needs `chmod +x`.")
    return [*_INTERPRETERS.get(file.suffix, []), str(file)]


def _environment(home: str) -> dict[str, str]:
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": home,
        "TMPDIR": home,
        "LANG": "C.UTF-8",
        "PYTHONUTF8": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
    }


async def _start(command: list[str], root: Path, home: str) -> tuple[asyncio.SubprocessTransport, _Output]:
    """Shielded, because asyncio answers a cancelled start by killing the script but not its children."""
    starting = asyncio.create_task(
        asyncio.get_running_loop().subprocess_exec(
            _Output, *command, stdin=subprocess.DEVNULL, cwd=root, env=_environment(home), start_new_session=True
        )
    )
    try:
        return await asyncio.shield(starting)
    except asyncio.CancelledError:
        with suppress(OSError, ValueError):
            await _end(*await starting)
        raise


async def _end(process: asyncio.SubprocessTransport, output: _Output) -> None:
    """Also after a normal exit, for whatever the script left running."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.get_pid(), signal.SIGKILL)
    try:
        with suppress(TimeoutError):  # a process that left the group can hold the pipes open
            await asyncio.wait_for(output.drained.wait(), _DRAIN_SECONDS)
    finally:
        process.close()
