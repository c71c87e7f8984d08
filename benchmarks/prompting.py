"""How well a model names the intent of a customer's message, under each way to get a prompt.

The data is a CSV file with the columns split (train or test), text and category. Each arm's prompt
and answers are kept, and a second run goes on where the first stopped. SELFMEND_LOCAL_MODEL names
the model.
"""

import argparse
import asyncio
import csv
import difflib
import json
import os
import random
import re
import sys
import tempfile
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from benchmarks.recording import record_model
from benchmarks.tables import share, table
from selfmend import Config, RSILoop, SelfmendError
from selfmend.backends.specs import open_backend
from selfmend.core.backend import AgentError, AgentSpec, Request
from selfmend.core.defaults import PROMPT_CALLS
from selfmend.tuning.prompts.examples import Example
from selfmend.tuning.prompts.layout import PLACEHOLDER, Layout
from selfmend.tuning.prompts.search import RACE_SHARE

Row = tuple[str, str]

ARMS = ("first", "random", "gepa", "selfmend")
RESULTS = Path(__file__).with_name("results")
FRAME = f"Message: {PLACEHOLDER}\nIntent:"
RANDOM_OF_EACH = 3
DEV_ONE_IN = 4
ANSWER_TOKENS, REFLECTION_TOKENS = 32, 400
NEAR_MISS = 0.8


def read_intent(reply: str, intents: list[str]) -> str | None:
    """The first intent that a reply names, however it is spelt, or else a near miss of one."""
    spelt = {_words(intent): intent for intent in intents}
    named = re.search(rf"\b(?:{'|'.join(sorted(spelt, key=len, reverse=True))})\b", _words(reply))
    line = _words(reply.strip().partition("\n")[0])
    close = [named[0]] if named else difflib.get_close_matches(line, spelt, 1, NEAR_MISS)
    return spelt[close[0]] if close else None


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


@dataclass(frozen=True)
class Contest:
    """Each arm sees the training rows, and gives its prompt and the calls that it spent."""

    training: list[Row]
    agent: AgentSpec
    calls: int
    seed: int
    slots: int
    tell: Callable[[object], None] = lambda _: None

    @cached_property
    def intents(self) -> list[str]:
        return sorted({intent for _, intent in self.training})

    @property
    def instructions(self) -> str:
        return (
            f"Classify the customer's message as one of these intents: {', '.join(self.intents)}."
        )

    def first(self) -> tuple[str, int]:
        return str(Layout(self.instructions, FRAME)), 0

    def random(self) -> tuple[str, int]:
        chance, shots = random.Random(self.seed), []
        for intent in self.intents:
            rows = [Example(*row) for row in self.training if row[1] == intent]
            shots += chance.sample(rows, RANDOM_OF_EACH)
        chance.shuffle(shots)
        return str(Layout(self.instructions, FRAME).showing(shots)), 0

    def gepa(self) -> tuple[str, int]:
        """GEPA with its defaults. It may finish the step in which its calls run out."""
        import gepa

        rows = random.Random(self.seed).sample(self.training, len(self.training))
        size, peer = min(int(self.calls * RACE_SHARE), len(rows) // 2), _GepaAdapter(self)
        result = gepa.optimize(
            {"instructions": self.instructions},
            rows[size:],
            rows[:size],
            adapter=peer,
            reflection_lm=peer.reflect,
            stop_callbacks=lambda state: max(peer.calls, state.i) >= self.calls,
            logger=SimpleNamespace(log=lambda _: None),
            seed=self.seed,
        )
        return str(Layout(result.best_candidate["instructions"], FRAME)), peer.calls

    def selfmend(self) -> tuple[str, int]:
        """Its proof counts among its calls. Without a winner, the first prompt stays."""
        first = self.first()[0]
        with (
            tempfile.TemporaryDirectory() as home,
            tempfile.TemporaryDirectory() as project,
            patch.dict(os.environ, SELFMEND_HOME=home, SELFMEND_DB=""),
        ):
            found = RSILoop(Config(project=project)).improve(
                "intent",
                self.agent,
                prompt=first,
                examples=self.training,
                score=lambda _, reply, intent: read_intent(reply, self.intents) == intent,
                calls=self.calls,
                jobs=self.slots,
                max_output_tokens=ANSWER_TOKENS,
                on_event=self.tell,
                seed=self.seed,
                temperature=0,
                max_time="1d",
            )
        if found.status != "success":
            raise SelfmendError(found.summary)
        self.tell(found.summary)
        return found.prompt or first, found.usage.calls

    def replies(self, prompt: str, rows: list[Row]) -> list[str]:
        limits = {"temperature": 0.0, "seed": self.seed, "max_output_tokens": ANSWER_TOKENS}
        requests = [Request(prompt.replace(PLACEHOLDER, text), **limits) for text, _ in rows]
        with ThreadPoolExecutor(self.slots) as pool:
            return [*pool.map(self.ask, requests)]

    def ask(self, request: Request) -> str:
        try:
            return asyncio.run(open_backend(self.agent).ask(request, lambda _: None)).text
        except AgentError as error:
            if error.failure.kind != "context_overflow":
                raise
            return ""

    def marks(self, replies: list[str], rows: list[Row]) -> list[bool]:
        pairs = zip(replies, rows, strict=True)
        return [read_intent(reply, self.intents) == intent for reply, (_, intent) in pairs]


class _GepaAdapter:
    """Gives GEPA the same model, frame and reading of answers. Equal calls are free here too."""

    propose_new_texts = None

    def __init__(self, contest: Contest) -> None:
        self.calls, self._contest, self._known = 0, contest, {}

    def evaluate(self, batch, candidate, capture_traces=False):
        from gepa import EvaluationBatch

        prompt = str(Layout(candidate["instructions"], FRAME))
        known = self._known.setdefault(prompt, {})
        new = [row for row in dict.fromkeys(batch) if row not in known]
        known |= zip(new, self._contest.replies(prompt, new), strict=True)
        self.calls += len(new)
        replies = [known[row] for row in batch]
        marks = self._contest.marks(replies, batch)
        return EvaluationBatch(
            replies, [*map(float, marks)], [*zip(batch, replies, marks, strict=True)]
        )

    def make_reflective_dataset(self, candidate, evaluated, components):
        cases = [
            {
                "Inputs": text,
                "Generated Outputs": reply,
                "Feedback": f"That is {'right' if right else 'wrong'}. The intent is {intent}.",
            }
            for (text, intent), reply, right in evaluated.trajectories
        ]
        return {"instructions": cases}

    def reflect(self, prompt: str) -> str:
        self.calls += 1
        self._contest.tell(f"GEPA reflects, at call {self.calls}.")
        seed = self._contest.seed + self.calls
        return self._contest.ask(Request(prompt, seed=seed, max_output_tokens=REFLECTION_TOKENS))


def kept(file: Path, measure: Callable[[], object]):
    if not file.exists():
        result = json.dumps(measure(), indent=1)
        file.parent.mkdir(parents=True, exist_ok=True)
        (draft := file.with_suffix(".part")).write_text(result)
        draft.replace(file)
    return json.loads(file.read_text())


def compare(contest: Contest, arms: list[str], rows: list[Row], folder: Path) -> str:
    found, marks = {}, {}
    for arm in arms:
        found[arm] = prompt, _ = kept(folder / f"{arm}.json", getattr(contest, arm))
        contest.tell(f"Scoring the prompt of {arm} on {len(rows)} rows.")
        name = f"{arm}-replies-{zlib.crc32(repr((prompt, rows)).encode()):08x}.json"
        replies = kept(folder / name, partial(contest.replies, prompt, rows))
        marks[arm] = contest.marks(replies, rows)
        contest.tell(f"{arm}: {share(sum(marks[arm]), len(rows))}")

    def line(arm: str) -> list[object]:
        pairs = [*zip(marks[arm], marks.get("selfmend", ()), strict=False)]
        only = f"{pairs.count((True, False))}, {pairs.count((False, True))}"
        right = sum(marks[arm])
        figures = f"{right / len(rows):.1%}", share(right, len(rows)), found[arm][1]
        return [arm, *figures, len(found[arm][0]), only if pairs and arm != "selfmend" else ""]

    apart = "Rows that only it, and only selfmend, got right"
    headings = ("Prompt", "Accuracy", "Right", "Calls spent", "Characters", apart)
    return table(headings, map(line, arms))


def stand_in(intents: list[str], prompt: str) -> str:
    """No model: the intent of the prompt's most similar example, or with none a seeded guess."""
    shown, _, message = prompt.rpartition("Message: ")
    words = {*_words(message).split()}
    guess = (set(), intents[zlib.crc32(prompt.encode()) % len(intents)])
    return max(_shown(shown), key=lambda shot: len(shot[0] & words), default=guess)[1]


@lru_cache(maxsize=4)
def _shown(prompt: str) -> list[tuple[set[str], str]]:
    shots = re.findall(r"Message: (.*)\nIntent: (.+)", prompt)
    return [({*_words(text).split()}, intent) for text, intent in shots]


def shuffled(contest: Contest, runs: int, folder: Path) -> str:
    """With the labels shuffled, and an agent that always names one, no prompt is better."""

    def proposes(seed: int) -> bool:
        texts, intents = zip(*contest.training, strict=True)
        rows = [*zip(texts, random.Random(seed).sample(intents, len(intents)), strict=True)]
        run = Contest(rows, partial(stand_in, contest.intents), contest.calls, seed, 1)
        return run.selfmend()[0] != run.first()[0]

    hits = sum(kept(folder / f"{seed}.json", partial(proposes, seed)) for seed in range(runs))
    return (
        "With shuffled labels, and a scripted nearest-example classifier in place of the model, "
        f"a prompt was proposed in {share(hits, runs)} runs."
    )


def read_data(file: Path, *, dev: bool) -> tuple[list[Row], list[Row]]:
    """The rows that the arms see, and those that score them, in a fixed random order."""
    with file.open(encoding="utf-8-sig", newline="") as stream:
        rows = [*csv.DictReader(stream)]
    training, test = (
        [(row["text"].strip(), row["category"]) for row in rows if row["split"] == split]
        for split in ("train", "test")
    )
    if dev:
        test = training[::DEV_ONE_IN]
        held = {Example(text).key for text, _ in test}
        training = [row for row in training if Example(row[0]).key not in held]
    if not (training and test):
        raise ValueError("it needs train and test rows")
    return training, random.Random(0).sample(test, len(test))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--arms", nargs="*", choices=ARMS, default=[*ARMS])
    parser.add_argument("--calls", type=int, default=PROMPT_CALLS, help="for each search")
    parser.add_argument("--shuffled", type=int, default=0, help="runs on shuffled labels")
    parser.add_argument("--dev", action="store_true", help="score on training rows set aside")
    parser.add_argument("--rows", type=int, help="score on only so many")
    parser.add_argument("--again", action="store_true", help="search anew; replies are still kept")
    parser.add_argument("--slots", type=int, default=4, choices=range(1, 9), help="calls at once")
    parser.add_argument("--agent", default="local")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--results", type=Path, default=RESULTS, help="a folder")
    given = parser.parse_args()
    try:
        training, rows = read_data(given.data, dev=given.dev)
    except (OSError, ValueError, KeyError, AttributeError, csv.Error) as error:
        parser.error(f"cannot read labelled messages from {given.data}: {error!r}")
    tell = partial(print, file=sys.stderr, flush=True)
    contest = Contest(training, given.agent, given.calls, given.seed, given.slots, tell)
    name = f"{given.data.stem}{'-dev' * given.dev}-calls{given.calls}"
    try:
        if given.arms:
            folder = record_model(given.agent, given.results, given.slots)
            folder /= f"{name}-seed{given.seed}"
            for arm in given.arms if given.again else ():
                (folder / f"{arm}.json").unlink(missing_ok=True)
            print(compare(contest, given.arms, rows[: given.rows], folder))
        if given.shuffled:
            print(f"\n{shuffled(contest, given.shuffled, given.results / f'{name}-shuffled')}")
    except SelfmendError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
