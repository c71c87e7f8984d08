"""An ACP agent that plays the steps in a JSON file, and logs what it is sent beside that file."""

import json
import sys
from pathlib import Path

script = json.loads(Path(sys.argv[1]).read_text())
OPTIONS = [
    {"optionId": kind, "kind": kind, "name": kind}
    for kind in ("allow_always", "allow_once", "reject_once")
]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    line = sys.stdin.readline() or sys.exit()
    with Path(sys.argv[1]).with_suffix(".log").open("a") as log:
        log.write(line)
    return json.loads(line)


def play(steps, result):
    for step in steps:
        match step:
            case {"sessionUpdate": _}:
                send(method="session/update", params={"sessionId": "s", "update": step})
            case {"ask": call}:
                params = {"sessionId": "s", "toolCall": call, "options": OPTIONS}
                send(id="p", method="session/request_permission", params=params)
                receive()
            case {"print": text}:
                print(text, flush=True)
            case {"exit": words}:
                sys.exit(words)
            case "wait":
                receive()
                result = {"stopReason": "cancelled"}
            case _:
                return step
    return {"result": result}


RESULTS = {
    "initialize": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}},
    "session/new": {"sessionId": "s"},
    "session/prompt": {"stopReason": "end_turn"},
}
while True:
    message = receive()
    if "id" in message:
        method = message["method"]
        send(id=message["id"], **play(script.get(method, ()), RESULTS.get(method, {})))
