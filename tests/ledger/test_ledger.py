import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st

from selfmend import UsageError, Verdict
from selfmend.core.attempt import Attempt
from selfmend.core.backend import Request
from selfmend.core.secrets import Redactor
from selfmend.core.usage import Usage
from selfmend.ledger import schema, tables
from selfmend.ledger.damage import LedgerError
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.log import RunLog
from selfmend.ledger.outcomes import Outcomes
from selfmend.ledger.tallies import StoredOutcome

json_values = st.recursive(
    st.booleans() | st.integers(-(2**53), 2**53) | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


def opened(folder, url, project="project"):
    return closing(Ledger(folder / project, folder, Redactor({"A_TOKEN": "s3cr3t-v4lue"}), url))


def add_run(ledger):
    with ledger.create("fix", "A task", {}) as run_id:
        return run_id


def test_the_migrations_build_exactly_the_tables_that_the_code_uses(tmp_path, url):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        schema.migrate(connection, "0001")

    with opened(tmp_path, url) as ledger:
        found = ledger.transact(
            lambda connection: compare_metadata(
                MigrationContext.configure(connection), tables.metadata
            )
        )

        assert found == []
        assert ledger.read(sa.text("SELECT * FROM alembic_version")) == [(tables.REVISION,)]


def test_a_migration_happens_whole_or_not_at_all(tmp_path, url, monkeypatch):
    def next_version(last_step):
        folder = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations", dirs_exist_ok=True)
        (folder / "versions/9999_next.py").write_text(
            f"from alembic import op\nrevision, down_revision = '9999', '{tables.REVISION}'\n"
            f"def upgrade():\n    op.execute('CREATE TABLE added (n INTEGER)')\n    {last_step}\n"
        )
        patch.setattr(schema, "MIGRATIONS", folder)
        patch.setattr(schema, "REVISION", "9999")

    with opened(tmp_path, url) as ledger:
        run_id = add_run(ledger)
    with monkeypatch.context() as patch:
        next_version("op.execute('SELECT * FROM missing')")
        with pytest.raises(LedgerError, match="missing"):
            opened(tmp_path, url)

    with opened(tmp_path, url), monkeypatch.context() as patch:
        next_version("pass")
        with opened(tmp_path, url) as ledger:
            assert (ledger.find("last").id, ledger.read(sa.text("SELECT * FROM added"))) == (
                run_id,
                [],
            )


@pytest.mark.parametrize(
    ("version", "why"), [("9999", "newer selfmend"), ("0a1b2c", "another prog")]
)
def test_a_ledger_that_is_newer_or_not_ours_is_refused(tmp_path, url, version, why):
    with opened(tmp_path, url) as ledger:
        ledger.write(sa.text(f"UPDATE alembic_version SET version_num = '{version}'"))

    with pytest.raises(LedgerError, match=why):
        opened(tmp_path, url)


def test_many_can_create_the_same_ledger_at_once(tmp_path, url):
    def create(_):
        with opened(tmp_path, url) as ledger:
            return add_run(ledger)

    with ThreadPoolExecutor(8) as pool:
        made = set(pool.map(create, range(8)))

    with opened(tmp_path, url) as ledger:
        assert {run.id for run in ledger.recent()} == made


def test_projects_that_share_a_database_see_only_their_own_runs(tmp_path, url):
    with opened(tmp_path, url, "one") as one, opened(tmp_path, url, "two") as two:
        run_id = add_run(one)

        assert (one.find("last").id, two.recent()) == (run_id, [])


@pytest.mark.parametrize("reference", ["", "%", "_", "' OR 1=1 --"])
def test_a_reference_is_never_a_pattern(tmp_path, url, reference):
    with opened(tmp_path, url) as ledger:
        add_run(ledger)
        with pytest.raises(UsageError, match="no run"):
            ledger.find(reference)


def test_a_running_run_without_an_owner_has_crashed(tmp_path, url):
    with opened(tmp_path, url) as ledger:
        with ledger.create("fix", "A task", {}) as run_id:
            assert ledger.find(run_id).status == "running"
        assert ledger.find(run_id).status == "crashed"


def test_a_call_counts_from_before_it_is_made(tmp_path, url):
    with opened(tmp_path, url) as ledger:
        calls = RunLog(ledger, add_run(ledger)).calls
        call = calls.begin("fix", "agent", Request("A prompt"))
        assert calls.spend().usage == Usage(1)

        call.bill(Usage(1, 10, 2, 0.5))
        call.finish(Usage(), "It timed out.", "timeout")
        assert calls.spend().usage == Usage(1, 10, 2, 0.5)
        assert type(calls.spend().budgeted_tokens) is int


def test_calls_from_many_processes_get_a_number_each(tmp_path, url):
    def call(_):
        with opened(tmp_path, url) as ledger:
            calls = RunLog(ledger, run_id).calls
            return [calls.begin("fix", "agent", Request("A prompt")).number for _ in range(5)]

    with opened(tmp_path, url) as ledger:
        run_id = add_run(ledger)
    with ThreadPoolExecutor(4) as pool:
        numbers = [number for some in pool.map(call, range(4)) for number in some]

    assert sorted(numbers) == list(range(1, 21))


def test_of_many_outcomes_only_the_new_ones_are_counted(tmp_path, url):
    def entries(numbers, task_type):
        same = {"at": 1.0, "source": "a", "success": True, "quality": 3, "issues": []}
        return [
            StoredOutcome({**same, "id": str(n), "task_type": task_type(n)}, "") for n in numbers
        ]

    with opened(tmp_path, url) as ledger:
        outcomes = Outcomes(ledger)
        assert outcomes.add(entries(range(0, 1_200, 2), lambda _: "even")) == 600
        assert outcomes.add(entries(range(1_200), lambda n: "odd" if n % 2 else "again")) == 600

        counted = outcomes.tallies.between("all", 0)
    assert {one.task_type: counted[one].outcomes for one in counted} == {"even": 600, "odd": 600}


def test_the_journal_gives_back_what_it_was_given(tmp_path, url):
    with opened(tmp_path, url) as ledger:

        @given(json_values)
        def round_trip(value):
            run_id = add_run(ledger)
            RunLog(ledger, run_id).journal.put("key", [value, "s3cr3t-v4lue"])

            assert RunLog(ledger, run_id).journal.get("key", list) == [value, "s3cr3t-v4lue"]

        round_trip()
        assert "s3cr3t" not in str(ledger.read(tables.journal.select()))


def test_attempts_with_the_same_test_outcomes_share_their_memory(tmp_path, url):
    outcomes = ["failed", "passed", "failed"]
    with opened(tmp_path, url) as ledger:
        log = RunLog(ledger, add_run(ledger))
        for number, outcome in enumerate(outcomes, 1):
            verdict = Verdict(0, tests={"test_it": outcome})
            log.attempts.add(Attempt("fix", number, "agent", "checked", verdict))

        for attempts in (log.attempts, RunLog(ledger, log.id).attempts):
            tests = [attempt.verdict.tests for attempt in attempts]
            assert [one["test_it"] for one in tests] == outcomes
            assert tests[0] is tests[2]
