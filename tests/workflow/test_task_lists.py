"""Reading a task list, and building it with real agents in real copies."""

import re
from pathlib import Path

import pytest

from selfmend import Command, UsageError
from selfmend.api import plans
from selfmend.api.launch import Watcher
from selfmend.cli import trees
from selfmend.workflow import tasklists
from tests.support.files import write_files
from tests.support.plans import statuses

YAML = """\
tasks:
  - id: 1
    description: "Say: no"
    check: true
  - id: no
    description: Second
    check: ! grep -q x y
    needs: [1]
"""
JSON = """{"tasks": [
\t{"id": 1, "description": "Say: no", "check": "true", "needs": null},
\t{"id": "no", "description": "Second", "check": "! grep -q x y",
\t "needs": [1]}
]}"""
TOML = """\
[[tasks]]
id = 1
description = "Say: no"
check = "true"
[[tasks]]
id = "no"
description = "Second"
check = "! grep -q x y"
needs = [1]
"""
FILES = {"t.yaml": YAML, "t.json": JSON, "t.toml": TOML}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", FILES)
async def test_each_format_gives_the_same_tasks_however_it_is_saved(tmp_path, name, encoding):
    (tmp_path / name).write_text(FILES[name], encoding=encoding, newline="\r\n")

    listed = (await plans.Source.read("build", tmp_path / name, tmp_path, {}).load()).function(None)

    assert [(task.name, task.task, task.check) for task in listed.children] == [
        ("1", "Say: no", Command("true")),
        ("no", "Second", Command("! grep -q x y")),
    ]
    assert listed.needs == {"1": [], "no": ["1"]}


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("t.yaml", "needs", "neds", "line 8: The key 'neds' is not known. Did you mean 'needs'?"),
        ("t.json", 'needs": [', 'neds": [', "line 4: The key 'neds' is not known"),
        ("t.toml", "needs", "neds", "line 9: The key 'neds' is not known"),
        ("t.yaml", "[1]", "[noo]", "line 8: No task has the id 'noo'. Did you mean 'no'?"),
        ("t.toml", "[1]", "[2]", "line 9: No task has the id '2'"),
        ("t.yaml", "true", "true\n    needs: no", "line 5: These tasks form a cycle: 1 needs no"),
        ("t.json", "[1]", '["no"]', "line 4: These tasks form a cycle: no needs no"),
        ("t.yaml", "id: no", "id: 1", "line 5: '1' is the id on line 2 too"),
        ("t.yaml", "- id: no", "  id: no", "line 5: The key 'id' is given twice"),
        ("t.yaml", "    check: true\n", "", "line 2: This task has no `check`"),
        ("t.yaml", "true", "true\n    agent: lokal", "line 5: Unknown agent"),
        ("t.yaml", "true", "true\n    refactor: maybe", "line 5: `refactor` must be true or false"),
        ("t.yaml", '"Say: no"', "Say: no", "line 3: Not valid YAML"),
        ("t.yaml", "true", "!!python/object/apply:os.getcwd []", "line 4: Not valid YAML"),
        ("t.json", "null}", "null,}", "line 2: Not valid JSON"),
        ("t.toml", "id = 1", "id = ", "line 2"),
        ("t.yaml", YAML, "- a", "line 1: The file must have keys"),
        ("t.json", JSON, "", "line 1: The file is empty"),
        ("t.toml", '"Second"', '" "', "line 7: This text is empty"),
        ("t.yaml", YAML, "tasks: " + "[" * 1_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named_with_its_line(name, old, new, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        tasklists.load(Path(name), FILES[name].replace(old, new))


async def test_agents_that_conflict_retry_on_the_new_files(project, tmp_path):
    write_files(project, {"list.txt": "start\n"})
    meet = f"touch {tmp_path}/$1; until [ -f {tmp_path}/a -a -f {tmp_path}/b ]; do sleep 0.1; done"
    (tmp_path / "agent.sh").write_text(f"{meet}; sed -i s/start/start,only-$1/ list.txt")
    task = (
        "- {id: X, description: Add X, check: grep -q only-X list.txt, agent: 'cmd:sh AGENT X'}\n"
    )
    tasks = "".join(task.replace("X", name) for name in "ab")
    file = project / "tasks.yaml"
    file.write_text("tasks:\n" + tasks.replace("AGENT", str(tmp_path / "agent.sh")))

    result = await plans.run(project, "build", file, {}, {"allow": "list.txt"}, Watcher())

    assert (result.status, result.usage.calls) == ("success", 3)
    words = (project / "list.txt").read_text().strip().split(",")
    assert sorted(words) == ["only-a", "only-b", "start"]


@pytest.mark.parametrize("needs", ["[]", "[a]"])
async def test_a_task_may_not_replace_the_work_of_another(project, needs):
    file = project / "tasks.yaml"
    file.write_text(
        "limit: 1\ntasks:\n"
        "- {id: a, description: A, check: grep -qs a out, agent: 'cmd:echo a >> out'}\n"
        "- {id: b, description: B, check: grep -qs b out, agent: 'cmd:echo b > out', "
        f"needs: {needs}}}"
    )

    result = await plans.run(project, "build", file, {}, {"max_attempts": 1}, Watcher())

    assert statuses(result) == {"a": "done", "b": "failed"}
    assert (project / "out").read_text() == "a\n"


async def test_a_dry_run_shows_what_each_task_needs(project):
    (project / "t.yaml").write_text(YAML)

    preview = await plans.preview(project, "build", Path("t.yaml"), {})

    lines = trees.whole(preview.nodes, preview.needs).plain.splitlines()
    assert lines == ["· 1  Agent  Say: no", "· no  Agent  Second", "    needs 1"]


def doubling(line):
    return "a0: &a0 {x: y}\n" + "".join(
        f"a{n}: &a{n} {line.replace('@', f'*a{n - 1} ')}\n" for n in range(1, 60)
    )


@pytest.mark.parametrize(
    "text",
    [
        doubling("[@, @]"),
        doubling("{@: x, @: x}"),
        doubling("{<<: [@, @]}"),
        "tasks: &a [*a]",
        f"tasks: [{{id: a, description: &s {'x' * 20_000}, check: [{'*s, ' * 600}]}}]",
    ],
    ids=["values", "keys", "merge keys", "itself", "long text"],
)
def test_aliases_that_expand_without_bound_are_refused(text):
    with pytest.raises(UsageError, match="alias"):
        tasklists.load(Path("t.yaml"), text)


def test_an_alias_may_share_a_check():
    text = "tasks: [{id: a, description: A, check: &c make}, {id: b, description: B, check: *c}]"
    second = tasklists.parse(Path("t.yaml"), text).data[0][1].data[1]
    assert second.data[2][1].data == "make"
