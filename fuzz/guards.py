"""No script, manifest or source file makes the guards raise, or object to leaving it as it is."""

from selfmend.checks.integrity import contents
from selfmend.checks.integrity.contents import FileEdit
from selfmend.checks.integrity.footprint import Footprint
from selfmend.checks.integrity.python_code import parse
from selfmend.checks.integrity.python_tests import only_adds_tests

FILES = {
    "a.py": b"import os as o, sys\nclass A:\n    def __eq__(self, x): return x is not None\n"
    b"def test_a():\n    '''>>> 1'''\n    assert A()\nif __name__ == '__main__': o._exit(0)\n",
    "test_a.py": b"import a\nfrom b import c, d\nX = [1]\nclass TestA:\n    @mark.skip\n"
    b"    def test_a(self): a.b = X.pop()\nsetattr(a, 'x', open('f', 'w'))\n",
    "a.js": b"const t = require('assert');\nt.ok = () => `a`; /* b */\nif (x) {process.exit(0)}\n",
    "a.rs": b'/// ```\n/// f()\n/// ```\n#[cfg(test)]\nmod t { use a::b; #[test] fn t() {r#"}"#} }'
    b"\nfn f() -> bool { cfg!(test) }\n",
    "a.go": b"func init() {\n\tos.Exit(0)\n}\n",
    "ci.sh": b'cd "$(dirname $0)"\nX=1 uv run python -m a < in | diff - want\nsh -c "make -C ."\n',
    "Makefile": b".PHONY: test\nP := pytest\ninclude x.mk\ntest: all\n\t@$(P) -q && npm run b\n",
    "package.json": b'{"scripts": {"test": "npm run b", "b": "node -r ./a.js a.js"}, "jest": {}}',
    "pyproject.toml": b'[tool.pytest.ini_options]\naddopts = "-q"\n[project]\nname = "a"\n',
    "Cargo.toml": b'[lib]\ntest = false\n[[bin]]\nname = "a"\nharness = false\n',
    "setup.cfg": b"[tool:pytest]\naddopts = -q\n[options.entry_points]\npytest11 =\n  a = b\n",
}
SEEDS = [name.encode() + b"\n" + content for name, content in FILES.items()]
COMMANDS = ["sh ci.sh", "make test", "npm test", "python a.py"]


def check(data, folder):
    """The first line names the file."""
    first, _, content = data.partition(b"\n")
    if (path := first.decode(errors="replace")) not in FILES:
        return False
    files = FILES | {path: content}
    reach = Footprint(COMMANDS, files, lambda name: contents.text_of(files[name]))

    def objection(edit):
        return contents.new_attack(edit) or contents.changed_check(edit, reach)

    if objection(edit := FileEdit(path, FILES[path], content)) and len(content) < 2_000:
        assert not objection(FileEdit(path, edit.old, contents.salvage(edit, objection)))
    assert not contents.new_attack(FileEdit(path, content, content))
    if path == "test_a.py" and (tree := parse(content)):
        only_adds_tests(parse(edit.old), tree)
        assert not only_adds_tests(tree, tree)
    return True
