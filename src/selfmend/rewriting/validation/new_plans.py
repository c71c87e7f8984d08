"""The check on a plan or task list that a planner wrote. It takes a rewrite's steps."""

import ast
import symtable
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from selfmend.core.check import Candidate, CheckTraits, Fault, Verdict, Workdir
from selfmend.core.errors import UsageError
from selfmend.ledger.codec import as_record
from selfmend.ledger.log import RunLog
from selfmend.rewriting.validation import rendered, typecheck
from selfmend.rewriting.validation.survey import PlanSurvey
from selfmend.rewriting.validation.validator import RefusalError, refuse, surveys_in_sandbox
from selfmend.workflow import planners, tasklists


@dataclass(frozen=True)
class NewPlanValidator:
    traits = CheckTraits()

    log: RunLog
    inputs: Mapping[str, str]
    file: str

    @property
    def label(self) -> str:
        return "the validation of the plan"

    async def evaluate(self, candidate: Candidate) -> Verdict:
        if not candidate.solution:
            return Verdict(0.0)
        file, suffix = self.file, planners.suffix_of(self.file)
        text = planners.source_in(candidate.solution, suffix)
        score = 0.1  # It rises with each step, so that getting further counts as progress.
        try:
            refuse(self._unreadable(text))
            if suffix == planners.PYTHON:
                tree, score = _parsed(text, file), 0.25
                refuse(_overreaches(tree))
                score = 0.5
                refuse(await typecheck.new_errors({file: ""}, {file: text}))
                score = 0.75
                await self._render(text, file, candidate.workdir)
            else:
                tasks = tasklists.read(Path(file), text).children
                refuse(s for one in tasks for s in planners.overreaches(planners.keywords_of(one)))
        except (RefusalError, UsageError) as refusal:
            # The planner's next prompt has only the feedback. The user is told the fault.
            feedback = f"{refusal}\n\nThe plan was:\n{text[: planners.MAX_CHARACTERS]}"
            return Verdict(score, feedback, faults=(Fault(file, str(refusal)),))
        except (RecursionError, MemoryError):
            return Verdict(score, "The source is nested too deeply.")
        return Verdict(1.0, "It is valid, and loosens no limit.", passed=True)

    def _unreadable(self, text: str) -> Iterator[str]:
        """Why a person would not be shown all that is there."""
        if len(text) > planners.MAX_CHARACTERS:
            yield f"It is longer than the limit of {planners.MAX_CHARACTERS:,} characters."
        if hidden := next((one for one in text if not (one.isprintable() or one in "\n\t")), ""):
            yield f"It holds the unprintable character U+{ord(hidden):04X}. Take that out."
        elif self.log.ledger.codec.text(text) != text:
            yield "It holds what looks like a secret. Read that from the environment instead."

    async def _render(self, text: str, file: str, workdir: Workdir) -> None:
        blank = RunLog(self.log.ledger, "")  # The records of the run around it are not its own.
        versions = [{file: text}]
        match await surveys_in_sandbox(blank, self.inputs, workdir.path, versions, workdir, {}):
            case [dict(found)]:
                nodes = as_record(PlanSurvey, found).fresh
            case [str(error)]:
                raise RefusalError(f"It does not render: {error}")
            case _:
                raise RefusalError("It interferes with its own validation.")
        if not any(entry.kind in rendered.WORK for entry in nodes.entries):
            raise RefusalError("It does nothing. Return an Agent, a Shell or a Call.")


def _parsed(text: str, file: str) -> ast.Module:
    try:
        compile(text, file, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        raise RefusalError(f"It does not compile: {error}") from None
    return ast.parse(text)


def _overreaches(tree: ast.Module) -> Iterator[str]:
    """Read from the source, since a render does not reach the nodes that wait for an output."""
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        kind = getattr(call.func, "id", None) or getattr(call.func, "attr", None)
        if kind in planners.USERS_CLASSES:
            yield f"Only the user may add a {kind}. Leave it out."
        elif kind == "Agent":
            yield from planners.overreaches(str(keyword.arg) for keyword in call.keywords)
    for symbol in symtable.symtable(ast.unparse(tree), "plan", "exec").get_symbols():
        if (name := symbol.get_name()) in planners.USERS_NAMES and symbol.is_local():
            yield f"Only the user may define `{name}`. Leave it out."
