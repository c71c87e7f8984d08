import itertools
import subprocess
import sys
import traceback

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfmend import UsageError, classify, group_errors
from selfmend.tuning.grouping import merge, signature

NAMES = ["alice", "bob", "root", "deploy", "maria", "chen", "guest", "testing"]
HOSTS = ["orion", "vega", "gateway", "mailhub", "lyra", "atlas", "rigel", "hydra"]


def key(message):
    return group_errors([message])[0]


@pytest.mark.parametrize(
    ("form", "values"),
    [
        ("Lost {}", ["10.0.0.1:80", "db.example.org", "fe80::ab:cd", "localhost", "node7"]),
        ("Closed {}:443", ["www.example.com", "ssl.example.com", "dns.example.org"]),
        ("Cannot load {}", ["/etc/app", r"C:\Temp\x", "./out", "notes.txt", "s3://b/k?x=y"]),
        ("Sent {} in all", ["1 byte", "3.4 KB", "2048 bytes (2 KiB)", "7"]),
        ("Took {} to answer", ["<1 ms", "3 seconds", "2m10s", "00:04"]),
        ("Last seen {}", ["Mon Jan  4 10:00:01 UTC 2021", "2021-10-15T23:10:11Z", "3 May 2020"]),
        ("Replicas [{}] lag", ["1", "1, 2, 3"]),
        ("Request {} was dropped", ["req_011CTx9", "deadbeefcafe", "0x1F", "#12"]),
        ("Skipped, cached: {}", ["true", "False", "null"]),
        ("Refused user={} tty=x", ["bob", "", '"Ann Lee"', "ROOT"]),
        ("KeyError: '{}'", ["name", "billing", "input", "API_KEY"]),
        ("第{}次请求失败", ["1", "23"]),
        ("{}Disk is slow", ["", "\x1b[31m", " \n"]),
    ],
)
def test_a_value_known_by_its_form_is_masked_in_a_lone_message(form, values):
    assert len({key(form.format(value)) for value in values}) == 1


@pytest.mark.parametrize(
    ("messages", "template"),
    [
        ([f"No quota for user {n} here" for n in NAMES[:2]], "No quota for user <*> here"),
        ([f"{host} has left the ring" for host in HOSTS], "<*> has left the ring"),
        (["Lease for vega ran out", "Lease for 10.0.0.1 ran out"], "Lease for <*> ran out"),
        (
            [f"Mail from {n} was held at {h}" for n, h in zip(NAMES, HOSTS, strict=True)],
            "Mail from <*> was held at <*>",
        ),
        (
            [f"Mail from {n} was held at {h}" for n, h in itertools.product(NAMES, HOSTS)],
            "Mail from <*> was held at <*>",
        ),
        (["Sync stalled", "Sync stalled (attempt 2 of 5)", "Sync stalled: 12"], "Sync stalled"),
        (["Skipped 1 row", "Skipped 2 rows"], "Skipped <*> row"),
    ],
)
def test_plain_words_and_optional_suffixes_are_learnt_from_other_messages(messages, template):
    assert set(group_errors(messages)) == {f"other: {template}"}


@pytest.mark.parametrize(
    ("form", "values"),
    [
        ("HTTP {} from the server", [200, 400, 401, 404, 422, 429, 500, 503]),
        ('{{"error": {{"code": {}}}}}', [400, 404, 500, 502]),
        ("{} Server Error: for url: https://example.com", [500, 502, 503]),
        ("Command 'x' returned non-zero exit status {}.", [1, 2, 3, 127, 137, -9]),
        ("The tool exited with {}", [1, 2]),
        ("Done, exitCode={}", [1, 2]),
        ("make: *** [all] Error {}", [1, 2]),
        ("[Errno {}] Odd", [5, 6]),
        ("Call failed, got={}", ["ENOENT", "EISDIR", "ENOTDIR", "EXDEV", "ELOOP"]),
        ("main.ts: error {}: wrong type", ["TS2322", "TS2345"]),
        ("Worker died of {}", ["SIGTERM", "SIGHUP"]),
        ("{}Error: bad thing in the job", ["Value", "Type", "Key", "Index", "Lookup", "Runtime"]),
        ("The nightly job has {} now", ["started", "stopped", "paused", "failed", "finished"]),
        ("Could not {} the block on disk", ["read", "write", "open", "close", "delete"]),
        ("Job is in state '{}'", ["idle", "held"]),
        ("10.0.0.1 {} /a", ["GET", "POST", ""]),
        ("Job ended, reason={}", ["evicted", "drain"]),
        ("Could not parse the {}", ["invoice", "receipt"]),
        ("Login refused for {} 10.0.0.1", ["", "anonymous"]),
        ("Rate limit reached. Try again in {}h", [0, 12]),
    ],
)
def test_different_failures_stay_apart(form, values):
    assert len(set(group_errors([form.format(value) for value in values]))) == len(values)


def raised(source):
    try:
        exec(source, {})
    except Exception:
        return traceback.format_exc()
    raise AssertionError("The source raised nothing.")


WRAPPED = "try: {}\nexcept Exception as error: raise RuntimeError('{}') from error"


def test_python_tracebacks_are_grouped_by_their_cause_and_not_their_frames():
    messages = [
        "KeyError: 'a'",
        raised("{}['b']"),
        raised("def deep(): {}['c']\ndeep()").replace("\n", "\r\n"),
        raised(WRAPPED.format("{}['d']", "The job failed")),
        raised(WRAPPED.format("{}['e']", "No report")),
        raised("raise ExceptionGroup('tasks', [KeyError('f')])"),
        raised(WRAPPED.format("[][0]", "The job failed")),
        raised("try: {}['g']\nexcept KeyError: [][0]"),
    ]

    assert [each.partition(": ")[2] for each in group_errors(messages)] == [
        *["KeyError: '<*>'"] * 6,
        "IndexError: list index out of range",
        "IndexError: list index out of range while handling KeyError",
    ]


def test_a_code_in_a_quoted_source_line_is_not_the_failures(tmp_path):
    (tmp_path / "a.py").write_text("dict(status=503)['a']")
    ran = subprocess.run([sys.executable, "a.py"], cwd=tmp_path, capture_output=True, text=True)

    assert "status=503" in ran.stderr
    assert key(ran.stderr) == key("KeyError: 'b'")


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (
            'Exception in thread "main" java.lang.RuntimeException: job\n\tat a.B.c(B.java:1)\n'
            "Caused by: java.io.IOException: bad header\n\tat a.D.e(D.java:9)\n\t... 3 more",
            "java.io.IOException: bad header",
        ),
        (
            "/app/a.js:3\n  x();\n  ^\n\nTypeError: x is not a function\n    at f (/app/a.js:3:3)",
            "TypeError: x is not a function",
        ),
        (
            "Error: job\n    at a.js:1:1 {\n  [cause]: Error: bad header\n      at b.js:1:1",
            "Error: bad header",
        ),
        (
            "panic: assignment to entry in nil map\n\ngoroutine 1 [running]:\nmain.main()",
            "panic: assignment to entry in nil map",
        ),
        (
            "thread 'main' panicked at src/main.rs:2:5:\nbad header\nnote: run with …",
            "panicked: bad header",
        ),
        ("Error: job\n\nCaused by:\n    0: loading\n    1: bad header\n", "bad header"),
        ("    def test_a():\n>       f()\nE       ValueError: odd\n\na.py:2", "ValueError: odd"),
        ('  File "a.py", line 1\n    def f(\n         ^\nSyntaxError: odd', "SyntaxError: odd"),
        ("Building a\nBuilding b\nerror: bad header\nCleaning up\n", "error: bad header"),
    ],
)
def test_other_programs_output_is_grouped_by_its_cause(output, cause):
    assert key(output).partition(": ")[2] == cause


def test_a_key_reads_as_kind_codes_and_template():
    message = "Error code: 429 - Rate limit reached for gpt-4o in org-a1b2. Try again in 20s."

    assert key(message) == (
        "rate_limit 429: Error code: <*> - Rate limit reached for <*> in <*>. Try again in <*>"
    )


def test_a_learnt_key_outlasts_further_messages():
    early = [f"Mail for {name} was held" for name in NAMES[:4]]
    later = [f"Mail for {name} was {fate}" for name in NAMES for fate in ("held", "sent", "lost")]

    assert group_errors(early + later)[:4] == group_errors(early)


PIECES = [
    *NAMES[:4],
    *["user", "for", "failed", "status", "exit code", "HTTP", "error", "signal", "timed out"],
    *["Rate limit reached, retry in", "KeyError:", "tests failed", "\n", "(x)", "a=b", "<*>"],
    *["0", "9", "12h", "127", "137", "401", "429", "503", "x509", "deadbeef12", "'a'", "/tmp/a"],
]
MESSAGE = st.lists(st.sampled_from(PIECES), max_size=6).map(" ".join) | st.text()


@given(st.lists(MESSAGE, max_size=30), st.randoms())
def test_order_and_repeats_make_no_difference(messages, random):
    keys = dict(zip(messages, group_errors(messages), strict=True))
    shuffled = messages + messages[:5]
    random.shuffle(shuffled)

    assert group_errors(shuffled) == [keys[message] for message in shuffled]


@given(st.lists(MESSAGE, max_size=30))
def test_a_key_starts_with_its_messages_kind(messages):
    kinds = [each.partition(":")[0].split()[0] for each in group_errors(messages)]

    assert kinds == [classify(message).kind for message in messages]


@given(st.lists(MESSAGE, max_size=30))
def test_stored_signatures_merge_to_the_same_keys(messages):
    stored = [signature(message) for message in messages]
    keys = merge(stored)

    assert [keys[each] for each in stored] == group_errors(messages)


@pytest.mark.parametrize(
    "unit", ["a", "AAaaa", "a.", "(1", "a=", '  File "x"\n', "\0\ud800", "ab "]
)
def test_a_huge_or_hostile_message_gets_a_short_printable_key(unit):
    for count in (100, 1_000_000):
        found = key(unit * count + "_")

        assert len(found) < 500
        assert found.isprintable()


def test_one_message_in_place_of_a_list_is_refused():
    with pytest.raises(UsageError, match="list of messages"):
        group_errors("Timed out")
