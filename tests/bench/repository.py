"""A repository with a past: functions that were wrong, and the commits that mended them."""

from tests.support.files import write_files
from tests.support.repositories import git

CHECK = "python -m unittest"
RIGHT = {"double": "n + n", "square": "n * n", "negate": "0 - n"}


def source(name, body=None):
    return f"def {name}(n):\n    return {body or RIGHT[name]}\n"


def tests_of(name):
    pairs = [(n, eval(RIGHT[name])) for n in (3, 4)]
    cases = (f"    def test_{n}(self): self.assertEqual({name}({n}), {got})\n" for n, got in pairs)
    return f"import unittest\nfrom {name} import *\n\nclass T(unittest.TestCase):\n{''.join(cases)}"


tests_of.__test__ = False


def commit(folder, message, files):
    write_files(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message, "--allow-empty")
    return git(folder, "rev-parse", "HEAD").strip()


def begin(folder, files=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-qb", "main")
    wrong = {f"{name}.py": source(name, "n") for name in RIGHT}
    commit(folder, "Start", {**wrong, ".gitignore": "dist/\n.venv/\n", **(files or {})})
    return folder


def mend(folder, name, message=None):
    files = {f"{name}.py": source(name), f"test_{name}.py": tests_of(name)}
    return commit(folder, message or f"Mend {name}", files)


def knowing(*names):
    """An agent that can mend only these functions."""

    def agent(prompt):
        agent.prompts.append(prompt)
        name = next((one for one in names if f"test_{one}.T" in prompt), None)
        return f"{name}.py\n```python\n{source(name)}```" if name else "I cannot tell."

    agent.prompts, agent.__qualname__ = [], "+".join(names) or "nothing"
    return agent
