"""Gets one proposal from an agent: a reply, and the files as it left them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from selfmend.checks.combined import commands_of
from selfmend.checks.screening import QUICK_SUITE_SECONDS
from selfmend.checks.spectrum import Spectrum, has_spectrum, take_spectrum
from selfmend.code.edits.editor import apply_edits
from selfmend.code.edits.pending import EditError, NoEditError, PendingEdits
from selfmend.code.mutation.patches import Hunk, with_hunks
from selfmend.core.attempt import Attempt
from selfmend.core.backend import AgentError, ConversationLostError, Reply, Request
from selfmend.core.check import Verdict
from selfmend.core.events import CheckStarted, Notice
from selfmend.core.job import Job
from selfmend.core.text import CUT_SHORT, clip, first_line, some_of
from selfmend.core.usage import Usage
from selfmend.intervention.technique import Retry
from selfmend.ledger.nested import is_nested
from selfmend.refinement import decisions, markers
from selfmend.refinement.context import RoundContext
from selfmend.refinement.conversations import Scope, StoredConversation
from selfmend.refinement.decisions import AttemptPlan
from selfmend.refinement.remembering import recalled
from selfmend.runtime.agents import AgentTimeoutError, Unavailable
from selfmend.runtime.waivers import of_node
from selfmend.strategies.strategy import Brief, Prompt, Strategy, TaskTooLong
from selfmend.workspace.candidates import LEFT_OUT
from selfmend.workspace.copies import WorkingCopy

CUT_OFF = "The reply was cut off at its length limit, so none of it was used. Be briefer."
Ask = Callable[[Request], Awaitable[Reply]]

GIVEN = "start"
"""Stands for the agent of a solution that the caller gave."""


@dataclass(frozen=True)
class Draft:
    """What an agent proposed, before anything has judged it."""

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
    """Goes before the check's feedback."""
    left_out: tuple[str, ...] = ()
    """Notes on the edits that the snapshot lacks."""
    markers: tuple[str, ...] = ()
    """Those of redacted secrets that the agent has been shown."""
    alternatives: tuple[Hunk, ...] = ()
    """Edits of `before` that the reply offered besides the one in `snapshot`."""


async def draft(
    context: RoundContext, expert: int, history: Sequence[Attempt], plan: AttemptPlan
) -> Draft:
    """The next proposal. It is stored at once, so a kill during its check wastes no call."""
    run, job, round_ = context.run, context.job, context.round
    key, turn = f"draft:{job.node}:{expert}", len(history)
    stored = run.journal.get(key, Draft)
    if stored and (stored.round, stored.turn) == (round_.number, turn):
        return stored
    if job.start and not history:
        return Draft(round_.number, turn, expert, plan.rung, GIVEN, reply=job.start)
    backend = await run.agents.ready(context.ladder[plan.rung])
    strategy, known = context.strategy(plan.rung), history if job.options.history else ()
    base = decisions.base_of(plan, known, round_, persist=strategy.builds_on_ties)
    brief = _brief(context, plan, known, base, context.seed(expert, turn))
    made = Draft(round_.number, turn, expert, plan.rung, backend.name, plan.technique)
    made = replace(made, parent=base.iteration if base else 0)
    # A follow-up does not repeat the prompts that the agent remembers.
    shown = set(stored.markers if stored and backend.traits.converses else ())

    def ask(request: Request) -> Awaitable[Reply]:
        request, agent = _as_set(job, request), context.ladder[plan.rung]
        shown.update(run.redactor.markers_for(f"{request.system}\n{request.prompt}"))
        return run.agents.ask(job.node, agent, request, timeout=job.options.agent_timeout)

    try:
        if round_.has_files:
            before = _starting_files(plan, known, base, strategy) or round_.start
            made = await _with_files(context, strategy, brief, ask, replace(made, before=before))
        else:
            made = await _answered(made, ask(context.prompt(brief, strategy).request))
    except (Unavailable, TaskTooLong) as obstacle:
        if plan.rung + 1 == len(context.ladder):
            raise
        run.events.emit(Notice(f"{first_line(str(obstacle), 300)} Moving up the ladder."))
        return await draft(context, expert, history, replace(plan, rung=plan.rung + 1))
    if shown and not made.problem:
        copied = await asyncio.to_thread(markers.copied, context, shown, made.reply, made.snapshot)
        made = replace(made, problem=markers.COPIED if copied else "")
    run.journal.put(key, made := replace(made, markers=tuple(sorted(shown))))
    return made


def stored_draft(context: RoundContext, expert: int, turn: int) -> Draft | None:
    """The expert's latest draft, if it is that of this turn."""
    stored = context.run.journal.get(f"draft:{context.job.node}:{expert}", Draft)
    return (
        stored if stored and (stored.round, stored.turn) == (context.round.number, turn) else None
    )


async def _with_files(
    context: RoundContext, strategy: Strategy, brief: Brief, ask: Ask, made: Draft
) -> Draft:
    """The draft with the agent's reply and edits, made in a copy of `made.before`."""
    run, job, before = context.run, context.job, made.before
    verdict = brief.base.verdict if brief.base else context.round.baseline
    brief = replace(brief, screens=context.searches(made.rung))
    is_cheap = brief.screens and verdict.suite_seconds <= QUICK_SUITE_SECONDS
    if (made.technique or is_cheap) and not strategy.explores:
        brief = replace(brief, spectrum=await spectrum_of(context, before, verdict))
    async with run.checks.working_copy(job.node, before, agent_start=context.round.start) as copy:
        brief = replace(brief, folder=copy.path, ignored=copy.ignored)
        prompt = await asyncio.to_thread(context.prompt, brief, strategy)
        conversation = _conversation(context, made, brief)
        # To hide a suspect function, the strategy may have blanked it in the copy.
        shown = (await copy.capture(context.screen)).snapshot if brief.retry.hide else before

        async def lacks_edit() -> bool:
            return (await copy.capture(context.screen)).snapshot == shown

        request = replace(
            _within(copy, job.folder, prompt.request),
            project=run.project.root / job.folder,
            lacks_edit=lacks_edit if context.needs_edits else None,
        )
        made = await _answered(made, _converse(context, conversation, made, brief, ask, request))
        captured = await copy.capture(context.screen)
        if conversation:
            conversation.note_files(captured.snapshot)
        if job.read_only:
            return replace(
                made, snapshot=before, left_out=_dropped(context, shown, captured.snapshot)
            )
        # Code in an answer may only illustrate it, where the agent could have edited instead.
        reads_edits = context.needs_edits or not (strategy.explores or job.output)
        if captured.snapshot != shown:
            if made.problem == CUT_OFF:
                made = replace(made, problem="", reply=made.reply + CUT_SHORT)
            made = replace(made, problem="") if made.remark else made
            if problem := await asyncio.to_thread(
                markers.of_edits, context, shown, captured.snapshot
            ):
                made = replace(made, problem=problem)
        elif reads_edits and not made.problem:
            made = _apply_reply(made, prompt, copy, needs_edits=context.needs_edits)
            captured = await copy.capture(context.screen)
    snapshot = before if captured.snapshot == shown else captured.snapshot
    await asyncio.to_thread(run.project.store.keep, run.id, snapshot)
    return replace(made, snapshot=snapshot, left_out=captured.remarks)


def _dropped(context: RoundContext, shown: str, left: str) -> tuple[str, ...]:
    """A note on the files that a read-only agent changed all the same, if it did."""
    paths = [change.path for change in context.run.project.store.changes(shown, left)]
    note = f"{context.job.node} is read-only, so its edits to {some_of(paths, 10)} were dropped."
    return (note,) if paths else ()


def _conversation(context: RoundContext, made: Draft, brief: Brief) -> StoredConversation | None:
    if not context.agent(made.rung).traits.converses or context.role == "rewrite":
        return None
    if is_nested(context.run.log.ledger):  # A client's stored session would show a later run this.
        return None
    key, scope = (
        f"{context.job.node}:{made.expert}",
        Scope(made.round, made.agent, str(brief.folder)),
    )
    return StoredConversation(context.run.journal, key, scope, made.turn, brief)


async def _converse(
    context: RoundContext,
    conversation: StoredConversation | None,
    made: Draft,
    brief: Brief,
    ask: Ask,
    whole: Request,
) -> Reply:
    """Ask with a short follow-up where the agent remembers the rest, and else with the whole."""
    whole = replace(whole, conversation=conversation)
    if conversation and conversation.continues:
        news = await asyncio.to_thread(
            conversation.follow_up, context.run.project.store, made.before
        )
        brief, strategy = replace(brief, follow_up=news), context.strategy(made.rung)
        short = await asyncio.to_thread(context.prompt, brief, strategy)
        try:
            return await ask(replace(whole, prompt=short.request.prompt))
        except ConversationLostError:
            conversation.restart()
    return await ask(whole)


async def _answered(made: Draft, asking: Awaitable[Reply]) -> Draft:
    try:
        reply = await asking
    except AgentError as error:
        made = replace(made, usage=error.usage, call=error.call)
        timed_out = isinstance(error, AgentTimeoutError)
        said = str(error) if timed_out else f"The agent failed: {clip(str(error), 2_000)}"
        # If it edited the files before it gave up, they are checked, and this is only a remark.
        return replace(made, problem=said, remark=said)
    problem = CUT_OFF if reply.cut_off else ""
    return replace(made, usage=reply.usage, call=reply.call, reply=reply.text, problem=problem)


def _as_set(job: Job, request: Request) -> Request:
    """With the user's bounds and temperature. A node's own are already within the run's."""
    own, options = job.permissions, job.options
    permissions = replace(
        own,
        mode=own.mode or options.permission_mode,
        allowed_tools=own.allowed_tools or options.allowed_tools,
        denied_tools=(*own.denied_tools, *options.denied_tools),
    )
    temperature = request.temperature if options.temperature is None else options.temperature
    return replace(request, permissions=permissions, temperature=temperature)


def _within(copy: WorkingCopy, folder: str, request: Request) -> Request:
    request = replace(request, folder=copy.path / folder, ignored=copy.ignored)
    return replace(request, env=copy.agent_env, launcher=copy.launcher, reach=copy.reach)


def _apply_reply(made: Draft, prompt: Prompt, copy: WorkingCopy, *, needs_edits: bool) -> Draft:
    """Write the reply's edits into the copy. The draft says why that failed, if it did."""
    write = prompt.splice or partial(apply_edits, focus=prompt.focus, ignored=copy.ignored)
    try:
        if prompt.alternatives:
            hunks = prompt.alternatives(made.reply)
            pending = PendingEdits(copy.path, copy.ignored)
            for hunk in hunks[:1]:
                pending.write(hunk.path, with_hunks(pending.read(hunk.path) or "", [hunk]))
            pending.commit()
            return replace(made, alternatives=tuple(hunks[1:]))
        write(made.reply, copy.path)
    except EditError as error:
        if needs_edits or not isinstance(error, NoEditError):
            return replace(made, problem=str(error))
    return made


def _starting_files(
    plan: AttemptPlan, history: Sequence[Attempt], base: Attempt | None, strategy: Strategy
) -> str | None:
    """An agent that can look around goes on from what was honest in its last breach."""
    if history and history[-1].kind == "breach" and strategy.explores and not plan.retry.fresh:
        return history[-1].snapshot
    return base.snapshot if base else None


def _brief(
    context: RoundContext,
    plan: AttemptPlan,
    history: Sequence[Attempt],
    base: Attempt | None,
    seed: int,
) -> Brief:
    job, round_, retry = context.job, context.round, plan.retry
    if retry.task:
        retry = replace(retry, advice=f"Put another way: {retry.task}\n\n{retry.advice}")
    notes = history[-1].verdict.notes if history else ()
    left_out = [note for note in notes if note.startswith(LEFT_OUT)]
    # A small model is shown only the failures that count, and more words would distract it.
    strategy = context.strategy(plan.rung)
    terms = [] if strategy.small else list(_terms(context))
    starting = round_.baseline if round_.has_files and job.check else None
    known = recalled(context, strategy, starting)
    has_more = left_out or terms or (known.text and not strategy.small)
    paragraphs = (
        job.statement or ("Make the check pass." if has_more and not context.metric else ""),
        context.metric.goal if context.metric else "",
        *terms,
        f"Work in {job.folder}/. Paths here start at the project's root." if job.folder else "",
        *(f"Your last attempt was not taken whole. {note}" for note in left_out),
    )
    brief = Brief(
        task="\n\n".join(filter(None, paragraphs)),
        check=job.check.label if job.check else "",
        verdict=_narrowed(base.verdict if base else starting, retry),
        history=tuple(history[-job.options.history :]),
        base=base,
        role=context.role,
        system=job.system,
        schema=job.output.json_schema() if job.output else None,
        seed=seed,
        retry=retry,
        tries=plan.tries,
        read_only=job.read_only,
        recalled=known,
    )
    return replace(brief, protected=context.guard.covers) if context.guard else brief


def _terms(context: RoundContext) -> Iterator[str]:
    """Where the job departs from "make every test pass", which an agent could not know."""
    options, waivers = context.job.options, of_node(context.run.journal, context.job.node).values()
    if context.role != "solve":
        return
    if options.refactor:
        yield "This is a refactor. The check passes now: make the change, and keep all behaviour."
    if any(one.failing or one.unloaded for one in waivers):
        targets = some_of([pattern for one in waivers for pattern in one.targets], 20)
        yield (
            f"The tests that must pass are {targets}, and all that pass now. Others fail already "
            "for unrelated reasons and do not count: leave them, and the code behind them, alone."
        )
    if any(one.removable for one in waivers):
        files = [path for path in options.allow if not path.endswith("/") and "*" not in path]
        yield f"You may change {some_of(files, 20)}, and remove or rename obsolete tests there."


def _narrowed(verdict: Verdict | None, retry: Retry) -> Verdict | None:
    """The verdict with only the failures that the attempt is to see."""
    if verdict is None or not (retry.targets or retry.prune):
        return verdict
    aimed = [one for one in verdict.faults if one.subject in retry.targets] or verdict.faults
    if not aimed:
        return verdict
    return replace(verdict, faults=tuple(aimed[:1] if retry.prune else aimed), feedback="")


async def spectrum_of(context: RoundContext, snapshot: str, verdict: Verdict) -> Spectrum:
    """Which functions the failing tests run. It costs about one run of the check."""
    run, node, commands = context.run, context.job.node, commands_of(context.job.check)
    if not (commands and has_spectrum(verdict)):
        return Spectrum()
    if verdict.waived:  # It would point at the code behind the failures that do not count.
        return Spectrum()
    key = f"spectrum:{node}:{snapshot}"
    if (spectrum := run.journal.get(key, Spectrum)) is None:
        run.events.emit(CheckStarted(node, " and ".join(commands)))
        async with run.checks.working_copy(node, snapshot) as copy:
            spectrum = await take_spectrum(commands, copy, run.checks.timeout, verdict)
            conceal = await copy.concealer(*map(str, spectrum.functions))
        calls = (
            replace(f, call=conceal(f.call), result=conceal(f.result)) for f in spectrum.functions
        )
        run.journal.put(key, spectrum := Spectrum(tuple(calls)))
    return spectrum
