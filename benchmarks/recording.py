"""Keeps the local model's replies on disk, so that no request is computed twice.

Requests carry a seed. Arms that send the same one therefore share the reply, which pairs them,
and a benchmark that was cut off goes on from its last call. A kept reply still counts as a call.
"""

import hashlib
import json
from pathlib import Path

from selfmend.backends.local.engine import Engine

_generate = Engine.generate


def record_replies(folder: Path) -> list[float]:
    """Start keeping them. The list grows by the seconds that each reused reply first took."""
    reused: list[float] = []
    folder.mkdir(parents=True, exist_ok=True)

    def generate(engine, body, on_chunk, abandoned):
        if "seed" not in body:
            return _generate(engine, body, on_chunk, abandoned)
        file = folder / hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()
        known = file.exists()
        if not known:
            chunks = []
            _generate(engine, body, chunks.append, abandoned)
            if abandoned():
                return None
            draft = file.with_suffix(".part")
            draft.write_text(json.dumps({"request": body, "chunks": chunks}))
            draft.replace(file)
        for chunk in json.loads(file.read_text())["chunks"]:
            on_chunk(chunk)
            if known and (took := chunk.get("usage") and chunk.get("timings")):
                reused.append((took["prompt_ms"] + took["predicted_ms"]) / 1000)
        return None

    Engine.generate = generate
    return reused
