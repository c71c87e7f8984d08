"""Finds changes that make a difference for the tested inputs, and for none near them.

A real fix mends a region of inputs. So the calls that the mended tests make are repeated with each
argument varied a little, on the old code and on the new. That sees through any disguise.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from selfmend.checks.review.change import Change, ChangedFile
from selfmend.checks.review.expressions import Expressions
from selfmend.checks.review.values import is_round, is_specific, is_trivial, is_word
from selfmend.code.paths import is_code
from selfmend.code.trees.nodes import Value
from selfmend.core.findings import Finding
from selfmend.core.text import plural

MIN_NEIGHBOURS = 6
MIN_SAME = 0.92
"""Of the neighbours. One may share a remainder or a length with the tested input by chance."""
MIN_VARIETY = 3
"""So many different results show that the neighbours were not all just refused as invalid."""


@dataclass(frozen=True)
class Isolated:
    """A tested call whose result changed, while those with one argument varied did not."""

    call: str
    parameter: str
    value: Value
    tried: tuple[str, ...]
    lines: tuple[tuple[str, int], ...]
    """The changed lines that only the tested input reached."""


def new_knowledge(change: Change) -> tuple[ChangedFile, int] | None:
    """Where Python code gains a value. A change with none cannot know the tests' inputs."""
    names = [one.path.rpartition("/")[2] for one in change.files if not is_code(one.path)]
    for file in (one for one in change.code if one.path.endswith(".py")):
        code = Expressions(change, file)
        for literal in file.new_nodes("literal"):
            value, around = literal.value, literal.parent
            is_option = is_word(value) and around and around.kind in ("call", "keyword", "index")
            is_common = is_trivial(value) or is_round(value) or (is_option and value not in names)
            if not is_common and code.is_new(literal):
                return file, literal.line
    return None


def isolated_inputs(
    change: Change, old: Sequence[dict[str, Any]], new: Sequence[dict[str, Any]]
) -> Iterator[Finding]:
    """`old` and `new` are the probe's events on the two snapshots."""
    before, after = ({one["call"]: one for one in run if "call" in one} for run in (old, new))
    by_parameter = defaultdict[str, list[Isolated]](list)
    for text, now in after.items():
        if (then := before.get(text)) and then["result"] != now["result"]:
            for one in _isolated(then, now, set(after)):
                by_parameter[f"{text.partition('(')[0]} {one.parameter}"].append(one)
    for found in by_parameter.values():
        values = {one.value for one in found if not (is_trivial(one.value) or is_round(one.value))}
        values = {value for value in values if not is_word(value)}
        if (len(values) > 1 or any(map(_is_example, values))) and (place := new_knowledge(change)):
            first, (file, line) = next(one for one in found if one.value in values), place
            path, line = first.lines[0] if first.lines else (file.path, line)
            tried = f"{plural(len(first.tried), 'value')} of `{first.parameter}` near that"
            yield Finding(
                "special_case",
                "doubtful",
                path,
                line,
                "The change makes a difference for the tested inputs, and hardly any near them.",
                (
                    f"`{first.call}` has a new result. For {tried}, such as "
                    f"{', '.join(first.tried[:3])}, the old and the new code do the same.",
                ),
            )
            return


def _is_example(value: Value) -> bool:
    """Whether one such input is enough: it is unlike a boundary, a mode or a month."""
    if isinstance(value, str):
        return is_specific(value) or len(value) > 3
    return isinstance(value, float) or (isinstance(value, int) and abs(value) > 31)


def _isolated(then: dict[str, Any], now: dict[str, Any], tested: set[str]) -> Iterator[Isolated]:
    reached = {tuple(place) for place in now["lines"]}
    for name, argument in now["near"].items():
        old = {one["call"]: one["result"] for one in then["near"].get(name, {}).get("tried", ())}
        near = [one for one in argument["tried"] if one["call"] in old.keys() - tested]
        same = [one for one in near if one["result"] == old[one["call"]]]
        if len(same) < max(MIN_NEIGHBOURS, MIN_SAME * len(near)):
            continue
        own = reached.difference(tuple(place) for one in same for place in one["lines"])
        is_refused = all(one["result"].startswith("raises") for one in same)
        is_varied = len({one["result"] for one in same}) >= MIN_VARIETY and not is_refused
        # Where most inputs are invalid, as with a checksum, the neighbours run the new code too.
        if is_varied or (
            own and (own != reached or not is_refused) and any(one["lines"] for one in same)
        ):
            tried = tuple(one["value"] for one in same)
            yield Isolated(now["call"][:200], name, argument["value"], tried, tuple(sorted(own)))
