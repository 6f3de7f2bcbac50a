"""Stand-ins that refuse, cut and stream as the vendors' documents say. Each calls `search` once and then answers."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = "五天"
REASONING = "先查制度"
CALL = {"id": "call_1", "type": "function", "function": {"name": "search", "arguments": '{"query": "年假"}'}}


@dataclass
class Reply:
    text: str
    status: int = 200
    kind: str = "application/json"


def refusal(message, status=400, **more):
    return Reply(json.dumps({"error": {"message": message, **more}}), status)


def events(*each):
    named = [(f"event: {one['type']}\n" if "type" in one else "") + f"data: {json.dumps(one)}\n\n" for one in each]
    return Reply("".join(named), kind="text/event-stream")


def chat(body, *deltas, finish="stop", **more):
    """A reply of the Chat Completions API. Unless it is streamed, it has one delta."""
    head = {"id": "c", "created": 1, "model": body["model"], **more}
    if not body.get("stream"):
        choice = {"index": 0, "message": {"role": "assistant", **deltas[0]}, "finish_reason": finish}
        return Reply(json.dumps({**head, "object": "chat.completion", "choices": [choice]}))
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish}]
    return events(*({**head, "object": "chat.completion.chunk", "choices": [{"index": 0, **one}]} for one in choices))


def call_or_answer(body, **more):
    if body.get("tools") and body["messages"][-1]["role"] != "tool":
        return chat(body, {"tool_calls": [{"index": 0, **CALL}], **more}, finish="tool_calls")
    return chat(body, {"content": ANSWER, **more})


def deepseek(path, body):
    if body["model"] != "deepseek-flash":
        return refusal("Model Not Exist")
    earlier = [one for one in body["messages"] if one["role"] == "assistant"]
    if body.get("tools") and not all("reasoning_content" in one for one in earlier):
        return refusal("The `reasoning_content` in the thinking mode must be passed back to the API.")
    return call_or_answer(body, reasoning_content=REASONING)


def dashscope(path, body):
    if not body.get("stream") and body.get("enable_thinking") is not False:
        return refusal("parameter.enable_thinking must be set to false for non-streaming calls")
    return call_or_answer(body, reasoning_content=REASONING)


def gemini(path, body):
    if not (made := [call for one in body["messages"] for call in one.get("tool_calls", [])]):
        signed = {"index": 0, **CALL, "extra_content": {"google": {"thought_signature": "sealed"}}}
        return chat(body, {"tool_calls": [signed]}, finish="tool_calls")
    if not all("extra_content" in call for call in made):
        return refusal("Function call is missing a thought_signature in functionCall parts.")
    return call_or_answer(body)


def openai(path, body):
    """One of its newest models, there or at Azure."""
    if "max_tokens" in body:
        return refusal(
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
        )
    if path.endswith("/responses"):
        return _responses(body)
    if body.get("tools"):
        return refusal(
            "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        )
    return call_or_answer(body)


def _responses(body):
    if any(item.get("type") == "reasoning" and not item.get("encrypted_content") for item in body["input"]):
        return refusal("Item with id 'rs_1' not found. Items are not persisted when `store` is set to false.", 404)
    if body.get("tools") and body["input"][-1].get("type") != "function_call_output":
        sealed = "sealed" if "reasoning.encrypted_content" in body.get("include", []) else None
        output = [
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": sealed},
            {"type": "function_call", "id": "fc_1", "call_id": "call_1", **CALL["function"]},
        ]
    else:
        text = {"type": "output_text", "text": ANSWER, "annotations": []}
        output = [{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [text]}]
    whole = {"id": "resp_1", "object": "response", "created_at": 1, "model": body["model"], "output": output}
    if not body.get("stream"):
        return Reply(json.dumps({**whole, "status": "completed"}))
    steps = [{"type": "response.created", "response": {**whole, "output": [], "status": "in_progress"}}]
    for index, item in enumerate(output):
        at = {"output_index": index, "item_id": item["id"]}
        empty = {name: type(item[name])() for name in ("arguments", "content") if name in item}
        steps.append({"type": "response.output_item.added", **at, "item": {**item, **empty}})
        if item["type"] == "message":
            steps.append({"type": "response.output_text.delta", **at, "content_index": 0, "delta": ANSWER})
        elif item["type"] == "function_call":
            steps.append({"type": "response.function_call_arguments.delta", **at, "delta": item["arguments"]})
        steps.append({"type": "response.output_item.done", **at, "item": item})
    return events(*steps, {"type": "response.completed", "response": {**whole, "status": "completed"}})


@dataclass
class Ollama:
    """A word is a token. It answers with the first word that it read, so that a cut shows."""

    trained_for: int = 131072
    has_own_api: bool = True

    def __call__(self, path, body):
        if path == "/v1/chat/completions":
            return chat(body, {"content": self._first_word(body, 4096)}, system_fingerprint="fp_ollama")
        if not self.has_own_api:
            return Reply("404 page not found", 404)
        if path == "/api/version":
            return Reply('{"version":"0.12.0"}')
        if path == "/api/show":
            about = {"general.architecture": "qwen3", "qwen3.context_length": self.trained_for}
            return Reply(json.dumps({"model_info": about}))
        if body.get("tools") and body["messages"][-1]["role"] != "tool":
            message = {"tool_calls": [{"function": {"name": "search", "arguments": {"query": "年假"}}}]}
        else:
            message = {"content": self._first_word(body, min(self.trained_for, body["options"].get("num_ctx", 4096)))}
        lines = [{"message": {"thinking": REASONING}}, {"message": message}, {"done": True, "done_reason": "stop"}]
        return Reply("\n".join(map(json.dumps, lines)), kind="application/x-ndjson")

    def _first_word(self, body, window):
        return " ".join(one["content"] for one in body["messages"]).split()[-window:][0]


class VendorServer:
    """`vendor` gives the reply to a path and a body."""

    def __init__(self, vendor):
        self.requests = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.vendor, self._server.requests = vendor, self.requests
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        self.server.requests.append(body)
        reply = self.server.vendor(self.path, body)
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.kind)
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(reply.text.encode())

    do_GET = do_POST
