"""A scripted model, spoken to over real HTTP in OpenAI's and Anthropic's formats."""

import json
import math
import threading
import uuid
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Says:
    """`pieces` are the deltas; a threading.Event among them holds the stream until it is set."""

    pieces: list = field(default_factory=list)
    finish: str | None = "stop"
    reasoning: str | None = None
    calls: list = field(default_factory=list)


def calls(name, /, **arguments):
    return Says(calls=[(name, json.dumps(arguments))], finish="tool_calls")


def all_calls(*replies):
    return Says(calls=[call for reply in replies for call in reply.calls], finish="tool_calls")


@dataclass
class Fails:
    status: int
    body: str = '{"error": {"message": "scripted failure"}}'
    headers: dict | None = None


@dataclass
class Background:
    """Calls that go on behind a conversation have scripts of their own, since their timing is free."""

    otherwise: object
    script: list = field(default_factory=list)
    requests: list = field(default_factory=list)

    def reply_to(self, body):
        self.requests.append(body)
        reply = self.script.pop(0) if self.script else self.otherwise
        reply = json.dumps(reply) if isinstance(reply, dict) else reply
        return Says([reply]) if isinstance(reply, str) else reply


class ModelServer:
    def __init__(self):
        self.requests = []
        self.script = []
        self.otherwise = "OK."
        self.extractions = Background('{"facts": []}')
        self.relations = Background({"relations": []})
        self.summaries = Background("They talked.")
        self.heard = self.favourite = ""
        self.width = 32
        self.sameness = 0
        self.embedding_status = 200
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.settings = {"base_url": f"{self.url}/v1", "model": "scripted", "api_key": "sk-test"}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def embedder(self, name="scripted"):
        return {"provider": "openai", "base_url": f"{self.url}/v1", "model": name}

    def says(self, *replies):
        """The next replies, in order. Each is a text, a dict, Says, Fails, or a function of the request giving one."""
        self.script += replies

    @property
    def prompts(self):
        return ["\n".join(str(message.get("content")) for message in body["messages"]) for body in self.requests]

    def reply_to(self, body):
        opening = str(body["messages"][0].get("content"))
        for mark, background in (
            ('{"facts": ', self.extractions),
            ('"relations"', self.relations),
            (("Update the summary", "更新这段对话"), self.summaries),
        ):
            if mark in opening if isinstance(mark, str) else opening.startswith(mark):
                return background.reply_to(body)
        self.requests.append(body)
        reply = self.script.pop(0) if self.script else self.otherwise
        reply = reply(body) if callable(reply) else reply
        reply = json.dumps(reply) if isinstance(reply, dict) else reply
        return Says([reply]) if isinstance(reply, str) else reply


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        model = self.server.model
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith("/transcriptions"):
            return self._send(200, json.dumps({"text": model.heard}))
        body = json.loads(raw)
        if self.path.endswith("/rerank"):
            scores = [float(model.favourite in text) for text in body["documents"]]
            return self._send(
                200, json.dumps({"results": [{"index": n, "relevance_score": s} for n, s in enumerate(scores)]})
            )
        body["headers"] = {name.lower(): value for name, value in self.headers.items()}
        with suppress(ConnectionError):
            if self.path.endswith("/embeddings"):
                data = [
                    {"index": at, "embedding": _vector(text, model.width, model.sameness)}
                    for at, text in enumerate(body["input"])
                ]
                self._send(model.embedding_status, json.dumps({"data": data}))
            elif isinstance(reply := model.reply_to(body), Fails):
                self._send(reply.status, reply.body, headers=reply.headers)
            elif "/messages" in self.path:
                self._anthropic(reply)
            elif body.get("stream"):
                self._stream(reply)
            else:
                message = {"role": "assistant", "content": "".join(self._pieces(reply)), **_extras(reply)}
                choice = {"index": 0, "message": message, "finish_reason": reply.finish}
                self._send(200, json.dumps(_envelope("chat.completion", choices=[choice], usage=_USAGE)))

    def _pieces(self, reply):
        for piece in reply.pieces:
            if isinstance(piece, str):
                yield piece
            while not isinstance(piece, str) and not piece.wait(0.01):
                if self.server.model.closing.is_set():
                    raise ConnectionError

    def _send(self, status, text, kind="application/json", headers=None):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        for header in (headers or {"Retry-After-Ms": "1"}).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text.encode())

    def _event(self, data, name=None):
        self.wfile.write(((f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n").encode())

    def _stream(self, reply):
        def chunk(delta, finish=None, **more):
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            self._event(_envelope("chat.completion.chunk", choices=[choice], **more))

        self._send(200, "", "text/event-stream")
        chunk({"role": "assistant", **_extras(reply)})
        for piece in self._pieces(reply):
            chunk({"content": piece})
        if reply.finish:
            chunk({}, reply.finish, usage=_USAGE)
            self.wfile.write(b"data: [DONE]\n\n")

    def _anthropic(self, reply):
        def event(kind, **data):
            self._event({"type": kind, **data}, kind)

        self._send(200, "", "text/event-stream")
        usage = {"input_tokens": 11, "output_tokens": 7}
        message = {
            "id": "m",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": [],
            "usage": usage,
        }
        event("message_start", message=message)
        event("content_block_start", index=0, content_block={"type": "text", "text": ""})
        for piece in self._pieces(reply):
            event("content_block_delta", index=0, delta={"type": "text_delta", "text": piece})
        if reply.finish:
            event("content_block_stop", index=0)
            event("message_delta", delta={"stop_reason": "end_turn"}, usage=usage)
            event("message_stop")


_USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}


def _envelope(kind, **fields):
    return {"id": "c", "object": kind, "created": 1, "model": "scripted", **fields}


def _extras(reply):
    made = [
        {
            "index": at,
            "id": f"call_{uuid.uuid4().hex[:8]}",
            "type": "function",
            "function": {"name": name, "arguments": text},
        }
        for at, (name, text) in enumerate(reply.calls)
    ]
    return {key: value for key, value in (("reasoning_content", reply.reasoning), ("tool_calls", made)) if value}


def _vector(text, width, sameness):
    """Texts that share runs of three characters come out alike. `sameness` is the cosine of those that share none."""
    vector, text = [0.0] * width, text if isinstance(text, str) else "what the picture shows"
    for at in range(max(1, len(text) - 2)):
        number = zlib.crc32(text[at : at + 3].lower().encode())
        vector[number % width] += 1 if number & 1 << 20 else -1
    vector[0] += math.hypot(*vector) * math.sqrt(sameness / (1 - sameness))
    return vector
