"""Keeps a verified fix, for later tasks that fail in the same way."""

from selfmend.core.evidence import Precedent
from selfmend.core.text import clip
from selfmend.intervention.symptoms import signature
from selfmend.ledger import solutions
from selfmend.refinement.bench import Bench

MAX_CHARACTERS = 4_000


def remember_solution(bench: Bench) -> None:
    attempts, best = bench.attempts, bench.best
    if best is None or not best.verdict.passed or bench.round.baseline.passed:
        return
    failures = [one.verdict for one in attempts if one.kind == "checked" and not one.accepted]
    signatures = dict.fromkeys(filter(None, map(signature, [bench.round.baseline, *failures])))
    task, solution = clip(bench.job.task, MAX_CHARACTERS), clip(best.solution, MAX_CHARACTERS)
    precedent = Precedent(task, tuple(signatures), solution)
    solutions.remember(bench.run.log.ledger, bench.run.id, bench.job.node, precedent)
