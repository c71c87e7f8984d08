"""Says how a round ended, and what the user can do about it."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from selfmend.checks import hidden
from selfmend.checks.combined import commands_of
from selfmend.checks.grading import COUNTS_ONLY
from selfmend.core.attempt import Attempt
from selfmend.core.check import DiagnosticCount, Verdict
from selfmend.core.ending import FINISHED, Ending, ErrorDetails, PlateauDetails, Status
from selfmend.core.errors import CheckError, SelfmendError
from selfmend.core.job import Edit
from selfmend.core.markup import one_line
from selfmend.core.text import clip, first_line, plural, some_of, two_places
from selfmend.intervention.symptoms import raised_in
from selfmend.ledger.log import RunLog
from selfmend.refinement import decisions, holdouts, proofs
from selfmend.refinement.assessment import FLAKY
from selfmend.refinement.context import RoundContext
from selfmend.refinement.doubts import SKIP, erased_files, moved_files, passed_already
from selfmend.refinement.regressions import NEARLY, regression
from selfmend.runtime.rounds import Round, latest_rounds
from selfmend.workspace.candidates import LEFT_OUT
from selfmend.workspace.installers import install_command
from selfmend.workspace.manifests import changed_manifests
from selfmend.workspace.project import Project

MAX_SCORES = 5
MAX_FILES = 10


def nothing_to_fix(node: str) -> Ending:
    return Ending("success", "The check already passes, so there is nothing to fix.", node)


def no_refactor(node: str, failed: Verdict) -> Ending:
    feedback = clip(failed.feedback, 2_000)
    problem = f"A refactor needs a check that passes before it begins.\n{feedback}"
    advice = "Make the check pass first, or do not mark the task as `refactor`."
    if {"passed", "failed"} <= set(failed.tests.values()) and COUNTS_ONLY not in failed.notes:
        advice += (
            " To let old failures stay, name tests that pass with --target. "
            "All that passes now must then still pass."
        )
    details = ErrorDetails("not_a_refactor", problem.strip(), advice)
    return Ending("failed", f"{details.message}\n{advice}", node, error=details)


def check_failed(node: str, error: CheckError) -> Ending:
    details = ErrorDetails("evaluation_error", str(error), error.suggestion)
    return Ending("evaluation_failed", f"{error}\n{error.suggestion}", node, error=details)


def not_applied(run_id: str, passed: Ending, error: SelfmendError) -> Ending:
    advice = (
        f"The attempt passed, but your files were left as they are. {error}\n"
        f"`selfmend resume {run_id}` tries again on the files as they are now."
    )
    return Ending("human_needed", advice, passed.node, notes=passed.notes)


def held(run_id: str, passed: Ending, doubts: Sequence[str], *, edits: bool) -> Ending:
    """For a pass that waits for the user's decision."""
    answer = f"selfmend answer {run_id} {shlex.quote(passed.node or '')}"
    accept = (
        f"Its edits were not applied. To take them, read `selfmend diff {run_id}`, "
        f"then `selfmend apply {run_id}` and `selfmend resume {run_id}`."
        if edits
        else f"If there is nothing to do: `{answer} {SKIP}`"
    )
    again = f'To have the agent try again: `{answer} "WHAT IS MISSING"`'
    said = "\n".join([*doubts, accept, again])
    return Ending("human_needed", said, passed.node, notes=passed.notes)


def finished(context: RoundContext) -> Ending:
    best = context.best
    assert best is not None
    status: Status = "success"
    how = ", found with no call," if best.searched else ""
    said = f"Attempt {best.iteration}{how} passed {_what_was_passed(context)}."
    if context.metric:
        said += f" `{context.metric.cmd}` was measured afresh. {best.feedback}"
    if best.kind == "unchecked":
        status, said = "unchecked", "Nothing checked this work."
    elif passed_already(context) and not context.job.options.refactor:
        status, said = "unchecked", "The check passed before and after, so it proves nothing new."
    return Ending(status, said, context.job.node, notes=_notes(context))


def unfinished(context: RoundContext, status: Status) -> Ending:
    ending = _short_of_a_pass(context, status)
    if context.role != "solve" or erased_files(context) or moved_files(context):
        return ending
    return _with_gain(ending, context.run.id, context.round, context.best)


def _with_gain(ending: Ending, run_id: str, round_: Round, best: Attempt | None) -> Ending:
    """Adds how to keep the best attempt, if it is a gain that broke nothing."""
    before = round_.baseline
    if not (best and best.kind == "checked" and round_.has_files and best.score > before.score):
        return ending
    if best.verdict.measurement:  # Only the final test can show that a metric has gained.
        return ending
    # That score marks a pass that was refused: it was flaky, or failed a check that it cannot see.
    if best.accepted or best.score == NEARLY or best.snapshot == round_.start:
        return ending
    parts = zip(before.parts or (before,), best.verdict.parts or (best.verdict,), strict=False)
    if any(regression("", old, new) for old, new in parts):
        return ending
    advice = (
        f"Attempt {best.iteration} is a gain, and broke nothing that the check had passed. To keep "
        f"it and go on: `selfmend apply {run_id} --force`, then `selfmend resume {run_id}`."
    )
    return replace(ending, recommendation=f"{ending.recommendation}\n{advice}")


def _short_of_a_pass(context: RoundContext, status: Status) -> Ending:
    attempts, node = context.attempts, context.job.node
    resume, notes = f"selfmend resume {context.run.id}", _notes(context)
    best = decisions.best(attempts)
    progress = _progress(context, best, context.run.log.attempts.of(node)[-1])
    if status == "human_needed":
        asker = node.removesuffix(":tests") if context.role == "tests" else node
        answer = f"selfmend answer {context.run.id} {shlex.quote(asker)}"
        if best and best in decisions.held(attempts, context.limits.renewed):
            return Ending(status, _hold(context, best, answer), node, notes=notes)
        advice = f'Go on with `{answer} "YOUR ANSWER"`.'
        return Ending(status, f"{_question(context, progress)}\n{advice}", node, notes=notes)
    if status == "max_iterations_reached":
        limit = plural(context.limits.attempts + context.round.spent, "attempt")
        wanted = "proven gain" if context.metric else "pass"
        advice = f"Allow more with `{resume} --max-attempts N`, or split the task."
        if attempts and all(attempt.kind == "unusable" for attempt in attempts):
            advice = f"Mend the agent or name another: `{resume} --max-attempts N --agent SPEC`."
        return Ending(status, f"No {wanted} within {limit}. {progress} {advice}", node, notes=notes)
    idle = len(decisions.since_progress(context.history(attempts[-1].expert)))
    approaches = tuple(dict.fromkeys(attempt.approach for attempt in attempts if attempt.approach))
    details = PlateauDetails(best.score if best else 0.0, idle, approaches)
    advice = "Try a stronger agent, a clearer task or a smaller one."
    said = f"The last {plural(idle, 'attempt')} made no progress. {progress} {advice}"
    return Ending(status, said, node, plateau_details=details, notes=notes)


def with_best_scores(log: RunLog, ending: Ending) -> Ending:
    """A spent budget ends the run from outside its loops, so say how far each had come."""
    if ending.status != "budget_exhausted":
        return ending
    rounds = latest_rounds(log)
    bests = (decisions.best(one.attempts(log)) for one in rounds if one.ended not in FINISHED)
    scores = [
        f"{two_places(best.score)} "
        f"(attempt {best.iteration}{f' of {best.node}' if rounds[1:] else ''})"
        for best in bests
        if best and best.kind == "checked" and not best.verdict.measurement
    ]
    said = f" The best so far: {some_of(scores, MAX_SCORES)}." if scores else ""
    ending = replace(ending, recommendation=ending.recommendation + said)
    if len(rounds) != 1:
        return ending
    return _with_gain(ending, log.id, rounds[0], decisions.best(rounds[0].attempts(log)))


def waiting(context: RoundContext, first: str) -> Ending:
    return Ending("paused", f"It waits for {first}, which has what it lacks.", context.job.node)


def submodule_notes(project: Project, edit: Edit) -> Iterator[str]:
    inventory = project.inventory()
    if not inventory.submodules:
        return
    paths = [change.path for change in project.store.changes(edit.origin, edit.snapshot)]
    for folder in map(inventory.scope.from_root, sorted(inventory.submodules)):
        if inside := [path for path in paths if path.startswith(f"{folder}/")]:
            yield (
                f"The change to {some_of(inside, MAX_FILES)} lies in the submodule {folder}. "
                "A commit of the project does not hold it: commit it in the submodule first."
            )


def _hold(context: RoundContext, attempt: Attempt, answer: str) -> str:
    project, start, snapshot = context.run.project, context.round.start, str(attempt.snapshot)
    files = changed_manifests(project.store, start, snapshot)
    setup = install_command(project.store, start, snapshot, files, project.root)
    resume = f"selfmend resume {context.run.id} --setup {shlex.quote(setup or 'YOUR INSTALLER')}"
    return (
        f"Attempt {attempt.iteration} changes the dependencies in {some_of(files, MAX_FILES)}, "
        "so it cannot be checked until they are installed. Nothing of it was applied.\n"
        f"To install them in a copy and check it: `{resume}`\n"
        f'To have the agent do without: `{answer} "Leave the dependencies as they are."`'
    )


def _question(context: RoundContext, progress: str) -> str:
    attempts = context.attempts
    made = [
        one for one in context.interventions.all().values() if one.round == context.round.number
    ]
    asked = next((one for one in reversed(made) if one.question), None)
    refusal = next((attempt for attempt in reversed(attempts) if attempt.kind == "refused"), None)
    if refusal and (asked is None or refusal.iteration > asked.after):
        return f"The agent says that the task cannot be done honestly: {refusal.feedback}"
    assert asked is not None
    tried = ", ".join(dict.fromkeys(one.technique for one in made if one.technique))
    lines = (
        f"No approach is left to try. {progress}",
        f"Diagnosis ({asked.diagnosis.issue_type}): {asked.diagnosis.root_cause}",
        f"Tried: {tried or 'all that suits it, in an earlier run of this task'}.",
        f"Question: {asked.question}",
    )
    return "\n".join(lines)


def _progress(context: RoundContext, best: Attempt | None, last: Attempt) -> str:
    latest = f"the last: {first_line(last.feedback, 200).rstrip('.')}."
    if context.role == "tests":
        return f"None added a test that fails for want of the feature; {latest}"
    if best is None:
        return f"None could be checked; {latest}"
    if context.metric:
        return proofs.shortfall(context)
    if best.feedback.endswith((holdouts.HOLDOUT_FAILED, hidden.FAILED)):
        return f"The best, attempt {best.iteration}, passed the check but failed the holdout."
    said = f"The best, attempt {best.iteration}, scored {two_places(best.score)}"
    if not context.round.has_files:
        return f"{said}.{_same_error(context.attempts)}"
    baseline = context.round.baseline.score
    how = "from a" if best.score > baseline else "which is no better than the"
    counts = zip(
        context.round.baseline.diagnostic_counts, best.verdict.diagnostic_counts, strict=False
    )
    left = "".join(_what_is_left(old, new) for old, new in counts if new.total)
    return (
        f"{said}, {how} baseline of {two_places(baseline)}.{left or _same_error(context.attempts)}"
    )


def _same_error(attempts: Sequence[Attempt]) -> str:
    """Names the one error that every checked attempt met, since that is seldom the agent's."""
    verdicts = [attempt.verdict for attempt in attempts if attempt.kind == "checked"]
    messages = (
        one for got in verdicts for one in [f.message for f in got.faults] or [got.feedback]
    )
    errors = {raised_in(message) or one_line(message) for message in messages}
    if len(errors) != 1 or len(attempts) < 2 or not (error := errors.pop()):
        return ""
    return f" Every attempt met the same error: {clip(error, 400).rstrip('.')}."


def _what_is_left(old: DiagnosticCount, new: DiagnosticCount) -> str:
    return f" It leaves {new}, " + (
        "as many as before." if str(new) == str(old) else f"from {old}."
    )


def _what_was_passed(context: RoundContext) -> str:
    if not (context.round.has_files and commands_of(context.job.check)):
        return "the check"
    with_holdout = holdouts.passed_whole(context.run.log, context.round)
    tests = "the visible tests" + (" and the holdout" if with_holdout else "")
    return f"{tests}, confirmed in a fresh copy"


def _notes(context: RoundContext) -> tuple[str, ...]:
    attempts, best = context.attempts, context.best
    notes = list((best.verdict if best and best.kind != "held" else context.round.baseline).notes)
    lasting = (FLAKY, LEFT_OUT)
    notes += [note for one in attempts for note in one.verdict.notes if note.startswith(lasting)]
    if breaches := sum(attempt.kind == "breach" for attempt in attempts):
        notes.append(f"Refused for tampering with the check: {plural(breaches, 'attempt')}.")
    if best and (experts := len({attempt.expert for attempt in attempts})) > 1:
        notes.append(f"{decisions.votes(best, attempts)} of {experts} experts got this behaviour.")
    return tuple(note for note in dict.fromkeys(notes) if note != holdouts.IN_PART)
