"""Safeguards as the source spells them. This also sees the branches that no render has taken."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from selfmend.rewriting.sources import Texts
from selfmend.rewriting.validation.commands import is_check
from selfmend.rewriting.validation.safeguards import (
    AGENTS,
    GATES,
    GUARDED,
    TIGHTENING,
    Mends,
    Safeguard,
    lost,
    words_in,
)
from selfmend.workflow.edits import EFFECTS
from selfmend.workflow.fingerprints import digest

_HOOKS = ("middleware", "stop_when", "on_event")
_PRIVILEGES = (
    *("permission_mode", "allowed_tools", "require_approval"),
    *("refactor", "unchecked", "target"),
)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
Bindings = Mapping[str, Sequence[ast.AST]]


def refusals(before: Texts, after: Texts) -> Iterator[str]:
    old, new = _Source(before), _Source(after)
    yield from lost(old.safeguards, new.safeguards, Mends.between(old.words, new.words))
    spared = {step.identity for step in new.steps}
    yield from lost([step for step in old.checks if step.identity in spared], new.steps)
    for privilege in new.privileges - old.privileges:
        yield f"It adds {privilege}, which only the user may."


def mends(before: Texts, after: Texts) -> Mends:
    return Mends.between(_Source(before).words, _Source(after).words)


def kind_of(call: ast.Call) -> str:
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")


class _Source:
    def __init__(self, texts: Texts) -> None:
        modules = [ast.parse(text) for text in texts.values()]
        self._globals = _bindings([statement for one in modules for statement in one.body])
        self.privileges: Counter[str] = Counter()
        self.steps: list[Safeguard] = []
        """Each `Shell` and `Call`, by its name alone."""
        self.checks: list[Safeguard] = []
        """Those of them that are there to check something."""
        self.safeguards = [
            Safeguard(f"the plan's `{name}`", self._identity([ast.Name(name, ast.Load())], {}))
            for name in _HOOKS
        ]
        self._work: set[ast.AST] = set()
        for module in modules:
            self._visit(module, (), {})
        inside = {node for part in self._work for node in ast.walk(part)}
        constants = (ast.unparse(node) for node in inside if isinstance(node, ast.Constant))
        self.words = Counter(word for text in constants for word in words_in(text))
        """Those of the constants that commands, functions and agents use."""

    def _visit(self, node: ast.AST, conditions: tuple[str, ...], locals_: Bindings) -> None:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            locals_ = {**locals_, **_bindings(node.body)}
        elif isinstance(node, ast.Call):
            self._note(node, conditions, locals_)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            modules = [getattr(node, "module", None) or alias.name for alias in node.names]
            inner = (name for name in modules if name.startswith("selfmend."))
            self.privileges.update(f"an import of {name}" for name in inner)
        for field, value in ast.iter_fields(node):
            tests = _deciding(node, field)
            added = (digest(field, self._identity(tests, locals_)),) if tests else ()
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    self._visit(child, (*conditions, *added), locals_)

    def _note(self, call: ast.Call, conditions: tuple[str, ...], locals_: Bindings) -> None:
        kind, name = kind_of(call), ast.unparse(call.args[0]) if call.args else ""
        parts: list[ast.AST] = []
        terms: tuple[str, ...] = ()
        if kind in (*EFFECTS, *AGENTS):
            self._work.update(self._reached([call], locals_))
        if kind == "Supervisor":
            self.privileges["a Supervisor"] += 1
            label, parts = "the Supervisor or its goal", [call.func, *_in_order(call.keywords)]
        elif kind in EFFECTS:
            self.steps.append(step := Safeguard(f"the step {name}", name, conditions))
            texts = [one.value for one in call.args[1:] if isinstance(one, ast.Constant)]
            self.checks += [step] if is_check(name, " ".join(map(str, texts))) else []
        elif kind == "Approve":
            words = words_in("\n".join(map(ast.unparse, self._reached([call], locals_))))
            label = f"{kind} {name}"
            self.safeguards.append(Safeguard(label, digest(label), conditions, words=words))
        elif kind in GATES:
            label, parts = f"{kind} {name}", [call]
        elif kind in AGENTS:
            guarded = _in_order([one for one in call.keywords if one.arg in (*GUARDED, None)])
            given = (one for one in guarded if one.arg in _PRIVILEGES)
            self.privileges.update(f"`{ast.unparse(one)}`" for one in given)
            label, parts = f"the check or limits of {kind} {name}", [*guarded]
            terms = tuple(self._terms(call, name, locals_))
        if parts or terms:
            identity = self._identity(parts, locals_)
            self.safeguards.append(Safeguard(label, identity, conditions, terms))

    def _terms(self, call: ast.Call, name: str, locals_: Bindings) -> Iterator[str]:
        for keyword in (one for one in call.keywords if one.arg in TIGHTENING):
            value, owner = keyword.value, name if keyword.arg == "read_only" else ""
            for part in value.elts if isinstance(value, ast.List | ast.Tuple) else [value]:
                part = part.value if isinstance(part, ast.Starred) else part
                if not isinstance(part, ast.Constant) or part.value:
                    yield digest(keyword.arg, owner, self._identity([part], locals_))

    def _identity(self, parts: Sequence[ast.AST], locals_: Bindings) -> str:
        return digest(*map(ast.dump, self._reached(parts, locals_)))

    def _reached(self, parts: Sequence[ast.AST], locals_: Bindings) -> list[ast.AST]:
        """The parts, and every definition that they lead to by name."""
        reached, queue = dict.fromkeys(parts), list(parts)
        while queue:
            for name in _free_names(queue.pop()):
                for binding in (*locals_.get(name, ()), *self._globals.get(name, ())):
                    if binding not in reached:
                        reached[binding] = None
                        queue.append(binding)
        return list(reached)


def _in_order(keywords: list[ast.keyword]) -> list[ast.keyword]:
    return sorted(keywords, key=lambda keyword: keyword.arg or "")


def _deciding(node: ast.AST, field: str) -> Sequence[ast.AST]:
    """The expressions that decide whether this field of the node comes into play."""
    match node:
        case ast.If() | ast.IfExp() | ast.While() if field != "test":
            return [node.test]
        case ast.For() if field == "body":
            return [node.iter]
        case ast.ListComp() | ast.GeneratorExp() if field == "elt":
            return node.generators
        case ast.BoolOp() if field == "values":
            return node.values[:-1]
        case ast.Call() if field == "args":
            return [one for one in node.keywords if one.arg == "skip_if"]
    return []


def _bindings(statements: Sequence[ast.AST]) -> Bindings:
    """What gives each name of one scope its value, or changes that in place."""
    found: defaultdict[str, list[ast.AST]] = defaultdict(list)
    queue = list(statements)
    for node in queue:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                found[node.name].append(node)
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    origin = ast.Constant(f"{getattr(node, 'module', '')} {alias.name}")
                    if not any(ast.dump(origin) == ast.dump(one) for one in found[alias.name]):
                        found[alias.asname or alias.name].append(origin)
            case _:
                targets, value = _assigned(node)
                for name in (name for target in targets for name in _roots(target)):
                    found[name].append(value)
                queue += [] if isinstance(node, ast.expr) else ast.iter_child_nodes(node)
    return found


def _assigned(node: ast.AST) -> tuple[Sequence[ast.AST], ast.AST]:
    match node:
        case ast.Assign() | ast.Delete():
            return node.targets, node
        case ast.AnnAssign() | ast.AugAssign():
            return [node.target], node
        case ast.For():
            return [node.target], node.iter
        case ast.Expr(value=ast.Call(func=ast.Attribute() as method)):
            return [method], node
    return [], node


def _roots(target: ast.AST) -> Iterator[str]:
    if isinstance(target, ast.Name):
        yield target.id
    elif isinstance(target, ast.Attribute | ast.Subscript | ast.Starred):
        yield from _roots(target.value)
    elif isinstance(target, ast.Tuple | ast.List):
        yield from (name for part in target.elts for name in _roots(part))


def _free_names(node: ast.AST) -> list[str]:
    """The outer names that the node reads, with attributes, as in `helper.CHECK`."""
    inside = list(ast.walk(node))
    names = [one for one in inside if isinstance(one, ast.Name)]
    own = {one.arg for one in inside if isinstance(one, ast.arg)}
    if isinstance(node, _SCOPES):
        own |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    attributes = [
        one.attr
        for one in inside
        if isinstance(one, ast.Attribute) and getattr(one.value, "id", None) not in (None, *own)
    ]
    return [*(name.id for name in names if name.id not in own), *attributes]
