"""A column is read as its file means it, or its rows are refused."""

import json
import subprocess
from pathlib import Path

import pytest

from selfmend import Config, Observer, Outcome, UsageError
from selfmend.api import outcomes as api
from tests.support.client_steps import Fail, Run, Say

pytest_plugins = ["tests.support.clients"]

WHEN = "2026-03-31T12:00:00+00:00"
NANOS = 1_774_958_400 * 10**9


@pytest.fixture
def read(tmp_path):
    """Gives what was stored, and why the other rows were refused."""

    def read(text, *pairs, scale=None):
        (file := tmp_path / "log").write_text(text)
        ((_, intake),) = api.observe(tmp_path, [file], api.Layout.parse(pairs, scale))
        stored = Observer(Config(project=tmp_path)).load_outcomes(36_500)
        return stored, [problem.reason for problem in intake.problems]

    return read


@pytest.mark.parametrize(
    ("row", "field", "value"),
    [
        ({"Timestamp (UTC)": "2026-03-31 12:00"}, "timestamp", WHEN),
        ({"Time (UTC-5)": "07:00", "Date": "2026-03-31"}, "timestamp", WHEN),
        ({"created_at [Europe/Berlin]": "3/31/2026 2:00\u202fPM"}, "timestamp", WHEN),
        ({"start_time": WHEN}, "timestamp", WHEN),
        ({"date_utc": "46112,5"}, "timestamp", WHEN),
        ({"Latency (s)": "1.5"}, "duration_ms", 1_500),
        ({"time_ms": 45_000}, "duration_ms", 45_000),
        ({"Cost (cents)": 5}, "cost_usd", None),
        *(({"cost": cell}, "cost_usd", None) for cell in ("#N/A", "#DIV/0!", "#NAME?", "\xa0")),
    ],
)
def test_a_header_gives_the_unit(row, field, value):
    assert getattr(Outcome.from_dict(row), field) == value


@pytest.mark.parametrize("row", [{"time": 45_000}, {"Time (CST)": "2026-03-31 12:00"}])
def test_a_time_that_could_be_several_things_is_refused(row):
    with pytest.raises(UsageError, match="cannot be"):
        Outcome.from_dict(row)


def test_dates_under_an_unknown_name_wait_for_a_map(read):
    text = f"Opened,success\n{WHEN},no\n"

    stored, (reason,) = read(text)

    assert (stored, "--map 'timestamp=opened'" in reason) == ([], True)
    assert read(text, "timestamp=Opened")[0][0].timestamp == WHEN


def test_an_old_logs_row_without_a_time_is_not_todays(read):
    stored, _ = read(f"ts,success\n,no\n{WHEN},no\n#REF!,no\n")

    assert [one.timestamp for one in stored] == [WHEN] * 3


@pytest.mark.parametrize(
    ("header", "scores", "scale", "qualities"),
    [
        ("quality", "1.0 0.9 0.5 0", None, [5, 5, 3, 1]),
        ("quality", "1.0 0.5 0.8 2.3", None, [5, 3, 4]),
        ("quality", "1.0 3.0", None, [1, 3]),
        ("quality", "1 1", None, [1, 1]),
        ("quality", "100% 25%", None, [5, 2]),
        ("Quality (1-10)", "1 5 10 11", None, [1, 3, 5]),
        ("quality", "1.0 1.0", None, []),
        ("quality", "5 8 9", None, []),
        ("quality", "5 8 #N/A", "0-10", [3, 4, 3]),
    ],
)
def test_quality_is_read_on_its_own_scale(read, header, scores, scale, qualities):
    rows = "".join(f"{n},yes,{score}\n" for n, score in enumerate(scores.split()))

    stored, refused = read(f"id,success,{header}\n{rows}", scale=scale)

    assert [one.quality for one in stored] == qualities
    assert len(stored + refused) == len(scores.split())


def test_a_blank_error_is_a_success_and_a_kinds_name_is_that_kind(read):
    errors = ["", "FALSE", "rate_limit", "Auth", "context_overflow: 9 tokens", "#REF!"]

    stored, refused = read("id,error\n" + "".join(f"{n},{one}\n" for n, one in enumerate(errors)))

    kinds = [(one.success, *one.issues[:1]) for one in stored]
    assert kinds == [
        (True,),
        (True,),
        *((False, k) for k in ("rate_limit", "auth", "context_overflow")),
    ]
    assert len(refused) == 1
    assert len(read("task,status,error\na,running,\n")[1]) == 1


def test_a_map_overrides_a_known_name_and_reaches_into_objects(read):
    row = {"task": "Help me.", "Queue": "billing", "done": "no", "stats": {"wallTime": 2}}
    pairs = "task_type=Queue", "success=done", "duration_s=stats.wallTime"

    (one,), _ = read(json.dumps(row), *pairs)

    assert (one.task_type, one.success, one.duration_ms) == ("billing", False, 2_000)
    for wrong, complaint in {"model=llm": "no column 'llm'", "llm=Queue": "FIELD=COLUMN"}.items():
        with pytest.raises(UsageError, match=complaint):
            read(json.dumps(row), wrong)


def test_a_dry_run_shows_the_columns_and_stores_nothing(selfmend, project):
    (project / "log.csv").write_text("Date (UTC),Status,Score,Who\n46112.5,ok,0.8,me\n")
    command = "observe", "log.csv", "--map", "quality=Score"

    (file,) = selfmend.json(*command, "--dry-run")["files"]

    assert [(one["field"], one["read_as"]) for one in file["columns"]] == [
        *(("timestamp", WHEN), ("success", "True"), ("quality", "4"), ("metadata", ""))
    ]
    assert "1 outcome would be added" in selfmend(*command, "--dry-run").stdout
    assert (selfmend.json(*command)["added"], selfmend.json(*command, "--dry-run")["added"]) == (
        1,
        0,
    )


def test_a_dry_run_shows_the_columns_by_a_row_that_is_usable(selfmend, project):
    (project / "log.csv").write_text("task,ok\na,perhaps\nb,yes\n")

    (file,) = selfmend.json("observe", "log.csv", "--dry-run")["files"]

    assert [one["read_as"] for one in file["columns"]] == ["b", "True"]


def span(id_, parent="", *, status=None, **attributes):
    pairs = (
        (key.replace("__", "."), {"intValue" if type(value) is int else "stringValue": str(value)})
        for key, value in attributes.items()
    )
    return {
        "traceId": "AB" * 16,
        "spanId": id_ * 16,
        "parentSpanId": parent * 16,
        "startTimeUnixNano": str(NANOS - 10**9),
        "endTimeUnixNano": str(NANOS),
        "status": status or {},
        "attributes": [{"key": k, "value": v} for k, v in pairs],
    }


def export(*spans, **style):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "desk"}}]}
    scoped = {"resource": resource, "scopeSpans": [{"spans": spans}]}
    return json.dumps({"resourceSpans": [scoped]}, **style) + "\n"


@pytest.mark.parametrize("indent", [None, 2])
def test_an_outermost_genai_span_is_one_outcome(read, indent):
    chat = {"gen_ai__operation__name": "chat", "gen_ai__request__model": "m"}
    used = {"gen_ai__usage__input_tokens": 10, "gen_ai__input__messages": "private"}
    calls = span("1", "3", **chat, **used), span("2", "4", **chat, **used), span("3", "4")
    agent = span("4", "5", gen_ai__operation__name="invoke_agent", gen_ai__agent__name="triage")
    refused = span("6", "5", status={"code": 2}, error__type="429", **chat)
    text = export(*calls, indent=indent) + export(agent, span("5"), refused, indent=indent)

    stored, problems = read(text + '{"resourceSpans": [{"sco')

    assert [(o.task_type, o.success, o.issues, o.input_tokens) for o in stored] == [
        ("triage", True, [], 20),
        ("chat", False, ["rate_limit"], None),
    ]
    assert {(o.timestamp, o.source, o.model, o.duration_ms) for o in stored} == {
        (WHEN, "desk", "m", 1_000)
    }
    assert (len(problems), "private" in repr(stored), read(text)[0]) == (1, False, stored)
    with pytest.raises(UsageError, match="no whole span"):
        read(export(span("5")))


@pytest.mark.parametrize("code", [2, "2", "STATUS_CODE_ERROR"])
def test_a_span_with_the_status_of_an_error_is_a_failure(read, code):
    (stored,), _ = read(export(span("1", status={"code": code}, gen_ai__request__model="m")))

    assert not stored.success


def test_a_turn_that_the_user_interrupted_is_no_success(read):
    said = [("user", "Go."), ("assistant", "I will"), ("user", "[Request interrupted by user]")]
    common = {"parentUuid": None, "isSidechain": False, "timestamp": WHEN}
    lines = [
        json.dumps({**common, "type": role, "uuid": text, "message": {"content": text}}) + "\n"
        for role, text in said
    ]

    assert read("".join(lines)) == ([], [])
    assert len(read("".join(lines[:2]))[0]) == 1


@pytest.mark.usefixtures("offline_clients")
def test_each_prompt_in_claude_codes_transcript_is_one_outcome(read, model, tmp_path):
    for steps, flags in [((Run("ls", "Looking."), Say("Done.")), []), ((Fail(429),), ["-c"])]:
        model.script(*steps)
        command = ["claude", "-p", "A private matter.", *flags, "--allowedTools", "Bash"]
        subprocess.run(command, cwd=tmp_path, input="", timeout=120, check=False)
    (file,) = Path.home().glob(".claude/projects/*/*.jsonl")
    text = file.read_text()
    assert read(text[: text.rindex("\n", 0, text.index('"end_turn"'))]) == ([], [])

    (done, limited), problems = read(text)

    assert (done.success, done.input_tokens, done.output_tokens) == (True, 2_400, 100)
    assert (limited.success, limited.issues, problems) == (False, ["rate_limit"], [])
    assert done.model.startswith("claude-")
    assert "private" not in repr([done, limited])
