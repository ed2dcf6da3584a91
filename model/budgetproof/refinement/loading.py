"""A private copy of the reference, compiled from its own source, that runs on symbolic values.

The source is not rewritten, but for two things. Each function and method is `summarised`. And
`x is y`, which Python lets no class answer for itself, refuses a symbolic value.
"""

import __future__

import ast
import builtins
from collections.abc import Callable, Sequence
from importlib.resources import files
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

from budgetproof.refinement.execution import summarised
from budgetproof.refinement.values import OneOf, Symbol, UnsupportedError, is_flag
from budgetproof.vocabulary import Unstated

_PACKAGE = "budgetproof.reference"
_AS_THEY_ARE = ("errors",)
"""These take no part in a step of `Run`."""


def source_of(module: str) -> str:
    return files(_PACKAGE).joinpath(f"{module}.py").read_text(encoding="utf-8")


def unwritable(owner: object, name: str, value: object) -> NoReturn:
    """A `__setattr__` for what must not keep state of its own."""
    raise UnsupportedError(f"a change of {name}, which is not in the reference's image")


class UnstatedSymbol(Symbol):
    """A `repeats` or `retries` that nobody stated."""

    __slots__ = ()


def _type(value: object) -> type:
    if isinstance(value, Symbol):
        return Unstated if isinstance(value, UnstatedSymbol) else bool if is_flag(value) else int
    return str if isinstance(value, OneOf) else type(value)


def _identical(one: object, other: object) -> bool:
    if isinstance(one, Symbol | OneOf) or isinstance(other, Symbol | OneOf):
        raise UnsupportedError("`is` on a number or a string; use ==")
    return one is other


class _Rewriter(ast.NodeTransformer):
    def visit_Module(self, node: ast.Module) -> ast.AST:
        members = [x for each in node.body if isinstance(each, ast.ClassDef) for x in each.body]
        for each in (*node.body, *members):
            if isinstance(each, ast.FunctionDef) and not each.name.startswith("__"):
                yields = any(isinstance(x, ast.Yield | ast.YieldFrom) for x in ast.walk(each))
                each.decorator_list += [] if yields else [ast.Name("__summarised__", ast.Load())]
        for part in ast.walk(node):
            if isinstance(part, ast.Try | ast.With | ast.Global | ast.Nonlocal):
                raise UnsupportedError(f"the {type(part).__name__.lower()} in line {part.lineno}")
        return self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if not any(isinstance(op, ast.Is | ast.IsNot) for op in node.ops):
            return node
        if len(node.ops) > 1:
            raise UnsupportedError(f"the chained `is` in line {node.lineno}")
        if ast.unparse(node.comparators[0]) == "None":
            return node
        same = ast.Call(ast.Name("__identical__", ast.Load()), [node.left, *node.comparators], [])
        return same if isinstance(node.ops[0], ast.Is) else ast.UnaryOp(ast.Not(), same)


class Reference:
    """The reference's modules by name. Tests plant a bug by giving another `source`."""

    def __init__(self, source: Callable[[str], str] = source_of) -> None:
        self._source = source
        self._modules: dict[str, ModuleType] = {}
        self._builtins = vars(builtins) | {
            "__import__": self._import,
            "__summarised__": summarised,
            "__identical__": _identical,
            "type": _type,
            "isinstance": lambda value, kinds: issubclass(_type(value), kinds),
            "max": summarised(max),
            "min": summarised(min),
        }
        # The proof is about figures that are well formed, and not about words.
        vars(self["figures"]).update(
            check_agent=lambda _: None, check_item=lambda _: None, spend_text=lambda *_: "?"
        )
        self["kinds"].Kind.__setattr__ = unwritable
        self.Run = self["run"].Run

    def __getitem__(self, name: str) -> ModuleType:
        if name not in self._modules:
            module = self._modules[name] = ModuleType(f"{_PACKAGE}.{name}")
            vars(module)["__builtins__"] = self._builtins
            tree = ast.fix_missing_locations(_Rewriter().visit(ast.parse(self._source(name))))
            flags = __future__.annotations.compiler_flag
            exec(compile(tree, f"reference/{name}.py", "exec", flags), vars(module))
        return self._modules[name]

    def _import(self, name: str, scope: Any, local: Any, names: Sequence[str], level: int) -> Any:
        if name == _PACKAGE:
            return SimpleNamespace(**{each: self[each] for each in names})
        package, _, module = name.rpartition(".")
        if package == _PACKAGE and module not in _AS_THEY_ARE:
            return self[module]
        return __import__(name, scope, local, names, level)
