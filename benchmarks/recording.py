"""Keeps the local model's replies on disk, so that no request is computed twice.

Requests carry a seed. Arms that send the same one therefore share the reply, which pairs them,
and a benchmark that was cut off goes on from its last call. A kept reply still counts as a call.
"""

import hashlib
import json
import threading
from pathlib import Path

from selfmend.backends.local.engine import Engine

_generate = Engine.generate


def record_replies(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    turns: dict[Path, threading.Lock] = {}

    def generate(engine, body, on_chunk, abandoned):
        if "seed" not in body:
            _generate(engine, body, on_chunk, abandoned)
            return
        file = folder / hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()
        with turns.setdefault(file, threading.Lock()):
            if not file.exists():
                chunks = []
                _generate(engine, body, chunks.append, abandoned)
                if abandoned():
                    return
                draft = file.with_suffix(".part")
                draft.write_text(json.dumps({"request": body, "chunks": chunks}))
                draft.replace(file)
        for chunk in json.loads(file.read_text())["chunks"]:
            on_chunk(chunk)

    Engine.generate = generate
