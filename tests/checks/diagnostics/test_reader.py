"""The reader, on what real tools printed (in `samples/`) and on layouts like theirs."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfmend.checks.diagnostics import reader
from selfmend.checks.diagnostics.reader import DiagnosticReader
from tests.support.checking import scrubber
from tests.support.files import write_files

SAMPLES = Path(__file__).parent / "samples"
FILES = "a.py bad.py a.c a.h bad.c A.java src/lib.rs a.go a.ts bad.ts a.js bad.js Makefile a.sh"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diagnostics") / "my project"
    write_files(folder, dict.fromkeys([*FILES.split(), "my app/é.py"], "x\n"))

    def run(text):
        found = DiagnosticReader()
        for line in text.replace("{root}", str(folder)).split("\n"):
            found.feed(line)
        return found.result(scrubber(folder))

    return run


def sample(name):
    return (SAMPLES / f"{name}.txt").read_text()


@pytest.mark.parametrize(
    ("tool", "path", "errors", "warnings", "words"),
    [
        ("mypy", "a.py", [2, 7, 9, 10, 10], [], "Liskov"),
        ("mypy-pretty", "a.py", [2, 7, 9, 10, 10], [], "not defined"),
        ("pyright", "a.py", [7, 9, 10], [], "reportReturnType"),
        ("ruff", "a.py", [1, 1, 10], [], "help: Organize imports"),
        ("ruff-concise", "a.py", [1, 1, 10], [], "F821 Undefined"),
        ("ruff-grouped", "a.py", [1, 1, 10], [], "F821 Undefined"),
        ("ruff-github", "a.py", [1, 1, 10], [], "F821 Undefined"),
        ("eslint", "a.js", [2, 2], [1], "no-undef"),
        ("oxlint", "a.js", [1, 2], [], "statement is not allowed"),
        ("biome", "a.js", [1, 2, 2], [], "Using == may be unsafe"),
        ("tsc", "a.ts", [1, 2, 3], [], "are incompatible"),
        ("tsc-pretty", "a.ts", [1, 2, 3], [], "are incompatible"),
        ("cargo", "src/lib.rs", [3, 4], [], "expected `i32`, found `&str`"),
        ("clippy", "src/lib.rs", [1, 2, 3, 3], [], "using `is_empty`"),
        ("go", "a.go", [3, 4], [], "not used: x"),
        ("go-vet", "a.go", [4, 5], [], "wrong type string"),
        ("gcc", "a.c", [4, 5], [3], "declared here"),
        ("javac", "A.java", [2, 3], [], "variable y"),
    ],
)
def test_a_real_tools_diagnostics_are_each_read_once(read, tool, path, errors, warnings, words):
    found = read(sample(tool))

    assert (found.errors, found.warnings.total()) == ({path: len(errors)}, len(warnings))
    assert sorted(one.line for one in found.kept if not one.warning) == errors
    assert [one.line for one in found.kept if one.warning] == warnings
    assert any(words in " ".join([one.message, *one.details]) for one in found.kept)
    assert not found.stopped
    assert not any(one.hides_others for one in found.kept)
    assert read(sample(tool) * 2).errors == found.errors


@pytest.mark.parametrize(
    "tool",
    ["mypy-syntax", "ruff-syntax", "gcc-syntax", "tsc-syntax", "eslint-syntax", "go-vet-types"],
)
def test_an_error_that_hides_others_is_known_for_one(read, tool):
    found = read(sample(tool))

    assert found.errors
    assert found.stopped or found.kept[0].hides_others


@pytest.mark.parametrize(
    "text",
    [
        "a.py:3: too long\r",
        "./a.py:3:too long",
        "a.py:3.1-3.9: too long",
        "a.py:3:1:3:9: too long",
        "a.py:3 too long",
        "a.py(3): too long",
        "a.py: line 3, col 1, too long",
        "[ERROR] {root}/a.py:[3,1] too long",
        "e: file://{root}/a.py:3:1 too long",
        "web:lint: ../a.py:3:1: too long",
        "my app/é.py:3: too long",
        "Checking...\n--> a.py:3:1\n  too long",
        "too long\n  ┌─ a.py:3:1\n  │\n3 │ x\n",
        "a.py:3:1\n  too long",
        "a.py:\n  3:1  too long",
        "In a.sh line 3:\ntoo long",
    ],
)
def test_other_layouts_are_read(read, text):
    assert [(one.line, one.message) for one in read(text).kept] == [(3, "too long")]


@pytest.mark.parametrize(
    "text",
    [
        "absent.py:3: error: not the project's",
        "/usr/lib/a.py:3: error: nor is this",
        "a.py:3: note: only a note",
        "a.py:3: AssertionError",
        "a.py:3: in helper",
        "  {root}/a.py:3: DeprecationWarning: old",
        '  File "a.py", line 3, in f',
        "    a.go:3: got 1, want 2",
        "    at f ({root}/a.js:3:1)",
        "{root}/a.js:3\n  throw new Error()",
        "thread 'a' panicked at src/lib.rs:3:1:\nassertion failed",
        "AssertionError: a.py:3: error: quoted",
        "make: *** [Makefile:3: lint] Error 1",
        "In file included from a.c:3:",
    ],
)
def test_other_mentions_of_a_place_are_no_diagnostics(read, text):
    assert read(text).kept == ()


def test_an_endless_report_is_counted_but_not_kept(read):
    found = read("".join(f"a.py:{n}: error: bad\n" for n in range(5_000)) + "a.c:1: error: last")

    assert found.errors == {"a.py": 5_000, "a.c": 1}
    assert len(found.kept) == reader.MAX_KEPT_OF_A_FILE + 1


PIECES = ["a.py", ":", "3", " ", "\n", "error", "note", "-->", "(", ")", ",", "|", "^", "\x1b[1m"]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join))
def test_no_output_before_a_diagnostic_hides_it(read, noise):
    assert read(f"{noise}\n\na.c:7:1: error: real").errors["a.c"] == 1
