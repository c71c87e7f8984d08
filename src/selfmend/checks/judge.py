"""A check that is a model with a rubric."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace

from selfmend.checks.parts import Part, split
from selfmend.core.backend import AgentError, AgentSpec, Request
from selfmend.core.check import (
    Candidate,
    CheckTraits,
    Fault,
    Location,
    Verdict,
    as_score,
    require_threshold,
)
from selfmend.core.errors import CheckError, UsageError
from selfmend.core.replies import json_in, object_schema
from selfmend.core.templates import render
from selfmend.core.text import clip, first_line

WEIGHTS = {
    "correctness": 0.35,
    "completeness": 0.25,
    "quality": 0.15,
    "testability": 0.10,
    "clarity": 0.15,
}
TRIES = 3
MAX_CHARACTERS, MIN_CHARACTERS = 60_000, 1_000
"""Of one part of a solution. It is halved until the judge has room for it."""
MAX_PARTS = 40
MAX_WEAKNESSES = 4
MAX_CRITERIA, MAX_CRITERION = 12, 2_000

_TEXT = {"type": "string", "maxLength": 200}
_PLACE = re.compile(r"(?P<path>\w[\w./-]*\.\w+):(?P<line>\d{1,7})")
_FENCE = re.compile(r"<?solution-[0-9a-f]{12}>?")
_AN_OPINION = "A model's opinion decided this score; the judge ran nothing."
_IN_PARTS = "The solution was long, so the judge rated it in {} parts, each of which must pass."
LARGER_JUDGE = "Split the task, or use a judge with a larger context."


_WEAKNESS = object_schema(location=_TEXT, problem=_TEXT, suggestion=_TEXT)

Criteria = str | Sequence[str] | Mapping[str, str]


@dataclass(frozen=True)
class Judge:
    """Passes when a separate model call rates the solution at `threshold` or above."""

    agent: AgentSpec
    threshold: float = 0.9
    _: KW_ONLY
    criteria: Criteria | None = None
    """The caller's own, in place of those for code. Each must reach the threshold."""
    label = "the judge"

    def __post_init__(self) -> None:
        if not (callable(self.agent) or (isinstance(self.agent, str) and self.agent.strip())):
            raise UsageError(f'Judge needs one agent, such as "local", not {self.agent!r}.')
        require_threshold(self.threshold)
        _named(self.criteria)

    @property
    def traits(self) -> CheckTraits:
        stored: dict[str, object] = {"agent": self.agent, "threshold": self.threshold}
        if self.criteria is not None:
            stored["criteria"] = _named(self.criteria)
        return CheckTraits(agent=self.agent, stored=stored if isinstance(self.agent, str) else None)

    async def evaluate(self, candidate: Candidate) -> Verdict:
        if not candidate.solution.strip():
            return Verdict(0.0, "There is no solution to judge yet.")
        size = max(MAX_CHARACTERS - len(candidate.task), MAX_CHARACTERS // 3)
        while True:
            try:
                return await self._in_parts(candidate, size)
            except AgentError as error:
                if error.failure.kind != "context_overflow":
                    raise
                size = min(size, len(candidate.solution)) // 2
                if size < MIN_CHARACTERS:
                    problem = f"The task leaves the judge no room for the solution. {error}"
                    raise CheckError(problem, LARGER_JUDGE) from error

    async def _in_parts(self, candidate: Candidate, size: int) -> Verdict:
        """The verdict on the first part that fails, or else on the weakest."""
        if len(parts := split(candidate.solution, size)) > MAX_PARTS:
            raise CheckError(
                f"The solution has {len(candidate.solution):,} characters, and the limit for this "
                f"judge is {MAX_PARTS} parts of {size:,}.",
                LARGER_JUDGE,
            )
        verdicts = []
        for part in parts:
            verdicts.append(await self._review(candidate, part))
            if not verdicts[-1].passed:
                break
        notes = (_AN_OPINION, _IN_PARTS.format(len(parts))) if parts[1:] else (_AN_OPINION,)
        return replace(min(verdicts, key=lambda verdict: verdict.score), notes=notes)

    async def _review(self, candidate: Candidate, part: Part) -> Verdict:
        problem = advice = ""
        for retry in range(TRIES):
            request = _request(candidate.task, part, _named(self.criteria), problem, retry)
            try:
                reply = await candidate.ask(self.agent, request)
            except AgentError as error:
                if error.failure.outage or error.failure.kind == "context_overflow":
                    raise
                problem, advice = first_line(str(error), 300), "Mend the judge, or name another."
                continue
            try:
                return self._verdict(json_in(reply.text))
            except ValueError as error:
                problem = "The reply was cut off. Be briefer." if reply.cut_off else str(error)
                advice = "Use a more capable agent as the judge."
        raise CheckError(
            f"The judge gave no usable review in {TRIES} tries. The last: {problem}",
            advice,
        )

    def _verdict(self, review: object) -> Verdict:
        if not isinstance(review, dict):
            raise ValueError("The reply must be one JSON object.")
        own = _named(self.criteria)
        scores = {name: _rating(review, name) for name in own or WEIGHTS}
        overall = round(min(scores.values()) if own else _weighted(scores), 4)
        weaknesses = review.get("weaknesses") or []
        if not isinstance(weaknesses, list):
            raise ValueError('"weaknesses" must be a list.')
        faults = tuple(map(_fault, weaknesses[:MAX_WEAKNESSES]))
        ratings = ", ".join(f"{name} {score:g}" for name, score in scores.items())
        lines = [f"Rated {overall:g}, where {self.threshold:g} passes ({ratings})."]
        unmet = (name for name in own if scores[name] < self.threshold)
        lines += [f"Not met, {name}: {own[name]}" for name in unmet]
        lines += [f"- {fault.subject}: {fault.message}" for fault in faults]
        passed = overall >= self.threshold
        return Verdict(overall, "\n".join(lines), scores, passed=passed, faults=faults)


def _named(criteria: Criteria | None) -> dict[str, str]:
    """Each criterion under the name that its rating has in the reply and in the breakdown."""
    if criteria is None:
        return {}
    given: object = [criteria] if isinstance(criteria, str) else criteria
    if isinstance(given, list | tuple):
        given = {f"criterion_{number}": text for number, text in enumerate(given, 1)}
    named = dict(given) if isinstance(given, Mapping) else {}
    texts = (*named, *named.values())
    sound = all(isinstance(text, str) and 0 < len(text.strip()) <= MAX_CRITERION for text in texts)
    if not (sound and 0 < len(named) <= MAX_CRITERIA) or "weaknesses" in named:
        raise UsageError(
            f"A judge takes 1 to {MAX_CRITERIA} criteria of up to {MAX_CRITERION:,} characters, as "
            'a list or as in {"tone": "It is polite."}. None can be called "weaknesses".'
        )
    return named


def _weighted(scores: Mapping[str, float]) -> float:
    mean = sum(WEIGHTS[name] * score for name, score in scores.items())
    return min(mean, scores["correctness"])  # Polish cannot redeem a fault.


def _request(task: str, part: Part, own: Mapping[str, str], problem: str, retry: int) -> Request:
    # A text cannot hold its own hash, so it cannot close its fence and speak as the prompt.
    fenced = task + part.heading + part.text
    fence = hashlib.sha256(fenced.encode(errors="replace")).hexdigest()[:12]
    prompt = render(
        __package__,
        "judge.jinja",
        task=task,
        part=part,
        fence=fence,
        problem=problem,
        most=MAX_WEAKNESSES,
        criteria=own,
        ratings=", ".join(f"{json.dumps(name, ensure_ascii=False)}: N" for name in own or WEIGHTS),
    )
    # Weaknesses come first so that the scores follow from them. The scores are an enum because
    # a local model's grammar cannot bound a fraction.
    rating = {"type": "number", "enum": [n / 10 for n in range(11)]}
    weaknesses = {"type": "array", "maxItems": MAX_WEAKNESSES, "items": _WEAKNESS}
    schema = object_schema(weaknesses=weaknesses, **dict.fromkeys(own or WEIGHTS, rating))
    return Request(prompt, role="judge", schema=schema, seed=retry)


def _rating(review: Mapping[str, object], name: str) -> float:
    holders = (review, review.get("scores"), review.get("breakdown"))
    value = next((held[name] for held in holders if isinstance(held, dict) and name in held), None)
    if isinstance(value, bool) or (score := as_score(value)) is None:
        raise ValueError(f'"{name}" must be a number from 0 to 1.')
    return score


def _fault(weakness: object) -> Fault:
    fields = weakness if isinstance(weakness, dict) else {"problem": weakness}
    location, problem, suggestion = (
        clip(" ".join(str(fields.get(name) or "").split()), 400)
        for name in ("location", "problem", "suggestion")
    )
    location = _FENCE.sub("the solution", location)  # Small models take it for a file's name.
    place = _PLACE.match(location)
    inside = place is not None and ".." not in place["path"]
    return Fault(
        location or "the solution",
        f"{problem} Suggestion: {suggestion}" if suggestion else problem,
        (Location(place["path"], int(place["line"])),) if place and inside else (),
    )
