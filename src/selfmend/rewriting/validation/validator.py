"""The check on a rewrite. One that passes becomes a proposal."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from selfmend.checks.integrity.protection import Review
from selfmend.core.check import Candidate, CheckTraits, Verdict, Workdir
from selfmend.core.errors import CheckError
from selfmend.core.text import clip, some_of
from selfmend.ledger.codec import as_record
from selfmend.ledger.copies import copy_run
from selfmend.ledger.log import RunLog
from selfmend.rewriting.sources import PlanSources, Texts, essence, text_of
from selfmend.rewriting.validation import guards, probe, rendered, typecheck, written
from selfmend.rewriting.validation.safeguards import Mends
from selfmend.rewriting.validation.survey import PlanSurvey, SurveyPair
from selfmend.workflow.records import Recorded
from selfmend.workspace.disk import EXECUTABLE, FILE

RENDER_SECONDS = 120
MAX_SOURCE_BYTES = 1_000_000
MAX_REASONS = 5
_QUOTED_NAME = re.compile(r"""["'](\w+)["']""")
_PLAIN = (FILE, EXECUTABLE)


class RefusalError(Exception):
    """Why a rewrite is refused, in words for the agent that wrote it."""


@dataclass
class Validator:
    traits = CheckTraits()

    log: RunLog
    inputs: Mapping[str, str]
    sources: PlanSources
    before: Texts
    tried: Mapping[str, str]
    """What became of each earlier version, by its essence."""
    has_goal: bool
    deferred: bool
    passed: dict[str, SurveyPair] = field(default_factory=dict)
    """The surveys of each version that has passed, by its essence."""

    @property
    def label(self) -> str:
        return "the supervisor's validation"

    async def evaluate(self, candidate: Candidate) -> Verdict:
        folder = candidate.workdir.path
        texts = {name: text_of((folder / name).read_bytes()) for name in self.sources.names}
        try:
            self._require_new(texts)
            refuse(written.refusals(self.before, texts))
            refuse(await typecheck.new_errors(self.before, texts))
            comparison = _compared(await self._render(texts, candidate.workdir))
            refuse(self._harms(comparison.old, comparison.new, written.mends(self.before, texts)))
        except RefusalError as refusal:
            return Verdict(0.0, str(refusal))
        except (RecursionError, MemoryError):
            return Verdict(0.0, "The source is nested too deeply.")
        self.passed[essence(texts)] = comparison
        return Verdict(1.0, "It renders, and weakens nothing.", passed=True)

    def _require_new(self, texts: Texts) -> None:
        for name, text in texts.items():
            if len(text) > max(MAX_SOURCE_BYTES, 2 * len(self.before[name])):
                raise RefusalError(f"{name} has grown past the limit of 1 MB.")
            try:
                compile(text, name, "exec", dont_inherit=True)
            except (SyntaxError, ValueError) as error:
                raise RefusalError(f"It does not compile: {error}") from None
        if essence(texts) == essence(self.before):
            raise RefusalError("It changes nothing but comments and layout.")
        if fate := self.tried.get(essence(texts)):
            raise RefusalError(f"It returns to an earlier version. {fate}")

    async def _render(self, texts: Texts, workdir: Workdir) -> object:
        folder, versions, env = self.sources.folder, [self.before, texts], self._variables(workdir)
        return await surveys_in_sandbox(self.log, self.inputs, folder, versions, workdir, env)

    def _variables(self, workdir: Workdir) -> dict[str, str]:
        """The environment variables that the running version names, with secrets redacted."""
        named = {name for text in self.before.values() for name in _QUOTED_NAME.findall(text)}
        missing = named & (os.environ.keys() - workdir.env.keys())
        return {name: self.log.ledger.codec.text(os.environ[name]) for name in missing}

    def _harms(self, old: PlanSurvey, new: PlanSurvey, mends: Mends) -> Iterable[str]:
        yield from rendered.weakenings(old.now, new.now, mends)
        yield from rendered.weakenings(old.fresh, new.fresh, mends)
        recorded = Recorded.of(self.log.journal)
        for before, after in ((old.now, new.now), (old.fresh, new.fresh)):
            yield from guards.disarmings(before, after, recorded, has_goal=self.has_goal)
        if not self.deferred:
            yield from rendered.repetitions(old.now, new.now, recorded)
        if not self.has_goal:
            yield from rendered.silencings(old.now, new.now)


@dataclass(frozen=True)
class SourcesOnly:
    """The rewriter may edit the source files, and do nothing else."""

    sources: PlanSources
    start: str

    def covers(self, path: str) -> bool:
        return path not in self.sources.names

    def review(self, snapshot: str) -> Review:
        store, names = self.sources.store, self.sources.names
        files = store.tree(snapshot).files
        gone = [name for name in names if name not in files or files[name][0] not in _PLAIN]
        touched = [one.path for one in store.changes(self.start, snapshot) if self.covers(one.path)]
        if not (gone or touched):
            return Review((), snapshot)
        deed = f"removes {some_of(gone, 5)}" if gone else f"touches {some_of(touched, 5)}"
        return Review((f"It {deed}. Only edit the text of {', '.join(names)}.",), self.start)


async def surveys_in_sandbox(
    log: RunLog,
    inputs: Mapping[str, str],
    folder: Path,
    versions: Sequence[Texts],
    workdir: Workdir,
    env: Mapping[str, str],
) -> object:
    """What `probe.surveys` answers. Unapproved code ran there, so it may be anything."""
    scratch = workdir.scratch
    copy_run(log, scratch)
    asked = {"project": str(log.ledger.root), "run": log.id, "inputs": inputs}
    (scratch / probe.QUESTION).write_text(json.dumps(asked | {"versions": versions}))
    # The sandbox lets in the paths that a command spells out, so it names this package's too.
    paths = (scratch, folder, Path(__file__).parents[3])
    command = shlex.join([sys.executable, "-B", "-P", "-m", probe.__name__, *map(str, paths)])
    ran = await workdir.run(command, timeout=RENDER_SECONDS, env=env)
    try:
        return json.loads((scratch / probe.ANSWER).read_text())
    except (OSError, ValueError):
        late = f"it took over {RENDER_SECONDS} seconds."
        why = late if ran.timed_out else f"its process died. {clip(ran.stdout, 1_000)}"
        raise RefusalError(f"It does not render: {why}".strip()) from None


def _compared(answer: object) -> SurveyPair:
    match answer:
        case [dict(old), dict(new)]:
            return SurveyPair(as_record(PlanSurvey, old), as_record(PlanSurvey, new))
        case [str(error)]:
            advice = "Let in what it needs with the settings sandbox_env and sandbox_read."
            raise CheckError(f"Your own version fails in the sandbox: {error}\n{advice}", advice)
        case [_, str(error)]:
            raise RefusalError(f"It does not render: {error}")
    raise RefusalError("It interferes with its own validation.")


def refuse(reasons: Iterable[str]) -> None:
    if found := list(dict.fromkeys(reasons)):
        raise RefusalError("\n".join(found[:MAX_REASONS]))
