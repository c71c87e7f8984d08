"""What a run's owner sends to a worker, and the report that comes back."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import Any

from selfmend.checks.combined import all_commands_of
from selfmend.core.backend import Permissions
from selfmend.core.ending import Ending, Halt
from selfmend.core.errors import CheckError, SelfmendError, UsageError
from selfmend.core.job import Job
from selfmend.core.settings import JobOptions
from selfmend.ledger.codec import as_record
from selfmend.ledger.journal import Journal
from selfmend.refinement.runner import RoundResult
from selfmend.runtime import waivers
from selfmend.runtime.context import RunContext
from selfmend.runtime.holdout import own_holdouts
from selfmend.runtime.rounds import Round
from selfmend.workflow.fingerprints import digest
from selfmend.workflow.pins import described, restored


@cache
def our_version() -> str:
    return version("selfmend")


def why_local(run: RunContext, job: Job) -> str | None:
    """Why the job cannot be sent to a worker, or `None` if it can."""
    commands = [*all_commands_of(job.check), run.settings.setup or "", run.settings.holdout or ""]
    used = [*commands, *(job.agents or run.agents.given_ladder), job.folder, *job.options.allow]
    used += [*job.options.protect, *job.options.target, job.options.judge or ""]
    reasons = {
        "agent is a Python function": any(map(callable, job.agents or run.agents.given_ladder)),
        "check is a Python object": job.check and described(job.check) is None,
        "output is a Python type": job.output,
        "calls pass through middleware or stop conditions, or are watched": job.intercepted,
        "commands name this machine's path to the project": any(
            str(run.log.ledger.root) in command for command in commands
        ),
        "commands or settings hold a secret": any(
            isinstance(text, str) and run.redactor.markers_for(text) for text in used
        ),
        "--allow names files outside the project": job.files
        and any(glob.startswith("../") for glob in job.options.allow),
        "holdout is outside the project": job.files
        and any(one.outside for one in run.checks.holdouts.values()),
        "plan has tasks with holdouts of their own": own_holdouts(run.journal),
    }
    return next((f"its {reason}" for reason, applies in reasons.items() if applies), None)


def terms_of(run: RunContext, job: Job) -> str:
    """A digest of the job, its settings and our version. A resume keeps a lease if it is equal."""
    settings = run.settings.model_dump_json()
    return digest(job.revision, str(len(job.answers)), settings, our_version())


@dataclass(frozen=True)
class JobRequest:
    version: str
    folder: str
    """The name of the project's folder, which some builds depend on."""
    fields: dict[str, Any]
    checks: list[dict[str, Any]] | None
    round: Round
    settings: dict[str, Any]
    limits: dict[str, Any]
    memory: dict[str, Any]
    """The entries of the run's journal that concern the job."""

    @classmethod
    def of(cls, run: RunContext, job: Job, round_: Round) -> "JobRequest":
        portable = replace(job, check=None, agents=job.agents or run.agents.given_ladder)
        return cls(
            our_version(),
            run.log.ledger.root.name,
            {**vars(portable), "options": job.options.model_dump(mode="json")},
            described(job.check) if job.check else None,
            round_,
            run.settings.model_dump(mode="json"),
            run.budget.limits.model_dump(mode="json"),
            _journal_entries(run.journal, job.node),
        )

    @property
    def job(self) -> Job:
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in self.fields.items()
        }
        fields["permissions"] = as_record(Permissions, fields["permissions"])
        fields["options"] = JobOptions(**fields["options"])
        return replace(Job(**fields), check=restored(self.checks) if self.checks else None)


@dataclass(frozen=True)
class WorkerReport:
    """What `run_round` returned or raised."""

    result: RoundResult | None = None
    halt: Ending | None = None
    error: str = ""
    suggestion: str | None = None
    """Only a `CheckError` has one."""
    wrong_use: bool = False

    @classmethod
    def of(cls, result: RoundResult | Ending | SelfmendError) -> "WorkerReport":
        if isinstance(result, RoundResult):
            return cls(result=result)
        if isinstance(result, Ending):
            return cls(halt=result)
        suggestion = result.suggestion if isinstance(result, CheckError) else None
        return cls(None, None, str(result), suggestion, isinstance(result, UsageError))

    def unpack(self) -> RoundResult:
        if self.result:
            return self.result
        if self.halt:
            raise Halt(self.halt.status, self.halt.recommendation)
        if self.suggestion is not None:
            raise CheckError(self.error, self.suggestion)
        raise (UsageError if self.wrong_use else SelfmendError)(f"On a worker: {self.error}")


def _journal_entries(journal: Journal, node: str) -> dict[str, Any]:
    memory = {key: journal.get(key, object) for key in ("agent", f"round:{node}", f"policy:{node}")}
    for prefix in (f"draft:{node}:", f"triage:{node}:", waivers.PREFIX):
        memory |= {prefix + rest: value for rest, value in journal.items(prefix, object)}
    return memory
