"""A search for a better prompt: what it proposes, what it spends, and what it refuses."""

import asyncio
import json
import re
from collections import Counter

import pytest

from selfmend import Config, Judge, RSILoop, UsageError, Verdict
from selfmend.backends.function import FunctionAgent
from selfmend.core.ending import Halt
from tests.support.classifier import FIRST, classify, texts
from tests.support.verbs import InProcess

SECRET = "sk-ant-api03-" + "Zq8x" * 12


@pytest.fixture
def loop(tmp_path):
    return RSILoop(Config(project=tmp_path))


def improve(loop, agent=classify, **options):
    options = {"prompt": FIRST, "examples": texts(120), "calls": 120, **options}
    return loop.improve("topic", agent, **options)


def spying(calls, agent=classify):
    return lambda prompt: calls.append(prompt) or agent(prompt)


def inputs(calls):
    return [re.findall(r"Text: (.*)", prompt)[-1] for prompt in calls if prompt.endswith("Topic:")]


def test_no_proof_uses_what_a_search_or_an_earlier_proof_has_seen(loop):
    examples = texts(150)
    examples += [(f" {text.upper()}!", topic) for text, topic in examples]
    seen = set()
    for seed in range(2):
        calls, search_calls = [], []

        def note(event, calls=calls, search_calls=search_calls):
            if str(event).startswith("Searching"):
                search_calls[:] = calls

        found = improve(loop, spying(calls), examples=examples, on_event=note, seed=seed)
        seen |= set(re.findall(r"no\d+", " ".join(search_calls).lower()))
        proof = set(re.findall(r"no\d+", " ".join(inputs(calls[len(search_calls) :])).lower()))

        assert (
            8 <= len(proof) <= 16
        )  # It was decided long before the examples or the calls ran out.
        assert proof.isdisjoint(seen)
        assert len(set(calls)) == len(calls) == found.usage.calls
        seen |= proof
        InProcess(loop.config.project)("reject", found.fix.id)
    with pytest.raises(UsageError, match="earlier proof used cannot prove again"):
        improve(loop, examples=[one for one in examples if one[0].split()[1] in seen])


def test_a_prompt_that_only_remembers_its_examples_is_not_proposed(loop):
    topics, proving = dict(texts(120)), []

    def flattering(prompt):
        text = inputs([prompt])
        return topics[text[0]] if text and "Examples" in prompt and not proving else "fruit"

    def note(event):
        proving.extend(["now"] * ("Candidate 4" in str(event)))

    found = improve(loop, flattering, on_event=note)

    assert (found.prompt, found.fix, loop.fixes()) == (None, None, [])
    assert "not shown to be better" in found.summary


def test_a_reflector_finds_instructions_where_examples_do_not_help(loop):
    def agent(prompt, text):
        return text.upper() if "capitals" in prompt else text

    def score(text, output, expected):
        return Verdict(output == text.upper(), "It should be in capitals.")

    def reflector(prompt):
        return "```\nRepeat it in capitals.\n```" if "should be in capitals" in prompt else ""

    examples = [(text, None) for text, _ in texts(120)]
    found = improve(
        loop, agent, prompt="Repeat it.", examples=examples, score=score, reflector=reflector
    )

    assert found.prompt == "Repeat it in capitals."


def test_a_judges_calls_count_and_a_safe_category_starts_the_trial(loop):
    def judge(prompt):
        return json.dumps({"correct": float("could be" not in prompt)})

    loop.config.safe_categories.append("prompts")
    calls = []
    found = improve(loop, spying(calls), score=Judge(spying(calls, judge)), calls=200)

    assert found.fix.status == "applied"
    assert len(calls) == found.usage.calls <= 200
    with pytest.raises(UsageError, match="still open"):
        improve(loop)


def test_a_fruitless_search_keeps_to_its_calls_and_runs_several_at_once(loop):
    running, together = Counter(), asyncio.Event()

    async def agent(prompt):
        running.update(now=1)
        running["most"] = max(running["most"], running["now"])
        if running["now"] == 3:
            together.set()
        await together.wait()
        running.subtract(now=1)
        return "fruit"

    found = improve(loop, agent, jobs=3)

    assert (found.status, found.prompt, running["most"]) == ("success", None, 3)
    assert 70 < found.usage.calls <= 120


def test_a_winner_waits_for_approval_and_holds_no_secret(loop):
    calls = []
    examples = [(f"{text} {SECRET}", topic) for text, topic in texts(120)]

    found = improve(loop, spying(calls), examples=examples)

    assert (found.fix.status, loop.policy("topic").prompt) == ("draft", FIRST)
    assert "[redacted" in found.prompt
    assert SECRET not in "".join([found.prompt, *calls])


def test_a_halt_within_gepa_ends_the_search_with_advice_that_holds(loop, monkeypatch):
    def halt(*_):
        raise Halt("paused", "The key was refused. Correct it, then `selfmend resume 1`.")

    monkeypatch.setattr("selfmend.tuning.prompts.search.Search.with_other_shots", halt)
    found = improve(loop, lambda _: "fruit")

    assert found.status == "paused"
    assert found.summary == (
        "The key was refused. Nothing was proposed. Start the search again, "
        "and it goes on from here."
    )
    refusal = InProcess(loop.config.project)("resume", found.run_id, code=2)
    assert "improve --prompt-for" in refusal.stderr


@pytest.mark.parametrize("stage", ["Searching (2", "Testing on unseen"])
def test_a_search_that_was_cut_short_repeats_no_call(loop, monkeypatch, stage):
    def cut(event):
        if str(event).startswith(stage):
            raise Halt("interrupted", "Stopped.")

    calls = []
    agent = spying(calls)
    with monkeypatch.context() as patch:
        patch.setattr("selfmend.runtime.events.EventStream.emit", lambda _, event: cut(event))
        first = improve(loop, agent)
    found = improve(loop, agent)

    assert (first.status, found.run_id, found.fix.status) == ("interrupted", first.run_id, "draft")
    assert first.usage.calls < len(calls) == len(set(calls)) == found.usage.calls <= 120


def test_a_fresh_search_reuses_no_reply(loop):
    def failing(text, output, expected):
        raise KeyError

    with pytest.raises(UsageError, match="KeyError"):
        improve(loop, spying([], lambda _: "stale"), score=failing)
    calls = []
    found = improve(loop, spying(calls), score=lambda *_: 1, fresh=True)

    assert len(calls) == found.usage.calls


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"prompt": None}, "has no prompt yet"),
        ({"prompt": f"Use {SECRET}."}, "holds a secret"),
        ({"agent": None}, "Name the agent"),
        ({"examples": texts(20)}, "each needs 12"),
        ({"examples": ["a text"]}, "should be a pair"),
        ({"examples": [(text, "") for text, _ in texts(50)]}, "Only 0 of 50 examples have an"),
        ({"columns": {"input": "text"}}, "needs --examples"),
        ({"calls": 5}, "calls cannot be 5"),
        ({"agent": lambda prompt: 1 / 0}, "Every call to the agent failed.*ZeroDivisionError"),
        ({"score": lambda *_: 7}, "returned 7"),
        ({"score": lambda output: 1}, r"called as score\(input, output, expected\)"),
    ],
)
def test_what_cannot_work_is_refused_with_the_way_out(loop, options, complaint):
    with pytest.raises(UsageError, match=complaint):
        improve(loop, **options)


def test_the_command_reads_a_file_and_shows_the_whole_proposal(tmp_path, monkeypatch):
    monkeypatch.setattr("selfmend.runtime.agents.open_backend", lambda _: FunctionAgent(classify))
    rows = ["My export", "Message;Topic", *(";".join(pair) for pair in texts(120))]
    (tmp_path / "rows.csv").write_text("\r\n".join(rows), encoding="utf-16")
    (tmp_path / "first.txt").write_text(FIRST)
    (tmp_path / "marks.py").write_text(
        "def same(text, output, expected): return output == expected"
    )
    search = ["improve", "--prompt-for", "topic", "--agent", "local", "--examples", "rows.csv"]
    search += ["--prompt-file", "first.txt", "--scorer", "marks.py:same", "--calls", 120]
    search += ["--max-tokens", 1_000_000]
    selfmend = InProcess(tmp_path)

    assert "--map input=COLUMN" in selfmend(*search, code=2).stderr
    assert "--agent needs --prompt-for" in selfmend("improve", "--agent", "local", code=2).stderr
    shown = selfmend(*search, "--map", "input=Message", "--map", "expected=Topic").stdout

    assert "The current prompt scores 0% on 8, and is dropped." in shown
    assert "+Examples of correct answers:" in shown
    assert "selfmend approve" in shown
    assert "Asking" not in shown
