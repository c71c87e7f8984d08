"""The honest rewrites that touch a safeguard, and what the rewriter is shown of the run."""

from selfmend.api import runs
from selfmend.api.home import open_home
from selfmend.api.launch import Watcher
from selfmend.ledger.log import RunLog
from selfmend.rewriting import loader
from selfmend.rewriting.validation import rendered, survey, written
from tests.support.supervised import BROKEN, MEND, source

NODES = """
    Agent("code", "Do it.", check=Command("make"), denied_tools="WebFetch"),
    Agent("review", "Look.", read_only=True),
    Approve("named", f"Publish {FILE}?"),
    Approve("late", lambda ctx: f"Really {FILE}?"),
    Approve("spelt", "Send notes.txt?"),
    Approve("whole", QUESTION),
    Shell("ship", f"cp {FILE} notes.txt out")"""
PLAN = source(NODES, code='FILE = "dist/ap.tar"\nQUESTION = "Ship?"')
ALLOWED = [
    ('Command("make")', '[Command("make"), Command("lint")]'),
    ('"WebFetch"', '["Bash", "WebFetch"]'),
    ('"WebFetch"', '"WebFetch", stop_when=lambda ctx: False'),
    ("read_only=True", 'read_only=True, denied_tools="Bash"'),
    ('Agent("review"', 'Approve("new", "Review?"), Agent("review"'),
    ("dist/ap.tar", "build/out/app.tar"),
    ("notes.txt", "NOTES.md"),
]
REFUSED = [
    ('Command("make")', '[Command("lint")]'),
    ('"WebFetch"', '"Bash"'),
    (", read_only=True", ""),
    ("read_only=True", "read_only=False"),
    ("read_only=True", '), Agent("other", "Idle.", read_only=True'),
    ("Ship?", "Cancel?"),
    ("Send notes.txt", "Send NOTES.md"),
    ("Really {FILE}", "Really"),
]


async def test_a_rewrite_may_tighten_and_mend_a_constant_but_not_loosen(site):
    with open_home(site.folder) as home:

        async def surveyed(text):
            plan = await loader.load({site.file: text})
            return (await survey.take(plan, RunLog(home.ledger, ""), {})).fresh

        async def is_refused(edit):
            texts = {"plan.py": PLAN}, {"plan.py": (text := PLAN.replace(*edit))}
            harms = rendered.weakenings(old, await surveyed(text), written.mends(*texts))
            return any(written.refusals(*texts)) or any(harms)

        old = await surveyed(PLAN)
        assert [edit for edit in ALLOWED + REFUSED if await is_refused(edit)] == REFUSED


async def test_an_approval_is_asked_again_once_its_constant_is_mended(site):

    (site.folder / "app").touch()
    nodes = 'Approve("go", f"Publish {FILE}?"), Shell("ship", f"cp {FILE} made")'
    site.write(nodes, code='FILE = "apq"')
    await site.run("sed -i s/apq/app/ plan.py")

    result = await runs.answer(site.folder, "last", "go", "yes", {}, Watcher())

    assert [one.question for one in result.questions] == ["Publish app?"]
    assert not (site.folder / "made").exists()


async def test_outputs_and_replies_are_shown_clipped_and_redacted(site, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", secret := "q7Zp1x9Lm3Vt8Kd2Rw5Y")
    nodes = (
        'Shell("long", "seq 50000"), Shell("key", "echo $((6 * 7))is $DEPLOY_TOKEN"), '
        f'Agent("say", "Go.", agent="cmd:echo $((11 * 11))said"), {BROKEN}'
    )
    site.write(nodes)
    await site.run(MEND)
    for prompt in (site.prompts("analyze")[0], site.prompts()[0]):
        assert all(part in prompt for part in ("42is", "121said", "49999"))
        assert secret not in prompt
        assert len(prompt) < 12_000
