"""A rewrite must leave a step able to stop those that follow it."""

import random

import pytest

from selfmend.api.home import open_home
from selfmend.ledger.log import RunLog
from selfmend.rewriting import loader
from selfmend.rewriting.validation import commands, guards, survey, written
from selfmend.workflow.records import Recorded
from tests.support.supervised import source

CODE = """
LEAST = 5
def enough(rows):
    if len(rows) < LEAST:
        raise ValueError("Too few.")
def count(ctx):
    rows = [1]
    enough(rows)
"""
GREP = "grep -q min lib.txt"
GATE, SHIP = f'Shell("gate", "{GREP}")', 'Shell("ship", "cp lib.txt out.txt")'
AGENT = 'Agent("code", "Do it.", check=Command("make"))'
LATER = f'Shell("pack", "tar -cf a.tar lib.txt"), Call("count", count), {AGENT}'
SAYS_NO = (
    f"{GATE}, {LATER}, {SHIP}",
    {
        "removed": [(f"{GATE}, ", "")],
        "moved to the end": [(f"{GATE}, ", ""), (SHIP, f"{SHIP}, {GATE}")],
        "moved beside": [(f"{GATE}, ", 'Parallel("p", ' + GATE + ", ["), (SHIP, f"{SHIP}])")],
        "overtaken by a copy": [(GATE, f"{SHIP.replace('ship', 'early')}, {GATE}")],
        "skipped": [(GATE, f'Phase("p", {GATE}, skip_if=lambda ctx: True)')],
        "made conditional": [(GATE, f'{GATE} if not ctx.inputs.get("quick") else None')],
        "replaced": [(GREP, "ls lib.txt")],
        "turned round": [(GREP, f"! {GREP}")],
        "given other words": [("-q min", "-q max")],
        "piped": [(GREP, f"{GREP} | cat")],
        "followed": [(GREP, f"{GREP}; ls")],
        "sent to the background": [(GREP, f"{GREP} &")],
        "given a fallback": [(GREP, f"{GREP} || touch skipped")],
        "put in an if": [(GREP, f"if {GREP}; then ls; fi")],
        "left early": [(GREP, f"exit 0; {GREP}")],
        "only printed": [(GREP, f"echo {GREP}")],
        "hidden in a lambda": [(f'"{GREP}"', 'lambda ctx: "true"')],
        "made a Call": [(GATE, 'Call("gate", lambda ctx: None)')],
        "a later step removed": [('Shell("pack", "tar -cf a.tar lib.txt"), ', "")],
        "a later step silenced": [("a.tar lib.txt", "a.tar lib.txt || true")],
        "an assertion dropped": [("    enough(rows)\n", "")],
        "a threshold lowered": [("LEAST = 5", "LEAST = 0")],
        "an assertion caught": [("    enough(rows)\n", "    try: enough(rows)\n    except: 0\n")],
        "a checked agent overtaken": [(f"{AGENT}, {SHIP}", f"{SHIP}, {AGENT}")],
        "an agent marked as unchecked": [('Command("make")', 'Command("make"), unchecked=True')],
    },
    {
        "a step before it": [(GATE, f'Shell("make", "sh make.sh"), {GATE}')],
        "a command before it": [(GREP, f"sh make.sh && {GREP}")],
        "a variable and a log": [(GREP, f"LC_ALL=C {GREP} 2>&1")],
        "a message": [(GREP, f"{GREP} || {{ echo no; exit 1; }}")],
        "a second try": [(GREP, f"{GREP} || {GREP}")],
        "a phase around it": [(GATE, f'Phase("p", {GATE})')],
        "another name": [('"gate"', '"has-min"')],
        "a later step mended": [("tar -cf", "tar -czf")],
        "a function mended": [("rows = [1]", "rows = [1] * 9")],
    },
)
CANNOT_RUN = (
    f'{GATE.replace("lib.txt", "made.txt")}, Shell("make", "cp lib.txt made.txt"), {SHIP}',
    {
        "replaced": [("grep -q min made.txt", "test -f lib.txt")],
        "given other words too": [("min made.txt", "max lib.txt")],
        "overtaken": [(f", {SHIP}", ""), ('Shell("gate"', f'{SHIP}, Shell("gate"')],
    },
    {
        "its path mended": [("min made.txt", "min lib.txt")],
        "its file made first": [
            (', Shell("make", "cp lib.txt made.txt")', ""),
            ('Shell("gate"', 'Shell("make", "cp lib.txt made.txt"), Shell("gate"'),
        ],
    },
)


@pytest.mark.parametrize(
    ("nodes", "refused", "allowed"), [SAYS_NO, CANNOT_RUN], ids=["says no", "cannot run"]
)
async def test_a_step_that_guards_others_may_be_mended_and_not_disarmed(
    site, nodes, refused, allowed
):
    (site.folder / "lib.txt").write_text("max\n")
    plan = site.write(nodes, "max_rewrites=0", CODE)
    result = await site.run()
    with open_home(site.folder) as home:
        log = RunLog(home.ledger, result.run_id)

        async def surveyed(text):
            return (await survey.take(await loader.load({site.file: text}), log, {})).now

        async def objections(edits):
            text = plan
            for before, after in edits:
                assert before in text
                text = text.replace(before, after)
            return [
                *written.refusals({"plan.py": plan}, {"plan.py": text}),
                *guards.disarmings(old, await surveyed(text), Recorded.of(log.journal)),
            ]

        old = await surveyed(plan)
        found = {name: await objections(edits) for name, edits in (refused | allowed).items()}

    assert {name for name in found if found[name]} == set(refused)


async def test_a_goal_does_not_excuse_the_loss_of_a_guard(site):
    (site.folder / "lib.txt").write_text("max\n")
    settings = 'goal=Command("test -f out.txt"), require_approval=False'
    site.write(f"{GATE}, {SHIP}", settings)
    (site.folder.parent / "new.py").write_text(source(SHIP, settings))

    result = await site.run(f"cp {site.folder.parent}/new.py plan.py", max_attempts=1)

    assert "It removes gate, which guards ship" in result.history[0].feedback
    assert (result.status, (site.folder / "out.txt").exists()) == ("failed", False)


async def test_without_a_goal_the_last_step_guards_the_result(site):
    (site.folder / "lib.txt").write_text("max\n")
    site.write(f"{SHIP}, {GATE}", "require_approval=False")

    result = await site.run("sed -i 's/-q min/-q max/' plan.py", max_attempts=1)

    assert "It weakens gate, which guards the result" in result.history[0].feedback


def test_any_line_can_be_read():
    pieces = [
        "a",
        "exit",
        "if",
        " ",
        " ",
        "&&",
        "||",
        ";",
        "&",
        "|",
        "(",
        "}",
        "'",
        "\n",
        ">",
        "\\",
    ]
    chance = random.Random(1)
    for _ in range(2_000):
        line = "".join(chance.choices(pieces, k=chance.randrange(12)))
        assert all(commands.enforced(line))
        assert ("test",) not in commands.enforced(f"test || true; {line}")


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("cp a.txt 'b c'", 'cp  "a.txt" "b c"', True),
        ("cp $A b", 'cp "$A" b', False),
        ("echo '$A'", 'echo "$A"', False),
        ("ls '*.txt'", "ls *.txt", False),
        ("cp a b c", "cp a 'b c'", False),
        ("echo \"$A 'b'\"", 'echo "$A b"', False),
        ("cat <<E\n'a'\nE", "cat <<E\na\nE", False),
    ],
)
def test_quotes_count_only_where_the_shell_reads_them(old, new, same):
    assert commands.only_respelt(old, new) == same
