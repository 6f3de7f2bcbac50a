"""Chooses where a file is read: on a thread, in the child process, or by a service."""

import asyncio
import json
import sys
from asyncio.subprocess import PIPE
from contextlib import suppress

from mishu.core import TooLarge, Unavailable, UnreadableFile
from mishu.documents.blocks import Block
from mishu.documents.formats import parse, reader_of
from mishu.documents.parsing.service import parse_remotely
from mishu.documents.refusals import naming
from mishu.documents.settings import ParserSettings

# Not `multiprocessing`, which would run the host's main module again. `-P` keeps the working folder's files out.
_START = (
    "-P",
    "-c",
    "import sys; sys.path[:] = sys.argv[1:]; from mishu.documents.parsing.child import serve; serve()",
)
_REFUSALS = {refusal.type: refusal for refusal in (UnreadableFile, TooLarge)}


class ParserProcess:
    """Starts on first use and reads one file at a time. A request and a reply are each a JSON line, then bytes."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._turn = asyncio.Lock()
        self._child: asyncio.subprocess.Process | None = None
        self._closed = False

    async def parse(self, name: str, data: bytes) -> list[Block]:
        async with self._turn:
            with naming(name):
                try:
                    refusal, body = await self._exchange(await self._started(), name, data)
                except BaseException:
                    await self._stop()
                    raise
        if refusal:
            raise _REFUSALS[refusal](body.decode())
        # A block a line, so that the event loop gets its turns while a long reply is decoded.
        return await asyncio.to_thread(lambda: [Block.model_validate_json(line) for line in body.split(b"\n")])

    async def close(self) -> None:
        self._closed = True
        await self._stop()

    async def _started(self) -> asyncio.subprocess.Process:
        if self._child and self._child.returncode is not None:
            await self._stop()
        self._require_open()
        if not self._child:
            try:
                self._child = await asyncio.create_subprocess_exec(
                    sys.executable, *_START, *map(str, sys.path), stdin=PIPE, stdout=PIPE, start_new_session=True
                )
            except OSError as error:
                raise Unavailable(f"Cannot start the process that reads files: {error}. Free some memory.") from error
            assert self._child.stdout
            if not await self._child.stdout.readline():
                raise Unavailable("The process that reads files did not start. The server's log has the cause.")
        self._require_open()
        return self._child

    async def _exchange(self, child: asyncio.subprocess.Process, name: str, data: bytes) -> tuple[str | None, bytes]:
        assert child.stdin and child.stdout
        try:
            async with asyncio.timeout(self._timeout):
                child.stdin.write(json.dumps([name, len(data), self._timeout]).encode() + b"\n")
                child.stdin.write(data)
                await child.stdin.drain()
                refusal, length = json.loads(await child.stdout.readuntil())
                return refusal, await child.stdout.readexactly(length)
        except TimeoutError:
            fix = "split it into smaller files, or raise `knowledge.parser.timeout`"
            raise TooLarge(f"it took longer than {self._timeout:g} seconds; {fix}") from None
        except (asyncio.IncompleteReadError, ConnectionError) as error:
            self._require_open()
            raise UnreadableFile("its reader crashed or ran out of memory; save it again, or split it") from error

    def _require_open(self) -> None:
        if self._closed:
            raise Unavailable("Mishu is shutting down. Send the file again once it is back.")

    async def _stop(self) -> None:
        child, self._child = self._child, None
        if child and child.stdin and child.stdout:
            with suppress(ProcessLookupError):
                child.kill()
            child.stdin.close()
            # Unread output would keep its pipe open. During an exchange, the exchange reads it.
            with suppress(RuntimeError):
                await child.stdout.read()
            await child.wait()


_PICTURED = frozenset({"pdf", "image"})
# These are compressed, so their size says nothing about the work that they hold.
_PACKED = _PICTURED | {"docx", "pptx", "sheets", "archive"}
_SMALL_BYTES = 256 * 2**10


class Parser:
    def __init__(self, settings: ParserSettings) -> None:
        self._settings = settings
        self._process = ParserProcess(settings.timeout)

    async def parse(self, name: str, data: bytes) -> list[Block]:
        """Raises `UnreadableFile` or `TooLarge` for the file's faults, and `Unavailable` if a later try may work."""
        with naming(name):
            reader = reader_of(name, data)
        if reader in _PICTURED and self._settings.provider != "builtin":
            return await parse_remotely(self._settings, name, data)
        if reader in _PACKED or len(data) > _SMALL_BYTES:
            return await self._process.parse(name, data)
        return await asyncio.to_thread(parse, name, data)

    async def close(self) -> None:
        await self._process.close()
