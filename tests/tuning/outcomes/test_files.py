import json
import time
from datetime import UTC, datetime

import pytest

from selfmend import Analyzer, Config, Observer, Outcome, UsageError
from selfmend.api import changes
from selfmend.api import outcomes as api
from selfmend.core.change import Change
from selfmend.ledger.changes import Changes
from selfmend.tuning.outcomes.observer import store_of
from tests.support.files import write_files

WHEN = "2026-03-31T12:00:00+00:00"
EPOCH = int(datetime.fromisoformat(WHEN).timestamp())
ALWAYS = 36_500


@pytest.fixture
def two_hours_east(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def observe(tmp_path):
    def read(text, name="log.csv"):
        (tmp_path / name).write_text(text)
        return api.observe(tmp_path, [tmp_path / name])[0][1]

    return read


def stored(project):
    return Observer(Config(project=project)).load_outcomes(ALWAYS)


def lines(*rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


@pytest.mark.usefixtures("two_hours_east")
@pytest.mark.parametrize(
    "spelling",
    [
        *(EPOCH, EPOCH * 1000, str(EPOCH * 10**9), f"{EPOCH}.0", "2026-03-31T12:00:00Z"),
        *("2026-03-31 14:00", "2026/03/31 14:00", "31.03.2026 14:00", "3/31/2026 2:00 PM"),
        *("Tue, 31 Mar 2026 12:00:00 GMT", "March 31, 2026 2pm", "2026-03-31 12:00:00 UTC"),
        "Tue Mar 31 2026 15:00:00 GMT+0300 (Moscow Standard Time)",
    ],
)
def test_times(spelling):
    assert Outcome.from_dict({"ts": spelling}).timestamp == WHEN


@pytest.mark.parametrize(
    ("row", "field", "value"),
    [
        ({"success": "false"}, "success", False),
        ({"OK": " Yes"}, "success", True),
        ({"taskType": "a"}, "task_type", "a"),
        ({"error": "None"}, "error_message", ""),
        ({"quality": "9"}, "quality", 5),
        ({"cost": "0,125"}, "cost_usd", 0.125),
        ({"cost": "$1,234.50"}, "cost_usd", 1234.5),
        ({"cost": "1.234,50"}, "cost_usd", 1234.5),
        ({"duration_ms": "12,500"}, "duration_ms", 12_500),
        ({"duration_ms": "12.500"}, "duration_ms", "refused"),
        ({"duration_s": "1,500"}, "duration_ms", "refused"),
        ({"duration_s": "1,5"}, "duration_ms", 1_500),
        ({"duration": "2m"}, "duration_ms", 120_000),
        ({"duration": "2"}, "metadata", {"duration": "2"}),
        ({"tags": "['a', 'b']"}, "tags", ["a", "b"]),
        ({"issues": "Rate limit; timeout"}, "issues", ["rate_limit", "timeout"]),
        ({"date": "2026-03-31", "time": "12:00 UTC"}, "timestamp", WHEN),
        ({"success": "maybe"}, "success", "refused"),
        ({"cost": "1,234"}, "cost_usd", "refused"),
        ({"cost": -1}, "cost_usd", "refused"),
        *(({"ts": ts}, "timestamp", "refused") for ts in (4611, "12:00", "2026-03-31 12:00 CST")),
    ],
)
def test_values(row, field, value):
    if value == "refused":
        with pytest.raises(UsageError, match=f"{next(iter(row))} cannot be"):
            Outcome.from_dict(row)
    else:
        assert getattr(Outcome.from_dict(row), field) == value


def test_a_files_other_dates_settle_the_order_of_day_and_month(observe, tmp_path):
    alone = observe("date,success\n03/04/2026 12:00,yes\n")
    observe("date,success\n03/04/2026 12:00,yes\n25/04/2026 12:00,yes\n")

    assert "day and the month" in alone.problems[0].reason
    assert [outcome.timestamp[:7] for outcome in stored(tmp_path)] == ["2026-04"] * 2


def test_unusable_lines_are_reported_and_the_rest_stored(observe, tmp_path):
    rows = lines({"task": "a", "success": "perhaps"}, {"task": "a"}, {"error": "HTTP 429"})

    intake = observe(rows + lines({"status": "ok"}) + '{"task": "to', "log.jsonl")

    assert [problem.line for problem in intake.problems] == [1, 2, 5]
    assert "success cannot be 'perhaps'" in intake.problems[0].reason
    assert [(o.success, o.issues) for o in stored(tmp_path)] == [
        (False, ["rate_limit"]),
        (True, []),
    ]


@pytest.mark.parametrize("row", ["a,true,", f"a,true,{EPOCH}"])
def test_equal_lines_all_count_but_only_on_their_first_reading(observe, row):
    header = "task,success,ts\n"

    assert [observe(header + f"{row}\n" * count).added for count in (3, 3, 4)] == [3, 0, 1]


def test_a_time_with_endless_minutes_is_one_unusable_row(tmp_path):
    rows = [{"success": True, "ts": f"2026-03-31T14:{'9' * 30}:00Z"}, {"success": True}]

    intake = api.observe_batch(tmp_path, rows)

    assert (intake.added, intake.unusable) == (1, 1)


def test_row_numbers_as_ids_do_not_hide_another_files_outcomes(observe):
    first, second = "id,task,success\n1,a,true\n", "id,task,success\n1,b,false\n"

    assert [observe(text).added for text in (first, second, first, second)] == [1, 1, 0, 0]


def test_outcomes_past_retention_are_counted_apart(observe, tmp_path):
    write_files(tmp_path, {"selfmend.toml": "retention_days = 30"})

    intake = observe(f"ts,success\n{int(time.time())},true\n2001-01-01,true\n")

    assert (intake.added, intake.expired) == (1, 1)


def test_a_batch_sent_again_adds_only_what_has_no_id(tmp_path):
    batch = [{"id": "x", "success": True}, {"success": False}, 7]

    first, again = (api.observe_batch(tmp_path, batch) for _ in "ab")

    assert (first.added, again.added, again.duplicates, again.problems[0].line) == (2, 1, 1, 3)
    with pytest.raises(UsageError, match="at most"):
        api.observe_batch(tmp_path, batch * 4_000)


def test_an_export_is_read_back_whole(tmp_path):
    observer = Observer(Config(project=tmp_path))
    for _ in range(2):
        observer.record_simple("a", False, "HTTP 429", cost_usd=0.1, metadata={"n": [1]}, notes="-")
    with store_of(observer).open() as ledger:
        change = Changes(ledger).add(Change("advice", "a", "Retry.", "+retries = 2\n"))
    folder = tmp_path / "out"

    for _ in "ab":
        assert api.export(tmp_path, folder).outcomes == 2

    assert Observer(Config(folder)).load_outcomes() == observer.load_outcomes()
    assert api.observe(tmp_path, [folder])[0][1].duplicates == 2
    assert json.loads((folder / "patterns.json").read_text())["patterns"][0]["frequency"] == 2
    assert json.loads((folder / f"proposals/{change.id}.json").read_text())["target"] == "a"


def test_an_export_overwrites_nobody_elses_outcomes(tmp_path):
    theirs = lines({"id": "1", "success": True})
    write_files(tmp_path, {"out/outcomes.jsonl": theirs})

    with pytest.raises(UsageError, match="left alone"):
        api.export(tmp_path, tmp_path / "out")

    assert (tmp_path / "out/outcomes.jsonl").read_text() == theirs


@pytest.mark.parametrize("data_dir", ["rsi_data", None])
def test_an_rsi_loop_folder_is_picked_up_once_and_never_written(tmp_path, data_dir):
    row = {"ts": datetime.now(UTC).isoformat(), "success": False, "issues": ["other"]}
    text = lines(*({**row, "id": id_, "error_message": "rate_limit_exceeded"} for id_ in "ab"))
    folder = write_files(tmp_path / "rsi_data", {"outcomes.jsonl": text})
    config = Config(data_dir, project=tmp_path)

    Observer(config).record_simple("new")

    assert [Analyzer(config).report().outcomes for _ in "ab"] == [3, 3]
    assert Observer(config).recurrences(2) == {"rate_limit": 2}
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"outcomes.jsonl": text}


def test_a_data_folder_is_read_whole_as_the_project_or_as_a_file(tmp_path):
    row = {"ts": datetime.now(UTC).isoformat(), "success": True}
    log = {"outcomes.jsonl": lines(row)}
    folder = write_files(tmp_path / "data", log | {"proposals/abc12345.json": "{}"})
    project = write_files(tmp_path / "project", log)
    assert api.analyze(project).outcomes == 0

    api.observe(project, [folder])

    for directory in (folder, project):
        assert api.analyze(directory).outcomes == 1
        assert [change.id for change in changes.listed(directory)] == ["abc12345"]
    with pytest.raises(UsageError, match="is a source of these outcomes"):
        api.export(folder, folder)


def test_a_new_data_folder_can_be_moved(observer, tmp_path):
    observer.record_simple("a")
    observer.load_outcomes()

    assert api.analyze(observer.config.data_dir.rename(tmp_path / "moved")).outcomes == 1


def test_the_verbs(selfmend, project):
    rows = "Task;Success;Error\n" + "[red]a;FALSE;timed out\n" * 2 + "b;true;\nb;?;\n"
    write_files(project, {"log.csv": rows, "other.csv": "name,age\nx,3\n"})

    assert "no data" in selfmend("analyze").stdout
    assert "line 5: success cannot be '?'" in selfmend("observe", "log.csv").stdout
    assert selfmend.json("observe", "other.csv", code=2)["added"] == 0
    assert "[red]a" in selfmend("analyze").stdout
    report = selfmend.json("analyze")
    assert (report["outcomes"], report["health"]) == (3, 0.2)
    assert report["patterns"][0].keys() >= {"id", "task_type", "issue", "frequency", "trend"}


def test_a_status_that_names_a_cause_gives_the_issue(observe, tmp_path):
    rows = ["200,", "200 OK,wrong answer", "429,", "503,", "Timed out,", "timeout,401 Unauthorized"]
    text = "".join(f"{number},a,{row}\n" for number, row in enumerate([*rows, "running,"]))

    (problem,) = observe(f"id,task,status,error\n{text}").problems

    assert {one.id: (one.success, *one.issues) for one in stored(tmp_path)} == {
        "0": (True,),
        "1": (False, "wrong_output"),
        "2": (False, "rate_limit"),
        "3": (False, "overloaded"),
        "4": (False, "timeout"),
        "5": (False, "auth"),
    }
    assert problem.reason.startswith("status 'running' does not say")


def test_a_result_outweighs_http_200_and_is_never_itself_a_code(observe, tmp_path):
    intake = observe(lines({"status": 200, "result": "failed"}, {"result": 200}), "log.jsonl")

    assert ([one.success for one in stored(tmp_path)], intake.unusable) == ([False], 1)


@pytest.mark.parametrize("score", [0.9, "0,9"])
def test_a_score_out_of_one_is_not_taken_for_the_worst_quality(score):
    with pytest.raises(UsageError, match="1 to 5, not 0 to 1"):
        Outcome.from_dict({"quality": score})


@pytest.mark.parametrize(
    ("header", "row", "held"),
    [
        ("start_time,desk", "no,2026-12-30T14:00:00Z,x", {"id": "769597dea8c4fd5581d01"}),
        ("time,Latency", "yes,2026-12-30T14:00:00Z,3s", {"id": "67f90ab8f00ff87506281"}),
        (
            "time,Input,Output,Expected answer,desk",
            "no,2026-12-30T14:00:00Z,a,None,#N/A,x",
            {"id": "7b9dca475c163291c4de1"},
        ),
        ("id,latency_s", "yes,1,3", {"id": "1", "metadata": {"latency_s": "3"}}),
    ],
)
def test_a_row_that_format_1_stored_is_not_stored_again(observe, tmp_path, header, row, held):
    """`held` is what the first release made of the row, when it knew fewer columns."""
    api.observe_batch(tmp_path, [{"task": "t", "success": row.startswith("yes"), **held}])

    intake = observe(f"task,success,{header}\nt,{row}\nt,{row.replace('3', '2')}\n", "a.csv")

    assert (intake.duplicates, intake.added) == (1, 1)


def test_a_row_without_an_id_is_known_again_after_feedback(observe, tmp_path):
    observe(text := "task,success,durationSeconds\nt,yes,2\n")
    (outcome,) = stored(tmp_path)
    api.feedback(tmp_path, outcome.id, success=False)

    assert (observe(text).added, outcome.duration_ms) == (0, 2_000)
