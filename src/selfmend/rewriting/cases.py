"""From trouble to an analysis and a proposed rewrite.

Each step is recorded, so a kill loses no work that was paid for.
"""

import asyncio
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from selfmend.core.change import Change
from selfmend.core.durations import format_duration
from selfmend.core.ending import FINISHED, Halt
from selfmend.core.errors import SelfmendError
from selfmend.core.events import Notice, PlanAnalyzed
from selfmend.core.templates import render
from selfmend.core.text import plural
from selfmend.rewriting import analysis, evidence
from selfmend.rewriting.authoring import facts, suspects
from selfmend.rewriting.authoring.faulty_plan import FaultyPlan
from selfmend.rewriting.authoring.files import Files
from selfmend.rewriting.authoring.plan_code import PlanCode
from selfmend.rewriting.authoring.rewriter import Authored, NoRewriteError, Rewriter
from selfmend.rewriting.records import NODE, PERFORMANCE, PlanAnalysis, Trouble
from selfmend.rewriting.rewrites import KIND, Rewrite, RewriteDetails
from selfmend.rewriting.sources import essence
from selfmend.rewriting.validation import rendered, survey
from selfmend.rewriting.validation.validator import Validator
from selfmend.rewriting.workflow import Workflow
from selfmend.workflow import frames
from selfmend.workflow.records import Recorded


@dataclass(frozen=True)
class RewriteCase:
    """One piece of trouble that the supervisor is working on, as the journal holds it."""

    number: int
    version: str
    trouble: Trouble
    change: str
    """The id that its proposal gets."""
    start: str = ""
    closed: bool = False


def unfinished(workflow: Workflow) -> Trouble | None:
    """The trouble that the supervisor was working on when the run stopped, if any."""
    case = workflow.run.journal.get("case", RewriteCase)
    if case is None or case.closed:
        return None
    if case.version == workflow.version and not workflow.rewrites.get(case.change):
        return case.trouble
    close(workflow)
    return None


def close(workflow: Workflow) -> None:
    if case := workflow.run.journal.get("case", RewriteCase):
        workflow.run.journal.put("case", replace(case, closed=True))


def is_spent(workflow: Workflow, *, performance: bool = False) -> bool:
    """Whether `max_rewrites` is reached."""
    made = [*workflow.own, *(workflow.for_later_runs if performance else ())]
    return len({one.id for one in made}) >= workflow.settings.max_rewrites


async def attend(workflow: Workflow, trouble: Trouble) -> Rewrite | str:
    """Analyse the trouble, and return a rewrite or the reason that there is none."""
    if is_spent(workflow, performance=trouble.trigger in PERFORMANCE):
        return f"The limit of {plural(workflow.settings.max_rewrites, 'rewrite')} is reached."
    journal = workflow.run.journal
    case = journal.get("case", RewriteCase)
    if case is None or case.closed:
        case = RewriteCase(
            case.number + 1 if case else 1, workflow.version, trouble, secrets.token_hex(4)
        )
        journal.put("case", case)
    try:
        found: Rewrite | str = await _Proposer(workflow, case).attend()
    except (SelfmendError, Halt) as error:
        # An outage or a spent budget stops only a run that cannot go on without the rewrite.
        if isinstance(error, Halt) and trouble.trigger in ("failure", "goal"):
            raise
        found = f"The plan was not rewritten. {error}"
        await workflow.call_back("on_error", error)
    close(workflow)
    return found


class _Proposer:
    def __init__(self, workflow: Workflow, case: RewriteCase) -> None:
        self._workflow, self._run, self._case = workflow, workflow.run, case
        self._texts = workflow.sources.texts(case.version)
        self._recorded = Recorded.with_state(self._run.journal)
        self._earlier = list(
            {one.id: one for one in workflow.for_later_runs + workflow.own}.values()
        )
        ending = case.trouble.ending
        finished = ending is not None and ending.status in FINISHED
        self._deferred = finished or not workflow.settings.restart_after_rewrite

    async def attend(self) -> Rewrite | str:
        workflow, run, case = self._workflow, self._run, self._case
        found = await self._analysis()
        if not found.rewrite:
            return f"The supervisor advises no rewrite. {found.reason}"
        await self._cool_down()
        plan = await workflow.load(case.version)
        old = await survey.take(plan, run.log, workflow.inputs, broken=True)
        start = await self._start()
        faulty, tried = self._faulty(old.now.entries, start), self._earlier_attempts()
        rewriter = Rewriter(run, workflow.ladder, faulty, self._validator(), start, tried)
        clues = {one.path: facts.about(faulty, one) for one in suspects.ranked(faulty)[:2]}
        task = render(
            __package__, "rewrite.jinja", reason=found.reason, clues=clues, **self._dossier
        )
        authored = await rewriter.write(case.number, task, workflow.settings.system)
        if workflow.version != case.version:
            raise NoRewriteError("The version that it was for has been rolled back.")
        rewrite = self._propose(found, authored)
        workflow.tell(replace(rewrite.change, result=authored.credit))
        await workflow.call_back("on_proposal", rewrite.change)
        return rewrite

    async def _cool_down(self) -> None:
        run, wait = self._run, self._workflow.cool_at - time.time()
        if wait <= 0:
            return
        said = f"The next rewrite waits {format_duration(wait)}, for the cooldown."
        if run.budget.seconds + wait >= run.settings.max_time:
            advice = f"That is more than the run has left, so `selfmend resume {run.id}` then."
            raise Halt("paused", f"{said} {advice}")
        run.events.emit(Notice(said))
        await asyncio.sleep(wait)

    async def _analysis(self) -> PlanAnalysis:
        run, case, key = self._run, self._case, f"analysis:{self._case.number}"
        if stored := run.journal.get(key, PlanAnalysis):
            return stored
        found = analysis.by_rule(case.trouble, case.version, frames.count(run.journal))
        for spec in self._workflow.ladder[:1]:
            found = await analysis.by_model(run.agents, spec, found, self._dossier)
        run.journal.stage(key, found)
        run.events.commit([PlanAnalyzed(found.trigger, found.rewrite, found.reason)])
        await self._workflow.call_back("on_analysis", found)
        return found

    async def _start(self) -> str:
        run, case, sources = self._run, self._case, self._workflow.sources
        if case.start:
            return case.start
        project = await asyncio.to_thread(run.project.snapshot)
        start = sources.store.overlay(project, case.version, sources.names)
        sources.store.keep(run.id, start)
        run.journal.put("case", replace(case, start=start))
        return start

    def _faulty(self, entries: Sequence[survey.SurveyedNode], start: str) -> FaultyPlan:
        run, sources, goal = self._run, self._workflow.sources, self._workflow.settings.goal
        paths = [path for path in sources.store.files(start) if path not in sources.names]
        return FaultyPlan(
            self._case.trouble,
            PlanCode(sources, self._texts),
            entries,
            self._recorded,
            Files(run.project.root, paths, run.redactor.redact),
            run.redactor.redact(goal.label) if goal else "",
            [why for one in self._earlier if (why := one.change.evidence.get("objection"))],
        )

    def _earlier_attempts(self) -> int:
        """How many went into other rewrites of this version. A case's number is its round's."""
        case, analysed = self._case, self._run.journal.items("analysis:", PlanAnalysis)
        rounds = {int(number) for number, one in analysed if one.version == case.version}
        return sum(one.round in rounds - {case.number} for one in self._run.log.attempts.of(NODE))

    def _validator(self) -> Validator:
        workflow, sources = self._workflow, self._workflow.sources
        fates = {one.details.after: one.change.result for one in self._earlier}
        fates[workflow.origin] = "That is the user's own."
        tried = {essence(sources.texts(version)): fate for version, fate in fates.items()}
        about = (workflow.settings.goal is not None, self._deferred)
        return Validator(self._run.log, workflow.inputs, sources, self._texts, tried, *about)

    @cached_property
    def _dossier(self) -> Mapping[str, object]:
        earlier = [one.change for one in self._earlier]
        found = evidence.dossier(self._workflow, self._recorded, earlier)
        return {**found, "texts": self._texts, "trouble": self._case.trouble}

    def _propose(self, found: PlanAnalysis, authored: Authored) -> Rewrite:
        workflow, case, sources = self._workflow, self._case, self._workflow.sources
        after = sources.adopted(case.version, authored.snapshot)
        old, new, head = authored.comparison.old.now, authored.comparison.new.now, workflow.head
        is_wrong = case.trouble.blocks and not self._deferred
        stale = tuple(rendered.outdated(old, new, self._recorded) if is_wrong else ())
        kept = tuple(path for path in new.fates.kept if path not in stale)
        fates = replace(new.fates, kept=kept, again=tuple(dict.fromkeys(new.fates.again + stale)))
        said = "It is for the next run." if self._deferred else "\n".join(fates.lines)
        grounds = {
            "by": authored.by,
            "before": asdict(case.trouble.metrics),
            "is_last": len(workflow.own) + 1 >= workflow.settings.max_rewrites,
        }
        change = Change(
            KIND,
            workflow.subject,
            f"{found.reason}\n{authored.credit}",
            sources.diff(case.version, after),
            "proposed" if workflow.settings.require_approval else "applied",
            said,
            self._run.id,
            {**grounds, **asdict(fates)},
            id=case.change,
        )
        details = RewriteDetails(
            str(sources.folder),
            head.details.origin if head else workflow.origin,
            case.version,
            after,
            head.id if head else None,
            case.trouble,
            tuple(entry.path for entry in rendered.touched(old, new)),
            stale,
            self._deferred,
        )
        return workflow.rewrites.add(change, details)
