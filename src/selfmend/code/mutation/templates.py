"""The classic one-token and one-line repairs, after the templates of PraPR and TBar."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import combinations
from typing import NamedTuple

from selfmend.code.mutation.patches import Hunk, Method, Patch
from selfmend.code.mutation.sites import Site, sites_in
from selfmend.code.syntax import is_python
from selfmend.core.text import first_line

MAX_SITES = 500
"""Of a definition. One with more is most likely a table, and each site is compared with all."""
MAX_ALTERNATIVES = 8
MAX_SWAPPED = 4
_COMPARISONS = "< <= > >= == !="
_CONNECTIVES = ("and or", "&& ||")
_ARITHMETIC = "+ - * / // % **"
_SIBLINGS = (
    *(_COMPARISONS, *_CONNECTIVES, _ARITHMETIC, "=== !==", "+= -= *= /= //= %= =", "& | ^"),
    *("<< >>", "++ --", "in not_in", "is is_not", "True False", "true false", "break continue"),
    *("min max", "Min Max", "any all", "some every", "floor ceil round trunc", "int float round"),
    *("startswith endswith", "startsWith endsWith", "starts_with ends_with", "HasPrefix HasSuffix"),
    *("lower upper", "toLowerCase toUpperCase", "ToLower ToUpper", "islower isupper"),
    *("isdigit isalpha isalnum", "strip lstrip rstrip", "trim trimStart trimEnd", "split rsplit"),
    *("find rfind", "index rindex", "indexOf lastIndexOf", "partition rpartition", "sum len"),
    *("append extend", "push unshift", "pop shift", "keys values items", "sorted reversed"),
    *("match search fullmatch", "union intersection difference", "first last", "list set"),
)
_FAMILIES = [family.split() for family in _SIBLINGS]
_PYTHON_ONLY = {"//", "//=", "**"}
_ERROR = re.compile(r"\w*(?:Error|Exception)")
_ATOM = re.compile(r"[\w.]+(?:\([^()]*\)|\[[^\[\]]*\])*")
_HAS_OFFSET = re.compile(r"(?:^|[-+] ?)\d+$")


class _Change(NamedTuple):
    likelihood: float
    """Among the templates. One that changes less, and has fewer variants, is likelier."""
    span: slice
    text: str
    method: Method = "mutation"


class Mutator:
    """Makes the mutants of one file."""

    def __init__(self, path: str, text: str, hints: Collection[str] = ()) -> None:
        """`hints` are words of the failing tests, which may name an error that is expected."""
        self._path, self._is_python = path, is_python(path)
        self._source, self._sites = text.encode(errors="replace"), sites_in(path, text)
        self._starts = [0, *(found.end() for found in re.finditer(rb"\n", self._source))]
        self._errors = sorted(filter(_ERROR.fullmatch, hints))
        self._members: defaultdict[str, set[str]] = defaultdict(set)
        for owner, name in (site.parts for site in self._sites if site.role == "member"):
            self._members[self._text(owner)].add(self._text(name))

    def mutants(self, lines: range) -> Iterator[tuple[float, Patch]]:
        """Those within the lines of one definition, each with its likelihood from 0 to 1."""
        starts = [*self._starts, len(self._source)]
        start, end = starts[lines.start], starts[lines.stop]
        sites = [site for site in self._sites if start <= site.span.start < site.span.stop <= end]
        if len(sites) > MAX_SITES:
            return
        scope: defaultdict[str, list[str]] = defaultdict(list)
        for site in sites:
            if (text := self._text(site.span)) not in scope[site.role]:
                scope[site.role].append(text)
        for site in sites:
            for change in (*self._rewritten(site, scope), *self._renamed(site, scope)):
                if change.text != self._text(change.span):
                    yield change.likelihood, self._patch(change)

    def _rewritten(self, site: Site, scope: defaultdict[str, list[str]]) -> Iterator[_Change]:
        span = site.span
        match site.role:
            case "operation":
                yield from self._of_operation(site)
            case "negation":
                yield _Change(0.8, span, self._text(site.parts[0]))
            case "condition":
                yield from self._of_condition(span)
            case "bound":
                yield from self._off_by_one(0.6, span)
            case "call":
                yield from self._of_call(site, scope["parameter"])
            case "tuple":
                yield from self._swaps(span, site.parts)
            case "statement":
                yield _Change(0.1, span, "pass" if self._is_python else "", "removal")

    def _renamed(self, site: Site, scope: defaultdict[str, list[str]]) -> Iterator[_Change]:
        span, text = site.span, self._text(site.span)
        match site.role:
            case "variable":
                others = _closest(text, [*scope["parameter"], *scope["variable"]])
                yield from (_Change(0.4, span, other) for other in others)
            case "member":
                owner, name = site.parts
                yield from self._siblings(name)
                others = _closest(self._text(name), self._members[self._text(owner)])
                yield from (_Change(0.3, name, other) for other in others)
            case "literal":
                yield from self._of_literal(span, scope["literal"])
        if site.role in ("callee", "keyword", "literal"):
            yield from self._siblings(span)
        if site.role in ("callee", "variable") and _ERROR.fullmatch(text):
            yield from (_Change(0.8, span, error) for error in self._errors)

    def _of_condition(self, span: slice) -> Iterator[_Change]:
        if not (text := self._text(span)).startswith(("not ", "!")):
            operand = text if _ATOM.fullmatch(text) else f"({text})"
            yield _Change(0.5, span, ("not " if self._is_python else "!") + operand)
        for constant in ("True", "False"):
            yield _Change(0.05, span, constant if self._is_python else constant.lower(), "removal")

    def _of_operation(self, site: Site) -> Iterator[_Change]:
        left, sign, right = site.parts
        operator = self._text(sign)
        yield from self._siblings(sign)
        if operator in ("-", "/", "//", "%", "**", "in", "not in"):
            yield from self._swaps(site.span, (left, right))
        if operator in _COMPARISONS.split():
            yield from self._off_by_one(0.3, right)
        elif operator in _ARITHMETIC.split():
            yield from (_Change(0.55, site.span, self._text(kept)) for kept in (left, right))
        elif any(operator in family.split() for family in _CONNECTIVES):
            yield from (_Change(0.3, site.span, self._text(k), "removal") for k in (left, right))
        if operator == "-":
            prefix, text = "" if self._is_python else "Math.", self._text(site.span)
            yield _Change(0.25, site.span, f"{prefix}abs({text})")
            yield _Change(0.25, site.span, f"{prefix}max(0, {text})")

    def _of_call(self, site: Site, parameters: Sequence[str]) -> Iterator[_Change]:
        callee, *arguments = site.parts
        yield from self._swaps(site.span, arguments)
        if len(arguments) == 1:
            yield _Change(0.2, site.span, self._text(arguments[0]), "removal")
        elif not arguments and "." in (called := self._text(callee)):
            yield _Change(0.2, site.span, called.rpartition(".")[0], "removal")
        given = {"self", "cls", *map(self._text, arguments)}
        for last in arguments[-1:]:
            for name in [name for name in parameters if name not in given][:MAX_ALTERNATIVES]:
                yield _Change(0.15, last, f"{self._text(last)}, {name}")

    def _of_literal(self, span: slice, nearby: Sequence[str]) -> Iterator[_Change]:
        text = self._text(span)
        if re.fullmatch(r"0|[1-9][0-9]{0,17}", text):
            yield from (_Change(0.9, span, str(int(text) + step)) for step in (-1, 1))
            others = ["0", "1", *filter(str.isdecimal, nearby)][:MAX_ALTERNATIVES]
            yield from (_Change(0.35, span, other) for other in others)
        elif (quote := text[0]) in "'\"" and len(text) <= 20:
            others = [quote * 2, f"{quote} {quote}"] if len(text) <= 3 else []
            others += _closest(text, (one for one in nearby if one[0] in "'\"" and len(one) <= 20))
            yield from (_Change(0.3, span, other) for other in others)

    def _siblings(self, span: slice) -> Iterator[_Change]:
        word = "_".join(self._text(span).split())
        for family in (family for family in _FAMILIES if word in family):
            for at, other in enumerate(family):
                if self._is_python or other not in _PYTHON_ONLY:
                    is_paired = at // 2 == family.index(word) // 2  # As `<` is with `<=`.
                    text = other.replace("_", " ") if other in ("not_in", "is_not") else other
                    yield _Change(1 if is_paired else 0.7, span, text)

    def _off_by_one(self, likelihood: float, span: slice) -> Iterator[_Change]:
        text = self._text(span)
        if not (_HAS_OFFSET.search(text) or text.endswith(("'", '"'))):
            yield from (_Change(likelihood, span, f"{text} {sign} 1") for sign in "+-")

    def _swaps(self, whole: slice, parts: Sequence[slice]) -> Iterator[_Change]:
        for a, b in combinations(parts[:MAX_SWAPPED], 2):
            before, after = slice(whole.start, a.start), slice(b.stop, whole.stop)
            pieces = (before, b, slice(a.stop, b.start), a, after)
            yield _Change(0.6, whole, "".join(map(self._text, pieces)))

    def _patch(self, change: _Change) -> Patch:
        source, span = self._source, change.span
        first = bisect_right(self._starts, span.start) - 1
        end = first + source.count(b"\n", span.start, span.stop) + 1
        before = self._text(slice(self._starts[first], span.start))
        after = self._text(slice(span.stop, (self._starts[end:] or [len(source) + 1])[0] - 1))
        text = before + change.text + after
        lines = tuple(text.split("\n")) if text.strip() else ()
        old, new = (first_line(code, 60) for code in (self._text(span), change.text))
        what = f"Change `{old}` to `{new}`" if new not in ("", "pass") else f"Remove `{old}`"
        hunk = Hunk(self._path, first, end, lines)
        said = f"{what} at {hunk.place}."
        return Patch((hunk,), change.method, said)

    def _text(self, span: slice) -> str:
        return self._source[span].decode(errors="replace")


def _closest(word: str, others: Iterable[str]) -> list[str]:
    return get_close_matches(word, set(others) - {word, "self", "cls"}, MAX_ALTERNATIVES, 0)
