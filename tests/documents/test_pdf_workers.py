import subprocess
import sys
from contextlib import suppress
from threading import Event
from time import sleep

import psutil
import pytest

from mishu.core import TooLarge
from mishu.documents import parse
from mishu.documents.readers.pdf import workers
from tests.documents.files import Sheet


def handbook(pages, last=""):
    sheet = Sheet()
    for number in range(pages):
        sheet.write(f"Section {number}", 100, size=16)
        sheet.table([["City", "Cap"], ["Leeds", str(number)]], 200)
        if number == pages - 1:
            sheet.write(last, 400)
        sheet.turn()
    return sheet.data()


@pytest.fixture
def read_here(monkeypatch):
    """The pages that this process reads. It waits at the first until a worker has been asked for one."""
    numbers, asked, ask, read_page = [], Event(), workers._ask, workers.read_page

    def asking(worker, request):
        if isinstance(request, int):
            asked.set()
        return ask(worker, request)

    def reading(file, number):
        assert asked.wait(60)
        numbers.append(number)
        return read_page(file, number)

    monkeypatch.setattr(workers, "_CORES", 2)
    monkeypatch.setattr(workers, "_ask", asking)
    monkeypatch.setattr(workers, "read_page", reading)
    return numbers


@pytest.fixture(scope="module")
def serial():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workers, "_CORES", 1)
        return parse("a.pdf", handbook(40))


def test_a_long_file_is_shared_out_and_reads_the_same(serial, read_here):
    before = psutil.Process().children()
    assert parse("a.pdf", handbook(40)) == serial
    assert 40 not in read_here
    assert set(psutil.Process().children()) <= set(before)


def test_a_page_that_a_worker_refuses_refuses_the_file(read_here):
    with pytest.raises(TooLarge, match="100,000 characters"):
        parse("a.pdf", handbook(40, last="x" * 100_001))


def test_the_limit_on_characters_is_for_all_pages_together(monkeypatch):
    monkeypatch.setattr(workers, "MAX_PDF_CHARACTERS", 50)
    with pytest.raises(TooLarge, match="more than 50 characters"):
        parse("a.pdf", handbook(3))


def test_a_file_is_read_even_if_no_worker_starts(serial, monkeypatch):
    monkeypatch.setattr(workers, "_CORES", 2)
    monkeypatch.setattr(workers, "_START", ("-c", "pass"))
    assert parse("a.pdf", handbook(40)) == serial


def test_a_short_file_starts_no_worker(monkeypatch):
    monkeypatch.setattr(workers, "_CORES", 8)
    monkeypatch.setattr(workers, "Popen", lambda *_, **__: pytest.fail("a worker was started"))
    assert parse("a.pdf", handbook(39))


def test_a_worker_neither_runs_its_host_again_nor_outlives_it(tmp_path):
    (tmp_path / "a.pdf").write_bytes(handbook(40))
    (tmp_path / "host.py").write_text(
        "import threading\n"
        "from mishu.documents import parse\n"
        "from mishu.documents.readers.pdf import workers\n"
        "print('.', end='', file=open('runs', 'a'), flush=True)\n"
        "ask, stop = workers._ask, threading.Event().wait\n"
        "workers._CORES, workers.read_page = 2, lambda *_: stop()\n"
        "workers._ask = lambda worker, request: (ask(worker, request), print(worker.pid, flush=True), stop())\n"
        "parse('a.pdf', open('a.pdf', 'rb').read())\n"
    )
    with subprocess.Popen([sys.executable, "host.py"], cwd=tmp_path, stdout=subprocess.PIPE) as host:
        worker = psutil.Process(int(host.stdout.readline()))
        host.kill()
    with suppress(psutil.NoSuchProcess):
        for _ in range(600):
            if worker.status() == psutil.STATUS_ZOMBIE:
                break
            sleep(0.05)
        assert worker.status() == psutil.STATUS_ZOMBIE
    assert (tmp_path / "runs").read_text() == "."
