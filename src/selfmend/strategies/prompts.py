"""The strategies for strong agents, with tools and without, and the prompts that they write."""

import json
from dataclasses import replace

from selfmend.code.edits.editor import Focus
from selfmend.code.paths import is_test
from selfmend.core import tokens
from selfmend.core.backend import Request, Traits
from selfmend.core.templates import render
from selfmend.core.text import some_of, two_places
from selfmend.strategies.excerpts import Excerpt, fenced
from selfmend.strategies.history import best_attempt, failures, recall
from selfmend.strategies.replies import ANSWER, OFFER
from selfmend.strategies.strategy import Brief, Prompt, TaskTooLong
from selfmend.strategies.survey import Survey, blank_suspect, cases_in_tests, working_code

NO_FILE_CHANGED = "No file was changed, and the reply held no edit."
_PRUNED_CODE_TOKENS = 1_200
_EXAMPLE_TOKENS = 1_000
_FAILURE_TOKENS = 3_000
_PRUNED_FAILURE_TOKENS = 300
_HISTORY_TOKENS = 2_000
_CHAT_FORMAT_TOKENS = 60
_LEAST_SPARE_TOKENS = 600
"""With less room for the rules, the failures and the code, an attempt would be wasted."""


class InText:
    """For a strong model without tools: it is shown the code, and replies with edits."""

    explores = small = False
    builds_on_ties = True
    reply_tokens = 16_000
    code_tokens = 24_000  # A large window is no reason to pay for filling it.
    code_files: int | None = None

    def __init__(self, traits: Traits) -> None:
        self._traits = traits
        self._reply_room = min(traits.context_tokens // 3, self.reply_tokens)

    def prompt(self, brief: Brief) -> Prompt:
        """The task, the system text and the schema go in whole. The rest shares what is left."""
        room = self._traits.context_tokens - self._reply_room - _CHAT_FORMAT_TOKENS
        if brief.role == "rewrite":  # That task is our own report on a run.
            brief = replace(brief, task=tokens.fit(brief.task, room // 3))
        needed = sum(map(tokens.count, (brief.system, brief.task, _schema(brief))))
        spare = room - needed
        if brief.folder and brief.retry.hide and not self.small:
            brief = blank_suspect(brief, brief.folder)
        while spare >= _LEAST_SPARE_TOKENS:
            prompt = self._within(brief, spare)
            request = prompt.request
            begun = max((request.prefill, *request.line_starts), key=len)
            if tokens.fits(request.prompt + begun, room - tokens.count(brief.system)):
                request = replace(request, role=brief.role, system=brief.system)
                request = replace(request, folder=brief.folder, schema=brief.schema)
                return replace(prompt, request=request)
            spare = spare * 2 // 3
        usable = min(room - _LEAST_SPARE_TOKENS, needed - 1)
        raise TaskTooLong(needed, usable, self._traits.context_tokens)

    def is_stuck(self, idle: int, attempts: int, gained: bool, plateau: int) -> bool:
        return idle >= plateau

    def repeats_itself(self, reply: str, parent: int) -> bool:
        # A command that writes the same files again leaves no edit, in them or in its reply.
        return parent > 0 or not reply.strip()

    def without_edit(self, problem: str) -> str:
        # Advice on how to lay out a reply would puzzle an agent that edits files by itself.
        return NO_FILE_CHANGED if self.explores or self._traits.runs_in_folder else problem

    def _within(self, brief: Brief, room: int) -> Prompt:
        """The prompt, with about `room` tokens of all that is not the user's words."""
        advice = tokens.fit(brief.retry.advice, room // 3)
        brief = replace(brief, retry=replace(brief.retry, advice=advice))
        room -= tokens.count(advice)
        if brief.retry.prune or not tokens.fits(brief.recalled.text, room // 4):
            brief = replace(brief, recalled=replace(brief.recalled, text=""))
        room -= tokens.count(brief.recalled.text)
        if brief.folder is None:
            return Prompt(self._text_task(brief, room))
        if brief.read_only:  # Every other prompt asks for an edit.
            return project_task(Survey.take(brief, brief.folder), self, room)
        return self._project_task(Survey.take(brief, brief.folder), room)

    def _text_task(self, brief: Brief, room: int) -> Request:
        """The prompt for a task without files. A small model sees only the best answer."""
        best = best_attempt(brief)
        verdict = brief.verdict if brief.base and brief.verdict else best.verdict if best else None
        shows_answer, recalls = not brief.retry.hide, not self.small
        history = recall(brief, min(room // 8, _HISTORY_TOKENS)) if recalls and shows_answer else []
        text = render(
            __package__,
            "text.jinja",
            task=brief.words,
            reasoning=brief.retry.reasoning,
            marker=ANSWER,
            answer=fenced(tokens.fit(best.solution, room // 4)) if best and shows_answer else "",
            score=two_places(verdict.score) if verdict else "",
            failures=failures(verdict, min(room // 8, _failure_tokens(brief))),
            history=[each for each in history if not best or each.iteration != best.iteration],
            schema=_schema(brief),
            offer=OFFER if recalls and brief.history else "",
        )
        return Request(text, max_output_tokens=self._reply_room if self.small else None)

    def _project_task(self, survey: Survey, room: int) -> Prompt:
        return project_task(survey, self, room)


class WithTools(InText):
    """For an agent with tools: it is told where to look, and edits the files itself."""

    explores = True
    code_tokens, code_files = 3_000, 3

    def _project_task(self, survey: Survey, room: int) -> Prompt:
        brief = survey.brief
        if not brief.follow_up:
            return super()._project_task(survey, room)
        feedback = failures(brief.verdict, min(room // 6, _FAILURE_TOKENS))
        text = render(
            __package__,
            "follow_up.jinja",
            follow_up=brief.follow_up,
            changed=some_of(brief.follow_up.changed or (), 20),
            task=brief.words,
            retry=brief.retry,
            history=recall(replace(brief, history=brief.history[-1:]), _HISTORY_TOKENS),
            failures=fenced(feedback) if feedback else "",
            examples=_examples(survey, min(room // 10, _EXAMPLE_TOKENS)),
            schema=bool(brief.schema),
            offer=OFFER,
        )
        return Prompt(Request(text))


def _failure_tokens(brief: Brief) -> int:
    return _PRUNED_FAILURE_TOKENS if brief.retry.prune else _FAILURE_TOKENS


def _schema(brief: Brief) -> str:
    return json.dumps(dict(brief.schema)) if brief.schema else ""


def project_task(survey: Survey, strategy: InText, room: int) -> Prompt:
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
        "read_only": brief.read_only,
        "has_metric": bool(brief.verdict and brief.verdict.measurement),
        "explores": strategy.explores,
        "check": tokens.fit(brief.check, min(room // 10, 300)),
        "failures": fenced(feedback) if feedback else "",
        "history": recall(brief, min(room // 6, _HISTORY_TOKENS)),
        "test_path": survey.new_test_path() if brief.role == "tests" else "",
        "extends": survey.extends_test_file,
        "diagnostics": bool(survey.clues.flagged),
        "offer": OFFER,
    }
    pointers = tokens.fit(", ".join(paths[:12]), room // 20)
    frame = render(
        __package__, "project.jinja", task="", schema="", code=[], pointers=pointers, **values
    )
    budget = room - tokens.count(frame) - 40
    if brief.retry.prune:
        code = survey.excerpts(paths, min(budget, _PRUNED_CODE_TOKENS))
    else:
        code = survey.excerpts(paths[: strategy.code_files], min(budget, strategy.code_tokens))
    shown = {excerpt.path for excerpt in code}
    pointers = tokens.fit(", ".join(p for p in paths[:12] if p not in shown), room // 20)
    values |= {"task": brief.words, "schema": _schema(brief), "code": code, "pointers": pointers}
    text = render(__package__, "project.jinja", **values)
    return Prompt(Request(text), _focus(survey, code))


def _examples(survey: Survey, budget: int) -> list[str]:
    if not survey.brief.retry.examples:
        return []
    shown = cases_in_tests(survey, 6, budget // 2)
    tests = [f"From the tests:\n{fenced(chr(10).join(shown))}"] if shown else []
    nearby = working_code(survey, budget // 2)
    return [*tests, *(f"Working code from {one.path}:\n{one.block}" for one in nearby)]


def _focus(survey: Survey, code: list[Excerpt]) -> Focus | None:
    if survey.brief.role == "tests":
        return Focus(survey.new_test_path())
    likeliest = [suspect.focus.path for suspect in survey.suspects[:1]]
    editable = [each.path for each in code if not each.protected and not is_test(each.path)]
    paths = list(dict.fromkeys([*likeliest, *editable]))
    return Focus(paths[0], others=tuple(paths[1:])) if paths else None
