"""Gets one proposal from an agent: a reply, and the files as it left them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from selfmend.checks.spectrum import Spectrum
from selfmend.code.edits.editor import apply_edits
from selfmend.code.edits.pending import EditError, NoEditError
from selfmend.core.attempt import Attempt
from selfmend.core.backend import AgentError, Backend, Request
from selfmend.core.events import Notice
from selfmend.core.text import clip, first_line
from selfmend.core.usage import Usage
from selfmend.refinement import decisions
from selfmend.refinement.bench import Bench
from selfmend.refinement.briefing import brief_for
from selfmend.refinement.course import Course
from selfmend.refinement.locating import locate
from selfmend.runtime.agents import AgentTimeoutError, Unavailable
from selfmend.runtime.check_runs import working_copy
from selfmend.strategies.blanking import blank_suspect
from selfmend.strategies.compose import Prompt

CUT_OFF = "The reply was cut off at its length limit, so none of it was used. Be briefer."


@dataclass(frozen=True)
class Draft:
    round: int
    turn: int
    """How many attempts its expert had made before it."""
    expert: int
    rung: int
    agent: str
    technique: str | None = None
    parent: int = 0
    usage: Usage = Usage()
    call: int | None = None
    reply: str = ""
    before: str = ""
    snapshot: str = ""
    """With `before`, the files as the agent found and left them; empty for a text task."""
    problem: str = ""
    """Why it cannot be used."""
    remark: str = ""
    left_out: tuple[str, ...] = ()
    """Notes on the edits that the snapshot lacks."""


async def draft(bench: Bench, expert: int, history: Sequence[Attempt], course: Course) -> Draft:
    """The next proposal. It is stored at once, so a kill during its check wastes no call."""
    journal, key = bench.run.journal, f"draft:{bench.job.node}:{expert}"
    stored = journal.get(key, Draft)
    if stored and (stored.round, stored.turn) == (bench.round.number, len(history)):
        return stored
    rung = course.rung
    backend = await bench.run.agents.ready(bench.ladder[rung])
    blank = Draft(bench.round.number, len(history), expert, rung, backend.name, course.technique)
    try:
        made = await _Drafter(bench, backend, history, course, blank).make()
    except Unavailable as outage:
        if rung + 1 == len(bench.ladder):
            raise
        bench.run.emit(Notice(f"{first_line(str(outage), 300)} Moving up the ladder."))
        return await draft(bench, expert, history, replace(course, rung=rung + 1))
    journal.put(key, made)
    return made


class _Drafter:
    def __init__(
        self,
        bench: Bench,
        backend: Backend,
        history: Sequence[Attempt],
        course: Course,
        blank: Draft,
    ) -> None:
        self._bench, self._backend, self._course = bench, backend, course
        self._history = tuple(history) if bench.run.settings.history else ()
        self._base = self._foundation()
        self._blank = replace(blank, parent=self._base.iteration if self._base else 0)

    async def make(self) -> Draft:
        bench, base = self._bench, self._base
        if not bench.round.has_files:
            return await self._ask(self._prompt(None, Spectrum()).request)
        before = self._salvaged() or (base and base.snapshot) or bench.round.start
        spectrum = Spectrum()
        if self._course.technique and not self._explores:
            spectrum = await locate(bench, before, base.verdict if base else bench.round.baseline)
        leased = working_copy(bench.run, bench.job.node, before, agent_start=bench.round.start)
        async with leased as copy:
            prompt = await asyncio.to_thread(self._prompt, copy.path, spectrum)
            shown = (await copy.capture()).snapshot if self._course.retry.hide else before
            folder = copy.path / bench.job.folder
            place = replace(
                prompt.request, folder=folder, env=copy.agent_env, launcher=copy.launcher
            )
            made = await self._ask(place)
            captured = await copy.capture()
            if captured.snapshot != shown:
                made = replace(made, problem="") if made.remark or made.problem == CUT_OFF else made
            elif not made.problem and self._edits_in_replies:
                made = self._apply_reply(made, copy.path, prompt)
                captured = await copy.capture()
        snapshot = before if captured.snapshot == shown else captured.snapshot
        await asyncio.to_thread(bench.run.project.store.keep, bench.run.id, snapshot)
        return replace(made, before=before, snapshot=snapshot, left_out=captured.remarks)

    def _foundation(self) -> Attempt | None:
        round_, history = self._bench.round, self._history
        if self._course.base is not None:
            return next((one for one in history if one.iteration == self._course.base), None)
        if not round_.has_files:
            return decisions.best(history)
        persist = not self._backend.traits.small
        return decisions.foundation(history, round_.baseline.score, persist=persist)

    def _salvaged(self) -> str | None:
        """What was honest in a breach. Only an agent that can look around is left to finish it."""
        last = self._history[-1] if self._history and not self._course.retry.fresh else None
        return last.snapshot if last and last.kind == "breach" and self._explores else None

    @property
    def _explores(self) -> bool:
        return self._backend.traits.explores

    @property
    def _edits_in_replies(self) -> bool:
        """Code in an answer may only illustrate it, where the agent could have edited instead."""
        return self._bench.needs_edits or not (self._explores or self._bench.job.output)

    def _prompt(self, folder: Path | None, spectrum: Spectrum) -> Prompt:
        bench, traits = self._bench, self._backend.traits
        seed = bench.seed(self._blank.expert, self._blank.turn)
        brief = brief_for(bench, self._course, self._history, self._base, folder, seed)
        brief = replace(brief, spectrum=spectrum)
        if folder and brief.retry.hide and not traits.small:
            brief = blank_suspect(brief, folder)
        return bench.compose(brief, traits)

    async def _ask(self, request: Request) -> Draft:
        job, spec = self._bench.job, self._bench.ladder[self._blank.rung]
        request = replace(request, permissions=job.permissions)
        try:
            reply = await self._bench.run.agents.ask(
                job.node, spec, request, timeout=job.agent_timeout
            )
        except AgentError as error:
            made = replace(self._blank, usage=error.usage, call=error.call)
            if isinstance(error, AgentTimeoutError):
                return replace(made, problem=str(error), remark=str(error))
            return replace(made, problem=f"The agent failed: {clip(str(error), 2_000)}")
        made = replace(self._blank, usage=reply.usage, call=reply.call)
        return replace(made, reply=reply.text, problem=CUT_OFF if reply.cut_off else "")

    def _apply_reply(self, made: Draft, folder: Path, prompt: Prompt) -> Draft:
        try:
            if prompt.splice:
                prompt.splice(made.reply, folder)
            else:
                apply_edits(made.reply, folder, prompt.focus)
        except EditError as error:
            plain_answer = isinstance(error, NoEditError) and not self._bench.needs_edits
            return made if plain_answer else replace(made, problem=str(error))
        return made
