import asyncio
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest

from mishu.core import TooLarge, Unavailable, UnreadableFile
from mishu.documents import Parser, ParserSettings, parse
from tests.documents.workbooks import xlsx_bytes

QUICK = ("a.xlsx", xlsx_bytes([["城市", "上限"], ["杭州", 450]]))
SLOW = ("slow.md", b"- a\n\n# b\n" * 500_000)
HOST = """
import asyncio
from mishu.documents import Parser, ParserSettings

async def main():
    parser = Parser(ParserSettings())
    await parser.parse("a.txt", b"words " * 50_000)
    reading = asyncio.create_task(parser.parse("slow.md", b"- a\\n\\n# b\\n" * 500_000))
    await asyncio.sleep(0.1)
    print("reading", flush=True)
    await reading

asyncio.run(main())
"""


@asynccontextmanager
async def opened(**options):
    parser = Parser(ParserSettings(**options))
    try:
        yield parser
    finally:
        await parser.close()


async def busy(parser):
    await parser.parse(*QUICK)
    child = parser._for_documents._idle
    reading = asyncio.create_task(parser.parse(*SLOW))
    await asyncio.sleep(0.1)
    return child, reading


async def test_one_child_of_lower_priority_reads_file_after_file():
    async with opened() as parser:
        assert (await parser.parse("a.txt", b"words"))[0].text == "words"
        assert not parser._for_documents._children
        assert await asyncio.gather(parser.parse(*QUICK), parser.parse(*QUICK)) == [parse(*QUICK)] * 2
        child = parser._for_documents._idle
        with pytest.raises(UnreadableFile, match=r"^Cannot read bad\.xlsx: it is damaged"):
            await parser.parse("bad.xlsx", b"PK")
        assert parser._for_documents._idle is child
        assert os.getpriority(os.PRIO_PROCESS, child.pid) >= min(19, os.nice(0) + 10)
    assert child.returncode is not None


async def test_a_slow_file_is_stopped_at_the_time_limit():
    async with opened(timeout=0.2) as parser:
        with pytest.raises(TooLarge, match=r"slow\.md: it took longer than 0\.2 seconds"):
            await parser.parse(*SLOW)
        assert not parser._for_documents._children


@pytest.mark.slow
async def test_a_crash_a_cancellation_and_a_shutdown_each_cost_only_one_file():
    async with opened() as parser:
        child, reading = await busy(parser)
        os.kill(child.pid, signal.SIGKILL)
        with pytest.raises(UnreadableFile, match=r"slow\.md: its reader crashed"):
            await reading

        child, reading = await busy(parser)
        reading.cancel()
        await asyncio.gather(reading, return_exceptions=True)
        assert child.returncode is not None

        child, reading = await busy(parser)
    with pytest.raises(Unavailable, match="shutting down"):
        await reading


@pytest.mark.slow
async def test_neither_a_small_document_nor_an_attachment_waits_behind_big_files():
    async with opened() as parser:
        big = [asyncio.create_task(parser.parse(*SLOW, waiter)) for waiter in ("", "", "ann", "bob")]
        small = await asyncio.gather(parser.parse(*QUICK), parser.parse(*QUICK, "ann"), parser.parse(*QUICK, "cy"))
        assert small == [parse(*QUICK)] * 3
        assert not any(task.done() for task in big)
    await asyncio.gather(*big, return_exceptions=True)


def test_the_child_dies_with_a_host_that_has_no_main_guard(tmp_path):
    (tmp_path / "host.py").write_text(HOST)
    with subprocess.Popen(
        [sys.executable, tmp_path / "host.py"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as host:
        started = host.stdout.readline()
        host.kill()
        # The child shares the host's standard error, which so closes only when both are gone.
        assert (started, host.communicate(timeout=5)) == (b"reading\n", (b"", b""))
