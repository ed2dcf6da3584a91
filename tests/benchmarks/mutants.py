"""Small changes to a module's syntax tree, and a way to put one into the running process."""

import ast
import sys
from collections import Counter
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, ModuleType, SimpleNamespace

PAIRS = [
    (ast.Lt, ast.LtE),
    (ast.Gt, ast.GtE),
    (ast.Eq, ast.NotEq),
    (ast.Is, ast.IsNot),
    (ast.In, ast.NotIn),
    (ast.Add, ast.Sub),
    (ast.Mult, ast.FloorDiv),
    (ast.And, ast.Or),
    (ast.BitAnd, ast.BitOr),
    ("min", "max"),
    ("smaller", "larger"),
    ("any", "all"),
]
OPPOSITE = dict(PAIRS) | {right: left for left, right in PAIRS}
GUARDS = {"needs", "behaviour", "each_step"}
UPDATES = {"set", "add", "post", "tally", "charge", "refuse_unless"}
RUN_AT_IMPORT = {"_phase"}
WORDING = {"reason", "action", "wanted", "late"}
"""Variables that only go into messages."""


def changed(node, **fields):
    twin = copy(node)
    vars(twin).update(fields)
    return twin


def without_each(node, field):
    parts = getattr(node, field)
    return [changed(node, **{field: parts[:n] + parts[n + 1 :]}) for n in range(len(parts))]


def variants(node, conjuncts):
    """What a node may be replaced with. With `conjuncts`, each part of an `all_of` is left out."""
    match node:
        case ast.Compare(ops=ops):
            for n, op in enumerate(ops):
                yield changed(node, ops=[*ops[:n], OPPOSITE[type(op)](), *ops[n + 1 :]])
        case ast.BoolOp(values=values):
            yield changed(node, op=OPPOSITE[type(node.op)]())
            yield from values[::-1] if len(values) == 2 else without_each(node, "values")
        case ast.BinOp(op=op) if type(op) in OPPOSITE:
            yield changed(node, op=OPPOSITE[type(op)]())
            if isinstance(op, ast.BitAnd | ast.BitOr):
                yield from (node.left, node.right)
        case ast.AugAssign(op=op):
            if type(op) in OPPOSITE:
                yield changed(node, op=OPPOSITE[type(op)]())
            yield ast.Pass()
        case ast.UnaryOp():
            yield node.operand
        case ast.Constant(value=int(value)):
            yield ast.Constant(not value if isinstance(value, bool) else value + 1)
        case ast.Raise() | ast.Expr(value=ast.Call() | ast.Yield() | ast.YieldFrom()):
            yield ast.Pass()
        case ast.Assign(targets=[ast.Attribute() | ast.Subscript()]):
            yield ast.Pass()
        case ast.Tuple(ctx=ast.Load(), elts=[_, _, *_]):
            yield from without_each(node, "elts")
        case ast.Call():
            yield from call_variants(node, conjuncts)


def call_variants(node, conjuncts):
    name = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
    if name in OPPOSITE:
        yield changed(node, func=ast.Name(OPPOSITE[name], ast.Load()))
    if name == "not_" or (name in ("implies", "when") and len(node.args) == 2):
        yield node.args[-1]
    if (
        name in GUARDS
        or name == "_phase"
        or (conjuncts and name in ("all_of", "any_of") and node.args[1:])
    ):
        yield from without_each(node, "args")
    if name in UPDATES:
        yield from without_each(node, "keywords")
    if name in ("refuse_unless", "charge"):
        yield node.func.value


def is_logic(node):
    """Whether a node is neither a message, a check of a caller's input, nor an annotation."""
    match node:
        case ast.JoinedStr() | ast.arg() | ast.Subscript(value=ast.Name("dict" | "Callable")):
            return False
        case ast.Assign(targets=[ast.Name(name)]):
            return name not in WORDING and name != "__slots__"
        case ast.If(body=[ast.Raise(exc=ast.Call(func=ast.Name("InputError")))]):
            return False
        case ast.Call(func=ast.Name("dataclass" | "field" | "checkpoint")):
            return False
    return True


def places(node, scope=(), in_body=False):
    """Each node of logic, with where it hangs and the classes and functions around it."""
    for field, value in ast.iter_fields(node):
        if field in ("annotation", "returns", "exc"):
            continue
        inside = in_body or (isinstance(node, ast.FunctionDef) and field == "body")
        for index, child in enumerate(value) if isinstance(value, list) else [(None, value)]:
            if isinstance(child, ast.AST) and is_logic(child):
                yield child, (node, field, index), scope, inside
                named = isinstance(child, ast.FunctionDef | ast.ClassDef) and not inside
                yield from places(child, (*scope, child) if named else scope, inside)


def difference(old, new):
    """The words that differ between two nodes, with one more on each side."""
    old, new = (ast.unparse(node).split() for node in (old, new))
    while min(len(old), len(new)) > 2 and old[:2] == new[:2]:
        old, new = old[1:], new[1:]
    while min(len(old), len(new)) > 2 and old[-2:] == new[-2:]:
        old, new = old[:-1], new[:-1]
    return " -> ".join(" ".join(words)[:70].strip() for words in (old, new))


@dataclass
class Mutant:
    name: str
    """Names no line, so that it outlasts edits elsewhere in the file."""
    module: ModuleType
    tree: ast.Module
    scope: tuple
    in_body: bool
    place: tuple
    old: ast.AST
    new: ast.AST

    @property
    def home(self):
        """Its function or class, or else its statement."""
        if self.scope:
            return self.scope[-1]
        return next(x for x in self.tree.body if x.lineno <= self.old.lineno <= x.end_lineno)

    def install(self, *, whole_module=True):
        """Change this process for good. No file is written.

        Outside a function's body, it runs the `whole_module` again, or only what has the change.
        """
        parent, field, index = self.place
        new = ast.fix_missing_locations(ast.copy_location(self.new, self.old))
        if index is None:
            setattr(parent, field, new)
        else:
            getattr(parent, field)[index] = new
        if self.in_body and self.scope[-1].name not in RUN_AT_IMPORT:
            self.swap_code()
        elif not whole_module:
            self._swap_value()
        else:
            with rebinding(self.module):
                exec(compile(self.tree, self.module.__file__, "exec"), vars(self.module))

    def swap_code(self):
        *classes, node = self.scope
        if "__class__" in self._function().__code__.co_freevars:
            node.body += ast.parse("if False: __class__").body  # Even if `super()` is dropped.
        for outer in classes:
            node = changed(outer, body=[node])
        code = compile(ast.Module([node], []), self.module.__file__, "exec")
        for each in self.scope:
            codes = (const for const in code.co_consts if isinstance(const, CodeType))
            code = next(inner for inner in codes if inner.co_name == each.name)
        self._function().__code__ = code

    def _swap_value(self):
        """Of a constant or a default. What was worked out from it at import stays as it is."""
        top = self.scope[0] if self.scope else self.home
        code = compile(ast.Module([top], []), self.module.__file__, "exec")
        if not self.scope:
            with rebinding(self.module):
                exec(code, vars(self.module))
            return
        exec(code, names := dict(vars(self.module)))
        old, new = self._function(), self._function(SimpleNamespace(**names))
        if isinstance(old, type):
            old, new = (x.__new__ if issubclass(x, tuple) else x.__init__ for x in (old, new))
        old.__defaults__, old.__kwdefaults__ = new.__defaults__, new.__kwdefaults__

    def _function(self, module=None):
        target = module or self.module
        for each in self.scope:
            target = vars(target)[each.name]
        for wrapper in ("fget", "func", "holds", "__wrapped__"):
            target = getattr(target, wrapper, target)
        return target


@contextmanager
def rebinding(module):
    """Afterwards, whoever imported a name from the module has its new value."""
    before = dict(vars(module))
    yield
    for name, other in list(sys.modules.items()):
        if name.startswith(("budgetproof", "tests")):
            for key in before.keys() & vars(other).keys():
                if vars(other)[key] is before[key] and not key.startswith("__"):
                    setattr(other, key, getattr(module, key))


def mutants_of(module, *, conjuncts=False):
    tree, seen = ast.parse(Path(module.__file__).read_text(encoding="utf-8")), Counter()
    for node, place, scope, in_body in places(tree):
        where = ".".join([module.__name__.partition(".")[2], *(each.name for each in scope[-1:])])
        for new in variants(node, conjuncts):
            name = f"{where}: {difference(node, new)}"
            seen[name] += 1
            name += f" ({seen[name]})" if seen[name] > 1 else ""
            yield Mutant(name, module, tree, scope, in_body, place, node, new)
