"""The few facts that a small model is shown beside the code that it is to correct."""

import re
from collections.abc import Iterator
from itertools import chain

from selfmend.checks.integrity.footprint import invocations
from selfmend.core.text import clip, first_line, plural, some_of
from selfmend.rewriting.authoring import misnomers
from selfmend.rewriting.authoring.faulty_plan import FaultyPlan
from selfmend.rewriting.authoring.files import Files, is_script, paths_in
from selfmend.rewriting.validation.survey import SurveyedNode

MAX_CHARACTERS = 700
MAX_LINES = 4
MAX_LISTED = 8
MAX_SEARCHED = 200
_NOISE = re.compile(r"\s|Traceback|`.*` exited with|Every node finished|The command failed with")


def symptom(faulty: FaultyPlan, entry: SurveyedNode) -> str:
    """What went wrong, as seen from this node."""
    trouble, failed = faulty.trouble, faulty.failed
    if trouble.trigger == "stall":
        return ""
    if trouble.trigger == "goal":
        printed = "\n".join(re.findall(r"(?m)^  (.*)", trouble.message))  # Feedback indents it.
        said = _gist(printed or trouble.message).removesuffix("It printed nothing.")
        return f"Afterwards this test fails: {first_line(faulty.goal, 200)}\n{said}".strip()
    error = _gist(trouble.message) or first_line(trouble.message, 200)
    return error if failed in (None, entry) else f"A later step then fails:\n{error}"


def about(faulty: FaultyPlan, entry: SurveyedNode) -> list[str]:
    """The most telling first, as many as fit."""
    objections = (
        f"The user rejected an earlier correction: {first_line(objection, 300)}"
        for objection in faulty.objections[-2:]
    )
    found = (each(faulty, entry) for each in (_result, _names, _inputs, _absences, _contents))
    facts: list[str] = []
    for fact in dict.fromkeys(chain(objections, *found)):
        if sum(map(len, facts)) + len(fact) <= MAX_CHARACTERS:
            facts.append(fact)
    return facts


def _gist(error: str) -> str:
    """The error's last lines, without a traceback's frames or the command."""
    lines = [line for line in error.splitlines() if line and not _NOISE.match(line)]
    return clip(re.sub(r"^.+, line \d+: ", "", "\n".join(lines[-3:])), 300)


def _result(faulty: FaultyPlan, entry: SurveyedNode) -> Iterator[str]:
    record = faulty.recorded[entry.path]
    if not record.over:
        return
    if entry.kind == "While":
        if record.output == "max":
            yield f"It was still true after {plural(record.iteration, 'turn')}."
        elif not record.iteration:
            yield "It was false at once, so the loop never ran."
    elif record.output not in (None, ""):
        verb = {"Shell": "printed", "Call": "returned"}.get(entry.kind, "got the reply")
        yield f"It {verb}:\n{_start(faulty.as_text(record.output))}"
    elif any(entry in faulty.inputs(one) for one in faulty.entries if entry.precedes(one)):
        yield "Its output was empty, but a later step needs it."


def _names(faulty: FaultyPlan, entry: SurveyedNode) -> Iterator[str]:
    for name in misnomers.in_node(faulty, entry):
        if others := name.near[:1] or name.known:
            yield f"There is no {name.kind} {name.wrong}. There is: {some_of(others, MAX_LISTED)}"


def _inputs(faulty: FaultyPlan, entry: SurveyedNode) -> Iterator[str]:
    for one in faulty.inputs(entry):
        yield f'ctx.output("{one.path}") is:\n{_start(faulty.as_text(faulty.output(one)))}'
    for key, _ in faulty.state_reads(entry):
        for write in faulty.recorded.state.get(key, [])[-1:]:
            yield f'ctx.state["{key}"] is: {first_line(faulty.as_text(write.value), 80)}'


def _absences(faulty: FaultyPlan, entry: SurveyedNode) -> Iterator[str]:
    """The files that the error or the goal asks for in vain, and what could stand in for them."""
    files, at_goal = faulty.files, faulty.trouble.trigger == "goal"
    wanted = [*faulty.missing, *(paths_in(faulty.goal) if at_goal else ())]
    absent = [path for path in dict.fromkeys(wanted) if not files.exists(path)]
    for path in absent[:2]:
        for near in files.near(path)[:1]:
            yield f"There is no file {path}. There is: {near}"
    if faulty.missing:
        shallow = sorted(files.paths, key=lambda path: path.count("/"))
        yield f"Files: {some_of(shallow, MAX_LISTED)}"
        run = files.named_in(f"{faulty.wording(entry)}\n{faulty.goal}")
        scripts = [path for path in shallow if is_script(path) and path not in run][:MAX_SEARCHED]
        for path in faulty.missing[:2]:
            if maker := next((one for one in scripts if path in files.text(one)), None):
                yield f"{maker} may make {path}, if it is run first."


def _contents(faulty: FaultyPlan, entry: SurveyedNode) -> Iterator[str]:
    files, wording = faulty.files, faulty.wording(entry)
    calls = invocations(entry.command) if entry is faulty.failed else ()
    spoilt = {path for call in calls for path in call.writes}  # It failed while writing them.
    named = [name for name in files.named_in(wording) if name not in spoilt]
    for name in sorted(named, key=is_script)[:MAX_LISTED]:
        if name in files:
            yield from _of_file(files, name, f"{wording}\n{symptom(faulty, entry)}")
        elif inside := files.within(name):
            yield f"{name} {'matches' if '*' in name else 'holds'}: {some_of(inside, MAX_LINES)}"
        elif "*" in name:
            yield f"{name} matches no file."


def _of_file(files: Files, path: str, topic: str) -> Iterator[str]:
    text = files.text(path)
    if files.has_byte_order_mark(path):
        yield f"{path} starts with a byte order mark."
    if files.is_empty(path):
        yield f"{path} is empty."
    elif text and not is_script(path):
        yield f"{path} begins:\n{_start(text)}"
    elif lines := _bearing_on(topic.replace(path, ""), text):
        yield f"{path} has these lines:\n{_start(lines)}"


def _bearing_on(topic: str, script: str) -> str:
    """The lines of the script that share most words with the topic, in their order."""
    word = re.compile(r"[A-Za-z]{3,}")
    words, lines = set(word.findall(topic)), list(dict.fromkeys(script.splitlines()))
    shared = {line: len(words.intersection(word.findall(line))) for line in lines}
    best = sorted(filter(shared.get, lines), key=lambda line: -shared[line])[:MAX_LINES]
    return "\n".join(line for line in lines if line in best)


def _start(text: str) -> str:
    lines = text.strip().splitlines()[:MAX_LINES] or ["(empty)"]
    return "\n".join(first_line(line, 240 // len(lines)) for line in lines)
