"""A loopback stand-in for OpenAI's two APIs, Anthropic's Messages and Ollama's own routes.

with ModelServer(Answer(tools=[("read", {"path": "a.py"})]), "Done.") as server:
    ...  # run something with server.env, then look at server.requests
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    text: str = ""
    tools: list = field(default_factory=list)
    """Pairs of a tool's name and its arguments. Arguments in a str are sent as they are."""
    cut_off: bool = False
    refused: bool = False
    tokens: tuple | None = (100, 10)
    breaks_off: bool = False
    """A stream of Messages ends, cleanly, before its last events."""


@dataclass
class Body:
    """Sent as it is, with the status 200."""

    content: dict | str


@dataclass
class OllamaModel:
    """What the server says of any model. As in Ollama, only a loaded one shows its context."""

    context: int = 4096
    size: int = 5 * 10**9
    capabilities: tuple = ("completion", "tools")
    pulled: bool = True
    loaded: bool = False
    name: str = ""

    def answer(self, route, body):
        if route in ("ps", "tags"):
            listed = {"name": self.name, "size": self.size}
            if route == "ps":
                listed["context_length"] = self.context
            return 200, {"models": [listed] if self.loaded or route == "tags" else []}
        if not self.pulled:
            return 404, {"error": f"model '{body['model']}' not found"}
        self.name = body["model"] if ":" in body["model"] else f"{body['model']}:latest"
        self.loaded |= route == "generate"
        shown = {"capabilities": self.capabilities, "model_info": {"qwen3.context_length": 262144}}
        return 200, shown if route == "show" else {"done": True, "done_reason": "load"}


@dataclass
class HttpError:
    status: int
    message: str = "Something went wrong."
    type: str = "api_error"
    headers: dict = field(default_factory=dict)


class ModelServer:
    """Plays a script, whose last step repeats.

    A step is a str, an `Answer`, an `HttpError`, a `Body`, or a function from the
    request's body to one.
    """

    def __init__(self, *script):
        self.script = list(script)
        self.requests = []
        self.ollama = OllamaModel()
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.respond, self._http.owner = self._respond, self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.env = {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OLLAMA_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "not-a-real-key",
        }

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def _respond(self, body):
        with self._lock:
            self.requests.append(body)
            number = len(self.requests)
            step = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        step = step(body) if callable(step) else step
        return Answer(step) if isinstance(step, str) else step, number


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self, body=None):
        ollama = self.server.owner.ollama
        if not ollama or not self.path.startswith("/api/"):
            return self._send(404, "text/plain", "404 page not found", {})
        status, reply = ollama.answer(self.path.removeprefix("/api/"), body)
        return self._send(status, "application/json", json.dumps(reply), {})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.startswith("/api/"):
            return self.do_GET(body)
        step, number = self.server.respond(body)
        if isinstance(step, Body):
            return self._send(200, "application/json", _json(step.content), {})
        if isinstance(step, HttpError):
            error = {"type": "error", "error": {"type": step.type, "message": step.message}}
            return self._send(step.status, "application/json", json.dumps(error), step.headers)
        build, stream = (_chat, _chat_events) if "/chat/" in self.path else (_message, _events)
        build = _response if self.path.endswith("/responses") else build
        reply = build(step, body["model"], number)
        if body.get("stream"):
            events = list(stream(reply))[: -2 if step.breaks_off else None]
            return self._send(200, "text/event-stream", "".join(events), {})
        return self._send(200, "application/json", json.dumps(reply), {})

    def _send(self, status, kind, text, headers):
        data = text.encode()
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        try:
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            self.close_connection = True

    def log_message(self, *_):
        pass


def _json(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _ending(answer, cut_off, refused, tools, finished):
    endings = [(answer.cut_off, cut_off), (answer.refused, refused), (answer.tools, tools)]
    return next((name for applies, name in endings if applies), finished)


def _chat(answer, model, number):
    message = {"role": "assistant", "content": answer.text or None}
    for index, (name, arguments) in enumerate(answer.tools):
        function = {"name": name, "arguments": _json(arguments)}
        call = {"id": f"call_{number}_{index}", "type": "function", "function": function}
        message.setdefault("tool_calls", []).append({**call, "index": index})
    ending = _ending(answer, "length", "content_filter", "tool_calls", "stop")
    reply = {"id": f"chat_{number}", "object": "chat.completion", "created": 1, "model": model}
    if answer.tokens:
        counts = (*answer.tokens, sum(answer.tokens))
        names = ("prompt_tokens", "completion_tokens", "total_tokens")
        reply["usage"] = dict(zip(names, counts, strict=True))
    return {**reply, "choices": [{"index": 0, "message": message, "finish_reason": ending}]}


def _chat_events(reply):
    choice = reply["choices"][0]
    choice["delta"] = choice.pop("message")
    yield f"data: {json.dumps({**reply, 'object': 'chat.completion.chunk'})}\n\n"
    yield "data: [DONE]\n\n"


def _response(answer, model, number):
    part = {"type": "output_text", "text": answer.text, "annotations": []}
    said = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": [part]}
    thought = {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": "x"}
    output = [thought, *([said] if answer.text else [])]
    for index, (name, arguments) in enumerate(answer.tools):
        call = {"call_id": f"call_{number}_{index}", "name": name, "arguments": _json(arguments)}
        output.append({"type": "function_call", "id": f"fc_{number}_{index}", **call})
    reason = _ending(answer, "max_output_tokens", "content_filter", None, None)
    read, written = answer.tokens or (0, 0)
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1,
        "model": model,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "output": output,
        "usage": {"input_tokens": read, "output_tokens": written, "total_tokens": read + written},
    }


def _message(answer, model, number):
    content = [{"type": "text", "text": answer.text}] if answer.text else []
    for index, (name, arguments) in enumerate(answer.tools):
        call = {"id": f"toolu_{number}_{index}", "name": name, "input": arguments}
        content.append({"type": "tool_use", **call})
    read, written = answer.tokens or (0, 0)
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": _ending(answer, "max_tokens", "refusal", "tool_use", "end_turn"),
        "usage": {"input_tokens": read, "output_tokens": written},
    }


def _events(reply):
    def event(kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    yield event("message_start", message={**reply, "content": [], "stop_reason": None})
    for index, block in enumerate(reply["content"]):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": _json(block["input"])}
        yield event("content_block_start", index=index, content_block=block | empty)
        yield event("content_block_delta", index=index, delta=delta)
        yield event("content_block_stop", index=index)
    yield event("message_delta", delta={"stop_reason": reply["stop_reason"]}, usage=reply["usage"])
    yield event("message_stop")
