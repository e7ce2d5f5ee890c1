"""Claims that are written in a file, but that pytest never collects."""

import ast
from collections.abc import Collection, Iterator

import pytest

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def _claim_ids(definition: ast.AST) -> Iterator[str]:
    for node in ast.walk(definition):
        for call in getattr(node, "decorator_list", ()):
            if isinstance(call, ast.Call) and ast.unparse(call.func).split(".")[-1] == "claim":
                given = [
                    *call.args[:1],
                    *(word.value for word in call.keywords if word.arg == "id"),
                ]
                yield from (str(id_.value) for id_ in given if isinstance(id_, ast.Constant))


def _why_never_collected(definition: Definition, module: pytest.Module, bases: set[str]) -> str:
    name = definition.name
    if not isinstance(definition, ast.ClassDef):
        return "" if module.funcnamefilter(name) else f"pytest does not take {name} for a test"
    if definition.bases or name in bases:  # It may be a TestCase, or be mixed into a test class.
        return ""
    if any(getattr(statement, "name", "") == "__init__" for statement in definition.body):
        return f"pytest skips {name}, which has an __init__"
    return "" if module.classnamefilter(name) else f"pytest does not take {name} for a test"


def _lost(
    body: list[ast.stmt], module: pytest.Module, collected: Collection[str]
) -> Iterator[tuple[str, str]]:
    definitions = [statement for statement in body if isinstance(statement, Definition)]
    last = {definition.name: definition for definition in definitions}
    bases = {ast.unparse(base) for found in definitions for base in getattr(found, "bases", ())}
    for definition in definitions:
        if (later := last[definition.name]) is not definition:
            why = f"{later.name} is defined again on line {later.lineno}"
            yield from ((claim, why) for claim in _claim_ids(definition))
        elif why := _why_never_collected(definition, module, bases):
            yield from ((claim, why) for claim in _claim_ids(definition) if claim not in collected)
        elif isinstance(definition, ast.ClassDef):
            yield from _lost(definition.body, module, collected)


def lost_claims(module: pytest.Module, collected: Collection[str]) -> Iterator[str]:
    """Yield a sentence for each claim in this file that will never run."""
    try:
        source = module.path.read_bytes()
        body = ast.parse(source).body if b"claim" in source and b"evidence" in source else []
    except (OSError, SyntaxError, ValueError):  # pytest reports that itself.
        return
    for claim, why in _lost(body, module, collected):
        yield f"The claim {claim} in {module.nodeid} never ran: {why}."
