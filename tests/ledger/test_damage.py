"""A ledger that is damaged, or from a later version, is refused and left as it is."""

import resource
import shutil
import sqlite3
from contextlib import closing

import pytest

from selfmend.api.home import open_home
from selfmend.cli.app import app
from selfmend.ledger import damage
from selfmend.ledger.damage import LedgerError
from selfmend.workspace.state import home_folder, state_folder
from tests.support.dashboard import guessing, write_plan
from tests.support.files import write_files
from tests.support.repositories import commit_all
from tests.support.verbs import answer

PAGE = 4_096
ARGUMENTS = {
    **dict.fromkeys(("resume", "show", "diff", "apply", "undo", "stop", "findings"), "last"),
    **dict.fromkeys(("approve", "reject", "rollback"), "abc"),
    "optimize": "--check true --metric true --agent cmd:true",
    "fix": "--check false --agent cmd:false",
    "verify": "--check true",
    "bench": "--check true --agent cmd:true",
    "propose": "task --timeout 5",
    "plan": "task --agent cmd:true",
    "init": "--check true",
    "build": "tasks.yaml",
    "run": "plan.py",
    "answer": "last ask yes",
    "observe": "log.csv",
    "export": "out",
    "copy-ledger": "sqlite:///copy.db",
    "serve": "--port 0",
}
ELSEWHERE = ("demo", "worker", "trust", "hook")
"""The first has a project of its own, the second no ledger but a server's, and the rest none."""
VERBS = [verb.name for verb in app.registered_commands if verb.name not in ELSEWHERE]


def execute(file, sql):
    with closing(sqlite3.connect(file)) as connection, connection:
        return connection.execute(sql).fetchall()


def cut_to(size):
    return lambda file: file.write_bytes(file.read_bytes()[:size])


def spoil_a_page(file):
    """Of a table that no verb here has to read."""
    ((page,),) = execute(file, "SELECT rootpage FROM sqlite_master WHERE name = 'memories'")
    with file.open("r+b") as opened:
        opened.seek((page - 1) * PAGE)
        opened.write(b"\xff" * PAGE)


def leave_only_the_wal(file):
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("UPDATE runs SET title = 'Only in the WAL'")
        connection.commit()
        logged = file.with_name("ledger.db-wal").read_bytes()
    file.with_name("ledger.db-wal").write_bytes(logged)
    file.write_bytes(b"")


def revised(version):
    return lambda file: execute(file, f"UPDATE alembic_version SET version_num = {version}")


DAMAGE = {
    "truncated": (cut_to(10 * PAGE), "is damaged"),
    "garbage": (lambda file: file.write_bytes(b"garbage" * 1_000), "is damaged"),
    "page": (spoil_a_page, "is damaged"),
    "wal alone": (leave_only_the_wal, "only its -wal file"),
    "newer": (revised("'9999'"), "newer selfmend"),
    "empty": (cut_to(0), "it is empty"),
    "one byte": (cut_to(1), "cut short"),
    "revision 0": (revised("'0000'"), "no format that selfmend knows"),
    "revision in bytes": (revised("x'30303031'"), "no format that selfmend knows"),
    "no revision": (lambda file: execute(file, "DROP TABLE alembic_version"), "no format"),
}


@pytest.fixture
def file(tmp_path, monkeypatch):
    """The current project's ledger, with a run, as a new process would find it."""
    monkeypatch.delenv("SELFMEND_DB", raising=False)
    monkeypatch.chdir(tmp_path)
    tasks = "tasks: [{id: a, description: Do it., check: 'false', agent: 'cmd:false'}]"
    write_files(tmp_path, {"tasks.yaml": tasks, "log.csv": "task,success\na,true\n"})
    write_plan(tmp_path, "Shell('a', 'true')")
    commit_all(tmp_path)
    guessing("right")
    monkeypatch.setattr(damage, "_scanned", set())
    return state_folder(tmp_path, home_folder()) / "ledger.db"


def contents(file):
    return {path.name: path.read_bytes() for path in file.parent.glob("ledger.db*")}


def refusal(verb):
    document = answer(verb, *ARGUMENTS.get(verb, "").split(), code=1)
    return (
        document["essentials"][-1]["detail"] if verb == "doctor" else document["error"]["message"]
    )


@pytest.mark.parametrize("kind", DAMAGE)
def test_every_verb_refuses_it_and_leaves_it_as_it_is(file, kind):
    spoil, reason = DAMAGE[kind]
    spoil(file)
    before = contents(file)

    for verb in VERBS:
        said = refusal(verb)
        assert all(part in said for part in (reason, str(file), "It was not reset")), verb
    assert contents(file) == before


def test_doctor_finds_damage_in_a_file_too_large_to_scan_at_each_start(file, monkeypatch):
    monkeypatch.setattr(damage, "MAX_SCANNED_BYTES", 0)
    spoil_a_page(file)

    with open_home(".") as home:
        assert len(home.ledger.recent()) == 1
    assert "is damaged" in refusal("doctor")


@pytest.mark.parametrize(
    ("verb", "column", "text"),
    [
        ("show", "runs.spec", '{"task'),
        ("show", "attempts.record", '{"noce": "fix"}'),
        ("analyze", "outcomes.record", '{"id'),
    ],
)
def test_a_garbled_record_in_a_sound_page_is_refused_when_it_is_read(file, verb, column, text):
    execute(file, "UPDATE {} SET {} = '{}'".format(*column.split("."), text))

    assert "damaged" in refusal(verb)


def test_moving_it_aside_starts_a_new_one(file):
    leave_only_the_wal(file)
    file.unlink()
    with pytest.raises(LedgerError, match="only its -wal file"):
        guessing("right")

    shutil.move(f"{file}-wal", "kept")

    assert guessing("right").status == "success"


def test_an_empty_file_that_the_user_names_is_a_new_ledger(tmp_path, monkeypatch):
    (tmp_path / "mine.db").touch()
    monkeypatch.setenv("SELFMEND_DB", f"sqlite:///{tmp_path}/mine.db")

    with open_home(tmp_path) as home:
        assert home.ledger.recent() == []


def test_resuming_is_suggested_only_for_a_run_that_was_cut_short(file):
    def spoil(_prompt):
        execute(file, "DROP TABLE attempts")
        return "right"

    with pytest.raises(LedgerError, match=r"`selfmend resume \w{10}`"):
        guessing(spoil)
    assert "resume" not in refusal("show")


def test_a_full_disk_leaves_no_empty_ledger_to_be_taken_for_damage(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        with pytest.raises(sqlite3.OperationalError):
            damage.create(tmp_path / "ledger.db")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert not (tmp_path / "ledger.db").exists()
