"""Writes the request for an attempt, to suit the agent and within its context window."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from selfmend.code.edits.editor import Focus
from selfmend.code.paths import is_test
from selfmend.core.backend import Request, Traits
from selfmend.core.templates import render
from selfmend.core.text import two_places
from selfmend.strategies import examples, tokens
from selfmend.strategies.brief import Brief
from selfmend.strategies.excerpts import Excerpt, fenced
from selfmend.strategies.history import best_attempt, failures, recall
from selfmend.strategies.replies import ANSWER, OFFER
from selfmend.strategies.small import compose_small, sampled
from selfmend.strategies.survey import Survey

# A large window is no reason to pay for filling it.
_CODE_TOKENS = 24_000
_EXPLORERS_CODE_TOKENS = 3_000
_PRUNED_CODE_TOKENS = 1_200
_EXAMPLE_TOKENS = 1_000
_FAILURE_TOKENS = 3_000
_PRUNED_FAILURE_TOKENS = 300
_HISTORY_TOKENS = 2_000
_REPLY_TOKENS = 16_000
_SMALL_REPLY_TOKENS = 2_000
_CHAT_FORMAT_TOKENS = 60


@dataclass(frozen=True)
class Prompt:
    request: Request
    focus: Focus | None = None
    splice: Callable[[str, Path], None] | None = None
    """Puts the reply into the folder's files, where the prompt asked for less than an edit."""


def compose(brief: Brief, traits: Traits) -> Prompt:
    reply_room = min(
        traits.context_tokens // 3, _SMALL_REPLY_TOKENS if traits.small else _REPLY_TOKENS
    )
    room = traits.context_tokens - reply_room - _CHAT_FORMAT_TOKENS
    system = tokens.fit(brief.system, room // 4)
    room -= tokens.count(system)
    if brief.folder is None:
        limit = reply_room if traits.small else None
        prompt = Prompt(Request(_text_task(brief, traits, room), max_output_tokens=limit))
    elif traits.small and not brief.schema:
        prompt = Prompt(*compose_small(Survey.take(brief, brief.folder), room, reply_room))
    else:
        prompt = _project_task(Survey.take(brief, brief.folder), traits, room)
    request = replace(
        prompt.request,
        prompt=tokens.fit(prompt.request.prompt, room - tokens.count(prompt.request.prefill)),
        role=brief.role,
        system=system,
        folder=brief.folder,
        schema=brief.schema,
    )
    return replace(prompt, request=sampled(request, brief) if traits.small else request)


def _text_task(brief: Brief, traits: Traits, room: int) -> str:
    best = best_attempt(brief)
    verdict = brief.verdict if brief.base and brief.verdict else best.verdict if best else None
    shows_answer = not brief.retry.hide
    # A small model copies every wrong answer that it sees, so it sees only the best.
    history = (
        [] if traits.small or not shows_answer else recall(brief, min(room // 8, _HISTORY_TOKENS))
    )
    feedback = failures(verdict, min(room // 8, _failure_tokens(brief)))
    return _fill(
        "text.jinja",
        brief.words,
        room,
        reasoning=brief.retry.reasoning,
        marker=ANSWER,
        answer=fenced(tokens.fit(best.solution, room // 4)) if best and shows_answer else "",
        score=two_places(verdict.score) if verdict else "",
        failures=feedback,
        history=[each for each in history if not best or each.iteration != best.iteration],
        schema=_schema(brief, room),
        offer="" if traits.small or not brief.history else OFFER,
    )


def _failure_tokens(brief: Brief) -> int:
    return _PRUNED_FAILURE_TOKENS if brief.retry.prune else _FAILURE_TOKENS


def _fill(template: str, task: str, room: int, /, **values: object) -> str:
    """The template, with as much of the task as the rest leaves room for."""
    rest = tokens.count(render(__package__, template, task="", **values))
    return render(__package__, template, task=tokens.fit(task.strip(), room - rest - 5), **values)


def _schema(brief: Brief, room: int) -> str:
    return tokens.fit(json.dumps(dict(brief.schema)), room // 4) if brief.schema else ""


def _project_task(survey: Survey, traits: Traits, room: int) -> Prompt:
    brief = survey.brief
    feedback = failures(brief.verdict, min(room // 6, _failure_tokens(brief)))
    if calls := "\n".join(map(str, filter(None, map(survey.call_of, survey.suspects[:5])))):
        feedback += f"\n\nCalls on the way there:\n{tokens.fit(calls, room // 20)}"
    example = survey.example_test() if brief.role == "tests" else None
    paths = list(dict.fromkeys([*survey.files[:1], *filter(None, [example]), *survey.files]))
    if brief.retry.prune:
        paths = [suspect.focus.path for suspect in survey.suspects[:1]] or paths[:1]
    values = {
        "retry": brief.retry,
        "examples": _examples(survey, min(room // 10, _EXAMPLE_TOKENS)),
        "role": brief.role,
        "explores": traits.explores,
        "check": tokens.fit(brief.check, min(room // 10, 300)),
        "failures": fenced(feedback) if feedback else "",
        "history": recall(brief, min(room // 6, _HISTORY_TOKENS)),
        "test_path": survey.new_test_path() if brief.role == "tests" else "",
        "schema": _schema(brief, room),
        "offer": OFFER,
    }
    task = tokens.fit(brief.words, room // 3)
    pointers = tokens.fit(", ".join(paths[:12]), room // 20)
    frame = render(__package__, "project.jinja", task=task, code=[], pointers=pointers, **values)
    budget = room - tokens.count(frame) - 40
    if brief.retry.prune:
        code = survey.excerpts(paths, min(budget, _PRUNED_CODE_TOKENS))
    elif traits.explores:
        code = survey.excerpts(paths[:3], min(budget, _EXPLORERS_CODE_TOKENS))
    else:
        code = survey.excerpts(paths, min(budget, _CODE_TOKENS))
    shown = {excerpt.path for excerpt in code}
    pointers = tokens.fit(", ".join(p for p in paths[:12] if p not in shown), room // 20)
    text = _fill("project.jinja", brief.words, room, code=code, pointers=pointers, **values)
    return Prompt(Request(text), _focus(survey, code))


def _examples(survey: Survey, budget: int) -> list[str]:
    if not survey.brief.retry.examples:
        return []
    shown = examples.cases(survey, 6, budget // 2)
    tests = [f"From the tests:\n{fenced(chr(10).join(shown))}"] if shown else []
    nearby = examples.working_code(survey, budget // 2)
    return [*tests, *(f"Working code from {one.path}:\n{one.block}" for one in nearby)]


def _focus(survey: Survey, code: list[Excerpt]) -> Focus | None:
    if survey.brief.role == "tests":
        return Focus(survey.new_test_path())
    likeliest = [suspect.focus.path for suspect in survey.suspects[:1]]
    editable = [each.path for each in code if not each.protected and not is_test(each.path)]
    paths = list(dict.fromkeys([*likeliest, *editable]))
    return Focus(paths[0], others=tuple(paths[1:])) if paths else None
