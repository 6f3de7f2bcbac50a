import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

LEAVE = """
title: 请假申请
examples: [我要请假, I need some days off]
fields:
  start_time: {type: datetime, label: 开始时间}
  location: {type: string, label: 外出地点}
  days: {type: number, label: 请假天数, max: 30}
  leave_type: {type: string, enum: [当年年休, 病假, 事假], default: 当年年休}
  end_time: {type: datetime, compute: start_time + days}
"""


class Office(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.append({**body, "headers": dict(self.headers)})
        status, answer = self.server.script.pop(0) if self.server.script else (200, {"id": len(self.server.received)})
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer, ensure_ascii=False).encode())


@pytest.fixture
def office():
    with ThreadingHTTPServer(("127.0.0.1", 0), Office) as server:
        server.received, server.script = [], []
        server.leave = (
            f"{LEAVE}submit: {{url: 'http://127.0.0.1:{server.server_port}/leave', headers: {{X-Key: k-12345678}}}}\n"
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def desk(plain_workspace, office, stack, model):
    """Opens a workspace with the leave form and one policy, and gives it."""

    async def open(more="", llm=False, **settings):
        plain_workspace.write("processes/leave.yaml", office.leave + more)
        plain_workspace.write("knowledge/hr/policy.md", "年假最多可以结转5天。")
        plain_workspace.configure(llm=model.settings if llm else None, **settings)
        return await stack.enter_async_context(plain_workspace.open())

    return open
