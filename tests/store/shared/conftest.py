import os
import socket
import socketserver
import subprocess
import threading
import time
import uuid
from contextlib import closing, suppress
from urllib.parse import urlsplit

import pytest
import redis

from mishu.store import Bucket, StorageSettings
from tests.server.conftest import serve as serve


class RedisServer:
    password = "redis-password"

    def __init__(self, program, folder):
        self._socket = folder / "socket"
        self._command = [program, "--port", "0", "--unixsocket", self._socket, "--save", "", "--dir", folder]
        self.url = f"unix://:{self.password}@{self._socket}"
        self.client = redis.Redis.from_url(self.url)
        self.start()

    def start(self):
        self.process = subprocess.Popen([*self._command, "--requirepass", self.password], stdout=subprocess.DEVNULL)
        give_up = time.monotonic() + 60
        while True:
            with suppress(redis.ConnectionError):
                return self.client.ping()
            assert self.process.poll() is None and time.monotonic() < give_up, "Redis did not start"
            time.sleep(0.02)

    def kill(self):
        self.client.close()
        self.process.kill()
        self.process.wait()


@pytest.fixture
def redis_server(lacking, tmp_path_factory):
    if not (program := os.environ.get("MISHU_TEST_REDIS")):
        lacking("needs Redis: run scripts/with-redis scripts/test")
    server = RedisServer(program, tmp_path_factory.mktemp("r"))
    yield server
    server.kill()


class Line(socketserver.ThreadingTCPServer):
    """The network between Mishu and the shared store. `fault` makes it lose a `request` or an `answer`, or `hang`."""

    daemon_threads = True

    def __init__(self, far):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.far, self.fault, self.asked, self.callers = far, None, [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def cut(self):
        self.fault = "request"
        _hang_up(*self.callers)


def _hang_up(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.callers.append(self.request)
        with socket.create_connection(self.server.far) as far:
            back = threading.Thread(target=self._pass_on, args=(far, self.request, "answer"), daemon=True)
            back.start()
            self._pass_on(self.request, far, "request")
            back.join()

    def _pass_on(self, source, target, way):
        with suppress(OSError):
            while data := source.recv(65536):
                if data.startswith((b"GET /", b"PUT /")):
                    self.server.asked.append(data.partition(b" HTTP")[0].decode())
                if self.server.fault == way and not data.startswith(b"HTTP/1.1 100"):
                    break
                if self.server.fault != "hang":
                    target.sendall(data)
        _hang_up(source, target)


class S3:
    """`settings` go by way of `line`, and `bucket` does not."""

    def __init__(self, address):
        direct = {"bucket": "mishu", "prefix": uuid.uuid4().hex, "timeout_seconds": 60}
        direct |= {"access_key": address.username, "secret_key": address.password}
        self.bucket = Bucket(StorageSettings(**direct, endpoint=f"http://{address.hostname}:{address.port}"))
        self.line = Line((address.hostname, address.port))
        self.settings = {**direct, "endpoint": f"http://127.0.0.1:{self.line.server_address[1]}"}

    def put(self, name, text):
        self.bucket.put(f"workspace/{name}", text.encode())

    @property
    def originals(self):
        return sorted(self.bucket.get(f"files/{one.key}") for one in self.bucket.listing("files/"))

    def close(self):
        self.line.shutdown()
        self.line.server_close()
        self.bucket.close()


@pytest.fixture(autouse=True)
def _no_aws(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setattr("mishu.store.bucket._REFUSING_SECONDS", 0)


@pytest.fixture
def s3(lacking):
    if not (url := os.environ.get("MISHU_TEST_S3_URL")):
        lacking("needs an S3 store: run scripts/with-s3 scripts/test")
    with closing(S3(urlsplit(url))) as s3:
        client = s3.bucket._connected()
        with suppress(client.exceptions.BucketAlreadyExists, client.exceptions.BucketAlreadyOwnedByYou):
            client.create_bucket(Bucket="mishu")
        yield s3
