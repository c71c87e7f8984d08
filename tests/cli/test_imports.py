"""A verb starts quickly because it imports only what it uses."""

import json
import os
import subprocess
import sys

from tests.support.projects import FIX

PROBE = """
import contextlib, io, json, sys
from selfmend.cli.app import app
with contextlib.redirect_stdout(io.StringIO()):
    codes = [app(arguments, standalone_mode=False) for arguments in json.loads(sys.argv[1])]
print(json.dumps([codes, [name.removeprefix("selfmend.") for name in sys.modules]]))
"""
LIBRARIES = {"alembic", "fastapi", "opentelemetry", "psycopg", "pydantic_ai", "temporalio"}
FOR_PLANS = {"rewriting.supervisor", "rewriting.validation", "ty", "yaml"}
FOR_TUNING = {"tuning.analysis", "tuning.readers", "tuning.policies.fixer"}
FOR_WORK = {"backends", "runtime.context", "workflow.engine", "workers", "jinja2"}


def imported(folder, *calls):
    command = [sys.executable, "-c", PROBE, json.dumps(calls)]
    codes, modules = json.loads(subprocess.check_output(command, cwd=folder))
    assert codes == [0] * len(calls)
    return set(modules)


def test_help_imports_no_part_of_the_api(tmp_path):
    modules = imported(tmp_path, ["--help"])

    assert "cli.work" in modules
    assert not modules & {"api", "asyncio", "pydantic", "sqlalchemy", "jinja2", "pygments"}


def test_fixing_and_reading_import_only_their_own_parts(project, scripted):
    check, agent = "grep -qx '    return 2 . n' calc.py", scripted(FIX).spec
    fixing = imported(project, ["fix", "--check", check, "--agent", agent], ["undo", "last"])
    showing = imported(project, ["runs"], ["show", "last"], ["diff", "last", "--json"])
    learning = imported(project, ["analyze"], ["policy"], ["changes"], ["techniques"])

    assert fixing >= FOR_WORK
    assert not fixing & (LIBRARIES | FOR_PLANS | FOR_TUNING)
    assert not showing & (LIBRARIES | FOR_PLANS | FOR_WORK | {"tuning", "checks"})
    assert learning >= FOR_TUNING
    assert not learning & (LIBRARIES | FOR_PLANS | FOR_WORK)


def test_completing_flags_and_run_ids_imports_no_heavy_library(tmp_path):
    for line, offered in (("fix --che", "--check-timeout"), ("show ", "last")):
        asked = {"_SELFMEND_COMPLETE": "complete_zsh", "_TYPER_COMPLETE_ARGS": f"selfmend {line}"}
        command = [sys.executable, "-X", "importtime", "-m", "selfmend"]

        done = subprocess.run(command, cwd=tmp_path, env=os.environ | asked, capture_output=True)

        assert offered in done.stdout.decode()
        modules = set(done.stderr.decode().split())
        assert not modules & {"asyncio", "pydantic", "sqlalchemy", "markdown_it", "pygments"}
