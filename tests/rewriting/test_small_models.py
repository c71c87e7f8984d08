"""The rules' candidates, and the narrow questions. The model is a script."""

from pathlib import Path

import pytest

from benchmarks.healing import broken_plans, measure
from selfmend.api import demo
from selfmend.backends.function import FunctionAgent
from selfmend.core.backend import Reply, Traits
from selfmend.rewriting.authoring.faulty_plan import FaultyPlan
from selfmend.rewriting.authoring.files import Files
from selfmend.rewriting.authoring.misnomers import nearest
from selfmend.rewriting.authoring.plan_code import PlanCode
from selfmend.rewriting.authoring.side_by_side import side_by_side
from selfmend.rewriting.records import PlanMetrics, Trouble
from selfmend.rewriting.sources import PlanSources
from selfmend.rewriting.validation.survey import SurveyedNode
from selfmend.workflow.records import Recorded

PLANS = {broken.name: broken for broken in broken_plans("basic") + broken_plans("tuning")}
EXAMPLE = Path(__file__).parents[2] / "examples/self_healing.py"


@pytest.fixture
def small_model(monkeypatch):
    """Makes the agent `local` give this reply, and returns the list of its requests."""

    def script(reply):
        class Small(FunctionAgent):
            traits = Traits(8192, small=True)

            async def ask(self, request, on_progress):
                requests.append(request)
                return Reply(request.prefill + reply)

        requests = []
        monkeypatch.setattr("selfmend.runtime.agents.open_backend", lambda _: Small(print))
        return requests

    return script


@pytest.mark.parametrize(
    "name",
    [
        *("wrong_command", "missing_folder", "wrong_order", "omitted_format", "two_faults"),
        *("wrong_flag", "wrong_folder", "too_few_turns"),
        *("migration_contacts", "data_stock", "release_channel"),
    ],
)
async def test_rules_heal_without_any_agent(site, name):
    row = await measure(PLANS[name], "rules", "", 0, site.folder)

    assert (row.healed, row.by, row.repeated_an_effect) == (True, "rule", False)


@pytest.mark.parametrize("remark", ["", "  # first"])
async def test_a_small_model_is_asked_once_for_one_command(site, small_model, remark):
    requests = small_model(f"python3 fetch_prices.py{remark}\npython3 total.py > total.txt\n")

    row = await measure(PLANS["missing_step"], "model", "local", 0, site.folder)

    (request,) = requests
    assert (row.healed, row.by, request.role) == (True, "model", "rewrite")
    assert "fetch_prices.py may make prices.json" in request.prompt
    assert len(request.prompt) < 600


async def test_a_guess_at_a_failed_goal_spares_finished_effects(site, small_model):
    small_model("touch made")
    site.write('Shell("a", "true", repeatable=True), Shell("once", "echo x >> effects")')

    assert ((await site.run(agent="local")).status, site.effects) == ("success", 1)


@pytest.mark.parametrize(
    ("nodes", "code", "mended"),
    [
        (
            'While("w", Shell("s", "touch made"), condition=lambda ctx: Path("made").exists())',
            "",
            "lambda ctx: not Path",
        ),
        (
            'Shell("name", "echo made"), Call("make", make, repeatable=True)',
            'def make(ctx):\n    Path(ctx.state.get("name", "other")).touch()',
            'ctx.output("name")',
        ),
        (
            'Call("a", note), Call("make", make)',
            'def note(ctx):\n    ctx.state["file_name"] = "made"\n'
            'def make(ctx):\n    Path(ctx.state["filename"]).touch()',
            'Path(ctx.state["file_name"])',
        ),
        (
            'Shell("a", "touch notes.txt"), Shell("copy", f"cp {NOTES} made")',
            'NOTES = "note.txt"',
            'NOTES = "notes.txt"',
        ),
        (
            'Shell("a", "touch notes.txt"), Shell("copy", command="cp note.txt made")',
            "",
            'command="cp notes.txt made"',
        ),
    ],
)
async def test_rules_mend_conditions_keys_and_constants(site, nodes, code, mended):
    site.write(nodes, code=code)

    assert (await site.run()).status == "success"
    assert mended in site.file.read_text()


async def test_the_node_that_gave_nothing_is_asked_about_and_those_behind_it_run_again(
    site, small_model
):
    requests = small_model(" -n 's/^file: //p' config")
    (site.folder / "config").write_text("file: made\n")
    site.write(
        """Shell("name", "sed -n 's/^path: //p' config", repeatable=True),
        Shell("note", lambda ctx: f"echo {ctx.output('name')} > noted", repeatable=True),
        Shell("make", "touch $(cat noted)")"""
    )

    result = await site.run(agent="local")

    (request,) = requests
    assert (result.status, request.prefill) == ("success", "```sh\nsed")
    assert "Its output was empty" in request.prompt
    assert "config begins:\nfile: made" in request.prompt


async def test_a_long_function_is_mended_in_one_line_and_gets_its_import(site, small_model):
    requests = small_model(' math.isqrt(int(text))\nprint("an example")')
    filler = "".join(f"    unused_{n} = 'some other work that it does'\n" for n in range(9))
    body = '    text = "16"\n    root = text**0.5\n    Path("made").write_text(str(root))'
    site.write('Call("make", make)', code=f"def make(ctx):\n{filler}{body}")

    result = await site.run(agent="local")

    assert (result.status, requests[0].prefill) == ("success", "```python\nroot =")
    assert requests[0].max_output_tokens < 80
    assert "example" not in site.file.read_text()


async def test_a_secret_in_a_long_line_of_a_file_is_hidden_before_the_line_is_cut(
    site, small_model, monkeypatch
):
    monkeypatch.setenv("SHOP_TOKEN", secret := "q7Zx" * 12)
    requests = small_model("")
    (site.folder / "data.txt").write_text(f"{'word ' * 42}{secret}\n")
    site.write('Shell("make", "cp data.txt copy.txt", repeatable=True)')

    await site.run(agent="local", max_attempts=1)

    assert "data.txt begins" in requests[0].prompt
    assert secret[:8] not in requests[0].prompt


async def test_a_small_model_is_not_asked_to_change_a_check_that_said_no(site, small_model):
    requests = small_model("true")
    site.write('Shell("verify", "test -f approved"), Shell("ship", "touch made")')

    result = await site.run(agent="local")

    assert (result.status, requests) == ("failed", [])
    assert "Name a stronger agent" in " ".join(result.notes)


async def test_the_demo_is_the_example_and_a_new_function_heals_it(site, small_model):
    body = 'return sum(map(int, open("orders.txt").read().split()))'
    small_model(f"\n    {body}\nprint(1 / 0)")
    folder = demo.make_project(workflow=True)
    assert (folder / EXAMPLE.name).read_text() == EXAMPLE.read_text()

    result = await demo.heal(folder, {}, demo.Watcher())

    assert (result.status, result.rewrites[0].status) == ("success", "verified")


def test_only_a_path_that_an_error_names_and_that_is_absent_counts_as_missing(tmp_path):
    too_long = "文" * 100 + ".txt"
    lines = [f"/bin/sh: {path}: not found" for path in ("./a.sh", tmp_path / "b/c", too_long)]
    trouble = Trouble("failure", "\n".join(lines), PlanMetrics())
    faulty = FaultyPlan(trouble, None, [], Recorded(), Files(tmp_path, [], str))

    assert faulty.missing == ["a.sh", f"{tmp_path}/b/c", too_long]


def test_a_name_in_another_alphabet_is_not_near_every_name():
    assert nearest("单价", ["id", "total", "单价表"]) == ["单价表"]


@pytest.mark.parametrize("comma", [", ", ",  # A remark.\n"])
@pytest.mark.parametrize(
    ("commands", "grouped"),
    [
        (["sh r.sh a.txt", "sh r.sh b.txt"], True),
        (["sort a.txt > b.txt", "wc b.txt"], False),
        (["make", "make install"], False),
    ],
)
def test_only_commands_that_share_no_file_are_run_side_by_side(tmp_path, commands, grouped, comma):
    sites = {c: (str(tmp_path / "p.py"), 2 + n * comma.count("\n")) for n, c in enumerate(commands)}
    entries = [SurveyedNode(c, "Shell", c, "", site, c, False, ()) for c, site in sites.items()]
    text = f"from selfmend import Shell\n[{comma.join(f'Shell({c!r}, {c!r})' for c in commands)}]"
    sources, slow = PlanSources(None, tmp_path, ["p.py"]), Trouble("time", "", PlanMetrics())
    code = PlanCode(sources, {"p.py": text})
    faulty = FaultyPlan(slow, code, entries, Recorded(), Files(tmp_path, [], str))

    found = [texts["p.py"] for _, texts in side_by_side(faulty)]

    assert [
        eval(new.partition("\n")[2], {"Shell": max, "Parallel": lambda *a: a[1:]}) for new in found
    ] == ([[tuple(commands)]] if grouped else [])


async def test_a_finished_effect_that_is_only_requoted_is_no_rewrite(site, small_model):
    small_model(" 'x'  >> \"effects\"")
    site.write('Shell("once", "echo x >> effects")')

    result = await site.run(agent="local", max_attempts=1)

    assert (result.status, site.changes) == ("failed", [])
    assert "only its quotes or spaces" in " ".join(result.notes)
