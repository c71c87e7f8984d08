"""Rewrites that need no model, because the error or the run's records say what is wrong.

Each is a candidate like any other: it is validated, approved and verified.
"""

import ast
import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from selfmend.core.failures import classify
from selfmend.rewriting.authoring import misnomers, suspects
from selfmend.rewriting.authoring.faulty_plan import FaultyPlan
from selfmend.rewriting.authoring.files import INTERPRETERS, is_script, paths_in
from selfmend.rewriting.authoring.plan_code import Piece, literal, strings_in, text_in
from selfmend.rewriting.authoring.side_by_side import side_by_side
from selfmend.rewriting.sources import Texts
from selfmend.rewriting.validation.safeguards import AGENTS
from selfmend.workflow.nodes import seconds

Candidates = Iterator[tuple[str, Texts]]
"""Each with a sentence on what it does."""
_NOT_READING_TEXT = re.compile(r"[rt+]*[waxb][bt+]*")
_FORMATS = {
    "JSONDecodeError": "Reply with JSON alone.",
    "invalid literal for int": "Reply with a whole number alone.",
    "could not convert string to float": "Reply with a number alone.",
}


def candidates(faulty: FaultyPlan) -> Candidates:
    for rule in (
        longer_timeout,
        maker_first,
        missing_folder,
        own_folder,
        nearest_name,
        output_for_state,
        interpreter,
        byte_order_mark,
        loop_bounds,
        stated_format,
        shorter_prompt,
        side_by_side,
    ):
        yield from rule(faulty)


def longer_timeout(faulty: FaultyPlan) -> Candidates:
    timeout = faulty.code.argument(faulty.failed, "timeout")
    late = re.search(r"did not (?:finish|return) within|agent timed out", faulty.trouble.message)
    if late and timeout and isinstance(timeout.node, ast.Constant):
        value = timeout.node.value
        if isinstance(value, int | float | str) and (limit := seconds(value)):
            for factor in (10, 100):
                longer = f"{limit * factor:.10g}"
                yield f"Allow it {longer} seconds.", faulty.code.edited((timeout, longer))


def maker_first(faulty: FaultyPlan) -> Candidates:
    """A later sibling names the file that is missing, so it may be the one that makes it."""
    if (needy := faulty.code.call_of(faulty.failed)) is None:
        return
    row = [Piece(needy.name, node) for node in faulty.code.siblings(needy)]
    following = row[row.index(needy) + 1 :] if row else []
    for maker in following:
        for path in sorted({*paths_in(faulty.code.of(maker))}.intersection(faulty.missing)):
            moved = row[row.index(needy) : row.index(maker) + 1]
            codes = map(faulty.code.of, [maker, *moved[:-1]])
            yield (
                f"First run the node that makes {path}.",
                faulty.code.edited(*zip(moved, codes, strict=True)),
            )


def missing_folder(faulty: FaultyPlan) -> Candidates:
    if re.search(r"(?i)cannot (?:create|touch|move)|failed to create", faulty.trouble.message):
        for folder in (PurePosixPath(path).parent for path in faulty.missing):
            if not faulty.files.exists(str(folder)) and f"{folder}/" in _command(faulty):
                made = f"mkdir -p {shlex.quote(str(folder))} && {_command(faulty)}"
                yield from _with_command(faulty, f"Make the folder {folder} first.", made)


def own_folder(faulty: FaultyPlan) -> Candidates:
    """A script lacks a file that lies beside it."""
    command = _command(faulty)
    named = faulty.files.named_in(command)
    if len(named) == 1 and is_script(named[0]):
        script = PurePosixPath(named[0])
        if any(str(script.parent / path) in faulty.files for path in faulty.missing):
            nearby = re.sub(rf"(?:\./)?{re.escape(named[0])}", f"./{script.name}", command)
            moved = f"cd {shlex.quote(str(script.parent))} && {nearby}"
            yield from _with_command(faulty, f"Run {script} in its own folder.", moved)


def nearest_name(faulty: FaultyPlan) -> Candidates:
    """Of a file, program, option, node, key, column or variable."""
    code = faulty.code
    for entry in dict.fromkeys(filter(None, [faulty.failed, *suspects.ranked(faulty)])):
        pieces = faulty.pieces(entry)
        strings = [Piece(one.name, node) for one in pieces for node in strings_in(one.node)]
        for name in misnomers.in_node(faulty, entry):
            word = re.compile(rf"(?<![\w-]){re.escape(name.wrong)}(?![\w.-])")
            exact = [one for one in strings if text_in(one.node) == name.wrong]
            holders = exact or [one for one in strings if word.search(code.of(one))]
            for right in name.near if holders else ():
                if re.fullmatch(r"[\w./-]+", right):
                    edits = {one: word.sub(right, code.of(one)) for one in holders}
                    said = f"There is no {name.wrong}, but there is {right}."
                    yield said, code.edited(*edits.items())


def output_for_state(faulty: FaultyPlan) -> Candidates:
    """Code looks in `ctx.state`, where nothing puts it, for what a node of that name gave."""
    for entry in suspects.ranked(faulty):
        givers = {one.name: one.path for one in faulty.entries if one.precedes(entry)}
        unwritten = {name.wrong for name in misnomers.state_keys(faulty, entry)}
        for key, read in faulty.state_reads(entry):
            # A path within a loop holds for one turn only.
            if key in unwritten and key in givers and "[" not in givers[key]:
                old = faulty.code.of(read)
                new = f"{old.partition('.state')[0]}.output({literal(givers[key])})"
                yield f"Read the output of {givers[key]}.", faulty.code.edited((read, new))


def byte_order_mark(faulty: FaultyPlan) -> Candidates:
    """A function reads a file that starts with one, which then sticks to its first word."""
    code = faulty.code
    for entry in suspects.ranked(faulty):
        for piece in faulty.pieces(entry):
            for call in piece.calls("open", "read_text"):
                whole = Piece(piece.name, call)
                named = faulty.files.named_in("\n".join(map(code.of, code.reached(whole))))
                marked = [one for one in named if faulty.files.has_byte_order_mark(one)]
                modes = map(text_in, [*call.args, *(one.value for one in call.keywords)])
                if marked and not any(_NOT_READING_TEXT.fullmatch(one or "") for one in modes):
                    mended = code.with_keyword(whole, "encoding", '"utf-8-sig"')
                    yield f"{marked[0]} starts with a byte order mark.", mended


def loop_bounds(faulty: FaultyPlan) -> Candidates:
    """A loop never began, or was cut short. Turns with agents cost money, so they get no more."""
    code = faulty.code
    for loop in (one for one in suspects.ranked(faulty) if one.kind == "While"):
        record, condition = faulty.recorded[loop.path], code.argument(loop)
        limit = code.argument(loop, "max_iterations")
        if condition is None or faulty.trouble.trigger == "stall":
            continue
        if record.output == "condition" and not record.iteration:
            said = f"{loop.path} never ran: its condition says when to go on, not when to stop."
            if isinstance(function := condition.node, ast.Lambda):
                body = Piece(condition.name, function.body)
                yield said, code.edited((body, ast.unparse(ast.UnaryOp(ast.Not(), function.body))))
            else:
                yield said, code.edited((condition, f"lambda ctx: not {code.of(condition)}(ctx)"))
        elif (
            record.output == "max"
            and limit
            and all(one.kind not in AGENTS for one in faulty.within(loop))
        ):
            more = 10 * record.iteration
            yield f"Allow {loop.path} {more} turns.", code.edited((limit, str(more)))


def interpreter(faulty: FaultyPlan) -> Candidates:
    for script in re.findall(r"(?m)(\S+): Permission denied$", faulty.trouble.message):
        program = INTERPRETERS.get(PurePosixPath(script).suffix)
        if program and script in _command(faulty):
            command = _command(faulty).replace(script, f"{program} {script}", 1)
            yield from _with_command(faulty, f"{script} is not executable.", command)


def stated_format(faulty: FaultyPlan) -> Candidates:
    """Code cannot parse what an agent wrote, and the agent was never told what to write."""
    wanted = [said for sign, said in _FORMATS.items() if sign in faulty.trouble.message]
    for entry in faulty.inputs(faulty.failed) if wanted and faulty.failed else ():
        if entry.kind == "Agent" and entry.text and (task := faulty.code.argument(entry)):
            plain = isinstance(task.node, ast.Constant)
            added = f"{faulty.code.of(task)} + {literal(f' {wanted[0]}')}"
            told = literal(f"{entry.text} {wanted[0]}") if plain else added
            yield f"Tell {entry.path} the format.", faulty.code.edited((task, told))


def shorter_prompt(faulty: FaultyPlan) -> Candidates:
    """Of what the task takes in, keep the end: that is where a log tells most."""
    task = faulty.code.argument(faulty.failed)
    if task is None or classify(faulty.trouble.message).kind != "context_overflow":
        return
    reads = [Piece(task.name, call) for call in task.calls("output", "read_text")]
    for keep in (8_000, 2_000) if reads else ():
        cut = faulty.code.edited(*((read, f"{faulty.code.of(read)}[-{keep}:]") for read in reads))
        yield f"Give it only the last {keep:,} characters.", cut


def _command(faulty: FaultyPlan) -> str:
    return faulty.failed.text if faulty.failed and faulty.failed.kind == "Shell" else ""


def _with_command(faulty: FaultyPlan, reason: str, command: str) -> Candidates:
    # A command that is computed may hold this run's inputs, which must not become its source.
    if (piece := faulty.code.argument(faulty.failed)) and isinstance(piece.node, ast.Constant):
        yield reason, faulty.code.edited((piece, literal(command)))
