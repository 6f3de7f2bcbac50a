import grp
import os
import pwd
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

import httpx
import pytest

from tests.support.model_server import Says
from tests.support.serving import events_of, until

# As root, nginx must be told a user who exists.
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr; user OWNER;
events {}
http {
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; scgi_temp_path t; uwsgi_temp_path t;
    server { listen unix:SOCKET; location / { proxy_pass UPSTREAM; MORE } }
}
"""


# Older releases default to HTTP/1.0, under which nginx holds a stream back unless it is told not to.
@pytest.fixture(params=["", "proxy_http_version 1.0;"], ids=["defaults", "older-defaults"])
def nginx(lacking, stack, request):
    """Puts nginx in front of a server, and gives a transport to it."""
    if not (program := os.environ.get("MISHU_TEST_NGINX")):
        lacking("needs nginx: run scripts/with-nginx scripts/test")

    async def start(upstream):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))  # a socket's path must be short
        address = str(folder / "socket")
        owner = f"{pwd.getpwuid(os.getuid()).pw_name} {grp.getgrgid(os.getgid()).gr_name}" if not os.getuid() else "any"
        (folder / "nginx.conf").write_text(
            CONFIGURATION.replace("MORE", request.param)
            .replace("OWNER", owner)
            .replace("SOCKET", address)
            .replace("UPSTREAM", upstream)
        )
        process = stack.enter_context(subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]))
        stack.callback(process.kill)

        def is_listening():
            assert process.poll() is None, "nginx did not start"
            with socket.socket(socket.AF_UNIX) as probe:
                return (folder / "nginx.pid").exists() and probe.connect_ex(address) == 0

        await until(is_listening)
        return httpx.AsyncHTTPTransport(uds=address)

    return start


async def test_the_first_delta_passes_nginx_before_the_last_is_sent(nginx, serve, model):
    api, first_has_arrived, deltas = await serve(llm=model.settings), threading.Event(), []
    model.says(Says(["One,", " two,", " three,", " four,", first_has_arrived, " five."]))
    headers = {"Authorization": f"Bearer {(await api.services.keys.create('default', 'ann')).key}"}
    async with (
        httpx.AsyncClient(transport=await nginx(api.url), headers=headers, timeout=30) as client,
        client.stream("POST", "http://mishu/v1/chat", json={"content": "Hi", "stream": True}) as response,
    ):
        assert response.headers["Server"].startswith("nginx")
        async for name, data in events_of(response):
            if name == "delta":
                deltas.append(data["text"])
                first_has_arrived.set()
    assert "five" not in deltas[0]
    assert data["data"]["answer"] == "".join(deltas) == "One, two, three, four, five."
