"""What is read from a reply is bounded and can be stored; a reply without JSON is a ValueError."""

import json

from selfmend.core.reasoning import without_reasoning
from selfmend.core.replies import json_in
from selfmend.strategies import replies

SEEDS = [
    b'{"complexity": 3, "reason": "It is \\"small\\" \\u00e9.", "parts": [1.5e3, null, true]}',
    b'I mended the sum here.\n```json\n{"weaknesses": [{"location": "a.py:1"}]}\n```\nDone [1].',
    b'<think>{"draft": 1}</think>For {x} in [0, 1), it is {"a": {"b": ["}"]}}, I think.',
    b"**CANNOT:** the tests disagree\n=== ANSWER ===\n```\n[1, 2]\n```",
    b'--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-x = [1]\n+x = ["two"]\n\n{"changed": ["x.py"]}',
]


def check(data, folder):
    reply = data.decode(errors="replace")
    answer = without_reasoning(reply)
    assert without_reasoning(answer) == answer
    assert len(replies.solution(reply)) <= len(reply)
    assert len(replies.refusal(reply) or "") <= 1000
    assert "\n" not in replies.approach(reply, reply)
    try:
        value = json_in(reply)
    except ValueError:
        return False
    stored = json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    assert json_in(stored.decode()) == value
    return True
