"""A loopback model that speaks Anthropic's Messages API and OpenAI's Responses API by script."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.client_steps import Fail, Hang, Say, Tool, UsageLimit

FRESH_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 1000, 200, 50
TOKENS_PER_TURN = FRESH_TOKENS + CACHED_TOKENS + OUTPUT_TOKENS


class MockModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.outside_hosts = []
        self.hanging = threading.Event()
        self.closing = threading.Event()
        self._steps = deque([Say("Done.")])
        self._failed_session = None

    def script(self, *steps):
        """Answer each call with the next step, and with the last one from then on.

        A failure lasts for one run of the client, however often the client retries.
        """
        self._steps = deque(steps)
        self._failed_session = None

    def next_step(self, session):
        if self._failed_session not in (None, session):
            self._failed_session = None
            self._advance()
        step = self._steps[0]
        if isinstance(step, Fail | UsageLimit):
            self._failed_session = session
        else:
            self._advance()
        return step

    def _advance(self):
        if len(self._steps) > 1:
            self._steps.popleft()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        """As the clients' proxy, the mock stops whatever they would send elsewhere."""
        self.server.outside_hosts.append(self.path)
        self.send_error(403)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        if path not in ("/v1/messages", "/v1/responses"):
            self.send_error(404)
            return
        self.server.requests.append(body)
        step = self.server.next_step(body.get("prompt_cache_key") or str(body.get("metadata")))
        call_id = f"call_{len(self.server.requests)}"
        if isinstance(step, Hang):
            self.server.hanging.set()
            self.server.closing.wait()
        elif isinstance(step, Fail | UsageLimit):
            status, error, headers = _failure(step)
            self._send(status, json.dumps({"type": "error", "error": error}), headers)
        else:
            speak = _messages if path == "/v1/messages" else _responses
            events = speak(step, call_id, body)
            stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
            self._send(200, stream, {"Content-Type": "text/event-stream"})

    def _send(self, status, text, headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, str(value))
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass


def _failure(step):
    if isinstance(step, Fail):
        kinds = {401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}
        error = {"type": kinds.get(step.status, "api_error"), "message": step.message}
        return step.status, error, step.headers
    error = {"type": "usage_limit_reached", "message": "Limited.", "resets_at": step.resets_at}
    headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": step.resets_at,
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }
    return 429, error, headers


def _messages(step, call_id, body):
    model, tools = body["model"], [tool["name"] for tool in body.get("tools", ())]
    shell = "bash" if "bash" in tools else "Bash"  # OpenCode's, or Claude Code's.
    usage = {"input_tokens": FRESH_TOKENS, "cache_read_input_tokens": CACHED_TOKENS}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": model}
    message |= {"content": [], "usage": {**usage, "output_tokens": 1}}
    yield {"type": "message_start", "message": message}
    blocks = []
    if text := getattr(step, "text", ""):
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": text}))
    if not isinstance(step, Say):
        tool = step if isinstance(step, Tool) else Tool(shell, {"command": step.command})
        start = {"type": "tool_use", "id": call_id, "name": tool.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(tool.arguments)}
        blocks.append((start, delta))
    for index, (start, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    end = {"stop_reason": "end_turn" if isinstance(step, Say) else "tool_use"}
    yield {"type": "message_delta", "delta": end, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield {"type": "message_stop"}


def _responses(step, call_id, body):
    response = {"id": f"resp_{call_id}", "model": body["model"]}
    yield {"type": "response.created", "response": response}
    if text := getattr(step, "text", ""):
        content = [{"type": "output_text", "text": text}]
        item = {"type": "message", "id": f"msg_{call_id}", "role": "assistant", "content": content}
        yield {"type": "response.output_item.done", "item": item}
    if not isinstance(step, Say):
        tool = step if isinstance(step, Tool) else Tool("exec_command", {"cmd": step.command})
        item = {"type": "function_call", "call_id": call_id, "name": tool.name}
        item["arguments"] = json.dumps(tool.arguments)
        yield {"type": "response.output_item.done", "item": item}
    usage = {
        "input_tokens": FRESH_TOKENS + CACHED_TOKENS,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": TOKENS_PER_TURN,
    }
    yield {"type": "response.completed", "response": {**response, "usage": usage}}
