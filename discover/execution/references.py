"""What a function's code names outside itself: its globals, and what it imports as it runs."""

import dis
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module, util
from itertools import takewhile
from types import CodeType, FunctionType, ModuleType

from discover.execution.libraries import OUR_PACKAGE, is_library

# Code that calls one of these can reach any global of its module.
DYNAMIC = {"globals", "eval", "exec"}
# Code that names one of these can reach what no other name leads to.
SEARCHES = ("import_module", "__import__", "sys.modules", "__subclasses__")
CONSTANTS = (type(None), bool, int, float, complex, str, bytes)


@dataclass(frozen=True)
class Library:
    """Stands for an installed module that a function imports, which may be slow to load."""

    module: str


@dataclass(frozen=True)
class Opaque:
    """What cannot be looked into, such as a lock. It equals itself, and nothing else."""

    value: object
    what: str


@dataclass(frozen=True)
class _Import:
    module: str  # With its leading dots, if it is relative
    names: tuple[str, ...]


def references(function: FunctionType) -> dict[str, object]:
    """By dotted name. `helpers.f` gives f alone, so the rest of `helpers` may change freely."""
    paths, imports = _names_in(function.__code__)
    scope = function.__globals__
    found: dict[str, object] = {}
    for name, *attributes in paths:
        if name in scope:
            found[".".join([name, *attributes])] = _follow(scope[name], attributes)
    used = {*_all_names(function.__code__), *(".".join(path[:2]) for path in paths)}
    if str(scope.get("__name__")).partition(".")[0] == OUR_PACKAGE:
        used.clear()  # Our own code searches for libraries alone.
    if "sys.modules" in used or any(name in DYNAMIC - scope.keys() for name, *_ in paths):
        found |= members(scope)
    found |= {name: Opaque(function, f"use of {name}") for name in SEARCHES if name in used}
    for statement in imports:
        try:
            found |= _imported(statement, scope.get("__package__"))
        except Exception:  # Importing can raise anything, and then the function cannot use it.
            if any("path" in path for path in paths):  # Unless it changes sys.path first
                found[statement.module] = Opaque(function, f"late import of {statement.module}")
    return found


def members(namespace: dict[str, object]) -> dict[str, object]:
    """Without what Python and pytest put into every module."""
    return {
        name: value
        for name, value in namespace.items()
        if name.isidentifier() and not name.startswith("__")
    }


@cache
def constants_used(code: CodeType) -> list[int]:
    """Their places in `co_consts`. A docstring is there too, but is never used."""
    steps = dis.get_instructions(code)
    return sorted({step.arg or 0 for step in steps if step.opcode in dis.hasconst})


def _follow(value: object, attributes: list[str]) -> object:
    for place, attribute in enumerate(attributes):
        if not isinstance(value, ModuleType):
            break
        if is_library(value.__name__):
            return value, _in_a_library(value, attributes[place:])
        if not hasattr(value, attribute):
            break
        value = getattr(value, attribute)
    return value


def _in_a_library(value: object, attributes: list[str]) -> object:
    """Give a constant's value or a function's name, which is enough to show a patch."""
    for attribute in attributes:
        if isinstance(value, ModuleType | type):
            with suppress(Exception):  # A member that is loaded on first use can raise anything.
                value = getattr(value, attribute)
    if type(value) is dict:
        return [item for item in value.items() if all(type(part) in CONSTANTS for part in item)]
    name = getattr(value, "__name__", None) if callable(value) else None
    return value if type(value) in CONSTANTS else name if isinstance(name, str) else None


def _all_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _all_names(constant)


def _imported(statement: _Import, package: str | None) -> dict[str, object]:
    name = util.resolve_name(statement.module, package)
    if is_library(name):
        return {name: Library(name)}
    module = import_module(name)
    if not statement.names:  # `import a.b` binds a, and all that is in it.
        return {name: sys.modules[name.partition(".")[0]]}
    return {
        f"{name}.{member}": (
            getattr(module, member)
            if hasattr(module, member)
            else import_module(f"{name}.{member}")
        )
        for member in statement.names
    }


@cache
def _names_in(code: CodeType) -> tuple[list[list[str]], list[_Import]]:
    """Each global that is read, with the attributes taken from it, and each import."""
    paths, imports = [], []
    for steps in _instructions(code):
        for i, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
                attributes = takewhile(_takes_an_attribute, steps[i + 1 : i + 9])
                paths.append([step.argval, *(attribute.argval for attribute in attributes)])
            elif step.opname == "IMPORT_NAME":
                level, names = steps[i - 2].argval, steps[i - 1].argval
                imports.append(_Import("." * level + step.argval, names or ()))
    return paths, imports


def _takes_an_attribute(step: dis.Instruction) -> bool:
    return step.opname in ("LOAD_ATTR", "LOAD_METHOD")


def _instructions(code: CodeType) -> Iterator[list[dis.Instruction]]:
    """Of this code, and of each function and comprehension inside it."""
    yield [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
