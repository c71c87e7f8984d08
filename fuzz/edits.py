"""A reply makes all of its edits, inside the project, or raises `EditError` and makes none."""

import os
import shutil

from selfmend.code.edits.editor import Focus, apply_edits
from selfmend.code.edits.pending import EditError
from selfmend.code.syntax import fingerprint

CART = b'''"""Carts."""
import math

RATE = 2; LIMIT = 9


class Cart:
    """Holds prices."""

    @property
    def total(self):
        """With tax."""
        return sum(self.prices) * RATE

    def clear(self): self.prices = []


def tax(price):
    key = "hunter2"
    return math.floor(price)
'''
FILES = {
    "cart.py": CART,
    "lib/sum.js": b"const a = require('a');\r\n\r\nfunction sum(x) {\r\n\treturn x;\r\n}",
    "notes.txt": "caf\xe9\n".encode("latin-1"),
}
FOCUSES = {
    b"?": Focus("cart.py", others=("lib/sum.js",)),
    b"!": Focus("cart.py", "Cart.total", prefilled=True),
    b"%": Focus("cart.py", lines=range(3, 4), prefilled=True),
}
SEEDS = [
    b"cart.py\n```python\n" + CART.replace(b"floor", b"ceil") + b"print(tax(1))\n```\n",
    b"?Here:\n```python\nfrom os import sep\n\n@cache\ndef tax(price):\n    return half(sep)\n\n"
    b"def half(x): return x / 2\n```\n",
    b"?```py\n# cart.py\nclass Cart:\n    # ... rest unchanged\n    def add(self, x):\n"
    b'        return """a\nb"""\n```\n',
    b"!```python\n    def total(self):\n        return 0\n",
    b"%```python\nRATE = 3\n",
    b"?Update `sum.js`:\n~~~js\nimport b from 'b';\nfunction sum(x) {\n  return x + 1;\n}\n~~~\n",
    b'cart.py\n<<<<<<< SEARCH\nkey = "[redacted]"\nreturn math.floor(price)\n=======\n'
    b"return price\n>>>>>>> REPLACE\n",
    b"```diff\n--- a/cart.py\n+++ b/cart.py\n@@ -2,2 +2,2 @@\n-import math\n+import os\n \n"
    b'--- /dev/null\n+++ "b/new/\\303\\251.py"\n@@ -0,0 +1 @@\n+x = 1\n```\n',
    b"<think>../a.py</think>diff --git a/notes.txt b/n.md\nrename from notes.txt\nrename to n.md\n"
    b"--- a/lib/sum.js\n+++ /dev/null\n",
]


def check(data, folder):
    project = folder / "around" / "project"
    if not project.exists():
        (project / "lib").mkdir(parents=True)
        for name, content in FILES.items():
            (project / name).write_bytes(content)
    focus = FOCUSES.get(data[:1])
    try:
        changed = apply_edits(data[bool(focus) :].decode(errors="replace"), project, focus)
    except EditError:
        changed = []
    finally:
        now = {
            os.path.relpath(path, project): path.read_bytes()
            for path in project.parent.rglob("*")
            if path.is_file()
        }
        if now != FILES:
            shutil.rmtree(project.parent)
    assert changed == sorted(name for name in now | FILES if now.get(name) != FILES.get(name))
    assert not any(name.startswith(("../", ".git/")) for name in changed)
    assert not changed or fingerprint({name: now.get(name) for name in changed})
    return bool(changed)
