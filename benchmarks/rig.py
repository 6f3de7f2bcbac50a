"""What the load benchmarks share: a scripted model, a light client, and servers as processes.

Both speak HTTP on bare sockets, so that they leave the cores to the server that is being measured.
"""

import asyncio
import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

SOURCE = re.compile(r'<source kind="document"[^>]*>\n\[(\d+)\] (.+?)(?:[.。](?=\s|$|[^\x00-\x7f])|\n)')


def scripted(request):
    """Cites the first document's first sentence."""
    opening, last = request["messages"][0]["content"], request["messages"][-1]["content"]
    for mark, reply in (('{"facts": ', '{"facts": []}'), ('"ask_back"', '{"queries": []}')):
        if mark in opening:
            return reply
    return f"{found[2]} [{found[1]}]." if (found := SOURCE.search(last)) else "Noted."


async def serve_model(seconds):
    """An OpenAI-compatible endpoint that takes `seconds` over a streamed reply, of four characters to a delta."""

    def packet(kind, field, content, finish):
        choice = {"index": 0, field: {"role": "assistant", "content": content}, "finish_reason": finish}
        return json.dumps({"id": "c", "object": kind, "created": 1, "model": "scripted", "choices": [choice]})

    def framed(data):
        return b"%x\r\n%s\r\n" % (len(data), data)

    streaming = set()

    async def talk(reader, writer):
        try:
            while True:
                request = json.loads(await reader.readexactly(int((await head_of(reader))[1]["content-length"])))
                text, streams = scripted(request), request.get("stream")
                kind = b"text/event-stream" if streams else b"application/json"
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: %s\r\nTransfer-Encoding: chunked\r\n\r\n" % kind)
                if streams:
                    streaming.add(writer)
                    if seconds:
                        print(f"{len(streaming)} at once", flush=True)
                    pieces = [text[at : at + 4] for at in range(0, len(text), 4)]
                    for piece in [*pieces, ""]:
                        delta = packet("chat.completion.chunk", "delta", piece, None if piece else "stop")
                        writer.write(framed(f"data: {delta}\n\n".encode()))
                        if seconds and piece:
                            await asyncio.sleep(seconds / len(pieces))
                streaming.discard(writer)
                last = "data: [DONE]\n\n" if streams else packet("chat.completion", "message", text, "stop")
                writer.write(framed(last.encode()) + framed(b""))
        except (asyncio.IncompleteReadError, ConnectionError):
            streaming.discard(writer)
            writer.close()

    server = await asyncio.start_server(talk, "127.0.0.1", 0, backlog=2048)
    print(f"serving a model at http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


async def head_of(reader):
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
    return first, {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}


async def fetch(port, path, key="", body=None, method=None):
    """The body of a 200, as text. Anything else raises."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        data = b"" if body is None else json.dumps(body).encode()
        method = method or ("POST" if data else "GET")
        head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
        writer.write(f"{head}Content-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data)
        (status, headers), parts = await head_of(reader), []
        if "content-length" in headers:
            parts.append(await reader.readexactly(int(headers["content-length"])))
        else:
            while size := int(await reader.readline(), 16):
                parts.append((await reader.readexactly(size + 2))[:-2])
    finally:
        writer.close()
    if " 200 " not in status:
        raise RuntimeError(f"{path}: {status} {b''.join(parts)[:300]!r}")
    return b"".join(parts).decode()


async def turn(port, key, session, question):
    """One streamed turn's reply. Raises unless it is whole, undegraded, and equal to its deltas."""
    body = {"content": question, "session_id": session, "business_type": "rag_qa", "stream": True}
    events = re.findall(r"^event: (\w+)\ndata: (.*)$", await fetch(port, "/v1/chat", key, body), re.MULTILINE)
    events, shown = [(name, json.loads(data)) for name, data in events], ""
    for name, data in events:
        shown = "" if data.get("status") == "restart" else shown + data["text"] if name == "delta" else shown
    name, last = events[-1]
    if name != "reply" or last["data"]["degraded"] or last["data"]["answer"] != shown:
        raise RuntimeError(f"A turn ended with {name}: {last}")
    return last["data"]


class Served:
    def __init__(self, process, port, log):
        self.port = port
        self.log = Path(log)
        self._process = psutil.Process(process.pid)

    def megabytes(self):
        return sum(one.memory_info().rss for one in self._family()) / 2**20

    def stored_bytes(self):
        """Of the folder that holds its log."""
        return sum(file.stat().st_size for file in self.log.parent.rglob("*") if file.is_file())

    def cpu_seconds(self):
        return sum(sum(one.cpu_times()[:2]) for one in self._family())

    def _family(self):
        return [self._process, *self._process.children(recursive=True)]


@contextmanager
def served(command, log, **options):
    """Runs a command that prints where it is serving."""
    with Path(log).open("wb") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        give_up = time.monotonic() + 600
        while not (found := re.search(r"serving .*at http://127.0.0.1:(\d+)", text := Path(log).read_text("utf-8"))):
            if process.poll() is not None or time.monotonic() > give_up:
                raise RuntimeError(f"{command} did not start:\n{text}")
            time.sleep(0.1)
        yield Served(process, int(found[1]), log)
    finally:
        process.terminate()
        process.wait()


def model_served(folder, seconds=0):
    return served([sys.executable, __file__, seconds], Path(folder) / "model.log")


if __name__ == "__main__":
    asyncio.run(serve_model(float(sys.argv[1])))
