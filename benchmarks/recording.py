"""Keeps the local model's replies on disk, so that no request is computed twice.

Requests carry a seed. Arms that send the same one therefore share the reply, which pairs them,
and a benchmark that was cut off goes on from its last call. A kept reply still counts as a call.
"""

import hashlib
import json
import os
import re
import threading
from pathlib import Path

from selfmend.backends.local.engine import Engine, load_engine
from selfmend.backends.specs import open_backend

_generate = Engine.generate


def record_model(agent: str, results: Path, slots: int) -> Path:
    """Keeps the agent's replies, and lets a local model take several calls. Returns its folder."""
    folder = results / re.sub(r"[^\w.]+", "-", open_backend(agent).name.rpartition("/")[2])[:80]
    record_replies(folder / "replies")
    if agent == "local" and (file := Path(os.getenv("SELFMEND_LOCAL_MODEL", ""))).is_file():
        load_engine(file, slots)
    return folder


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
