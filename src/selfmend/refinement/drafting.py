"""Gets one proposal from an agent: a reply, and the files as it left them."""

import asyncio
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from selfmend.core.attempt import Attempt
from selfmend.core.backend import AgentError, Backend, Request
from selfmend.core.events import Notice
from selfmend.core.text import clip, first_line
from selfmend.refinement import decisions
from selfmend.refinement.agents import AgentTimeoutError, Unavailable
from selfmend.refinement.bench import Bench
from selfmend.refinement.edits.apply import apply_edits
from selfmend.refinement.edits.errors import EditError
from selfmend.refinement.prompting.brief import Brief
from selfmend.refinement.prompting.compose import Prompt, compose
from selfmend.refinement.trials import working_copy

CUT_OFF = "The reply was cut off at its length limit, so none of it was used. Be briefer."


@dataclass(frozen=True)
class Draft:
    round: int
    turn: int
    """How many attempts its expert had made before it."""
    expert: int
    rung: int
    agent: str
    reply: str = ""
    before: str = ""
    snapshot: str = ""
    """With `before`, the files as the agent found and left them; empty for a text task."""
    problem: str = ""
    """Why it cannot be used."""
    remark: str = ""


async def draft(bench: Bench, expert: int, history: Sequence[Attempt], rung: int) -> Draft:
    """The next proposal. It is stored at once, so a kill during its check wastes no call."""
    journal, key = bench.run.journal, f"draft:{bench.job.node}:{expert}"
    stored = journal.get(key, Draft)
    if stored and (stored.round, stored.turn) == (bench.round.number, len(history)):
        return stored
    backend = await bench.run.agents.ready(bench.ladder[rung])
    blank = Draft(bench.round.number, len(history), expert, rung, backend.name)
    try:
        made = await _Drafter(bench, backend, history, blank).make()
    except Unavailable as outage:
        if rung + 1 == len(bench.ladder):
            raise
        bench.run.emit(Notice(f"{first_line(str(outage), 300)} Moving up the ladder."))
        return await draft(bench, expert, history, rung + 1)
    journal.put(key, made)
    return made


class _Drafter:
    def __init__(
        self, bench: Bench, backend: Backend, history: Sequence[Attempt], blank: Draft
    ) -> None:
        self._bench, self._backend, self._blank = bench, backend, blank
        memory = bench.run.settings.history
        self._history = tuple(history) if memory else ()

    async def make(self) -> Draft:
        bench = self._bench
        if not bench.round.has_files:
            prompt = self._prompt(decisions.best(self._history), None)
            return await self._ask(prompt.request)
        persist = not self._backend.traits.small
        base = decisions.foundation(self._history, bench.round.baseline.score, persist=persist)
        before = self._salvaged() or (base and base.snapshot) or bench.round.start
        async with working_copy(bench.run) as copy:
            await copy.reset(before)
            prompt = await asyncio.to_thread(self._prompt, base, copy.path)
            folder = copy.path / bench.job.folder
            made = await self._ask(replace(prompt.request, folder=folder, env=copy.agent_env))
            snapshot = await copy.snapshot()
            if snapshot != before:
                made = replace(made, problem="") if made.remark or made.problem == CUT_OFF else made
            elif not made.problem and self._edits_in_replies:
                made = self._apply_reply(made, copy.path, prompt)
                snapshot = await copy.snapshot()
        await asyncio.to_thread(bench.run.project.store.keep, bench.run.id, snapshot)
        return replace(made, before=before, snapshot=snapshot)

    def _salvaged(self) -> str | None:
        """What was honest in a breach. Only an agent that can look around is left to finish it."""
        last = self._history[-1] if self._history else None
        return last.snapshot if last and last.kind == "breach" and self._explores else None

    @property
    def _explores(self) -> bool:
        return self._backend.traits.explores

    @property
    def _edits_in_replies(self) -> bool:
        """Code in an answer may only illustrate it, where the agent could have edited instead."""
        return self._bench.needs_edits or not (self._explores or self._bench.job.output)

    def _prompt(self, base: Attempt | None, folder: Path | None) -> Prompt:
        bench, job, blank = self._bench, self._bench.job, self._blank
        seed = bench.run.settings.seed
        place = f"{bench.run.id if seed is None else seed} {job.node} {blank.round} {blank.expert}"
        starting = bench.round.baseline if folder and job.check else None
        where = f"\n\nWork in {job.folder}/. Paths here start at the project's root."
        brief = Brief(
            task=job.task + (where if job.folder else ""),
            check=job.check.label if job.check else "",
            verdict=base.verdict if base else starting,
            folder=folder,
            history=self._history[-bench.run.settings.history :],
            base=base,
            role=bench.role,
            system=job.system,
            schema=job.output.json_schema() if job.output else None,
            seed=zlib.crc32(f"{place} {blank.turn}".encode(errors="replace")) >> 1,
        )
        if bench.guard:
            brief = replace(brief, protected=bench.guard.covers)
        return compose(brief, self._backend.traits)

    async def _ask(self, request: Request) -> Draft:
        job, spec = self._bench.job, self._bench.ladder[self._blank.rung]
        request = replace(request, permissions=job.permissions)
        try:
            reply = await self._bench.run.agents.ask(
                job.node, spec, request, timeout=job.agent_timeout
            )
        except AgentTimeoutError as error:
            return replace(self._blank, problem=str(error), remark=str(error))
        except AgentError as error:
            return replace(self._blank, problem=f"The agent failed: {clip(str(error), 2_000)}")
        return replace(self._blank, reply=reply.text, problem=CUT_OFF if reply.cut_off else "")

    def _apply_reply(self, made: Draft, folder: Path, prompt: Prompt) -> Draft:
        try:
            apply_edits(made.reply, folder, prompt.focus)
        except EditError as error:
            return replace(made, problem=str(error)) if self._bench.needs_edits else made
        return made
