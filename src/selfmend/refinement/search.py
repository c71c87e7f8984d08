"""Looks for a fix with no call, since a small model's call costs as much as hundreds of tests.

Before the first call it mutates the suspects and adds to their tables. After each call it tries the
reply's other lines, recombines the hunks of the failed attempts, and mutates the best. What
survives screening is a draft like any other.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice

from selfmend.checks.screening import QUICK_SUITE_SECONDS, Screened, Screening
from selfmend.code.lines import split_lines
from selfmend.code.mutation.entries import new_entries
from selfmend.code.mutation.patches import Hunk, Patch, hunks_between, recombinations, with_hunks
from selfmend.code.mutation.templates import Mutator
from selfmend.code.sources import ProjectFiles
from selfmend.code.syntax import words
from selfmend.core.attempt import SEARCH, Attempt
from selfmend.core.check import Verdict
from selfmend.core.encodings import TextFile
from selfmend.core.events import Notice
from selfmend.core.text import plural
from selfmend.refinement.context import RoundContext
from selfmend.refinement.drafts import Draft, spectrum_of, stored_draft
from selfmend.refinement.reviews import DOUBTS
from selfmend.strategies.gists import gists
from selfmend.strategies.strategy import Brief
from selfmend.strategies.survey import Survey, cases_in_tests
from selfmend.workspace.copies import WorkingCopy
from selfmend.workspace.store import Store

FIRST_SECONDS = 5.0
LATER_SECONDS = 2.0
REWRITE_SECONDS = 10.0
"""For the lines that a call has paid for."""
MAX_SUSPECTS = 10
MAX_ENTRIES = 6
LIKELY = 0.8
"""Among the hundreds of mutants below this likelihood, one may well pass a test by chance."""
MAX_FINDS = 2
"""Of one search. The second gets its turn if the first is refused."""
MAX_REFUSED = 4
"""Of a round. By then, screening has shown itself a poor guide to this check."""


@dataclass(frozen=True)
class _Finds:
    drafts: tuple[Draft, ...]
    earlier: int
    """How many of its expert's finds had been assessed when this search ended."""

    def waiting(self, assessed: Sequence[Attempt]) -> Sequence[Draft]:
        """Once one find is held for the user, another of the same search would add nothing."""
        since = assessed[self.earlier :]
        return () if any(one.accepted for one in since) else self.drafts[len(since) :]


async def next_find(context: RoundContext, expert: int, history: Sequence[Attempt]) -> Draft | None:
    """A draft to assess before the next call."""
    rung = context.limits.rung(history)
    if not context.searches(rung) or _is_over(attempts := context.attempts):
        return None
    assessed = [one for one in _found(attempts) if one.expert == expert]
    search = _Search(context, Draft(context.round.number, len(history), expert, rung, SEARCH))
    for occasion in _occasions(expert, history):
        finds = await search.once(occasion, len(assessed))
        if waiting := finds.waiting(assessed):
            context.run.events.emit(Notice(f"Found with no call: {waiting[0].reply}"))
            return waiting[0]
    return None


def _found(attempts: Sequence[Attempt]) -> list[Attempt]:
    return [one for one in attempts if one.searched and one.kind != "unjudged"]


def _is_over(attempts: Sequence[Attempt]) -> bool:
    """Any pass ends a round's searches, but for a find that is held for the user."""
    has_passed = any(one.accepted and not (one.searched and one.doubts) for one in attempts)
    return has_passed or len(_found(attempts)) >= MAX_REFUSED


def _occasions(expert: int, history: Sequence[Attempt]) -> Iterator[Sequence[Attempt]]:
    """The histories after which a search is due. One expert searches the start for all."""
    if expert == 1:
        yield ()
    if history and history[-1].kind in ("checked", "repeat"):
        yield history


@dataclass(frozen=True)
class _Search:
    context: RoundContext
    blank: Draft

    async def once(self, history: Sequence[Attempt], assessed: int) -> _Finds:
        """The finds are stored, so that no search is made twice."""
        run, node = self.context.run, self.context.job.node
        key = f"search:{node}:{self.blank.round}:{history[-1].iteration if history else 0}"
        if (finds := run.journal.get(key, _Finds)) is None:
            with run.events.step(node, "Searching for a fix, with no call"):
                finds = _Finds(await self._after(history), assessed)
            run.journal.put(key, finds)
        return finds

    async def _after(self, history: Sequence[Attempt]) -> tuple[Draft, ...]:
        round_ = self.context.round
        if not history:
            return await self._mutate(round_.start, round_.baseline, FIRST_SECONDS)
        if (found := await self._alternatives(history)) or history[-1].kind != "checked":
            return found
        *earlier, last = (one for one in history if one.kind == "checked")
        return await self._recombine(last, earlier) or await self._mutate_if_best(last, earlier)

    async def _alternatives(self, history: Sequence[Attempt]) -> tuple[Draft, ...]:
        """Screen the edits that the last reply offered besides the one that was checked."""
        context, parent = self.context, history[-1].parent
        made = stored_draft(context, self.blank.expert, len(history) - 1)
        verdict = next(
            (a.verdict for a in history if a.iteration == parent), context.round.baseline
        )
        if not (made and made.alternatives and context.failing_command(verdict)):
            return ()
        propose = partial(_rewrites, made.alternatives)
        found = await self._screen(made.before, verdict, REWRITE_SECONDS, propose)
        return tuple(replace(draft, parent=parent) for draft in found)

    async def _recombine(self, last: Attempt, earlier: Sequence[Attempt]) -> tuple[Draft, ...]:
        round_ = self.context.round
        hunks = partial(_hunks, self.context.run.project.store, round_.start)
        patches = await asyncio.to_thread(
            lambda: list(recombinations(hunks(last), [hunks(one) for one in earlier]))
        )
        if not patches:
            return ()
        return await self._screen(round_.start, round_.baseline, LATER_SECONDS, lambda _: patches)

    async def _mutate_if_best(self, last: Attempt, earlier: Sequence[Attempt]) -> tuple[Draft, ...]:
        if last.score <= max([self.context.round.baseline.score, *(one.score for one in earlier)]):
            return ()
        found = await self._mutate(str(last.snapshot), last.verdict, LATER_SECONDS)
        return tuple(replace(draft, parent=last.iteration) for draft in found)

    async def _mutate(self, snapshot: str, verdict: Verdict, seconds: float) -> tuple[Draft, ...]:
        context, job = self.context, self.context.job
        if not (failing := context.failing_command(verdict)):
            return ()
        assert job.check
        assert context.guard
        brief = Brief(job.statement, job.check.label, verdict, protected=context.guard.covers)
        if snapshot == context.round.start and failing[1].suite_seconds <= QUICK_SUITE_SECONDS:
            spectrum = await spectrum_of(context, snapshot, verdict)
            brief = replace(brief, spectrum=spectrum)
        return await self._screen(snapshot, verdict, seconds, partial(_repairs, brief))

    async def _screen(
        self,
        snapshot: str,
        verdict: Verdict,
        seconds: float,
        propose: Callable[[WorkingCopy], Sequence[Patch]],
    ) -> tuple[Draft, ...]:
        run, store = self.context.run, self.context.run.project.store
        failing = self.context.failing_command(verdict)
        assert failing

        async def write(patch: Patch) -> str:
            return await asyncio.to_thread(_written, store, snapshot, patch)

        async with run.checks.working_copy(self.context.job.node, snapshot) as copy:

            async def place(patch: Patch) -> None:
                await copy.reset(await write(patch))

            async def screen_again(some: Sequence[Patch]) -> Screened:
                await copy.reset(snapshot)  # It may hold the patch that was run last.
                return await screening.run(sources, some)

            patches = await asyncio.to_thread(lambda: _writable(store, snapshot, propose(copy)))
            sources = await asyncio.to_thread(ProjectFiles, copy.path, copy.ignored)
            screening = Screening(*failing, copy, place, seconds, MAX_FINDS)
            screened = await screening.run(sources, patches)
            survivors = await _with_disguised_removals(screened.survivors, patches, screen_again)
        if screened.tried:
            tried, left = plural(screened.tried, "small change"), len(survivors) or "none"
            run.events.emit(Notice(f"Tried {tried} with no call, and {left} passed screening."))
        drafts = []
        for patch in survivors:
            await asyncio.to_thread(store.keep, run.id, files := await write(patch))
            made = replace(self.blank, technique=patch.method, reply=patch.description)
            drafts.append(replace(made, before=snapshot, snapshot=files))
        return tuple(drafts)


async def _with_disguised_removals(
    survivors: Sequence[Patch],
    patches: Sequence[Patch],
    screen: Callable[[Sequence[Patch]], Awaitable[Screened]],
) -> list[Patch]:
    """A mutant counts as a removal if the tests pass as well with its code gone or disabled."""
    mutants = [one for one in survivors if one.method == "mutation"]
    around = [one for one in patches if any(map(one.removes, mutants))]
    needless = (await screen(around)).survivors if around else ()
    marked = (
        replace(one, method="removal") if any(gone.removes(one) for gone in needless) else one
        for one in survivors
    )
    return sorted(marked, key=lambda one: one.method in DOUBTS)


def _rewrites(hunks: Sequence[Hunk], copy: WorkingCopy) -> list[Patch]:
    """One that keeps no more than half of its line's words does something else in its place."""
    sources = ProjectFiles(copy.path, copy.ignored)

    def patch(hunk: Hunk) -> Patch:
        old = words(sources.lines(hunk.path)[hunk.start])
        is_new = 2 * len(old & words(hunk.lines[0])) <= len(old)
        said = f"Take the agent's other line for {hunk.place}."
        return Patch((hunk,), "removal" if is_new else "line_rewrite", said)

    return sorted(map(patch, hunks), key=lambda one: one.method in DOUBTS)


def _repairs(brief: Brief, copy: WorkingCopy) -> list[Patch]:
    survey = Survey.take(replace(brief, ignored=copy.ignored), copy.path)
    tests = "\n".join(cases_in_tests(survey, 6, 1_000, only_failing=True))
    return [*islice(_entries(survey, tests), MAX_ENTRIES), *_mutants(survey, words(tests))]


def _entries(survey: Survey, tests: str) -> Iterator[Patch]:
    said = f"{gists(survey.brief.verdict, 3, 300)}\n{tests}"
    values = [(s.focus.path, s.unit) for s in survey.suspects if s.unit and s.unit.kind == "value"]
    for path, table in values[:MAX_SUSPECTS]:
        yield from new_entries(path, survey.sources.lines(path), table, said)


def _mutants(survey: Survey, hints: set[str]) -> list[Patch]:
    """The likeliest first, but every removal after every change that keeps the code."""
    brief = survey.brief
    mutator = cache(lambda path: Mutator(path, survey.sources.text(path), hints))
    has_one_test = brief.verdict and len(brief.verdict.tests_that("failed")) < 2

    def labelled(likelihood: float, patch: Patch) -> Patch:
        is_guess = has_one_test and likelihood < LIKELY and patch.method == "mutation"
        return replace(patch, method="guess") if is_guess else patch

    ranked = [
        (likelihood * suspect.weight, labelled(likelihood, patch))
        for suspect in [one for one in survey.suspects if one.unit][:MAX_SUSPECTS]
        if (unit := suspect.unit)
        for likelihood, patch in mutator(suspect.focus.path).mutants(range(unit.start, unit.end))
    ]
    ranked.sort(key=lambda pair: (pair[1].method == "removal", -pair[0]))
    distinct: dict[tuple[Hunk, ...], Patch] = {}
    for _, patch in ranked:
        distinct.setdefault(patch.hunks, patch)
    return list(distinct.values())


def _hunks(store: Store, start: str, attempt: Attempt) -> list[Hunk]:
    """Its edits to the text files that were there before."""

    def of_file(path: str) -> Iterator[Hunk]:
        old, new = _read(store, start, path), _read(store, snapshot, path)
        if old and new:
            yield from hunks_between(path, split_lines(old.text), split_lines(new.text))

    snapshot = str(attempt.snapshot)
    edited = (change.path for change in store.changes(start, snapshot) if change.kind == "modified")
    return [hunk for path in edited for hunk in of_file(path)]


def _writable(store: Store, snapshot: str, patches: Sequence[Patch]) -> list[Patch]:
    """Without those that bring a character which their file's encoding may lack."""
    file_at = cache(partial(_read, store, snapshot))

    def fits(hunk: Hunk) -> bool:
        text = "".join(hunk.lines)
        return text.isascii() or bool((file := file_at(hunk.path)) and file.can_hold(text))

    return [patch for patch in patches if all(map(fits, patch.hunks))]


def _written(store: Store, snapshot: str, patch: Patch) -> str:
    files = {}
    for path in {hunk.path for hunk in patch.hunks}:
        file = _read(store, snapshot, path)
        assert file
        files[path] = file.encode(with_hunks(file.text, (h for h in patch.hunks if h.path == path)))
    return store.write(snapshot, files)


def _read(store: Store, snapshot: str, path: str) -> TextFile | None:
    return TextFile.decode(store.read(snapshot, path) or b"")
