"""The paired test that a prompt must win, on examples that no search or earlier proof has seen."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean

from selfmend.core.paired import PairedTest, PairedVerdict, alpha_for
from selfmend.core.text import plural
from selfmend.ledger import memories
from selfmend.ledger.codec import as_record
from selfmend.ledger.ledger import Ledger
from selfmend.tuning.policies.trials import ALPHA, exclusively
from selfmend.tuning.prompts.evaluator import Evaluator, OutOfBudgetError
from selfmend.tuning.prompts.examples import Example


@dataclass(frozen=True)
class Proof:
    verdict: PairedVerdict
    old: tuple[float, ...]
    new: tuple[float, ...]

    def __str__(self) -> str:
        if not self.old:
            return "No budget was left to test it."
        return (
            f"On {plural(len(self.old), 'example')} that the search never saw, it scores "
            f"{fmean(self.new):.0%} and the current prompt {fmean(self.old):.0%}."
        )


@dataclass(frozen=True)
class _Past:
    tests: int = 0
    wins: int = 0
    spent: tuple[int, ...] = ()


class Proofs:
    """A task type's proofs. Each is recorded before its calls, so a kill gives no second chance."""

    def __init__(self, ledger: Ledger, task_type: str) -> None:
        self._ledger, self._key = ledger, f"{memories.OWN}proofs:{task_type}"

    @property
    def spent(self) -> set[int]:
        """The keys of the examples that proofs have used."""
        return {*self._read().spent}

    async def test(self, evaluator: Evaluator, prompt: str, examples: Sequence[Example]) -> Proof:
        """Compares the prompt with the first, until that is decided or nothing is left."""
        evaluator.begin("Testing on unseen examples", 1.0)
        past = self._record(tests=1)
        test = PairedTest(alpha_for(ALPHA, past.tests, past.wins))
        old, new = list[float](), list[float]()
        with suppress(OutOfBudgetError):
            while examples and test.verdict == "undecided":
                size = min(evaluator.batch, (evaluator.setup.calls - evaluator.calls) // 2)
                if not size:
                    break
                batch, examples = examples[:size], examples[size:]
                taken = {*self._record(spent=[one.key for one in batch]).spent}
                batch = [one for one in batch if one.key not in taken]  # By a search beside ours.
                ours, theirs = [
                    await evaluator.answers(one, batch) for one in (prompt, evaluator.first)
                ]
                for after, before in zip(ours, theirs, strict=True):
                    test.add(before.score, after.score)
                    old.append(before.score)
                    new.append(after.score)
        self._record(wins=test.verdict == "better")
        return Proof(test.verdict, tuple(old), tuple(new))

    def _record(self, tests: int = 0, wins: int = 0, spent: Sequence[int] = ()) -> _Past:
        """Adds to the record, and returns it as it was."""
        with exclusively(self._ledger):
            past = self._read()
            now = replace(past, tests=past.tests + tests, wins=past.wins + wins)
            memories.remember(self._ledger, self._key, replace(now, spent=(*past.spent, *spent)))
        return past

    def _read(self) -> _Past:
        try:
            return as_record(_Past, memories.recall(self._ledger, self._key))
        except KeyError:
            return _Past()
