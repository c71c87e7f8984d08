"""What only a ledger on a server has: outages, teammates, and being copied into."""

import math
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext

import pytest
import sqlalchemy as sa

from selfmend import Command, RSILoop, Task, UsageError, refine
from selfmend.api import details, runs
from selfmend.api.home import open_home
from selfmend.api.machines import copy_ledger
from selfmend.api.upkeep import collect_garbage
from selfmend.core.backend import Request
from selfmend.core.secrets import Redactor
from selfmend.core.usage import Usage
from selfmend.ledger import copies, interventions, memories
from selfmend.ledger import postgres as driver
from selfmend.ledger.addresses import shared_name
from selfmend.ledger.damage import LedgerError
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.log import RunLog
from selfmend.ledger.outcomes import Outcomes
from selfmend.ledger.tables import metadata
from selfmend.workspace.git import git
from tests.support.files import write_files
from tests.support.projects import Replies, reply


@pytest.fixture
def checkout(postgres, tmp_path, monkeypatch):
    """Opens the team's ledger from a checkout that has a folder for its state."""
    url = postgres.new_ledger()
    monkeypatch.setenv("SELFMEND_PROJECT", "shop")

    def opened(name="mine"):
        (tmp_path / name).mkdir(exist_ok=True)
        return closing(Ledger(tmp_path / name, tmp_path / name, Redactor({}), url))

    return opened


def fix(project):
    task = Task("Mend double.", check=Command("grep -qx '    return 2 . n' calc.py"), dir=project)
    return refine(task, agent=Replies(reply(5)), sandbox="off")


def test_a_restart_loses_neither_a_write_nor_the_sign_that_a_run_is_alive(postgres, checkout):
    with checkout() as mine, checkout("theirs") as theirs, mine.create("fix", "A", {}) as run_id:
        journal = RunLog(mine, run_id).journal
        postgres.stop()
        threading.Timer(0.2, postgres.start).start()
        journal.put("key", "value")

        assert RunLog(theirs, run_id).journal.get("key", str) == "value"
        assert theirs.find(run_id).status == "running"


@pytest.mark.parametrize("arrives", [True, False])
def test_a_commit_that_gets_no_answer_takes_effect_once(checkout, monkeypatch, arrives):
    from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg as Dialect

    def cut_off(_dialect, connection):
        monkeypatch.undo()
        if arrives:
            connection.commit()
        connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    with checkout() as ledger, ledger.create("fix", "A", {}) as run_id:
        calls = RunLog(ledger, run_id).calls
        monkeypatch.setattr(Dialect, "do_commit", cut_off)

        assert calls.begin("fix", "agent", Request("A prompt")).number == 1
        assert calls.spend().usage.calls == 1


def test_a_server_that_stays_away_is_given_up_without_showing_its_password(
    postgres, tmp_path, monkeypatch
):
    monkeypatch.setattr(driver, "OPENING_SECONDS", 0.1)
    url = postgres.new_ledger().replace("selfmend@", "selfmend:hunter22@")
    with postgres.stopped(), pytest.raises(LedgerError, match="cannot be reached") as raised:
        Ledger(tmp_path, tmp_path, Redactor({}), url)

    assert postgres.address in str(raised.value)
    assert "resume" not in str(raised.value)
    assert "hunter22" not in str(raised.value)


def encoded_in(postgres, encoding):
    name = f"db_{secrets.token_hex(4)}"
    postgres.execute(f"CREATE DATABASE {name} ENCODING {encoding} LOCALE 'C' TEMPLATE template0")
    return f"postgresql://selfmend@{postgres.address}/{name}"


@pytest.mark.parametrize(("server", "client"), [("SQL_ASCII", ""), ("UTF8", "LATIN1")])
def test_any_text_is_kept_wherever_the_database_can_hold_it(
    postgres, tmp_path, monkeypatch, server, client
):
    url, text = encoded_in(postgres, server), "Naïve 日本語 🙂"
    if client:
        monkeypatch.setenv("PGCLIENTENCODING", client)
    ledger = Ledger(tmp_path, tmp_path, Redactor({}), url)
    with closing(ledger), ledger.create("fix", text, {"task": text}):
        memories.remember(ledger, text, text)

        assert (ledger.find("last").title, memories.recall(ledger, text)) == (text, text)


def test_a_latin1_database_takes_no_run_but_what_it_has_can_be_read(postgres, project, monkeypatch):
    monkeypatch.setenv("SELFMEND_DB", encoded_in(postgres, "LATIN1"))
    with pytest.raises(LedgerError, match=r"LATIN1.*createdb -E UTF8"), open_home(project):
        pass
    with monkeypatch.context() as earlier:
        earlier.setattr(driver, "_ENCODINGS", ("LATIN1",))
        with open_home(project) as home, home.ledger.create("fix", "Naïve", {}):
            pass

    with open_home(project) as home:
        assert home.ledger.find("last").title == "Naïve"
    with pytest.raises(LedgerError, match="pg_dump"):
        fix(project)


def test_a_key_too_long_for_an_index_is_refused_at_once_and_is_no_outage(checkout, caplog):
    with checkout() as ledger:
        with pytest.raises(LedgerError, match=r"cannot be used: index row.*Shorten the memory's"):
            memories.remember(ledger, secrets.token_hex(2_000), 1)

        assert (memories.memory_keys(ledger), caplog.text) == ([], "")


@pytest.mark.parametrize(
    ("state", "retried"), [("40P01", True), ("53100", False), ("57014", False), ("54001", False)]
)
def test_only_an_error_that_may_pass_is_tried_again(checkout, state, retried):
    tries = []

    def fail_once(connection):
        tries.append(state)
        if len(tries) == 1:
            connection.exec_driver_sql(f"DO $$BEGIN RAISE SQLSTATE '{state}'; END$$")

    with checkout() as ledger, nullcontext() if retried else pytest.raises(LedgerError):
        ledger.transact(fail_once)

    assert len(tries) == 1 + retried


def test_a_login_that_is_refused_is_not_called_an_outage(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(driver, "OPENING_SECONDS", 0)
    url = postgres.new_ledger().replace("selfmend@", "nobody@")

    with pytest.raises(LedgerError, match='refuses the connection: role "nobody" does not exist'):
        Ledger(tmp_path, tmp_path, Redactor({}), url)


def test_an_intervention_is_recorded_however_long_its_agents_command(checkout):
    agent = f"cmd:echo {secrets.token_hex(2_000)}"
    about = {"task_key": "a", "technique": "b", "kind": "c", "trouble": "d", "agent": agent}
    with checkout() as ledger:
        interventions.Interventions(ledger, "run", "fix", dict).add({}, Usage(), **about)
        (found,) = interventions.results(ledger, of_all_projects=False)

    assert (found.is_of(agent), found.is_of("cmd:echo")) == (True, False)


@pytest.mark.parametrize(
    "url",
    [
        "sqlite:///:memory:",
        "mysql://me:hunter22@127.0.0.1/x",
        "postgresql://me:hunter22/x",
        "postgresql://me:my@hunter22@127.0.0.1/x",
    ],
)
def test_a_wrong_url_is_refused_without_being_shown(tmp_path, url):
    with pytest.raises(UsageError, match="not a usable database URL") as raised:
        Ledger(tmp_path, tmp_path, Redactor({}), url)

    assert "hunter22" not in str(raised.value)


def test_a_teammates_run_can_be_watched_but_not_taken_over(checkout):
    with checkout() as mine, checkout("theirs") as theirs:
        with mine.create("fix", "Mine", {}) as my_run, theirs.create("fix", "B", {}) as their_run:
            assert mine.find(their_run).status == "running"

        assert mine.find(their_run).status == "crashed"
        assert mine.find("last").id == my_run
        with pytest.raises(UsageError, match="another checkout"), mine.own(their_run):
            pass


def test_a_teammate_sees_a_runs_diff_and_never_collects_it(
    postgres, project, tmp_path, monkeypatch
):
    monkeypatch.setenv("SELFMEND_DB", postgres.new_ledger())
    monkeypatch.setenv("SELFMEND_PROJECT", "shop")
    made = fix(project)
    elsewhere = write_files(tmp_path / "elsewhere", {"calc.py": ""})

    assert collect_garbage(elsewhere, 0)[0] == 0
    assert details.diff(elsewhere, "last") == (made.run_id, made.solution)
    assert "+    return 2 * n" in made.solution


def test_machines_take_turns_at_an_exclusive_block(checkout):
    def count(name):
        with checkout(name) as ledger:
            for _ in range(5):
                with ledger.exclusively("tuning"):
                    memories.remember(ledger, "n", memories.recall(ledger, "n") + 1)

    with checkout() as ledger, ThreadPoolExecutor(3) as pool:
        memories.remember(ledger, "n", 0)
        list(pool.map(count, "abc"))

        assert memories.recall(ledger, "n") == 15


def test_numbers_that_json_lacks_do_not_stop_a_run(checkout):
    with checkout() as ledger, ledger.create("fix", "A", {}) as run_id:
        RunLog(ledger, run_id).journal.put("key", [-math.inf, math.nan, 'a "NaN"\\'])

        assert RunLog(ledger, run_id).journal.get("key", list) == [-math.inf, None, 'a "NaN"\\']


@pytest.mark.parametrize(
    "remote",
    [
        "git@Example.org:team/shop.git",
        "https://me:hunter22@example.org/Team/shop",
        "ssh://git@example.org:2222/team/shop.git/",
    ],
)
def test_every_clone_of_a_repository_has_one_name(tmp_path, remote):
    write_files(tmp_path, {"api/main.py": ""})
    git("init", cwd=tmp_path)
    assert shared_name(tmp_path).endswith(f":{tmp_path}")

    git("remote", "add", "origin", remote, cwd=tmp_path)
    assert shared_name(tmp_path) == "example.org/team/shop"
    assert shared_name(tmp_path / "api") == "example.org/team/shop/api"


def test_a_copy_holds_every_row_and_repeating_it_adds_none(postgres, project, monkeypatch):
    def contents():
        with open_home(project) as home:
            return Outcomes(home.ledger).tallies.between("all", 0), {
                table.name: len(home.ledger.read(sa.select(table)))
                for table in metadata.sorted_tables
                if table.name != "writers"
            }

    monkeypatch.delenv("SELFMEND_DB", raising=False)
    monkeypatch.setattr(copies, "PAGE", 2)
    monkeypatch.chdir(project)
    run_id, url = fix(project).run_id, postgres.new_ledger()
    RSILoop().observer.record_simple("summarise")
    shown = runs.show(project, run_id)
    copied, before = copy_ledger(project, url), contents()
    monkeypatch.setenv("SELFMEND_DB", url)

    assert (copied.rows["runs"], copied.rows["outcomes"]) == (1, 2)
    assert set(copy_ledger(project, url).rows.values()) == {0}
    assert contents() == before
    assert runs.show(project, "last") == shown


def test_a_partial_cost_is_found_in_a_record_that_holds_a_nul(checkout):
    with checkout() as ledger:
        stored = interventions.Interventions(ledger, "run", "fix", dict)
        for number, name in enumerate(["whole", "partial"], 1):
            columns = {"task_key": "", "technique": name, "kind": "fixed", "trouble": "x"}
            stored.add({"advice": "a\0b"}, Usage(), agent="a", **columns)
            spent = Usage(2, cost_usd=0.25, cost_is_partial=name == "partial")
            stored.settle(number, spent, progressed=True, verified=True)

        assert interventions.with_unpriced_calls(ledger) == {("partial", "x")}
